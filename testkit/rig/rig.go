// Package rig builds the real program and runs it as a child process, for the
// end-to-end tests, the benchmarks and the chaos run.
package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"time"
)

// Build compiles the bot into dir, and returns the path of the binary.
func Build(ctx context.Context, dir string, flags ...string) (string, error) {
	binary := filepath.Join(dir, "bot")
	args := append(append([]string{"build", "-o", binary}, flags...), "github.com/errandbot/errand/cmd/bot")
	if output, err := exec.CommandContext(ctx, "go", args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the bot: %w\n%s", err, output)
	}
	return binary, nil
}

// Command prepares a program that sees only PATH and env, so that no setting of
// the developer's can point it at a real service. Its home and working folder are dir.
func Command(ctx context.Context, dir string, env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "BOT_DATA_DIR=" + filepath.Join(dir, "data"), "BOT_LISTEN=127.0.0.1:0",
		"BOT_EMBEDDING_MODEL=off"}, env...) // or adding a document would download the model
	return cmd
}

// Process is a program that is running, or was.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error

	mu      sync.Mutex
	output  bytes.Buffer
	changed chan struct{}
}

// Start runs a command and keeps all that it prints.
func Start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, done: make(chan struct{}), changed: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = p, p
	cmd.WaitDelay = time.Second // a child of the program may outlive it, with its output open
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.changed)
	p.changed = make(chan struct{})
	return p.output.Write(data)
}

// Output is all that the program has printed.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// WaitOutput waits until the output matches, and returns the match with its groups.
func (p *Process) WaitOutput(ctx context.Context, pattern *regexp.Regexp) ([]string, error) {
	for exited := false; ; {
		p.mu.Lock()
		match, changed := pattern.FindStringSubmatch(p.output.String()), p.changed
		p.mu.Unlock()
		switch {
		case match != nil:
			return match, nil
		case exited:
			return nil, fmt.Errorf("the program ended without printing %q:\n%s", pattern, p.Output())
		}
		select {
		case <-changed:
		case <-p.done:
			exited = true
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for the program to print %q: %w\n%s", pattern, ctx.Err(), p.Output())
		}
	}
}

var listening = regexp.MustCompile(`"listen":"([^"]+)"`)

// WaitReady waits until a serving bot says that it is ready, and returns its URL.
func (p *Process) WaitReady(ctx context.Context) (string, error) {
	match, err := p.WaitOutput(ctx, listening)
	if err != nil {
		return "", err
	}
	url := "http://" + match[1]
	for {
		if response, err := http.Get(url + "/readyz"); err == nil {
			response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return url, nil
			}
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-p.done:
			return "", fmt.Errorf("the bot ended before it was ready:\n%s", p.Output())
		case <-ctx.Done():
			return "", fmt.Errorf("waiting for the bot to be ready: %w\n%s", ctx.Err(), p.Output())
		}
	}
}

// PID is the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Stop sends SIGTERM, and returns how the process ended.
func (p *Process) Stop() error {
	p.signal(syscall.SIGTERM)
	select {
	case <-p.done:
		return p.err
	case <-time.After(time.Minute):
		p.signal(syscall.SIGQUIT) // its output then shows where it hangs
		<-p.done
		return errors.New("the program ignored SIGTERM for a minute")
	}
}

// Kill is kill -9.
func (p *Process) Kill() {
	p.signal(syscall.SIGKILL)
	<-p.done
}

// Freeze suspends the process until Thaw.
func (p *Process) Freeze() { p.signal(syscall.SIGSTOP) }

// Thaw wakes a frozen process.
func (p *Process) Thaw() { p.signal(syscall.SIGCONT) }

func (p *Process) signal(signal os.Signal) {
	_ = p.cmd.Process.Signal(signal) // it fails only when the process has already ended
}
