package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/sandbox"
	"github.com/errandbot/errand/tools/runcode"
)

var errPythonOff = errors.New("BOT_PYTHON is off")

func (e *environment) openPython() (*sandbox.Sandbox, error) {
	if e.config.Python == "" {
		return nil, errPythonOff
	}
	return sandbox.Open(e.ctx, sandbox.Options{
		Python: e.config.Python, Private: e.config.Private, CacheDir: e.cacheDir(), Limits: runcode.PythonLimits(),
	})
}

// python opens the sandbox once, or waits for preparePython to have done so.
func (e *environment) python() (*sandbox.Sandbox, error) {
	if e.sandbox == nil {
		e.sandbox = sync.OnceValues(e.openPython)
	}
	return e.sandbox()
}

// preparePython runs the sandbox's self-test while the database is being opened, which takes about as long.
// The first start leaves it until later, so that the test can try to see the data folder that is made meanwhile.
func (e *environment) preparePython() {
	if _, err := os.Stat(e.cacheDir()); err == nil {
		e.sandbox = sync.OnceValues(e.openPython)
		e.inBackground(func(context.Context) { _, _ = e.sandbox() }) // python returns the outcome
	}
}

// checkPython never fails the check-up, since JavaScript serves without it.
func (d *doctor) checkPython() chat.Check {
	sandbox.ClearCache(d.cacheDir())
	python, err := d.openPython()
	check := chat.Check{Name: "python", Optional: true}
	if err != nil {
		check.Detail = "not offered, so code runs as JavaScript: " + err.Error()
	}
	switch {
	case errors.Is(err, errPythonOff), errors.Is(err, sandbox.ErrUnsupported):
	case errors.Is(err, sandbox.ErrMissing):
		check.Fix = "Run `sudo apt install bubblewrap python3 python3-pandas python3-matplotlib python3-openpyxl` (on Fedora, dnf), and check BOT_PYTHON if it is set."
	case err != nil:
		check.Fix = "The sandbox needs bubblewrap 0.7 or later and the right to make user namespaces, which Docker and Ubuntu 24.04 withhold. See docs/code.md."
	default:
		check.Detail = fmt.Sprintf("%s at %s, with %s; its sandbox holds", python.Version, python.Executable(),
			strings.Join(append([]string{"the standard library"}, python.Installed...), ", "))
		if len(python.Missing) > 0 {
			check.Fix = fmt.Sprintf("For sheets and plots, run `%s -m pip install %s`", python.Executable(), strings.Join(python.Missing, " "))
			if strings.HasPrefix(python.Executable(), "/usr/bin/") {
				check.Fix = "For sheets and plots, run `sudo apt install python3-" + strings.Join(python.Missing, " python3-") + "`"
			}
			check.Fix += ", and restart the bot."
		}
	}
	return check
}
