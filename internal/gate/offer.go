package gate

import (
	"slices"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/helpdesk"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools"
	"github.com/errandbot/errand/tools/finder"
)

// budget bounds a set of tools. As many as one search finds fit whatever their size.
type budget struct{ tools, bytes int }

var (
	// allAtOnce is for the tools with a group: past it, they are loaded on demand.
	allAtOnce = budget{tools: 20, bytes: 16_000}
	// keptLoaded is for those that are loaded: past it, the least recently used go.
	keptLoaded = budget{tools: 40, bytes: 80_000}
)

// The instructions of one group, and of all, are cut to these sizes.
const maxAdviceBytes, maxAllAdviceBytes = 4000, 12_000

// loadedBrief stands for a search's result in later turns, whose askers may not be allowed the tools that it names.
const loadedBrief = "Loaded the tools that matched."

// take returns as many of the first tools as fit.
func (b budget) take(from []*tools.Tool) []*tools.Tool {
	for i, tool := range from {
		if b.bytes -= len(tool.Name) + len(tool.Description) + len(tool.Parameters); i == b.tools || b.bytes < 0 && i >= finder.MaxFound {
			return from[:i]
		}
	}
	return from
}

// menu is the tools that an asker may use at one moment, sorted by name.
type menu struct {
	usable []*tools.Tool
	// loadable are those of them that have a group, and onDemand says that they are offered only once loaded.
	loadable []*tools.Tool
	onDemand bool
}

// menu reads the registry afresh, since a server's tools can come and go during a turn.
func (g *Gate) menu() (m menu) {
	stock := tools.Stock{Notes: len(g.turn.Notes) > 0, Documents: g.turn.HasDocuments}
	all := g.keeper.Tools.AllFor(g.question.Thread.Platform, g.question.Author.ID)
	var substitutes []*tools.Tool
	for _, tool := range all {
		if tool.Instead != nil && g.denied(tool) {
			substitutes = append(substitutes, tool.Instead()...)
		}
	}
	if len(substitutes) > 0 {
		all = tools.ByName(append(all, substitutes...))
	}
	m.usable = slices.DeleteFunc(all, func(tool *tools.Tool) bool {
		return !g.available(tool) || tool.Useful != nil && !tool.Useful(stock) || g.denied(tool)
	})
	for _, tool := range m.usable {
		if tool.Group != "" {
			m.loadable = append(m.loadable, tool)
		}
	}
	m.onDemand = len(allAtOnce.take(m.loadable)) < len(m.loadable) && tools.Find(m.usable, finder.Name) != nil
	return m
}

func (g *Gate) denied(tool *tools.Tool) bool {
	return g.keeper.Policy.Tool(g.question.Message, tool.Name).Verdict == policy.Deny
}

func (g *Gate) available(tool *tools.Tool) bool {
	if g.question.Kind == chat.Volunteered {
		return tool.Name == helpdesk.Tool
	}
	return tool.Available == nil || tool.Available(g.question.Traits)
}

// find returns the tool with this name, loaded or not, or nil if there is none here.
func (g *Gate) find(name string) *tools.Tool {
	if tool := g.keeper.Tools.FindFor(g.question.Thread.Platform, g.question.Author.ID, name); tool != nil && g.available(tool) {
		return tool
	}
	return nil
}

// offered keeps the order of names, so that the same tools make the same request.
func (m menu) offered(loaded []*tools.Tool) []*tools.Tool {
	return slices.DeleteFunc(slices.Clone(m.usable), func(tool *tools.Tool) bool {
		if m.onDemand {
			return tool.Group != "" && !slices.Contains(loaded, tool)
		}
		return tool.Name == finder.Name
	})
}

// standing names the tools that are offered whatever has been loaded.
func (m menu) standing() (names []string) {
	for _, tool := range m.offered(nil) {
		names = append(names, tool.Name)
	}
	return names
}

// Offer implements agent.Host.
func (g *Gate) Offer(rounds []agent.Round) (offer agent.Offer, err error) {
	m := g.menu()
	var loaded []*tools.Tool
	if m.onDemand {
		if loaded, err = g.loaded(m, rounds); err != nil {
			return offer, err
		}
	}
	offered := m.offered(loaded)
	for _, tool := range offered {
		description := tool.Description
		if tool.Name == finder.Name {
			description = finder.Describe(m.loadable)
		}
		offer.Tools = append(offer.Tools, agent.Definition(tool.Name, description, tool.Parameters))
	}
	offer.Advice = adviceOn(offered)
	return offer, nil
}

// loaded returns the tools that this thread found or called last. It also saves this turn's, for later ones.
func (g *Gate) loaded(m menu, rounds []agent.Round) ([]*tools.Tool, error) {
	if g.earlierLoads == nil {
		loads, err := g.View.Loads()
		if err != nil {
			return nil, err
		}
		g.earlierLoads = &loads
	}
	own := g.loadsOf(m, rounds)
	if len(own) > 0 {
		g.journal.Later(store.SaveLoads(g.turn.ID, own))
	}
	unloaded := make(map[string]*tools.Tool, len(m.loadable))
	for _, tool := range m.loadable {
		unloaded[tool.Name] = tool
	}
	var recent []*tools.Tool
	for _, load := range slices.Concat([]store.Load{{Tools: []string{g.keeper.ToolChoice}}}, own, *g.earlierLoads) {
		for _, name := range load.Tools {
			if tool := unloaded[name]; tool != nil {
				recent = append(recent, tool)
				delete(unloaded, name)
			}
		}
	}
	return keptLoaded.take(recent), nil
}

// loadsOf returns what the calls of this turn found or used, newest first.
func (g *Gate) loadsOf(m menu, rounds []agent.Round) (loads []store.Load) {
	for _, call := range slices.Backward(agent.Calls(rounds)) {
		result := g.Record(call.Key).Result
		if tools.Find(m.loadable, call.Name) != nil {
			result.Loads = []string{call.Name}
		}
		if result.Provenance.Quotes = nil; len(result.Loads) > 0 {
			loads = append(loads, store.Load{Tools: result.Loads, Provenance: result.Provenance})
		}
	}
	return loads
}

// adviceOn returns the instructions of each group that has a tool on offer.
func adviceOn(offered []*tools.Tool) (advice []agent.Advice) {
	var groups []*tools.Tool // one tool of each
	for _, tool := range offered {
		if tool.Instructions != "" && !slices.ContainsFunc(groups, func(other *tools.Tool) bool { return other.Group == tool.Group }) {
			groups = append(groups, tool)
		}
	}
	for _, tool := range groups {
		text := textutil.Shorten(tool.Instructions, min(maxAdviceBytes, maxAllAdviceBytes/len(groups)))
		if text != tool.Instructions {
			text += "\n(The rest is left out.)"
		}
		advice = append(advice, agent.Advice{From: tool.Group, Text: text})
	}
	return advice
}
