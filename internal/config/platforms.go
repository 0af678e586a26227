package config

import (
	"strconv"
	"strings"
)

// Slack holds the SLACK_ variables.
type Slack struct {
	BotToken, AppToken, SigningSecret string
	EventsListen, APIURL              string
	AgentView                         bool
}

// Discord holds the DISCORD_ variables.
type Discord struct {
	BotToken, APIURL string
	Guilds           []string
}

const (
	botPrefix = "xoxb-"
	appPrefix = "xapp-"
)

func (c *Config) readSlack(env *environment) {
	o := Slack{
		BotToken:      env.secret("SLACK_BOT_TOKEN"),
		AppToken:      env.secret("SLACK_APP_TOKEN"),
		SigningSecret: env.secret("SLACK_SIGNING_SECRET"),
		EventsListen:  env.address("SLACK_EVENTS_LISTEN", "127.0.0.1:3000"),
		APIURL:        env.apiURL("SLACK_API_URL"),
		AgentView:     env.flag("SLACK_AGENT_VIEW"),
	}
	if o.BotToken == "" && o.AppToken == "" && o.SigningSecret == "" {
		return
	}
	c.Slack = &o

	if strings.HasPrefix(o.BotToken, appPrefix) && strings.HasPrefix(o.AppToken, botPrefix) {
		env.refuse("SLACK_BOT_TOKEN", "and SLACK_APP_TOKEN are swapped: the bot token starts with %s, and the app token with %s", botPrefix, appPrefix)
		return
	}
	if !strings.HasPrefix(o.BotToken, botPrefix) {
		env.refuse("SLACK_BOT_TOKEN", "must be set to the Bot User OAuth Token, which starts with %s: it is under OAuth & Permissions in the app's settings", botPrefix)
	}
	switch {
	case o.AppToken != "":
		if !strings.HasPrefix(o.AppToken, appPrefix) {
			env.refuse("SLACK_APP_TOKEN", "must start with %s: make one with the scope connections:write under Basic Information, App-Level Tokens", appPrefix)
		}
	case o.SigningSecret == "":
		env.refuse("SLACK_BOT_TOKEN", "alone receives no messages: also set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET for the Events API")
	case strings.HasPrefix(o.SigningSecret, botPrefix), strings.HasPrefix(o.SigningSecret, appPrefix):
		env.refuse("SLACK_SIGNING_SECRET", "holds a token: the signing secret is under Basic Information, App Credentials")
	case o.EventsListen == c.Listen && !strings.HasSuffix(c.Listen, ":0"):
		env.refuse("SLACK_EVENTS_LISTEN", "is the same as BOT_LISTEN: give it another port, so that publishing it does not publish the console")
	}
}

func (c *Config) readDiscord(env *environment) {
	o := Discord{
		BotToken: env.secret("DISCORD_BOT_TOKEN"),
		APIURL:   env.apiURL("DISCORD_API_URL"),
		Guilds:   strings.Fields(strings.ReplaceAll(env.text("DISCORD_GUILDS", ""), ",", " ")),
	}
	for _, guild := range o.Guilds {
		if !isSnowflake(guild) {
			env.refuse("DISCORD_GUILDS", "holds %q: list server IDs, separated by commas (turn on Developer Mode, right-click the server, Copy Server ID)", guild)
		}
	}
	if isSnowflake(o.BotToken) || strings.HasPrefix(o.BotToken, botPrefix) {
		env.refuse("DISCORD_BOT_TOKEN", "is not a Discord bot token: get one from the Bot page of the Developer Portal")
	}
	if o.BotToken != "" {
		c.Discord = &o
	}
}

func isSnowflake(text string) bool {
	_, err := strconv.ParseUint(text, 10, 64)
	return err == nil
}
