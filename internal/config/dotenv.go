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

// parseDotenv returns the variables, and the numbers of the lines that it could
// not read. It expands nothing, so a password may hold a dollar sign.
func parseDotenv(text string) (variables map[string]assignment, badLines []int) {
	variables = map[string]assignment{}
	text = strings.ReplaceAll(text, "\r\n", "\n")
	for line := 1; text != ""; {
		first, rest, _ := strings.Cut(text, "\n")
		if first = strings.TrimSpace(first); first == "" || first[0] == '#' {
			text, line = rest, line+1
			continue
		}
		entry := dotenvEntry.FindStringSubmatch(text)
		if entry == nil {
			badLines = append(badLines, line)
			text, line = rest, line+1
			continue
		}
		// Only one of the three forms matched. An empty value does not undo an earlier one.
		if value := entry[2] + dotenvEscapes.Replace(entry[3]) + entry[4]; value != "" {
			variables[entry[1]] = assignment{value, line}
		}
		text, line = text[len(entry[0]):], line+strings.Count(entry[0], "\n")
	}
	return variables, badLines
}
