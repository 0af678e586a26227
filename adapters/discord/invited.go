package discord

import (
	"slices"

	"github.com/bwmarrin/discordgo"
)

// closedToEveryone is what Discord's own "Private Channel" switch sets.
func (c channel) closedToEveryone() bool {
	return slices.ContainsFunc(c.PermissionOverwrites, func(overwrite *discordgo.PermissionOverwrite) bool {
		return overwrite.ID == c.GuildID && overwrite.Deny&discordgo.PermissionViewChannel != 0
	})
}
