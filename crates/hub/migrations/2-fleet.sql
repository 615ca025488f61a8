-- Blocks, roles, moves, named keys and the log. AUTOINCREMENT throughout, so that no id is ever used twice.

-- Tells this hub's backups from another's.
CREATE TABLE hub (
    id          TEXT NOT NULL
) STRICT;
INSERT INTO hub VALUES (lower(hex(randomblob(16))));

CREATE TABLE new_farms (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    name        TEXT NOT NULL UNIQUE COLLATE NOCASE,
    email       TEXT NOT NULL DEFAULT '',  -- where warnings go, if anywhere
    webhook     TEXT NOT NULL DEFAULT ''
) STRICT;
INSERT INTO new_farms SELECT id, name, email, webhook FROM farms;
DROP TABLE farms;
ALTER TABLE new_farms RENAME TO farms;

CREATE TABLE blocks (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    farm_id     INTEGER NOT NULL REFERENCES farms,
    name        TEXT NOT NULL,
    UNIQUE (farm_id, name)
) STRICT;
INSERT INTO blocks (farm_id, name) SELECT farm_id, block FROM units GROUP BY farm_id, block ORDER BY min(id);

-- One row for each stay of a unit in a block. The unit's own row is its present stay; a move leaves a copy behind.
CREATE TABLE new_units (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    farm_id     INTEGER NOT NULL REFERENCES farms,
    block_id    INTEGER NOT NULL REFERENCES blocks,
    name        TEXT NOT NULL,
    treatment   TEXT NOT NULL DEFAULT '',  -- its name, in a trial
    token       TEXT UNIQUE,               -- NULL once revoked, and in a past stay
    heard_at    INTEGER,
    summary     TEXT,                      -- report::Summary as JSON, so that the first page opens no replica
    since       INTEGER,                   -- the stay's first day, in days since 1970; NULL in the first stay
    moved_on    INTEGER,                   -- a past stay: the first day of the next
    device_id   INTEGER REFERENCES units,  -- a past stay: the unit whose replica and pictures it reads
    profile     TEXT,                      -- a past stay: store::Profile as it was then
    inherited   TEXT,                      -- after a move: the card's [block] settings, which describe the old block
    unconfirmed INTEGER NOT NULL DEFAULT 0,  -- it came back with a backup, and may have been revoked or moved since
    full_at     INTEGER,                   -- when its quota last refused an upload
    by_hand     INTEGER NOT NULL DEFAULT 0   -- a person sends its photos, so silence is no fault
) STRICT;
INSERT INTO new_units (id, farm_id, block_id, name, token, heard_at, summary)
    SELECT units.id, units.farm_id, blocks.id, units.name, token, heard_at, summary
    FROM units JOIN blocks ON blocks.farm_id = units.farm_id AND blocks.name = units.block;
DROP TABLE units;
ALTER TABLE new_units RENAME TO units;
CREATE UNIQUE INDEX units_by_name ON units (farm_id, name) WHERE device_id IS NULL;
CREATE INDEX units_of_farm ON units (farm_id);
CREATE INDEX units_of_block ON units (block_id);
CREATE INDEX units_of_device ON units (device_id) WHERE device_id IS NOT NULL;
CREATE INDEX units_unconfirmed ON units (id) WHERE unconfirmed;
CREATE INDEX units_full ON units (full_at) WHERE full_at IS NOT NULL;

-- Every token that a unit has ever had, by which a card shows whose measurements it holds.
CREATE TABLE unit_tokens (
    digest      TEXT PRIMARY KEY,
    unit_id     INTEGER NOT NULL REFERENCES units
) STRICT;
INSERT INTO unit_tokens SELECT token, id FROM units WHERE token IS NOT NULL;

-- Which stay of a moved unit each entry in its replica belongs to.
CREATE TABLE stay_notes (
    device_id   INTEGER NOT NULL REFERENCES units,
    note_id     TEXT NOT NULL,
    stay_id     INTEGER REFERENCES units,  -- NULL for the move itself, which neither side may withdraw
    UNIQUE (device_id, note_id, stay_id)
) STRICT;

-- NULL while the stay in which the order was given lasts.
ALTER TABLE orders ADD COLUMN past_stay_id INTEGER REFERENCES units;

CREATE TABLE new_users (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    name        TEXT NOT NULL UNIQUE COLLATE NOCASE,
    role        TEXT NOT NULL,  -- grower, technician or administrator
    password    TEXT,           -- NULL until an invitation is taken up
    units       TEXT,           -- mm or inches, once chosen
    unconfirmed INTEGER NOT NULL DEFAULT 0  -- they came back with a backup, and may have been removed since
) STRICT;
INSERT INTO new_users (id, name, role, password)
    SELECT id, name, iif(admin, 'administrator', 'grower'), password FROM users;
DROP TABLE users;
ALTER TABLE new_users RENAME TO users;

CREATE TABLE new_passes (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    token       TEXT NOT NULL UNIQUE,
    user_id     INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    kind        TEXT NOT NULL,  -- session, invitation or key
    expires_at  INTEGER NOT NULL,
    name        TEXT NOT NULL   -- a key's; otherwise empty
) STRICT;
INSERT INTO new_passes (token, user_id, kind, expires_at, name)
    SELECT token, user_id, kind, expires_at, iif(kind = 'key', 'API key', '') FROM passes;
DROP TABLE passes;
ALTER TABLE new_passes RENAME TO passes;
CREATE INDEX passes_of_user ON passes (user_id);

-- The last time that a farm could not be warned.
CREATE TABLE alert_failures (
    farm_id     INTEGER NOT NULL REFERENCES farms,
    channel     TEXT NOT NULL,     -- email or webhook
    failed_at   INTEGER NOT NULL,
    cause       TEXT NOT NULL,
    standing    INTEGER NOT NULL,  -- 0 once something has gone through since
    PRIMARY KEY (farm_id, channel)
) STRICT;

-- Who changed what. Names are as they were then.
CREATE TABLE changes (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    made_at     INTEGER NOT NULL,
    who         TEXT NOT NULL,
    farm_id     INTEGER REFERENCES farms,
    what        TEXT NOT NULL
) STRICT;
