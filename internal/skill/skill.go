// Package skill reads skills: folders with a SKILL.md, whose front matter says when
// the instructions below it apply. Nothing in a skill grants any right.
package skill

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/errandbot/errand/internal/textutil"
)

// The limits of the format.
const maxName, maxDescription = 64, 1024

// Skill is one that could be read at the start. Its files are read when they are asked for.
type Skill struct {
	Name, Description string

	dir string
	// mainFile is SKILL.md, in the letter case that it has on disk.
	mainFile string
}

// Most installations have no skills, and these take 300 KB.
var (
	frontMatter = lazily(`(?s)\A\s*---[ \t]*\n(.*?\n)?---[ \t]*(?:\n|\z)(.*)`)
	nameForm    = lazily(`^[\p{Ll}\p{Lo}\d]+(-[\p{Ll}\p{Lo}\d]+)*$`)
	title       = lazily(`^\p{Lu}[\pL\d -]*$`)
	// Other agents accept "description: Use when: …" and "argument-hint: [a] [b]", which YAML does not, so published skills have them.
	looseValue = lazily(`(?m)^([\w-]+):[ \t]+([^"'|>\s].*(?:: |:$|\] ).*)$`)
)

func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

type header struct{ Name, Description string }

// parse splits a SKILL.md. Fields that it does not know, such as allowed-tools, have no effect.
func parse(text, folder string) (h header, body string, err error) {
	parts := frontMatter().FindStringSubmatch(text)
	if parts == nil {
		return h, "", errors.New("SKILL.md has no front matter: start it with a line of ---, then name: and description:, then another ---")
	}
	// The blank line stands for the first ---, so that errors have the file's line numbers.
	if err := yaml.Unmarshal([]byte("\n"+parts[1]), &h); err != nil {
		if yaml.Unmarshal([]byte(looseValue().ReplaceAllString(parts[1], "$1: >-\n  $2")), &h) != nil {
			return h, "", fmt.Errorf("the front matter of SKILL.md is not valid: %s", textutil.Excerpt(err.Error(), 200))
		}
	}
	h.Description, body = textutil.Excerpt(h.Description, maxDescription), strings.TrimSpace(parts[2])
	if title().MatchString(h.Name) && !nameForm().MatchString(h.Name) { // some published skills have a title there
		h.Name = folder
	}
	switch {
	case h.Name == "":
		err = errors.New("SKILL.md has no name: add one to its front matter")
	case len(h.Name) > maxName || !nameForm().MatchString(h.Name):
		err = fmt.Errorf("its name %q must be up to %d lower-case letters, digits and hyphens", textutil.Excerpt(h.Name, 80), maxName)
	case h.Name == Index:
		err = fmt.Errorf("its name %q is that of the list of all skills: give it another", Index)
	case h.Description == "":
		err = errors.New("SKILL.md has no description: say in its front matter what the skill does, and when to use it")
	}
	return h, body, err
}

func (s *Skill) readMain() (header, string, error) {
	data, err := s.Read(s.mainFile)
	if err != nil {
		return header{}, "", err
	}
	text, ok := Text(data)
	if !ok {
		return header{}, "", errors.New("SKILL.md is not UTF-8 text: save it as UTF-8")
	}
	return parse(text, filepath.Base(s.dir))
}

// Instructions are the body of SKILL.md, then how to reach the skill's other files.
func (s *Skill) Instructions() (string, error) {
	_, body, err := s.readMain()
	if err != nil {
		return "", err
	}
	files, err := s.Files()
	var others []string
	hasPython := false
	for _, file := range files {
		if file.Path != s.mainFile {
			others, hasPython = append(others, file.Path), hasPython || strings.HasSuffix(file.Path, ".py")
		}
	}
	text := "Skill " + s.Name + ". Follow it as far as your tools allow.\n\n" + body
	if len(others) > 0 {
		text += fmt.Sprintf("\n\n---\nIts files, which read opens as %s/PATH, and Python has in %s/: %s", s.Name, s.SandboxDir(), listPaths(others))
	}
	if hasPython {
		text += fmt.Sprintf("\nThere is no shell. For `python PATH ARGS`, use run_code in Python, if offered: run_script(%q, \"in/FILE\", \"out/FILE\").", s.SandboxDir()+"/PATH")
	}
	return text, err
}

// SandboxDir is where Python finds the skill's files, from its working folder.
func (s *Skill) SandboxDir() string { return Index + "/" + s.Name }

func listPaths(paths []string) string {
	const most = 60
	if len(paths) <= most {
		return strings.Join(paths, ", ")
	}
	return fmt.Sprintf("%s, and %d more; read a folder to list it", strings.Join(paths[:most], ", "), len(paths)-most)
}
