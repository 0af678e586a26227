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
	SecretKeyFile  = "secret-key"
)

// AdminToken is BOT_ADMIN_TOKEN or, when that is unset, the one kept in the data folder.
func (c *Config) AdminToken() (string, error) {
	return c.givenOrKept(c.adminToken, "BOT_ADMIN_TOKEN", AdminTokenFile)
}

// AuditKey is BOT_AUDIT_KEY or, when that is unset, the one kept in the data folder.
func (c *Config) AuditKey() (string, error) {
	return c.givenOrKept(c.auditKey, "BOT_AUDIT_KEY", AuditKeyFile)
}

// SecretKey is BOT_SECRET_KEY or, when that is unset, the one kept in the data folder.
func (c *Config) SecretKey() (string, error) {
	return c.givenOrKept(c.secretKey, "BOT_SECRET_KEY", SecretKeyFile)
}

// Secrets lists every value to redact. It generates the admin token and the
// keys if need be, so that no redactor is made without them.
func (c *Config) Secrets() []string {
	secrets := slices.Clone(c.secrets)
	for _, get := range []func() (string, error){c.AdminToken, c.AuditKey, c.SecretKey} {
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

var (
	secretName = regexp.MustCompile(`(?i)(key|token|secret|passw(or)?d|credentials?|auth|authorization|cookie|signature|(^|_)(pat|pass|pwd))($|[_-])`)
	urlInText  = regexp.MustCompile(`\w+://.+`)
	// Generated secrets have a long run of letters and digits, or are a UUID.
	longRun = regexp.MustCompile(`[A-Za-z0-9]{12,}|[0-9a-fA-F-]{36}`)
	// A long run that is only words, such as "internationalisation" or "PaymentsService2".
	justWords = regexp.MustCompile(`^([A-Z]?[a-z]{3,}|[A-Z]{3,}$)+[0-9]{0,4}$|^[0-9]+$`)
)

// isSecret judges a ${VAR}. Redacting too much does harm as well: the name of
// a stage or a company would vanish from questions. So a variable is secret if
// its name says so, or if it goes to another program or server and either looks
// generated or is a URL that grants access by itself.
func isSecret(name, value string, sentOut bool) bool {
	if secretName.MatchString(name) {
		return true
	}
	if address, err := url.Parse(value); err == nil && address.Host != "" {
		if address.RawQuery != "" || strings.Contains(strings.ToLower(name+value), "hook") {
			return sentOut
		}
		value = address.Path
	} else if filepath.IsAbs(value) {
		return false
	}
	return sentOut && looksGenerated(value)
}

func looksGenerated(value string) bool {
	return slices.ContainsFunc(longRun.FindAllString(value, -1), func(run string) bool { return !justWords.MatchString(run) })
}

// keepFromURLs finds the secrets of the URLs in some texts, wherever their parts came from.
func (e *environment) keepFromURLs(texts []string) {
	for _, address := range urlInText.FindAllString(strings.Join(texts, "\n"), -1) {
		base, query, _ := strings.Cut(address, "?")
		// What is sent differs from call to call after a placeholder.
		fixed, _, varies := strings.Cut(base, "{{")
		e.keepPassword(fixed)
		parsed, err := url.Parse(fixed)
		if err == nil && (looksGenerated(parsed.Path) || !varies && strings.Contains(strings.ToLower(fixed), "hook")) {
			e.keepSecret(fixed)
		}
		for pair := range strings.SplitSeq(query, "&") {
			e.keepParameter(pair)
		}
	}
}

// keepParameter keeps a value of plain words only with its name, since sort_key=created_at is named like a secret too.
func (e *environment) keepParameter(pair string) {
	name, value, _ := strings.Cut(pair, "=")
	if value == "" || strings.Contains(value, "{{") {
		return
	}
	named, generated := secretName.MatchString(name) || name == "sig" || name == "code", looksGenerated(value)
	if named || generated {
		e.keepSecret(pair)
	}
	if named && generated {
		decoded, _ := url.QueryUnescape(value) // empty if it is malformed
		e.keepSecret(value)
		e.keepSecret(decoded)
	}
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
