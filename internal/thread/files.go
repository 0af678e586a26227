package thread

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/document"
	"github.com/errandbot/errand/internal/memory"
	"github.com/errandbot/errand/internal/panics"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/source"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/turn/journal"
)

const (
	// maxFiles are read for one turn, the newest first. The others are read when they are next needed.
	maxFiles        = 10
	downloadTimeout = time.Minute
)

// Files reads the attachments of one turn's thread, once each.
type Files struct {
	Store    *store.Store
	Memory   memory.Budget
	Redactor redact.Redactor
	Logger   *slog.Logger

	Turn    *store.Turn
	Journal *journal.Journal
	Adapter chat.Adapter
	// Service is nil for an adapter that is not hosted.
	Service  chat.Service
	Ears     Ears
	Progress chat.Progress
}

// attached is one of a message's files.
type attached struct {
	seq, position int
	message       *chat.Message
}

func (a attached) file() chat.Attachment { return a.message.Attachments[a.position] }

func (a attached) is(stored store.Attachment) bool {
	return stored.Seq == a.seq && stored.Position == a.position
}

// ReadNew reads and stores the files in the turn's memory that have not been read yet.
func (f *Files) ReadNew(ctx context.Context) error {
	var unread []attached
	var seqs []int
	for _, entry := range slices.Backward(f.Turn.Memory.Entries) {
		for position := range attachmentsOf(entry.Files) {
			unread, seqs = append(unread, attached{entry.Seq, position, entry.Files}), append(seqs, entry.Seq)
		}
	}
	if len(unread) == 0 {
		return nil
	}
	if err := f.Journal.Flush(); err != nil { // messages that were just read from the platform
		return err
	}
	stored, err := f.describe(seqs, nil, 0)
	if err != nil {
		return err
	}
	unread = slices.DeleteFunc(unread, func(a attached) bool {
		return slices.ContainsFunc(stored, func(s store.Attachment) bool { return a.is(s) && !s.Retry })
	})

	endWait := func(bool) {}
	waits := sync.OnceFunc(func() { endWait = f.Progress.StartTask("Reading your files, in turn with other large ones") })
	var reading errgroup.Group
	reading.SetLimit(3)
	for _, a := range unread[:min(len(unread), maxFiles)] {
		reading.Go(func() error {
			release, err := f.Memory.Work.Reserve(ctx, f.Turn.Message.Author.ID, memoryToRead(a.file()), waits)
			if err != nil {
				return err
			}
			defer release()
			return f.read(ctx, a)
		})
	}
	err = reading.Wait()
	endWait(err == nil)
	return err
}

func memoryToRead(file chat.Attachment) int64 {
	if file.Size > document.MaxBytes { // it will be refused
		return 0
	} else if file.Size <= 0 {
		file.Size = document.MaxBytes
	}
	return document.Memory(file.Name, file.MediaType, int(file.Size)) + file.Size // and a copy on its way to the database
}

func (f *Files) describe(seqs, full []int, short int) ([]store.Attachment, error) {
	return journal.Read(f.Journal, func(ctx context.Context) ([]store.Attachment, error) {
		return f.Store.Attachments(ctx, f.Turn.Thread, seqs, full, short, source.PageBytes)
	})
}

// converted is a file as it is stored.
type converted struct {
	store.Attachment
	tables, original []byte
	pictures         [][]byte
}

// read stores a file, or its problem.
func (f *Files) read(ctx context.Context, a attached) error {
	file, err := f.convert(ctx, a)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if file.Seq, file.Position = a.seq, a.position; err != nil {
		file.Problem, file.Retry = "It could not be read: "+f.Redactor.String(err.Error()), errors.Is(err, errTryAgain)
	}
	// It needs no fence, and so holds up none of the journal's commits.
	_, err = journal.Read(f.Journal, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, f.Store.Do(ctx, store.SaveAttachment(f.Turn.Thread, a.file().Name, file.Attachment, file.tables, file.original, file.pictures))
	})
	return err
}

func (f *Files) convert(ctx context.Context, a attached) (file converted, err error) {
	defer panics.Catch(f.Logger, "reading a file", &err)
	about := a.file()
	data, err := f.download(ctx, *a.message, about)
	if err != nil {
		return file, err
	}
	var doc document.Document
	if file.Heard = about.Spoken || document.IsAudio(about.Name, about.MediaType, data); file.Heard {
		doc, err = f.Ears.hear(ctx, f.Service, about, data)
	} else {
		doc, err = document.Read(ctx, about.Name, about.MediaType, data)
	}
	whole := sourceOf(doc)
	whole.Text, file.pictures = f.Redactor.String(whole.Text), picturesOf(doc)
	file.Text, file.Problem, file.HasTables = whole.Text, doc.Cut, len(doc.Tables) > 0
	if whole.Text != "" {
		file.Outline, file.Notes = f.Redactor.String(whole.Outline()), f.Redactor.String(whole.Notes())
	}
	if file.HasTables && !document.IsTable(about.Name, about.MediaType) {
		file.tables = redact.JSON(f.Redactor, doc.Tables)
	}
	// Code gets even a file that could not be read, but never a secret.
	if same := string(data) == whole.Text || len(file.pictures) == 1 && bytes.Equal(data, file.pictures[0]); !same && !f.Redactor.FindsIn(data) {
		file.original = data
	}
	return file, err
}

// markupLabel heads the part of a source that has a page as it was written.
const markupLabel = "HTML source"

func sourceOf(doc document.Document) source.Source {
	if doc.Markup != "" { // "fix this page" needs it
		doc.Sections = append(doc.Sections, document.Section{Label: markupLabel, Text: doc.Markup})
	}
	return source.Source{Text: doc.Text(), Tables: doc.Tables}
}

var errTryAgain = errors.New("it will be tried again with the next question")

func (f *Files) download(ctx context.Context, message chat.Message, file chat.Attachment) ([]byte, error) {
	tooLarge := fmt.Errorf("it is larger than the limit of %d MB; send a part of it", document.MaxBytes>>20)
	if file.Size > document.MaxBytes {
		return nil, tooLarge
	}
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	data, tries := bytes.NewBuffer(make([]byte, 0, max(file.Size, 0)+bytes.MinRead)), 0
	err := clock.Backoff{Next: 200 * time.Millisecond, Limit: time.Second}.Retry(ctx, func() error {
		tries++
		data.Reset()
		body, err := f.Adapter.Download(ctx, message, file)
		if err == nil {
			defer body.Close()
			_, err = data.ReadFrom(io.LimitReader(body, document.MaxBytes+1))
		}
		return err
	}, func(err error) bool { return !errors.Is(err, chat.ErrFileGone) && tries < 3 })
	switch {
	case data.Len() > document.MaxBytes:
		return nil, tooLarge
	case err != nil && !errors.Is(err, chat.ErrFileGone):
		return nil, fmt.Errorf("%w; %w", err, errTryAgain)
	}
	return data.Bytes(), err
}
