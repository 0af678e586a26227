package store

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"
)

// Attachment is a file that has been read, in the form that prompts use.
type Attachment struct {
	Seq       int
	Position  int
	Name      string
	Excerpt   string
	ImageType string
	// Image is nil for all but the newest images.
	Image   []byte
	Problem string
}

// SaveAttachment stores a file with its whole text and tables, unless its
// message has been deleted.
func SaveAttachment(thread int64, a Attachment, text string, tables json.RawMessage) Write {
	return write(`
		INSERT INTO attachments (thread_id, seq, position, name, excerpt, text, tables, image_type, image, problem)
		SELECT thread_id, seq, $3, $4, $5, $6, $7, $8, $9, $10 FROM messages WHERE thread_id = $1 AND seq = $2
		ON CONFLICT DO NOTHING`,
		thread, a.Seq, a.Position, a.Name, a.Excerpt, text, []byte(tables), a.ImageType, a.Image, a.Problem)
}

// Attachments returns the files of the messages from one seq to another, in
// order, with the data of the newest maxImages images.
func (s *Store) Attachments(ctx context.Context, thread int64, from, to, maxImages int) ([]Attachment, error) {
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT seq, position, name, excerpt, image_type,
		       CASE WHEN row_number() OVER (PARTITION BY image IS NULL ORDER BY seq DESC, position DESC) <= $4 THEN image END, problem
		FROM attachments WHERE thread_id = $1 AND seq BETWEEN $2 AND $3 ORDER BY seq, position`, thread, from, to, maxImages)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Attachment])
}

// AttachedText is the whole of a file that was read as text.
type AttachedText struct {
	Name   string
	Text   string
	Tables []byte
}

// AttachedTexts returns the newest files of a thread up to a message, oldest
// first. Those from before a reset are left out.
func (s *Store) AttachedTexts(ctx context.Context, thread int64, upTo, limit int) ([]AttachedText, error) {
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT name, text, tables FROM (
			SELECT a.* FROM attachments a JOIN threads t ON t.id = a.thread_id
			WHERE t.id = $1 AND a.seq > t.reset_seq AND a.seq <= $2 AND a.excerpt <> ''
			ORDER BY a.seq DESC, a.position DESC LIMIT $3) newest
		ORDER BY seq, position`, thread, upTo, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[AttachedText])
}
