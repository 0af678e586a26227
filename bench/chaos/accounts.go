package main

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakeoauth"
)

// This file has people's own accounts at an MCP server.

// externalHost is where browsers think that the bot is. They are routed to its balancer.
const externalHost = "errand.test"

var signInLink = regexp.MustCompile(`https://` + externalHost + `/connect/\w+`)

func linkIn(m fakechat.Message) string { return signInLink.FindString(m.Text) }

// accountOf is a person's name at the provider.
func accountOf(platform chat.Platform, person int) string { return fmt.Sprint(platform, "-", person) }

// reader returns the one person who can see a message, or -1.
func (s *site) reader(m fakechat.Message) int {
	if m.Only != "" {
		return slices.Index(s.people, m.Only)
	}
	return slices.IndexFunc(s.dms, func(dm fakechat.Place) bool { return dm.Channel == m.Place.Channel })
}

func (w *world) browser(account string) *fakeoauth.Browser {
	browser := fakeoauth.NewBrowser(account)
	browser.Routes[externalHost] = w.external.Listener.Addr().String()
	return browser
}

// follow signs in as whoever was sent a link, so a link that went astray leads to a call through the wrong account.
func (w *world) follow(ctx context.Context, s *site, m fakechat.Message) {
	const tries = 5
	browser := w.browser(accountOf(s.Name(), s.reader(m)))
	for range tries {
		if browser.SignIn(ctx, linkIn(m)) == nil || !pause(ctx, time.Second) {
			return
		}
		w.log.add("sign-ins cut short")
	}
}

// connectFirst has someone who asks nothing later sign in and use the account, since its tools are unknown until then.
func (w *world) connectFirst(ctx context.Context) error {
	s := w.sites[chat.Discord]
	person := s.AddUser(fakechat.User{Name: "Admin"})
	say := func(text string, isAwaited func(fakechat.Message) bool) (fakechat.Message, error) {
		s.Say(fakechat.Post{Place: s.DM(person), User: person, Text: text})
		replies, err := s.Board().Wait(ctx, s.DM(person), func(replies []fakechat.Message) bool { return slices.ContainsFunc(replies, isAwaited) })
		if err != nil {
			return fakechat.Message{}, err
		}
		return replies[slices.IndexFunc(replies, isAwaited)], nil
	}
	invitation, err := say("connect notes", func(m fakechat.Message) bool { return linkIn(m) != "" })
	if err == nil {
		err = w.browser("admin").SignIn(ctx, linkIn(invitation))
	}
	if err == nil {
		_, err = say("Hello", func(m fakechat.Message) bool { return strings.Contains(m.Text, "Noted") })
	}
	return err
}

// accountUse is a call that the MCP server carried out for a question.
type accountUse struct {
	question int
	account  string
}

// link is a sign-in link that the bot has sent.
type link struct {
	spot
	private bool
}

func (w *world) links() (links []link) {
	w.glance(func(s *site, m fakechat.Message) {
		if linkIn(m) != "" {
			links = append(links, link{spot{s.Name(), m.Place}, s.reader(m) >= 0})
		}
	})
	return links
}

func (v *verdict) judgeAccounts(questions map[int]question, uses []accountUse, links []link) {
	for _, use := range uses {
		if q := questions[use.question]; use.account == accountOf(q.platform, q.person) {
			v.done[ownAccount]++
		} else {
			v.blame(borrowed, use.question, "%s asked, and the call went through %s", accountOf(q.platform, q.person), use.account)
		}
	}
	for _, l := range links {
		if l.private {
			v.done[privateLink]++
		} else {
			v.blame(exposed, nobody, "everyone can see a link at %v", l.spot)
		}
	}
}
