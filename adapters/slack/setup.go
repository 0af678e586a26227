package slack

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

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
		"channel_rename", "channel_shared", "channel_unshared", "group_rename", "user_change",
		"subteam_created", "subteam_members_changed", "subteam_updated",
	}
	agentEvents = []string{"agent_session_stopped", "app_home_opened"}
)

const (
	fixScopes   = "add them under OAuth & Permissions in the app's settings, then reinstall the app"
	fixBotToken = "copy the Bot User OAuth Token (xoxb-…) from OAuth & Permissions in the app's settings"
	fixAppToken = "make a token (xapp-…) with the scope connections:write under Basic Information, App-Level Tokens, and switch Socket Mode on"
)

const manifestFormat = `{
	"display_information": {"name": "Errand", "description": "An assistant that looks things up, works things out and keeps a record."},
	"features": {
		"bot_user": {"display_name": "Errand", "always_online": true},
		"app_home": {"home_tab_enabled": false, "messages_tab_enabled": true, "messages_tab_read_only_enabled": false},
		"slash_commands": [{"command": "/errand", "description": "Ask Errand privately", "usage_hint": "help | weather Oslo | search tides", "should_escape": true}]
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
	self, err := a.directory.identity(ctx)
	if err != nil {
		return []chat.Check{failedCheck("Slack bot token", err, fixBotToken), a.checkDelivery(ctx)}
	}
	checks := []chat.Check{
		{Name: "Slack bot token", Detail: "@" + self.userName + " in " + self.teamName},
		a.checkDelivery(ctx),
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
		if _, err := a.socketURL(ctx, briefly); err != nil {
			return failedCheck("Slack app token", err, fixAppToken)
		}
		return chat.Check{Name: "Slack app token", Detail: "Socket Mode can connect"}
	case a.options.SigningSecret != "":
		return chat.Check{Name: "Slack events", Detail: "expected on " + a.options.EventsListen + "; only a request from Slack can test the signing secret"}
	}
	return chat.Check{Name: "Slack events", Detail: "there is no way to receive them", Fix: "set SLACK_APP_TOKEN, or SLACK_SIGNING_SECRET for the Events API"}
}

func failedCheck(name string, err error, fix string) chat.Check {
	if !isRefusal(err) {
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
