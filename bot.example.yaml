# A tour of bot.yaml. Every section is optional: copy the ones that you need, with
# your own IDs. ${NAME} comes from the environment or .env. The reference is
# docs/configuration.md.

system_prompt: |
  You work for a small software team. Prefer metric units.

model:
  max_output_tokens: 4000
  prices: # for a million tokens; use your provider's current ones
    ollama/qwen3: {input: 0, output: 0}
    my-hosted-model: {input: 2.00, cached: 0.20, output: 8.00}

limits: # these are the defaults
  rounds: 8
  repeats: 3
  turn_tokens: 400000
  turn_time: 5m
  history_tokens: 12000
  approval_wait: 10m

# People, Slack user groups and Discord roles are named by ID.
users: [slack, discord:112233445566778899]
blocked: [slack:U0BLOCKED1]
admins: [slack:U0ADMIN001]

channels:
  slack:C0SUPPORT1:
    instructions: Answer from the team's documents, and say so when they are silent.
    tools: [search_docs, read, calculate, create_ticket]
  slack:C0HELP0001:
    answer: questions # a help channel; see docs/help.md
    shadow: true # records its answers and posts nothing, until you remove this line
    helpers: [slack:S0SUPPORT1]
  slack:C0PRIVATE1:
    model: ollama/qwen3 # with no fallback unless one is named here
    caps:
      - {per: channel, period: month, cost: 0} # no cap here
  api:
    tools: [get_weather, web_search]

tools:
  github_*:
    only: [slack:S0ENGINEER]
  create_ticket:
    allow: [slack:S0SUPPORT1]
    approvers: [slack:S0SUPPORT1]

caps: # a cap on cost needs a price for every model, in model.prices above
  - {per: person, period: day, tokens: 500000}
  - {per: channel, period: month, cost: 50}
  - {per: installation, period: month, cost: 200}

mcp:
  - name: github
    url: https://api.githubcopilot.com/mcp/
    headers:
      Authorization: Bearer ${GITHUB_TOKEN}
    tools: [search_issues, add_issue_comment]
    read_only: [search_issues]
  # Each person signs in as themselves; see docs/accounts.md.
  - name: linear
    url: https://mcp.linear.app/mcp
    auth: person
    trust_hints: true

actions:
  - name: create_ticket
    description: Open a ticket with the help desk.
    parameters:
      title: {description: One line that says what is wrong}
      priority: {enum: [low, normal, urgent]}
    url: https://helpdesk.example.com/api/tickets
    headers:
      Authorization: Bearer ${HELPDESK_TOKEN}

# Documents that keep themselves up to date; see docs/following.md.
sources:
  - name: help
    sitemap: https://help.example.com/sitemap.xml

# A prompt that runs when another bot posts, or a webhook arrives; see docs/triggers.md.
triggers:
  - name: alerts
    channel: slack:C0ALERTS01
    from: B0MONITOR1
    prompt: Find the runbook for this alert, and give its first three steps.
    tools: [search_docs, read]

# Folders of skills; see docs/skills.md.
# skills: [skills]

fetch: # private addresses that the bot may read pages from
  allow: [wiki.corp.example, 10.20.0.0/16]

retention:
  conversations: 90d
  audit: keep
