package turn

import (
	"slices"
	"strings"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools"
)

// ruling is the gate's decision on a call: refuse it, ask first, or run it.
type ruling struct {
	tools.Invocation
	tool *tools.Tool
	// name and arguments are as the audit log records them.
	name, arguments string
	// refusal, if not empty, is why the call does not run; status goes with it.
	refusal string
	status  store.CallStatus
	// ask, if not empty, is why the call needs approval.
	ask string
}

func (r ruling) refuse(status store.CallStatus, reason string) ruling {
	r.status, r.refusal = status, reason
	return r
}

// rule changes nothing. Who is asking comes from the message, never from the call.
func (g *gate) rule(call agent.Call) ruling {
	a := g.attempt
	arguments := a.Redactor.String(call.Arguments)
	r := ruling{
		tool:      tools.Find(g.tools, call.Name),
		name:      textutil.Shorten(a.Redactor.String(call.Name), 100),
		arguments: textutil.Shorten(arguments, tools.MaxArgumentBytes),
	}
	if r.tool == nil {
		var names []string
		for _, tool := range a.offeredTools(g.tools) {
			names = append(names, tool.Name)
		}
		return r.refuse(store.CallInvalid, "There is no tool named "+r.name+". The tools are: "+strings.Join(names, ", ")+".")
	}
	r.Effect = r.tool.Effect
	rule := a.Policy.Tool(a.question, call.Name)
	if rule.Verdict == policy.Deny {
		return r.refuse(store.CallRefused, "An admin has not allowed "+r.name+" for this person in this channel.")
	}
	if call.Refusal != "" {
		return r.refuse(store.CallRefused, call.Refusal)
	}
	invocation, err := g.prepare(call.Key, r.tool, arguments)
	if err != nil {
		return r.refuse(store.CallInvalid, textutil.Shorten(a.Redactor.String(err.Error()), 2000))
	}
	// Escapes in the JSON can spell a secret, or a NUL, that only shows once decoded.
	invocation.Title = a.Redactor.String(invocation.Title)
	r.Invocation, r.arguments = invocation, a.Redactor.String(string(invocation.Arguments))

	r.ask = g.reasonToAsk(call, invocation, rule.Verdict)
	private := a.question.Channel.Direct || a.question.Slash != ""
	if r.ask != "" && private && len(rule.Approvers) > 0 && !rule.Approvers.Has(a.question.Thread.Platform, a.question.Author) {
		return r.refuse(store.CallRefused, "This call needs one of its named approvers, who cannot see this conversation. Ask in a channel that they are in.")
	}
	if r.Effect != tools.Write {
		return r
	}
	if g.outcomeUnknown(r) {
		return r.refuse(store.CallRefused, "The same call may already have taken effect, so it is not repeated. Ask the person to check.")
	}
	if r.ask != "" && a.question.Author.Guest && len(rule.Approvers) == 0 {
		return r.refuse(store.CallRefused, "This tool changes things and needs approval, which a guest cannot give.")
	}
	return r
}

// prepare checks a call's arguments once, however often it is ruled on.
func (g *gate) prepare(key string, tool *tools.Tool, arguments string) (tools.Invocation, error) {
	g.mu.Lock()
	invocation, known := g.prepared[key]
	g.mu.Unlock()
	if known {
		return invocation, nil
	}
	invocation, err := tool.Prepare(arguments)
	if err == nil {
		g.mu.Lock()
		g.prepared[key] = invocation
		g.mu.Unlock()
	}
	return invocation, err
}

func (g *gate) reasonToAsk(call agent.Call, invocation tools.Invocation, verdict policy.Verdict) string {
	// Allowing a tool does not lift a caution about one call, such as an address that nobody wrote.
	if reason := invocation.NeedsApproval(g.callInfo(call)); reason != "" {
		return reason
	}
	switch {
	case verdict == policy.Allow:
		return ""
	case verdict == policy.Ask:
		return "An admin requires approval for this tool."
	case invocation.Effect == tools.Write:
		return "It changes something outside this chat."
	// A command is the person's own wish, whatever the thread holds.
	case invocation.Effect == tools.Local && call.Model != "" && g.conversation.holdsOutside(call):
		return "This conversation holds text from the web, a file or a bot, which could have prompted it."
	}
	return ""
}

// outcomeUnknown reports whether this turn has already sent the same write, unconfirmed.
func (g *gate) outcomeUnknown(r ruling) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, rows := range g.rows {
		if slices.ContainsFunc(rows, func(row store.Call) bool {
			return row.Status == store.CallUnknown && row.Tool == r.name && row.Arguments == r.arguments
		}) {
			return true
		}
	}
	return false
}
