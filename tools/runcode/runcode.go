// Package runcode is the run_code tool. JavaScript runs in QuickJS, in a WebAssembly
// sandbox with no files, network or environment, and Python in package sandbox.
package runcode

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/errandbot/errand/internal/sandbox"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools"
	"github.com/errandbot/errand/tools/internal/export"
)

const (
	maxOutputBytes = 16_000
	// timeout also covers the first compilation, and fetching Python's inputs.
	timeout = 2 * time.Minute
)

// Options configure the tool.
type Options struct {
	// CacheDir keeps the compiled engine between processes. It is created on
	// first use; if empty, each process compiles the engine once.
	CacheDir string
	// Python, if set, is offered as well. It was opened with PythonLimits.
	Python *sandbox.Sandbox
}

type input struct {
	Code     string `json:"code"`
	Language string `json:"language,omitempty" enum:"javascript,python"`
}

// outcome is what code in either language left behind.
type outcome struct {
	printed string
	saved   []export.File
	// notes tell the model what it could not know from the rest.
	notes []string
}

type runner struct {
	engine func() (*engine, error)
	python *python
}

// New returns the tool. Its engine is compiled on first use.
func New(options Options) *tools.Tool {
	r := runner{engine: sync.OnceValues(func() (*engine, error) { return compile(options.CacheDir) })}
	if options.Python != nil {
		r.python = &python{sandbox: options.Python}
	}
	tool := tools.New(tools.Spec{
		Name:          "run_code",
		Description:   describe(options.Python),
		Effect:        tools.Read,
		Outside:       true, // it can print files and pages
		Timeout:       timeout,
		Memory:        128 << 20,
		Progress:      "Running code",
		ReplacesFiles: true,
	}, r.run)
	if r.python == nil {
		// The model is shown no language, but one that asks for Python all the same is told why not.
		type shown struct {
			Code string `json:"code"`
		}
		tool.Parameters = tools.New[shown](tool.Spec, nil).Parameters
	}
	return tool
}

func describe(python *sandbox.Sandbox) string {
	const globals = `tables [{name,columns,rows:[{column:string}]}] (whole CSVs, sheets), num("$1,200.50"), ` +
		`files [{name,text}], toolResults [{tool,text}], save("a.xlsx",rows).`
	if python == nil {
		return "Run JavaScript (no network or imports). Returns console.log output and the last expression. Globals: " + globals
	}
	packages := "stdlib only"
	if len(python.Installed) > 0 {
		packages = strings.Join(python.Installed, ", ")
	}
	return "Run code offline. JavaScript (default) has " + globals + " Python (" + packages + ") has files in in/; out/ is posted."
}

func (r runner) run(ctx context.Context, call tools.Call, in input) (tools.Result, error) {
	run, howToAnswer := r.runJavaScript, "console.log the result, or save(name, textOrRows)"
	if in.Language == "python" {
		if r.python == nil {
			return tools.Result{}, errors.New("this bot cannot run Python (`bot doctor` tells its admin why); write the code in JavaScript, and leave out language")
		}
		howToAnswer = "print the result, or save a file in out/"
		run = func(ctx context.Context, conversation tools.Conversation, code string) (outcome, error) {
			return r.python.run(ctx, conversation, call.Skills, code)
		}
	}
	o, err := run(ctx, call.Conversation, in.Code)
	if err == nil && o.printed == "" && len(o.saved) == 0 {
		err = errors.New("the code ran but gave no output; " + howToAnswer)
	}
	notes := strings.Join(o.notes, "\n")
	if err != nil {
		if o.printed != "" {
			notes = textutil.JoinFilled([]string{notes, "Output until then:", block(o.printed)}, "\n")
		}
		if notes != "" {
			err = fmt.Errorf("%w\n%s", err, notes)
		}
		return tools.Result{}, err
	}
	files, saved := export.Report(o.saved...)
	return tools.Result{Text: textutil.JoinFilled([]string{block(o.printed), saved, notes}, "\n"), Files: files}, nil
}

// block makes of output a Markdown code block that it cannot end.
func block(output string) string {
	if output == "" {
		return ""
	}
	if len(output) > maxOutputBytes {
		output = textutil.Shorten(output, maxOutputBytes) + fmt.Sprintf("\n[output cut at %d bytes; print less]", maxOutputBytes)
	}
	longest, run := 2, 0
	for _, char := range output {
		if run++; char != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + strings.TrimRight(output, "\n") + "\n" + fence
}
