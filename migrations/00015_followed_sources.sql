-- +goose Up

-- How each entry of `sources` in bot.yaml has fared.
CREATE TABLE followed (
    name          text PRIMARY KEY,
    collection_id integer NOT NULL REFERENCES collections ON DELETE CASCADE,
    -- What it reads, by which it is known again under another name.
    origin        text NOT NULL DEFAULT '',
    -- When it was last read to its end, and why it has not been since.
    synced_at     timestamptz,
    problem       text NOT NULL DEFAULT '',
    -- The files that made no sense, each with its version, so that they are not read again until they change.
    unreadable    jsonb NOT NULL DEFAULT '{}'
);

-- Empty for a document that was added by hand.
ALTER TABLE documents ADD COLUMN source text NOT NULL DEFAULT '';

CREATE VIEW document_states AS
SELECT id, collection_id, source, path, name, link, version, problem, passages, octet_length(text) AS size,
       CASE WHEN problem <> '' THEN added_at
            ELSE (SELECT greatest(f.synced_at, d.added_at) FROM followed f WHERE f.name = d.source AND f.problem <> '') END AS stale_since
FROM documents d;
