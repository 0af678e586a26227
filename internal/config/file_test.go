package config

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/erase"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/redact"
)

func TestTheExampleLoads(t *testing.T) {
	c := mustLoad(t, files{"bot.yaml": fromRoot(t, "bot.example.yaml")}, "GITHUB_TOKEN=github-secret", "HELPDESK_TOKEN=desk-secret")
	equal(t, c.Limits, defaultLimits)
	equal(t, c.Retention, erase.Retention{Conversations: 90 * 24 * time.Hour})
	equal(t, c.MCP[0].Headers["Authorization"], "Bearer github-secret")
	equal(t, c.Actions[0].Parameters["priority"].Enum, []string{"low", "normal", "urgent"})
	equal(t, *c.Models.Settings.Prices["my-hosted-model"].Cached, 0.2)
	equal(t, c.Fetch.Allow, []string{"wiki.corp.example", "10.20.0.0/16"})

	m := chat.Message{Thread: chat.ThreadID{Room: chat.Room{Platform: chat.Slack, Channel: "C0PRIVATE1"}}, Author: chat.Person{ID: "U1"}}
	equal(t, c.Policy.Admits(chat.Traits{Hosted: true}, m), true)
	equal(t, c.Policy.Channel(m).Model, "ollama/qwen3")
	equal(t, c.Policy.Tool(m, "github_search_issues").Verdict, policy.Deny)
	equal(t, len(c.Policy.Caps(m)), 2)
}

func TestTheManualsExamplesLoad(t *testing.T) {
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(fromRoot(t, "docs/configuration.md"), -1)
	if len(examples) == 0 {
		t.Fatal("no examples were found")
	}
	for _, example := range examples {
		mustLoad(t, files{"bot.yaml": example[1]})
	}
}

func TestMistakesAreGivenTheirLines(t *testing.T) {
	_, err := load(t, files{"other.yaml": `systemprompt: hello
limits:
  repeats: 2
  rounds: 0
model:
  fallback: nowhere/x
  temperature: 9
admins: [ana]
users: slack:U1
channels:
  general: {}
  slack:C1:
    instructions: Be brief.
    model: anthropic/x
  slack:C2:
    tool: [calculate]
tools:
  run_code: {default: never}
caps:
  - per: person
    period: week
  - {per: person, period: day, tokens: 1.5}
mcp:
  - {name: a, command: a}
  - {name: a, command: b}
  - name: b
    url: ${UNSET}
  - {name: c, command: c, timeout: 30, trust_hints: sure}
actions:
  - name: hook
fetch:
  allow: ["https://wiki"]
retention:
  audit: 6m
`}, "BOT_CONFIG=other.yaml")
	wantProblems(t, err,
		`other.yaml:1: unknown key "systemprompt": use one of actions, admins,`,
		"other.yaml:4: limits: rounds must be more than 0",
		"other.yaml:6: model: fallback cannot be used",
		"other.yaml:7: model: temperature is 9",
		`other.yaml:8: admins: "ana" is not an ID`,
		"other.yaml:9: users must be a list",
		`other.yaml:11: channels: "general" is not a channel ID`,
		"other.yaml:14: slack:C1: model cannot be used: the model anthropic/x needs ANTHROPIC_API_KEY",
		`other.yaml:16: unknown key "tool"`,
		`other.yaml:18: default: "never" is not allow, ask or deny`,
		"other.yaml:21: caps: period must be day or month",
		`other.yaml:22: tokens: "1.5" is not a whole number`,
		"other.yaml:25: mcp: name is used twice",
		"other.yaml:27: UNSET is not set",
		`other.yaml:28: timeout: "30" is not a length of time`,
		`other.yaml:28: trust_hints: "sure" is not true or false`,
		"other.yaml:30: actions: ",
		`other.yaml:32: fetch: "https://wiki" is not a host name`,
		`other.yaml:34: audit: "6m" is not a period`,
	)
}

func TestACapOnCostNeedsEveryModelsPrice(t *testing.T) {
	const channel = "channels: {slack:C1: {model: ollama/c}}\n"
	environ := []string{"BOT_MODEL=ollama/a", "BOT_FALLBACK_MODEL=ollama/b"}
	_, err := load(t, files{"bot.yaml": channel + "caps: [{per: person, period: day, cost: 5}]"}, environ...)
	wantProblems(t, err,
		"bot.yaml: a cap on cost cannot count ollama/a, which has no price: add `ollama/a: {input: N, output: N}` under model.prices",
		"bot.yaml: a cap on cost cannot count ollama/b", "bot.yaml: a cap on cost cannot count ollama/c")
	_, err = load(t, files{"bot.yaml": "channels: {slack: {caps: [{per: channel, period: day, cost: 5}]}}"}, "BOT_MODEL=ollama/a")
	wantProblems(t, err, "bot.yaml: a cap on cost cannot count ollama/a")

	mustLoad(t, files{"bot.yaml": channel + "caps: [{per: person, period: day, tokens: 5, cost: 0}]"}, environ...)
	mustLoad(t, files{"bot.yaml": channel + `caps: [{per: person, period: day, cost: 5}]
model: {prices: {ollama/a: {input: 1, output: 2}, b: {input: 1, output: 2}, c: {input: 0, output: 0}}}`}, environ...)
}

func TestMalformedFiles(t *testing.T) {
	for text, want := range map[string]string{
		"limits:\n\trounds: 1\n":           "bot.yaml:2: not valid YAML",
		"users: []\nusers: [slack]\n":      `bot.yaml:2: not valid YAML: mapping key "users" already defined`,
		"limits: {}\n---\nusers: []\n":     "bot.yaml:2: a second document",
		"users: &a [*a]\n":                 "bot.yaml:1: not valid YAML",
		"- users\n":                        "bot.yaml:1: the file must be made of",
		"\nsystem_prompt: ${NAME:-Errand}": "bot.yaml:2: write a variable as ${NAME}",
		"tools:\n  run_code: deny\n":       "bot.yaml:2: run_code must be made of",
	} {
		_, err := load(t, files{"bot.yaml": text})
		wantProblems(t, err, want)
	}
}

func TestEmptySections(t *testing.T) {
	for _, text := range []string{"", "# nothing yet\n", "---\n", "\uFEFFlimits:\r\n  rounds:\r\nmcp:\r\n"} {
		equal(t, mustLoad(t, files{"bot.yaml": text}).Limits, defaultLimits)
	}
	c := mustLoad(t, files{"bot.yaml": "users:\n  # - slack:U1\n"})
	equal(t, c.Policy.Users, policy.Who{})
}

func TestAVariableIsOnlyEverAValue(t *testing.T) {
	const tricky = "x\nadmins: [slack:U1] # ${N}"
	c := mustLoad(t, files{"bot.yaml": "# ${UNSET}\nsystem_prompt: ${TEXT} costs $5, $${N}\nlimits: {rounds: '${N}'}\n"}, "TEXT="+tricky, "N=4")
	equal(t, c.SystemPrompt, tricky+" costs $5, ${N}")
	equal(t, c.Limits.Rounds, 4)
	equal(t, c.Policy.Admins, nil)
}

func TestAnchorsAndMerges(t *testing.T) {
	c := mustLoad(t, files{"bot.yaml": `
admins: &leads [slack:U1]
tools:
  a: &careful {default: ask, approvers: *leads}
  b: {default: deny, <<: *careful}
`})
	equal(t, c.Policy.Tools["b"], policy.ToolRule{Default: policy.Deny, Approvers: policy.Who{"slack:U1"}})
}

func TestSecrets(t *testing.T) {
	environ := []string{
		"COMPANY=Acme Incorporated", "WIKI=https://wiki.example", "TOOLS=/opt/some/tools",
		"HOOK=https://hooks.example/secret-hook", "PAT=secret-pat", "AWS_SECRET=/secret-aws",
		"DATABASE_URL=postgres://u:secret%40db@db/d", "SEARXNG_URL=http://u:secret-searx@searx",
		"SLACK_BOT_TOKEN=xoxb-secret", "SLACK_APP_TOKEN=xapp-secret",
	}
	want := []string{"https://hooks.example/secret-hook", "secret-pat", "/secret-aws", "secret@db", "secret-searx", "xoxb-secret", "xapp-secret", "secret-literal", "Bearer secret-literal", "secret-client"}
	for name := range strings.FieldsSeq(`SLACK_SIGNING_SECRET DISCORD_BOT_TOKEN OPENAI_API_KEY ANTHROPIC_API_KEY GEMINI_API_KEY AZURE_OPENAI_API_KEY
		OLLAMA_API_KEY TAVILY_API_KEY BRAVE_API_KEY OPEN_METEO_API_KEY BOT_ADMIN_TOKEN BOT_API_TOKEN BOT_AUDIT_KEY BOT_SECRET_KEY PGPASSWORD`) {
		environ, want = append(environ, name+"=secret-"+name), append(want, "secret-"+name)
	}
	c := mustLoad(t, files{"bot.yaml": `
system_prompt: You work for ${COMPANY}.
mcp:
  - name: local
    command: server
    env: {PATH: "${TOOLS}", GH: "${PAT}", AWS: "${AWS_SECRET}", MODE: production-mode}
  - name: wiki
    url: ${WIKI}/mcp
    headers: {Authorization: Bearer secret-literal, Accept-Language: en-GB}
  - {name: notes, url: "https://notes.example", auth: person, oauth: {client_id: errand-client, client_secret: secret-client}}
actions:
  - {name: hook, description: Call the hook., url: "${HOOK}"}
`}, environ...)
	slices.Sort(want)
	equal(t, c.Secrets(), want)
}

func TestASecretURLThatIsWrittenOutIsRedacted(t *testing.T) {
	c := mustLoad(t, files{"bot.yaml": `
mcp:
  - {name: a, url: "https://a.example/mcp?token=plain-words"}
  - {name: b, command: b, args: ["--from=https://b.example/s/x9Fk2LmQ7pZr4Tw8/mcp"], env: {DB: "postgres://u:db-password@db/d"}}
  - {name: c, url: "https://c.example/mcp?toolsets=issues"}
actions:
  - {name: d, description: D., url: "https://hooks.example/deploy"}
  - {name: e, description: E., url: "https://e.example/find?q={{q}}&api_key=q8Wz3xKp5LmN7vRt&sort_key=created_at", parameters: {q: {}}}
  - {name: f, description: F., url: "https://f.example/bot7Hq2Lm9Zr4Tw8x/{{q}}", parameters: {q: {}}}
  - {name: g, description: G., url: "https://g.example/webhooks/{{q}}", parameters: {q: {}}}
`})
	redactor := redact.New(c.Secrets()...)
	for text, want := range map[string]bool{
		"https://a.example/mcp?token=plain-words": true, "POST /mcp?token=plain-words": true, "https://b.example/s/x9Fk2LmQ7pZr4Tw8/mcp": true,
		"db-password": true, "https://hooks.example/deploy": true, "bad key q8Wz3xKp5LmN7vRt": true, "https://f.example/bot7Hq2Lm9Zr4Tw8x/send": true,
		"https://c.example/mcp?toolsets=issues": false, "https://e.example/find?q=cats": false, "created_at": false, "https://g.example/webhooks/7": false,
	} {
		if got := redactor.Finds(text); got != want {
			t.Errorf("%q: secret is %v", text, got)
		}
	}
}

func TestOnlySecretsAreRedacted(t *testing.T) {
	for value, want := range map[string]bool{
		"production": false, "production-eu-west-1": false, "PaymentsService2": false, "internationalisation": false, "INFRASTRUCTURE": false,
		"123456789012345678": false, "https://wiki.example/rest/api/v2": false, "ops@example.com": false, "/opt/a1b2c3d4e5f6g7": false,
		"ghp_16C7e42F292c6912E7710c838347Ae178B4a": true, "AKIAIOSFODNN7EXAMPLE": true, "qWzxKpLmNvRtYbHs": true, "9f8b7c6d-1a2b-4c3d-8e9f-0a1b2c3d4e5f": true,
		"https://chat.example/services/T0/B0/x9Fk2LmQ7pZr4Tw8": true, "https://hooks.example/deploy": true, "https://x.example/run?code=1": true,
	} {
		if got := isSecret("VALUE", value, true); got != want || isSecret("VALUE", value, false) {
			t.Errorf("%q: secret is %v", value, got)
		}
	}
}

func FuzzFile(f *testing.F) {
	f.Add("admins: &a [slack:U1]\ntools:\n  a: &b {only: *a}\n  b: {<<: [*b]}\nlimits: {rounds: '${N}', turn_time: 1d}\n")
	f.Fuzz(func(t *testing.T, text string) {
		env := &environment{used: map[string]bool{}}
		d := decoder{name: "bot.yaml", env: env, check: new(Config).checker()}
		d.read([]byte(text), &file{Limits: defaultLimits})
		for _, p := range d.problems {
			if p.line < 1 {
				t.Errorf("no line for %q", p.text)
			}
		}
	})
}
