package policy

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errandbot/errand/chat"
)

// Verdict is what the policy says of a tool call.
type Verdict string

// The verdicts. Default leaves the matter to the tool's effect.
const (
	Default Verdict = ""
	Allow   Verdict = "allow"
	Ask     Verdict = "ask"
	Deny    Verdict = "deny"
)

// verdicts are in the order in which they override each other.
var verdicts = []Verdict{Default, Allow, Ask, Deny}

// Validate refuses an unknown verdict.
func (v Verdict) Validate() error {
	if !slices.Contains(verdicts, v) {
		return fmt.Errorf("%q is not allow, ask or deny", v)
	}
	return nil
}

// Rule is the policy's word on one person's use of one tool in one room.
type Rule struct {
	Verdict Verdict
	// Approvers, if there are any, decide in place of the asker.
	Approvers Who
}

// NeedsOthers reports whether the author can use a tool only with someone else's approval, or not at all.
func (r Rule) NeedsOthers(m chat.Message, writes bool) bool {
	if r.Verdict != Ask && (r.Verdict != Default || !writes) {
		return r.Verdict == Deny
	}
	return m.Author.Guest && writes || len(r.Approvers) > 0 && !r.Approvers.wrote(m)
}

// ToolPattern is a tool's name, in which "*" stands for any run of characters.
type ToolPattern string

var patternForm = regexp.MustCompile(`^[A-Za-z0-9_*-]+$`)

// Validate refuses what could match no tool.
func (t ToolPattern) Validate() error {
	if !patternForm.MatchString(string(t)) {
		return fmt.Errorf("%q is not a tool name: use letters, digits, _ and -, with * for any run of them", t)
	}
	return nil
}

func (t ToolPattern) matches(name string) bool {
	matched, _ := path.Match(string(t), name) // a valid pattern is well-formed
	return matched
}

// narrowerThan puts a plain name before any glob, and then the longer pattern first.
func (t ToolPattern) narrowerThan(other ToolPattern) bool {
	if glob, otherGlob := strings.Contains(string(t), "*"), strings.Contains(string(other), "*"); glob != otherGlob {
		return otherGlob
	}
	if len(t) != len(other) {
		return len(t) > len(other)
	}
	return t < other
}

// ToolRule is one entry of the tools section. The first field that fits a person decides.
type ToolRule struct {
	// Only, unless nil, denies everyone whom it does not name.
	Only  Who `yaml:"only"`
	Deny  Who `yaml:"deny"`
	Ask   Who `yaml:"ask"`
	Allow Who `yaml:"allow"`
	// Default is the verdict for everyone else.
	Default   Verdict `yaml:"default"`
	Approvers Who     `yaml:"approvers"`
}

// Validate refuses an empty list of approvers, which would quietly leave it to the asker.
func (r ToolRule) Validate() error {
	if r.Approvers != nil && len(r.Approvers) == 0 {
		return errors.New("approvers is empty: name someone, or remove it to let the asker decide")
	}
	return nil
}

func (r ToolRule) verdict(m chat.Message) Verdict {
	switch {
	case r.Only != nil && !r.Only.wrote(m), r.Deny.mayHaveWritten(m):
		return Deny
	case r.Ask.mayHaveWritten(m):
		return Ask
	case r.Allow.wrote(m):
		return Allow
	default:
		return r.Default
	}
}

// FindTools names the one tool that a channel need not list, since it only leads to those that are listed.
const FindTools = "find_tools"

func lists(patterns []ToolPattern, name string) bool {
	return name == FindTools || slices.ContainsFunc(patterns, func(t ToolPattern) bool { return t.matches(name) })
}

// Tool denies a tool that the channel, or a trigger that asks, does not list. Otherwise every rule that
// matches applies and the strictest verdict wins, so adding a rule never undoes
// a denial. The approvers are those of the narrowest rule that has any, or else the trigger's.
func (p *Policy) Tool(m chat.Message, name string) Rule {
	offered, trigger := p.Channel(m).Tools, p.Triggers[m.Author.ID]
	if offered != nil && !lists(offered, name) || m.Author.Trigger && !lists(trigger.Tools, name) {
		return Rule{Verdict: Deny}
	}
	var combined Rule
	if m.Author.Trigger {
		combined.Approvers = trigger.Approvers
	}
	var approversFrom ToolPattern
	for pattern, rule := range p.Tools {
		if !pattern.matches(name) {
			continue
		}
		if verdict := rule.verdict(m); slices.Index(verdicts, verdict) > slices.Index(verdicts, combined.Verdict) {
			combined.Verdict = verdict
		}
		if len(rule.Approvers) > 0 && (approversFrom == "" || pattern.narrowerThan(approversFrom)) {
			combined.Approvers, approversFrom = rule.Approvers, pattern
		}
	}
	return combined
}

// Restricts reports whether some people may not use a tool, or only with another's approval.
func (p *Policy) Restricts(name string) bool {
	for pattern, rule := range p.Tools {
		if pattern.matches(name) && (rule.Only != nil || len(rule.Deny)+len(rule.Approvers) > 0 || rule.Default == Deny) {
			return true
		}
	}
	return false
}

// ToolNames lists, once each and sorted, the names and globs that the policy mentions.
func (p *Policy) ToolNames() []string {
	var names []string
	for pattern := range p.Tools {
		names = append(names, string(pattern))
	}
	for _, channel := range p.Channels {
		for _, pattern := range channel.Tools {
			names = append(names, string(pattern))
		}
	}
	for _, trigger := range p.Triggers {
		for _, pattern := range trigger.Tools {
			names = append(names, string(pattern))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Unmatched lists the ToolNames that match none of the tools, and so may be misspelt.
func (p *Policy) Unmatched(tools []string) []string {
	return slices.DeleteFunc(p.ToolNames(), func(name string) bool {
		return slices.ContainsFunc(tools, ToolPattern(name).matches)
	})
}
