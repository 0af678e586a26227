-- +goose Up

-- Sign-in --------------------------------------------------------------------

ALTER TABLE console_passes
    -- A link that has been 'used' stays for a while, so that a second use can be recorded.
    DROP CONSTRAINT console_passes_kind,
    ADD CONSTRAINT console_passes_kind CHECK (kind IN ('link', 'used', 'session')),
    -- Where a link was asked for. Only a replica that is connected there can ask about its holder.
    ADD workspace text NOT NULL DEFAULT '',
    -- The holder's groups, as their platform or identity provider gave them at checked_at.
    ADD groups text[] NOT NULL DEFAULT '{}',
    ADD groups_unknown boolean NOT NULL DEFAULT false,
    ADD checked_at timestamptz NOT NULL DEFAULT 'epoch',
    ADD source text NOT NULL DEFAULT '',
    ADD created_at timestamptz NOT NULL DEFAULT now();

CREATE INDEX events_by_action ON events (action, id);

-- Review ---------------------------------------------------------------------

ALTER TABLE messages
    -- When its text was last edited after the bot had begun to answer it.
    ADD edited_at timestamptz,
    -- The words that made the bot act, if they have been edited since. Those of a question that only led to reads are not kept.
    ADD asked text;

-- A store.Shown: what the turn's prompt held of its thread. It has no content.
ALTER TABLE turns ADD shown json;

ALTER TABLE feedback
    ADD id bigint GENERATED ALWAYS AS IDENTITY,
    ADD comment text NOT NULL DEFAULT '',
    -- When an admin dealt with it. A later press or comment moves created_at, and so opens it again.
    ADD handled_at timestamptz NOT NULL DEFAULT 'epoch';
CREATE INDEX feedback_complaints ON feedback ((handled_at >= created_at), id) WHERE NOT good;

-- +goose StatementBegin
CREATE FUNCTION note_feedback_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO changes VALUES ('turn', coalesce(NEW.turn_id, OLD.turn_id), false);
    RETURN NULL;
END
$$;
-- +goose StatementEnd
CREATE TRIGGER changes AFTER INSERT OR UPDATE OF good, comment OR DELETE ON feedback FOR EACH ROW EXECUTE FUNCTION note_feedback_change();

-- The turn that a channel's name and privacy are read from, so that erasure has no copy to find.
CREATE TABLE latest_turns (
    platform text NOT NULL,
    channel  text NOT NULL,
    -- False for a private question, which says less about its channel.
    in_room  boolean NOT NULL,
    turn_id  bigint NOT NULL,
    -- The last turns that found the channel private, and public. Zero is none.
    last_private bigint NOT NULL,
    last_public  bigint NOT NULL,
    PRIMARY KEY (platform, channel)
);

-- A channel that is made private takes its past with it. And while it is private, so are the turns that do not look it up.
CREATE OR REPLACE VIEW turn_details AS
SELECT t.id, platform, channel, channel_name, t.user_id, t.user_name,
       direct OR coalesce((SELECT t.id < last_private OR last_private > last_public FROM latest_turns l
                           WHERE (l.platform, l.channel) = (t.platform, t.channel)), false) AS direct,
       kind, link, coalesce(outcome, state) AS state,
       t.created_at, finished_at, m.text, m.answer, EXISTS (SELECT FROM erasures WHERE turn_id = t.id) AS erased
FROM turns t LEFT JOIN LATERAL (SELECT text, answer FROM messages WHERE (thread_id, seq) = (t.thread_id, t.seq) LIMIT 1) m ON true;

-- Commands that only their asker saw were not marked before.
UPDATE turns u SET direct = true FROM threads t WHERE t.id = u.thread_id AND starts_with(t.root, 'private:') AND NOT u.direct;

-- Totals gain the dimension 'model', and no longer count commands. They are made again in the background, with the search entries.
ALTER TABLE activity ADD tokens bigint NOT NULL DEFAULT 0;
DELETE FROM activity WHERE dimension <> 'tool';
DELETE FROM changes WHERE kind = 'turn';
INSERT INTO changes SELECT 'turn', id, true FROM turns WHERE state = 'done';

-- Spending -------------------------------------------------------------------

-- spending summed for each 'person' and each 'channel', for the days that are over.
CREATE TABLE spend_days (
    per      text COLLATE "C" NOT NULL,
    day      date NOT NULL,
    platform text COLLATE "C" NOT NULL,
    key      text COLLATE "C" NOT NULL,
    tokens   bigint NOT NULL,
    unpriced bigint NOT NULL,
    cost     double precision NOT NULL,
    PRIMARY KEY (per, day, platform, key)
);

-- As a function, its value is known to the planner, which then reads only the later days of spending.
CREATE FUNCTION last_summed_day() RETURNS date LANGUAGE sql STABLE
AS $$ SELECT coalesce(max(day), '-infinity') FROM spend_days WHERE per = 'person' $$;

-- The same for every day. Each thread of the API is a channel of its own, and here they count as one.
CREATE VIEW spend_totals AS
TABLE spend_days
UNION ALL
SELECT 'person', day, platform COLLATE "C", user_id COLLATE "C", sum(tokens)::bigint, sum(unpriced)::bigint, sum(cost)
FROM spending WHERE day > last_summed_day() GROUP BY 2, 3, 4
UNION ALL
SELECT 'channel', day, platform COLLATE "C", CASE WHEN platform = 'api' THEN '' ELSE channel END COLLATE "C", sum(tokens)::bigint, sum(unpriced)::bigint, sum(cost)
FROM spending WHERE day > last_summed_day() GROUP BY 2, 3, 4;

-- Health ---------------------------------------------------------------------

-- What each `bot serve` last said of itself, as a health.Report.
CREATE TABLE replicas (
    node   text PRIMARY KEY,
    report json NOT NULL
);
