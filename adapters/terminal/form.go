package terminal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/term"
)

// Form asks a person for settings. Its methods return ErrInterrupted for Ctrl-C or Ctrl-D.
type Form struct {
	in, out int
	line    *term.Terminal
}

// NewForm returns nil unless a person is at the keyboard.
func NewForm(in io.Reader, out io.Writer) *Form {
	inFD, typing := terminalOf(in)
	outFD, watching := terminalOf(out)
	if !typing || !watching {
		return nil
	}
	return &Form{in: inFD, out: outFD, line: term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{in, out}, "")}
}

// Text asks for one line.
func (f *Form) Text(ctx context.Context, prompt string) (string, error) {
	f.line.SetPrompt(prompt)
	return f.read(ctx, f.line.ReadLine)
}

// Secret asks for a line that is neither shown nor kept in the history.
func (f *Form) Secret(ctx context.Context, prompt string) (string, error) {
	return f.read(ctx, func() (string, error) { return f.line.ReadPassword(prompt) })
}

// Choice lists options by number, and returns the index of the one that is picked.
func (f *Form) Choice(ctx context.Context, question string, options ...string) (int, error) {
	fmt.Fprintf(f.line, "\n%s\n", question)
	for i, option := range options {
		fmt.Fprintf(f.line, "  %d. %s\n", i+1, option)
	}
	for {
		answer, err := f.Text(ctx, fmt.Sprintf("Type 1 to %d: ", len(options)))
		if err != nil {
			return 0, err
		}
		if n, err := strconv.Atoi(answer); err == nil && n >= 1 && n <= len(options) {
			return n - 1, nil
		}
	}
}

func (f *Form) read(ctx context.Context, readLine func() (string, error)) (string, error) {
	cooked, err := term.MakeRaw(f.in)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(f.in, cooked) }() // it fails only if the terminal is gone
	if err := f.line.SetSize(sizeOf(f.out)); err != nil {
		return "", err
	}
	line, err := unlessDone(ctx, readLine)
	if errors.Is(err, io.EOF) {
		return "", ErrInterrupted
	}
	return strings.TrimSpace(line), err
}
