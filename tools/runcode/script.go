package runcode

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/errandbot/errand/internal/textutil"
)

//go:embed prelude.js
var prelude string

const (
	// The prelude cuts what it sends to this many characters, so a line that is
	// much longer is not its own.
	maxMessageLength = maxOutputBytes + 1
	maxLineBytes     = 8 * maxMessageLength
	maxErrorBytes    = 2000
)

// message is a line of JSON that the prelude writes to stdout.
type message struct {
	// Kind is "log", "threw", "done", or a request that threadData answers.
	Kind string `json:"kind"`
	Text string `json:"text"`
	// Index is the file, table or result asked for, and From its first row.
	Index int `json:"index"`
	From  int `json:"from"`
}

// script is one run of a model's code, and the host's side of the prelude.
type script struct {
	data threadData
	vm   *instance

	line   []byte
	output strings.Builder
	threw  string
	done   bool
}

func (s *script) run(ctx context.Context, engine *engine, code string) error {
	err := engine.with(ctx, s, func(vm *instance) error {
		s.vm = vm
		vm.eval("prelude", fmt.Sprintf("(%s)(%d)", prelude, maxMessageLength), evalScript)
		s.evaluate(code)
		return s.outcome()
	})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (s *script) evaluate(code string) {
	s.settle(s.vm.eval("code", code, evalAsync))
	if strings.HasPrefix(s.threw, "SyntaxError: return not in a function") {
		// Models often write the body of a function. Nothing has run yet.
		s.threw = ""
		s.settle(s.vm.eval("code", "(async () => {"+code+"\n})()", evalAsync))
	}
}

// settle has the prelude wait for the code's promise and report on it.
func (s *script) settle(value jsValue, threw bool) {
	s.vm.setGlobal("__handed", value)
	s.vm.eval("prelude", fmt.Sprintf("__settle(%t)", threw), evalScript)
	s.vm.runJobs()
}

func (s *script) outcome() error {
	switch {
	case s.vm.err == nil && s.done:
		return nil
	case errors.Is(s.vm.err, errMemory), s.vm.memoryIsFull(), strings.HasPrefix(s.threw, "InternalError: out of memory"):
		return errMemory
	case s.vm.err != nil:
		// QuickJS has no stack check under WASI, so the sandbox traps instead.
		return errors.New("the code crashed, most likely because it recursed or nested too deeply; use a loop")
	case s.threw != "":
		return errors.New(s.threw + s.data.hint())
	}
	return errors.New("the code waits for a promise that never settles")
}

// Write receives the sandbox's stdout, while the script waits.
func (s *script) Write(chunk []byte) (int, error) {
	for part := range bytes.Lines(chunk) {
		if s.line = append(s.line, part...); len(s.line) > maxLineBytes {
			s.line = nil
		}
		if bytes.HasSuffix(part, []byte("\n")) {
			var m message
			if json.Unmarshal(s.line, &m) == nil {
				s.receive(m)
			}
			s.line = s.line[:0]
		}
	}
	return len(chunk), nil
}

func (s *script) receive(m message) {
	switch m.Kind {
	case "log":
		if s.output.Len() <= maxOutputBytes {
			s.output.WriteString(m.Text + "\n")
		}
	case "threw":
		s.threw = textutil.Shorten(m.Text, maxErrorBytes)
	case "done":
		s.done = true
	default:
		s.vm.setGlobal("__handed", s.vm.newString(s.data.answer(s.vm.ctx, m)))
	}
}

func (s *script) printed() string {
	output := s.output.String()
	if len(output) > maxOutputBytes {
		return textutil.Shorten(output, maxOutputBytes) + fmt.Sprintf("\n[output cut at %d bytes; print less]", maxOutputBytes)
	}
	return strings.TrimRight(output, "\n")
}
