-- +goose Up

-- A collection is a set of documents that the same rooms may search.
CREATE TABLE collections (
    id       integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name     text NOT NULL CONSTRAINT collections_identity UNIQUE,
    -- Channel IDs. None means every room but those of guests and other organisations.
    channels text[] NOT NULL,
    -- How many passages there were when passage_words was last filled, and how
    -- many have come or gone since.
    counted  integer NOT NULL DEFAULT 0,
    churn    integer NOT NULL DEFAULT 0
);

CREATE TABLE documents (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    collection_id integer NOT NULL REFERENCES collections ON DELETE CASCADE,
    -- The absolute path that it was read from, and the name that it is cited by.
    path          text NOT NULL,
    name          text NOT NULL,
    digest        bytea NOT NULL,
    passages      integer NOT NULL,
    added_at      timestamptz NOT NULL DEFAULT now(),
    CONSTRAINT documents_identity UNIQUE (collection_id, path)
);

-- Rows stay uncompressed, because a search ranks a thousand or two of them.
CREATE TABLE passages (
    document_id   bigint NOT NULL REFERENCES documents ON DELETE CASCADE,
    position      integer NOT NULL,
    collection_id integer NOT NULL,
    words         tsvector NOT NULL,
    -- The section or page.
    label         text NOT NULL,
    text          text NOT NULL,
    PRIMARY KEY (document_id, position)
) WITH (toast_tuple_target = 8160);
-- With the collection in the index, a search reads no row that it may not show.
CREATE INDEX passages_search ON passages USING gin (words, (ARRAY[collection_id]));

-- In how many passages each word occurs, which Postgres's own ranking ignores.
CREATE TABLE passage_words (
    collection_id integer NOT NULL REFERENCES collections ON DELETE CASCADE,
    word          text COLLATE "C" NOT NULL,
    passages      integer NOT NULL,
    PRIMARY KEY (collection_id, word)
);
