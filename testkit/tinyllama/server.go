// Package tinyllama runs a real llama-server on a generated 2 MB model that
// always plays the same turn: it calls get_weather for Paris and for Oslo, and
// then gives Answer. It tests that server's wire formats, not answer quality.
package tinyllama

import (
	"bytes"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

const (
	// Variable names the llama-server binary. Unset, tests that need it are skipped.
	Variable = "LLAMA_SERVER"
	// Answer is what the model says once it has tool results.
	Answer = "It is sunny in both."

	contextTokens = 32768
)

// Start returns the origin of a server that runs until the test ends.
func Start(t testing.TB) string {
	t.Helper()
	binary := os.Getenv(Variable)
	if binary == "" {
		t.Skipf("set %s to a llama-server binary to run this test", Variable)
	}
	model := filepath.Join(t.TempDir(), "tiny.gguf")
	if err := os.WriteFile(model, modelFile(), 0o600); err != nil {
		t.Fatal(err)
	}
	port := freePort(t)
	command := exec.CommandContext(t.Context(), binary, "--model", model, "--host", "127.0.0.1", "--port", port,
		"--ctx-size", strconv.Itoa(contextTokens), "--parallel", "1", "--threads", "1", "--jinja", "--offline", "--no-webui")
	var output bytes.Buffer
	command.Stdout, command.Stderr = &output, &output
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = command.Wait() // it is killed when the test ends
		close(exited)
	}()
	t.Cleanup(func() { <-exited })

	origin := "http://127.0.0.1:" + port
	for deadline := time.After(2 * time.Minute); !healthy(origin); {
		select {
		case <-exited:
			t.Fatalf("llama-server exited:\n%s", &output)
		case <-deadline:
			t.Fatal("llama-server did not become healthy")
		case <-time.After(50 * time.Millisecond):
		}
	}
	return origin
}

func freePort(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func healthy(origin string) bool {
	response, err := http.Get(origin + "/health")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
