package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errandbot/errand/internal/redact"
)

// Draft is Load for settings that are still being written: it returns what it could read, beside the problems.
func Draft(environ []string, workDir string) (c *Config, problems []string) {
	env := newEnvironment(environ, workDir)
	c = &Config{}
	c.read(env)
	c.secrets = env.secrets
	redactor := redact.New(c.secrets...)
	for _, problem := range env.problems {
		problems = append(problems, redactor.String(problem))
	}
	return c, problems
}

// SaveDotenv sets variables, each given as NAME=value, in the .env at path. It keeps every other line,
// and leaves a file that only its owner can read.
func SaveDotenv(path string, variables []string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	text, err := readText(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		text = withVariable(text, name, value)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".env-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(text)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// withVariable writes over the variable's last line, or else adds one at the end.
func withVariable(text, name, value string) string {
	lineEnd := "\n"
	if strings.Contains(text, "\r\n") {
		lineEnd = "\r\n"
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += lineEnd
	}
	entry := fmt.Sprint(name, "=", quoted(value), lineEnd)
	for _, old := range slices.Backward(dotenvEntries(text)) {
		if old.name == name {
			lines := strings.SplitAfter(text, "\n")
			return strings.Join(slices.Replace(lines, old.line-1, old.line-1+old.lines, entry), "")
		}
	}
	return text + entry
}

// quoted prefers single quotes, in which Docker Compose expands nothing either.
func quoted(value string) string {
	switch {
	case !strings.ContainsAny(value, " \t'\"#$\\"):
		return value
	case !strings.Contains(value, "'"):
		return "'" + value + "'"
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
}
