package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/errandbot/errand/internal/textutil"
)

const rowFormat = "%-20s %-6s %8v %8v %8v %8v %8v  %s\n"

// usage is what requests to the model took. Cached tokens are part of Input.
type usage struct {
	Model                           string
	Requests, Input, Cached, Output int
}

type score struct {
	usage
	tasks, passed int
	took          time.Duration
}

func (s *score) add(r result, fault error) {
	if s.tasks++; fault == nil {
		s.passed++
	}
	s.took += r.took
	s.usage = usage{cmp.Or(s.Model, r.Model), s.Requests + r.Requests, s.Input + r.Input, s.Cached + r.Cached, s.Output + r.Output}
}

func (s *score) print(out io.Writer) {
	fmt.Fprintf(out, "\n%s passed %d of %d tasks in %v, with %d requests, %d input tokens (%d cached) and %d output tokens.\n",
		s.Model, s.passed, s.tasks, s.took.Round(time.Second), s.Requests, s.Input, s.Cached, s.Output)
}

func printHeading(out io.Writer) {
	fmt.Fprintf(out, rowFormat, "task", "result", "requests", "input", "cached", "output", "seconds", "")
}

func printRow(out io.Writer, t task, r result, fault error) {
	word, reason := "pass", ""
	if fault != nil {
		word, reason = "FAIL", fault.Error()
	}
	fmt.Fprintf(out, rowFormat, t.name, word, r.Requests, r.Input, r.Cached, r.Output, fmt.Sprintf("%.1f", r.took.Seconds()), reason)
}

func printExchange(out io.Writer, r result) {
	const longest = 1000
	show := func(label, text string) {
		fmt.Fprintf(out, "    %-8s %s\n", label, strings.ReplaceAll(textutil.Shorten(strings.TrimSpace(text), longest), "\n", "\n             "))
	}
	for _, e := range r.exchanges {
		show("asked", e.request)
		for _, c := range e.calls {
			show("called", c.Tool+" "+c.Arguments)
			show(c.Status, c.Result)
		}
		show("answered", e.answer)
	}
	fmt.Fprintln(out)
}
