// Package slackerrors has Slack answer each method that the adapter calls with
// each error that it documents. The person must still get exactly one whole
// answer or, where that cannot be, the admin must be told the method and the code.
//
// An adapter remembers limits, refusals and look-ups, and stops at a bad token.
// So each case has a workspace and an adapter of its own, and all share one core.
package slackerrors

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// The codes that Slack documents for every method are these four lists.
var (
	badTokens  = []string{"account_inactive", "invalid_auth", "not_authed", "token_expired", "token_revoked"}
	outages    = []string{"fatal_error", "internal_error", "org_login_required", "request_timeout", "service_unavailable", "team_added_to_org"}
	rateLimits = []string{"ratelimited"}
	refusals   = []string{
		"access_denied", "accesslimited", "deprecated_endpoint", "ekm_access_denied", "enterprise_is_restricted",
		"invalid_arg_name", "invalid_arguments", "invalid_array_arg", "invalid_charset", "invalid_form_data", "invalid_post_type",
		"method_deprecated", "missing_post_type", "missing_scope", "no_permission", "not_allowed_token_type",
		"team_access_not_granted", "two_factor_setup_required",
	}
)

// documentedCodes adds a method's own codes to those of every method.
func documentedCodes(t *testing.T, folder, method string) []string {
	var page struct{ Errors map[string]json.RawMessage }
	data, err := os.ReadFile(filepath.Join(folder, "slack", "methods", method+".json"))
	switch {
	case os.IsNotExist(err) && method == "files.delete": // the collection lacks this page
		page.Errors = map[string]json.RawMessage{"cant_delete_file": nil, "file_deleted": nil, "file_not_found": nil}
	case err != nil:
		t.Fatal(err)
	case json.Unmarshal(data, &page) != nil || len(page.Errors) == 0:
		t.Fatalf("the page of %s lists no errors", method)
	}
	codes := slices.Concat(slices.Collect(maps.Keys(page.Errors)), badTokens, outages, rateLimits, refusals)
	slices.Sort(codes)
	return slices.Compact(codes)
}

// nature says how long an error lasts.
type nature int

const (
	// A refusal lasts for good.
	refusal nature = iota
	// A badToken lasts until the admin is told.
	badToken
	// An outage lasts until the person has the answer or, if that needs the method, until the admin is told.
	outage
	// A rateLimit lasts for three calls, which is longer than the adapter waits when it has another way.
	rateLimit
	// A lostResponse is one call that fails after it has taken effect.
	lostResponse
)

// failure is one way in which a method goes wrong.
type failure struct {
	name, method, code string
	nature             nature
	fault              fakechat.Fault
}

func failuresOf(method, code string) []failure {
	plain := failure{name: code, method: method, code: code, fault: fakechat.Fault{Code: code}}
	switch {
	case slices.Contains(badTokens, code):
		plain.nature = badToken
	case slices.Contains(outages, code), code == "external_channel_migrating":
		plain.nature = outage
	case slices.Contains(rateLimits, code), code == "rate_limited":
		plain.nature = rateLimit
	}
	variant := plain
	switch {
	case code == "ratelimited":
		variant.name, variant.fault = code+" with status 429", fakechat.Fault{Status: http.StatusTooManyRequests}
	// Slack says of these two that the call may have worked. An ephemeral message
	// cannot be read back, so there the adapter prefers a second copy to none.
	case (code == "internal_error" || code == "fatal_error") && method != "chat.postEphemeral":
		variant.name, variant.nature, variant.fault.Late = code+" after taking effect", lostResponse, true
	default:
		return []failure{plain}
	}
	return []failure{plain, variant}
}

func TestEveryDocumentedErrorEndsInAnAnswerOrAReport(t *testing.T) {
	folder := os.Getenv("ERRAND_VENDOR")
	if folder == "" {
		t.Skip("set ERRAND_VENDOR to the absolute path of a folder that holds slack/methods")
	}
	core := startCore(t)
	// The cases mostly wait, so far more run at once than t.Parallel would allow.
	var running errgroup.Group
	running.SetLimit(atOnce)
	defer running.Wait() //nolint:errcheck // the cases report through t
	for _, s := range scenarios {
		for _, method := range s.methods {
			for _, code := range documentedCodes(t, folder, method) {
				for _, f := range failuresOf(method, code) {
					running.Go(func() error {
						t.Run(method+"/"+s.name+"/"+f.name, func(t *testing.T) { core.newWorkspace(t, s, f).run() })
						return nil
					})
				}
			}
		}
	}
}

func hasScenario(method string) bool {
	return slices.ContainsFunc(scenarios, func(s scenario) bool { return slices.Contains(s.methods, method) })
}

// The adapter names the method of each call, for its rate limit. Events such as message.im look alike.
var (
	methodName = regexp.MustCompile(`"([a-z]+(?:\.[a-zA-Z]+)+)[" ]`)
	eventName  = regexp.MustCompile(`^message\.`)
)

func TestEveryMethodInTheAdapterHasAScenario(t *testing.T) {
	files, _ := filepath.Glob("../../adapters/slack/*.go") // the pattern is well formed
	named := map[string]bool{}
	for _, file := range files {
		if isTest, _ := filepath.Match("*_test.go", filepath.Base(file)); isTest {
			continue
		}
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range methodName.FindAllStringSubmatch(string(source), -1) {
			named[match[1]] = !eventName.MatchString(match[1])
		}
	}
	for method, isMethod := range named {
		if isMethod && !hasScenario(method) {
			t.Errorf("the adapter calls %s, which has no scenario", method)
		}
	}
	for _, s := range scenarios {
		for _, method := range s.methods {
			if !named[method] {
				t.Errorf("%s has a scenario, but was not found in the adapter", method)
			}
		}
	}
}
