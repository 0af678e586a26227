package config

import (
	"regexp"
	"strings"
)

// assignment is a variable's value and, if it is from .env, its line.
type assignment struct {
	value string
	line  int
}

var (
	// A quoted value may span lines. An unquoted one ends at a comment, which needs a space before it.
	dotenvEntry = regexp.MustCompile(`^[ \t]*(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*=` +
		`(?:[ \t]*(?:'([^']*)'|"((?:[^"\\]|\\(?s:.))*)")[ \t]*(?:#.*)?|[ \t]+#.*|[ \t]*([^'" \t\n].*?)?(?:[ \t]+#.*)?[ \t]*)(?:\n|$)`)
	dotenvEscapes = strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\\`, `\`)
)

// dotenvLine is an assignment in .env or, if it has no name, a line that cannot be read.
type dotenvLine struct {
	assignment
	name string
	// lines is how many line breaks it takes.
	lines int
}

// parseDotenv returns the variables, and the numbers of the lines that it could
// not read. It expands nothing, so a password may hold a dollar sign.
func parseDotenv(text string) (variables map[string]assignment, badLines []int) {
	variables = map[string]assignment{}
	for _, entry := range dotenvEntries(text) {
		if entry.name == "" {
			badLines = append(badLines, entry.line)
		} else if entry.value != "" { // an empty value does not undo an earlier one
			variables[entry.name] = entry.assignment
		}
	}
	return variables, badLines
}

func dotenvEntries(text string) (entries []dotenvLine) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	for line := 1; text != ""; {
		first, rest, _ := strings.Cut(text, "\n")
		if first = strings.TrimSpace(first); first == "" || first[0] == '#' {
			text, line = rest, line+1
			continue
		}
		entry := dotenvLine{assignment: assignment{line: line}, lines: 1}
		if match := dotenvEntry.FindStringSubmatch(text); match != nil {
			// Only one of the three forms matched.
			entry.name, entry.value = match[1], match[2]+dotenvEscapes.Replace(match[3])+match[4]
			entry.lines, rest = strings.Count(match[0], "\n"), text[len(match[0]):]
		}
		entries = append(entries, entry)
		text, line = rest, line+entry.lines
	}
	return entries
}
