// Package metrics holds what /metrics reports. No label holds a name or text
// that a person or a model chose.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics count what this process has done since it started.
type Metrics struct {
	Turns         *prometheus.HistogramVec
	TurnsInFlight prometheus.Gauge
	Recovered     prometheus.Counter
	ToolCalls     *prometheus.HistogramVec
	ModelCalls    *prometheus.HistogramVec
	Tokens        *prometheus.CounterVec

	registry *prometheus.Registry
}

// New returns metrics in a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	seconds := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.005, 3, 11)}, labels)
	}
	return &Metrics{
		Turns:         seconds("errand_turn_seconds", "Time from a question's commit to its answer.", "platform", "outcome"),
		TurnsInFlight: with.NewGauge(prometheus.GaugeOpts{Name: "errand_turns_in_flight", Help: "Turns that this process is working on."}),
		Recovered:     with.NewCounter(prometheus.CounterOpts{Name: "errand_turns_recovered_total", Help: "Turns taken from a dead attempt."}),
		ToolCalls:     seconds("errand_tool_call_seconds", "Time that tools took.", "tool", "status"),
		ModelCalls:    seconds("errand_model_call_seconds", "Time that requests to models took.", "model", "status"),
		Tokens:        with.NewCounterVec(prometheus.CounterOpts{Name: "errand_tokens_total", Help: "Tokens used; cached ones are part of input."}, []string{"model", "kind"}),
		registry:      registry,
	}
}

// WatchConnection reports whether a dependency is ready, at each scrape.
func (m *Metrics) WatchConnection(name string, ready func() error) {
	promauto.With(m.registry).NewGaugeFunc(
		prometheus.GaugeOpts{Name: "errand_connection_up", Help: "1 while the connection works.", ConstLabels: prometheus.Labels{"name": name}},
		func() float64 {
			if ready() != nil {
				return 0
			}
			return 1
		})
}

// Handler serves the metrics in Prometheus's format.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}
