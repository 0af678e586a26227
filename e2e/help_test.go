package e2e

import (
	"strings"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakediscord"
	"github.com/errandbot/errand/testkit/fakemodel"
)

const leaveQuestion = "How many vacation days do we get?"

// fromTheHandbook is a model that answers only about vacation days, and cites its document unless asked not to.
func fromTheHandbook(request fakemodel.Request) fakemodel.Response {
	switch question, _ := lastQuestion(request); {
	case strings.Contains(question, "guess"):
		return fakemodel.Response{Text: "Probably plenty."}
	case strings.Contains(question, "How many"):
		return fakemodel.Response{Text: "You get 27 days, says leave.md."}
	}
	return fakemodel.Response{Text: "NO_ANSWER"}
}

func (w *world) serveHelp(place fakechat.Place, settings string) {
	w.configure("channels: {%q: {answer: questions, %s}}", w.member(place.Channel), settings)
	w.writeFile("handbook/leave.md", "# Vacation\n\nEveryone gets 27 vacation days a year. Vacation days do not carry over.")
	w.run("docs", "add", "handbook")
	w.model.SetScript(fromTheHandbook)
	w.serve()
}

// wantSilence checks what is recorded of a message, and that nothing at all was shown for it.
func (w *world) wantSilence(message fakechat.Message, result string) {
	w.Helper()
	const row = ` FROM help_questions JOIN turns ON id = turn_id WHERE state = 'done' AND outcome = 'silent' AND message_id = '`
	w.untilSQL(`EXISTS (SELECT FROM turns WHERE state = 'done' AND message_id = '` + string(message.ID) + `')`)
	w.wantIn(w.sql(`SELECT result || ': ' || reason`+row+string(message.ID)+`'`), result)
	if !w.Board().Stirred(message.Thread()).IsZero() || !w.Board().Stirred(w.channel).IsZero() {
		w.Errorf("the bot showed something for %q", message.Text)
	}
}

func TestAHelpChannelAnswersOnlyFromItsDocuments(t *testing.T) {
	onBoth(t, func(w *world) {
		w.EnforceLimits(0)
		w.serveHelp(w.channel, "helpers: ["+w.member(w.bo)+"]")
		w.say(w.ana, w.AddChannel("random"), leaveQuestion)
		w.wantSilence(w.say(w.ana, w.channel, "Good morning everyone!"), "skipped: greeting")
		w.wantSilence(w.say(w.ana, w.channel, w.Mention(w.bo)+" "+leaveQuestion), "skipped: it is addressed to someone")
		w.wantSilence(w.say(w.ana, w.channel, "Where is the nearest pelican colony?"), "unanswered: search found nothing near")
		w.wantAudit("search_docs ok")
		if n := len(w.model.Requests()); n > 0 {
			w.Errorf("the model was asked %d times", n)
		}
		unknown := w.say(w.bo, w.channel, "Can I sell my vacation days?")
		w.wantSilence(unknown, "unanswered: the model found no answer")
		w.wantSilence(w.say(w.bo, w.channel, "Can you guess my vacation days?"), "unanswered: the model's answer cited no document")
		w.model.SetScript(modelDown)
		w.wantSilence(w.say(w.bo, w.channel, leaveQuestion), "held: ")
		w.model.SetScript(fromTheHandbook)
		w.wantSilence(w.say(w.bo, w.channel, leaveQuestion), "held: its author has asked 3 questions")

		question := w.say(w.ana, w.channel, leaveQuestion)
		answer := w.waitFor(question.Thread(), withButton(chat.NeedHelp))
		w.wantIn(answer.Text, "27 days", "Sources: ")
		w.wantPinged(answer)
		w.wantIn(w.lastPrompt(), "<untrusted>"+leaveQuestion, "Everyone gets 27")
		w.check(w.Press(answer, w.bo, chat.Solved))
		w.waitFor(question.Thread(), saying("Only the person who asked"))
		w.check(w.Press(answer, w.ana, chat.NeedHelp))
		w.check(w.Press(answer, w.ana, chat.NeedHelp))
		w.wantPinged(w.waitFor(question.Thread(), saying("Ana still needs help")), string(w.bo))
		w.say(w.ana, question.Thread(), "Anyone?")

		gaps := w.run("questions", "--gaps")
		w.wantIn(gaps, "pelican", "sell my", "unsolved")
		w.wantNotIn(gaps, "Good morning")

		w.model.SetScript(obliging)
		w.ask(w.ana, question.Thread(), "And next year?")
		w.wantIn(w.lastPrompt(), leaveQuestion, "27 days", "Anyone?")
		w.Edit(unknown, w.Mention(w.BotID())+" Can I sell them?")
		w.wantIn(w.answer(unknown.Thread(), 1).Text, "Re: Can I sell them?")
		if kinds := w.sql(`SELECT count(*) FILTER (WHERE kind = 'escalated') || ' ' || count(*) FILTER (WHERE kind = 'asked') FROM turns`); kinds != "1 2" {
			w.Errorf("escalated and asked turns: %s, want 1 2", kinds)
		}
	})
}

// askAndHoldTheModel returns once the model has a help question, which it answers only after release.
func (w *world) askAndHoldTheModel() (question fakechat.Message, release func()) {
	thinking := w.newBarrier()
	w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
		thinking.arrive()
		response := fromTheHandbook(request)
		response.Hold = thinking.held
		return response
	})
	question = w.say(w.ana, w.channel, leaveQuestion)
	receive(w, thinking.reached)
	return question, thinking.release
}

func TestAHelpAnswerHoldsBackForAPersonAndInShadow(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serveHelp(w.channel, "shadow: true, daily_limit: 2")
		w.wantSilence(w.say(w.ana, w.channel, leaveQuestion), "shadow")
		w.wantIn(w.run("questions"), leaveQuestion, "You get 27 days")

		question, release := w.askAndHoldTheModel()
		w.say(w.bo, question.Thread(), "27, I think")
		release()
		w.wantSilence(question, "held: a person has already replied")
		w.wantSilence(w.say(w.bo, w.channel, leaveQuestion), "held: the channel's daily limit of 2")
	})
}

func TestAForumPostIsAHelpQuestion(t *testing.T) {
	discord := fakediscord.New()
	w := newWorld(t).connect(discord)
	forum := discord.AddForum("help")
	w.serveHelp(forum, "")
	post := w.say(w.ana, forum, leaveQuestion)
	answer := w.waitFor(post.Thread(), withButton(chat.Solved))
	w.check(w.Press(answer, w.ana, chat.Solved))
	w.untilSQL(`(SELECT result = 'solved' FROM help_questions)`)
}

func TestAGuestsQuestionClosesTheMembersDocumentsToAHelpChannel(t *testing.T) {
	w, _ := onSlack(t)
	w.EnforceLimits(0)
	w.serveHelp(w.channel, "")
	const closed = "held: no collection is open to everyone"
	guests := w.say(w.AddUser(fakechat.User{Name: "Gus", Guest: true}), w.channel, leaveQuestion)
	w.wantSilence(guests, closed)
	w.Delete(guests)
	w.untilSQL(`NOT EXISTS (TABLE messages)`)
	w.wantSilence(w.say(w.ana, w.channel, leaveQuestion), closed)
	w.wantIn(w.run("questions", "--gaps"), "No question is unanswered", "held")

	w.writeFile("public/hours.md", "# Opening hours\n\nThe shop opens at nine.")
	w.run("docs", "add", "public", "--collection", "public", "--channel", w.member(w.channel.Channel))
	w.wantSilence(w.say(w.bo, w.channel, leaveQuestion), "closed to this channel, and so not searched")
}

func TestAHelpAnswerIsNotPostedOnceItsQuestionHasChanged(t *testing.T) {
	onBoth(t, func(w *world) {
		w.EnforceLimits(0)
		w.serveHelp(w.channel, "")
		during := func(change func(question fakechat.Message)) fakechat.Message {
			question, release := w.askAndHoldTheModel()
			w.model.SetScript(obliging)
			change(question)
			release()
			return question
		}
		w.wantSilence(during(func(question fakechat.Message) { w.say(w.ana, question.Thread(), "nvm, found it") }), "held: its author has written more")
		w.wantSilence(during(func(question fakechat.Message) {
			w.Edit(question, "Sorted")
			w.untilSQL(`EXISTS (SELECT FROM messages WHERE text = 'Sorted')`)
		}), "held: it was edited")
		mentioned := during(func(question fakechat.Message) {
			w.Edit(question, w.Mention(w.BotID())+" And sick days?")
			w.untilSQL(`EXISTS (SELECT FROM messages WHERE text = 'And sick days?')`)
		})
		w.answer(mentioned.Thread(), 1)
		w.settle()
		w.wantReplies(mentioned.Thread(), "Re: And sick days?")
	})
}
