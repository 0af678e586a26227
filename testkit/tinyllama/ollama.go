package tinyllama

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"
)

const (
	// OllamaVariable names the ollama binary. Unset, tests that need it are skipped.
	OllamaVariable = "OLLAMA_BINARY"
	// OllamaModel is the model that StartOllama's server has.
	OllamaModel = "ollama/tiny"
)

// ollamaTemplate is the model's template again, in the Go syntax that Ollama wants.
const ollamaTemplate = `{{ if .Tools }}<|im_start|>system
Tools:
{{ range .Tools }}{{ . }}
{{ end }}<|im_end|>
{{ end }}{{ range .Messages }}{{ if eq .Role "tool" }}<|im_start|>user
<tool_response>{{ .Content }}</tool_response><|im_end|>
{{ else }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
`

// StartOllama returns the origin of an Ollama with its default settings, which
// runs until the test ends.
func StartOllama(t testing.TB) string {
	t.Helper()
	binary, origin, home := binaryIn(t, OllamaVariable), "http://127.0.0.1:"+freePort(t), t.TempDir()
	ollama := func(args ...string) *exec.Cmd {
		command := exec.CommandContext(t.Context(), binary, args...)
		command.Env = []string{"HOME=" + home, "OLLAMA_HOST=" + origin, "OLLAMA_NO_CLOUD=1"}
		// Killed outright, it would leave the model's process running.
		command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(os.Interrupt) }, 10*time.Second
		return command
	}
	serve(t, ollama("serve"), origin)
	recipe := fmt.Appendf(nil, "FROM %s\nPARAMETER num_thread 1\nTEMPLATE \"\"\"%s\"\"\"\n", writeFile(t, "tiny.gguf", modelFile()), ollamaTemplate)
	if output, err := ollama("create", "tiny", "--file", writeFile(t, "Modelfile", recipe)).CombinedOutput(); err != nil {
		t.Fatalf("ollama create: %v\n%s", err, output)
	}
	return origin
}
