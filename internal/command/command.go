// Package command is the table of commands: each with its name, its help and its function.
package command

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/accounts"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/reply"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/turn/journal"
)

// The commands that the inbox must recognise.
const (
	Reset = "reset"
	Stop  = "stop"
)

type command struct {
	// A command with no help is not listed, and one with an example needs an argument.
	name, argument, help, example string
	// bare lets the name be written by itself, with no slash.
	bare bool
	// oneWord makes the name and one more word a command, with or without a slash. More words make a question.
	oneWord bool
	// words are those that its argument can start with. After `/errand`, any other makes a question.
	words []string
	// run is nil for help, which is made from the table.
	run func(context.Context, Commands, Request) (Result, error)
}

var table = []command{
	{name: "weather", argument: "PLACE", help: "the weather and forecast", example: "Paris, TX", run: withTool("get_weather", "location")},
	{name: "search", argument: "WORDS", help: "search the web", example: "tide tables Brest", run: withTool("web_search", "query")},
	{name: "calc", argument: "EXPRESSION", help: "exact arithmetic", example: "15% of 80", run: withTool("calculate", "expression")},
	{name: "research", argument: "TOPIC", help: "search, read the best pages and write a cited brief", example: "heat pumps for a small office", run: research},
	{name: "memory", help: "what I was asked to remember here; `/memory forget ID` deletes a note", words: []string{"forget"}, run: memory},
	{name: "schedules", help: "reminders and scheduled prompts; `/schedules cancel ID` cancels one", words: []string{"cancel"}, run: schedules},
	{name: "preferences", help: "your time zone, units, language and style, and how to change them", bare: true, words: preferenceWords, run: preferences},
	{name: Reset, help: "start this conversation afresh", bare: true, run: reset},
	{name: "usage", help: "the tokens that you have used", run: usage},
	{name: "accounts", help: "the accounts that you can connect, and those that you have", bare: true, run: listAccounts},
	{name: "connect", argument: "NAME", help: "let me use one of your accounts, for your questions only", oneWord: true, run: connect},
	{name: "disconnect", argument: "NAME", help: "take that back", oneWord: true, run: disconnect},
	{name: "admin", help: "a sign-in link to the console, for admins", run: signIn},
	{name: "tool", example: `calculate {"expression": "2^10"}`, run: anyTool},
	{name: Stop, run: stop},
	{name: "help", bare: true},
}

// Commands is what the commands need.
type Commands struct {
	Store    *store.Store
	Policy   *policy.Policy
	Accounts *accounts.Keeper
	// SignInLink, if set, makes a link to the console for an admin.
	SignInLink func(ctx context.Context, room chat.Room, admin chat.Person) (string, error)
}

// Request is one use of a command.
type Request struct {
	chat.Question
	Turn    *store.Turn
	Journal *journal.Journal
	Adapter chat.Adapter

	argument string
}

// Result is an ending or, if Script has a plan, work for the agent.
type Result struct {
	reply.Ending
	Script Script
}

// Name returns the command that a message gives, or "" for a question such as "/etc/hosts is what?".
func Name(traits chat.Traits, m chat.Message) string {
	found, _ := parse(traits, m)
	return found.name
}

func parse(traits chat.Traits, m chat.Message) (_ command, argument string) {
	name, slashed := strings.CutPrefix(strings.TrimSpace(m.Text), "/")
	if slashed {
		if name, argument = cutWord(name); strings.EqualFold(name, "errand") { // typed after a mention, where no slash command works
			name, argument = cutWord(argument)
		}
	}
	if strings.EqualFold(strings.Trim(m.Text, " \n/.!"), Stop) {
		name, slashed = Stop, true
	}
	if words := strings.Fields(name + " " + argument); len(words) == 2 {
		if i := slices.IndexFunc(table, func(c command) bool { return c.oneWord && strings.EqualFold(c.name, words[0]) }); i >= 0 {
			return table[i], words[1]
		}
	}
	i := slices.IndexFunc(table, func(c command) bool {
		return strings.EqualFold(c.name, name) && (slashed || c.bare) && (c.name != "tool" || traits.RunsTools)
	})
	// In "/errand help me with this", a command's name only starts a question.
	first, _ := cutWord(strings.ToLower(argument))
	if i < 0 || m.Private && argument != "" && table[i].example == "" && !slices.Contains(table[i].words, strings.TrimSuffix(first, ":")) {
		return command{}, ""
	}
	return table[i], argument
}

func cutWord(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

// Run carries out the command that a request gives.
func (c Commands) Run(ctx context.Context, request Request) (Result, error) {
	var found command
	switch found, request.argument = parse(request.Traits, request.Message); {
	case found.run == nil:
		return say(help(request.Traits))
	case found.example != "" && request.argument == "":
		return fail(fmt.Sprintf("That command needs more, such as `/%s %s`.", found.name, found.example))
	}
	return found.run(ctx, c, request)
}

func say(text string) (Result, error)  { return Result{Ending: reply.Say(text)}, nil }
func fail(text string) (Result, error) { return Result{Ending: reply.Failure(text)}, nil }

func help(traits chat.Traits) string {
	var text strings.Builder
	text.WriteString("Ask me anything, and attach files if they help. Say **stop** to stop an answer. I also take commands:\n")
	for _, c := range table {
		if c.help != "" {
			fmt.Fprintf(&text, "\n- `/%s`: %s", strings.TrimSpace(c.name+" "+c.argument), c.help)
		}
	}
	if traits.Hosted {
		text.WriteString("\n\nWrite these after mentioning me, or as `/errand weather Oslo`. `/errand` takes any question too, and only you see its answer; " +
			"so does **Ask Errand** in a message's menu.")
	}
	return text.String()
}
