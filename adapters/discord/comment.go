package discord

import (
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/chat"
)

// formRow is a row of a modal that has been submitted.
type formRow struct {
	Components []struct {
		Value string `json:"value"`
	} `json:"components"`
}

// comment is what was typed into the modal, if the interaction is its submission.
func (in *interaction) comment() string {
	for _, row := range in.Data.Rows {
		for _, input := range row.Components {
			return strings.TrimSpace(input.Value)
		}
	}
	return ""
}

// responseTo acknowledges a press. That of a thumb down opens a modal, whose submission is the same press again with a comment.
func responseTo(in *interaction, pressed button) discordgo.InteractionResponse {
	if pressed.verb != chat.ThumbsDown || in.Type == discordgo.InteractionModalSubmit {
		return discordgo.InteractionResponse{Type: discordgo.InteractionResponseDeferredMessageUpdate}
	}
	input := discordgo.TextInput{CustomID: "comment", Label: chat.CommentLabel, Style: discordgo.TextInputParagraph, MaxLength: chat.CommentLength}
	return discordgo.InteractionResponse{Type: discordgo.InteractionResponseModal, Data: &discordgo.InteractionResponseData{
		CustomID: in.Data.CustomID, Title: chat.CommentTitle,
		Components: []discordgo.MessageComponent{discordgo.ActionsRow{Components: []discordgo.MessageComponent{input}}},
	}}
}
