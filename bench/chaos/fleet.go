package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/errandbot/errand/testkit/rig"
)

// fleet is the replicas, and every process that has ever been one.
type fleet struct {
	dir, binary string
	env         []string
	// listeners are those that env turns on.
	listeners []listener

	mu      sync.Mutex
	current [replicas]*replica
	all     []*replica
}

// listener is the key under which a replica logs one of its addresses.
type listener string

const (
	// externalListener takes webhooks and sign-ins.
	externalListener listener = "external_listen"
	eventsListener   listener = "events_listen"
)

type replica struct {
	*rig.Process
	name, address, node string
	listeners           map[listener]string
}

// command gives each slot a folder of its own: replicas share only Postgres and their settings.
func (f *fleet) command(ctx context.Context, slot int, args ...string) *exec.Cmd {
	env := append(slices.Clip(f.env), "BOT_DATA_DIR="+filepath.Join(f.dir, fmt.Sprint("data", slot)))
	cmd := rig.Command(ctx, f.dir, env, f.binary, args...)
	dieWithParent(cmd)
	return cmd
}

var serving = regexp.MustCompile(`"listen":"([^"]+)".*"node":"([^"]+)"`)

// start fills a slot. Like any supervisor it tries again, since the program
// refuses to start while Postgres is away.
func (f *fleet) start(ctx context.Context, slot int) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for {
		process, err := rig.Start(f.command(context.Background(), slot, "serve"))
		if err != nil {
			return err
		}
		r := &replica{Process: process, listeners: map[listener]string{}}
		f.mu.Lock()
		r.name = fmt.Sprintf("replica%d-%03d", slot, len(f.all))
		f.all, f.current[slot] = append(f.all, r), r
		f.mu.Unlock()

		if err := f.learnAddresses(ctx, r); err == nil || !pause(ctx, time.Second) {
			return err
		}
	}
}

func (f *fleet) learnAddresses(ctx context.Context, r *replica) error {
	match, err := r.WaitOutput(ctx, serving)
	if err != nil {
		return err
	}
	r.address, r.node = match[1], match[2]
	for _, name := range f.listeners {
		if match, err = r.WaitOutput(ctx, regexp.MustCompile(`"`+string(name)+`":"([^"]+)"`)); err != nil {
			return err
		}
		f.mu.Lock()
		r.listeners[name] = match[1]
		f.mu.Unlock()
	}
	return nil
}

func (f *fleet) replica(slot int) *replica {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.current[slot]
}

// addressOf returns where a slot listens, or "" if no process of ours does.
func (f *fleet) addressOf(name listener, slot int) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if r := f.current[slot]; r != nil && r.checkAlive() == nil {
		return r.listeners[name]
	}
	return ""
}

// checkAlive fails if the replica has ended of its own accord.
func (r *replica) checkAlive() error {
	select {
	case <-r.Done():
		return fmt.Errorf("%s ended by itself", r.name)
	default:
		return nil
	}
}

// idle reports whether no replica is working on a turn, or clearing up after one.
func (f *fleet) idle() bool {
	client := http.Client{Timeout: 5 * time.Second}
	for _, r := range f.current {
		response, err := client.Get("http://" + r.address + "/metrics")
		if err != nil {
			return false
		}
		metrics, _ := io.ReadAll(response.Body) // a part that lacks the line means "not yet"
		response.Body.Close()
		if !strings.Contains(string(metrics), "\nerrand_turns_in_flight 0\n") {
			return false
		}
	}
	return true
}

// stop ends the replicas as an admin would.
func (f *fleet) stop() error {
	var errs [replicas]error
	var stopping sync.WaitGroup
	for slot, r := range f.current {
		stopping.Go(func() { errs[slot] = errors.Join(r.checkAlive(), r.Stop()) })
	}
	stopping.Wait()
	return errors.Join(errs[:]...)
}

func (f *fleet) kill() {
	for _, r := range f.all {
		r.Kill()
	}
}

// grep returns the log lines of all processes that match, by time.
func (f *fleet) grep(pattern *regexp.Regexp) []string {
	var lines []string
	for _, r := range f.all {
		for line := range strings.Lines(r.Output()) {
			if pattern.MatchString(line) {
				lines = append(lines, strings.TrimSpace(line)+" "+r.name)
			}
		}
	}
	slices.Sort(lines) // each starts with its time
	return lines
}

func (f *fleet) saveLogs() (dir string, err error) {
	if dir, err = os.MkdirTemp("", "errand-chaos-logs-"); err != nil {
		return "", err
	}
	for _, r := range f.all {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, r.name+".log"), []byte(r.Output()), 0o600))
	}
	return dir, err
}
