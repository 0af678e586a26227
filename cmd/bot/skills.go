package main

import (
	"fmt"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/skill"
)

func (e *environment) loadSkills() skill.Library {
	library := skill.Load(e.config.Policy.AllSkillFolders(), e.config.Private)
	// A channel's skill may replace a general one, but two of one list would do so by accident.
	library.Problems = append(library.Problems, library.Clashes(e.config.Policy.Skills)...)
	for _, channel := range e.config.Policy.Channels {
		library.Problems = append(library.Problems, library.Clashes(channel.Skills)...)
	}
	for _, problem := range library.Problems {
		e.logger.Warn("a skill is left out", "folder", problem.Path, "cause", problem.Cause)
	}
	return library
}

func (d *doctor) checkSkills() (checks []chat.Check) {
	library := d.loadSkills()
	for _, folder := range d.config.Policy.AllSkillFolders() {
		if found := library.In([]string{folder}); len(found) > 0 {
			checks = append(checks, chat.Check{Name: "skills", Detail: fmt.Sprintf("%d in %s", len(found), folder)})
		}
	}
	for _, problem := range library.Problems {
		checks = append(checks, chat.Check{Name: "skill " + problem.Path, Detail: problem.Cause.Error(), Fix: "It is left out until that is fixed and the bot restarts. See docs/skills.md."})
	}
	return checks
}
