package gate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/turn/journal"
)

// maxTurnFileBytes bounds the files of one answer, which are all in memory while it is posted.
const maxTurnFileBytes = 50 << 20

// savedFile is a file as a checkpoint has it. Its data is with the thread's sources.
type savedFile struct {
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Size      int    `json:"size"`
	Digest    string `json:"sha256"`
}

// manifest ends a result in the audit log. The model is spared it.
func manifest(files []savedFile) string {
	var lines strings.Builder
	for _, file := range files {
		fmt.Fprintf(&lines, "\nFile: %s, %d bytes, SHA-256 %s", file.Name, file.Size, file.Digest)
	}
	return lines.String()
}

// nameFiles sees that a call's files hide no other source of the thread, and returns what the model must know of that.
func (g *Gate) nameFiles(r *request, files []chat.File) (saved []savedFile, note string, err error) {
	if len(files) == 0 {
		return nil, "", nil
	}
	taken, err := journal.Read(g.journal, r.view.AttachedNames)
	if err != nil {
		return nil, "", err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	sizes := map[string]int{}
	for _, earlier := range g.saved.Results {
		for _, file := range earlier.Saved {
			if sizes[file.Name] = file.Size; !r.spec.ReplacesFiles {
				taken = append(taken, file.Name)
			}
		}
	}
	for _, file := range files {
		if g.keeper.Redactor.FindsIn(file.Data) || g.keeper.Redactor.Finds(file.Name) {
			return nil, "", errors.New("one holds a secret of the bot's")
		}
		name, extension := g.keeper.Redactor.String(file.Name), path.Ext(file.Name)
		for n := 2; slices.Contains(taken, name); n++ {
			name = fmt.Sprint(strings.TrimSuffix(file.Name, extension), "-", n, extension)
		}
		if name != file.Name {
			note += fmt.Sprintf("\n(The name %s is taken, so it is posted and kept as %s.)", file.Name, name)
		}
		taken, sizes[name] = append(taken, name), len(file.Data)
		saved = append(saved, savedFile{name, file.MediaType, len(file.Data), fmt.Sprintf("%x", sha256.Sum256(file.Data))})
	}
	total := 0
	for _, size := range sizes {
		total += size
	}
	if total > maxTurnFileBytes {
		return nil, "", fmt.Errorf("one answer may have at most %d MB of them", maxTurnFileBytes>>20)
	}
	// Calls run side by side, so the names are taken at once.
	reserved := g.saved.Results[r.key]
	reserved.Saved = saved
	g.saved.Results[r.key] = reserved
	return saved, note, nil
}

// Files loads those that the calls made, and names any that went with a message that was changed meanwhile.
func (g *Gate) Files(calls []agent.Call) (files []chat.File, gone []string, err error) {
	var saved []savedFile
	for _, call := range calls {
		record := g.Record(call.Key)
		files = append(files, record.Result.Files...) // the last release kept them in its checkpoints
		if record.Row.Status != store.CallOK {
			continue
		}
		for _, file := range record.Result.Saved {
			saved = append(slices.DeleteFunc(saved, func(earlier savedFile) bool { return earlier.Name == file.Name }), file)
		}
	}
	for i := 0; i < len(saved) && err == nil; i++ {
		var data []byte
		data, err = journal.Read(g.journal, func(ctx context.Context) ([]byte, error) {
			return g.keeper.Store.SavedFile(ctx, g.turn.Thread, g.turn.Seq, saved[i].Name)
		})
		if errors.Is(err, store.ErrNotFound) {
			gone, err = append(gone, saved[i].Name), nil
		} else {
			files = append(files, chat.File{Name: saved[i].Name, MediaType: saved[i].MediaType, Data: data})
		}
	}
	return files, gone, err
}
