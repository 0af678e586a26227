-- +goose Up

-- What people asked the bot to remember. A room's notes are in its every prompt.
CREATE TABLE notes (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    platform   text NOT NULL,
    workspace  text NOT NULL,
    channel    text NOT NULL,
    user_id    text NOT NULL,
    user_name  text NOT NULL,
    text       text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX notes_by_room ON notes (platform, workspace, channel, id);

-- A prompt to run later, in the thread and the name of whoever made it.
CREATE TABLE schedules (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    platform     text NOT NULL,
    workspace    text NOT NULL,
    channel      text NOT NULL,
    root         text NOT NULL,
    channel_name text NOT NULL,
    direct       boolean NOT NULL,
    user_id      text NOT NULL,
    user_name    text NOT NULL,
    -- The whole chat.Channel and chat.Person, as they were at creation.
    place        json NOT NULL DEFAULT '{}',
    maker        json NOT NULL DEFAULT '{}',
    prompt       text NOT NULL,
    -- Empty for a schedule that runs once.
    cron         text NOT NULL DEFAULT '',
    time_zone    text NOT NULL DEFAULT 'UTC',
    next_run_at  timestamptz NOT NULL,
    -- Holds back a run that could not be started.
    retry_at     timestamptz NOT NULL DEFAULT '-infinity',
    created_at   timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX schedules_due ON schedules (next_run_at);
CREATE INDEX schedules_by_room ON schedules (platform, workspace, channel);
CREATE INDEX schedules_by_user ON schedules (user_id);
