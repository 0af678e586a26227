package store

import (
	"context"

	"github.com/errandbot/errand/chat"
)

// Attachment is a file that has been read, in the form that prompts use.
type Attachment struct {
	Seq, Position            int
	Name, Excerpt, ImageType string
	// Image is nil for all but the newest images.
	Image   []byte
	Problem string
}

// SaveAttachment stores a file with its whole text and its tables, as JSON, unless it has been deleted meanwhile.
func SaveAttachment(thread int64, a Attachment, text string, tables []byte) Statement {
	return statement("save an attachment", `
		INSERT INTO attachments (thread_id, seq, position, name, excerpt, text, tables, image_type, image, problem)
		SELECT thread_id, seq, @position, @name, @excerpt, @text, @tables, @image_type, @image, @problem
		FROM messages WHERE thread_id = @thread AND seq = @seq AND files->'attachments'->@position::integer->>'name' = @name
		ON CONFLICT DO NOTHING`, args{
		"thread": thread, "seq": a.Seq, "position": a.Position, "name": a.Name, "excerpt": a.Excerpt,
		"text": text, "tables": tables, "image_type": a.ImageType, "image": a.Image, "problem": a.Problem,
	})
}

// Attachments returns the files of the messages from one seq to another, in
// order, with the data of the newest maxImages images.
func (s *Store) Attachments(ctx context.Context, thread int64, from, to, maxImages int) ([]Attachment, error) {
	return all[Attachment](ctx, s, "list attachments", `
		SELECT seq, position, name, excerpt, image_type,
		       CASE WHEN row_number() OVER (PARTITION BY image IS NULL ORDER BY seq DESC, position DESC) <= @images THEN image END, problem
		FROM attachments WHERE thread_id = @thread AND seq BETWEEN @from AND @to ORDER BY seq, position`,
		args{"thread": thread, "from": from, "to": to, "images": maxImages})
}

// WholeText is the whole of a file that was read as text, or of a long message, which has no name.
type WholeText struct {
	Seq        int
	Name, Text string
	Tables     []byte
	Message    chat.MessageID
	Author     chat.UserID
}

// WholeTexts returns a thread's newest files up to a message and since its last
// reset, and then its newest messages of more than long bytes; each oldest first.
func (s *Store) WholeTexts(ctx context.Context, thread int64, upTo, long, limit int) ([]WholeText, error) {
	return all[WholeText](ctx, s, "read whole files and long messages", `
		WITH since AS (SELECT reset_seq FROM threads WHERE id = @thread), texts AS (
			(SELECT seq, position, name, text, tables FROM attachments
			 WHERE thread_id = @thread AND seq > (TABLE since) AND seq <= @seq AND excerpt <> '' ORDER BY seq DESC, position DESC LIMIT @limit)
			UNION ALL
			(SELECT seq, NULL, '', text, NULL FROM messages
			 WHERE thread_id = @thread AND seq > (TABLE since) AND seq <= @seq AND remembered AND octet_length(text) > @long ORDER BY seq DESC LIMIT @limit)
		)
		SELECT seq, name, texts.text, coalesce(tables, '[]'), message_id, user_id FROM texts JOIN messages USING (seq)
		WHERE thread_id = @thread ORDER BY position IS NULL, seq, position`,
		args{"thread": thread, "seq": upTo, "long": long, "limit": limit})
}
