package libraries

import (
	"context"
	"testing"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakeslack"
)

func TestSlackGoFailsAPageOverOneBlock(t *testing.T) {
	t.Parallel()
	read := func(element string) error {
		page := `{"ok": true, "messages": [{"ts": "2.000000", "text": "Hello"},
			{"ts": "1.000000", "blocks": [{"type": "context", "elements": [` + element + `]}]}]}`
		client := slack.New(fakeslack.BotToken, slack.OptionAPIURL(answering(t, page)+"/"))
		_, err := client.GetConversationHistoryContext(bounded(t), &slack.GetConversationHistoryParameters{ChannelID: "C1"})
		return err
	}
	check(t, read(`{"type": "plain_text", "text": "Known"}`))
	if read(`{"type": "something_new"}`) == nil {
		t.Error("slack-go now reads a page that has a block it cannot decode: delete our readPage in adapters/slack/api.go")
	}
}

// runSocketMode returns the events of a client, which runs until the test ends.
func runSocketMode(t *testing.T, fake *fakeslack.Server) <-chan socketmode.Event {
	client := socketmode.New(slack.New(fakeslack.BotToken, slack.OptionAPIURL(fake.APIURL()), slack.OptionAppLevelToken(fakeslack.AppToken)))
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = client.RunContext(ctx) // a client that ends early leaves the test waiting
	}()
	t.Cleanup(func() {
		cancel()
		receive(t, "the client to stop", ended)
		fake.Close()
	})
	return client.Events
}

// Without its Request an event cannot be acknowledged, so Slack sends it again, and in the end switches events off.
func TestSocketModeLeavesAnUndecodableEventWithoutARequest(t *testing.T) {
	t.Parallel()
	fake := fakeslack.New()
	events := runSocketMode(t, fake)
	for receive(t, "the greeting", events).Type != socketmode.EventTypeHello {
		continue
	}
	fake.SendEvent([]byte(`{"type": "something_new"}`))
	switch event := receive(t, "the event", events); {
	case event.Request != nil:
		t.Error("socketmode now gives an unknown event its Request: delete our case for ErrorBadMessage in adapters/slack/socket.go")
	case event.Type != socketmode.EventTypeErrorBadMessage:
		t.Errorf("socketmode now reports an unknown event as %s: see that adapters/slack/socket.go still acknowledges it", event.Type)
	}
}

func TestSocketModeRedialsWithoutAPauseWhenTurnedAway(t *testing.T) {
	t.Parallel()
	fake := fakeslack.New()
	fake.EnforceLimits(0)
	fake.FillSockets(true)
	dials := make(chan time.Time, 100)
	fake.Faults().Set(func(fakechat.Call) fakechat.Fault {
		select {
		case dials <- time.Now():
		default:
		}
		return fakechat.Fault{}
	})
	events := runSocketMode(t, fake)
	// A busy machine lengthens some gaps, but a pause would lengthen them all. The first redial may be free.
	const leastPause = 50 * time.Millisecond
	var times []time.Time
	for giveUp := time.After(patience); ; {
		select {
		case <-events: // the client stalls if nobody reads them
		case at := <-dials:
			if times = append(times, at); len(times) > 3 && at.Sub(times[len(times)-2]) < leastPause {
				return
			}
		case <-giveUp:
			t.Fatalf("socketmode now pauses when it is turned away (%d dials in %s): delete our pacing in adapters/slack/socket.go", len(times), patience)
		}
	}
}
