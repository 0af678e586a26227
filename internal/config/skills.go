package config

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/errandbot/errand/internal/policy"
)

// resolveSkills makes the folders of skills absolute. They are written from where bot.yaml is.
func (c *Config) resolveSkills(env *environment) {
	resolve := func(folders []string) {
		for i, folder := range folders {
			if rest, inHome := strings.CutPrefix(folder, "~/"); inHome {
				folders[i] = filepath.Join(env.text("HOME", "~"), rest)
			} else if folder == "" {
				env.problems = append(env.problems, c.File+": skills has an empty item: name a folder, or remove it")
			} else if !filepath.IsAbs(folder) {
				folders[i] = filepath.Join(filepath.Dir(c.File), folder)
			}
		}
	}
	resolve(c.Policy.Skills)
	for place, channel := range c.Policy.Channels {
		if resolve(channel.Skills); channel.CannotOpenSkills() {
			c.Warnings = append(c.Warnings, fmt.Sprintf("the skills of %s are not offered: add %s to its tools", place, policy.SkillsTool))
		}
	}
}
