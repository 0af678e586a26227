// Package livecheck tries, in a real channel, each thing that the bot does there, and removes what it posted.
package livecheck

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
)

// Service is a chat service that can be checked.
type Service interface {
	chat.Service
	// Clear deletes the bot's messages in a thread, given those that carry text, and then its root.
	Clear(ctx context.Context, thread chat.ThreadID, sent []chat.MessageID) error
}

const (
	stepTimeout = 20 * time.Second
	// noTurn gives the answer its buttons, which then do nothing.
	noTurn = -1
	answer = "This **test answer** has a [link](https://example.com/) and `code`."
)

var file = chat.File{Name: "errand-check.txt", MediaType: "text/plain", Data: []byte("A test file from Errand.\n")}

type check struct {
	service  Service
	question chat.Message
	reply    chat.Reply
}

// Run reports on each capability as it is tried. An adapter works round most refusals and only warns
// of them, so its logger must write to warnings: a step that needed a way round is reported with the cause.
func Run(ctx context.Context, service Service, warnings *Warnings, channel string, report func(...chat.Check)) {
	c := &check{service: service}
	step := func(name, detail, fix string, do func(context.Context) error) bool {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepTimeout) // an interrupt must not leave messages behind
		defer cancel()
		err, warned := do(ctx), warnings.take()
		result := chat.Check{Name: "live: " + name, Detail: detail}
		if err != nil {
			result.Detail, result.Fix = strings.TrimSpace(err.Error()+". "+warned), fix
		} else if warned != "" {
			result.Detail, result.Fix, result.Optional = "only by a way round: "+warned, fix, true
		}
		report(result)
		return err == nil
	}
	grant := "Grant the scopes or permissions that `bot setup` lists, and see what the platform's documentation says of that error."
	found := step("channel", "found", "Give the ID of a channel that the bot has been invited to.", func(ctx context.Context) (err error) {
		c.question, err = service.Locate(ctx, channel)
		return err
	})
	if !found || !step("post", "a message at the top of the channel", "Invite the bot to the channel. "+grant, c.post) {
		return
	}
	attempt, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	c.reply = service.Reply(attempt, c.delivery(noTurn))
	step("stream", "a draft in a thread, with progress and a Stop button", grant, c.stream)
	step("edit", "the draft became an answer, with Markdown and buttons", grant, func(ctx context.Context) error {
		return c.reply.Finish(ctx, chat.Answer{Text: answer})
	})
	step("upload", "a file", grant, func(ctx context.Context) error {
		err := c.reply.Finish(ctx, chat.Answer{Text: answer, Files: []chat.File{file}})
		if warned := warnings.take(); err == nil && strings.Contains(warned, "file") { // the only way round is to do without
			err = errors.New(warned)
		}
		return err
	})
	step("read back", "the answer is in the thread's history once, and the file downloads whole", grant, c.readBack)
	step("clean up", "all of it is deleted", "Delete the test messages yourself. "+grant, func(ctx context.Context) error {
		return service.Clear(ctx, c.question.Thread, c.reply.Sent())
	})
}

func (c *check) delivery(turn int64) chat.Delivery {
	return chat.Delivery{Key: rand.Text()[:20], Turn: turn, Kind: chat.Asked, Question: c.question, Confirm: func() error { return nil }}
}

// post adds the message that the rest treats as a question.
func (c *check) post(ctx context.Context) error {
	c.question.Time, c.question.Text = time.Now(), "Errand is checking what it can do here, and will delete this in a moment."
	root := c.service.Reply(ctx, c.delivery(0))
	err := root.Finish(ctx, chat.Answer{Text: c.question.Text})
	if err == nil {
		c.question.ID = root.Sent()[0]
		c.question.Thread.Root = c.question.ID
	}
	return err
}

func (c *check) stream(ctx context.Context) error {
	tasks := []chat.Task{{Title: "Checking", State: chat.TaskRunning}}
	first := c.reply.Draft(ctx, chat.Draft{Text: "This", Tasks: tasks})
	if err := cmp.Or(first, c.reply.Draft(ctx, chat.Draft{Text: "This is a draft", Tasks: tasks})); err != nil || len(c.reply.Sent()) > 0 {
		return err
	}
	return errors.New("no draft was shown")
}

func (c *check) readBack(ctx context.Context) error {
	reader := c.question
	reader.ID = "" // as if it came after them all
	var answers, withFile []chat.Message
	// A platform may take a moment to share a file.
	for tries := 0; len(withFile) == 0 && tries < 5 && clock.Sleep(ctx, time.Duration(tries)*200*time.Millisecond) == nil; tries++ {
		history, err := c.service.Earlier(ctx, reader, 20)
		if err != nil {
			return err
		}
		answers = slices.DeleteFunc(slices.Clone(history), func(m chat.Message) bool { return !m.Author.Self || !strings.Contains(m.Text, "test answer") })
		withFile = slices.DeleteFunc(history, func(m chat.Message) bool { return !m.Author.Self || len(m.Attachments) == 0 })
	}
	if len(answers) != 1 {
		return errors.New("the thread's history does not have the answer exactly once")
	}
	if len(withFile) == 0 {
		return errors.New("the thread's history has the answer, but no file")
	}
	download, err := c.service.Download(ctx, withFile[0], withFile[0].Attachments[0])
	if err != nil {
		return err
	}
	defer download.Close()
	data, err := io.ReadAll(io.LimitReader(download, int64(len(file.Data))+1))
	if err == nil && !bytes.Equal(data, file.Data) {
		return errors.New("the file that was downloaded is not the one that was uploaded")
	}
	return err
}
