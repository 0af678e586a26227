package turn

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/markdown"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/models"
	"github.com/errandbot/errand/tools"
)

const maxSources = 8

const noModel = "No language model is connected yet, so I cannot answer questions. " +
	"Set OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY, or BOT_MODEL=ollama/MODEL for a local one, and restart me. " +
	"Meanwhile /weather, /search and /calc work."

func reply(text string) ending {
	return ending{Answer: chat.Answer{Text: text}, outcome: store.Answered}
}

func failure(text string) ending {
	return ending{Answer: chat.Answer{Text: text, Failed: true}, outcome: store.Failed}
}

func limited(text string) ending {
	return ending{Answer: chat.Answer{Text: text, Failed: true}, outcome: store.Limited}
}

// explain is the one plain message for an error. The cause goes to the log.
func explain(err error) string {
	switch {
	case errors.Is(err, agent.ErrNoModel):
		return noModel
	case errors.Is(err, errUnrecorded):
		return "I could not write to the audit log, and I run no tool without a record. An admin should check the database."
	case errors.Is(err, errGaveUp):
		return "I was interrupted several times while working on this, and have given up."
	case errors.Is(err, errTooSlow):
		return "This took too long, so I gave up. Please ask again, perhaps for less at once."
	case errors.Is(err, errInternal), errors.Is(err, errCrashed):
		return "Something went wrong on my side. Please ask again; the details are in my log."
	}
	return models.Explain(err)
}

// conclude turns a run of the agent, whole or not, into what the thread sees and remembers.
func (a *attempt) conclude(result agent.Result, gate *gate, script script, err error) ending {
	var end ending
	capped, isCapped := errors.AsType[capReached](err)
	switch {
	case errors.Is(err, errWaiting):
		return ending{Answer: chat.Answer{Text: a.approvalRequest(gate), Approval: gate.waiting.ID}}
	case errors.Is(err, errStopped):
		end = failure(paragraphs(markdown.Stable(a.progress.currentText()), "Stopped."))
		end.outcome = store.Stopped
	case isCapped:
		end = limited(string(capped))
	case err != nil:
		if a.journal.life.Err() == nil && !errors.Is(err, agent.ErrNoModel) {
			a.logger.Error("a turn failed", "error", err)
		}
		end = failure(explain(err))
	default:
		end = a.answer(result, script)
	}

	end.rounds = result.Rounds
	if err != nil || result.Text() == "" {
		end.rounds = append(slices.Clone(result.Rounds), agent.Round{Text: "(No answer was completed. The person saw: " + end.Text + ")"})
	}
	end.Text = a.Redactor.String(paragraphs(end.Text, strings.Join(append(a.notices, callNotices(gate, result.Rounds, end.Failed)...), "\n")))
	return end
}

// answer is the model's text, with what code vouches for underneath.
func (a *attempt) answer(result agent.Result, script script) ending {
	calls := agent.Calls(result.Rounds)
	text := result.Text()
	end := reply(text)
	switch last := result.Rounds[len(result.Rounds)-1]; {
	case script.plan != nil && calls[0].Failed: // a command rests on its first call
		end = failure(text)
	case last.Stop == models.StopLength:
		a.notices = append(a.notices, "The answer is cut off: the model reached its output limit.")
	case last.Stop == models.StopRefusal && last.Text == "":
		end = failure(paragraphs(text, "The model declined to answer this."))
	case last.Stop == models.StopRefusal:
		a.notices = append(a.notices, "The model or its provider stopped this answer, so it may be incomplete.")
	case last.Text == "":
		end = failure(paragraphs(text, "I could not complete an answer."))
	}
	if result.Limit != "" {
		a.notices = append(a.notices, "I stopped using tools because "+markdown.Escape(result.Limit)+".")
	}

	var sources []tools.Source
	var credits []string
	for _, call := range calls {
		extras := a.checkpoint.extras(call.Key)
		end.Files = append(end.Files, extras.Files...)
		sources = append(sources, extras.Sources...)
		if extras.Credit != "" && !slices.Contains(credits, extras.Credit) {
			credits = append(credits, extras.Credit)
		}
	}
	if script.verbatim {
		sources = nil
	}
	end.Text = paragraphs(end.Text, sourceList(sources, text), strings.Join(credits, "\n"))
	return end
}

// sourceList names what the tools returned, with those that the text cites first.
func sourceList(sources []tools.Source, text string) string {
	var cited, rest []string
	seen := map[string]bool{}
	for _, source := range sources {
		name := cmp.Or(source.URL, source.Title)
		if seen[name] {
			continue
		}
		seen[name] = true
		item := markdown.Escape(source.Title)
		if source.URL != "" {
			item = markdown.Link(textutil.Shorten(cmp.Or(source.Title, source.URL), 80), source.URL)
		}
		if strings.Contains(text, name) {
			cited = append(cited, item)
		} else {
			rest = append(rest, item)
		}
	}
	if len(seen) == 0 {
		return ""
	}
	rest = rest[:min(len(rest), max(maxSources-len(cited), 0))]
	return "Sources: " + strings.Join(append(cited, rest...), " · ")
}

// callNotices report decisions and unknown outcomes, which must not depend on
// the model's telling. After a failure they also name what did take effect, so
// that nobody asks for it again.
func callNotices(gate *gate, rounds []agent.Round, failed bool) []string {
	var notices []string
	for _, call := range agent.Calls(rounds) {
		row, _ := gate.latest(call.Key)
		tool, decider := markdown.Escape(row.Tool), markdown.Escape(row.DeciderName)
		switch {
		case row.Status == store.CallUnknown:
			notices = append(notices, "I do not know whether "+tool+" took effect, and I did not repeat it. Please check before asking again.")
		case row.Status == store.CallExpired:
			notices = append(notices, tool+" did not run: nobody approved it in time.")
		case row.Status == store.CallDenied:
			notices = append(notices, tool+" did not run: "+decider+" did not approve it.")
		case row.Status == store.CallOK && failed && tools.Effect(row.Effect) != tools.Read:
			notices = append(notices, tool+" did run, so do not ask for that part again.")
		case row.DecidedBy != "" && (row.Status == store.CallOK || row.Status == store.CallError):
			notices = append(notices, decider+" approved "+tool+".")
		case row.DecidedBy != "" || row.Status == store.CallWaiting:
			notices = append(notices, tool+" did not run.")
		}
	}
	return notices
}

func (a *attempt) approvalRequest(gate *gate) string {
	decider := markdown.Escape(a.question.Author.Name)
	if len(a.Policy.Tool(a.question, gate.waiting.Tool).Approvers) > 0 {
		decider = "One of this tool's approvers"
	}
	return paragraphs(
		fmt.Sprintf("**May I run %s?** %s", markdown.Escape(gate.waiting.Tool), markdown.Escape(gate.waitReason)),
		markdown.CodeBlock("json", legible(gate.waiting.Arguments)),
		fmt.Sprintf("%s can decide within %.0f min.", decider, math.Ceil(a.ApprovalWait.Minutes())),
	)
}

// legible indents JSON, and spells out the characters that would hide or reorder text.
func legible(arguments string) string {
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(arguments), "", "  "); err == nil {
		arguments = indented.String()
	}
	var out strings.Builder
	for _, r := range arguments {
		if r == '\n' || unicode.IsPrint(r) && !unicode.Is(unicode.Variation_Selector, r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// paragraphs joins the parts that are not empty. A code block that one leaves
// open is closed, so that it does not swallow the next.
func paragraphs(parts ...string) string {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	for i := range len(parts) - 1 {
		if strings.Count("\n"+parts[i], "\n```")%2 == 1 {
			parts[i] += "\n```"
		}
	}
	return strings.Join(parts, "\n\n")
}
