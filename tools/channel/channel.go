// Package channel is the read_channel tool. It takes no channel as an argument:
// it can only ever read the room in which it was asked.
package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools"
)

const (
	maxMessages     = 300
	maxHours        = 30 * 24
	maxMessageBytes = 1500
	// maxBytes leaves room for the heading within a tool result.
	maxBytes = tools.MaxResultBytes - 500
)

type input struct {
	Hours int `json:"hours,omitempty" jsonschema:"How far back; default 24"`
}

// New returns the tool, which is offered on these services only.
func New(services []chat.Service) *tools.Tool {
	return tools.New(tools.Spec{
		Name:        "read_channel",
		Description: "Read this channel's recent messages.",
		Effect:      tools.Read,
		Outside:     true,
		Progress:    "Reading this channel",
		Available:   func(traits chat.Traits) bool { return traits.Hosted },
	}, func(ctx context.Context, call tools.Call, in input) (tools.Result, error) {
		hours := cmp.Or(in.Hours, 24)
		if hours < 1 || hours > maxHours {
			return tools.Result{}, fmt.Errorf("hours must be from 1 to %d", maxHours)
		}
		service := slices.IndexFunc(services, func(s chat.Service) bool { return s.Platform() == call.Thread.Platform })
		if service < 0 {
			return tools.Result{}, errors.New("there is no channel to read here")
		}
		messages, err := services[service].Recent(ctx, call.Message, call.Now.Add(-time.Duration(hours)*time.Hour), maxMessages)
		if err != nil {
			return tools.Result{}, fmt.Errorf("could not read the channel: %w", err)
		}
		result := tools.Result{Text: transcript(messages, hours, call.Now.Location())}
		result.Provenance.Personal = call.Traits.HistoryByPerson
		for _, message := range messages {
			result.Provenance.Quotes = append(result.Provenance.Quotes, chat.QuoteOf(message))
		}
		return result, nil
	})
}

// transcript keeps the newest messages that fit, and says when some did not.
func transcript(messages []chat.Message, hours int, zone *time.Location) string {
	var lines []string
	size := 0
	for _, message := range slices.Backward(messages) {
		var line strings.Builder
		fmt.Fprintf(&line, "[%s, %s] %s", message.Author.Name, message.Time.In(zone).Format("Mon 2 Jan 15:04"), textutil.Shorten(message.Text, maxMessageBytes))
		for _, attachment := range message.Attachments {
			fmt.Fprintf(&line, " (file %s)", attachment.Name)
		}
		if size += line.Len() + 1; size > maxBytes {
			break
		}
		lines = append(lines, line.String())
	}
	slices.Reverse(lines)

	heading := fmt.Sprintf("%d messages in the last %d hours; replies inside threads may be missing.", len(lines), hours)
	if len(lines) < len(messages) || len(messages) == maxMessages {
		heading = fmt.Sprintf("Only the newest %d messages of the last %d hours fit; say that earlier ones are missing.", len(lines), hours)
	}
	return strings.Join(append([]string{heading}, lines...), "\n")
}
