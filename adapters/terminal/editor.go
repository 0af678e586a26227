package terminal

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"

	"golang.org/x/term"
)

const (
	pasteStart = "[200~"
	pasteEnd   = "[201~"
	keyEscape  = '\x1b'
	keyCtrlC   = '\x03'
	keyCtrlD   = '\x04'
	// keyCancel stands in for Ctrl-C and Ctrl-D, after which the line editor gives up for good.
	keyCancel = '\a'

	shownNewline = "␤"
	shownTab     = "␉"
)

var pastedControls = strings.NewReplacer(shownNewline, "\n", shownTab, "\t")

// editor reads lines from a person, with editing and history.
type editor struct {
	in, out int
	keys    *keys
	line    *term.Terminal
	reading atomic.Bool
}

func newEditor(in io.Reader, out io.Writer) *editor {
	inFD, typing := terminalOf(in)
	outFD, watching := terminalOf(out)
	if !typing || !watching {
		return nil
	}
	e := &editor{in: inFD, out: outFD, keys: &keys{in: bufio.NewReader(in)}}
	e.line = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{e.keys, out}, "")
	// Ctrl-C and Ctrl-D clear the line or, if it is empty, end the input.
	e.line.AutoCompleteCallback = func(line string, _ int, key rune) (string, int, bool) {
		e.keys.end = key == keyCancel && line == ""
		return "", 0, key == keyCancel
	}
	return e
}

// read returns io.EOF for Ctrl-D or Ctrl-C on an empty line.
func (e *editor) read(ctx context.Context, prompt string) (string, error) {
	cooked, err := term.MakeRaw(e.in)
	if err != nil {
		return "", err
	}
	e.reading.Store(true)
	e.line.SetPrompt(prompt)
	e.line.SetBracketedPasteMode(true)
	defer func() {
		e.line.SetBracketedPasteMode(false)
		e.reading.Store(false)
		_ = term.Restore(e.in, cooked) // it fails only if the terminal is gone
	}()
	if err := e.line.SetSize(sizeOf(e.out)); err != nil {
		return "", err
	}
	line, err := unlessDone(ctx, e.line.ReadLine)
	if err != nil && !errors.Is(err, term.ErrPasteIndicator) {
		return "", err
	}
	if e.keys.ended {
		e.keys.ended = false
		return "", io.EOF
	}
	return pastedControls.Replace(line), nil
}

// confirm takes anything but yes for no, and keeps it out of the history.
func (e *editor) confirm(ctx context.Context, prompt string) bool {
	history := e.line.History
	e.line.History = noHistory{}
	answer, err := e.read(ctx, prompt)
	if ctx.Err() == nil { // or the read is still using it
		e.line.History = history
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return err == nil && (answer == "y" || answer == "yes")
}

// around returns a writer that keeps clear of a line being typed.
func (e *editor) around(out io.Writer) io.Writer {
	if _, shared := terminalOf(out); shared && e != nil && e.reading.Load() {
		return e.line
	}
	return out
}

// unlessDone abandons a read when ctx ends, since nothing can cancel one.
func unlessDone(ctx context.Context, read func() (string, error)) (string, error) {
	type result struct {
		line string
		err  error
	}
	done := make(chan result, 1)
	go func() {
		line, err := read()
		done <- result{line, err}
	}()
	select {
	case r := <-done:
		return r.line, r.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

type noHistory struct{}

func (noHistory) Add(string)    {}
func (noHistory) Len() int      { return 0 }
func (noHistory) At(int) string { return "" }

// keys feeds the line editor, which knows only single lines. It turns the line
// breaks of a paste into symbols, so that the paste is edited and sent as one message.
type keys struct {
	in      *bufio.Reader
	pasting bool
	afterCR bool
	// end makes the next read finish the line; ended tells that from Enter.
	end, ended bool
}

func (k *keys) Read(p []byte) (int, error) {
	if k.end {
		k.end, k.ended = false, true
		return copy(p, "\r"), nil
	}
	key, err := k.in.ReadByte()
	if err != nil {
		return 0, err
	}
	afterCR := k.afterCR
	k.afterCR = key == '\r'
	switch {
	case key == keyEscape:
		k.notePaste()
	case (key == keyCtrlC || key == keyCtrlD) && !k.pasting:
		key = keyCancel
	case key == '\n' && afterCR:
		return k.Read(p)
	case k.pasting && (key == '\r' || key == '\n'):
		return copy(p, shownNewline), nil
	case k.pasting && key == '\t':
		return copy(p, shownTab), nil
	}
	return copy(p, []byte{key}), nil
}

// notePaste looks past an escape, but no further than it must: an arrow key is
// shorter than a paste mark, and waiting for more would hang.
func (k *keys) notePaste() {
	for n := 1; n <= len(pasteStart); n++ {
		next, _ := k.in.Peek(n)
		switch mark := string(next); {
		case mark == pasteStart, mark == pasteEnd:
			k.pasting = mark == pasteStart
		case !strings.HasPrefix(pasteStart, mark) && !strings.HasPrefix(pasteEnd, mark):
			return
		}
	}
}
