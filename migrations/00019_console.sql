-- +goose Up

-- Sign-in --------------------------------------------------------------------

ALTER TABLE console_passes
    -- A link that has been 'used' stays for a while, so that a second use can be recorded.
    DROP CONSTRAINT console_passes_kind,
    ADD CONSTRAINT console_passes_kind CHECK (kind IN ('link', 'used', 'session')),
    -- The holder's groups, as their platform or identity provider gave them at checked_at.
    ADD groups text[] NOT NULL DEFAULT '{}',
    ADD groups_unknown boolean NOT NULL DEFAULT false,
    ADD checked_at timestamptz NOT NULL DEFAULT 'epoch',
    ADD source text NOT NULL DEFAULT '',
    ADD created_at timestamptz NOT NULL DEFAULT now();

CREATE INDEX events_by_action ON events (action, id);
