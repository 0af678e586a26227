-- +goose Up

-- What a person has asked to have in all their own turns. The directory is the workspace within which
-- their ID holds, or empty where it holds on the whole platform.
CREATE TABLE preferences (
    user_id   text NOT NULL,
    platform  text NOT NULL,
    directory text NOT NULL,
    name      text NOT NULL,
    value     text NOT NULL CONSTRAINT preferences_value CHECK (value <> ''),
    PRIMARY KEY (user_id, platform, directory, name)
);
