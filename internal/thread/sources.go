package thread

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/source"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools"
)

// transcriptName is the source that has the whole conversation, for when a summary leaves something out.
const transcriptName = "conversation.txt"

type sourceKind int

const (
	attachedFile sourceKind = iota
	longMessage
	savedFile
	toolResult
	conversation
	linkedMessage
	teamDocument
)

// listing is one of a thread's sources. Of attached, a linked message has the message, and any but an attached file only the seq.
type listing struct {
	kind sourceKind
	name string
	attached
	// speaker sent an attached file or a long message.
	speaker string
	// result describes a saved file or a tool's result, and has the size and the provenance of documents.
	result    store.Result
	documents []store.Document
}

// sources lists those that the asker may see: attached files, long messages, then what tools gave, each oldest first.
func (v *View) sources(ctx context.Context) (listed []listing, err error) {
	messages, results, err := v.files.Store.Sources(ctx, v.turn.Thread, v.turn.Seq)
	if err != nil {
		return nil, err
	}
	messages = slices.DeleteFunc(messages, func(m store.Bulky) bool { return v.isClosed(m.Seq) })
	copies := map[string]int{transcriptName: 1}
	for _, m := range messages {
		for position, file := range attachmentsOf(m.Files) {
			name := file.Name
			if copies[name]++; copies[name] > 1 { // every pasted screenshot is image.png
				name = fmt.Sprintf("%s (%d)", name, copies[name])
			}
			listed = append(listed, listing{kind: attachedFile, name: name, attached: attached{m.Seq, position, m.Files}, speaker: m.Speaker})
		}
	}
	for _, m := range messages {
		if m.Long {
			listed = append(listed, listing{kind: longMessage, name: agent.LongMessageName(m.Seq), attached: attached{seq: m.Seq}, speaker: m.Speaker})
		}
	}
	viewer, err := v.rights.viewer(ctx, v.question, slices.ContainsFunc(results, func(r store.Result) bool { return len(r.Provenance.Collections) > 0 }))
	for _, result := range results {
		l := listing{kind: toolResult, name: result.Name, attached: attached{seq: result.Seq}, result: result}
		switch {
		case err != nil || !viewer.sees(result.Provenance):
		case !result.IsFile:
			listed = append(listed, l)
		default:
			if l.kind = savedFile; copies[l.name] > 0 { // someone has sent their own version since
				l.name = "yours-" + l.name
			}
			listed = append(slices.DeleteFunc(listed, func(older listing) bool { return older.name == l.name }), l)
		}
	}
	return listed, err
}

func attachmentsOf(m *chat.Message) []chat.Attachment {
	if m == nil {
		return nil
	}
	return m.Attachments
}

// find takes a source's name, also in another letter case, a page's URL, a link to a message of the room, or a document's name or link.
func (v *View) find(ctx context.Context, name string) (listing, error) {
	if name = strings.TrimSpace(name); name == transcriptName {
		return listing{kind: conversation, name: name}, nil
	}
	listed, err := v.sources(ctx)
	if err != nil {
		return listing{}, err
	}
	slices.Reverse(listed)
	i := slices.IndexFunc(listed, func(l listing) bool { return l.name == name })
	if i < 0 && name != "" {
		i = slices.IndexFunc(listed, func(l listing) bool { return strings.EqualFold(l.name, name) || l.result.Address == name })
	}
	if i >= 0 {
		return listed[i], nil
	}
	if linked, err := v.findLinked(ctx, name); linked != nil || err != nil {
		return listing{kind: linkedMessage, name: name, attached: attached{message: linked}}, err
	}
	if l, err := v.findDocuments(ctx, name); len(l.documents) > 0 || err != nil {
		return l, err
	}
	names := []string{transcriptName}
	for _, l := range listed {
		names = append(names, l.name)
	}
	return listing{}, fmt.Errorf("this thread has no source of that name, and no document that is open here has it; a new URL needs fetch_url, and messages of other channels cannot be read. It has: %s", textutil.Shorten(strings.Join(names, ", "), source.Small))
}

// listEarlier names the sources of the messages that are no longer in the prompt, the newest of each kind if there are many.
func (v *View) listEarlier(listed []listing, shown []agent.Exchange) {
	const mostFiles, mostResults = 100, 20
	var files, results []string
	for _, l := range listed {
		if slices.ContainsFunc(shown, func(e agent.Exchange) bool { return e.Seq == l.seq }) {
			continue
		}
		switch v.seen = v.seen.DerivedFrom(l.result.Provenance); l.kind {
		case toolResult:
			results = append(results, strings.TrimSpace(l.name+" "+l.result.Tool+" "+textutil.Shorten(l.result.Address, 120)))
		case savedFile:
			files = append(files, l.name+" (from you)")
		default:
			files = append(files, fmt.Sprintf("%s (from %s)", textutil.Excerpt(l.name, 200), l.speaker))
		}
	}
	v.Prompt.Sources = slices.Concat([]string{transcriptName + " (all that was said)"}, files[max(len(files)-mostFiles, 0):], results[max(len(results)-mostResults, 0):])
	// The names of files and pages were written outside the team.
	v.Prompt.Summary.Outside = v.Prompt.Summary.Outside || len(files)+len(results) > 0
	if len(files) > mostFiles || len(results) > mostResults {
		v.Prompt.Sources = append(v.Prompt.Sources, "and older ones, which read lists if given no source")
	}
}

// Sources implements tools.Conversation.
func (c *CallView) Sources(ctx context.Context) ([]tools.Listed, error) {
	listed, err := c.view.sources(ctx)
	names := make([]tools.Listed, len(listed))
	for i, l := range listed {
		isFile := l.kind == attachedFile || l.kind == savedFile
		names[i] = tools.Listed{Name: l.name, IsFile: isFile, MayHaveTables: isFile || l.result.HasTables}
	}
	return names, err
}

// AttachedNames lists those of the thread's files that people sent.
func (c *CallView) AttachedNames(ctx context.Context) (names []string, err error) {
	listed, err := c.view.sources(ctx)
	for _, l := range listed {
		if l.kind == attachedFile {
			names = append(names, l.name)
		}
	}
	return append(names, transcriptName), err
}
