-- +goose Up

-- Threads whose memory must be compared with their platform, because edits and deletions there may have gone unheard.
-- It has no foreign key, which would lock every thread of a workspace at once.
CREATE TABLE unchecked_threads (
    thread_id bigint PRIMARY KEY,
    -- The processes that can read it.
    queue     text NOT NULL,
    missed_at timestamptz NOT NULL DEFAULT now(),
    -- Checks go in this order. One that is under way, or has failed, is due again later.
    due_at    timestamptz NOT NULL
);
CREATE INDEX unchecked_threads_due ON unchecked_threads (queue, due_at);

-- The roots of other threads of the room in which a turn was asked, or from which it has messages. Discord finds a message only in its own thread.
ALTER TABLE turns ADD other_roots text[];
