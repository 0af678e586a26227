package config

import (
	"cmp"
	"net/url"
	"strings"
)

// readTracing leaves the meaning of OpenTelemetry's variables to its library, but for those that turn it on.
func (c *Config) readTracing(env *environment) {
	either := func(suffix string) string {
		return cmp.Or(env.text("OTEL_EXPORTER_OTLP_TRACES_"+suffix, ""), env.text("OTEL_EXPORTER_OTLP_"+suffix, ""))
	}
	exporter := env.text("OTEL_TRACES_EXPORTER", "")
	if exporter == "none" || exporter == "" && either("ENDPOINT") == "" || strings.EqualFold(env.text("OTEL_SDK_DISABLED", ""), "true") {
		return
	}
	// An operator may have set these for every program on the machine, so they must not keep this one from starting.
	if cmp.Or(exporter, "otlp") != "otlp" || either("PROTOCOL") == "grpc" {
		c.Warnings = append(c.Warnings, "no traces are exported: they go only over OTLP/HTTP, so set OTEL_TRACES_EXPORTER=otlp, "+
			"OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf and that endpoint, which is usually on port 4318")
		return
	}
	for name := range env.variables {
		if strings.HasPrefix(name, "OTEL_") {
			c.Tracing = append(c.Tracing, name+"="+env.text(name, ""))
		}
	}
	for header := range strings.SplitSeq(either("HEADERS"), ",") {
		name, value, _ := strings.Cut(header, "=")
		value, _ = url.PathUnescape(value) // the library refuses one that is malformed
		env.keepCredentials(map[string]string{name: value})
	}
}
