package gate

import (
	"crypto/sha256"
	"fmt"

	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/source"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools"
)

// trivialBytes is a result that is not worth keeping apart from the conversation.
const trivialBytes = 1000

// kept is a result as a checkpoint has it: without its text, but with where the whole of that is.
type kept struct {
	tools.Result
	// Source names the whole, and Brief stands for a result that is not small once its turn is over.
	Source string `json:"source,omitempty"`
	Brief  string `json:"brief,omitempty"`
	// Saved stand for the result's files.
	Saved []savedFile `json:"saved,omitempty"`
}

// present returns what the model is shown of a result now, and the source that keeps the whole, if it needs one.
func (g *Gate) present(r *request, result tools.Result) (shown string, k kept, whole source.Source) {
	k.Result, whole = result, source.Source{Text: g.keeper.Redactor.String(result.Text), Tables: result.Tables}
	if len(whole.Text) > source.MaxBytes {
		whole.Text = textutil.Shorten(whole.Text, source.MaxBytes)
		k.Cut = fmt.Sprintf("Only the first %d MB of it are kept.", source.MaxBytes>>20)
	}
	k.Cut, shown = g.keeper.Redactor.String(k.Cut), whole.Text
	switch size := len(whole.Text); {
	case len(result.Loads) > 0:
		k.Brief = loadedBrief
	case result.PartOf != "":
		if k.Source = result.PartOf; size > source.Small {
			k.Brief = "(This was shown for one turn. Read it again if it is needed.)"
		}
	case size > trivialBytes || len(whole.Tables) > 0:
		key := sha256.Sum256([]byte(r.key))
		whole.Name = fmt.Sprintf("result_%d_%x", g.turn.Seq, key[:3])
		if k.Source = whole.Name; size <= source.Small {
			break
		}
		k.Brief = source.Introduce(whole.Name, size) + "\n" + g.keeper.Redactor.String(whole.Outline())
		if shown = whole.Page(0, max(r.spec.ShownBytes, tools.DefaultShownBytes)); len(whole.Tables) > 0 {
			shown = k.Brief
		}
	}
	if k.Cut != "" {
		shown += "\n(" + k.Cut + ")"
	}
	return shown, k, whole
}

func (g *Gate) saveWhole(r *request, k kept, whole source.Source) store.Statement {
	var tables []byte
	if len(whole.Tables) > 0 {
		tables = redact.JSON(g.keeper.Redactor, whole.Tables)
	}
	about := store.Result{Name: whole.Name, Tool: r.tool, Address: g.keeper.Redactor.String(k.Address), Provenance: k.Provenance}
	return store.SaveResult(g.turn.ID, about, whole.Text, tables)
}
