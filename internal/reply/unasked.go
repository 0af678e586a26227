package reply

import (
	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/markdown"
	"github.com/errandbot/errand/internal/textutil"
)

// Reminder delivers a reminder's text, and notifies its owner.
func Reminder(q chat.Question) Ending {
	end := Say("**Reminder:** " + q.Text)
	end.Rounds = []agent.Round{{Text: "(That was a reminder that fell due, and I delivered it.)"}}
	return forOwner(q, end)
}

// ScheduleFailed adds to a scheduled run's failure what was due, and notifies its owner.
func ScheduleFailed(q chat.Question, end Ending) Ending {
	end.Text = paragraphs("This was due now, and I could not carry it out:", markdown.CodeBlock("", textutil.Shorten(q.Text, 2000)), end.Text)
	return forOwner(q, end)
}

func forOwner(q chat.Question, end Ending) Ending {
	if !q.Channel.Direct { // where every message notifies
		end.Mentions = []string{string(q.Author.ID)}
	}
	return end
}

// TriggerAsks adds to a trigger's request for approval what has led to it. The event is empty if it has been deleted.
func TriggerAsks(q chat.Question, event string, end Ending) Ending {
	cause := "The trigger " + markdown.Escape(q.Author.Name) + " has fired."
	if event != "" {
		cause = paragraphs(cause+" Its latest event, as the sender wrote it:", markdown.CodeBlock("", textutil.SpellOut(textutil.Excerpt(event, 400), isHidden)))
	}
	end.Text = paragraphs(cause, end.Text)
	return end
}

// TriggerRefused stands in for a trigger's post that the platform would not take.
func TriggerRefused(q chat.Question, refused Ending, cause error) Ending {
	return TriggerFailed(q, Failure(paragraphs("I could not post my answer. An admin should see this: "+markdown.Escape(cause.Error()), refused.Notices)))
}

// TriggerFailed adds to a trigger's failure that events came.
func TriggerFailed(q chat.Question, end Ending) Ending {
	end.Text = paragraphs("The trigger "+markdown.Escape(q.Author.Name)+" has fired, and I could not handle its events. Mention me in this thread to ask about them.", end.Text)
	if end.Rounds == nil {
		end.Rounds = []agent.Round{{Text: "(No answer was completed.)"}}
	}
	return end
}
