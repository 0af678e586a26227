package fakediscord

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/errandbot/errand/chat"
)

const (
	modalInteraction = 5
	callbackModal    = 9
)

// modal is a form with one input, which a press has opened.
type modal struct {
	Title      string      `json:"title"`
	CustomID   string      `json:"custom_id"`
	Components []component `json:"components"`

	press *interaction
}

func (s *Server) openModal(r *request, in *interaction) *response {
	const textInput, maxLabel, maxID = 4, 45, 100
	var body struct{ Data modal }
	if problem := r.decode(&body); problem != nil {
		return problem
	}
	m := body.Data
	if in.Type == modalInteraction || m.CustomID == "" || len(m.CustomID) > maxID || len(m.Components) != 1 || len(m.Components[0].Components) != 1 {
		return invalid("a modal needs a custom_id and one row with one input, and cannot answer a modal")
	}
	if input := m.Components[0].Components[0]; input.Type != textInput || max(utf8.RuneCountInString(m.Title), utf8.RuneCountInString(input.Label)) > maxLabel {
		return invalid("a modal takes a text input, and a title and label of 45 characters at most")
	}
	m.press, s.modal = in, &m
	return nil
}

// Submit types into the modal that was opened last, and sends it. It fails unless this person has one open.
func (s *Server) Submit(who chat.UserID, text string) error {
	defer s.lock()()
	m := s.modal
	if m == nil || m.press.by != s.user(who) {
		return fmt.Errorf("%s has no modal open", who)
	}
	s.modal = nil
	rows := json.RawMessage(fmt.Sprintf(`[{"type":1,"components":[{"type":4,"custom_id":%q,"value":%s}]}]`, m.Components[0].Components[0].CustomID, encode(text)))
	s.interact(&interaction{Type: modalInteraction, Message: m.press.Message, Data: interactionData{CustomID: m.CustomID, Components: rows}, by: m.press.by}, m.press.Channel)
	return nil
}
