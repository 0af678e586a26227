package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// set has questions, each answered by the text at the same index.
type set struct {
	// source is the start of its name, which translations share.
	name, source, language string
	questions, texts       []string
}

func readSets(folders []string, pattern string) (sets []set, err error) {
	for _, folder := range folders {
		paths, err := filepath.Glob(filepath.Join(folder, pattern+".json"))
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			s, err := readSet(path)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			sets = append(sets, s)
		}
	}
	if len(sets) == 0 {
		return nil, fmt.Errorf("there is no %s.json in %q", pattern, folders)
	}
	return sets, nil
}

func readSet(path string) (set, error) {
	var squad struct {
		Data []struct {
			Paragraphs []struct {
				Context string
				Qas     []struct{ Question string }
			}
		}
	}
	s := set{name: strings.TrimSuffix(filepath.Base(path), ".json")}
	s.source, s.language, _ = strings.Cut(s.name, ".")
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &squad)
	}
	for _, article := range squad.Data {
		for _, paragraph := range article.Paragraphs {
			if len(paragraph.Qas) > 0 {
				s.questions, s.texts = append(s.questions, paragraph.Qas[0].Question), append(s.texts, paragraph.Context)
			}
		}
	}
	return s, err
}
