package thread

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/document"
	"github.com/errandbot/errand/internal/markdown"
	"github.com/errandbot/errand/internal/panics"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/internal/turn/journal"
	"github.com/errandbot/errand/tools"
)

const (
	// maxFiles are read in one turn, the newest first.
	maxFiles = 10
	// maxFileBytes of text go into a prompt, shared by its files. run_code sees them whole.
	maxFileBytes = 80_000
	// An older file that no longer fits keeps this much, so the model knows what it is.
	glimpseBytes = 600
	maxImages    = 10
	fileTimeout  = time.Minute
)

// Files reads the attachments of a thread's messages, once each.
type Files struct {
	Store    *store.Store
	Redactor redact.Redactor
	Logger   *slog.Logger
}

// unread is an attachment that no turn has read yet.
type unread struct {
	store.Attachment
	message *chat.Message
	// text and tables are the whole file, for code.
	text   string
	tables []byte
	// again marks a failure that may pass. It is not stored, so that the next turn tries again.
	again bool
}

// attach gives exchanges their files, and returns what the asker should know about those that are new.
func (f Files) attach(ctx context.Context, turn *store.Turn, j *journal.Journal, adapter chat.Adapter, exchanges []agent.Exchange) (notices []string, err error) {
	place := func(seq int) int {
		return slices.IndexFunc(exchanges, func(e agent.Exchange) bool { return e.Seq == seq })
	}
	entries := slices.DeleteFunc(slices.Clone(turn.Memory.Entries), func(entry store.Entry) bool { return entry.Files == nil || place(entry.Seq) < 0 })
	if len(entries) == 0 {
		return nil, nil
	}
	load := func(ctx context.Context) ([]store.Attachment, error) {
		return f.Store.Attachments(ctx, turn.Thread, entries[0].Seq, turn.Seq, maxImages)
	}
	stored, err := journal.Read(j, load)
	if err != nil {
		return nil, err
	}
	var fresh []*unread
	for _, entry := range slices.Backward(entries) {
		for position, file := range entry.Files.Attachments {
			if !slices.ContainsFunc(stored, func(a store.Attachment) bool { return a.Seq == entry.Seq && a.Position == position }) {
				fresh = append(fresh, &unread{Attachment: store.Attachment{Seq: entry.Seq, Position: position, Name: file.Name}, message: entry.Files})
			}
		}
	}
	if len(fresh) > 0 {
		f.readAll(ctx, adapter, fresh)
		var writes []store.Statement
		var failed []store.Attachment
		for _, file := range fresh {
			if file.again {
				failed = append(failed, file.Attachment)
			} else {
				writes = append(writes, store.SaveAttachment(turn.Thread, file.Attachment, file.text, file.tables))
			}
		}
		if err := cmp.Or(context.Cause(ctx), j.Flush(writes...)); err != nil {
			return nil, err
		}
		stored, err = journal.Read(j, load)
		stored = append(stored, failed...)
	}

	stored = slices.DeleteFunc(stored, func(a store.Attachment) bool { return place(a.Seq) < 0 })
	for i, file := range shareBudget(stored) {
		seq := stored[i].Seq
		exchange := &exchanges[place(seq)]
		exchange.Files = append(exchange.Files, file)
		if file.Problem != "" && (seq == turn.Seq || slices.ContainsFunc(fresh, func(u *unread) bool { return u.Seq == seq })) {
			notices = append(notices, markdown.Escape(file.Name+": "+file.Problem))
		}
	}
	return notices, err
}

// shareBudget divides the prompt's room for files: the newest message first,
// and evenly among one message's files.
func shareBudget(stored []store.Attachment) []agent.File {
	order := make([]int, len(stored))
	left := map[int]int{} // files still to place, by message
	for i, file := range stored {
		order[i] = i
		left[file.Seq]++
	}
	// Small files go first, so that what they do not need passes to the large ones.
	slices.SortStableFunc(order, func(i, j int) int {
		if stored[i].Seq != stored[j].Seq {
			return stored[j].Seq - stored[i].Seq
		}
		return len(stored[i].Excerpt) - len(stored[j].Excerpt)
	})

	files := make([]agent.File, len(stored))
	budget := maxFileBytes
	for _, i := range order {
		from := stored[i]
		file := agent.File{Name: from.Name, Text: from.Excerpt, Problem: from.Problem, ImageType: from.ImageType, Image: from.Image}
		if share := max(budget/left[from.Seq], glimpseBytes); len(file.Text) > share {
			file.Text = textutil.Shorten(file.Text, share)
			file.Problem = strings.TrimSpace(fmt.Sprintf("%s Only its first %d KB could be read directly; calculations with code see the whole file.", file.Problem, max(share/1000, 1)))
		}
		if file.ImageType != "" && file.Image == nil {
			file.Problem = fmt.Sprintf("Only the newest %d images are looked at.", maxImages)
		}
		budget -= len(file.Text)
		left[from.Seq]--
		files[i] = file
	}
	return files
}

func (f Files) readAll(ctx context.Context, adapter chat.Adapter, files []*unread) {
	var group errgroup.Group
	group.SetLimit(3)
	for i, file := range files {
		group.Go(func() error {
			err := fmt.Errorf("only %d files are read at a time; send this one again by itself", maxFiles)
			if i < maxFiles {
				err = f.read(ctx, adapter, file)
			}
			if err != nil {
				file.Problem = "It could not be read: " + f.Redactor.String(err.Error())
				file.again = errors.Is(err, errTryAgain) || errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil
			}
			return nil
		})
	}
	_ = group.Wait() // a file's error is its Problem
}

func (f Files) read(ctx context.Context, adapter chat.Adapter, file *unread) (err error) {
	defer panics.Catch(f.Logger, "reading a file", &err)
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	attachment, tries := file.message.Attachments[file.Position], 0
	var data []byte
	err = clock.Backoff{Next: 200 * time.Millisecond, Limit: time.Second}.Retry(ctx, func() (err error) {
		data, err = download(ctx, adapter, *file.message, attachment)
		tries++
		return err
	}, func(err error) bool { return errors.Is(err, errTryAgain) && tries < 3 })
	if err != nil {
		return err
	}
	doc, err := document.Read(ctx, attachment.Name, attachment.MediaType, data)
	if err != nil {
		return err
	}
	if doc.ImageType != "" {
		file.ImageType, file.Image = doc.ImageType, data
		return nil
	}
	tables := make([]tools.Table, len(doc.Tables))
	for i, table := range doc.Tables {
		tables[i] = tools.Table(table)
	}
	file.text, file.tables = f.Redactor.String(doc.Text()), redact.JSON(f.Redactor, tables)
	// A little more than a prompt takes, so that shareBudget sees that it is cut.
	file.Excerpt, file.Problem = textutil.Shorten(file.text, maxFileBytes+8), doc.Cut
	return nil
}

var errTryAgain = errors.New("it will be tried again with the next question")

func download(ctx context.Context, adapter chat.Adapter, message chat.Message, attachment chat.Attachment) (data []byte, err error) {
	if attachment.Size <= document.MaxBytes {
		var body io.ReadCloser
		if body, err = adapter.Download(ctx, message, attachment); err == nil {
			defer body.Close()
			data, err = io.ReadAll(io.LimitReader(body, document.MaxBytes+1))
		}
	}
	switch {
	case attachment.Size > document.MaxBytes || len(data) > document.MaxBytes:
		return nil, fmt.Errorf("it is larger than the limit of %d MB; send a part of it", document.MaxBytes>>20)
	case err != nil && !errors.Is(err, chat.ErrFileGone):
		return nil, fmt.Errorf("%w; %w", err, errTryAgain)
	}
	return data, err
}
