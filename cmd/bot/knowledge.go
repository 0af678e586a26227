package main

import "github.com/errandbot/errand/internal/turn"

// knowledgeChores keep the documents up to date.
func (e *environment) knowledgeChores() ([]turn.Chore, error) { return nil, nil }
