package thread

import (
	"context"
	"slices"
	"strings"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/source"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools"
)

// findDocuments returns the team's documents that have a name or a link, and that the asker could have found by searching.
// Several may share a name. The name may be followed by that of a section, as a search cites it.
func (v *View) findDocuments(ctx context.Context, name string) (listing, error) {
	viewer, err := v.rights.viewer(ctx, v.question, true)
	l := listing{kind: teamDocument, result: store.Result{Provenance: chat.Provenance{By: viewer.id, Tools: []string{tools.SearchDocs}}}}
	// Unlike a result that is kept, this needs the tool to be theirs without anyone's approval.
	if err != nil || len(viewer.collections) == 0 || viewer.supervised(tools.SearchDocs) ||
		v.rights.Policy.Tool(v.question.Message, tools.SearchDocs).Verdict == policy.Ask {
		return l, err
	}
	link, _, _ := strings.Cut(name, "#")
	short, _, _ := strings.Cut(name, ", ")
	for _, candidate := range slices.Compact([]string{name, short}) {
		if l.documents, err = v.files.Store.DocumentsNamed(ctx, viewer.collections, candidate, link); err != nil || len(l.documents) > 0 {
			break
		}
	}
	for _, d := range l.documents {
		l.name, l.result.Size = d.Name, l.result.Size+d.Size
		l.result.Provenance = l.result.Provenance.DerivedFrom(chat.Provenance{Collections: []int32{d.Collection}})
	}
	return l, err
}

// openDocuments joins the documents of one name.
func (f *Files) openDocuments(ctx context.Context, documents []store.Document) (source.Source, error) {
	var texts []string
	for _, d := range documents {
		text, err := f.Store.DocumentText(ctx, d)
		if err != nil {
			return source.Source{}, err
		}
		texts = append(texts, text)
	}
	s := source.Source{Text: strings.Join(texts, "\n\n(Another document of the same name follows.)\n\n"), Document: &source.Document{Link: documents[0].Link}}
	if i := slices.IndexFunc(documents, func(d store.Document) bool { return d.StaleSince != nil }); i >= 0 {
		s.Document.StaleSince = documents[i].StaleSince
	}
	return s, nil
}
