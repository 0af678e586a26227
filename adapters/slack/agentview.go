package slack

import (
	"context"

	slackgo "github.com/slack-go/slack"

	"github.com/errandbot/errand/chat"
)

var suggestedPrompts = []slackgo.AssistantThreadsPrompt{
	{Title: "What can you do?", Message: "What can you do for me?"},
	{Title: "Check the weather", Message: "What will the weather be in Oslo this week?"},
	{Title: "Search the web", Message: "What is today's news in technology? Give your sources."},
}

// suggestPrompts never fails: the prompts are not worth a redelivery.
func (a *Adapter) suggestPrompts(ctx context.Context, channel string) error {
	err := a.api.call(ctx, "assistant.threads.setSuggestedPrompts", never, func(ctx context.Context) error {
		return a.api.SetAssistantThreadsSuggestedPromptsContext(ctx,
			slackgo.AssistantThreadsSetSuggestedPromptsParameters{ChannelID: channel, Prompts: suggestedPrompts})
	})
	if err != nil {
		a.log.Debug("cannot suggest prompts", "error", err)
	}
	return nil
}

// setStatus shows in the agent view whether a thread is being worked on, and
// reports whether that worked.
func (a *Adapter) setStatus(ctx context.Context, thread chat.ThreadID, status string, wait patience) bool {
	if !a.options.AgentView || thread.Root == "" {
		return false
	}
	err := a.api.call(ctx, "agents.sessions.setStatus", wait, func(ctx context.Context) error {
		_, err := a.api.SetAgentSessionStatusContext(ctx,
			slackgo.AgentSessionSetStatusParameters{Status: status, ChannelID: thread.Channel, ThreadTS: string(thread.Root)})
		return err
	})
	if err != nil {
		a.log.Debug("cannot set the agent's status", "error", err)
	}
	return err == nil
}

// stopSession handles the agent view's own stop button. Slack has halted the
// stream; the work and the status are ours to end.
func (r *receiver) stopSession(ctx, attempt context.Context, e *event) error {
	thread := r.self.thread(string(e.Channel), e.ThreadTS)
	note, err := r.act(attempt, chat.Action{Verb: chat.Stop, Thread: thread}, e.User)
	if err != nil {
		return err
	}
	r.setStatus(attempt, thread, slackgo.AgentSessionStatusActive, never)
	if note != "" {
		r.tell(ctx, listener{thread: thread, user: chat.UserID(e.User)}, note)
	}
	return nil
}
