-- +goose Up

-- What admins have set for channels in the console. Each change adds a row, so that it can be undone, and a channel's last row holds.
CREATE TABLE channel_settings (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- A policy.Place, such as 'slack:C0123ABCD'.
    place        text NOT NULL,
    instructions text NOT NULL,
    model        text NOT NULL,
    -- A policy.HelpMode.
    help         text NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX channel_settings_by_place ON channel_settings (place, id);
