package action

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/errandbot/errand/chat"
)

var placeholder = regexp.MustCompile(`\{\{ *([\w.-]+) *\}\}`)

// arguments holds each value as JSON, so that a large number is not rounded. An
// optional argument that was not given is absent.
type arguments map[string]json.RawMessage

// caller returns the placeholders that the platform fills, so that a service can
// trust them. The dot keeps them apart from any parameter.
func caller(message chat.Message) arguments {
	return arguments{
		"user.id":    quote(string(message.Author.ID)),
		"user.name":  quote(message.Author.Name),
		"channel.id": quote(message.Thread.Channel),
	}
}

func quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

// placeholders returns the names that a template uses.
func placeholders(template string) []string {
	var names []string
	for _, match := range placeholder.FindAllStringSubmatch(template, -1) {
		names = append(names, match[1])
	}
	return names
}

// sole returns the name in a template that is one placeholder and nothing else.
func sole(template string) (name string, ok bool) {
	match := placeholder.FindStringSubmatch(template)
	if match == nil || match[0] != template {
		return "", false
	}
	return match[1], true
}

// omits reports whether a template stands for an argument that was not given.
// The header, field or member that holds it is then left out.
func (a arguments) omits(template string) bool {
	name, ok := sole(template)
	return ok && a[name] == nil
}

// text returns an argument without quotes; a list is joined by commas.
func (a arguments) text(name string) string {
	var text string
	if json.Unmarshal(a[name], &text) == nil {
		return text
	}
	var list []string
	if json.Unmarshal(a[name], &list) == nil {
		return strings.Join(list, ",")
	}
	return string(a[name])
}

// fillEscaped works in one pass, so a placeholder inside an argument stays text.
func (a arguments) fillEscaped(template string, escape func(string) string) string {
	return placeholder.ReplaceAllStringFunc(template, func(match string) string {
		return escape(a.text(strings.Trim(match, "{ }")))
	})
}

// fill is for text that is encoded as a whole afterwards.
func (a arguments) fill(template string) string {
	return a.fillEscaped(template, func(text string) string { return text })
}

// fillJSON fills the strings of a decoded document. One that is a placeholder
// and nothing else takes the argument's type.
func (a arguments) fillJSON(template any) any {
	switch template := template.(type) {
	case string:
		if name, ok := sole(template); ok {
			return a[name]
		}
		return a.fill(template)
	case []any:
		list := make([]any, 0, len(template))
		for _, element := range template {
			if text, _ := element.(string); !a.omits(text) {
				list = append(list, a.fillJSON(element))
			}
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(template))
		for name, member := range template {
			if text, _ := member.(string); !a.omits(text) {
				object[name] = a.fillJSON(member)
			}
		}
		return object
	}
	return template
}
