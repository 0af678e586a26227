package chat

// Kind says why a turn exists.
type Kind string

// The kinds of turn.
const (
	// Asked is a person's question for the model.
	Asked Kind = "asked"
	// Command is a person's command, which code answers.
	Command Kind = "command"
	// Scheduled is a prompt that has fallen due, in the name of whoever scheduled it.
	Scheduled Kind = "scheduled"
	// Reminder is a text that has fallen due, which code delivers.
	Reminder Kind = "reminder"
	// Triggered is an admin's prompt about a webhook or a bot's post, in the trigger's name.
	Triggered Kind = "triggered"
	// Volunteered is a question in a help channel that was not put to the bot. Its turn may show nothing.
	Volunteered Kind = "volunteered"
	// Escalated is the call for a help channel's helpers, which code delivers.
	Escalated Kind = "escalated"
)

// Awaited reports whether someone is watching for the answer. Other turns have no drafts, and give way under rate limits.
func (k Kind) Awaited() bool { return !k.Due() && !k.Unasked() && k != Escalated }

// Due reports whether a schedule made the turn.
func (k Kind) Due() bool { return k == Scheduled || k == Reminder }

// Unasked reports whether the model acts though no person asked it to.
func (k Kind) Unasked() bool { return k == Triggered || k == Volunteered }

// Written reports whether the question is a message on the platform, to which an answer can reply.
func (k Kind) Written() bool { return k.Awaited() || k == Volunteered }

// Question is a message that is owed an answer, with the traits of the adapter that owes it.
type Question struct {
	Message
	Kind   Kind
	Traits Traits
	// Preferences are the asker's, once the turn runs.
	Preferences Preferences
}
