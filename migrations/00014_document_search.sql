-- +goose Up

-- A policy.Audience. It is NULL until the bot has seen whether it serves one chat server or several.
ALTER TABLE collections ADD COLUMN audience jsonb;
UPDATE collections SET audience = jsonb_build_object('channels', channels) WHERE channels <> '{}';
ALTER TABLE collections DROP COLUMN channels, DROP COLUMN counted, DROP COLUMN churn;

-- A shard is some of a collection's documents with their search index, so that a change rebuilds little.
CREATE TABLE shards (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    collection_id integer NOT NULL REFERENCES collections ON DELETE CASCADE,
    passages      integer NOT NULL DEFAULT 0,
    -- Raised whenever its passages change.
    revision      bigint NOT NULL DEFAULT 0,
    -- What the index was built from and with, and how many vectors it covers.
    built_from    bigint NOT NULL DEFAULT -1,
    built_with    text NOT NULL DEFAULT '',
    embedded      integer NOT NULL DEFAULT 0,
    index         bytea
);
ALTER TABLE shards ALTER COLUMN index SET STORAGE EXTERNAL;
CREATE INDEX shards_by_collection ON shards (collection_id, id);

ALTER TABLE documents
    ADD COLUMN shard_id bigint REFERENCES shards ON DELETE CASCADE,
    -- Where people can open it, if anywhere.
    ADD COLUMN link text NOT NULL DEFAULT '',
    -- Tells whether it has changed since.
    ADD COLUMN version text NOT NULL DEFAULT '',
    ADD COLUMN text text NOT NULL DEFAULT '',
    -- Why a later version could not be read.
    ADD COLUMN problem text NOT NULL DEFAULT '',
    DROP COLUMN digest;

-- Only the passages were kept so far. With no version, the next `bot docs add` reads each file again.
WITH placed AS (
    SELECT id, collection_id, passages, sum(passages) OVER (PARTITION BY collection_id ORDER BY id) / 2048 AS number FROM documents
), grouped AS (
    SELECT nextval(pg_get_serial_sequence('shards', 'id')) AS id, collection_id, sum(passages) AS passages, array_agg(id) AS documents
    FROM placed GROUP BY collection_id, number
), made AS (
    INSERT INTO shards (id, collection_id, passages) OVERRIDING SYSTEM VALUE SELECT id, collection_id, passages FROM grouped
)
UPDATE documents d SET shard_id = grouped.id, text = coalesce((
    SELECT string_agg(CASE WHEN label = '' OR label = earlier OR text LIKE '#%' THEN text ELSE '## ' || label || E'\n\n' || text END, E'\n\n' ORDER BY position)
    FROM (SELECT position, label, text, lag(label) OVER (ORDER BY position) AS earlier FROM passages WHERE document_id = d.id) AS p), '')
FROM grouped, unnest(grouped.documents) AS member WHERE d.id = member;

ALTER TABLE documents ALTER COLUMN shard_id SET NOT NULL;
CREATE INDEX documents_by_shard ON documents (shard_id);
CREATE INDEX documents_by_name ON documents USING hash (name);
CREATE INDEX documents_by_link ON documents USING hash (link) WHERE link <> '';

DROP TABLE passage_words;
ALTER TABLE passages
    DROP COLUMN words,
    DROP COLUMN collection_id,
    -- The headings above its label, and the fragment that links to its section.
    ADD COLUMN context text NOT NULL DEFAULT '',
    ADD COLUMN anchor text NOT NULL DEFAULT '',
    -- Its meaning, a byte to a dimension, and the model that gave it.
    ADD COLUMN vector bytea,
    ADD COLUMN model text NOT NULL DEFAULT '';
