package models

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
)

// address is a model's name, resolved to a server and its ways.
type address struct {
	name  string // "provider/model"
	model string
	Endpoint
	api string
	// keyVariable and urlVariable are what an admin has to check.
	keyVariable, urlVariable string

	// legacyLimit: the output limit is "max_tokens", which OpenAI has retired
	// and many other servers still need.
	legacyLimit bool
	// signsCalls: calls with no thought signature are refused.
	signsCalls bool
	// cachesOnRequest: prompts are cached only given "cache_control".
	cachesOnRequest bool
	// firstParty: the server is the model's maker's, which keeps reasoning out of the answer.
	firstParty bool
}

func (o Options) resolve(name string) (address, error) {
	provider, model, _ := strings.Cut(name, "/")
	if model == "" {
		return address{}, fmt.Errorf("the model %q is not of the form provider/model, such as openai/gpt-6.1-terra", name)
	}
	prefix := strings.ToUpper(provider)
	a := address{name: name, model: model, api: apiChat, legacyLimit: true, keyVariable: prefix + "_API_KEY", urlVariable: prefix + "_BASE_URL"}
	var hosted string
	switch provider {
	case "openai":
		a.Endpoint, hosted = o.OpenAI, "https://api.openai.com/v1"
	case "anthropic":
		a.Endpoint, hosted, a.api = o.Anthropic, "https://api.anthropic.com", apiMessages
		a.BaseURL = trimPath(a.BaseURL, "/v1")
	case "gemini":
		a.Endpoint, hosted, a.signsCalls = o.Gemini, "https://generativelanguage.googleapis.com/v1beta/openai", true
	case "azure":
		if o.Azure.Key == "" || o.Azure.BaseURL == "" {
			return a, fmt.Errorf("the model %s needs AZURE_OPENAI_API_KEY and AZURE_OPENAI_ENDPOINT", name)
		}
		a.Endpoint = Endpoint{Key: o.Azure.Key, BaseURL: trimPath(trimPath(o.Azure.BaseURL, "/v1"), "/openai") + "/openai/v1"}
		a.keyVariable, a.urlVariable = "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT"
		a.api, a.legacyLimit = cmp.Or(o.Settings.API, apiResponses), false
	case "ollama":
		a.Endpoint = Endpoint{Key: o.Ollama.Key, BaseURL: ollamaOrigin(o.Ollama.BaseURL)}
		a.api, a.urlVariable = apiOllama, "OLLAMA_HOST"
	default:
		return a, fmt.Errorf("the model %q names no known provider; use openai, azure, anthropic, gemini or ollama (for any other server, openai with OPENAI_BASE_URL)", name)
	}
	a.BaseURL = strings.TrimRight(cmp.Or(a.BaseURL, hosted), "/")
	if a.BaseURL == hosted && a.Key == "" {
		return a, fmt.Errorf("the model %s needs %s", name, a.keyVariable)
	}
	base, err := url.Parse(a.BaseURL)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || strings.ContainsAny(a.BaseURL, "?#") {
		return a, errors.New(a.urlVariable + " must be an http:// or https:// address with no query")
	}
	a.firstParty = a.BaseURL == hosted
	if provider == "openai" {
		a.recognise(base)
		a.api = cmp.Or(o.Settings.API, a.api)
	}
	return a, nil
}

// recognise adapts to the vendor behind OPENAI_BASE_URL.
func (a *address) recognise(base *url.URL) {
	under := func(domain string) bool { return strings.HasSuffix("."+base.Hostname(), "."+domain) }
	switch {
	case under("api.openai.com"), under("openai.azure.com"):
		a.api, a.legacyLimit, a.firstParty = apiResponses, false, under("api.openai.com")
	case base.Port() == ollamaPort:
		a.api = apiOllama
	case under("googleapis.com"):
		a.signsCalls = true
	case under("openrouter.ai"):
		a.cachesOnRequest = strings.HasPrefix(a.model, "anthropic/")
	}
}

const ollamaPort = "11434"

// ollamaOrigin reads OLLAMA_HOST as Ollama does: with no scheme, its own port.
func ollamaOrigin(host string) string {
	host = trimPath(host, "/v1")
	if strings.Contains(host, "://") {
		return host
	}
	name, port, err := net.SplitHostPort(host)
	if err != nil {
		name, port = strings.Trim(host, "[]"), ollamaPort
	}
	return "http://" + net.JoinHostPort(cmp.Or(name, "127.0.0.1"), port)
}

func trimPath(base, suffix string) string {
	return strings.TrimSuffix(strings.TrimRight(base, "/"), suffix)
}

// named reports whether the model's name holds one of some lower-case words.
func (a address) named(words ...string) bool {
	return containsAny(strings.ToLower(a.model), words...)
}
