package runcode

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/sandbox"
	"github.com/errandbot/errand/internal/skill"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools"
	"github.com/errandbot/errand/tools/internal/export"
)

// PythonLimits returns the limits of a run of Python.
func PythonLimits() sandbox.Limits {
	return sandbox.Limits{
		Time: time.Minute, MemoryBytes: 1 << 30, Threads: 64,
		DiskBytes: maxInputBytes + 120<<20, DiskFiles: 5000,
		OutputBytes: maxOutputBytes + 1, SavedFiles: tools.MaxFiles, SavedBytes: tools.MaxFileBytes,
	}
}

var mayPlot = regexp.MustCompile(`matplotlib|seaborn|\.(?:plot|hist|boxplot)\b`)

type python struct {
	sandbox *sandbox.Sandbox
	fonts   atomic.Pointer[[]chat.File]
}

func (p *python) run(ctx context.Context, conversation tools.Conversation, skills skill.Set, code string) (outcome, error) {
	var fonts []chat.File
	if mayPlot.MatchString(code) {
		fonts = p.fontList(ctx)
	}
	in := inputs{conversation: conversation}
	var skillNotes []string
	ran, err := p.sandbox.Run(ctx, sandbox.Job{Code: code, Prepare: func(write func(string, []byte) error) (err error) {
		for _, file := range fonts {
			if err := write(path.Join(sandbox.MatplotlibDir, file.Name), file.Data); err != nil {
				return err
			}
		}
		if skillNotes, err = copySkills(skills, code, write); err != nil {
			return err
		}
		return in.copy(ctx, code, write)
	}})

	o := outcome{printed: ran.Output, notes: append(in.notes(), skillNotes...)}
	if err != nil {
		if strings.Contains(err.Error(), "ModuleNotFoundError") {
			o.notes = append(o.notes, "Nothing can be installed; use the packages that this tool's description names, or JavaScript.")
		}
		if strings.Contains(err.Error(), "FileNotFoundError") || strings.Contains(err.Error(), "NameError") {
			if o.notes = append(o.notes, in.hint()); len(skills) > 0 {
				o.notes = append(o.notes, "The files of a skill that the code names are in skills/NAME/. If a script opens them by relative paths, os.chdir there first; in/ is then ../../in/.")
			}
		}
		return o, err
	}
	taken := names{}
	for _, saved := range ran.Saved {
		if len(saved.Data) == 0 {
			o.notes = append(o.notes, fmt.Sprintf("%q is empty, and is not posted.", saved.Name))
			continue
		}
		file := export.Bytes(taken.unique(export.BaseName(saved.Name)), saved.Data)
		if export.Extension(file.Name) == ".csv" {
			file = export.GuardCSV(file)
		}
		o.saved = append(o.saved, file)
	}
	if len(ran.Ignored) > 0 {
		o.notes = append(o.notes, "Only regular files in out/ are posted, and not "+list(ran.Ignored))
	}
	return o, nil
}

// fontList spares each plot the second or more that matplotlib takes to list the fonts.
// It comes from a run of its own, since a model's code could hide one thread's data in it for another.
func (p *python) fontList(ctx context.Context) []chat.File {
	if fonts := p.fonts.Load(); fonts != nil {
		return *fonts
	}
	ran, err := p.sandbox.Run(ctx, sandbox.Job{Code: "import os\nos.environ['MPLCONFIGDIR'] = 'out'\nimport matplotlib.font_manager"})
	if err == nil {
		p.fonts.Store(&ran.Saved)
	}
	return ran.Saved
}

func list(names []string) string { return textutil.Shorten(fmt.Sprintf("%q", names), maxErrorBytes) }
