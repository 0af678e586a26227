package config

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// The files in the data folder that hold generated secrets.
const (
	AdminTokenFile = "admin-token"
	AuditKeyFile   = "audit-key"
)

// AdminToken is BOT_ADMIN_TOKEN or, when that is unset, the one kept in the data folder.
func (c *Config) AdminToken() (string, error) {
	return c.givenOrKept(c.adminToken, "BOT_ADMIN_TOKEN", AdminTokenFile)
}

// AuditKey is BOT_AUDIT_KEY or, when that is unset, the one kept in the data folder.
func (c *Config) AuditKey() (string, error) {
	return c.givenOrKept(c.auditKey, "BOT_AUDIT_KEY", AuditKeyFile)
}

// Secrets lists every value to redact. It generates the admin token and the
// audit key if need be, so that no redactor is made without them.
func (c *Config) Secrets() []string {
	secrets := slices.Clone(c.secrets)
	for _, get := range []func() (string, error){c.AdminToken, c.AuditKey} {
		// One that cannot be had cannot leak; whoever needs it gets the error.
		if secret, err := get(); err == nil {
			secrets = append(secrets, secret)
		}
	}
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

func (c *Config) givenOrKept(given, variable, file string) (string, error) {
	if given != "" {
		return given, nil
	}
	path := filepath.Join(c.DataDir, file)
	kept, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = generate(path); err == nil {
			kept, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return "", fmt.Errorf("%s is not set, and cannot be kept in the data folder (%w): set it, or set BOT_DATA_DIR to a folder that this user can write", variable, err)
	}
	secret := strings.TrimSpace(string(kept))
	if len(secret) < minTokenLength {
		return "", fmt.Errorf("%s holds fewer than %d characters: restore it, remove it to get a new one, or set %s", path, minTokenLength, variable)
	}
	return secret, nil
}

// generate links a finished file into place, so that of several processes one
// wins, and none reads half a secret.
func generate(path string) error {
	dir := filepath.Dir(path)
	// Passable, for the account that root's Postgres runs as.
	if err := os.MkdirAll(dir, 0o711); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".secret-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(rand.Text() + rand.Text() + "\n")
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// The database will remember the audit key's fingerprint through a power cut.
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync() // not every system can sync a folder
		folder.Close()
	}
	return nil
}

var secretName = regexp.MustCompile(`(?i)(key|token|secret|passw(or)?d|credentials?|auth|authorization|cookie|signature)($|[_-])`)

// isSecret judges a ${VAR}. Redacting too much does harm as well: a company's
// name or a wiki's address would vanish from answers. So a variable is secret
// if its name says so, or if it goes to another program or server and is more
// than a file path or a server's bare address.
func isSecret(name, value string, sentOut bool) bool {
	if secretName.MatchString(name) {
		return true
	}
	parsed, err := url.Parse(value)
	bareAddress := err == nil && parsed.Host != "" && strings.TrimSuffix(value, "/") == parsed.Scheme+"://"+parsed.Host
	return sentOut && !bareAddress && !filepath.IsAbs(value)
}

// keepCredentials finds the secrets that are written out in headers or in a program's environment.
func (e *environment) keepCredentials(values map[string]string) {
	for name, value := range values {
		if secretName.MatchString(name) {
			e.keepSecret(value)
			// A server that echoes "Bearer abc" may leave out the first word.
			_, credential, _ := strings.Cut(value, " ")
			e.keepSecret(credential)
		}
	}
}
