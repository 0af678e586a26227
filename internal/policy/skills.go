package policy

import (
	"slices"

	"github.com/errandbot/errand/chat"
)

// SkillsTool opens skills, so a room that lacks it has none.
const SkillsTool = "read"

// SkillFolders lists those of a message's room, the narrowest place's first. Unlike a channel's other settings, they add up.
func (p *Policy) SkillFolders(m chat.Message) []string {
	platform := Place(m.Thread.Platform)
	in := func(channel string) []string { return p.Channels[platform+":"+Place(channel)].Skills }
	folders := slices.Concat(in(m.Thread.Channel), in(m.Channel.Parent), p.Channels[platform].Skills, p.Skills)
	if len(folders) == 0 || p.Tool(m, SkillsTool).Verdict == Deny {
		return nil
	}
	return folders
}

// AllSkillFolders lists, once each and sorted, those of every room.
func (p *Policy) AllSkillFolders() []string {
	folders := slices.Clone(p.Skills)
	for _, channel := range p.Channels {
		folders = append(folders, channel.Skills...)
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// CannotOpenSkills reports a channel that has skills of its own, but whose list of tools lacks SkillsTool.
func (c Channel) CannotOpenSkills() bool {
	return len(c.Skills) > 0 && c.Tools != nil && !slices.ContainsFunc(c.Tools, func(t ToolPattern) bool { return t.matches(SkillsTool) })
}
