// Package tools defines what a tool is: a typed Go function with a schema and
// an effect. Each built-in tool has its own package below this one.
package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/skill"
	"github.com/errandbot/errand/internal/source"
	"github.com/errandbot/errand/internal/store"
)

// Effect says what running a tool changes, and so how carefully it is run.
type Effect string

const (
	// Read changes nothing: it runs unasked, in parallel, and may be repeated.
	Read Effect = "read"
	// Local changes Errand's own database, in the transaction that records its
	// result. It needs approval once the conversation holds outside content.
	Local Effect = "local"
	// Write changes something elsewhere: it needs approval and is never repeated.
	Write Effect = "write"
)

// ErrOutcomeUnknown is wrapped by a write that was sent but not confirmed.
var ErrOutcomeUnknown = errors.New("it may or may not have taken effect")

// Account is a sign-in at a server: each asker's own if Personal, and otherwise one that all share.
type Account struct {
	Server   string
	Personal bool
}

// ErrSignIn is wrapped when a call had no effect, and needs its asker to sign in to their personal account first, or again.
var ErrSignIn = errors.New("a sign-in is needed")

// DefaultTimeout limits a tool whose Spec sets no limit.
const DefaultTimeout = 30 * time.Second

// DefaultShownBytes is how much of a result the model gets at once. The rest is kept as a source, for read and for code.
const DefaultShownBytes = 24_000

// A call may return MaxFiles files, of MaxFileBytes in all.
const (
	MaxFiles     = 10
	MaxFileBytes = 20 << 20
)

// ErrUnreadable is wrapped when a thread's file could not be made sense of.
var ErrUnreadable = errors.New("the file has no content")

// Spec describes a tool.
type Spec struct {
	Name string
	// Description is sent with every request to the model, so keep it short.
	Description string
	Effect      Effect
	// Outside marks a tool whose results hold text that others wrote.
	Outside bool
	// Personal marks a tool whose results depend on who asks, so that nobody else is shown them later.
	Personal bool
	// AskersOwn marks a local tool that keeps something for the asker alone, and nothing for the room. Others are not shown its calls.
	AskersOwn bool
	// Account, if it has a server, is the sign-in that the tool acts through.
	Account Account
	// Group, if not empty, names where the tool comes from, such as an MCP server. Such tools are
	// loaded on demand when there are many. Instructions are what that source says about all its tools.
	Group, Instructions string
	Timeout             time.Duration
	// Progress is shown while the tool runs, such as "Searching the web".
	Progress string
	// Subject names the string argument to show after Progress.
	Subject string
	// Memory is how many bytes a call may need, if that is much. The gate reserves them before the time limit starts.
	Memory int64
	// ReplacesFiles says that the model names the tool's files, so one takes the place of the turn's earlier file of that name.
	ReplacesFiles bool
	// ShownBytes, if more than DefaultShownBytes, takes its place.
	ShownBytes int
	// Available, if set, says where the tool can work. Elsewhere it is not offered.
	Available func(chat.Traits) bool
	// Useful, if set, spares requests the tool's schema while it has nothing to work on.
	Useful func(Stock) bool
	// Instead, if set, returns the tools that this one leads to. They are offered where the policy denies this one.
	Instead func() []*Tool
}

// Stock says what there is for tools to work on.
type Stock struct{ Notes, Documents bool }

// Call is who asks for a tool, and where. It comes from the platform, never
// from the model, so a tool scopes its data by it.
type Call struct {
	chat.Question
	// Now is the current time in the asker's zone.
	Now time.Time
	// Key is the same on every attempt at this call, and on no other call.
	Key string
	// AfterOutsideContent says that a model made the call after reading text from outside the team.
	AfterOutsideContent bool
	// AfterOthers says that it had read that, or any other person's words.
	AfterOthers bool
	// Skills are the room's.
	Skills       skill.Set
	Conversation Conversation
	// Store is the database. For a local call it is the transaction that records the result.
	Store *store.Store
	// Loadable returns the tools with a Group that the asker may use here.
	Loadable func() []*Tool
}

// Conversation is what a tool may see of the thread it runs in.
type Conversation interface {
	// Offered reports whether a person wrote this URL, a search returned it, or it stood whole in a page or a document.
	Offered(url string) bool
	// Sources lists those that the asker may see: files, long messages, then whole results, each oldest first.
	Sources(ctx context.Context) ([]Listed, error)
	// Open returns a source by its name or, for a page, its URL.
	Open(ctx context.Context, name string) (source.Source, error)
	// Original returns a file as it was sent or saved, even one that Open cannot make sense of, and any other source's text.
	Original(ctx context.Context, name string) ([]byte, error)
	// Results returns those of the tool results in the prompt that the asker may see, whole and oldest first.
	Results(ctx context.Context) ([]Earlier, error)
}

// Listed is a source that has not been opened.
type Listed struct {
	Name string
	// IsFile tells what was attached or saved from a long message or a result.
	IsFile        bool
	MayHaveTables bool
}

// Earlier is the result of an earlier call.
type Earlier struct {
	Tool string `json:"tool"`
	Text string `json:"text"`
}

// Result is what a tool returns.
type Result struct {
	// Text goes to the model or, after a command, to the person: write Markdown
	// that both can read.
	Text string `json:"text"`
	// Tables are those that Text holds, for code.
	Tables []source.Table `json:"-"`
	// Address is the URL of the page that Text is.
	Address string `json:"address,omitempty"`
	// Page says that Text is from a page or a document, which the model had no hand in. Its links open without approval.
	Page bool `json:"page,omitempty"`
	// Skill says that Text is from a skill, which the model may follow.
	Skill bool `json:"skill,omitempty"`
	// Cut says what is missing from Text and why. The model and the asker are both told.
	Cut string `json:"cut,omitempty"`
	// PartOf names the thread's source that Text is a part of, and Image one whose pictures the model is to see.
	PartOf string `json:"-"`
	Image  string `json:"image,omitempty"`
	// Sources are listed under the answer, by code, if it uses them.
	Sources []Source `json:"sources,omitempty"`
	// Credit is a Markdown line that the data's licence demands under the answer.
	Credit string `json:"credit,omitempty"`
	// Notice is a Markdown line that code puts under the answer, for what must not depend on the model's telling.
	Notice string `json:"notice,omitempty"`
	// Files are posted with the answer, and become sources of the thread.
	Files []chat.File `json:"files,omitempty"`
	// Loads names tools to offer from now on, the best first.
	Loads []string `json:"loads,omitempty"`
	// Provenance has what only the tool knows: the collections and chat messages
	// that Text comes from, and whether it is personal or outside content. The gate adds the rest.
	Provenance chat.Provenance `json:"provenance"`
}

// Source is where part of a result came from. A document has no URL.
type Source struct {
	Title string `json:"title"`
	URL   string `json:"url,omitempty"`
}

// Cautious is implemented by the input of a tool when some of its calls
// need approval whatever its effect.
type Cautious interface {
	// NeedsApproval returns the reason to show the approver, or "" for none.
	NeedsApproval(call Call) string
}

// Mixed is implemented by the input of a local tool when some of its calls only read.
type Mixed interface {
	ReadOnly() bool
}

// Mild is implemented by the input of a local tool when some of its calls can do no more than the answer itself.
// Those need no approval after outside content.
type Mild interface {
	Harmless() bool
}

// Func is the body of a tool. Its error goes to the model and may be shown to
// the person, so it says what went wrong and what would fix it.
type Func[In any] func(ctx context.Context, call Call, in In) (Result, error)

// Tool is a tool that is ready to be offered to a model.
type Tool struct {
	Spec
	// Parameters is the JSON Schema of the arguments, as a model is shown it.
	Parameters json.RawMessage

	schema *jsonschema.Resolved
	bind   func(arguments json.RawMessage) (Invocation, error)
}

// Invocation is a tool with checked arguments.
type Invocation struct {
	// Arguments are what the tool will get, after coercion.
	Arguments json.RawMessage
	// Effect is that of this call: the tool's, unless its input is Mixed.
	Effect Effect
	// Harmless is Mild.Harmless.
	Harmless bool
	// Title describes the call in a line of progress.
	Title string
	// NeedsApproval is Cautious.NeedsApproval; it is never nil.
	NeedsApproval func(Call) string
	// Run runs the tool. Only the gate may call it, once the audit row is committed.
	Run func(ctx context.Context, call Call) (Result, error)
}

// New makes a tool whose schema comes from its input struct: `json` tags name
// the arguments, `omitempty` makes one optional, a `jsonschema` tag describes
// it and an `enum:"a,b"` tag lists its values. It panics on a type that has no
// schema, which is a mistake in the program.
func New[In any](spec Spec, run Func[In]) *Tool {
	schema, err := schemaOf[In]()
	if err != nil {
		panic(fmt.Sprintf("tool %s: %v", spec.Name, err))
	}
	tool, err := NewWithSchema(spec, schema, run)
	if err != nil {
		panic(err)
	}
	// Every request would pay for saying this of each tool. An unknown argument is refused all the same.
	tool.Parameters = bytes.ReplaceAll(tool.Parameters, []byte(`,"additionalProperties":false`), nil)
	return tool
}

// NewWithSchema makes a tool whose schema is known only at run time. In is
// usually json.RawMessage.
func NewWithSchema[In any](spec Spec, schema *jsonschema.Schema, run Func[In]) (*Tool, error) {
	if !validName.MatchString(spec.Name) {
		return nil, fmt.Errorf("tool name %q must be 1 to 64 letters, digits, dashes or underscores", spec.Name)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("tool %s: schema: %w", spec.Name, err)
	}
	if isCircular(schema) {
		return nil, fmt.Errorf("tool %s: its schema refers to itself in a circle, so no arguments can be checked", spec.Name)
	}
	parameters, err := forModel(schema)
	if err != nil {
		return nil, fmt.Errorf("tool %s: schema: %w", spec.Name, err)
	}
	spec.Effect = cmp.Or(spec.Effect, Write)
	spec.Timeout = cmp.Or(spec.Timeout, DefaultTimeout)
	spec.Progress = cmp.Or(spec.Progress, "Running "+spec.Name)

	bind := func(arguments json.RawMessage) (Invocation, error) {
		var in In
		if err := json.Unmarshal(arguments, &in); err != nil {
			return Invocation{}, err
		}
		invocation := Invocation{
			Arguments:     arguments,
			Effect:        spec.Effect,
			NeedsApproval: func(Call) string { return "" },
			Run:           func(ctx context.Context, call Call) (Result, error) { return run(ctx, call, in) },
		}
		if cautious, ok := any(in).(Cautious); ok {
			invocation.NeedsApproval = cautious.NeedsApproval
		}
		if mixed, ok := any(in).(Mixed); ok && mixed.ReadOnly() {
			invocation.Effect = Read
		}
		if mild, ok := any(in).(Mild); ok {
			invocation.Harmless = mild.Harmless()
		}
		return invocation, nil
	}
	return &Tool{Spec: spec, Parameters: parameters, schema: resolved, bind: bind}, nil
}
