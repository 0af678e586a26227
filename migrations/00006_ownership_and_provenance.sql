-- +goose Up

-- A replica on schema 5 may still be running. Renaming the heartbeat's column
-- makes it doubt itself and look dead, and the new hold_fence refuses its writes.
-- So its turns pass to the new replicas just as a frozen replica's do.
LOCK TABLE threads, turns, messages, tool_calls;
ALTER TABLE nodes RENAME seen_at TO beat_at;
INSERT INTO nodes SELECT 'schema-5', max(beat_at) FROM nodes HAVING count(*) > 0;

-- Ownership ------------------------------------------------------------------

ALTER TABLE threads
    -- The node that is working on the thread's oldest unfinished turn. It has no
    -- index, so that a claim is a cheap update: an owned thread is found by that turn.
    ADD owner text,
    -- Raised by each claim and each recovery, so that an earlier owner's writes fail.
    ADD epoch bigint NOT NULL DEFAULT 0,
    -- One person's private commands in a room, rather than a conversation.
    ADD for_commands boolean NOT NULL DEFAULT false,
    -- The turn that brought the bot in. NULL while it has only refused people here.
    ADD first_seq integer DEFAULT 1,
    -- A chat.Provenance, like every column of that name.
    ADD summary_provenance json NOT NULL DEFAULT '{}';
UPDATE threads SET owner = 'schema-5'
WHERE job_id IS NOT NULL AND id IN (SELECT thread_id FROM turns WHERE state <> 'done');
UPDATE threads SET for_commands = true WHERE starts_with(root, 'private:');

DROP FUNCTION hold_fence;
-- Raising an error, rather than matching no rows, lets one pipeline of
-- statements commit or fail as a whole.
-- +goose StatementBegin
CREATE FUNCTION hold_fence(thread bigint, held_epoch bigint, node text DEFAULT '', release boolean DEFAULT false) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF release THEN
        -- It may have no owner because this commit has gone through already, and its outcome was lost.
        UPDATE threads SET owner = NULL WHERE id = thread AND epoch = held_epoch AND coalesce(owner, node) = node;
    ELSE
        PERFORM FROM threads WHERE id = thread AND epoch = held_epoch AND owner IS NOT DISTINCT FROM node FOR NO KEY UPDATE;
    END IF;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'thread % has left epoch %', thread, held_epoch USING ERRCODE = 'ER001';
    END IF;
END
$$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION fail_as_overtaken() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'a deletion or a stop came first' USING ERRCODE = 'ER002';
END
$$;
-- +goose StatementEnd

-- Turns ----------------------------------------------------------------------

ALTER TABLE turns
    -- A chat.Kind.
    ADD kind text NOT NULL DEFAULT 'asked',
    ADD schedule_id bigint,
    -- The only node that can deliver the answer; NULL if any with the turn's queue can.
    ADD node text,
    -- An earlier attempt may have posted, or run tools.
    ADD resumed boolean NOT NULL DEFAULT false,
    -- Something that it read has been deleted or erased, so its work is not to be kept.
    ADD retracted boolean NOT NULL DEFAULT false,
    -- Something that it read has been edited, so its answer is to be kept without its results.
    ADD outdated boolean NOT NULL DEFAULT false,
    -- With quoted, an index of its results' provenance.
    ADD quoted_messages text[];
CREATE INDEX turns_quoting ON turns USING gin (quoted_messages) WHERE quoted_messages IS NOT NULL;
CREATE INDEX turns_unfinished_by_channel ON turns (channel) WHERE state <> 'done';

UPDATE turns u SET kind = 'command' FROM messages m, threads t
WHERE (m.thread_id, m.seq) = (u.thread_id, u.seq) AND t.id = u.thread_id AND (t.for_commands
    OR m.text ~* '^\s*(/(errand\s+)?(help|weather|search|calc|research|reset|memory|usage|admin|stop|tool)(\s|$)|(reset|help)\s*$|[ /.!]*stop[ /.!]*$)');
UPDATE turns SET kind = 'scheduled', schedule_id = split_part(message_id, ':', 2)::bigint WHERE message_id ~ '^schedule:\d+:';
UPDATE turns u SET
    resumed   = crashes > 0 OR checkpoint IS NOT NULL OR state = 'waiting' OR stop_asked,
    retracted = EXISTS (SELECT FROM erasures WHERE turn_id = u.id),
    envelope  = CASE WHEN envelope->>'slash' <> '' THEN (envelope::jsonb || '{"private": true}')::json ELSE envelope END,
    node      = CASE WHEN starts_with(queue, 'node-') THEN queue END,
    queue     = CASE queue
        WHEN 'slack' THEN 'slack-' || lower((SELECT workspace FROM threads WHERE id = u.thread_id))
        WHEN 'discord' THEN 'discord-' || coalesce((SELECT max(split_part(key, ':', 2)) FROM settings WHERE key LIKE 'discord:%:identify'), '')
        ELSE queue END
WHERE state <> 'done';

-- A turn parks on a call until a person acts.
ALTER TABLE approvals RENAME TO waits;

-- The oldest unfinished turn of each thread, which is the only one that may run.
CREATE VIEW head_turns AS
SELECT * FROM turns u
WHERE state <> 'done' AND NOT EXISTS (SELECT FROM turns e WHERE e.thread_id = u.thread_id AND e.state <> 'done' AND e.seq < u.seq);

-- Turns that can be claimed now. crowd counts the unfinished turns of the channel, up to 32.
CREATE VIEW ready_turns AS
SELECT t.platform, t.workspace, t.channel, t.root, u.message_id, u.crashes, u.thread_id, u.id, u.queue,
       (SELECT count(*) FROM (SELECT FROM turns c WHERE c.channel = u.channel AND c.state <> 'done' AND NOT u.resumed LIMIT 32) c) AS crowd
FROM head_turns u JOIN threads t ON t.id = u.thread_id
WHERE t.owner IS NULL AND u.state = 'queued';

CREATE VIEW wait_details AS
SELECT u.thread_id, w.turn_id, w.call_id, c.tool, c.effect, u.envelope, c.started_at, w.expires_at
FROM waits w JOIN tool_calls c ON c.id = w.call_id JOIN turns u ON u.id = w.turn_id;

-- The provider did not report all of the usage.
ALTER TABLE model_calls ADD estimated boolean NOT NULL DEFAULT false;
-- A provider's error may quote the prompt, and that of a summary has no turn by which to erase it.
UPDATE model_calls SET error = 'erased' WHERE turn_id IS NULL AND error <> '';

-- Memory ---------------------------------------------------------------------

-- forgotten is a store.Forgotten.
CREATE VIEW entries AS
SELECT m.*, CASE WHEN rounds IS NULL AND seq > 0 THEN (
    SELECT json_build_object('Answer', m.answer, 'Tools', ARRAY(SELECT tool FROM tool_calls WHERE turn_id = u.id AND status IN ('ok', 'unknown') ORDER BY id))
    FROM turns u WHERE (u.thread_id, u.message_id) = (m.thread_id, m.message_id) AND state = 'done') END AS forgotten
FROM messages m;

-- A thread's summary is merged from parts that each stand for a run of messages,
-- so that a change to one message costs only its part.
CREATE TABLE summary_parts (
    thread_id  bigint NOT NULL,
    first_seq  integer NOT NULL,
    last_seq   integer NOT NULL,
    text       text NOT NULL,
    provenance json NOT NULL,
    PRIMARY KEY (thread_id, first_seq)
);

-- Summaries of schema 5 were made from tool results too, which belong to their askers.
UPDATE threads t SET summary_provenance = (
    SELECT json_build_object('outside', t.summary_outside, 'personal', count(*) > 0, 'by', CASE WHEN count(DISTINCT user_id) = 1 THEN min(user_id) END)
    FROM messages m
    WHERE m.thread_id = t.id AND m.seq > t.reset_seq AND m.seq <= t.summary_seq AND strpos(m.rounds::text, '"calls":') > 0)
WHERE summary <> '';
INSERT INTO summary_parts SELECT id, reset_seq + 1, summary_seq, summary, summary_provenance FROM threads WHERE summary <> '';
ALTER TABLE threads DROP job_id, DROP node, DROP summary_outside;

-- Recent edits, deletions and erasures; a NULL matches anything. Words that were
-- read from the platform before one of these are not stored after it.
CREATE TABLE retractions (
    platform   text,
    channel    text,
    user_id    text,
    message_id text,
    -- False for an edit, after which the message may still be stored.
    deleted    boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX retractions_by_time ON retractions (created_at);
CREATE INDEX retractions_of_deleted ON retractions (message_id) WHERE deleted;

-- Schema 5 stored a failed download as the file's content. Without the row, it is tried again.
DELETE FROM attachments WHERE starts_with(problem, 'It could not be read') AND problem ~* 'download|slack|discord|deadline|timeout|EOF';

-- A guest made it.
ALTER TABLE notes ADD outside boolean NOT NULL DEFAULT false;

ALTER TABLE messages DROP CONSTRAINT messages_voice, ADD CONSTRAINT messages_voice CHECK (voice IN ('member', 'guest', 'self', 'outside'));

ALTER TABLE schedules
    DROP retry_at,
    -- A schedule that runs once is 'started' until its turn ends, since that turn may pause it.
    ADD state text NOT NULL DEFAULT 'active' CONSTRAINT schedules_state CHECK (state IN ('active', 'started', 'paused'));

CREATE VIEW schedule_details AS
SELECT id, platform, workspace, channel, root,
       place::jsonb || jsonb_build_object('name', channel_name, 'direct', direct) AS place,
       maker::jsonb || jsonb_build_object('id', user_id, 'name', user_name) AS maker,
       prompt, cron, time_zone, next_run_at, state
FROM schedules;
