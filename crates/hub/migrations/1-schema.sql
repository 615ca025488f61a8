-- Who may see and write what. Each unit's measurements are in units/ID.db.
-- Times are Unix seconds. Tokens are random and stored as digests; passwords as Argon2id hashes.

CREATE TABLE farms (
    id          INTEGER PRIMARY KEY,
    name        TEXT NOT NULL UNIQUE COLLATE NOCASE,
    email       TEXT NOT NULL DEFAULT '',  -- where warnings go, if anywhere
    webhook     TEXT NOT NULL DEFAULT ''
) STRICT;

CREATE TABLE units (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    farm_id     INTEGER NOT NULL REFERENCES farms,
    block       TEXT NOT NULL,
    name        TEXT NOT NULL,
    token       TEXT UNIQUE,  -- NULL once revoked
    heard_at    INTEGER,
    summary     TEXT,         -- report::Summary as JSON, so that the fleet page opens no replica
    UNIQUE (farm_id, name)
) STRICT;

CREATE TABLE users (
    id          INTEGER PRIMARY KEY,
    name        TEXT NOT NULL UNIQUE COLLATE NOCASE,
    admin       INTEGER NOT NULL,
    password    TEXT          -- NULL until an invitation is taken up
) STRICT;

CREATE TABLE access (
    user_id     INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    farm_id     INTEGER NOT NULL REFERENCES farms,
    PRIMARY KEY (user_id, farm_id)
) STRICT;

CREATE TABLE passes (
    token       TEXT PRIMARY KEY,
    user_id     INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    kind        TEXT NOT NULL,  -- session, invitation or key
    expires_at  INTEGER NOT NULL
) STRICT;

-- What a unit is told at its next contact.
CREATE TABLE orders (
    id          TEXT PRIMARY KEY,
    unit_id     INTEGER NOT NULL REFERENCES units,
    request     TEXT NOT NULL,  -- store::wire::Request as JSON
    answered    INTEGER NOT NULL DEFAULT 0,
    refusal     TEXT
) STRICT;
CREATE INDEX orders_of_unit ON orders (unit_id, answered);

-- Warnings that stand and have gone out, so that each goes once.
CREATE TABLE alerts (
    unit_id     INTEGER NOT NULL REFERENCES units,
    concern     TEXT NOT NULL,
    channel     TEXT NOT NULL,     -- email or webhook
    seen_at     INTEGER NOT NULL,  -- when it last stood
    PRIMARY KEY (unit_id, concern, channel)
) STRICT;
