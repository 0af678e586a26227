package review

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/errandbot/errand/internal/audit"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
)

// Format is a kind of export, named by its file extension.
type Format string

// The formats of an export.
const (
	CSV       Format = "csv"
	JSONLines Format = "jsonl"
)

// Export records who asked, and then streams the calls that match, newest first.
func Export(ctx context.Context, st *store.Store, log *audit.Log, w io.Writer, format Format, filter Filter, actor string) error {
	if format != CSV && format != JSONLines {
		return fmt.Errorf("there is no format %q: use %s or %s", format, CSV, JSONLines)
	}
	if err := filter.Check(); err != nil {
		return err
	}
	direct := "without"
	if filter.ShowDirect {
		direct = "with"
	}
	detail := fmt.Sprintf("%s, as %s, %s the content of direct messages", filter.Describe("calls"), format, direct)
	if err := log.Record(ctx, store.Event{Actor: actor, Action: "export", Detail: detail}); err != nil {
		return err
	}
	return Write(w, format, Find(ctx, st, filter))
}

// Write writes calls in a format. No control character gets out as it is, but for tabs and line feeds in CSV.
func Write(w io.Writer, format Format, calls iter.Seq2[Call, error]) error {
	out := bufio.NewWriterSize(w, 64<<10)
	appendRecord := appendJSON
	if format == CSV {
		appendRecord = appendCSV
		_, _ = out.WriteString(csvHeader) // A bufio.Writer repeats its error.
	}
	for call, err := range calls {
		if err != nil {
			return err
		}
		line, err := appendRecord(out.AvailableBuffer(), recordOf(call))
		if err != nil {
			return fmt.Errorf("call %d: %w", call.ID, err)
		}
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

type record struct {
	ID          int64   `json:"id"`
	Time        string  `json:"time"`
	Turn        int64   `json:"turn"`
	Platform    string  `json:"platform"`
	Workspace   string  `json:"workspace"`
	Channel     string  `json:"channel"`
	ChannelName string  `json:"channel_name"`
	Direct      bool    `json:"direct"`
	User        string  `json:"user"`
	UserName    string  `json:"user_name"`
	Model       string  `json:"model"`
	Tool        string  `json:"tool"`
	Effect      string  `json:"effect"`
	Arguments   string  `json:"arguments"`
	Result      string  `json:"result"`
	Status      string  `json:"status"`
	DurationMS  float64 `json:"duration_ms"`
	Decider     string  `json:"decided_by"`
	DeciderName string  `json:"decided_by_name"`
	Decided     string  `json:"decided_at"`
	Finished    string  `json:"finished_at"`
	// Content is "shown", "hidden" or "erased".
	Content string `json:"content"`
	Account string `json:"account"`
}

const csvHeader = "id,time,turn,platform,workspace,channel,channel_name,direct,user,user_name,model,tool,effect," +
	"arguments,result,status,duration_ms,decided_by,decided_by_name,decided_at,finished_at,content,account\r\n"

func recordOf(c Call) record {
	content := "shown"
	if c.Hidden {
		content = "hidden"
	} else if c.Erased() {
		content = "erased"
	}
	return record{
		c.ID, stamp(&c.Started), c.Turn, c.Platform, c.Workspace, c.Channel, c.ChannelName, c.Direct, c.User, c.UserName, c.Model, c.Tool, c.Effect,
		c.Arguments, c.Result, string(c.Status), c.DurationMS, c.Decider, c.DeciderName, stamp(c.Decided), stamp(c.Finished), content, c.Account,
	}
}

func stamp(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

func appendJSON(line []byte, r record) ([]byte, error) {
	encoded, err := json.Marshal(r)
	// The encoder lets DEL, the C1 controls and changes of direction through.
	return append(append(line, textutil.Printable(string(encoded))...), '\n'), err
}

func appendCSV(line []byte, r record) ([]byte, error) {
	return AppendCSV(line,
		strconv.FormatInt(r.ID, 10), r.Time, strconv.FormatInt(r.Turn, 10), r.Platform, r.Workspace, r.Channel, r.ChannelName,
		strconv.FormatBool(r.Direct), r.User, r.UserName, r.Model, r.Tool, r.Effect, r.Arguments, r.Result, r.Status,
		strconv.FormatFloat(r.DurationMS, 'f', -1, 64), r.Decider, r.DeciderName, r.Decided, r.Finished, r.Content, r.Account,
	), nil
}

// AppendCSV adds a row in which no cell is a formula. It quotes them all, so that none comes apart where the separator is a semicolon or a tab.
func AppendCSV(line []byte, cells ...string) []byte {
	for i, cell := range cells {
		if i > 0 {
			line = append(line, ',')
		}
		line = append(line, '"')
		if startsFormula(cell) {
			line = append(line, '\'')
		}
		line = append(append(line, strings.ReplaceAll(textutil.Printable(cell), `"`, `""`)...), '"')
	}
	return append(line, "\r\n"...)
}

func startsFormula(cell string) bool {
	for _, r := range cell {
		if unicode.IsGraphic(r) && !unicode.IsSpace(r) {
			return strings.ContainsRune("=+-@＝＋－＠", r)
		}
	}
	return false
}
