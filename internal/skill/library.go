package skill

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// searchDepth reaches the skills of a cloned repository, such as plugins/NAME/skills/NAME.
const searchDepth = 4

// Problem says why a folder gives no skill.
type Problem struct {
	Path  string
	Cause error
}

// Library is an installation's skills, by the folder that bot.yaml names. The zero value has none.
type Library struct {
	Problems []Problem

	byFolder map[string]Set
	// folders and private are paths with their links resolved.
	folders, private []string
}

// Load finds the skills in folders. A broken one is left out, and so is one that holds a private path.
func Load(folders, private []string) Library {
	l := Library{byFolder: map[string]Set{}}
	for _, path := range private {
		l.private = append(l.private, resolved(path))
	}
	for _, folder := range folders {
		l.folders = append(l.folders, resolved(folder))
	}
	for _, folder := range folders {
		if _, known := l.byFolder[folder]; !known {
			l.byFolder[folder] = nil
			if l.search(folder, folder, 0); l.byFolder[folder] == nil {
				l.pointOutHidden(folder)
			}
		}
	}
	return l
}

// pointOutHidden explains a folder that gives no skill because it keeps them as other agents do, as in .claude/skills.
func (l *Library) pointOutHidden(folder string) {
	hidden, _ := fs.Glob(os.DirFS(folder), ".*/skills") // the pattern is valid
	for _, name := range hidden {
		if dir := filepath.Join(folder, name); !slices.Contains(l.folders, resolved(dir)) {
			l.Problems = append(l.Problems, Problem{folder, fmt.Errorf("hidden folders are passed over: name %s itself in bot.yaml", dir)})
		}
	}
}

// In returns the skills of these folders. Of two with one name, the earlier folder's stands.
func (l Library) In(folders []string) (set Set) {
	taken := map[string]bool{}
	for _, folder := range folders {
		for _, skill := range l.byFolder[folder] {
			if !taken[skill.Name] {
				set, taken[skill.Name] = append(set, skill), true
			}
		}
	}
	return set
}

// Clashes names the skills that In leaves out of these folders.
func (l Library) Clashes(folders []string) (problems []Problem) {
	set := l.In(folders)
	for _, folder := range folders {
		for _, skill := range l.byFolder[folder] {
			if twin := set.Named(skill.Name); twin.dir != skill.dir {
				problems = append(problems, Problem{skill.dir, takenBy(twin)})
			}
		}
	}
	return problems
}

func takenBy(twin *Skill) error {
	return fmt.Errorf("its name %s is taken by %s: rename one", twin.Name, twin.dir)
}

// search reports whether it came upon anything: a skill, or a problem.
func (l *Library) search(folder, dir string, depth int) (found bool) {
	entries, err := os.ReadDir(dir)
	if i := slices.IndexFunc(entries, func(entry os.DirEntry) bool { return strings.EqualFold(entry.Name(), "SKILL.md") }); i >= 0 {
		if err = l.add(folder, &Skill{dir: dir, mainFile: entries[i].Name()}); err == nil {
			return true
		}
	}
	if err != nil {
		l.Problems = append(l.Problems, Problem{dir, withoutPath("it", err)})
		return true
	}
	for _, entry := range entries {
		inner := filepath.Join(dir, entry.Name())
		if depth == searchDepth || ignored(entry.Name()) {
			continue
		}
		if slices.Contains(l.folders, resolved(inner)) { // it has an audience of its own, which may be narrower
			found = true
			continue
		}
		// Installers link a skill's folder into place. A link that leads nowhere is then reported.
		if info, err := os.Stat(inner); err != nil && depth == 0 || err == nil && info.IsDir() {
			found = l.search(folder, inner, depth+1) || found
		}
	}
	if !found && depth <= 1 {
		l.Problems = append(l.Problems, Problem{dir, errors.New("it has no SKILL.md")})
		return true
	}
	return found
}

func (l *Library) add(folder string, skill *Skill) error {
	dir := resolved(skill.dir)
	for _, path := range slices.Concat(l.private, slices.DeleteFunc(slices.Clone(l.folders), func(other string) bool { return other == dir })) {
		if holds(dir, path) {
			return fmt.Errorf("it holds %s, which is not for all its readers: give the skill a folder of its own", path)
		}
	}
	header, _, err := skill.readMain()
	if err != nil {
		return err
	}
	if twin := l.byFolder[folder].Named(header.Name); twin != nil {
		return takenBy(twin)
	}
	if _, err := skill.Files(); err != nil {
		return err
	}
	skill.Name, skill.Description = header.Name, header.Description
	l.byFolder[folder] = append(l.byFolder[folder], skill)
	return nil
}

func holds(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
