package thread

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/internal/document"
	"github.com/errandbot/errand/internal/markdown"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/source"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/internal/turn/journal"
)

const (
	// Pictures stay in the prompt for pictureTurns turns, at most maxPictures of them.
	pictureTurns, maxPictures = 3, 20
	// sendingCopies of a picture exist while it is encoded for a model.
	sendingCopies = 5
	// heardLength is how much of a transcript is shown under the answer.
	heardLength = 600
)

// shownFile is a file on its way into a prompt.
type shownFile struct {
	listing
	stored store.Attachment
	// age counts the answers that have been given since it was sent, or pointed at.
	age          int
	withPictures bool
	agent.File
}

// attach gives exchanges their files, the question's last. Its own documents, and those that it points at or that no turn
// has seen, are shown whole as far as there is room. Any other file that is not small is an outline, unless the asker lacks read.
func (v *View) attach(ctx context.Context, listed []listing, exchanges []agent.Exchange) error {
	age := turnsSince(exchanges)
	if about := v.turn.Memory.Entries[len(v.turn.Memory.Entries)-1].PointedAt; about != nil {
		if _, shown := age[about.Seq]; shown {
			age[about.Seq] = 0
		}
	}
	var files []*shownFile
	for _, l := range listed {
		if age, shown := age[l.seq]; shown && l.kind == attachedFile {
			files = append(files, &shownFile{listing: l, age: age})
		}
	}
	if len(files) == 0 {
		return nil
	}
	canRead := v.rights.Policy.Tool(v.question.Message, "read").Verdict != policy.Deny
	if err := v.describe(ctx, files, canRead); err != nil {
		return err
	}
	shareRoom(files, canRead)
	if err := v.addPictures(ctx, files); err != nil {
		return err
	}
	for _, file := range files {
		if file.age == 0 {
			v.Notices = append(v.Notices, file.notices()...)
		}
		exchange := &exchanges[slices.IndexFunc(exchanges, func(e agent.Exchange) bool { return e.Seq == file.seq })]
		if file.file().Spoken && file.Text != "" && file.Note == "" { // these are the author's own words
			exchange.Text = strings.TrimSpace(exchange.Text + "\n(Said in a voice note:) " + file.Text)
		} else {
			exchange.Files = append(exchange.Files, file.File)
		}
	}
	return nil
}

// turnsSince counts, for each exchange, the answers that have been given since it was written.
func turnsSince(exchanges []agent.Exchange) map[int]int {
	age, turns := map[int]int{}, 0
	for _, exchange := range slices.Backward(exchanges) {
		if exchange.Rounds != nil {
			turns++
		}
		age[exchange.Seq] = turns
	}
	return age
}

// describe loads what is stored of each file, with much text only where that may be shown.
func (v *View) describe(ctx context.Context, files []*shownFile, canRead bool) error {
	var seqs, full []int
	for _, file := range files {
		if seqs = append(seqs, file.seq); file.age == 0 || !canRead {
			full = append(full, file.seq)
		}
	}
	stored, err := v.files.describe(seqs, full, source.Small)
	for _, file := range files {
		file.stored.Problem = "It is not shown, since there are so many files; it is read when it is asked for."
		if i := slices.IndexFunc(stored, file.is); i >= 0 {
			file.stored = stored[i]
		}
		if file.stored.Size > source.Small && file.stored.Outline == "" && err == nil { // it was stored before files had outlines
			var whole source.Source
			whole, err = v.files.open(ctx, file.attached)
			file.stored.Outline = whole.Outline()
			v.journal.Later(store.SaveOutline(v.turn.Thread, file.stored))
		}
	}
	return err
}

// shareRoom decides how much of each file is shown. The newest message is served first, and its small files before its large ones.
func shareRoom(files []*shownFile, canRead bool) {
	room, pictures := source.PageBytes, maxPictures
	for _, file := range slices.SortedStableFunc(slices.Values(files), func(a, b *shownFile) int {
		return cmp.Or(a.age-b.age, b.seq-a.seq, a.stored.Size-b.stored.Size)
	}) {
		from, note := &file.stored, file.stored.Notes
		switch text, _, hasMarkup := strings.Cut(from.Text, "\n\n## "+markupLabel+"\n"); {
		case hasMarkup && canRead && from.Size > source.Small && len(text) <= room && text != "":
			file.Text, room = text, room-len(text)
			note = fmt.Sprintf("This is its text. Its HTML source follows in read, from byte %d.", len(text))
		case from.Size <= room && (from.Size <= source.Small || file.age == 0 && !from.HasTables || !canRead):
			file.Text, room = from.Text, room-from.Size
		case canRead:
			file.Text, note = from.Outline, source.Introduce(file.name, from.Size)
		default:
			from.Problem = strings.TrimSpace(fmt.Sprintf("%s Only its first %d KB are shown to the model, since the tool read is off here.", from.Problem, room/1000))
			file.Text, room = textutil.Shorten(from.Text, room), 0
		}
		switch {
		case from.PictureCount == 0:
		case from.PictureCount <= pictures && (file.age < pictureTurns || !canRead):
			file.withPictures, pictures = true, pictures-from.PictureCount
		case from.Size == 0:
			note = "It is an image, which read shows."
		default:
			note += " Its scanned pages are left out here; read shows them."
		}
		if from.Size == 0 && from.PictureCount == 0 && !from.Retry && !from.Heard && file.file().Size <= document.MaxBytes {
			note = "Python, if run_code has it, still gets its bytes."
		}
		if from.Heard && from.Size > 0 && !file.file().Spoken {
			note = "It is audio, and this is its transcript. " + note
		}
		if file.Name, file.Note = file.name, strings.TrimSpace(from.Problem+" "+note); note == from.Notes && note != "" {
			file.Text, file.Note = file.Text+"\n\n"+note, from.Problem // the notes quote cells, so they are no more trusted than those
		}
	}
}

// addPictures reserves memory for them until ctx ends.
func (v *View) addPictures(ctx context.Context, files []*shownFile) error {
	files = slices.DeleteFunc(slices.Clone(files), func(file *shownFile) bool { return !file.withPictures })
	if len(files) == 0 {
		return nil
	}
	var size int64
	for _, file := range files {
		size += sendingCopies * file.stored.PictureBytes
	}
	release, err := v.files.reserve(ctx, v.files.Memory.Prompts, size)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, release)
	for _, file := range files {
		file.Pictures, err = journal.Read(v.journal, func(ctx context.Context) ([][]byte, error) {
			return v.files.Store.Pictures(ctx, v.turn.Thread, file.seq, file.position)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *shownFile) notices() (lines []string) {
	if f.stored.Heard && f.stored.Text != "" {
		lines = append(lines, markdown.Escape(fmt.Sprintf("Heard in %s: “%s”", f.name, textutil.Excerpt(f.stored.Text, heardLength))))
	}
	if f.stored.Problem != "" {
		lines = append(lines, markdown.Escape(f.name+": "+f.stored.Problem))
	}
	return lines
}
