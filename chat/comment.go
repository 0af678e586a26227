package chat

// What a platform's form for a comment on a thumb down says, and the most characters that it takes.
const (
	CommentTitle  = "What was wrong?"
	CommentLabel  = "Your comment, for the bot's admins"
	CommentLength = 1000
)
