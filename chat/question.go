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
)

// Question is a message that is owed an answer, with the traits of the adapter that owes it.
type Question struct {
	Message
	Kind   Kind
	Traits Traits
}
