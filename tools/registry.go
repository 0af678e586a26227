package tools

import (
	"fmt"
	"slices"
	"strings"

	"github.com/errandbot/errand/chat"
)

// Provider supplies tools that can come and go, as those of an MCP server do.
type Provider interface {
	// Tools returns the tools known now, without waiting for anything.
	Tools() []*Tool
	// ToolsFor returns those to offer to one person, as they are described to that person.
	ToolsFor(platform chat.Platform, user chat.UserID) []*Tool
}

// Registry holds every tool of an installation.
type Registry struct {
	fixed     []*Tool
	providers []Provider
}

// NewRegistry refuses two fixed tools with one name.
func NewRegistry(fixed []*Tool, providers ...Provider) (*Registry, error) {
	for i, tool := range fixed {
		if Find(fixed[:i], tool.Name) != nil {
			return nil, fmt.Errorf("two tools are named %s; rename one", tool.Name)
		}
	}
	return &Registry{fixed: fixed, providers: providers}, nil
}

// All returns the tools sorted by name, which keeps prompts cacheable. A
// provider cannot take a name that is already in use.
func (r *Registry) All() []*Tool { return r.gather(Provider.Tools) }

// AllFor is All as one person is offered them.
func (r *Registry) AllFor(platform chat.Platform, user chat.UserID) []*Tool {
	return r.gather(func(provider Provider) []*Tool { return provider.ToolsFor(platform, user) })
}

func (r *Registry) gather(from func(Provider) []*Tool) []*Tool {
	all := slices.Clone(r.fixed)
	for _, provider := range r.providers {
		all = append(all, from(provider)...)
	}
	return ByName(all)
}

// ByName sorts tools in place, and keeps the first of each name.
func ByName(all []*Tool) []*Tool {
	slices.SortStableFunc(all, func(a, b *Tool) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, func(a, b *Tool) bool { return a.Name == b.Name })
}

// Find returns the tool that All has under this name, or nil.
func (r *Registry) Find(name string) *Tool { return r.find(name, Provider.Tools) }

// FindFor is Find, but prefers the tool as one person is offered it.
func (r *Registry) FindFor(platform chat.Platform, user chat.UserID, name string) *Tool {
	if tool := r.find(name, func(provider Provider) []*Tool { return provider.ToolsFor(platform, user) }); tool != nil {
		return tool
	}
	return r.Find(name)
}

func (r *Registry) find(name string, from func(Provider) []*Tool) *Tool {
	tool := Find(r.fixed, name)
	for _, provider := range r.providers {
		if tool == nil {
			tool = Find(from(provider), name)
		}
	}
	return tool
}

// Find returns the tool with this name, or nil.
func Find(among []*Tool, name string) *Tool {
	if i := slices.IndexFunc(among, func(tool *Tool) bool { return tool.Name == name }); i >= 0 {
		return among[i]
	}
	return nil
}
