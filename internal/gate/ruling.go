package gate

import (
	"strings"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools"
)

// facts are all that the ruling on a call depends on. Who is asking comes from the message, never from the call.
type facts struct {
	asked chat.Message
	kind  chat.Kind
	tool  string
	// effect is empty for a tool that does not exist, and offered then names those that do.
	effect  tools.Effect
	offered []string
	rule    policy.Rule
	account accountFacts
	// overLimit and badArguments, if not empty, say what the agent or the tool's schema found wrong.
	overLimit, badArguments string
	holdsSecret             bool
	// caution, if not empty, is the tool's own reason to ask about this call.
	caution string
	// harmless says that the call needs no approval for having followed outside content.
	harmless bool
	// askersOwn says that a local call keeps nothing that the room could see.
	askersOwn bool
	// byModel is false for the call that a command makes.
	byModel bool
	// afterOutsideContent says that a model made the call after reading text from outside the team.
	afterOutsideContent bool
	// afterRestrictedResult says that a model made it after reading a result that not everyone may see.
	afterRestrictedResult bool
	// repeats says that this turn has already sent the same write, and does not know its outcome.
	repeats bool
}

// accountFacts are about the account that a call acts through. The flags are set only for a personal one in a chat service.
type accountFacts struct {
	tools.Account
	// unagreed says that its owner has not agreed to its use in this thread.
	signedOut, unagreed bool
	// declined says that a request about it has come to nothing earlier in this turn.
	declined bool
}

// ruling is the status with which a call's row is opened or closed, and the reason for any but running.
type ruling struct {
	status store.CallStatus
	reason string
	// wait is what a waiting call waits for, and server names the account whose use in the thread that would settle.
	wait   store.WaitKind
	server string
}

func refuse(reason string) ruling { return ruling{status: store.CallRefused, reason: reason} }

func signIn(f facts) ruling {
	return ruling{status: store.CallWaiting, wait: store.ForSignIn, server: f.account.Server}
}

const holdsSecret = "The arguments hold one of this installation's secrets, so the call was not made."

// rule decides whether a call runs, waits for a person or is refused.
func rule(f facts) ruling {
	ask, approvers, writes := reasonToAsk(f), f.rule.Approvers, f.effect == tools.Write
	unseen := f.asked.Channel.Direct || f.asked.Private
	needsConsent := f.account.unagreed && !unseen
	switch {
	case f.effect == "":
		return ruling{status: store.CallInvalid, reason: "There is no tool named " + f.tool + ". The tools are: " + strings.Join(f.offered, ", ") + "."}
	case f.rule.Verdict == policy.Deny:
		return refuse("An admin has not allowed " + f.tool + " for this person in this channel.")
	case f.overLimit != "":
		return refuse(f.overLimit)
	case f.holdsSecret:
		return refuse(holdsSecret)
	case f.badArguments != "":
		return ruling{status: store.CallInvalid, reason: f.badArguments}
	case writes && f.repeats:
		return refuse("The same call may already have taken effect, so it is not repeated. Ask the person to check.")
	case f.effect == tools.Local && !f.askersOwn && f.byModel && f.asked.Private && !f.asked.Channel.Direct:
		return refuse("This question is private, but everyone here would see a note or a reminder. The person can ask in a DM with you, or mention you here.")
	case f.kind.Unasked() && f.account.Personal:
		return refuse("This tool acts through a person's own account, and no person asked for this.")
	case f.kind.Unasked() && ask != "" && len(approvers) == 0:
		return refuse("This call needs approval, and an admin has named no approvers. " + ask)
	case ask != "" && unseen && len(approvers) > 0 && !approvers.Has(f.asked.Thread.Platform, f.asked.Author):
		return refuse("This call needs one of its named approvers, who cannot see this conversation. Ask in a channel that they are in.")
	case ask != "" && writes && f.asked.Author.Guest && len(approvers) == 0:
		return refuse("This tool changes things and needs approval, which a guest cannot give.")
	case f.account.declined && (f.account.signedOut || needsConsent):
		return refuse("The person has just been asked about their " + f.account.Server + " account, and did not allow its use, so this call did not run.")
	case f.account.signedOut:
		return signIn(f)
	case needsConsent:
		consent := "It uses " + f.asked.Author.Name + "'s own " + f.account.Server + " account, and others here can read the answer. Approving allows that for the rest of this thread."
		if ask != "" && len(approvers) == 0 { // one press settles both
			return ruling{store.CallWaiting, ask + " " + consent, store.ForApproval, f.account.Server}
		}
		return ruling{store.CallWaiting, consent, store.ForConsent, f.account.Server}
	case ask != "":
		return ruling{status: store.CallWaiting, reason: ask, wait: store.ForApproval}
	}
	return ruling{status: store.CallRunning}
}

func reasonToAsk(f facts) string {
	switch {
	case f.caution != "": // allowing a tool does not lift a caution about one call
		return f.caution
	case f.effect == tools.Local && f.afterRestrictedResult && !f.asked.Channel.Direct:
		return "Everyone here can read notes and schedules, and this conversation holds a result that not everyone may see."
	case f.kind.Unasked() && f.effect != tools.Read:
		return "It changes something, and no person asked for it."
	case f.rule.Verdict == policy.Allow:
		return ""
	case f.rule.Verdict == policy.Ask:
		return "An admin requires approval for this tool."
	case f.effect == tools.Write:
		return "It changes something outside this chat."
	case f.effect == tools.Local && f.afterOutsideContent && !f.harmless:
		return "This conversation holds text from the web, a file, a bot or a guest, which could have prompted it."
	}
	return ""
}

// Objection says why a person may not approve or deny a call, or "" if they may.
// An asker can always withdraw their own request.
func Objection(p *policy.Policy, traits chat.Traits, wait store.Wait, press chat.Action) string {
	isAsker := press.By.ID == wait.Question.Author.ID
	approvers := p.Tool(wait.Question, wait.Tool).Approvers
	switch {
	case press.Verb == chat.Deny && isAsker:
		return ""
	case wait.Kind == store.ForSignIn:
		return "This is waiting for a sign-in."
	case wait.Server != "" && !isAsker:
		return "Only the account's owner can decide."
	case wait.Kind == store.ForConsent:
		return ""
	case !p.Admits(traits, chat.Message{Thread: press.Thread, Author: press.By}):
		return "Only people who may use me can decide."
	case press.By.Guest && tools.Effect(wait.Effect) == tools.Write:
		return "Guests cannot approve a tool that changes things."
	case len(approvers) > 0 && !approvers.Has(press.Thread.Platform, press.By):
		return "Only this tool's named approvers can decide."
	case len(approvers) == 0 && !isAsker:
		return "Only the person who asked can decide."
	}
	return ""
}
