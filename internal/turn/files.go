package turn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/document"
	"github.com/errandbot/errand/internal/markdown"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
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

// attachFiles gives exchanges their files, reading those that no turn has read yet.
func (a *attempt) attachFiles(ctx context.Context, exchanges []agent.Exchange, entries []store.Entry) error {
	from, to := exchanges[0].Seq, exchanges[len(exchanges)-1].Seq
	entries = slices.DeleteFunc(slices.Clone(entries), func(entry store.Entry) bool { return entry.Files == nil || entry.Seq < from })
	if len(entries) == 0 {
		return nil
	}
	var stored []store.Attachment
	load := func(ctx context.Context) (err error) {
		stored, err = a.Store.Attachments(ctx, a.id.Thread, from, to, maxImages)
		return err
	}
	if err := a.journal.persist(load); err != nil {
		return errors.Join(errInternal, err)
	}
	unread := slices.DeleteFunc(entries, func(entry store.Entry) bool {
		return slices.ContainsFunc(stored, func(file store.Attachment) bool { return file.Seq == entry.Seq })
	})
	if len(unread) > 0 {
		writes := a.readFiles(ctx, unread)
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := errors.Join(a.journal.commit(writes...), a.journal.persist(load)); err != nil {
			return errors.Join(errInternal, err)
		}
	}

	files := shareBudget(stored)
	for i, file := range files {
		seq := stored[i].Seq
		at := slices.IndexFunc(exchanges, func(exchange agent.Exchange) bool { return exchange.Seq == seq })
		if at < 0 {
			continue
		}
		exchanges[at].Files = append(exchanges[at].Files, file)
		justRead := seq == to || slices.ContainsFunc(unread, func(entry store.Entry) bool { return entry.Seq == seq })
		if justRead && file.Problem != "" {
			a.notices = append(a.notices, markdown.Escape(file.Name+": "+file.Problem))
		}
	}
	return nil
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
			file.Problem = sentences(file.Problem, fmt.Sprintf("Only its first %d KB could be read directly; calculations with code see the whole file.", max(share/1000, 1)))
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

func sentences(first, second string) string {
	if first == "" {
		return second
	}
	return first + " " + second
}

// readFiles returns a write for each attachment, readable or not.
func (a *attempt) readFiles(ctx context.Context, entries []store.Entry) []store.Write {
	var count int
	for _, entry := range entries {
		count += len(entry.Files.Attachments)
	}
	writes := make([]store.Write, count)
	var group errgroup.Group
	group.SetLimit(3)
	next := 0
	for _, entry := range slices.Backward(entries) {
		for position, attachment := range entry.Files.Attachments {
			file, slot := store.Attachment{Seq: entry.Seq, Position: position, Name: attachment.Name}, next
			next++
			group.Go(func() error {
				err := fmt.Errorf("only %d files are read at a time; send this one again by itself", maxFiles)
				if slot < maxFiles {
					writes[slot], err = a.readFile(ctx, *entry.Files, attachment, file)
				}
				if err != nil {
					file.Problem = "It could not be read: " + a.Redactor.String(err.Error())
					writes[slot] = store.SaveAttachment(a.id.Thread, file, "", nil)
				}
				return nil
			})
		}
	}
	_ = group.Wait() // a file's error is part of its write
	return writes
}

func (a *attempt) readFile(ctx context.Context, message chat.Message, attachment chat.Attachment, file store.Attachment) (_ store.Write, err error) {
	defer a.survivePanic("reading a file", &err)
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	data, err := a.download(ctx, message, attachment)
	if err != nil {
		return store.Write{}, err
	}
	doc, err := document.Read(ctx, attachment.Name, attachment.MediaType, data)
	if err != nil {
		return store.Write{}, err
	}
	if doc.ImageType != "" {
		file.ImageType, file.Image = doc.ImageType, data
		return store.SaveAttachment(a.id.Thread, file, "", nil), nil
	}
	text := a.Redactor.String(doc.Text())
	// A little more than a prompt takes, so that shareBudget sees that it is cut.
	file.Excerpt, file.Problem = textutil.Shorten(text, maxFileBytes+8), doc.Cut
	tables := make([]tools.Table, len(doc.Tables))
	for i, table := range doc.Tables {
		tables[i] = tools.Table(table)
	}
	return store.SaveAttachment(a.id.Thread, file, text, a.encode(tables)), nil
}

func (a *attempt) download(ctx context.Context, message chat.Message, attachment chat.Attachment) ([]byte, error) {
	tooLarge := fmt.Errorf("it is larger than the limit of %d MB; send a part of it", document.MaxBytes>>20)
	if attachment.Size > document.MaxBytes {
		return nil, tooLarge
	}
	body, err := a.adapter.Download(ctx, message, attachment)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, document.MaxBytes+1))
	if len(data) > document.MaxBytes {
		return nil, tooLarge
	}
	return data, err
}
