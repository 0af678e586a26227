package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/fakeslack"
)

const callTicket = "File it\n" + `call ticket {"title": "Printer on fire"}`

// calling is a model that makes one call in every turn, whatever it is asked.
func calling(tool, arguments string) func(fakemodel.Request) fakemodel.Response {
	return func(request fakemodel.Request) fakemodel.Response {
		if _, results := lastQuestion(request); len(results) > 0 {
			return obliging(request)
		}
		return fakemodel.Response{Calls: []fakemodel.Call{{Name: tool, Arguments: arguments}}}
	}
}

// helpDesk is the far end of the write tool "ticket".
type helpDesk struct {
	w       *world
	mu      sync.Mutex
	tickets []string
	hold    *barrier
}

// helpDesk configures the tool, and adds more to bot.yaml.
func (w *world) helpDesk(more string) *helpDesk {
	desk := &helpDesk{w: w}
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		desk.mu.Lock()
		desk.tickets = append(desk.tickets, string(body))
		hold := desk.hold
		desk.mu.Unlock()
		if hold != nil {
			hold.arrive()
			<-hold.held
		}
		_, _ = io.WriteString(rw, "ticket 77 opened")
	}))
	w.Cleanup(server.Close)
	w.configure(`
actions:
  - name: ticket
    description: Open a ticket.
    parameters: {title: {description: What is wrong}}
    url: %s/tickets
%s`, server.URL, more)
	return desk
}

func (d *helpDesk) holdRequests() *barrier {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hold = d.w.newBarrier()
	return d.hold
}

func (d *helpDesk) want(tickets int) {
	d.w.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.tickets) != tickets {
		d.w.Errorf("want %d tickets, got %q", tickets, d.tickets)
	}
}

// requestApproval asks for a ticket, and returns the bot's request once its turn is parked.
func (w *world) requestApproval(user chat.UserID) fakechat.Message {
	w.Helper()
	request := w.waitFor(w.mention(user, w.channel, callTicket).Thread(), withButton(chat.Approve))
	w.untilSQL(`EXISTS (SELECT FROM turns WHERE state = 'waiting')`)
	return request
}

func TestAWriteWaitsForItsAskerAcrossARestart(t *testing.T) {
	onBoth(t, func(w *world) {
		desk := w.helpDesk("")
		bot := w.serve()
		request := w.requestApproval(w.ana)
		thread := request.Place
		w.wantIn(request.Text, `"title": "Printer on fire"`)

		w.check(w.Press(request, w.bo, chat.Approve))
		w.waitFor(thread, saying("Only the person who asked"))
		w.untilSQL(`EXISTS (SELECT FROM events WHERE action = 'decision refused' AND actor LIKE 'Bo %')`)
		w.mention(w.bo, thread, "Me next")
		w.waitFor(thread, saying("waiting for approval"))
		desk.want(0)

		w.check(bot.Stop())
		w.serve()
		w.check(w.Press(request, w.ana, chat.Approve))
		w.wantIn(w.answer(thread, 1).Text, "ticket 77 opened", "Ana approved ticket")
		w.wantIn(w.answer(thread, 2).Text, "Re: Me next")
		desk.want(1)
		w.wantAudit("ticket ok")
		if decider := w.sql(`SELECT decided_by FROM tool_calls`); decider != string(w.ana) {
			w.Errorf("decided by %q", decider)
		}
	})
}

func TestNamedApproversReplaceTheAsker(t *testing.T) {
	onBoth(t, func(w *world) {
		desk := w.helpDesk("tools: {ticket: {approvers: [" + w.member(w.AddGroup("leads", w.bo)) + "]}}")
		w.serve()
		request := w.requestApproval(w.ana)
		w.check(w.Press(request, w.ana, chat.Approve))
		w.waitFor(request.Place, saying("named approvers"))
		desk.want(0)
		w.check(w.Press(request, w.bo, chat.Approve))
		w.wantIn(w.answer(request.Place, 1).Text, "Bo approved ticket")
		desk.want(1)
	})
}

func TestAGuestNeverApprovesAWrite(t *testing.T) {
	w := newWorld(t).connect(fakeslack.New())
	guest := w.AddUser(fakechat.User{Name: "Guest", Guest: true})
	desk := w.helpDesk("")
	bot := w.serve()
	w.wantIn(w.ask(guest, w.channel, callTicket).Text, "a guest cannot")
	desk.want(0)

	w.check(bot.Stop())
	desk = w.helpDesk("tools: {ticket: {approvers: [" + w.member(guest) + "]}}")
	w.serve()
	request := w.requestApproval(w.ana)
	w.check(w.Press(request, guest, chat.Approve))
	w.waitFor(request.Place, saying("Guests cannot"))
	desk.want(0)
}

func TestHowAWaitEnds(t *testing.T) {
	onBoth(t, func(w *world) {
		desk := w.helpDesk("")
		w.serve()

		request := w.requestApproval(w.ana)
		w.check(w.Press(request, w.ana, chat.Deny))
		w.answer(request.Place, 1)
		w.wantReplies(request.Place, "Ana did not approve it")

		request = w.requestApproval(w.ana)
		w.sql(`UPDATE waits SET expires_at = now()`)
		w.answer(request.Place, 1)
		w.wantReplies(request.Place, "nobody approved it in time")

		request = w.requestApproval(w.ana)
		w.say(w.ana, request.Place, "stop")
		w.answer(request.Place, 1)
		w.wantReplies(request.Place, "Stopped.")

		request = w.requestApproval(w.ana)
		w.say(w.ana, request.Place, "Never mind")
		w.answer(request.Place, 2)
		w.wantReplies(request.Place, "did not run", "Re: Never mind")

		desk.want(0)
		w.wantAudit("ticket denied", "ticket expired", "ticket interrupted", "ticket denied")
	})
}

func TestThoseQueuedBeforeAWaitAreToldOfIt(t *testing.T) {
	onBoth(t, func(w *world) {
		w.helpDesk("")
		thinking := w.newBarrier()
		w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
			response := obliging(request)
			response.Hold = thinking.held
			return response
		})
		w.serve()
		thread := w.mention(w.ana, w.channel, callTicket).Thread()
		w.mention(w.bo, thread, "Me next")
		w.untilSQL(`(SELECT count(*) FROM turns) = 2`)
		thinking.release()
		w.waitFor(thread, saying("waiting for approval"))
	})
}

func TestApproversMustBeAdmittedAndAbleToSee(t *testing.T) {
	onBoth(t, func(w *world) {
		desk := w.helpDesk("blocked: [" + w.member(w.bo) + "]\ntools: {ticket: {approvers: [" + w.member(w.bo) + "]}}")
		w.serve()
		w.wantIn(w.ask(w.ana, w.DM(w.ana), callTicket).Text, "cannot see this conversation")
		request := w.requestApproval(w.ana)
		w.check(w.Press(request, w.bo, chat.Approve))
		w.waitFor(request.Place, saying("Only people who may use me"))
		desk.want(0)
	})
}

func TestAFailureNamesTheWriteThatDidHappen(t *testing.T) {
	w := newWorld(t)
	desk := w.helpDesk("tools: {ticket: {allow: [terminal]}}")
	w.model.SetScript(fakemodel.Sequence(
		fakemodel.Response{Calls: []fakemodel.Call{{Name: "ticket", Arguments: `{"title":"x"}`}}},
		fakemodel.Response{Status: http.StatusUnauthorized},
	))
	result := w.try("", "ask", "File it")
	w.wantIn(result.stdout+result.stderr, "ticket did run")
	desk.want(1)
}

func TestTheTerminalAsksToo(t *testing.T) {
	w := newWorld(t)
	desk := w.helpDesk("")
	if result := w.try("", "tool", "run", "ticket", `{"title": "x"}`); result.code != 1 {
		t.Errorf("without a terminal to ask at: %+v", result)
	}
	desk.want(0)
	w.wantIn(w.run("tool", "run", "--yes", "ticket", `{"title": "x"}`), "ticket 77 opened")
	desk.want(1)
	w.wantAudit("ticket denied", "ticket ok")
}
