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

func (a *Adapter) suggestPrompts(ctx context.Context, channel string) error {
	return a.api.call(ctx, "assistant.threads.setSuggestedPrompts", func(ctx context.Context) error {
		return a.api.SetAssistantThreadsSuggestedPromptsContext(ctx,
			slackgo.AssistantThreadsSetSuggestedPromptsParameters{ChannelID: channel, Prompts: suggestedPrompts})
	})
}

// setSession shows in the agent view whether a thread is being worked on, and
// reports whether that worked.
func (a *Adapter) setSession(ctx context.Context, thread chat.ThreadID, status string) bool {
	if !a.options.AgentView || thread.Root == "" {
		return false
	}
	err := a.api.call(ctx, "agents.sessions.setStatus", func(ctx context.Context) error {
		_, err := a.api.SetAgentSessionStatusContext(ctx,
			slackgo.AgentSessionSetStatusParameters{Status: status, ChannelID: thread.Channel, ThreadTS: string(thread.Root)})
		return err
	})
	if err != nil {
		a.log.Warn("cannot set the agent's status", "error", err)
	}
	return err == nil
}

// stopSession handles the agent view's own stop button. Slack has halted the
// stream; the work and the status are ours to end.
func (r *receiver) stopSession(ctx context.Context, e *event) error {
	by := listener{Adapter: r.Adapter, thread: r.self.thread(string(e.Channel), e.ThreadTS), user: chat.UserID(e.User)}
	err := r.act(ctx, chat.Action{Verb: chat.Stop}, by)
	if err == nil {
		r.setSession(ctx, by.thread, slackgo.AgentSessionStatusActive)
	}
	return err
}
