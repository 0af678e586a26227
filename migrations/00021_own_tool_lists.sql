-- +goose Up

-- What a server lists to a person may be about that person, so it is kept with their sign-in and goes when that does.
-- Most servers list the same to everyone, and the digest lets a replica read that once.
ALTER TABLE grants
    ADD COLUMN listing        bytea,
    ADD COLUMN listing_digest text GENERATED ALWAYS AS (encode(sha256(listing), 'hex')) STORED;
