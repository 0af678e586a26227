package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// environment reads variables by type, and gathers problems and secrets on the way.
type environment struct {
	workDir   string
	variables map[string]assignment
	used      map[string]bool
	problems  []string
	secrets   []string
}

func newEnvironment(environ []string, workDir string) *environment {
	e := &environment{workDir: workDir, variables: map[string]assignment{}, used: map[string]bool{}}
	e.readDotenv()
	for _, pair := range environ {
		if name, value, _ := strings.Cut(pair, "="); strings.TrimSpace(value) != "" {
			e.variables[name] = assignment{value: value}
		}
	}
	e.findYML()
	return e
}

// findYML takes bot.yml for bot.yaml, since a policy that is passed over allows too much.
func (e *environment) findYML() {
	exists := func(name string) bool {
		_, err := os.Lstat(filepath.Join(e.workDir, name))
		return err == nil
	}
	switch {
	case e.text("BOT_CONFIG", "") != "" || !exists("bot.yml"):
	case exists("bot.yaml"):
		e.problems = append(e.problems, "bot.yaml and bot.yml are both here, and only one can be read: remove the other, or set BOT_CONFIG")
	default:
		e.variables["BOT_CONFIG"] = assignment{value: "bot.yml"}
	}
}

func (e *environment) readDotenv() {
	path := filepath.Join(e.workDir, ".env")
	// A folder of that name is someone's Python environment.
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return
	}
	text, err := readText(path)
	if err != nil {
		e.problems = append(e.problems, fmt.Sprintf(".env cannot be read: %v", err))
		return
	}
	var badLines []int
	e.variables, badLines = parseDotenv(text)
	for _, line := range badLines {
		e.problems = append(e.problems, fmt.Sprintf(".env:%d: write NAME=value, and close any quote", line))
	}
}

func readText(path string) (string, error) {
	raw, err := os.ReadFile(path)
	if err == nil {
		raw, _, err = transform.Bytes(xunicode.BOMOverride(transform.Nop), raw)
	}
	return string(raw), err
}

// refuse records a problem. The format continues a sentence that starts with the name.
func (e *environment) refuse(name, format string, args ...any) {
	e.problems = append(e.problems, e.origin(name)+name+" "+fmt.Sprintf(format, args...))
}

func (e *environment) origin(name string) string {
	if line := e.variables[name].line; line != 0 {
		return fmt.Sprintf(".env:%d: ", line)
	}
	return ""
}

// text drops the spaces and newline that come along when a value is pasted or read from a file.
func (e *environment) text(name, fallback string) string {
	e.used[name] = true
	return cmp.Or(strings.TrimSpace(e.variables[name].value), fallback)
}

func (e *environment) keepSecret(value string) {
	if value != "" {
		e.secrets = append(e.secrets, value)
	}
}

// secret is a header's value that must not be shown.
func (e *environment) secret(name string) string {
	value := e.headerValue(name)
	e.keepSecret(value)
	return value
}

func (e *environment) headerValue(name string) string {
	value := e.text(name, "")
	if strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII }) {
		e.refuse(name, "holds a space or a character outside ASCII: paste the value alone")
	}
	return value
}

// Enough that guessing over a network is hopeless.
const minTokenLength = 16

// ownSecret is one that the admin makes up.
func (e *environment) ownSecret(name string) string {
	value := e.secret(name)
	if value != "" && len(value) < minTokenLength {
		e.refuse(name, "is too short: use at least %d characters, such as the output of `openssl rand -hex 24`", minTokenLength)
	}
	return value
}

func (e *environment) number(name string, fallback, least, most int) int {
	n, err := strconv.Atoi(e.text(name, strconv.Itoa(fallback)))
	if err != nil || n < least || n > most {
		e.refuse(name, "is %q: use a whole number from %d to %d", e.text(name, ""), least, most)
	}
	return n
}

func (e *environment) flag(name string) bool {
	on, err := strconv.ParseBool(e.text(name, "false"))
	if err != nil {
		e.refuse(name, "is %q: use true or false", e.text(name, ""))
	}
	return on
}

// url returns a base URL without its trailing slash, or "" if it is unset or wrong.
func (e *environment) url(name string) string {
	value := e.text(name, "")
	if value == "" {
		return ""
	}
	parsed, err := url.Parse(value)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" || strings.ContainsAny(value, "?#") {
		e.refuse(name, "is not a base URL: write it as https://host or http://host:port/path, with no query")
		return ""
	}
	e.keepPassword(value)
	return strings.TrimRight(value, "/")
}

func (e *environment) keepPassword(address string) {
	if parsed, err := url.Parse(address); err == nil {
		password, _ := parsed.User.Password()
		e.keepSecret(password)
	}
}

// apiURL is a chat service's base URL, to which its client appends a method's name.
func (e *environment) apiURL(name string) string {
	value := e.url(name)
	if value == "" {
		return ""
	}
	if !strings.HasSuffix(value, "/api") {
		e.refuse(name, "must end in /api/")
	}
	return value + "/"
}

func (e *environment) address(name, fallback string) string {
	value := e.text(name, fallback)
	_, port, err := net.SplitHostPort(value)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		e.refuse(name, "is %q: write host:port, such as %s", value, fallback)
	}
	return value
}

// path is absolute, or "" if it is unset. No shell has expanded a "~" in .env.
func (e *environment) path(name string) string {
	value := e.text(name, "")
	if rest, inHome := strings.CutPrefix(value, "~/"); inHome {
		home := e.text("HOME", "")
		if home == "" {
			e.refuse(name, "starts with ~, but HOME is not set: write the whole path")
		}
		return filepath.Join(home, rest)
	}
	if value == "" || filepath.IsAbs(value) {
		return value
	}
	return filepath.Join(e.workDir, value)
}
