package fakemodel

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// OrganisationKey is an Anthropic key that is tied to no workspace.
	OrganisationKey = "sk-ant-organisation-key"
	// Workspace is the one that OrganisationKey may use.
	Workspace = "wrkspc_fake"
)

// vendorRefusal turns away a well-formed request that one vendor or model does
// not take. The wordings come from public reports of the real services.
func vendorRefusal(request Request, body gjson.Result) (refusal Response, refused bool) {
	named := func(word string) bool { return strings.Contains(request.Model, word) }
	refusal.Status = http.StatusBadRequest
	switch {
	case request.API == Anthropic:
		refusal.ErrorMessage = anthropicRefusal(request)
	case request.API == Ollama && exceedsWindow(request, body) && body.Get("truncate").Type == gjson.False:
		refusal.Fault = Overflow
		return refusal, true
	case named("gpt-4") && strings.Contains(body.Get("include").Raw, "reasoning.encrypted_content"):
		refusal.ErrorMessage = "Encrypted content is not supported with this model."
	case named("gemini") && body.Get("reasoning_effort").Str == "minimal":
		refusal.ErrorMessage = "Thinking level MINIMAL is not supported for this model. Please retry with other thinking level."
	case named("gemini") && body.Get("reasoning_effort").Str == "none":
		refusal.ErrorMessage = "Budget 0 is invalid. This model only works in thinking mode."
	case named("deepseek") && lacksReasoning(body):
		refusal.ErrorMessage = "The `reasoning_content` in the thinking mode must be passed back to the API."
	case named("mistral") && body.Get("stream_options").Exists():
		return Response{Status: http.StatusUnprocessableEntity, Body: `{"object":"error","message":{"detail":[{"type":"extra_forbidden",` +
			`"loc":["body","stream_options"],"msg":"Extra inputs are not permitted","input":{}}]},"type":"invalid_request_error","param":null,"code":null}`}, true
	}
	return refusal, refusal.ErrorMessage != ""
}

var anthropicProperty = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)

func anthropicRefusal(request Request) string {
	switch {
	case request.Key == OrganisationKey && request.Workspace == "":
		return "anthropic-workspace-id is required when authenticating with an identity-linked API key; send the id of the workspace this request acts in."
	case request.Workspace != "" && request.Workspace != Workspace:
		return "anthropic-workspace-id header must be a valid workspace ID."
	}
	for i, tool := range request.tools.Array() {
		for name := range tool.Get("input_schema.properties").ForEach {
			if !anthropicProperty.MatchString(name.Str) {
				return fmt.Sprintf("tools.%d.custom.input_schema.properties: Property keys should match pattern '%s'", i, anthropicProperty)
			}
		}
	}
	return ""
}

func lacksReasoning(body gjson.Result) bool {
	for _, message := range body.Get("messages").ForEach {
		if message.Get("tool_calls").Exists() && message.Get("reasoning_content").Type != gjson.String {
			return true
		}
	}
	return false
}
