package read

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/errandbot/errand/internal/document"
	"github.com/errandbot/errand/internal/skill"
	"github.com/errandbot/errand/internal/source"
	"github.com/errandbot/errand/tools"
)

// withSkills lets read open the room's skills too.
func withSkills(read tools.Func[input]) tools.Func[input] {
	return func(ctx context.Context, call tools.Call, in input) (tools.Result, error) {
		if len(call.Skills) == 0 {
			return read(ctx, call, in)
		}
		sources := &skillsFirst{Conversation: call.Conversation, skills: call.Skills}
		call.Conversation = sources
		result, err := read(ctx, call, in)
		result.Skill = sources.openedSkill
		return result, err
	}
}

// skillsFirst looks among the skills before the thread, so that no attachment can pass for one.
type skillsFirst struct {
	tools.Conversation
	skills      skill.Set
	openedSkill bool
}

func (s *skillsFirst) Open(ctx context.Context, name string) (source.Source, error) {
	if name == skill.Index {
		s.openedSkill = true
		return source.Source{Name: name, Text: s.skills.List()}, nil
	}
	found, file := s.skills.Locate(name)
	if found == nil {
		opened, err := s.Conversation.Open(ctx, name)
		if err != nil {
			err = fmt.Errorf("%w\nA skill's file is named SKILL/PATH, and %q lists the skills", err, skill.Index)
		}
		return opened, err
	}
	text, err := textOf(ctx, found, file)
	if err != nil && file != "" { // a document's name can start as a skill's does
		if opened, otherErr := s.Conversation.Open(ctx, name); otherErr == nil {
			return opened, nil
		}
	}
	if s.openedSkill = true; err != nil {
		return source.Source{}, fmt.Errorf("in the skill %s, %w", found.Name, err)
	}
	return source.Source{Name: path.Join(found.Name, file), Text: text}, nil
}

// textOf returns a skill's instructions, one of its files, or the list of one of its folders.
func textOf(ctx context.Context, s *skill.Skill, file string) (string, error) {
	if file == "" {
		return s.Instructions()
	}
	files, err := s.Files()
	if err != nil {
		return "", err
	}
	var inside []string
	for _, f := range files {
		if strings.EqualFold(f.Path, file) && !slices.ContainsFunc(files, func(exact skill.File) bool { return exact.Path == file }) {
			file = f.Path // instructions that were written on a Mac say FORMS.md for forms.md
		} else if strings.HasPrefix(f.Path, file+"/") {
			inside = append(inside, f.Path)
		}
	}
	if inside != nil {
		return strings.Join(inside, "\n"), nil
	}
	data, err := s.Read(file)
	if err != nil {
		return "", err
	}
	if len(data) == 0 {
		return "(The file is empty.)", nil
	}
	// A template or a script is wanted as it is written, not as a person would see it.
	if text, ok := skill.Text(data); ok && !strings.HasPrefix(text, "%PDF-") {
		return text, nil
	}
	doc, err := document.ReadWithoutImages(ctx, file, "", data)
	if err != nil {
		return "", fmt.Errorf("%s cannot be shown as text, but Python can open it: %w", file, err)
	}
	return strings.TrimSpace(doc.Text() + "\n" + doc.Cut), nil
}
