package skill

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/errandbot/errand/internal/textutil"
)

// Index is the name under which read lists a room's skills.
const Index = "skills"

// offerBytes bounds what skills add to each prompt of a room.
const offerBytes = 6000

// Set is the skills of one room, those of the channel itself first.
type Set []*Skill

// Named returns nil if there is no such skill here.
func (set Set) Named(name string) *Skill {
	if i := slices.IndexFunc(set, func(s *Skill) bool { return strings.EqualFold(s.Name, name) }); i >= 0 {
		return set[i]
	}
	return nil
}

// Locate takes "NAME", "NAME/PATH" or either after "skills/". The path is empty for the
// skill's instructions, and may not exist. The skill is nil if the name is of none here.
func (set Set) Locate(name string) (skill *Skill, file string) {
	first, file, _ := strings.Cut(strings.TrimPrefix(path.Clean(strings.TrimSpace(name)), Index+"/"), "/")
	if skill = set.Named(first); skill != nil && strings.EqualFold(file, skill.mainFile) {
		file = ""
	}
	return skill, file
}

// Offer is the part of the system prompt that names the skills. When they are
// many it shortens their descriptions, then drops those, and at last leaves skills out.
func (set Set) Offer() string {
	if len(set) == 0 {
		return ""
	}
	const heading = "Skills. When one fits the request, first open it with read, by its name, and follow it:\n"
	list := set.List()
	if len(list) <= offerBytes {
		return heading + list
	}
	for _, width := range []int{400, 250, 150, 100, 60, 0} {
		if list = set.list(width); len(list) <= offerBytes {
			break
		}
	}
	if len(list) > offerBytes {
		list = list[:strings.LastIndexByte(list[:offerBytes], '\n')]
	}
	return fmt.Sprintf("%s%s\nThat list is shortened. To search all %d, read %q with find.", heading, list, len(set), Index)
}

// List has a line for each skill, with its whole description.
func (set Set) List() string { return set.list(4 * maxDescription) }

func (set Set) list(descriptionBytes int) string {
	lines := make([]string, len(set))
	for i, skill := range set {
		if lines[i] = "- " + skill.Name; descriptionBytes > 0 {
			lines[i] += ": " + textutil.Shorten(skill.Description, descriptionBytes)
		}
	}
	return strings.Join(lines, "\n")
}
