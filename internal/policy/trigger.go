package policy

import "github.com/errandbot/errand/chat"

// Trigger is the rights of a trigger, which acts in its own name.
type Trigger struct {
	// Tools are the only ones that it has, and only where the rest of the policy allows them too.
	Tools []ToolPattern
	// Approvers decide on its calls to a tool that has none of its own.
	Approvers Who
}

const triggerPrefix = "trigger:"

// TriggerNamed is the author of a trigger's turns. Its ID is also its Member.
func TriggerNamed(name string) chat.Person {
	return chat.Person{ID: chat.UserID(triggerPrefix + name), Name: name, Trigger: true}
}
