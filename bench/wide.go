package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errandbot/errand/internal/localpg"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/rig"
)

const (
	// repeats is the number of runs behind each median, after one that is shown apart.
	repeats    = 5
	benchToken = "bench-token-0123456789-abcdefghijklmn"
)

// feature is one thing that people do with Errand.
type feature struct {
	name  string
	usual int
	unit  string
	time  timer
}

// timer does it once at a size, checks the outcome, and returns the time that a person would wait.
type timer func(ctx context.Context, w *workshop, size int) (time.Duration, error)

func (f feature) String() string { return f.name }

// workshop is Errand on Slack, with all that its features need.
type workshop struct {
	*stage
	// site serves pages, an HTTP action and an MCP server.
	site   *httptest.Server
	client *http.Client
	// embeddedDir is the data folder of commands that run without DATABASE_URL.
	embeddedDir string
	// logged counts the tool calls that fillLog has made.
	logged int
	// documents counts those that the bot can search.
	documents int
	followed  followed
	// greetings counts those in helpChannel.
	greetings                 int
	helpChannel, skillChannel fakechat.Place
	// thread has threadTurns turns, the last of them about the place threadEnd.
	thread      fakechat.Place
	threadTurns int
	threadEnd   string
	// hooks are the triggers that have not fired yet.
	hooks     []hook
	hooksURL  string
	hasPython bool
}

// errSkipped is the outcome of a feature that this machine cannot run.
var errSkipped = errors.New("skipped")

// survey times every feature at its usual size, then every one at ten times that.
func (l *lab) survey(ctx context.Context, features []feature) error {
	w := &workshop{site: httptest.NewServer(site())}
	defer w.site.Close()
	// Postgres does not run as root, so its user must be able to reach the folder.
	if err := os.Chmod(l.dir, 0o711); err != nil {
		return err
	}
	w.embeddedDir = filepath.Join(l.dir, "embedded")
	var err error
	w.stage, err = l.newStage(ctx, errandOnSlack, soleDatabase, channelCount, "BOT_CONFIG=serve.yaml", "BOT_API_TOKEN="+benchToken, "BOT_ADMIN_TOKEN="+benchToken,
		"BOT_EXTERNAL_LISTEN=127.0.0.1:0", "BOT_EXTERNAL_URL=https://errand.invalid")
	if err != nil {
		return err
	}
	if err = w.open(ctx); err == nil {
		err = w.timeAll(ctx, features)
	}
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if lingering := localpg.WaitStopped(stopping, w.embeddedDir); !errors.Is(lingering, fs.ErrNotExist) {
		err = errors.Join(err, lingering)
	}
	return w.close(err)
}

func (w *workshop) configure() error {
	w.people, w.helpChannel, w.skillChannel = w.addPeople(peopleCount), w.platform.AddChannel("help-desk"), w.platform.AddChannel("minutes")
	config := fmt.Sprintf(`
fetch: {allow: [127.0.0.1]}
mcp: [{name: wiki, url: "%[1]s/mcp", tools: [echo], read_only: [echo]}]
actions: [{name: lookup, description: Look up a record., method: GET, read_only: true, url: "%[1]s/records?id={{id}}", parameters: {id: {description: Which record}}}]
channels: {"slack:%[2]s": {answer: questions}, "slack:%[3]s": {skills: [skills]}}
triggers:`, w.site.URL, w.helpChannel.Channel, w.skillChannel.Channel)
	w.hooks = repeated(hookCount, func(i int) hook {
		name := fmt.Sprint("alerts-", i)
		return hook{name, w.platform.AddChannel(name)}
	})
	config += strings.Join(repeated(hookCount, func(i int) string { return w.hooks[i].config() }), "")
	return errors.Join(w.writeFile("serve.yaml", config), w.writeSkill(""))
}

// open starts the bot, warms it up, and signs in to its console.
func (w *workshop) open(ctx context.Context) error {
	w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
		if strings.Contains(request.LastHuman(), helpQuestion) {
			request.Tools = []string{"search_docs"} // or respond takes it for a request to summarise
		}
		return w.respond(request)
	})
	if err := w.configure(); err != nil {
		return err
	}
	if err := w.launch(ctx); err != nil {
		return err
	}
	if _, err := w.inSequence(ctx, warmUpTurns); err != nil {
		return err
	}
	listener, err := w.replicas[0].WaitOutput(ctx, regexp.MustCompile(`"external_listen":"([^"]+)"`))
	if err != nil {
		return err
	}
	w.hooksURL = "http://" + listener[1] + "/hooks/"
	schemas, err := rig.Command(ctx, w.home, w.env, w.binary, "tool", "list", "--schemas").CombinedOutput()
	w.hasPython = bytes.Contains(schemas, []byte(`"python"`))
	return errors.Join(check("bot tool list", schemas, "run_code", err), w.signIn(ctx))
}

// writeFile takes a path from the bot's working folder.
func (w *workshop) writeFile(name, content string) error {
	path := filepath.Join(w.home, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o600)
}

func (w *workshop) timeAll(ctx context.Context, features []feature) error {
	rows := table{{"Feature", "Usual size", "First run (ms)", "Usual (ms)", "Ten times (ms)", "Growth"}}
	for _, f := range features {
		rows = append(rows, []string{f.name, fmt.Sprint(f.usual, " ", f.unit), unmeasured, unmeasured, unmeasured, unmeasured})
	}
	var failures []error
	usual := make([]float64, len(features))
	for _, scale := range []int{1, 10} {
		for i, f := range features {
			log.Printf("%s, at %d× its usual size", f, scale)
			first, median, err := w.repeat(ctx, f, scale*f.usual)
			switch row := rows[i+1]; {
			case ctx.Err() != nil:
				return ctx.Err()
			case errors.Is(err, errSkipped):
				log.Printf("%s is %v", f, err)
				row[1] = errSkipped.Error()
			case err != nil:
				log.Printf("%s failed: %v", f, err)
				failures = append(failures, fmt.Errorf("%s failed at %d× its usual size: %w", f, scale, err))
			case scale == 1:
				usual[i], row[2], row[3] = median, figure(first), figure(median)
			case usual[i] > 0:
				row[4], row[5] = figure(median), fmt.Sprintf("%.1f×", median/usual[i])
			}
		}
	}
	rows.print(os.Stdout)
	fmt.Printf("Medians of %d runs after the first. Tools and files go through Slack; commands are timed from start to exit.\n", repeats)
	return errors.Join(failures...)
}

func (w *workshop) repeat(ctx context.Context, f feature, size int) (first, median float64, err error) {
	times := make([]time.Duration, 1+repeats)
	for i := range times {
		if times[i], err = f.time(ctx, w, size); err != nil {
			return 0, 0, err
		}
	}
	return milliseconds(times[0]), percentile(times[1:], 50), nil
}

func site() http.Handler {
	type words struct {
		Text string `json:"text"`
	}
	wiki := mcp.NewServer(&mcp.Implementation{Name: "wiki"}, nil)
	mcp.AddTool(wiki, &mcp.Tool{Name: "echo", Description: "Repeat a text."}, func(_ context.Context, _ *mcp.CallToolRequest, in words) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: in.Text}}}, nil, nil
	})
	mux := http.NewServeMux()
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return wiki }, nil))
	mux.Handle("/zoo/{tools}", mcp.NewStreamableHTTPHandler(zoo, nil))
	mux.HandleFunc("/records", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, prose(300)) })
	mux.HandleFunc("/article/{paragraphs}/", func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.PathValue("paragraphs")) // an empty page fails the feature's check
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, `<title>Report</title><nav><a href="/">Home</a></nav><article>`, paragraphs(n, "<p>%s</p>\n"), "</article>")
	})
	return mux
}

// zoo is an MCP server with as many tools as its address says. They are found, but never called.
func zoo(r *http.Request) *mcp.Server {
	n, _ := strconv.Atoi(r.PathValue("tools")) // with too few, the feature's check fails
	server := mcp.NewServer(&mcp.Implementation{Name: "zoo"}, nil)
	schema := json.RawMessage(`{"type":"object","properties":{"pen":{"type":"string"}}}`)
	for _, name := range append(repeated(max(n-1, 0), func(i int) string { return fmt.Sprint("clean_pen_", i) }), "count_pelicans") {
		server.AddTool(&mcp.Tool{Name: name, Description: prose(30), InputSchema: schema}, nil)
	}
	return server
}

func (w *workshop) signIn(ctx context.Context) error {
	jar, err := cookiejar.New(nil)
	if err != nil {
		return err
	}
	w.client = &http.Client{Jar: jar, Timeout: patience}
	_, err = w.request(ctx, "/admin/sign-in", formType, url.Values{"token": {benchToken}}.Encode(), "Sign out")
	return err
}

const formType = "application/x-www-form-urlencoded"

// request times a request to Errand. The response must hold want.
func (w *workshop) request(ctx context.Context, path, contentType, body, want string) (time.Duration, error) {
	start := time.Now()
	page, err := w.send(ctx, w.replicas[0].url+path, contentType, body)
	return time.Since(start), check(path, page, want, err)
}

// send makes a POST or, with no body, a GET.
func (w *workshop) send(ctx context.Context, address, contentType, body string) ([]byte, error) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("Authorization", "Bearer "+benchToken)
	response, err := w.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK && response.StatusCode != http.StatusAccepted {
		err = errors.New(response.Status)
	}
	return page, err
}

// database is where a command keeps its data.
type database bool

const (
	external database = false
	embedded database = true
)

// command times the program from start to exit. Its output must hold want.
// It has no bot.yaml, so it does not wait for the MCP server.
func (w *workshop) command(ctx context.Context, db database, want string, args ...string) (time.Duration, error) {
	env := []string{"BOT_CONFIG="}
	if db == embedded {
		env = append(env, "DATABASE_URL=", "BOT_DATA_DIR="+w.embeddedDir)
	}
	return w.execute(ctx, env, want, args)
}

// configured is a command with this bot.yaml.
func (w *workshop) configured(ctx context.Context, config, want string, args ...string) (time.Duration, error) {
	if err := w.writeFile("command.yaml", config); err != nil {
		return 0, err
	}
	return w.execute(ctx, []string{"BOT_CONFIG=command.yaml"}, want, args)
}

func (w *workshop) execute(ctx context.Context, env []string, want string, args []string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	start := time.Now()
	output, err := rig.Command(ctx, w.home, slices.Concat(w.env, env), w.binary, args...).CombinedOutput()
	return time.Since(start), check("bot "+args[0], output, want, err)
}

func check(what string, output []byte, want string, err error) error {
	if err == nil && !bytes.Contains(output, []byte(want)) {
		err = fmt.Errorf("%q is missing", want)
	}
	if err != nil {
		return fmt.Errorf("%s: %w\n%.500s", what, err, output)
	}
	return nil
}
