package fakediscord

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
)

const (
	commandInteraction = 2
	buttonInteraction  = 3
	messageCommand     = 3

	callbackMessage         = 4
	callbackDeferredMessage = 5
	callbackDeferredUpdate  = 6
	callbackUpdate          = 7

	callbackWindow = 3 * time.Second
	tokenLife      = 15 * time.Minute
)

type interaction struct {
	ID           id              `json:"id"`
	AppID        id              `json:"application_id"`
	Type         int             `json:"type"`
	Token        string          `json:"token"`
	Version      int             `json:"version"`
	GuildID      id              `json:"guild_id,omitempty"`
	ChannelID    id              `json:"channel_id"`
	Channel      *channel        `json:"channel"`
	Member       *member         `json:"member,omitempty"`
	User         *user           `json:"user,omitempty"`
	Message      *message        `json:"message,omitempty"`
	Data         interactionData `json:"data"`
	Permissions  Permission      `json:"app_permissions,string"`
	Locale       string          `json:"locale"`
	Entitlements [0]struct{}     `json:"entitlements"`
	Owners       struct{}        `json:"authorizing_integration_owners"`

	by                    *user
	acknowledged, expired bool
	original              *message
	followUps             []*message
}

type interactionData struct {
	ID            id              `json:"id,omitempty"`
	Type          int             `json:"type,omitempty"`
	Name          string          `json:"name,omitempty"`
	Options       []option        `json:"options,omitempty"`
	TargetID      id              `json:"target_id,omitempty"`
	Resolved      json.RawMessage `json:"resolved,omitempty"`
	CustomID      string          `json:"custom_id,omitempty"`
	ComponentType int             `json:"component_type,omitempty"`
	Components    json.RawMessage `json:"components,omitempty"`
}

type option struct {
	Type  int    `json:"type"`
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Slash implements fakechat.Platform.
func (s *Server) Slash(place fakechat.Place, who chat.UserID, text string) {
	const stringOption = 3
	defer s.lock()()
	in := &interaction{Type: commandInteraction, Data: interactionData{ID: s.nextID(), Type: 1, Name: "errand"}, by: s.user(who)}
	if text != "" {
		in.Data.Options = []option{{stringOption, "command", text}}
	}
	s.interact(in, s.at(place, in.by))
}

// AskAbout implements fakechat.Platform. An interaction carries its message's content whatever the intents.
func (s *Server) AskAbout(view fakechat.Message, who chat.UserID) {
	defer s.lock()()
	m := must(s.find(view), "message", view.ID)
	resolved := fmt.Appendf(nil, `{"messages":{"%s":%s}}`, m.ID, encode(s.payload(m, true)))
	data := interactionData{ID: s.nextID(), Type: messageCommand, Name: "Ask Errand", TargetID: m.ID, Resolved: resolved}
	s.interact(&interaction{Type: commandInteraction, Data: data, by: s.user(who)}, m.channel)
}

// Press implements fakechat.Platform.
func (s *Server) Press(view fakechat.Message, who chat.UserID, verb chat.Verb) error {
	defer s.lock()()
	m := s.find(view)
	if m == nil {
		return fmt.Errorf("message %s is gone", view.ID)
	}
	for _, b := range m.buttons() {
		if b.verb() == verb {
			s.interact(&interaction{Type: buttonInteraction, Message: m, Data: interactionData{CustomID: b.CustomID, ComponentType: button}, by: s.user(who)}, m.channel)
			return nil
		}
	}
	return fmt.Errorf("message %s has no %s button", view.ID, verb)
}

func (s *Server) interact(in *interaction, c *channel) {
	in.ID, in.AppID, in.Token, in.Version, in.Locale = s.nextID(), s.bot.ID, rand.Text(), 1, "en-US"
	in.GuildID, in.ChannelID, in.Channel, in.Permissions = c.GuildID, c.ID, c, allPermissions
	if in.Member = c.member(in.by.ID); in.Member == nil {
		in.User = in.by
	}
	s.interactions[in.Token] = in
	s.dispatch(0, "INTERACTION_CREATE", in)
}

func (in *interaction) message(target id) *message {
	for _, m := range append(slices.Clone(in.followUps), in.original) {
		if m != nil && m.ID == target && !m.deleted {
			return m
		}
	}
	return nil
}

func (s *Server) newResponse(in *interaction, flags *int) *message {
	m := s.newMessage(in.Channel, s.bot)
	m.Type, m.WebhookID = typeCommand, s.bot.ID
	if flags != nil && *flags&flagEphemeral != 0 {
		m.Flags, m.only = flagEphemeral, in.by.ID
	}
	return m
}

func (s *Server) callback(r *request) *response {
	var body struct {
		Type int   `json:"type"`
		Data draft `json:"data"`
	}
	in := s.interactions[r.PathValue("token")]
	switch problem := r.decode(&body); {
	case problem != nil:
		return problem
	case in != nil && in.acknowledged:
		return failure(http.StatusBadRequest, 40060, "Interaction has already been acknowledged.")
	case in == nil, in.ID != r.id("interaction"), in.expired, s.limits.speedup > 0 && time.Since(in.ID.time()) > callbackWindow:
		return failure(http.StatusNotFound, 10062, "Unknown interaction")
	}
	r.draft = body.Data

	m := in.Message
	switch {
	case body.Type == callbackMessage:
		m = s.newResponse(in, r.draft.Flags)
		if problem := s.apply(r, m, flagSuppressEmbeds|flagEphemeral|flagSilent); problem != nil {
			return problem
		}
		s.publish(m)
	case body.Type == callbackDeferredMessage:
		if problem := r.draft.check(flagEphemeral); problem != nil {
			return problem
		}
		m = s.newResponse(in, r.draft.Flags)
		m.Flags |= flagLoading
		s.publish(m)
	case body.Type == callbackModal:
		if problem := s.openModal(r, in); problem != nil {
			return problem
		}
	case body.Type == callbackUpdate && m != nil:
		if result := s.editMessage(r, m); result.status != http.StatusOK {
			return result
		}
	case body.Type != callbackDeferredUpdate || m == nil:
		return invalid("this type of callback does not fit the interaction")
	}
	in.acknowledged, in.original = true, m
	return noContent
}

func (s *Server) inInteraction(handle func(*request, *interaction) *response) func(*request) *response {
	return func(r *request) *response {
		switch in := s.interactions[r.PathValue("token")]; {
		case in == nil, !in.acknowledged, r.id("app") != s.bot.ID:
			return failure(http.StatusNotFound, 10015, "Unknown Webhook")
		case in.expired, time.Since(in.ID.time()) > tokenLife:
			return failure(http.StatusUnauthorized, 50027, "Invalid Webhook Token")
		default:
			return handle(r, in)
		}
	}
}

// followUp fills in a deferred response if that is still loading, as Discord does.
func (s *Server) followUp(r *request, in *interaction) *response {
	if in.original.Flags&flagLoading != 0 {
		if r.draft.Flags != nil {
			*r.draft.Flags &^= flagEphemeral
		}
		return s.editMessage(r, in.original)
	}
	m := s.newResponse(in, r.draft.Flags)
	if problem := s.apply(r, m, flagSuppressEmbeds|flagEphemeral|flagSilent); problem != nil {
		return problem
	}
	in.followUps = append(in.followUps, m)
	s.publish(m)
	return ok(s.payload(m, true))
}

func (s *Server) onResponse(handle func(*request, *message) *response) func(*request) *response {
	return s.inInteraction(func(r *request, in *interaction) *response {
		target := r.id("message")
		if r.PathValue("message") == "@original" {
			target = in.original.ID
		}
		if m := in.message(target); m != nil {
			return handle(r, m)
		}
		return unknownMessage
	})
}
