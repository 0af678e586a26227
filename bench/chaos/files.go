package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/errandbot/errand/chat"
)

// This file has the files that questions and answers carry.

func (q question) attachment() chat.File {
	return chat.File{Name: fmt.Sprintf("sent%d.txt", q.number), MediaType: "text/plain", Data: fmt.Appendf(nil, "The content of attachment %d.", q.number)}
}

// receipt is what the model says only if it was shown the attachment's content.
func (q question) receipt() string { return fmt.Sprintf("I read attachment %d", q.number) }

func (q question) madeFile() chat.File {
	return chat.File{Name: tag(q.number) + ".txt", Data: fmt.Appendf(nil, "The file for %s.", tag(q.number))}
}

// judgeFiles wants each whole answer to have read its attachment or to name it as
// unread, and to have its file. A visible failure may have its file too.
func (v *verdict) judgeFiles(t thread) {
	posted := map[int][]chat.File{}
	for _, m := range t.replies {
		for _, file := range m.Files {
			number := questionIn(file.Name)
			isWanted := slices.ContainsFunc(t.asked, func(q question) bool { return q.number == number && q.calls(fileTool) })
			if posted[number] = append(posted[number], file); !isWanted || len(posted[number]) > 1 {
				v.blame(extraFile, number, "%s is one too many in the thread of %s", file.Name, tag(t.asked[0].number))
			}
		}
	}
	for _, q := range t.asked {
		text, isWhole := v.whole[q.number]
		switch {
		case !isWhole || !q.attaches:
		case strings.Contains(text, q.receipt()):
			v.done[attachmentRead]++
		case strings.Contains(text, q.attachment().Name):
			v.failures["An attachment was named as unread."]++
		default:
			v.blame(unread, q.number, "the model was not shown %s, and the answer does not say so", q.attachment().Name)
		}
		switch files := posted[q.number]; {
		case !isWhole || !q.calls(fileTool):
		case len(files) == 0:
			v.blame(lostFile, q.number, "the answer lacks its file")
		case !bytes.Equal(bytes.TrimSpace(files[0].Data), q.madeFile().Data):
			v.blame(lostFile, q.number, "its file holds %q", files[0].Data)
		case len(files) == 1:
			v.done[filePosted]++
		}
	}
}
