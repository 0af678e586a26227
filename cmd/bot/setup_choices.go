package main

import (
	"github.com/errandbot/errand/adapters/slack"
	"github.com/errandbot/errand/chat"
)

// setupChoice is a provider or a platform that `bot setup` can connect.
type setupChoice struct {
	name   string
	steps  func() string
	fields []setupField
	check  func(*doctor)
}

// setupField asks for one variable, whose value is the answer after prefix.
type setupField struct {
	variable, label, prefix string
	secret                  bool
}

var modelChoices = []setupChoice{
	hostedModel("OpenAI", "OPENAI_API_KEY", "https://platform.openai.com/api-keys"),
	hostedModel("Anthropic", "ANTHROPIC_API_KEY", "https://console.anthropic.com/settings/keys"),
	hostedModel("Gemini", "GEMINI_API_KEY", "https://aistudio.google.com/apikey"),
	{
		name: "Ollama", check: tryModel,
		steps: func() string { return `Name a model that "ollama list" shows, and that can call tools.` },
		fields: []setupField{
			{variable: "BOT_MODEL", label: "Model", prefix: "ollama/"},
			{variable: "OLLAMA_HOST", label: "Address, unless it is on this machine"},
		},
	},
	{
		name: "Another server with OpenAI's API", check: tryModel,
		steps: func() string { return "Its URL usually ends in /v1. For Azure, see docs/models.md." },
		fields: []setupField{
			{variable: "OPENAI_BASE_URL", label: "URL"},
			{variable: "BOT_MODEL", label: "Model", prefix: "openai/"},
			{variable: "OPENAI_API_KEY", label: "API key, if it needs one", secret: true},
		},
	},
}

func hostedModel(name, variable, keysPage string) setupChoice {
	return setupChoice{
		name: name, check: tryModel,
		steps:  func() string { return "Make a key at " + keysPage },
		fields: []setupField{{variable: variable, label: "API key", secret: true}},
	}
}

var platformChoices = []setupChoice{
	{
		name: "Slack", check: tryPlatform(chat.Slack),
		steps: func() string { return slackSteps(slack.CreateAppURL(false)) },
		fields: []setupField{
			{variable: "SLACK_APP_TOKEN", label: "App-level token, xapp-…", secret: true},
			{variable: "SLACK_BOT_TOKEN", label: "Bot token, xoxb-…", secret: true},
		},
	},
	{
		name: "Discord", check: tryPlatform(chat.Discord),
		steps:  func() string { return discordSteps + "\n3. Under Bot, press Reset Token." },
		fields: []setupField{{variable: "DISCORD_BOT_TOKEN", label: "Bot token", secret: true}},
	},
}

func variablesOf(choices ...setupChoice) (names []string) {
	for _, choice := range choices {
		for _, field := range choice.fields {
			names = append(names, field.variable)
		}
	}
	return names
}
