package turn

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/markdown"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
)

type command string

const (
	helpCommand     command = "help"
	weatherCommand  command = "weather"
	searchCommand   command = "search"
	calcCommand     command = "calc"
	researchCommand command = "research"
	resetCommand    command = "reset"
	memoryCommand   command = "memory"
	usageCommand    command = "usage"
	adminCommand    command = "admin"
	stopCommand     command = "stop"
	// toolCommand is how `bot tool run` reaches the gate.
	toolCommand command = "tool"
)

var chatCommands = []command{
	helpCommand, weatherCommand, searchCommand, calcCommand, researchCommand,
	resetCommand, memoryCommand, usageCommand, adminCommand, stopCommand,
}

const help = `Ask me anything, and attach files if they help. Say **stop** to stop an answer. I also take commands:

- ` + "`/weather PLACE`" + `: the weather and forecast
- ` + "`/search WORDS`" + `: search the web
- ` + "`/calc EXPRESSION`" + `: exact arithmetic
- ` + "`/research TOPIC`" + `: search, read the best pages and write a cited brief
- ` + "`/memory`" + `: what I was asked to remember here; ` + "`/memory forget ID`" + ` deletes a note
- ` + "`/reset`" + `: start this conversation afresh
- ` + "`/usage`" + `: the tokens that you have used
- ` + "`/admin`" + `: a sign-in link to the console, for admins`

// parseCommand returns no command for a question, such as "/etc/hosts is what?".
func parseCommand(message chat.Message) (name command, argument string) {
	if store.IsScheduled(message.ID) { // a reminder to "reset" is about something else
		return "", ""
	}
	text := strings.TrimSpace(message.Text)
	if isStop(text) {
		return stopCommand, ""
	}
	if word := command(strings.ToLower(text)); word == resetCommand || word == helpCommand {
		return word, ""
	}
	if rest, slashed := strings.CutPrefix(text, "/"); slashed {
		word, argument := cutWord(rest)
		if strings.EqualFold(word, "errand") { // typed after a mention, where no slash command works
			word, argument = cutWord(argument)
		}
		name = command(strings.ToLower(word))
		if slices.Contains(chatCommands, name) || name == toolCommand && message.Thread.Platform == chat.Terminal {
			return name, argument
		}
	}
	if message.Slash != "" {
		return helpCommand, ""
	}
	return "", ""
}

func cutWord(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

func (a *attempt) obey(ctx context.Context, name command, argument string) ending {
	withArgument := func(example string, script script) ending {
		if argument == "" {
			return failure(fmt.Sprintf("That command needs more, such as `/%s %s`.", name, example))
		}
		return a.converse(ctx, script)
	}
	switch name {
	case weatherCommand:
		return withArgument("Paris, TX", runTool("get_weather", oneArgument("location", argument)))
	case searchCommand:
		return withArgument("tide tables Brest", runTool("web_search", oneArgument("query", argument)))
	case calcCommand:
		return withArgument("15% of 80", runTool("calculate", oneArgument("expression", argument)))
	case researchCommand:
		if a.model() == nil {
			return failure(noModel)
		}
		return withArgument("heat pumps for a small office", research(argument))
	case toolCommand:
		return withArgument(`calculate {"expression": "2^10"}`, runTool(cutWord(argument)))
	case resetCommand:
		return a.reset()
	case memoryCommand:
		return a.memory(ctx, argument)
	case usageCommand:
		return a.usage(ctx)
	case adminCommand:
		return a.signIn(ctx)
	case stopCommand:
		return reply("Nothing of yours is running in this thread.")
	}
	if _, inChat := a.adapter.(chat.Service); inChat {
		return reply(help + "\n\nWrite these after mentioning me, or as `/errand weather Oslo` for an answer that only you see.")
	}
	return reply(help)
}

func oneArgument(name, value string) string {
	data, _ := json.Marshal(map[string]string{name: value}) // strings always encode
	return string(data)
}

// plannedCall has a fixed key, so that a resumed turn finds its result.
func plannedCall(key, tool, arguments string) agent.Call {
	return agent.Call{ID: "call_" + key, Key: key, Name: tool, Arguments: arguments}
}

// runTool answers with one tool's result, and needs no model.
func runTool(tool, arguments string) script {
	return script{verbatim: true, plan: func(done []agent.Round) (agent.Round, bool) {
		if len(done) == 0 {
			return agent.Round{Calls: []agent.Call{plannedCall("command", tool, arguments)}}, true
		}
		return agent.Round{Text: done[0].Calls[0].Result}, true
	}}
}

func (a *attempt) reset() ending {
	thread, channel := a.question.Thread, a.question.Channel
	if thread.Root == "" && a.question.Slash != "" && !channel.Direct && channel.Parent == "" {
		return reply("Each thread is its own conversation, so a new mention starts afresh. To reset a thread, mention me in it with `/reset`.")
	}
	if err := a.journal.commit(store.Reset(a.id.Thread, a.turn.Seq)); err != nil {
		return a.internalFailure(err)
	}
	return reply("I have set this conversation aside, and will start afresh. Notes stay; see `/memory`.")
}

func (a *attempt) memory(ctx context.Context, argument string) ending {
	if argument != "" {
		verb, number := cutWord(strings.ToLower(argument))
		id, err := strconv.ParseInt(strings.TrimPrefix(number, "#"), 10, 64)
		if err != nil || verb != "forget" && verb != "delete" {
			return failure("To delete a note, give its number, such as `/memory forget 12`.")
		}
		return a.converse(ctx, runTool("forget", fmt.Sprintf(`{"id":%d}`, id)))
	}
	if len(a.turn.Notes) == 0 {
		return reply("I have no notes here. Ask me to remember something.")
	}
	var text strings.Builder
	text.WriteString("What I was asked to remember here:\n")
	for _, note := range a.turn.Notes {
		fmt.Fprintf(&text, "\n- **%d**: %s", note.ID, markdown.Escape(note.Text))
	}
	return reply(text.String() + "\n\n`/memory forget ID` deletes one.")
}

func (a *attempt) usage(ctx context.Context) ending {
	var text strings.Builder
	text.WriteString("Your use of the model (UTC days):\n")
	for _, period := range []policy.Period{policy.Day, policy.Month} {
		spending, err := a.Store.SpendingSince(ctx, a.question, periodStart(period))
		if err != nil {
			return a.internalFailure(err)
		}
		spent := spending.Person
		cost := fmt.Sprintf("cost %.4f", spent.Cost)
		switch {
		case spent.Unpriced > 0 && spent.Unpriced == spent.Tokens:
			cost = "cost unknown"
		case spent.Unpriced > 0:
			cost = fmt.Sprintf("cost at least %.4f", spent.Cost)
		}
		fmt.Fprintf(&text, "\n- This %s: %d tokens, %s", period, spent.Tokens, cost)
		for _, limit := range a.Policy.Caps(a.question) {
			if limit.Scope != policy.Person || limit.Period != period {
				continue
			}
			if limit.Tokens > 0 {
				fmt.Fprintf(&text, "; your cap is %d tokens", limit.Tokens)
			}
			if limit.Cost > 0 {
				fmt.Fprintf(&text, "; your cap on cost is %.2f", limit.Cost)
			}
		}
	}
	return reply(text.String())
}

// signIn whispers the link, so that it is in no thread and in no stored answer.
func (a *attempt) signIn(ctx context.Context) ending {
	if _, inChat := a.adapter.(chat.Service); !inChat || a.SignInLink == nil {
		return reply("Run `bot serve`, open the address that it prints, and sign in with the admin token.")
	}
	if !a.Policy.IsAdmin(a.question) {
		return limited("Only the admins named in bot.yaml can sign in to the console.")
	}
	link, err := a.SignInLink(ctx, a.question.Thread.Platform, a.question.Author)
	if err != nil {
		return a.internalFailure(err)
	}
	if err := a.adapter.Whisper(ctx, a.question, markdown.Link("Sign in to the console", link)+". The link works once, for a few minutes."); err != nil {
		a.logger.Warn("could not send a sign-in link", "error", err)
		return failure("I could not send you a private message. Try `/errand admin`.")
	}
	return reply("I have sent you a sign-in link, privately.")
}

func (a *attempt) internalFailure(err error) ending {
	a.logger.Error("a turn failed", "error", err)
	return failure(explain(errInternal))
}
