package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/errandbot/errand/internal/audit"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/review"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
)

type auditCmd struct {
	List   auditListCmd   `cmd:"" help:"List tool calls, newest first."`
	Show   auditShowCmd   `cmd:"" help:"Print one tool call in full."`
	Export auditExportCmd `cmd:"" help:"Write tool calls to standard output as CSV or JSON Lines. This is recorded."`
	Verify auditVerifyCmd `cmd:"" help:"Check that no row of the audit log was changed, removed or inserted."`
	Rekey  auditRekeyCmd  `cmd:"" help:"Sign the audit log with the key that is now configured. This is recorded."`
}

type callFilter struct {
	Tool     []string `help:"Only these tools, by name or by a word of it." placeholder:"NAME"`
	User     []string `help:"Only these people, by ID or name." placeholder:"WHO"`
	Approver []string `help:"Only calls that these people approved or denied." placeholder:"WHO"`
	Channel  []string `help:"Only these channels, by ID or name." placeholder:"NAME"`
	Platform []string `help:"Only slack, discord, terminal or api." placeholder:"NAME"`
	Status   []string `help:"Only these statuses, such as ok, error, refused or denied." placeholder:"STATUS"`
	Search   string   `help:"Only calls with these whole words in their arguments or result." placeholder:"WORDS"`
	Since    string   `help:"From an age (2h, 7d), a date (2027-01-31) or a time (2027-01-31T14:00)." placeholder:"WHEN"`
	Until    string   `help:"Up to an age or a time, or through a date." placeholder:"WHEN"`
}

func (f callFilter) parse(zone *time.Location, showDirect bool) (review.Filter, error) {
	now := time.Now().In(zone)
	since, badSince := clock.ParseSince(f.Since, now)
	until, badUntil := clock.ParseUntil(f.Until, now)
	list := func(values []string) string { return strings.Join(values, ",") }
	filter := review.Filter{
		Platform: list(f.Platform), Channel: list(f.Channel), User: list(f.User), Approver: list(f.Approver), Tool: list(f.Tool), Status: list(f.Status),
		Words: f.Search, Since: since, Until: until, ShowDirect: showDirect,
	}
	return filter, cmp.Or(badSince, badUntil, filter.Check())
}

type auditListCmd struct {
	Filter callFilter `embed:""`
	Limit  *uint      `help:"Print at most this many calls; 0 for all. Default: 50 in a table, all as JSON." placeholder:"N"`
	JSON   bool       `help:"Print one JSON object a line."`
}

// Run shows what came from direct messages too: whoever can run it can read the database.
func (c *auditListCmd) Run(env *environment) error {
	filter, err := c.Filter.parse(env.config.TimeZone, true)
	if err != nil {
		return err
	}
	st, err := env.openStore()
	if err != nil {
		return err
	}
	var (
		limit, listed uint
		cut           bool
	)
	if c.Limit != nil {
		limit = *c.Limit
	} else if !c.JSON { // A script would take the first page for the whole log.
		limit = 50
	}
	calls := func(yield func(review.Call, error) bool) {
		for call, err := range review.Find(env.ctx, st, filter) {
			if cut = err == nil && limit > 0 && listed == limit; cut || !yield(call, err) {
				return
			}
			listed++
		}
	}
	if c.JSON {
		err = review.Write(env.stdout, review.JSONLines, calls)
	} else {
		err = printCalls(env.stdout, calls, env.config.TimeZone)
	}
	if cut {
		fmt.Fprintf(env.stderr, "These are the newest %d. --limit 0 lists them all.\n", listed)
	} else if err == nil && listed == 0 && !c.JSON {
		fmt.Fprintln(env.stderr, "No calls match.")
	}
	return err
}

func printCalls(w io.Writer, calls iter.Seq2[review.Call, error], zone *time.Location) error {
	// A tabwriter holds every row until it is flushed.
	const rowsAligned = 1000

	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	rows := 0
	for call, err := range calls {
		if err != nil {
			return err
		}
		if rows == 0 {
			fmt.Fprintln(table, "ID\tTIME\tUSER\tCHANNEL\tTOOL\tSTATUS\tTOOK\tARGUMENTS")
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\t%.0f ms\t%s\n", call.ID, call.Started.In(zone).Format(time.DateTime),
			textutil.Excerpt(cmp.Or(call.UserName, call.User), 20), textutil.Excerpt(cmp.Or(call.ChannelName, call.Channel), 20),
			textutil.Excerpt(call.Tool, 30), call.Status, call.DurationMS, textutil.Excerpt(orErased(call, call.Arguments), 60))
		if rows++; rows%rowsAligned == 0 {
			if err := table.Flush(); err != nil {
				return err
			}
		}
	}
	return table.Flush()
}

func orErased(call review.Call, content string) string {
	if call.Erased() {
		return "(erased)"
	}
	return content
}

type auditShowCmd struct {
	ID   int64 `arg:"" help:"The call's ID, from the list."`
	JSON bool  `help:"Print a JSON object."`
}

func (c *auditShowCmd) Run(env *environment) error {
	st, err := env.openStore()
	if err != nil {
		return err
	}
	found, err := st.Calls(env.ctx, c.ID)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return fmt.Errorf("there is no call %d: `bot audit list` shows the IDs", c.ID)
	}
	call := review.Show(found[0], true)
	if c.JSON {
		return review.Write(env.stdout, review.JSONLines, func(yield func(review.Call, error) bool) { yield(call, nil) })
	}

	var out strings.Builder
	// Later lines are indented, so that no text can pass for another field.
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&out, "%-11s%s\n", name, strings.ReplaceAll(textutil.Printable(value), "\n", "\n"+strings.Repeat(" ", 11)))
		}
	}
	field("Call", fmt.Sprintf("%d, in turn %d", call.ID, call.Turn))
	field("Started", localTime(&call.Started, env.config.TimeZone))
	field("Finished", localTime(call.Finished, env.config.TimeZone))
	field("Platform", call.Platform)
	field("Channel", named(call.ChannelName, call.Channel))
	field("User", named(call.UserName, call.User))
	field("Model", call.Model)
	field("Tool", call.Tool)
	field("Effect", call.Effect)
	field("Status", string(call.Status))
	field("Took", fmt.Sprintf("%g ms", call.DurationMS))
	field("Decided by", named(call.DeciderName, call.Decider))
	field("Decided", localTime(call.Decided, env.config.TimeZone))
	field("Arguments", orErased(call, call.Arguments))
	field("Result", orErased(call, call.Result))
	_, err = io.WriteString(env.stdout, out.String())
	return err
}

func named(name, id string) string {
	if name == "" || name == id {
		return id
	}
	return name + " (" + id + ")"
}

func localTime(t *time.Time, zone *time.Location) string {
	if t == nil {
		return ""
	}
	return t.In(zone).Format("2006-01-02 15:04:05.000 MST")
}

type auditExportCmd struct {
	Filter     callFilter    `embed:""`
	Format     review.Format `help:"csv or jsonl." enum:"csv,jsonl" default:"csv"`
	IncludeDMs bool          `name:"include-dms" help:"Include the arguments and results of calls from direct messages, private channels and the terminal."`
}

func (c *auditExportCmd) Run(env *environment) error {
	filter, err := c.Filter.parse(env.config.TimeZone, c.IncludeDMs)
	if err != nil {
		return err
	}
	log, err := openAuditLog(env)
	if err != nil {
		return err
	}
	if err := review.Export(env.ctx, env.store, log, env.stdout, c.Format, filter, env.operator()); err != nil {
		return err
	}
	return log.Seal(env.ctx)
}

type auditVerifyCmd struct {
	Head []string `help:"A head that the bot logged earlier, which the chain must still pass through. May be repeated." placeholder:"N:HASH"`
}

func (c *auditVerifyCmd) Run(env *environment) error {
	var logged []store.ChainMark
	for _, text := range c.Head {
		head, err := audit.ParseHead(text)
		if err != nil {
			return err
		}
		logged = append(logged, head)
	}
	log, err := openAuditLog(env)
	if err != nil {
		return err
	}
	report, err := log.Verify(env.ctx, logged...)
	if err != nil {
		return err
	}
	if report.ProblemCount > 0 {
		printProblems(env.stdout, report)
		return errors.New("the audit log fails verification: " + textutil.Printable(report.Problems[0]))
	}
	fmt.Fprintf(env.stdout, "The audit log is intact.\nSealed:      %d (content erased: %d)\nNot sealed:  %d\n", report.Sealed, report.Erased, report.Unsealed)
	if report.Floor.Position > 0 {
		fmt.Fprintf(env.stdout, "Expired:     %d\n", report.Floor.Position)
	}
	if report.Head.Position > 0 {
		fmt.Fprintf(env.stdout, "Head:        %s\n", audit.FormatHead(report.Head))
	}
	return nil
}

func printProblems(w io.Writer, report audit.Report) {
	for _, problem := range report.Problems {
		fmt.Fprintln(w, textutil.Printable(problem))
	}
	if more := report.ProblemCount - len(report.Problems); more > 0 {
		fmt.Fprintf(w, "and %d more\n", more)
	}
}

type auditRekeyCmd struct {
	OldKeyFile string `help:"A file that holds the old key; - for standard input." placeholder:"FILE" xor:"old"`
	OldKeyLost bool   `help:"Go on without the old key. Past tampering may then go unnoticed." xor:"old"`
	Force      bool   `help:"Go on even if verification fails. With an unchanged key, this accepts a chain whose ends were changed."`
}

func (c *auditRekeyCmd) Run(env *environment) (err error) {
	change := audit.KeyChange{OldLost: c.OldKeyLost, Force: c.Force, Actor: env.operator()}
	var old []byte
	if c.OldKeyFile == "-" {
		old, err = io.ReadAll(env.stdin)
	} else if c.OldKeyFile != "" {
		old, err = os.ReadFile(c.OldKeyFile)
	}
	if err != nil {
		return fmt.Errorf("reading the old key: %w", err)
	}
	change.Old = strings.TrimSpace(string(old))
	if change.New, err = env.config.AuditKey(); err != nil {
		return err
	}
	st, err := env.openStore()
	if err != nil {
		return err
	}
	report, err := audit.Rekey(env.ctx, st, change, env.logger)
	printProblems(env.stdout, report)
	if err != nil {
		return err
	}
	fmt.Fprintln(env.stdout, "The audit log is now signed with the configured key. Give every process that key.")
	return nil
}

func openAuditLog(env *environment) (*audit.Log, error) {
	key, err := env.config.AuditKey()
	if err != nil {
		return nil, err
	}
	st, err := env.openStore()
	if err != nil {
		return nil, err
	}
	return audit.Open(env.ctx, st, key, env.logger)
}
