package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools"
)

const (
	maxFiles = 10
	// What Slack and Discord both accept.
	maxFileBytes = 8 << 20
)

// The SDKs' codes for a timeout, a closing connection and a failed transport,
// none of which is a server's verdict on a call.
var transportCodes = []int64{-32001, -32003, -32004, -32005}

var imageExtensions = map[string]string{"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp"}

// call sends a call a second time, on a new session, only when the server
// certainly did not take it the first time.
func (l *link) call(ctx context.Context, _ tools.Call, params *sdk.CallToolParams, effect tools.Effect) (tools.Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.life, cancel)()

	var stale *session
	for {
		state := l.settled(ctx, stale)
		if state.session == nil {
			return tools.Result{}, fmt.Errorf("MCP server %s is not available, so the tool did not run: %w", l.server.Name, cmp.Or(state.err, ctx.Err()))
		}
		var sent receipt
		result, err := l.send(ctx, state.session, params, &sent)
		if err == nil {
			return convert(result, redact.Redactor{})
		}
		failure := fmt.Errorf("MCP server %s: %w", l.server.Name, plain(err))
		switch {
		case effect == tools.Write && sent.inDoubt(err):
			return tools.Result{}, fmt.Errorf("%w: %w", tools.ErrOutcomeUnknown, failure)
		case sent.taken.Load(), sent.refused.Load(), stale != nil, ctx.Err() != nil:
			return tools.Result{}, failure
		}
		stale = state.session
		stale.drop(failure)
	}
}

// inDoubt reports whether a call that failed may still have had its effect.
func (r *receipt) inDoubt(err error) bool {
	verdict, answered := errors.AsType[*jsonrpc.Error](err)
	return r.taken.Load() && (!answered || slices.Contains(transportCodes, verdict.Code))
}

func (l *link) send(ctx context.Context, session *session, params *sdk.CallToolParams, sent *receipt) (*sdk.CallToolResult, error) {
	if err := cmp.Or(ctx.Err(), context.Cause(session.alive)); err != nil {
		return nil, err
	}
	// A pipe gives no sign of what the other end has read.
	sent.taken.Store(l.server.Command != "")
	result, err := session.CallTool(sent.attach(ctx), params)
	if errors.Is(err, io.EOF) && l.server.Command != "" || errors.Is(err, sdk.ErrConnectionClosed) {
		// At once, so that the next call waits for a new session and is not left in doubt too.
		session.drop(plain(err))
	}
	return result, err
}

// convert removes the secrets of a sign-in, which a server may echo.
func convert(from *sdk.CallToolResult, secrets redact.Redactor) (tools.Result, error) {
	var result tools.Result
	var parts, texts []string
	for _, content := range from.Content {
		switch content := content.(type) {
		case *sdk.TextContent:
			parts, texts = append(parts, content.Text), append(texts, content.Text)
		case *sdk.ImageContent:
			parts = append(parts, attach(&result, content.MIMEType, content.Data))
		case *sdk.ResourceLink:
			parts = append(parts, fmt.Sprintf("[Resource %s: %s]", content.Name, content.URI))
		case *sdk.EmbeddedResource:
			if resource := content.Resource; resource != nil && len(resource.Blob) > 0 && !strings.HasPrefix(resource.MIMEType, "text/") {
				parts = append(parts, attach(&result, resource.MIMEType, resource.Blob))
			} else if resource != nil {
				parts = append(parts, resource.Text+string(resource.Blob))
			}
		default:
			parts = append(parts, "[Content that is neither text nor an image was left out.]")
		}
	}
	if from.StructuredContent != nil {
		structured, err := json.Marshal(from.StructuredContent)
		if err != nil {
			return tools.Result{}, err
		}
		if !isRepeated(structured, texts) {
			parts = append(parts, string(structured))
		}
	}
	text := secrets.String(strings.Join(parts, "\n\n"))
	if slices.ContainsFunc(result.Files, func(file chat.File) bool { return secrets.FindsIn(file.Data) }) {
		result.Files, text = nil, text+"\n\n[The images will not be posted after all: one holds a secret.]"
	}
	if from.IsError {
		return tools.Result{}, errors.New(cmp.Or(textutil.Shorten(text, tools.DefaultShownBytes), "the tool failed and gave no reason"))
	}
	result.Text = cmp.Or(text, "The tool ran and returned nothing.")
	return result, nil
}

// isRepeated reports whether a result's texts hold all of its structured content.
func isRepeated(encoded []byte, texts []string) bool {
	var structured any
	if json.Unmarshal(encoded, &structured) != nil {
		return false
	}
	spells := func(text string, value any) bool {
		var decoded any
		return value == any(text) || json.Unmarshal([]byte(text), &decoded) == nil && reflect.DeepEqual(decoded, value)
	}
	holds := func(value any) bool {
		items, _ := value.([]any)
		return slices.ContainsFunc(texts, func(text string) bool { return spells(text, value) }) ||
			len(items) > 0 && slices.EqualFunc(texts, items, spells)
	}
	// Python's servers wrap what is not an object in "result", and the reference servers wrap their text in "content".
	fields, _ := structured.(map[string]any)
	for _, wrapper := range []string{"result", "content"} {
		if wrapped, ok := fields[wrapper]; ok && len(fields) == 1 && holds(wrapped) {
			return true
		}
	}
	return holds(structured)
}

// attach adds an image to a result, and returns what to tell the model in its place.
func attach(result *tools.Result, mediaType string, data []byte) string {
	extension, isImage := imageExtensions[mediaType]
	if !isImage || len(data) > maxFileBytes || len(result.Files) == maxFiles {
		return fmt.Sprintf("[A file (%s, %d bytes) was left out: only %d images of up to %d MB are posted.]", mediaType, len(data), maxFiles, maxFileBytes>>20)
	}
	name := fmt.Sprintf("image-%d%s", len(result.Files)+1, extension)
	result.Files = append(result.Files, chat.File{Name: name, MediaType: mediaType, Data: data})
	return fmt.Sprintf("[%s will be posted with the answer.]", name)
}
