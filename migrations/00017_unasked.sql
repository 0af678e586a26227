-- +goose Up

-- 'silent' is a turn that nobody asked for, and that showed nothing.
ALTER TABLE turns
    DROP CONSTRAINT turns_outcome,
    ADD CONSTRAINT turns_outcome CHECK (outcome IN ('answered', 'failed', 'stopped', 'limited', 'undelivered', 'silent')) NOT VALID;

-- The rooms with a help channel or a trigger in which a guest has been seen to write.
CREATE TABLE guest_rooms (
    platform  text NOT NULL,
    workspace text NOT NULL,
    channel   text NOT NULL,
    PRIMARY KEY (platform, workspace, channel)
);

-- Schedules ------------------------------------------------------------------

ALTER TABLE schedules
    -- Its prompt is a reminder's text, which code delivers.
    ADD plain boolean NOT NULL DEFAULT false,
    -- A reminder that was written, with no approval, after the model had read outside content.
    ADD outside boolean NOT NULL DEFAULT false,
    -- It posts at the top of its channel.
    ADD top boolean NOT NULL DEFAULT false,
    -- How often the present run has failed.
    ADD failures integer NOT NULL DEFAULT 0;

CREATE OR REPLACE VIEW schedule_details AS
SELECT id, platform, workspace, channel, root,
       place::jsonb || jsonb_build_object('name', channel_name, 'direct', direct) AS place,
       maker::jsonb || jsonb_build_object('id', user_id, 'name', user_name) AS maker,
       prompt, cron, time_zone, next_run_at, state, plain, outside, top
FROM schedules;

-- Triggers -------------------------------------------------------------------

-- A webhook's delivery, or a bot's post. Once a turn has taken it, the row only makes a repeat do nothing.
CREATE TABLE trigger_events (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    trigger      text NOT NULL,
    delivery     text NOT NULL,
    received_at  timestamptz NOT NULL DEFAULT now(),
    -- After this, the same delivery is a new event. NULL for never.
    repeat_until timestamptz,
    -- Both are NULL once it is taken. The message is a chat.Message.
    key          text,
    message      json,
    CONSTRAINT trigger_events_identity UNIQUE (trigger, delivery)
);
CREATE INDEX trigger_events_pending ON trigger_events (trigger, received_at) WHERE key IS NOT NULL;

-- The thread of a key's events. Keys come from payloads, so only their SHA-256 is kept.
CREATE TABLE trigger_threads (
    trigger   text NOT NULL,
    key       bytea NOT NULL,
    thread_id bigint NOT NULL,
    active_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (trigger, key)
);
CREATE INDEX trigger_threads_by_thread ON trigger_threads (thread_id);

-- How many of a trigger's turns in a row were for a bot's post that closely followed our answer.
CREATE TABLE trigger_echoes (
    trigger text PRIMARY KEY,
    echoes  integer NOT NULL
);

-- A trigger's turn that is parked because the platform would not take its post.
CREATE TABLE postponed_turns (
    turn_id  bigint PRIMARY KEY REFERENCES turns,
    cause    text NOT NULL,
    retry_at timestamptz NOT NULL
);

-- Help channels --------------------------------------------------------------

-- What became of a message at the top of a help channel. Its words, and a shadow answer, are in messages.
CREATE TABLE help_questions (
    turn_id    bigint PRIMARY KEY REFERENCES turns,
    channel    text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- A store.HelpResult, and why, for any but an answer.
    result     text NOT NULL,
    reason     text NOT NULL DEFAULT '',
    -- It has cost a model call, or still may, and so counts towards the limits.
    counts     boolean NOT NULL
);
CREATE INDEX help_questions_counted ON help_questions (channel, created_at) WHERE counts;
