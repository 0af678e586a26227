package slack

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	slackgo "github.com/slack-go/slack"
)

// These types hold the little that the adapter reads of what Slack sends.
// slack-go's own refuse events and blocks that are newer than they are.

// callback is a request of the Events API.
type callback struct {
	Type           string `json:"type"`
	Challenge      string `json:"challenge"`
	Event          event  `json:"event"`
	SharedChannel  bool   `json:"is_ext_shared_channel"`
	Authorizations []struct {
		Team string `json:"team_id"`
	} `json:"authorizations"`
}

type event struct {
	message
	Type        string   `json:"type"`
	Channel     id       `json:"channel"`
	ChannelType string   `json:"channel_type"`
	Tab         string   `json:"tab"`
	Changed     *message `json:"message"`
	Previous    *message `json:"previous_message"`
	DeletedTS   string   `json:"deleted_ts"`
}

func (e *event) key() string { return string(e.Channel) + e.TS }

// inDM goes by the ID for a message from history, which has no channel type.
func (e *event) inDM() bool {
	return e.ChannelType == "im" || e.ChannelType == "" && strings.HasPrefix(string(e.Channel), "D")
}

type message struct {
	Subtype     string `json:"subtype"`
	TS          string `json:"ts"`
	ThreadTS    string `json:"thread_ts"`
	LatestReply string `json:"latest_reply"`
	User        id     `json:"user"`
	BotID       string `json:"bot_id"`
	Username    string `json:"username"`
	BotProfile  struct {
		Name string `json:"name"`
	} `json:"bot_profile"`
	Text           string          `json:"text"`
	Blocks         []node          `json:"blocks"`
	Attachments    []attachment    `json:"attachments"`
	Files          []file          `json:"files"`
	Edited         *slackgo.Edited `json:"edited"`
	StreamingState string          `json:"streaming_state"`
	Metadata       struct {
		Type    string `json:"event_type"`
		Payload struct {
			Key    string `json:"key"`
			Digest string `json:"digest"`
		} `json:"event_payload"`
	} `json:"metadata"`
}

// isSpeech tells what someone wrote from notices such as "Ana joined".
func (m *message) isSpeech() bool {
	switch m.Subtype {
	case "", "file_share", "thread_broadcast", "bot_message", "me_message":
		return m.TS != "" && (m.User != "" || m.BotID != "")
	}
	return false
}

// allFiles includes those of the messages that it forwards.
func (m *message) allFiles() []file {
	files := slices.Clone(m.Files)
	for _, a := range m.Attachments {
		files = append(files, a.Files...)
	}
	return slices.DeleteFunc(files, func(f file) bool { return f.ID == "" || f.Mode == "tombstone" })
}

func (m *message) isReply() bool { return m.ThreadTS != "" && m.ThreadTS != m.TS }

type file struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	MediaType string `json:"mimetype"`
	Size      int64  `json:"size"`
	Mode      string `json:"mode"`
	Subtype   string `json:"subtype"`
	User      id     `json:"user"`
	Access    string `json:"file_access"`
}

type attachment struct {
	Fallback  string `json:"fallback"`
	Pretext   string `json:"pretext"`
	Author    string `json:"author_name"`
	Title     string `json:"title"`
	TitleLink string `json:"title_link"`
	Text      string `json:"text"`
	Footer    string `json:"footer"`
	Fields    []struct {
		Title string `json:"title"`
		Value string `json:"value"`
	} `json:"fields"`
	Blocks []node `json:"blocks"`
	// A link preview has one of the next three. One of a Slack message, which a forward is too, has the rest.
	FromURL     string `json:"from_url"`
	OriginalURL string `json:"original_url"`
	AppUnfurl   bool   `json:"is_app_unfurl"`
	IsShare     bool   `json:"is_share"`
	IsMessage   bool   `json:"is_msg_unfurl"`
	Files       []file `json:"files"`
	Messages    []struct {
		Message message `json:"message"`
	} `json:"message_blocks"`
}

// node is a block, or anything inside one.
type node struct {
	Type     string    `json:"type"`
	Text     label     `json:"text"`
	Title    label     `json:"title"`
	Body     label     `json:"body"`
	Value    label     `json:"value"`
	Fields   []node    `json:"fields"`
	Elements []node    `json:"elements"`
	Rows     [][]*node `json:"rows"`
	URL      string    `json:"url"`
	Name     string    `json:"name"`
	User     string    `json:"user_id"`
	Channel  string    `json:"channel_id"`
	Group    string    `json:"usergroup_id"`
	Range    string    `json:"range"`
}

// label is text that comes bare, as a number, or in a text object.
type label struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func (l *label) UnmarshalJSON(data []byte) error {
	type object label
	switch data[0] {
	case '{':
		return tolerate(json.Unmarshal(data, (*object)(l)))
	case '"':
		return json.Unmarshal(data, &l.Text)
	}
	if json.Unmarshal(data, new(json.Number)) == nil && string(data) != "null" {
		l.Text = string(data)
	}
	return nil
}

// id comes bare in most events, and as an object in a few.
type id string

func (i *id) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return tolerate(json.Unmarshal(data, (*string)(i)))
	}
	return tolerate(json.Unmarshal(data, &struct {
		ID *string `json:"id"`
	}{(*string)(i)}))
}

type interaction struct {
	Type      string `json:"type"`
	User      id     `json:"user"`
	Channel   id     `json:"channel"`
	Container struct {
		ThreadTS string `json:"thread_ts"`
	} `json:"container"`
	Callback string  `json:"callback_id"`
	Trigger  string  `json:"trigger_id"`
	Message  message `json:"message"`
	Actions  []struct {
		Value string `json:"value"`
	} `json:"actions"`
	ResponseURL string `json:"response_url"`
	View        view   `json:"view"`
}

// tolerate accepts JSON in which some field had an unexpected type: the decoder
// has skipped that field and filled the others.
func tolerate(err error) error {
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil
	}
	return err
}

// timeOf reads a message's timestamp. Anything else gives the zero time.
func timeOf(ts string) time.Time {
	seconds, fraction, _ := strings.Cut(ts, ".")
	micros, err := strconv.ParseInt(seconds+fraction, 10, 64)
	if err != nil || len(fraction) != 6 {
		return time.Time{}
	}
	return time.UnixMicro(micros)
}

// stampOf is the timestamp of a time. Timestamps sort as text.
func stampOf(t time.Time) string {
	if t.Unix() <= 0 {
		return "0"
	}
	return fmt.Sprintf("%010d.%06d", t.Unix(), t.Nanosecond()/1000)
}
