// Package tinyllama runs a real llama-server or Ollama on a generated 2 MB model that
// always plays the same turn: it calls get_weather for Paris and for Oslo, and
// then gives Answer. It tests those servers' wire formats, not answer quality.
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
	binary, port := binaryIn(t, Variable), freePort(t)
	command := exec.CommandContext(t.Context(), binary, "--model", writeFile(t, "tiny.gguf", modelFile()), "--host", "127.0.0.1", "--port", port,
		"--ctx-size", strconv.Itoa(contextTokens), "--parallel", "1", "--threads", "1", "--jinja", "--offline", "--no-webui")
	origin := "http://127.0.0.1:" + port
	serve(t, command, origin+"/health")
	return origin
}

func binaryIn(t testing.TB, variable string) string {
	t.Helper()
	binary := os.Getenv(variable)
	if binary == "" {
		t.Skipf("set %s to the server's binary to run this test", variable)
	}
	return binary
}

func writeFile(t testing.TB, name string, content []byte) (path string) {
	path = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// serve starts a server, and waits until a URL of it answers.
func serve(t testing.TB, command *exec.Cmd, healthURL string) {
	t.Helper()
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
	t.Cleanup(func() {
		if <-exited; t.Failed() {
			t.Logf("the end of the server's log:\n%s", output.Bytes()[max(output.Len()-4000, 0):])
		}
	})

	for deadline := time.After(2 * time.Minute); !healthy(healthURL); {
		select {
		case <-exited:
			t.Fatalf("%s exited:\n%s", command.Path, &output)
		case <-deadline:
			t.Fatalf("%s did not become healthy", command.Path)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func freePort(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func healthy(url string) bool {
	response, err := http.Get(url)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
