package e2e

import (
	"fmt"
	"testing"

	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakediscord"
	"github.com/errandbot/errand/testkit/fakeslack"
)

// These tests cover what the bot does not hear at the time, or hears out of order.

// replayNothing keeps the platform from sending later what the bot misses.
func (w *world) replayNothing() {
	switch platform := w.Platform.(type) {
	case *fakeslack.Server:
		platform.SetRetries(patience)
	case *fakediscord.Server:
		platform.RefuseResume(true)
	}
}

func (w *world) stop(bot replica) {
	w.Helper()
	w.check(bot.Stop())
	w.until("the connection ends", func() bool { return w.Connections() == 0 })
}

func TestAMentionThatIsEditedInGetsOneAnswer(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		mention := w.mention(w.bo, w.channel, "")
		w.answer(mention.Thread(), 1)
		said := w.say(w.ana, w.channel, "Is it so")
		w.Edit(said, mention.Text+" Is it so")
		w.answer(said.Thread(), 1)
		w.Edit(said, mention.Text+" Is it really so")
		w.untilSQL(`EXISTS (SELECT FROM messages WHERE text = 'Is it really so')`)
		w.ask(w.ana, said.Thread(), "Sure?")
		w.wantReplies(said.Thread(), "Re: Is it so", "Re: Sure?")
	})
}

func TestMemoryIsComparedWithThePlatformAfterDowntime(t *testing.T) {
	onBoth(t, func(w *world) {
		w.replayNothing()
		w.model.SetScript(discreet)
		bot := w.serve()
		context := w.say(w.bo, w.channel, "heron")
		w.say(w.bo, w.channel, "robin")
		thread := w.ask(w.ana, w.channel, "Start").Place
		deleted, edited := w.say(w.bo, thread, "zebra"), w.say(w.bo, thread, "pelican")
		w.ask(w.ana, thread, "Go on")
		other, doomed := w.AddChannel("other"), w.AddChannel("doomed")
		quoted := w.say(w.bo, other, "walrus")
		for range 6 {
			w.say(w.bo, other, "filler")
		}
		w.ask(w.ana, other, "Read\ncall read_channel {}")
		w.ask(w.ana, doomed, "otter")
		direct := w.say(w.ana, w.DM(w.ana), "badger")
		w.answer(w.DM(w.ana), 1)
		w.settle()
		w.stop(bot)

		for _, m := range []fakechat.Message{context, deleted, quoted, direct} {
			w.Delete(m)
		}
		w.Edit(edited, "flamingo")
		w.RemoveChannel(doomed)
		w.mention(w.ana, thread, "And now?")
		w.serve()
		w.answer(thread, 3)
		w.wantIn(w.lastPrompt(), "robin", "flamingo", "Re: Start", "Re: Go on")
		w.wantNotIn(w.lastPrompt(), "heron", "zebra", "pelican")
		w.untilSQL(`NOT EXISTS (SELECT FROM messages m WHERE m::text ~ 'walrus|otter|badger') AND NOT EXISTS (TABLE unchecked_threads)`)
	})
}

func TestARemovedChannelLeavesMemory(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		doomed := w.AddChannel("doomed")
		w.ask(w.ana, w.channel, "robin")
		w.ask(w.ana, doomed, "otter")
		w.settle()
		w.RemoveChannel(doomed)
		w.untilSQL(`(SELECT string_agg(text, '') FROM messages) = 'robin'`)
	})
}

func TestWithReplicasAFollowUpThatOvertakesItsMentionIsAnswered(t *testing.T) {
	w, slack := onSlack(t)
	w.serve()
	w.serve()
	w.untilSQL(`(SELECT count(*) FROM settings, json_object_keys(value::json->'replicas') WHERE key LIKE 'slack.cursors.%') = 2`)
	w.ask(w.bo, w.channel, "Hello") // by when each has seen the other
	for i, late := range []bool{false, true} {
		person := w.AddUser(fakechat.User{Name: fmt.Sprint("Person", i)})
		thread := w.say(person, w.channel, "An old thread").Thread()
		hold := w.newBarrier()
		w.fail("users.info", fakechat.Fault{Hold: hold.held})
		w.mention(person, thread, "First")
		w.say(person, thread, "Second")
		w.say(person, thread, "Third") // each replica has had one
		if late {
			w.until("only the mention's replica is waiting", func() bool { return slack.Unacked() < 4 })
		}
		hold.release()
		w.answer(thread, 3)
	}
}

func TestTheComparisonForgetsNothingThatExists(t *testing.T) {
	onBoth(t, func(w *world) {
		w.replayNothing()
		w.model.SetScript(discreet)
		bot := w.serve()
		w.Edit(w.say(w.bo, w.channel, "A typo"), "No typo")
		thread := w.ask(w.ana, w.channel, "Start").Place
		reply := w.mention(w.ana, thread, "Read\ncall read_channel {}")
		w.answer(thread, 2)
		w.AskAbout(reply, w.bo)
		w.answer(thread, 3)
		if slack, ok := w.Platform.(*fakeslack.Server); ok {
			secret := w.AddChannel("secret")
			said := w.say(w.bo, secret, "Where the bot is no member")
			slack.Hide(secret, true)
			w.AskAbout(said, w.ana)
			w.answer(secret, 1)
		}
		w.settle()
		const memory = `SELECT string_agg(concat(text, answer, rounds), '' ORDER BY thread_id, seq) FROM messages`
		before := w.sql(memory)
		w.stop(bot)
		w.sql(`CREATE TABLE checked (); CREATE RULE count AS ON DELETE TO unchecked_threads DO ALSO INSERT INTO checked DEFAULT VALUES`)
		w.serve()
		w.untilSQL(`EXISTS (TABLE checked) AND NOT EXISTS (TABLE unchecked_threads)`)
		if after := w.sql(memory); after != before {
			w.Errorf("memory was\n%s\nand is\n%s", before, after)
		}
	})
}

func TestAMentionThatIsEditedIntoARootBringsItsReplies(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		mention := w.mention(w.bo, w.channel, "")
		w.answer(mention.Thread(), 1)
		root := w.say(w.ana, w.channel, "Why does it fail?")
		w.say(w.bo, root.Thread(), "The zebra is full")
		w.Edit(root, mention.Text+" Why does it fail?")
		w.answer(root.Thread(), 1)
		w.wantIn(w.lastPrompt(), "The zebra is full")
		w.settle()
		w.say(w.ana, root.Thread(), "Thanks Bo")
		w.untilSQL(`EXISTS (SELECT FROM messages WHERE text = 'Thanks Bo')`)
		w.wantReplies(root.Thread(), "Re: Why")
	})
}
