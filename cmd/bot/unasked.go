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
	"github.com/errandbot/errand/internal/health"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/internal/trigger"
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
	if len(spec.Tools) > 0 {
		// Gathering the tools checks their names, as it does for `bot serve`.
		if err := env.awaitMCP(); err != nil {
			return err
		}
		if _, err := env.toolbox(nil); err != nil {
			return err
		}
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
		none := "There are none. A channel with `answer: questions` in bot.yaml is a help channel."
		if c.Gaps {
			none = "No question is unanswered or unsolved. `bot questions` also lists those that were held or skipped."
		}
		fmt.Fprintln(env.stdout, none)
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
		if d.store != nil {
			d.withTimeout(func(ctx context.Context) { d.report(checkBacklog(ctx, d.store, spec)...) })
		}
	}
}

// checkBacklog finds the answers and events of a trigger that have not reached its channel.
func checkBacklog(ctx context.Context, db *store.Store, spec *trigger.Spec) (problems []chat.Check) {
	const overdue = 5 * time.Minute
	name := "trigger " + spec.Name
	causes, err := db.Postponed(ctx, policy.TriggerNamed(spec.Name).ID, spec.ChannelID())
	events, countErr := db.OverdueEvents(ctx, spec.Name, overdue)
	if err := cmp.Or(err, countErr); err != nil {
		return []chat.Check{{Name: name, Detail: err.Error(), Fix: "Check the database."}}
	}
	if len(causes) > 0 {
		problems = append(problems, chat.Check{
			Name: name, Detail: fmt.Sprintf("answers that could not be posted in %s: %d (%s)", spec.Channel, len(causes), causes[0]),
			Fix: "Invite the bot to the channel, and let it post there. It tries again within five minutes.",
		})
	}
	if events > 0 {
		problems = append(problems, chat.Check{
			Name: name, Detail: fmt.Sprintf("events that have waited for over %.0f minutes: %d", overdue.Minutes(), events), Optional: true,
			Fix: "They wait while the bot is not running or cannot post there, behind an open approval, or if their bot seems to answer this one. See the bot's log.",
		})
	}
	return problems
}

// triggersProbe shows checkBacklog's findings in the console.
func (e *environment) triggersProbe() health.Probe {
	return health.Probe{Every: 5 * time.Second, Look: func(ctx context.Context) (found []health.Finding) {
		for _, spec := range e.config.Triggers {
			for _, check := range checkBacklog(ctx, e.store, spec) {
				finding := health.FromCheck(check)
				if finding.Name = "Trigger " + spec.Name; check.Optional {
					finding.State = health.Warning
				}
				found = append(found, finding)
			}
		}
		return found
	}}
}
