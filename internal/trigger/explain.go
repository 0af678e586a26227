package trigger

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/errandbot/errand/chat"
)

// Explain says what the trigger would do with a webhook's body, or with a bot's post that has
// this text. The header may be nil; no signature is checked. The error is the real sender's too.
func (s *Spec) Explain(header http.Header, body []byte) (string, error) {
	if len(body) > MaxBody {
		return "", errTooLarge
	}
	var event Event
	var err error
	if s.IsWebhook() {
		event, err = s.fromRequest(header, body)
	} else {
		event, err = s.FromMessage(chat.Message{Author: chat.Person{Name: s.From}, Text: strings.TrimSpace(strings.TrimPrefix(string(body), "\ufeff"))})
	}
	if errors.Is(err, ErrFiltered) || errors.Is(err, errPing) {
		return fmt.Sprintf("Nothing would happen: %v.\nFilter:    %s\n%s", err, cmp.Or(s.Filter, "none"), s.missingHeaders(header)), nil
	}
	if err != nil {
		return "", err
	}
	key := cmp.Or(event.Key, "none")
	if event.KeyError != nil {
		key = "none, because its expression failed: " + event.KeyError.Error()
	}
	filter := "none"
	if s.filter != nil {
		filter = "matches"
	}
	return fmt.Sprintf("The prompt would run in %s.\nFilter:    %s\nKey:       %s\nTools:     %s\nApprovers: %s\n%s\nPrompt:\n%s\n\nEvent, as the model gets it (%d bytes):\n%s\n",
		s.Channel, filter, key, listed(s.Tools), listed(s.Approvers), s.missingHeaders(header), strings.TrimSpace(s.Prompt), len(event.Text), event.Text), nil
}

// missingHeaders warns that a file alone cannot show what a real request would do.
func (s *Spec) missingHeaders(header http.Header) string {
	source := s.Filter + " " + s.Key
	if len(header) > 0 || !strings.Contains(source, "headers") && (s.Webhook.Signature != GitHub || !strings.Contains(source, "event")) {
		return ""
	}
	return "Note:      the expressions read headers, such as X-GitHub-Event, and none was given.\n"
}

func listed[T ~string](names []T) string {
	var texts []string
	for _, name := range names {
		texts = append(texts, string(name))
	}
	return cmp.Or(strings.Join(texts, ", "), "none")
}
