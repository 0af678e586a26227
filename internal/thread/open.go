package thread

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/document"
	"github.com/errandbot/errand/internal/memory"
	"github.com/errandbot/errand/internal/source"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools"
)

// openingCopies of a source exist while it is loaded and searched.
const openingCopies = 6

// Open implements tools.Conversation. What the tool makes of a source inherits its provenance.
func (c *CallView) Open(ctx context.Context, name string) (s source.Source, err error) {
	l, err := c.take(ctx, name)
	if err != nil {
		return s, err
	}
	switch files := c.view.files; l.kind {
	case attachedFile:
		s, err = files.open(ctx, l.attached)
	case savedFile:
		s, err = files.openSaved(ctx, l.result)
	case toolResult:
		s, err = decode(files.Store.ResultContent(ctx, c.view.turn.Thread, l.result))
	case longMessage:
		s.Text, err = c.transcript(ctx, l.seq, l.seq)
	case linkedMessage:
		s, _, err = c.openLinked(ctx, *l.message)
	case teamDocument:
		s, err = files.openDocuments(ctx, l.documents)
	case conversation:
		s.Text, err = c.transcript(ctx, math.MinInt32, c.view.turn.Seq)
	}
	s.Name, s.IsPage = l.name, l.kind == attachedFile || l.kind == teamDocument || l.result.Address != ""
	return s, err
}

// Original implements tools.Conversation.
func (c *CallView) Original(ctx context.Context, name string) ([]byte, error) {
	l, err := c.take(ctx, name)
	switch files, thread := c.view.files, c.view.turn.Thread; {
	case err != nil:
		return nil, err
	case l.kind == savedFile:
		return files.Store.SavedFile(ctx, thread, l.seq, l.result.Name)
	case l.kind == attachedFile:
		stored, err := files.ensure(ctx, l.attached)
		data, readErr := files.Store.Original(ctx, thread, l.seq, l.position)
		if err = cmp.Or(err, readErr); err == nil && len(data) == 0 {
			err = fmt.Errorf("%w: %s", tools.ErrUnreadable, stored.Problem)
		}
		return data, err
	}
	s, err := c.Open(ctx, name)
	return []byte(s.Text), err
}

// Pictures returns what a model is shown of a file.
func (c *CallView) Pictures(ctx context.Context, name string) (pictures [][]byte, err error) {
	l, err := c.view.find(ctx, name)
	switch files := c.view.files; {
	case err != nil:
	case l.kind == attachedFile:
		pictures, err = files.Store.Pictures(ctx, c.view.turn.Thread, l.seq, l.position)
	case l.kind == linkedMessage:
		_, pictures, err = c.openLinked(ctx, *l.message)
	default:
		var doc document.Document
		doc, err = files.readSaved(ctx, l.result)
		pictures = picturesOf(doc)
	}
	return pictures, err
}

// take finds a source, notes that the call has used it, and sees that there is memory for it until ctx ends.
func (c *CallView) take(ctx context.Context, name string) (listing, error) {
	l, err := c.view.find(ctx, name)
	if err != nil {
		return l, err
	}
	size := openingCopies * l.result.Size
	switch l.kind {
	case attachedFile:
		c.quote(chat.QuoteOf(*l.message))
		size = memoryToRead(l.file())
	case linkedMessage:
		for _, file := range l.message.Attachments {
			size += memoryToRead(file)
		}
	case savedFile:
		size = document.Memory(l.name, "", int(l.result.Size))
		fallthrough
	case toolResult, teamDocument:
		c.inherit(l.result.Provenance)
	}
	if c.reserved.Swap(true) {
		return l, nil
	}
	release, err := c.view.files.reserve(ctx, c.view.files.Memory.Work, size)
	if err == nil {
		context.AfterFunc(ctx, release)
	}
	return l, err
}

// Reserve waits for the memory that a call needs, in place of what its sources would ask for.
func (c *CallView) Reserve(ctx context.Context, size int64) (release func(), err error) {
	c.reserved.Store(true)
	return c.view.files.reserve(ctx, c.view.files.Memory.Work, size)
}

// reserve shows the asker that they are waiting, if they must.
func (f *Files) reserve(ctx context.Context, queue *memory.Queue, size int64) (release func(), err error) {
	endWait := func(bool) {}
	release, err = queue.Reserve(ctx, f.Turn.Message.Author.ID, size, func() { endWait = f.Progress.StartTask("Waiting for other large work to finish") })
	endWait(err == nil)
	return release, err
}

// ensure describes a file, and first reads it if no turn has yet.
func (f *Files) ensure(ctx context.Context, a attached) (store.Attachment, error) {
	for read := false; ; read = true {
		stored, err := f.describe([]int{a.seq}, nil, 0)
		if i := slices.IndexFunc(stored, a.is); i >= 0 {
			return stored[i], nil
		} else if err != nil || read {
			return store.Attachment{}, cmp.Or(err, fmt.Errorf("%w: it has been deleted", tools.ErrUnreadable))
		}
		if err := f.read(ctx, a); err != nil {
			return store.Attachment{}, err
		}
	}
}

func (f *Files) open(ctx context.Context, a attached) (s source.Source, err error) {
	stored, err := f.ensure(ctx, a)
	if err == nil && stored.Size == 0 && stored.PictureCount == 0 {
		err = fmt.Errorf("%w: %s", tools.ErrUnreadable, stored.Problem)
	}
	if err != nil {
		return s, err
	}
	s, err = decode(f.Store.AttachmentContent(ctx, f.Turn.Thread, a.seq, a.position))
	if s.HasPictures = stored.PictureCount > 0; err == nil && stored.HasTables && s.Tables == nil {
		var doc document.Document
		mediaType, _, _ := strings.Cut(a.file().MediaType, ";") // the text is UTF-8 by now
		doc, err = document.Read(ctx, a.file().Name, mediaType, []byte(s.Text))
		s.Text, s.Tables = doc.Text(), doc.Tables
	}
	return s, err
}

func decode(content store.Content, err error) (source.Source, error) {
	s := source.Source{Text: content.Text}
	if err == nil && content.Tables != nil {
		err = json.Unmarshal(content.Tables, &s.Tables)
	}
	return s, err
}

func (f *Files) openSaved(ctx context.Context, saved store.Result) (source.Source, error) {
	doc, err := f.readSaved(ctx, saved)
	s := sourceOf(doc)
	s.HasPictures = len(doc.Images) > 0
	return s, err
}

func (f *Files) readSaved(ctx context.Context, saved store.Result) (doc document.Document, err error) {
	data, err := f.Store.SavedFile(ctx, f.Turn.Thread, saved.Seq, saved.Name)
	if err != nil {
		return doc, err
	}
	if doc, err = document.Read(ctx, saved.Name, "", data); err != nil {
		err = fmt.Errorf("%w: %w", tools.ErrUnreadable, err)
	}
	return doc, err
}

func picturesOf(doc document.Document) (pictures [][]byte) {
	for _, image := range doc.Images {
		pictures = append(pictures, image.Data)
	}
	return pictures
}

// transcript is a run of messages with their answers or, for a single one, just its text.
func (c *CallView) transcript(ctx context.Context, from, to int) (string, error) {
	spoken, err := c.view.files.Store.Transcript(ctx, c.view.turn.Thread, from, to)
	var text strings.Builder
	for _, m := range slices.DeleteFunc(spoken, func(m store.Spoken) bool { return c.view.isClosed(m.Seq) }) {
		if c.quote(chat.Quote{Message: m.ID, Author: m.User}); from == to {
			return m.Text, nil
		}
		fmt.Fprintf(&text, "[%s, %s] %s\n", m.Speaker, c.view.zone.restamp(m.Stamp), m.Text)
		if m.Answer != "" {
			fmt.Fprintf(&text, "[You] %s\n", m.Answer)
		}
	}
	return text.String(), err
}
