-- +goose Up

-- Search and totals are derived from calls and turns, apart from the sealer.
LOCK TABLE chain, tool_calls, turns;

-- What is left of the old index is what seals were made with. Erasure removes
-- the row, so that seals.content cannot confirm a guess.
DROP TABLE call_blocks;
DROP INDEX call_index_terms;
ALTER TABLE call_index RENAME TO call_salts;
DELETE FROM call_salts WHERE salt IS NULL;
-- terms are part of the content that schema 5 sealed. Later seals have none.
ALTER TABLE call_salts DROP started_at, ALTER terms DROP NOT NULL;

-- Schema 5 left it to the sealer to erase a call that finished after its turn's erasure.
UPDATE tool_calls SET arguments = '', result = '', user_name = '', channel_name = '', decided_by_name = ''
WHERE id IN (SELECT id FROM backlog WHERE kind = 'call') AND turn_id IN (SELECT turn_id FROM erasures);

CREATE VIEW audit_calls AS
SELECT id, turn_id, call_key, started_at, platform, workspace, channel, channel_name, direct, user_id, user_name,
       model, tool, effect, arguments, result, status, duration_ms, decided_by, decided_by_name, decided_at, finished_at,
       voucher, (SELECT signature FROM erasures e WHERE e.turn_id = c.turn_id) AS erasure
FROM tool_calls c;

CREATE VIEW audit_events AS
SELECT id, created_at, actor, action, detail, coalesce(turn_id, 0) AS turn, voucher FROM events;

CREATE VIEW turn_details AS
SELECT t.id, platform, channel, channel_name, t.user_id, t.user_name, direct, kind, link, coalesce(outcome, state) AS state,
       t.created_at, finished_at, m.text, m.answer, EXISTS (SELECT FROM erasures WHERE turn_id = t.id) AS erased
FROM turns t LEFT JOIN LATERAL (SELECT text, answer FROM messages WHERE (thread_id, seq) = (t.thread_id, t.seq) LIMIT 1) m ON true;

-- What calls and turns are found by. It can be made again from them at any time.
CREATE TABLE search_entries (
    kind       text COLLATE "C" NOT NULL,
    id         bigint NOT NULL,
    started_at timestamptz NOT NULL,
    words      tsvector NOT NULL,
    PRIMARY KEY (kind, id)
);
CREATE INDEX search_entries_words ON search_entries USING gin (words) WITH (gin_pending_list_limit = 2048);

-- Calls and turns whose search entries are out of date. Each change adds a row,
-- so a writer never waits for the indexer. finished marks the change that the totals count.
CREATE TABLE changes (
    kind     text COLLATE "C" NOT NULL,
    id       bigint NOT NULL,
    finished boolean NOT NULL
);
INSERT INTO changes
SELECT 'call', c.id, b.id IS NOT NULL AND finished_at IS NOT NULL FROM tool_calls c LEFT JOIN backlog b ON b.kind = 'call' AND b.id = c.id
UNION ALL
SELECT 'turn', t.id, b.id IS NOT NULL FROM turns t LEFT JOIN backlog b ON b.kind = 'turn' AND b.id = t.id WHERE state = 'done';
CREATE INDEX changes_by_id ON changes (id);
DELETE FROM backlog WHERE kind = 'turn';
DROP TRIGGER backlog ON turns;
DROP TRIGGER backlog_born_done ON turns;

-- +goose StatementBegin
CREATE FUNCTION note_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO changes VALUES (TG_ARGV[0], coalesce(NEW.id, OLD.id), OLD.finished_at IS NULL AND NEW.finished_at IS NOT NULL);
    RETURN NULL;
END
$$;
-- +goose StatementEnd

CREATE TRIGGER changes AFTER UPDATE OR DELETE ON tool_calls FOR EACH ROW EXECUTE FUNCTION note_change('call');
CREATE TRIGGER changes_born_finished AFTER INSERT ON tool_calls FOR EACH ROW
    WHEN (NEW.finished_at IS NOT NULL) EXECUTE FUNCTION note_change('call');
CREATE TRIGGER changes AFTER INSERT OR UPDATE OF state ON turns FOR EACH ROW
    WHEN (NEW.state = 'done') EXECUTE FUNCTION note_change('turn');

-- Whatever edits, deletes or erases a message, what was derived from it goes too:
-- its turn's search entry, its part of the summary, and any summary being written.
-- +goose StatementBegin
CREATE FUNCTION note_message_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO changes SELECT 'turn', id, false FROM turns WHERE thread_id = OLD.thread_id AND message_id = OLD.message_id;
    DELETE FROM summary_parts WHERE thread_id = OLD.thread_id AND OLD.seq BETWEEN first_seq AND last_seq;
    UPDATE threads SET summary = '', summary_provenance = '{}', summary_seq = reset_seq
    WHERE id = OLD.thread_id AND OLD.seq > reset_seq AND OLD.seq <= summary_seq;
    UPDATE threads SET revision = revision + 1 WHERE id = OLD.thread_id;
    RETURN NULL;
END
$$;
-- +goose StatementEnd

CREATE TRIGGER deleted AFTER DELETE ON messages FOR EACH ROW EXECUTE FUNCTION note_message_change();
CREATE TRIGGER edited AFTER UPDATE OF text, answer ON messages FOR EACH ROW
    WHEN (OLD.text <> NEW.text OR OLD.answer IS NOT NULL AND NEW.answer IS NULL) EXECUTE FUNCTION note_message_change();
