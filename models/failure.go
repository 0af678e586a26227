package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tmc/langchaingo/llms"
)

// kind is one way in which a request fails.
type kind struct {
	code      llms.ErrorCode
	transient bool
	// sentence is for the person in chat, with {model}, {key} and {url} to fill in.
	sentence string
}

var (
	badKey      = &kind{llms.ErrCodeAuthentication, false, "The provider of {model} refused my API key; an admin should check {key}."}
	noWorkspace = &kind{llms.ErrCodeAuthentication, false, "The provider of {model} needs the ID of a workspace that my key may use; an admin should set or correct ANTHROPIC_WORKSPACE_ID."}
	forbidden   = &kind{llms.ErrCodeAuthentication, false, "The provider does not let me use {model}; an admin should check what the key in {key} has access to."}
	notFound    = &kind{llms.ErrCodeResourceNotFound, false, "The server does not know the model {model}; an admin should check BOT_MODEL and {url}."}
	noQuota     = &kind{llms.ErrCodeQuotaExceeded, false, "The account for {model} is out of quota or credit; an admin should check its billing."}
	overflow    = &kind{llms.ErrCodeTokenLimit, false, "This conversation is too long for {model}; start a new thread or send less text."}
	smallWindow = &kind{llms.ErrCodeTokenLimit, false, "This conversation is too long for {model}; send less text, or have an admin raise OLLAMA_CONTEXT_LENGTH."}
	noMemory    = &kind{llms.ErrCodeProviderUnavailable, false, "The model {model} does not fit in its server's memory; an admin should lower OLLAMA_CONTEXT_LENGTH or choose a smaller model."}
	badTool     = &kind{llms.ErrCodeInvalidRequest, false, "The provider of {model} rejected the description of my tools; an admin will find its reason in my log."}
	noImages    = &kind{llms.ErrCodeInvalidRequest, false, "The model {model} could not take that image; send a smaller one, ask without it, or have an admin choose a model that reads images."}
	rejected    = &kind{llms.ErrCodeInvalidRequest, false, "The provider of {model} rejected my request; an admin will find its reason in my log."}
	filtered    = &kind{llms.ErrCodeContentFilter, false, "The provider of {model} declined to answer that."}
	notAnAPI    = &kind{llms.ErrCodeProviderUnavailable, false, "The address for {model} does not lead to a model API; an admin should check {url}."}
	tooLarge    = &kind{llms.ErrCodeUnknown, false, "The model {model} kept writing beyond any sensible length, so I stopped it; an admin can set max_output_tokens."}
	leaked      = &kind{llms.ErrCodeUnknown, true, "The model {model} mixed its reasoning into the answer; an admin should turn on the server's reasoning parser."}
	badCall     = &kind{llms.ErrCodeUnknown, true, "The model {model} kept writing tool calls that its provider could not read; try asking in other words."}
	rateLimited = &kind{llms.ErrCodeRateLimit, true, "The provider of {model} is limiting my requests; try again in a minute, or have an admin raise the account's limits."}
	overloaded  = &kind{llms.ErrCodeProviderUnavailable, true, "The provider of {model} is overloaded or down; try again in a few minutes."}
	unreachable = &kind{llms.ErrCodeProviderUnavailable, true, "I could not reach the server of {model}; an admin should check the network and {url}."}
	stalled     = &kind{llms.ErrCodeTimeout, true, "The model {model} stopped responding; try again, or have an admin raise idle_seconds if it is just slow."}
	cut         = &kind{llms.ErrCodeProviderUnavailable, true, "The answer from {model} kept breaking off; try again, and if it goes on an admin should check my log."}
	empty       = &kind{llms.ErrCodeUnknown, true, "The model {model} kept returning an empty response; try asking in other words."}
)

// failure is an error that is the provider's doing.
type failure struct {
	kind       *kind
	at         address
	status     int
	detail     string
	retryAfter time.Duration
	// turnedAway: the server answered with an error status, and no stream.
	turnedAway bool
	// generation is what the model wrote, if the provider refused that and not the request.
	generation string
	// tools are those that the request offered.
	tools []tool
	// adapted, if not nil, makes the request in a way that allows for quirk.
	adapted llms.Model
	quirk   quirk
}

func (f *failure) Error() string { return f.Unwrap().Error() }

// Unwrap makes langchaingo's predicates, such as llms.IsRateLimitError, work.
func (f *failure) Unwrap() error {
	message := f.detail
	if f.status != 0 {
		message = fmt.Sprintf("status %d: %s", f.status, f.detail)
	}
	return &llms.Error{Code: f.kind.code, Provider: f.at.name, Message: message}
}

// IsFailure reports whether an error is a provider's doing.
func IsFailure(err error) bool {
	_, ok := errors.AsType[*failure](err)
	return ok
}

// Explain turns an error of Generate into one sentence for the person in
// chat. It never quotes the provider, whose words may hold account details.
func Explain(err error) string {
	failed, ok := errors.AsType[*failure](err)
	switch {
	case ok:
		return strings.NewReplacer("{model}", failed.at.name, "{key}", failed.at.keyVariable, "{url}", failed.at.urlVariable).Replace(failed.kind.sentence)
	case errors.Is(err, context.DeadlineExceeded):
		return "The model did not answer in time; try again."
	case errors.Is(err, context.Canceled):
		return "I was stopped before the model had answered."
	}
	return "I could not get an answer from the model; an admin will find the reason in my log."
}

// classify reads an error body or an error event, in any provider's shape. The
// status is 0 for an event. Servers agree on neither statuses nor codes, so their
// words have to count too.
func classify(status int, body string) *failure {
	report, detail, codes := readError(body)
	// OpenRouter says only "Provider returned error", and adds that provider's own body.
	if raw := report.Get("metadata.raw").String(); raw != "" {
		_, reason, upstream := readError(raw)
		detail, codes = detail+": "+reason, codes+" "+upstream
	}
	if code := int(report.Get("code").Int()); status == 0 && code >= http.StatusBadRequest && code < 600 {
		status = code
	}
	failed := &failure{kind: kindOf(status, codes, strings.ToLower(detail)), status: status, detail: detail}
	if failed.kind == badKey {
		failed.detail = "the API key was refused" // the provider's words quote part of it
	}
	failed.generation = strings.TrimSpace(report.Get("failed_generation").Str)
	// Gemini gives its wait in the body.
	failed.retryAfter, _ = time.ParseDuration(report.Get("details.#.retryDelay|0").Str)
	return failed
}

// readError finds the error in a body, with its words and its codes.
func readError(body string) (report gjson.Result, detail, codes string) {
	report = gjson.Parse(body)
	if report.IsArray() {
		report = report.Get("0")
	}
	if inner := report.Get("error"); inner.IsObject() || inner.Type == gjson.String {
		report = inner
	}
	detail = cmp.Or(report.Get("message").Str, report.Get("detail").Str, report.Str, body)
	// Python servers append the offending input, which is people's text.
	detail, _, _ = strings.Cut(detail, "'input':")
	detail, _, _ = strings.Cut(detail, `"input":`)
	return report, detail, strings.ToLower(report.Get("code").Str + " " + report.Get("type").Str + " " + report.Get("details.error_code").Str)
}

func kindOf(status int, codes, said string) *kind {
	switch {
	// These two quote a tool's names and words, which could pass for any of the phrases below.
	case containsAny(codes, "tool_use_failed"):
		return badCall
	case containsAny(codes, "invalid_function_parameters"), containsAny(said, "invalid schema", "input_schema", "json schema",
		"tool schema", "function schema", "unrecognized schema", "function_declarations", "function.parameters", "parse grammar"):
		return badTool
	case containsAny(said, "anthropic-workspace-id"), status == http.StatusNotFound && containsAny(said, "workspace"):
		return noWorkspace
	case status == http.StatusUnauthorized, containsAny(codes, "authentication_error", "invalid_api_key"),
		containsAny(said, "api key not valid", "pass a valid api key", "api key expired", "incorrect api key"):
		return badKey
	case status == http.StatusPaymentRequired, containsAny(codes, "insufficient_quota", "billing", "spend_limit"),
		containsAny(said, "credit balance", "api usage limits"):
		return noQuota
	case status == http.StatusTooManyRequests, containsAny(codes, "rate_limit"):
		return rateLimited
	case status == http.StatusRequestEntityTooLarge, containsAny(codes, "context_length", "exceed_context", "too_many_prompt_tokens"),
		containsAny(said, "context length", "context window", "context size", "context limit", "prompt is too long",
			"maximum model length", "exceeds the maximum number of tokens"):
		return overflow
	case containsAny(said, "requires more system memory"):
		return noMemory
	case containsAny(codes, "content_filter", "content_policy"):
		return filtered
	case status == http.StatusForbidden:
		return forbidden
	case containsAny(said, "image", "multimodal") && containsAny(said, "support", "invalid", "not a ", "process", "exceed", "image input", "image_url", "at most",
		"failed to load", "decod"):
		return noImages
	case status == http.StatusNotFound, containsAny(codes, "not_found"),
		containsAny(said, "not a valid model", "invalid model", "model not found", "model not exist", "supported api model names"):
		return notFound
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		return overloaded
	case status == 0 && !containsAny(codes, "invalid"):
		return overloaded
	case status != 0 && status < http.StatusBadRequest, status == http.StatusMethodNotAllowed:
		return notAnAPI
	}
	return rejected
}

func shorten(detail string) string {
	const longest = 500
	if len(detail) > longest {
		return strings.ToValidUTF8(detail[:longest], "") + "…"
	}
	return detail
}
