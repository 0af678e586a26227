package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/metrics"
	"github.com/errandbot/errand/internal/redact"
)

// readiness knows whether this process can take a message right now.
type readiness struct {
	intake   context.Context
	redactor redact.Redactor
	probes   []probe
}

type probe struct {
	name  string
	ready func() error
}

func newReadiness(intake context.Context, database func() error, services []chat.Service, redactor redact.Redactor, m *metrics.Metrics) *readiness {
	h := &readiness{intake: intake, redactor: redactor}
	h.probes = append(h.probes, probe{"database", database})
	for _, service := range services {
		h.probes = append(h.probes, probe{string(service.Platform()), service.Ready})
	}
	for _, probe := range h.probes {
		m.WatchConnection(probe.name, probe.ready)
	}
	return h
}

// alive ignores dependencies: restarting the bot would not bring them back.
func (h *readiness) alive(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

func (h *readiness) ready(w http.ResponseWriter, _ *http.Request) {
	var report strings.Builder
	status := http.StatusOK
	if h.intake.Err() != nil {
		status = http.StatusServiceUnavailable
		report.WriteString("stopping\n")
	}
	for _, probe := range h.probes {
		state := "ok"
		if err := probe.ready(); err != nil {
			status, state = http.StatusServiceUnavailable, h.redactor.String(err.Error())
		}
		fmt.Fprintf(&report, "%s: %s\n", probe.name, state)
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	fmt.Fprint(w, report.String())
}

type healthCmd struct{}

func (healthCmd) Run(env *environment) error {
	host, port, err := net.SplitHostPort(env.config.Listen)
	if err != nil {
		return err
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	client := http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{}} // never through a proxy
	response, err := client.Get("http://" + net.JoinHostPort(host, port) + "/healthz")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/healthz answered %s", response.Status)
	}
	return nil
}
