package follow

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

// LeftOut lists the paths within a folder that are not its documents.
type LeftOut []string

// LeftOutOf finds the options' Private and Apart in a folder, whose path is absolute and has no links.
func LeftOutOf(folder string, options Options) (out LeftOut, _ error) {
	for i, path := range slices.Concat(options.Private, options.Apart) {
		path, err := realPath(options.resolve(path))
		if err != nil {
			continue // it does not exist
		}
		switch inside, _ := filepath.Rel(folder, path); {
		case inside == "." && i < len(options.Private):
			return nil, errors.New("it is the bot's data folder, which holds its secrets; put the documents in a folder of their own")
		case inside != "." && filepath.IsLocal(inside):
			out = append(out, inside)
		}
	}
	return out, nil
}

// Has takes a path from the folder, with its links resolved.
func (l LeftOut) Has(target string) bool {
	return slices.ContainsFunc(l, func(path string) bool { return strings.HasPrefix(target+"/", path+"/") })
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
