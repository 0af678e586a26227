package runcode

import (
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/errandbot/errand/internal/skill"
)

// pathPart matches what could be a skill's name in a path or a string.
var pathPart = regexp.MustCompile(`["'/][\pL\d-]+`)

// copySkills gives code the files of the room's skills that it names, as much as one skill may hold. It returns what the code lacks.
func copySkills(skills skill.Set, code string, write func(string, []byte) error) (notes []string, err error) {
	var named skill.Set
	for _, part := range pathPart.FindAllString(code, -1) {
		if s := skills.Named(part[1:]); s != nil && !slices.Contains(named, s) {
			named = append(named, s)
		}
	}
	count, size := 0, int64(0)
	for _, s := range named {
		files, err := s.Files()
		if err != nil {
			notes = append(notes, fmt.Sprintf("%s is missing: %v", s.SandboxDir(), err))
		}
		for _, file := range files {
			if count, size = count+1, size+file.Size; count > skill.MaxFiles || size > skill.MaxBytes {
				return append(notes, s.SandboxDir()+" is not whole, because the code names too many skills."), nil
			}
			data, err := s.Read(file.Path)
			if err != nil {
				notes = append(notes, fmt.Sprintf("In %s, %v.", s.SandboxDir(), err))
			} else if err := write(path.Join(s.SandboxDir(), file.Path), data); err != nil {
				return notes, err
			}
		}
	}
	return notes, nil
}
