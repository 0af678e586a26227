package main

import (
	"fmt"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
)

func TestEachQuestionNeedsExactlyOneWholeAnswer(t *testing.T) {
	var s script
	asked := s.weatherTurn()
	answer := asked.answering.Text
	channel, thread := fakechat.Place{Channel: "C1"}, fakechat.Place{Channel: "C1", Thread: "1"}
	whole := fakechat.Message{Place: thread, Text: answer}

	for _, c := range []struct {
		name    string
		replies []fakechat.Message
		passes  bool
	}{
		{"one answer", []fakechat.Message{whole}, true},
		{"none", nil, false},
		{"two", []fakechat.Message{whole, whole}, false},
		{"twice in one message", []fakechat.Message{{Place: thread, Text: answer + answer}}, false},
		{"cut short", []fakechat.Message{{Place: thread, Text: answer[:20]}}, false},
		{"still streaming", []fakechat.Message{{Place: thread, Text: answer, Streaming: true}}, false},
		{"a draft beside it", []fakechat.Message{{Place: thread, Text: answer[:20]}, whole}, false},
		{"a copy in the channel", []fakechat.Message{whole, {Place: channel, Text: answer}}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := &workspace{stage: &stage{platform: slack(), channels: []fakechat.Place{channel}}}
			defer w.platform.Close()
			w.owe(thread, asked)
			for i, reply := range c.replies {
				reply.ID, reply.FromBot = chat.MessageID(fmt.Sprint(i)), true
				w.platform.Board().Put(reply)
			}
			if err := w.checkAnswers(); (err == nil) != c.passes {
				t.Errorf("the check gave %v", err)
			}
		})
	}
}
