package main

import (
	"fmt"

	"github.com/errandbot/errand/adapters/discord"
	"github.com/errandbot/errand/adapters/slack"
)

type setupCmd struct {
	Guide   setupGuideCmd   `cmd:"" default:"1" help:"Ask for a model's key and a platform's tokens, check them, and save them in .env. This is the default."`
	Slack   setupSlackCmd   `cmd:"" help:"Print the Slack app's manifest, and a link that creates the app from it."`
	Discord setupDiscordCmd `cmd:"" help:"Print the steps for Discord, and the invite URL."`
}

type setupSlackCmd struct {
	AgentView bool `help:"Add Slack's agent view. Guests cannot use an app that has it."`
	Manifest  bool `help:"Print only the manifest."`
}

func (c setupSlackCmd) Run(env *environment) error {
	manifest := slack.Manifest(c.AgentView)
	if c.Manifest {
		_, err := fmt.Fprintln(env.stdout, manifest)
		return err
	}
	agentView := ""
	if c.AgentView {
		agentView = "\n       SLACK_AGENT_VIEW=true"
	}
	_, err := fmt.Fprintf(env.stdout, `The app's manifest:

%s

%s
4. Put both tokens in .env:

       SLACK_APP_TOKEN=xapp-...
       SLACK_BOT_TOKEN=xoxb-...%s

5. Run "bot doctor", then "bot". Invite the bot to a channel and mention it.
`, manifest, slackSteps(slack.CreateAppURL(c.AgentView)), agentView)
	return err
}

func slackSteps(createURL string) string {
	return `1. Open this link, which creates the app from its manifest, and pick your workspace:

` + createURL + `

2. Under Basic Information, App-Level Tokens, generate a token with the scope connections:write.
3. Under Install App, install it to the workspace.`
}

const discordSteps = `1. Create an application at https://discord.com/developers/applications.
2. Under Installation, set Install Link to None. Under Bot, turn Public Bot off
   and Message Content Intent on.`

type setupDiscordCmd struct {
	AppID string `placeholder:"ID" help:"The application's ID. Without it, it is looked up with DISCORD_BOT_TOKEN."`
}

func (c setupDiscordCmd) Run(env *environment) error {
	id, hint := c.AppID, ""
	if options := env.config.Discord; id == "" && options != nil {
		var err error
		if id, err = discord.New(discord.Options(*options), nil, env.logger).ApplicationID(env.ctx); err != nil {
			return fmt.Errorf("looking up the application with DISCORD_BOT_TOKEN: %w", err)
		}
	}
	if id == "" {
		id, hint = "APP_ID", "\n   Run this command again after step 3, and it fills in APP_ID."
	}
	_, err := fmt.Fprintf(env.stdout, discordSteps+`
3. Under Bot, press Reset Token, and put the token in .env:

       DISCORD_BOT_TOKEN=...

4. Invite the bot to your server, with only the permissions that it needs:%s

%s

5. Run "bot doctor", then "bot". Mention the bot in a channel.
`, hint, discord.InviteURL(id))
	return err
}
