-- +goose Up

-- A node is one running process. It is alive while it keeps seen_at fresh.
CREATE TABLE nodes (
    id      text PRIMARY KEY,
    seen_at timestamptz NOT NULL DEFAULT now()
);

-- A lease is held for as long as its node is alive.
CREATE TABLE leases (
    name text PRIMARY KEY,
    node text NOT NULL
);

-- Small facts that outlive a process: cursors, back-offs, key fingerprints.
CREATE TABLE settings (
    key   text PRIMARY KEY,
    value text NOT NULL
);

-- Locking a thread's row orders its turns. job_id is the fencing token: the River
-- job that may work on the thread or, for a turn that began at once on the node
-- that received it, minus the turn's seq. Only then does node count.
CREATE TABLE threads (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    platform     text NOT NULL,
    workspace    text NOT NULL,
    channel      text NOT NULL,
    root         text NOT NULL,
    last_seq     integer NOT NULL DEFAULT 0,
    job_id       bigint,
    node         text NOT NULL DEFAULT '',
    -- The only person who has spoken; NULL once there are two.
    sole_user    text,
    -- Messages up to reset_seq are out of memory; those from there to
    -- summary_seq are in it only through the summary.
    reset_seq    integer NOT NULL DEFAULT -1000000,
    summary_seq  integer NOT NULL DEFAULT -1000000,
    summary      text NOT NULL DEFAULT '',
    summary_outside boolean NOT NULL DEFAULT false,
    -- Raised whenever remembered text changes, so that a summary made meanwhile is dropped.
    revision     integer NOT NULL DEFAULT 0,
    -- When the message that brought the bot in was written.
    began_at     timestamptz NOT NULL DEFAULT now(),
    active_at    timestamptz NOT NULL DEFAULT now(),
    CONSTRAINT threads_identity UNIQUE (platform, workspace, channel, root)
);
CREATE INDEX threads_working ON threads (channel) WHERE job_id IS NOT NULL;

-- Conversation memory: what was said and, for a question, how it was answered.
-- Messages read from the platform's history have negative sequence numbers.
-- Here and in model_calls, a foreign key would cost a look-up for each row on the
-- answer's path, to guard parents that are never deleted.
CREATE TABLE messages (
    thread_id  bigint NOT NULL,
    seq        integer NOT NULL,
    message_id text NOT NULL,
    user_id    text NOT NULL,
    user_name  text NOT NULL,
    -- Who wrote it: a member, Errand itself, or another bot or a stranger.
    voice      text NOT NULL CONSTRAINT messages_voice CHECK (voice IN ('member', 'self', 'outside')),
    text       text NOT NULL,
    -- The time, as shown to the model, in the author's zone.
    stamp      text NOT NULL,
    -- For a message with attachments: its chat.Message, less the text.
    files      json,
    -- The model's responses and tool results, as agent.Round values.
    rounds     json,
    -- The answer as it was shown.
    answer     text,
    -- False for what stays out of prompts, such as commands with private answers.
    remembered boolean NOT NULL DEFAULT true,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (thread_id, seq),
    CONSTRAINT messages_identity UNIQUE (message_id, thread_id)
);

-- A message's attachments, read once.
CREATE TABLE attachments (
    thread_id  bigint NOT NULL,
    seq        integer NOT NULL,
    position   integer NOT NULL,
    name       text NOT NULL,
    -- The start of text, as it appears in prompts.
    excerpt    text NOT NULL,
    text       text NOT NULL,
    tables     json,
    image_type text NOT NULL,
    image      bytea,
    -- Why the file was skipped or cut, if it was.
    problem    text NOT NULL,
    PRIMARY KEY (thread_id, seq, position),
    FOREIGN KEY (thread_id, seq) REFERENCES messages ON DELETE CASCADE ON UPDATE CASCADE
);

-- A turn is the duty to answer one message. Its row is also the dedupe key, so
-- it is never deleted; once done it holds no content.
CREATE TABLE turns (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    thread_id    bigint NOT NULL REFERENCES threads,
    seq          integer NOT NULL,
    message_id   text NOT NULL,
    platform     text NOT NULL,
    channel      text NOT NULL,
    channel_name text NOT NULL,
    user_id      text NOT NULL,
    user_name    text NOT NULL,
    -- A DM of any kind; see chat.Channel.Confidential.
    direct       boolean NOT NULL,
    link         text NOT NULL,
    -- The River queue of the processes that can deliver the answer.
    queue        text NOT NULL,
    state        text NOT NULL DEFAULT 'queued' CONSTRAINT turns_state CHECK (state IN ('queued', 'waiting', 'done')),
    outcome      text CONSTRAINT turns_outcome CHECK (outcome IN ('answered', 'failed', 'stopped', 'limited', 'undelivered')),
    -- Attempts that ended without finishing the turn.
    crashes      integer NOT NULL DEFAULT 0,
    stop_asked   boolean NOT NULL DEFAULT false,
    -- The chat.Message, less its text, and the work so far. Both are NULL once done.
    envelope     json,
    checkpoint   json,
    sent         text[] NOT NULL DEFAULT '{}',
    -- People whose words its tools read, so that forgetting one of them finds it.
    quoted       text[],
    created_at   timestamptz NOT NULL DEFAULT now(),
    finished_at  timestamptz,
    CONSTRAINT turns_identity UNIQUE (thread_id, message_id),
    CONSTRAINT turns_done_has_outcome CHECK ((state = 'done') = (outcome IS NOT NULL))
);
CREATE INDEX turns_unfinished ON turns (thread_id, seq) WHERE state <> 'done';
CREATE INDEX turns_by_user ON turns (user_id, created_at);

CREATE TABLE feedback (
    turn_id    bigint NOT NULL REFERENCES turns,
    user_id    text NOT NULL,
    user_name  text NOT NULL,
    good       boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (turn_id, user_id)
);

-- The audit log. A row is committed before its tool runs, and never changes
-- once finished_at is set, except that its content may be erased.
CREATE TABLE tool_calls (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    turn_id         bigint NOT NULL REFERENCES turns,
    -- Names the model attempt and the call within it.
    call_key        text NOT NULL,
    started_at      timestamptz NOT NULL DEFAULT now(),
    platform        text NOT NULL,
    workspace       text NOT NULL,
    channel         text NOT NULL,
    channel_name    text NOT NULL,
    direct          boolean NOT NULL,
    user_id         text NOT NULL,
    user_name       text NOT NULL,
    -- Empty when a command asked for the tool.
    model           text NOT NULL,
    tool            text NOT NULL,
    -- Empty for a tool that does not exist.
    effect          text NOT NULL,
    -- Text, not json: malformed arguments are recorded as they came.
    arguments       text NOT NULL,
    -- The result or, for any status but ok, the reason.
    result          text NOT NULL DEFAULT '',
    status          text NOT NULL CONSTRAINT tool_calls_status CHECK (status IN (
                        'waiting',     -- for approval
                        'approved',    -- and about to run
                        'running',
                        'ok', 'error',
                        'invalid',     -- an unknown tool or bad arguments
                        'refused',     -- by policy or a limit
                        'denied', 'expired', -- the approval was
                        'interrupted', -- stopped or abandoned, with no effect
                        'unknown'      -- a write that may or may not have happened
                    )),
    duration_ms     double precision NOT NULL DEFAULT 0,
    decided_by      text NOT NULL DEFAULT '',
    decided_by_name text NOT NULL DEFAULT '',
    decided_at      timestamptz,
    finished_at     timestamptz,
    CONSTRAINT tool_calls_identity UNIQUE (turn_id, call_key),
    CONSTRAINT tool_calls_finished CHECK ((finished_at IS NULL) = (status IN ('waiting', 'approved', 'running')))
);

-- A call that waits for a decision. The row goes when the wait ends.
CREATE TABLE approvals (
    call_id    bigint PRIMARY KEY REFERENCES tool_calls,
    turn_id    bigint NOT NULL REFERENCES turns,
    expires_at timestamptz NOT NULL
);

-- One row for each request to a provider. Summaries belong to no turn.
CREATE TABLE model_calls (
    turn_id       bigint,
    model         text NOT NULL,
    started_at    timestamptz NOT NULL,
    duration_ms   double precision NOT NULL,
    input_tokens  integer NOT NULL,
    cached_tokens integer NOT NULL,
    output_tokens integer NOT NULL,
    -- NULL when the model has no price.
    cost          double precision,
    error         text NOT NULL,
    CONSTRAINT model_calls_identity UNIQUE (turn_id, started_at)
);

-- model_calls summed by UTC day, so that checking a cap stays cheap.
CREATE TABLE spending (
    day      date NOT NULL,
    platform text NOT NULL,
    channel  text NOT NULL,
    user_id  text NOT NULL,
    tokens   bigint NOT NULL,
    cost     double precision NOT NULL,
    -- Tokens of models that have no price, and so are missing from cost.
    unpriced bigint NOT NULL,
    PRIMARY KEY (day, platform, channel, user_id)
);

-- What is worth recording besides tool calls: sign-ins, exports, erasures,
-- looks at DM content and refused presses of Approve.
CREATE TABLE events (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at timestamptz NOT NULL DEFAULT now(),
    actor      text NOT NULL,
    action     text NOT NULL,
    detail     text NOT NULL,
    turn_id    bigint REFERENCES turns
);

-- Raising an error, rather than matching no rows, lets one pipeline of
-- statements commit or fail as a whole.
-- +goose StatementBegin
CREATE FUNCTION hold_fence(thread bigint, job bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM threads WHERE id = thread AND job_id = job FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'job % no longer owns thread %', job, thread USING ERRCODE = 'ER001';
    END IF;
END
$$;
-- +goose StatementEnd
