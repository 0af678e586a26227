package terminal

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/term"

	"github.com/errandbot/errand/chat"
)

const (
	faint      = "\x1b[2m"
	normal     = "\x1b[0m"
	tabStop    = 8
	shownTasks = 5
)

var (
	// unprintable matches whole escape sequences, then any control but tab and
	// newline, and the marks that reorder text.
	unprintable = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]P^_][^\a\x1b\n]*(?:\a|\x1b\\)|[\x00-\x08\x0b-\x1f\x7f-\x{9f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)
	taskMarks   = map[chat.TaskState]string{chat.TaskRunning: "… ", chat.TaskDone: "✓ ", chat.TaskFailed: "✗ "}
)

// printable makes untrusted text safe to write to a terminal.
func printable(text string) string {
	return unprintable.ReplaceAllString(strings.ToValidUTF8(text, "\uFFFD"), "")
}

// terminalOf returns the descriptor of a stream that is a terminal.
func terminalOf(stream any) (fd int, ok bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// screen draws a changing answer, and redraws only from the first line that
// differs. The cursor rests at the end of the last line. A nil screen draws nothing.
type screen struct {
	out  io.Writer
	size func() (width, height int)
	// lines is what is on the screen.
	lines  []string
	latest chat.Draft
	status string
}

func newScreen(out io.Writer) *screen {
	fd, ok := terminalOf(out)
	if !ok {
		return nil
	}
	return &screen{out: out, size: func() (int, int) { return sizeOf(fd) }}
}

func sizeOf(fd int) (width, height int) {
	width, height, err := term.GetSize(fd)
	if err != nil || width == 0 {
		return 80, 24
	}
	return width, height
}

// draft shows the text so far and, while no words are coming, the tools at work.
func (s *screen) draft(draft chat.Draft) {
	if s == nil {
		return
	}
	s.latest = draft
	var footer []string
	if draft.Text == "" || slices.ContainsFunc(draft.Tasks, func(t chat.Task) bool { return t.State == chat.TaskRunning }) {
		for _, task := range draft.Tasks[max(len(draft.Tasks)-shownTasks, 0):] {
			footer = append(footer, taskMarks[task.State]+strings.Join(strings.Fields(printable(task.Title)), " "))
		}
	}
	if s.status != "" {
		footer = append(footer, s.status)
	} else if draft.Text == "" && footer == nil {
		footer = []string{"…"}
	}
	s.show(rendered(withoutOpenTable(draft.Text)), footer)
}

// setStatus adds a line under the draft until the turn ends.
func (s *screen) setStatus(status string) {
	if s != nil {
		s.status = status
		s.draft(s.latest)
	}
}

func (s *screen) show(text string, footer []string) {
	var lines []string
	if text != "" {
		lines = strings.Split(text, "\n")
	}
	for _, line := range footer {
		lines = append(lines, faint+line+normal)
	}
	last := len(s.lines) - 1
	same := 0
	for same < min(last, len(lines)-1) && lines[same] == s.lines[same] {
		same++
	}
	rest := strings.Join(lines[same:], "\n")
	switch {
	case last < 0:
	case same == last && s.status == "" && len(lines) > 0 && strings.HasPrefix(rest, s.lines[last]):
		rest = rest[len(s.lines[last]):]
	default:
		rest = s.rewind(same) + rest
	}
	s.lines = lines
	fmt.Fprint(s.out, rest)
}

// rewind erases from the start of a line down. What has scrolled away cannot be
// erased, so then the new text goes below the old.
func (s *screen) rewind(line int) string {
	width, height := s.size()
	up := -1
	for _, drawn := range s.lines[line:] {
		up += rowsOf(printable(drawn), width)
	}
	switch {
	case up >= height:
		return "\n\n"
	case up > 0:
		return fmt.Sprintf("\r\x1b[%dA\x1b[J", up)
	}
	return "\r\x1b[J"
}

// rowsOf counts the rows that a line takes once the terminal has wrapped it.
func rowsOf(line string, width int) int {
	rows, column := 1, 0
	for clusters := uniseg.NewGraphemes(line); clusters.Next(); {
		switch {
		case clusters.Str() == "\t":
			column = max(column, min(column+tabStop-column%tabStop, width-1))
		case column+clusters.Width() > width:
			rows, column = rows+1, clusters.Width()
		default:
			column += clusters.Width()
		}
	}
	return rows
}

// erase makes room for other output. The next draft is drawn afresh.
func (s *screen) erase() {
	if s != nil && len(s.lines) > 0 {
		s.show("", nil)
	}
}

// leave keeps what is shown, and moves to a new line.
func (s *screen) leave() {
	if s == nil {
		return
	}
	if len(s.lines) > 0 {
		fmt.Fprintln(s.out)
	}
	s.lines, s.latest, s.status = nil, chat.Draft{}, ""
}
