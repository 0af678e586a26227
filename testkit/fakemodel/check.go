package fakemodel

import (
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// check applies the rules that the formats share, the strictest server's where
// they differ, and ties each result to its call.
func check(request *Request) error {
	if request.Model == "" || len(request.Messages) == 0 {
		return errors.New("model and messages are required")
	}
	if err := checkTools(request); err != nil {
		return err
	}
	var open []Call
	turnStart := request.turnStart()
	for i, message := range request.Messages {
		if message.Role == Tool {
			at := slices.IndexFunc(open, func(call Call) bool { return call.ID == message.Answers.ID })
			if at < 0 {
				return fmt.Errorf("messages[%d]: a result for %q, which is no open call", i, message.Answers.ID)
			}
			request.Messages[i].Answers = open[at]
			open = slices.Delete(open, at, at+1)
			continue
		}
		if len(open) > 0 {
			break
		}
		if err := checkMessage(request, message, i >= turnStart); err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
		open = append(open, message.Calls...)
	}
	if len(open) > 0 {
		return fmt.Errorf("call %q has no result right after it", open[0].ID)
	}
	return nil
}

func checkTools(request *Request) error {
	for i, name := range request.Tools {
		if !isName(name, 64) || slices.Contains(request.Tools[:i], name) {
			return fmt.Errorf("tools[%d]: the name %q is invalid or taken", i, name)
		}
	}
	choice := request.ToolChoice
	if choice != "" && len(request.Tools) == 0 {
		return errors.New("a choice of tool is only allowed when tools are specified")
	}
	if !slices.Contains([]string{"", "auto", "none", "required"}, choice) && !request.Offers(choice) {
		return fmt.Errorf("the chosen tool %q is not among the tools", choice)
	}
	return nil
}

func checkMessage(request *Request, message Message, thisTurn bool) error {
	if strings.TrimSpace(message.Text) == "" && len(message.Images)+len(message.Calls) == 0 {
		return errors.New("content must not be empty")
	}
	for _, call := range message.Calls {
		needsSignature := isGemini(request) || (request.API == Responses || request.API == Anthropic) && strings.HasPrefix(call.ID, signedPrefix(request.API))
		switch {
		case call.ID == "" || len(call.ID) > 64 || request.API == Chat && len(call.ID) > 40:
			return fmt.Errorf("the call ID %q is empty or too long", call.ID)
		case !isName(call.Name, 64):
			return fmt.Errorf("the function name %q is invalid", call.Name)
		case !gjson.Valid(call.Arguments) || !gjson.Parse(call.Arguments).IsObject():
			return fmt.Errorf("the arguments of %q are not a JSON object", call.ID)
		case thisTurn && needsSignature && !message.signed:
			return fmt.Errorf("call %q is missing its thought_signature or reasoning", call.ID)
		}
	}
	return nil
}

func isName(name string, longest int) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return name != "" && len(name) <= longest && strings.Trim(name, allowed) == ""
}

func isGemini(request *Request) bool {
	return request.API == Chat && strings.Contains(request.Model, "gemini")
}

// signedPrefix marks the IDs of calls that came with reasoning, so that the
// server need remember nothing.
func signedPrefix(api API) string { return "call_" + string(api) + "_" }

func sign(text string) string { return fmt.Sprintf("sig%08x", crc32.ChecksumIEEE([]byte(text))) }

func (m *Message) addText(text string) {
	if m.Text != "" {
		m.Text += "\n"
	}
	m.Text += text
}

func (m *Message) addImage(mimeType, encoded string) error {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mimeType) {
		return errors.New("an image must be a PNG, JPEG, GIF or WebP in base64")
	}
	m.Images = append(m.Images, Image{MIMEType: mimeType, Data: data})
	return nil
}

// addContent reads OpenAI's content: a string, or a list of typed parts.
func (m *Message) addContent(content gjson.Result, textType, imageType, urlPath string) error {
	if !content.IsArray() {
		m.addText(content.Str)
		return nil
	}
	for _, part := range content.Array() {
		switch kind := part.Get("type").Str; kind {
		case textType:
			m.addText(part.Get("text").Str)
		case imageType:
			mimeType, encoded, _ := strings.Cut(strings.TrimPrefix(part.Get(urlPath).Str, "data:"), ";base64,")
			if err := m.addImage(mimeType, encoded); err != nil {
				return err
			}
		default:
			return fmt.Errorf("content of type %q is not supported here", kind)
		}
	}
	return nil
}
