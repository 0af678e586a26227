package slack

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/errandbot/errand/adapters/internal/limit"
	"github.com/errandbot/errand/chat"
)

var (
	// vitalScopes are those without which nobody can be answered at all.
	vitalScopes    = []string{"chat:write", "users:read"}
	requiredScopes = append([]string{
		"app_mentions:read", "commands", "files:read", "files:write",
		"channels:history", "channels:read", "groups:history", "groups:read",
		"im:history", "im:read", "mpim:history", "mpim:read",
	}, vitalScopes...)
	optionalScopes = []string{"im:write", "usergroups:read"}
	agentScopes    = []string{"assistant:write"}

	botEvents = []string{
		"app_mention", "message.channels", "message.groups", "message.im", "message.mpim",
		"channel_deleted", "group_deleted", "channel_rename", "channel_shared", "channel_unshared", "group_rename", "user_change",
		"subteam_created", "subteam_members_changed", "subteam_updated",
	}
	agentEvents = []string{"agent_session_stopped", "app_home_opened"}
)

const (
	fixScopes       = "add them under OAuth & Permissions in the app's settings, then reinstall the app"
	fixBotToken     = "copy the Bot User OAuth Token (xoxb-…) from OAuth & Permissions in the app's settings"
	fixOrganisation = "install the app in one workspace, not for a whole organisation, and see what Slack's documentation says of that error"
	fixAppToken     = "make a token (xapp-…) with the scope connections:write under Basic Information, App-Level Tokens, and switch Socket Mode on"
)

const manifestFormat = `{
	"display_information": {"name": "Errand", "description": "An assistant that looks things up, works things out and keeps a record."},
	"features": {
		"bot_user": {"display_name": "Errand", "always_online": true},
		"app_home": {"home_tab_enabled": false, "messages_tab_enabled": true, "messages_tab_read_only_enabled": false},
		"slash_commands": [{"command": "/errand", "description": "Ask Errand privately", "usage_hint": "a question | help | weather Oslo", "should_escape": true}],
		"shortcuts": [{"name": "Ask Errand", "type": "message", "callback_id": "` + askShortcut + `", "description": "Get a private answer about this message"}]
		%s
	},
	"oauth_config": {"scopes": {"bot": ["%s"]}},
	"settings": {
		"event_subscriptions": {"bot_events": ["%s"]},
		"interactivity": {"is_enabled": true},
		"socket_mode_enabled": true, "org_deploy_enabled": false, "token_rotation_enabled": false
	}
}`

func manifest(agentView bool) []byte {
	scopes, events, feature := slices.Concat(requiredScopes, optionalScopes), botEvents, ""
	if agentView {
		scopes, events = slices.Concat(scopes, agentScopes), slices.Concat(events, agentEvents)
		feature = `, "agent_view": {"agent_description": "Answers questions with search, weather, calculation and your team's own tools."}`
	}
	slices.Sort(scopes)
	return fmt.Appendf(nil, manifestFormat, feature, strings.Join(scopes, `","`), strings.Join(events, `","`))
}

// Manifest is the JSON from which Slack creates the app, in Socket Mode.
func Manifest(agentView bool) string {
	var out bytes.Buffer
	_ = json.Indent(&out, manifest(agentView), "", "  ") // the manifest is fixed, and tested to be JSON
	return out.String()
}

// CreateAppURL opens Slack's page for a new app with the manifest filled in.
func CreateAppURL(agentView bool) string {
	var out bytes.Buffer
	_ = json.Compact(&out, manifest(agentView)) // as in Manifest
	return "https://api.slack.com/apps?new_app=1&manifest_json=" + strings.ReplaceAll(url.QueryEscape(out.String()), "+", "%20")
}

// Check tests the tokens and scopes, without connecting or posting.
func (a *Adapter) Check(ctx context.Context) []chat.Check {
	ctx = limit.Within(ctx, briefly)
	self, err := a.directory.identity(ctx)
	if err != nil {
		return []chat.Check{failedCheck("Slack bot token", err, fixBotToken), a.checkDelivery(ctx)}
	}
	checks := []chat.Check{
		{Name: "Slack bot token", Detail: "@" + self.userName + " in " + self.teamName},
		a.checkDelivery(ctx),
	}
	// Every question needs these look-ups.
	if _, err := a.directory.profile(ctx, self.user); err != nil {
		checks = append(checks, failedCheck("Slack people", err, "nobody is answered until users.info works; "+fixOrganisation))
	}
	if all, err := a.directory.allGroups(ctx); err != nil || all.refusal != nil && !hasCode(all.refusal, "missing_scope") {
		checks = append(checks, failedCheck("Slack user groups", cmp.Or(err, all.refusal), withoutGroups+"; "+fixOrganisation))
	}
	if self.scopes == nil {
		return append(checks, chat.Check{
			Name: "Slack scopes", Detail: "the response did not list them", Optional: true,
			Fix: "let the header X-OAuth-Scopes through the proxy, or compare the app with `bot setup slack`",
		})
	}
	required := requiredScopes
	if a.options.AgentView {
		required = slices.Concat(required, agentScopes)
	}
	optional := checkScopes("Slack scopes for user groups and for files from /errand", self.lacks(optionalScopes))
	optional.Optional = true
	return append(checks, checkScopes("Slack scopes", self.lacks(required)), optional)
}

func (a *Adapter) checkDelivery(ctx context.Context) chat.Check {
	switch {
	case a.options.AppToken != "":
		err := a.api.call(ctx, "apps.connections.open", func(ctx context.Context) error {
			_, _, err := a.api.StartSocketModeContext(ctx)
			return err
		})
		if err != nil {
			return failedCheck("Slack app token", err, fixAppToken)
		}
		return chat.Check{Name: "Slack app token", Detail: "Socket Mode can connect"}
	case a.options.SigningSecret != "":
		return chat.Check{Name: "Slack events", Detail: "expected on " + a.options.EventsListen + "; only a request from Slack can test the signing secret"}
	}
	return chat.Check{Name: "Slack events", Detail: "there is no way to receive them", Fix: "set SLACK_APP_TOKEN, or SLACK_SIGNING_SECRET for the Events API"}
}

func failedCheck(name string, err error, fix string) chat.Check {
	if !chat.Refused(err) && !isBadToken(err) {
		fix = "see that this machine can reach Slack, or SLACK_API_URL if that is set"
	}
	return chat.Check{Name: name, Detail: err.Error(), Fix: fix}
}

func checkScopes(name string, missing []string) chat.Check {
	if len(missing) == 0 {
		return chat.Check{Name: name, Detail: "all granted"}
	}
	return chat.Check{Name: name, Detail: "missing " + strings.Join(missing, ", "), Fix: fixScopes}
}

// Locate implements chat.Service. The author is someone to whom an answer can be streamed.
func (a *Adapter) Locate(ctx context.Context, id string) (chat.Message, error) {
	self, err := a.directory.identity(ctx)
	room, roomErr := a.directory.channel(ctx, id)
	if room.hidden {
		roomErr = fmt.Errorf("%w, or lacks the scope channels:read or groups:read", chat.ErrOutOfSight)
	}
	return chat.Message{Thread: self.thread(id, ""), Channel: room.Channel, Author: chat.Person{ID: room.person}}, cmp.Or(err, roomErr)
}

// Clear deletes the bot's own messages and files in a thread, and then its root.
func (a *Adapter) Clear(ctx context.Context, thread chat.ThreadID, sent []chat.MessageID) error {
	o := &outlet{Adapter: a, thread: thread, delivery: chat.Delivery{Confirm: func() error { return nil }}}
	replies, err := a.ownSince(ctx, thread, string(thread.Root))
	for _, id := range append(sent, thread.Root) { // history may be closed to the bot
		replies = append(replies, message{TS: string(id)})
	}
	for _, m := range slices.Backward(inOrder(replies)) {
		err = errors.Join(err, o.Delete(ctx, m.TS))
		for _, f := range m.Files {
			err = errors.Join(err, a.api.call(ctx, "files.delete", func(ctx context.Context) error { return a.api.DeleteFileContext(ctx, f.ID) }))
		}
	}
	return err
}
