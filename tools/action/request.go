package action

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/httpx"
	"github.com/errandbot/errand/tools/internal/remote"
	"github.com/errandbot/errand/tools/internal/webapi"
)

var (
	urlParts = regexp.MustCompile(`^([^/?]*//[^/?]*)([^?]*)\??(.*)$`)
	// Given anything else, net/url encodes a path afresh, and an argument's %2F becomes a slash.
	encodedURL = regexp.MustCompile(`^([\w.~!$&'()*+,;=:@/?\[\]-]|%[0-9a-fA-F]{2})*$`)
	// A placeholder in a member's name, in JSON as encoding/json writes it.
	placeholderInKey = regexp.MustCompile(placeholder.String() + `[^"\\]*":`)
)

// blueprint is a checked request that lacks only its arguments.
type blueprint struct {
	method              string
	origin, path, query string
	headers, form       map[string]string
	json                any
}

func newBlueprint(spec Spec) (blueprint, error) {
	b := blueprint{method: spec.Method, headers: spec.Headers, form: spec.Form, json: spec.JSON}
	if parts := urlParts.FindStringSubmatch(spec.URL); parts != nil {
		b.origin, b.path, b.query = parts[1], parts[2], parts[3]
	}
	if err := b.checkURL(spec.Parameters); err != nil {
		return b, err
	}
	used, err := b.placeholders()
	if err != nil {
		return b, err
	}
	for _, name := range used {
		if _, declared := spec.Parameters[name]; !declared && caller(chat.Message{})[name] == nil {
			return b, fmt.Errorf("{{%s}} is not a parameter, nor user.id, user.name or channel.id", name)
		}
	}
	unused := slices.DeleteFunc(spec.parameterNames(), func(name string) bool { return slices.Contains(used, name) })
	if len(unused) == 0 {
		return b, nil
	}
	if b.json != nil || b.form != nil || b.method == http.MethodGet || b.method == http.MethodDelete {
		return b, fmt.Errorf("parameter %[1]s is never sent; put {{%[1]s}} in the url, a header or the body", unused[0])
	}
	body := map[string]any{}
	for _, name := range unused {
		body[name] = "{{" + name + "}}"
	}
	b.json = body
	return b, nil
}

func (b blueprint) checkURL(parameters map[string]Parameter) error {
	if placeholder.MatchString(b.origin) {
		return errors.New("an argument cannot be part of the url's host; it may come only after the first / or ?")
	}
	if _, err := remote.ParseURL(b.origin); err != nil {
		return err
	}
	if strings.Contains(b.origin, "#") || !encodedURL.MatchString(placeholder.ReplaceAllString(b.path+"?"+b.query, "x")) {
		return errors.New("the url holds a character that must be percent-encoded, such as a space or #")
	}
	for _, name := range placeholders(b.path) {
		if parameters[name].Optional {
			return fmt.Errorf("parameter %s is part of the url's path, so it cannot be optional", name)
		}
	}
	return nil
}

// placeholders returns the names used anywhere in the request.
func (b blueprint) placeholders() ([]string, error) {
	for name, value := range b.headers {
		if err := remote.CheckHeader(name, value); err != nil {
			return nil, err
		}
	}
	whole, err := json.Marshal([]any{b.path, b.query, b.headers, b.form, b.json})
	if err != nil {
		return nil, errors.New(`json cannot be encoded; quote its keys, and placeholders as "{{name}}"`)
	}
	if placeholderInKey.Match(whole) {
		return nil, errors.New("a placeholder can stand in a value, not in a key")
	}
	return placeholders(string(whole)), nil
}

// request escapes each argument for the place where it lands.
func (b blueprint) request(ctx context.Context, args arguments, key string) (*http.Request, error) {
	address, err := b.url(args)
	if err != nil {
		return nil, err
	}
	body, mediaType, err := b.body(args)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, b.method, address, bytes.NewReader(body))
	if err != nil {
		return nil, webapi.Cause(err)
	}
	request.Header.Set("User-Agent", httpx.UserAgent)
	request.Header.Set("Idempotency-Key", key)
	if mediaType != "" {
		request.Header.Set("Content-Type", mediaType)
	}
	for name, template := range b.headers {
		if args.omits(template) {
			continue
		}
		value := args.fill(template)
		if err := remote.CheckHeader(name, value); err != nil {
			return nil, err
		}
		request.Header.Set(name, value)
	}
	return request, nil
}

func (b blueprint) url(args arguments) (string, error) {
	for segment := range strings.SplitSeq(b.path, "/") {
		if names := placeholders(segment); len(names) > 0 && leavesSegment(args.fill(segment)) {
			return "", fmt.Errorf(`%s is part of a path, so it cannot be empty, "." or ".."`, strings.Join(names, " and "))
		}
	}
	address := b.origin + args.fillEscaped(b.path, url.PathEscape)
	var query []string
	for pair := range strings.SplitSeq(b.query, "&") {
		if _, value, _ := strings.Cut(pair, "="); pair != "" && !args.omits(value) {
			query = append(query, args.fillEscaped(pair, url.QueryEscape))
		}
	}
	if len(query) > 0 {
		address += "?" + strings.Join(query, "&")
	}
	return address, nil
}

// leavesSegment reports whether text would name a parent of where it stands.
// Escaping is not enough: some servers decode slashes before they resolve dots.
func leavesSegment(text string) bool {
	steps := strings.FieldsFunc(text, func(r rune) bool { return r == '/' || r == '\\' })
	return len(steps) == 0 || slices.ContainsFunc(steps, func(step string) bool {
		step, _, _ = strings.Cut(step, ";")
		return strings.Trim(step, ". ") == ""
	})
}

func (b blueprint) body(args arguments) (body []byte, mediaType string, err error) {
	switch {
	case b.json != nil:
		body, err = json.Marshal(args.fillJSON(b.json))
		return body, "application/json", err
	case b.form != nil:
		form := url.Values{}
		for name, template := range b.form {
			if !args.omits(template) {
				form.Set(name, args.fill(template))
			}
		}
		return []byte(form.Encode()), "application/x-www-form-urlencoded", nil
	}
	return nil, "", nil
}
