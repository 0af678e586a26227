package fakeslack

import (
	"encoding/json"
	"fmt"
	"net/url"

	"github.com/errandbot/errand/chat"
)

// modal is a view with one input.
type modal struct {
	Type     string `json:"type"`
	Callback string `json:"callback_id"`
	Metadata string `json:"private_metadata"`
	Title    struct{ Text string }
	Submit   *struct{ Text string }
	Blocks   []struct {
		Type    string
		ID      string `json:"block_id"`
		Element struct {
			ID string `json:"action_id"`
		}
	}
}

func (s *Server) openView(c *call) (object, failure) {
	const maxTitle = 24
	var m modal
	if json.Unmarshal([]byte(c.Get("view")), &m) != nil || c.Get("trigger_id") == "" || m.Type != "modal" || length(m.Title.Text) > maxTitle ||
		m.Submit == nil || len(m.Blocks) != 1 || m.Blocks[0].Type != "input" {
		return nil, errArguments
	}
	s.modal = &m
	return object{"view": object{"id": s.newID("V")}}, ""
}

// Submit types into the modal that was opened last, and sends it. It fails if none is open.
func (s *Server) Submit(id chat.UserID, text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.modal
	if s.modal = nil; m == nil {
		return fmt.Errorf("%s has no modal open", id)
	}
	values := object{m.Blocks[0].ID: object{m.Blocks[0].Element.ID: object{"type": "plain_text_input", "value": text}}}
	payload := encode(object{
		"type": "view_submission", "api_app_id": appID, "team": object{"id": s.team}, "user": object{"id": id, "team_id": s.users[string(id)].team},
		"view": object{"type": "modal", "callback_id": m.Callback, "private_metadata": m.Metadata, "state": object{"values": values}},
	})
	s.send(&envelope{kind: "interactive", payload: payload, form: "payload=" + url.QueryEscape(string(payload))})
	return nil
}
