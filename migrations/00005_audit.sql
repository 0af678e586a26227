-- +goose Up

-- tool_calls, turns and model_calls are written while someone waits for an
-- answer, so they get no index here. A trigger notes each new row in backlog,
-- and the sealer does the rest in batches.

-- The writer's proof that it holds the audit key; see audit.Log.Vouch.
ALTER TABLE tool_calls ADD COLUMN voucher bytea;
ALTER TABLE events ADD COLUMN voucher bytea;

-- Calls and events that are not sealed yet, and finished turns that activity does not count yet.
CREATE TABLE backlog (
    kind text COLLATE "C" NOT NULL,
    id   bigint NOT NULL,
    PRIMARY KEY (kind, id)
);

-- +goose StatementBegin
CREATE FUNCTION add_to_backlog() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO backlog VALUES (TG_ARGV[0], NEW.id) ON CONFLICT DO NOTHING;
    RETURN NULL;
END
$$;
-- +goose StatementEnd

CREATE TRIGGER backlog AFTER INSERT ON tool_calls FOR EACH ROW EXECUTE FUNCTION add_to_backlog('call');
CREATE TRIGGER backlog AFTER INSERT ON events FOR EACH ROW EXECUTE FUNCTION add_to_backlog('event');
CREATE TRIGGER backlog_born_done AFTER INSERT ON turns FOR EACH ROW
    WHEN (NEW.state = 'done') EXECUTE FUNCTION add_to_backlog('turn');
CREATE TRIGGER backlog AFTER UPDATE OF state ON turns FOR EACH ROW
    WHEN (NEW.state = 'done' AND OLD.state <> 'done') EXECUTE FUNCTION add_to_backlog('turn');

CREATE INDEX events_by_turn ON events (turn_id) WHERE turn_id IS NOT NULL;

-- The two ends of the hash chain, signed. Whatever changes the chain or its
-- rows raises version, and a sealer that read an older one writes nothing.
CREATE TABLE chain (
    only_row       boolean PRIMARY KEY DEFAULT true CONSTRAINT chain_one_row CHECK (only_row),
    version        bigint NOT NULL DEFAULT 0,
    fingerprint    text NOT NULL DEFAULT '',
    -- The last seal that retention removed.
    floor_position bigint NOT NULL DEFAULT 0,
    floor_hash     bytea,
    head_position  bigint NOT NULL DEFAULT 0,
    head_hash      bytea,
    -- Every row that began before this time has been sealed.
    settled        timestamptz NOT NULL DEFAULT 'epoch',
    signature      bytea
);
INSERT INTO chain DEFAULT VALUES;

-- One link for each finished call and each event. There are no foreign keys:
-- a seal must outlive a row that someone deletes.
CREATE TABLE seals (
    position  bigint PRIMARY KEY,
    subject   bigint NOT NULL,
    sealed_at timestamptz NOT NULL,
    -- The row was already a forgery when the sealer met it.
    forged    boolean NOT NULL,
    kind      text NOT NULL,
    -- A salted digest of the part of a call that can be erased.
    content   bytea,
    hash      bytea NOT NULL,
    signature bytea NOT NULL
);

-- Turns whose content was erased, each with a signature that SQL cannot fake.
CREATE TABLE erasures (
    turn_id   bigint PRIMARY KEY,
    signature bytea NOT NULL
);

-- What sealed calls are found by. A term is the hash of a word or of a field's
-- value, with the number of the call's block in its high bits. So a search
-- reads one block at a time, newest first, and stops when its page is full.
CREATE TABLE call_index (
    id         bigint PRIMARY KEY,
    started_at timestamptz NOT NULL,
    -- Erased with the content, so that seals.content cannot confirm a guess.
    salt       bytea,
    terms      bigint[] NOT NULL
);
ALTER TABLE call_index ALTER terms SET STORAGE EXTERNAL, ALTER terms SET STATISTICS 0;
CREATE INDEX call_index_terms ON call_index USING gin (terms);

CREATE TABLE call_blocks (
    block    bigint PRIMARY KEY,
    earliest timestamptz NOT NULL,
    latest   timestamptz NOT NULL
);

-- Totals for the console's overview, by UTC hour and again by UTC day.
CREATE TABLE activity (
    -- Calls by 'tool'; turns by 'channel', and by 'speed', where key is 4·log2 of their milliseconds.
    dimension text COLLATE "C" NOT NULL,
    grain     text COLLATE "C" NOT NULL,
    start     timestamptz NOT NULL,
    platform  text COLLATE "C" NOT NULL,
    key       text COLLATE "C" NOT NULL,
    name      text COLLATE "C" NOT NULL,
    count     bigint NOT NULL,
    errors    bigint NOT NULL,
    total_ms  double precision NOT NULL,
    cost      double precision NOT NULL,
    -- Model calls that have no price, and so are missing from cost.
    unpriced  bigint NOT NULL,
    PRIMARY KEY (dimension, grain, start, platform, key)
) WITH (fillfactor = 80);

-- Sign-in links and sessions, by a keyed hash of their secret.
CREATE TABLE console_passes (
    hash         bytea PRIMARY KEY,
    kind         text NOT NULL CONSTRAINT console_passes_kind CHECK (kind IN ('link', 'session')),
    platform     text NOT NULL,
    user_id      text NOT NULL,
    user_name    text NOT NULL,
    expires_at   timestamptz NOT NULL,
    -- Until when the session shows the content of direct messages.
    direct_until timestamptz NOT NULL DEFAULT 'epoch'
);

CREATE TABLE console_attempts (
    source     text PRIMARY KEY,
    count      integer NOT NULL,
    expires_at timestamptz NOT NULL
);
