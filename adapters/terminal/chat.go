package terminal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errandbot/errand/chat"
)

const (
	greeting    = "Ask anything. /help lists the commands, /file PATH attaches a file, /quit leaves."
	longestLine = 1 << 20
)

// Chat asks one question after another, until /quit or the end of the input.
// Piped input is asked line by line.
func (a *Adapter) Chat(ctx context.Context, inbox chat.Inbox) error {
	a.mu.Lock()
	a.chatting = true
	a.mu.Unlock()
	next := a.lines(ctx)
	var files []string
	for {
		line, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line = strings.TrimSpace(line)
		if slices.Contains([]string{"exit", "quit"}, strings.ToLower(line)) {
			return nil
		}
		switch command, argument, _ := strings.Cut(line, " "); command {
		case "":
		case "/quit", "/exit":
			return nil
		case "/file":
			path := typedPath(argument)
			attachment, err := attach(path)
			if path == "" {
				err = errors.New("name the file to attach: /file PATH")
			}
			if err == nil {
				files = append(files, path)
				a.note(attachment.Name + " goes with your next message.")
			} else if err = a.survive(ctx, err); err != nil {
				return err
			}
		default:
			_, err := a.Ask(ctx, inbox, line, files)
			if err = a.survive(ctx, err); err != nil {
				return err
			}
			files = nil
			if a.editor != nil {
				a.note("")
			}
		}
	}
}

// survive shows a person an error that they can act on, and lets the chat go
// on. A script gets the error, since its next lines may depend on this one.
func (a *Adapter) survive(ctx context.Context, err error) error {
	if err == nil || a.editor == nil || ctx.Err() != nil || errors.Is(err, ErrInterrupted) {
		return err
	}
	a.note("Error: " + err.Error())
	return nil
}

func (a *Adapter) lines(ctx context.Context) func() (string, error) {
	if a.editor != nil {
		a.note(greeting)
		return func() (string, error) { return a.editor.read(ctx, "> ") }
	}
	scanner := bufio.NewScanner(a.options.In)
	scanner.Buffer(nil, longestLine)
	scan := func() (string, error) {
		switch {
		case scanner.Scan():
			return scanner.Text(), nil
		case errors.Is(scanner.Err(), bufio.ErrTooLong):
			return "", fmt.Errorf("a line of input is over %d MB; attach long text with /file PATH", longestLine>>20)
		case scanner.Err() != nil:
			return "", scanner.Err()
		}
		return "", io.EOF
	}
	return func() (string, error) { return unlessDone(ctx, scan) }
}

// typedPath undoes what a shell would: the quotes and escaped spaces of a file
// dragged into the window, and a leading tilde.
func typedPath(path string) string {
	path = strings.ReplaceAll(strings.Trim(strings.TrimSpace(path), `'"`), `\ `, " ")
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}
