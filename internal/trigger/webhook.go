package trigger

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Scheme is how a sender proves that it knows the secret.
type Scheme string

// The schemes.
const (
	GitHub   Scheme = "github"
	Standard Scheme = "standard"
	Bearer   Scheme = "bearer"
)

const (
	// minBearerLength is that of the bot's other tokens.
	minBearerLength = 16
	// RetryWindow is how long the same body counts as a repeat when its sender gives it no ID.
	// Alertmanager and Grafana retry for one group interval, which is five minutes by default.
	RetryWindow = 10 * time.Minute
)

// Webhook says how a trigger's sender is checked.
type Webhook struct {
	Signature Scheme `yaml:"signature"`
	Secret    string `yaml:"secret"`
}

// Validate refuses a secret that the scheme cannot use.
func (w Webhook) Validate() error {
	switch {
	case w.Signature != GitHub && w.Signature != Standard && w.Signature != Bearer:
		return errors.New("signature must be github, standard or bearer")
	case w.Secret == "":
		return errors.New("secret is missing: write ${NAME}, and set that variable to the secret that the sender has")
	case w.Signature == Bearer && len(w.Secret) < minBearerLength:
		return fmt.Errorf("secret is too short: use at least %d characters, such as the output of `openssl rand -hex 24`", minBearerLength)
	case w.Signature == Standard:
		if _, err := standardwebhooks.NewWebhook(w.Secret); err != nil {
			return errors.New("secret is not a Standard Webhooks secret: copy it whole from the sender; it is whsec_ and then base64")
		}
	}
	return nil
}

// checkHeaders refuses what can be refused before the body is read. Its errors are fit for the sender.
func (w Webhook) checkHeaders(header http.Header) error {
	switch w.Signature {
	case GitHub:
		if header.Get("X-Hub-Signature-256") == "" {
			return errors.New("there is no X-Hub-Signature-256 header: give the webhook a secret")
		}
	case Standard:
		if standardHeaders(header).Get(standardwebhooks.HeaderWebhookSignature) == "" {
			return errors.New("there is no webhook-signature header")
		}
	default:
		scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
		// Digests are compared, so that the time taken does not tell the secret's length.
		if !strings.EqualFold(scheme, "Bearer") || !hmac.Equal([]byte(digest([]byte(strings.TrimSpace(token)))), []byte(digest([]byte(w.Secret)))) {
			return errors.New("send the trigger's secret as `Authorization: Bearer SECRET`")
		}
	}
	return nil
}

var errSignature = errors.New("the signature does not match: check that the sender and the trigger have the same secret")

// checkBody verifies the signature of a request whose headers have passed.
func (w Webhook) checkBody(header http.Header, body []byte) error {
	switch w.Signature {
	case GitHub:
		mac := hmac.New(sha256.New, []byte(w.Secret))
		mac.Write(body)
		if !hmac.Equal([]byte(header.Get("X-Hub-Signature-256")), fmt.Appendf(nil, "sha256=%x", mac.Sum(nil))) {
			return errSignature
		}
	case Standard:
		verifier, err := standardwebhooks.NewWebhook(w.Secret)
		if err == nil {
			err = verifier.Verify(body, standardHeaders(header))
		}
		if errors.Is(err, standardwebhooks.ErrMessageTooOld) || errors.Is(err, standardwebhooks.ErrMessageTooNew) {
			return errors.New("webhook-timestamp is more than five minutes from now: check both clocks")
		}
		if err != nil {
			return errSignature
		}
	}
	return nil
}

// standardHeaders also takes the names under which Svix sends the same scheme.
func standardHeaders(header http.Header) http.Header {
	standard := http.Header{}
	for _, name := range []string{"id", "timestamp", "signature"} {
		standard.Set("webhook-"+name, cmp.Or(header.Get("webhook-"+name), header.Get("svix-"+name)))
	}
	return standard
}

// identify names a delivery by what its sender vouches for, and says how long the name stands, if not for ever.
func (w Webhook) identify(header http.Header, body []byte) (id string, window time.Duration) {
	if w.Signature == GitHub {
		// X-GitHub-Delivery is not signed, so a recorded request could be sent again under a new one.
		return digest(body), 0
	}
	if given := cmp.Or(standardHeaders(header).Get(standardwebhooks.HeaderWebhookID), header.Get("Idempotency-Key")); given != "" {
		return digest([]byte(given)), 0
	}
	return digest(body), RetryWindow
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}
