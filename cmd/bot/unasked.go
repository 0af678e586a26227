package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
)

type triggerCmd struct {
	Test triggerTestCmd `cmd:"" help:"Show what a trigger would do with a payload. Nothing is stored, run or posted."`
}

type triggerTestCmd struct {
	Name   string   `arg:"" help:"The trigger, as under triggers in bot.yaml."`
	File   string   `arg:"" type:"existingfile" help:"A webhook's body, or the text of a bot's post."`
	Header []string `short:"H" sep:"none" placeholder:"'NAME: VALUE'" help:"A header of the request, such as 'X-GitHub-Event: issues'."`
}

func (c triggerTestCmd) Run(env *environment) error {
	spec := env.config.Triggers.Named(c.Name)
	if spec == nil {
		var names []string
		for _, spec := range env.config.Triggers {
			names = append(names, spec.Name)
		}
		return fmt.Errorf("there is no trigger named %q; bot.yaml has: %s", c.Name, cmp.Or(strings.Join(names, ", "), "none"))
	}
	header := http.Header{}
	for _, line := range c.Header {
		name, value, ok := strings.Cut(line, ":")
		if !ok {
			return fmt.Errorf("%q is not a header: write 'NAME: VALUE'", line)
		}
		header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	body, err := os.ReadFile(c.File)
	if err != nil {
		return err
	}
	text, err := spec.Explain(header, body)
	fmt.Fprint(env.stdout, textutil.Printable(env.redactor.String(text)))
	return err
}

type questionsCmd struct {
	Gaps    bool   `help:"Only those that the documents did not answer, or did not solve."`
	Channel string `help:"Only those of one channel." placeholder:"[PLATFORM:]ID"`
	Limit   uint16 `help:"How many to list, from the newest." default:"50"`
}

func (c questionsCmd) Run(env *environment) error {
	db, err := env.openStore()
	if err != nil {
		return err
	}
	var results []store.HelpResult
	if c.Gaps {
		results = store.HelpGaps
	}
	questions, err := db.HelpQuestions(env.ctx, c.Channel[strings.Index(c.Channel, ":")+1:], results, math.MaxInt64, int(c.Limit))
	if err == nil && len(questions) == 0 {
		fmt.Fprintln(env.stdout, "There are none. A channel with `answer: questions` in bot.yaml is a help channel.")
	}
	for _, q := range questions {
		text := fmt.Sprintf("%s  #%s  %s  %s\n  %s\n", q.Created.In(env.config.TimeZone).Format(time.DateTime), q.ChannelName, q.UserName, q.Link, textutil.Excerpt(*q.Question, 400))
		text += "  → " + textutil.JoinFilled([]string{string(q.Result), q.Reason}, ": ") + "\n"
		if q.Answer != nil && *q.Answer != "" {
			text += "    " + strings.ReplaceAll(*q.Answer, "\n", "\n    ") + "\n"
		}
		fmt.Fprintln(env.stdout, textutil.Printable(text))
	}
	return err
}

// checkTriggers finds those whose events would wait for ever.
func (d *doctor) checkTriggers(services []service) {
	for _, spec := range d.config.Triggers {
		check := chat.Check{Name: "trigger " + spec.Name, Detail: string(spec.Platform()) + " is not connected", Fix: "Run `bot setup`, or give the trigger another channel."}
		for _, service := range services {
			if service.Platform() != spec.Platform() {
				continue
			}
			d.withTimeout(func(ctx context.Context) {
				top, err := service.Locate(ctx, spec.ChannelID())
				if check.Detail, check.Fix = "posts in #"+top.Channel.Name, ""; err != nil {
					check.Detail, check.Fix = fmt.Sprintf("%s: %v", spec.Channel, err), "Check the channel's ID, and invite the bot there."
				}
			})
		}
		if check.Fix == "" && spec.IsWebhook() && d.config.ExternalListen == "" {
			check.Detail, check.Fix = "its webhook is not served", "Set BOT_EXTERNAL_LISTEN, such as to 127.0.0.1:8081."
		}
		d.report(check)
	}
}
