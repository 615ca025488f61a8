-- One unit's database. The hub keeps a replica of each, in this same schema.
-- Photos, sightings and notes are facts and are never deleted. Columns marked "derived" come from
-- tracking, and are rewritten when a season is tracked again.

CREATE TABLE photos (
    id          INTEGER PRIMARY KEY,   -- local to this file
    digest      TEXT NOT NULL UNIQUE,  -- the photo's identity everywhere: 128 bits of its SHA-256
    name        TEXT NOT NULL,         -- its file name
    taken_at    INTEGER NOT NULL,      -- Unix seconds
    utc_offset  INTEGER NOT NULL,      -- the orchard's, in seconds, at that time
    dated       INTEGER NOT NULL,      -- 0 while taken_at is a guess; such a photo is not tracked
    day         INTEGER GENERATED ALWAYS AS ((taken_at + utc_offset) / 86400),  -- local days since 1970
    width       INTEGER NOT NULL,      -- pixels, as displayed
    height      INTEGER NOT NULL,
    fruit_px    REAL NOT NULL,         -- the fruit diameter that the detector was scaled for
    focal_px    REAL,                  -- the lens's focal length in pixels, if EXIF gives it
    brightness  REAL NOT NULL,         -- these four are geometry::Quality
    contrast    REAL NOT NULL,
    sharpness   REAL NOT NULL,
    blank       REAL NOT NULL,
    season      INTEGER,               -- derived: counts from 1; NULL until tracked
    flaw        TEXT,                  -- derived: why the photo is left out of the curves
    view_a      REAL,                  -- derived: (x, y) in the photo is (a·x − b·y + dx, b·x + a·y + dy)
    view_b      REAL,                  --   in the season's view, the pixels of its first photo
    view_dx     REAL,
    view_dy     REAL
) STRICT;
CREATE INDEX photos_in_order ON photos (taken_at);
CREATE INDEX photos_by_day ON photos (day);
CREATE INDEX photos_undated ON photos (id) WHERE NOT dated;
CREATE INDEX photos_by_name ON photos (name COLLATE NOCASE);
CREATE INDEX photos_by_season ON photos (season, day);

-- One fruit in one photo, in that photo's pixels.
CREATE TABLE sightings (
    photo_id    INTEGER NOT NULL REFERENCES photos,
    position    INTEGER NOT NULL,  -- from 0, best score first
    fruit_id    INTEGER,           -- derived: unique across seasons; NULL in a flawed or undated photo
    class       TEXT NOT NULL,
    score       REAL NOT NULL,
    x           REAL NOT NULL,     -- the whole outline's centroid
    y           REAL NOT NULL,
    radius_px   REAL NOT NULL,     -- of the circle with the whole outline's area
    width_px    REAL NOT NULL,     -- across and along its long axis
    length_px   REAL NOT NULL,
    visible     REAL NOT NULL,     -- the share that shows, 0 to 1
    colour      INTEGER NOT NULL,  -- the visible skin's mean, 0xRRGGBB
    outline     BLOB NOT NULL,     -- its shape: x, y byte pairs, differenced twice (src/sighting.rs)
    PRIMARY KEY (photo_id, position)
) STRICT, WITHOUT ROWID;

-- Derived: one robust size a fruit a day, in the season's view. Reports read this, not sightings.
CREATE TABLE daily (
    day         INTEGER NOT NULL,
    season      INTEGER NOT NULL,
    fruit_id    INTEGER NOT NULL,
    x           REAL NOT NULL,
    y           REAL NOT NULL,
    radius_px   REAL NOT NULL,
    width_px    REAL NOT NULL,
    visible     REAL NOT NULL,
    redness     REAL NOT NULL,  -- 0 for green skin, 1 for red
    weight      REAL NOT NULL,  -- 1 for one unhidden sighting
    class       TEXT NOT NULL,  -- of the day's clearest sighting
    PRIMARY KEY (day, season, fruit_id)
) STRICT, WITHOUT ROWID;

-- Calibrations, thinnings, picks, moves and plans.
CREATE TABLE notes (
    id          TEXT PRIMARY KEY,
    noted_at    INTEGER NOT NULL,  -- Unix seconds
    note        TEXT NOT NULL      -- growth::Note as JSON
) STRICT;

-- Files that go with a photo: in pictures/ or originals/ on a unit, in the object store on a hub.
CREATE TABLE pictures (
    name        TEXT PRIMARY KEY,  -- DIGEST-KIND.jpg
    photo       TEXT NOT NULL,     -- the photo's digest
    kind        TEXT NOT NULL,     -- preview, sheet or original
    bytes       INTEGER NOT NULL,
    digest      TEXT NOT NULL,     -- of the file
    delivered   INTEGER            -- on a hub: 1 once stored, 0 if the unit no longer has it
) STRICT;
CREATE INDEX pictures_of_photo ON pictures (photo);
CREATE INDEX pictures_wanted ON pictures (kind) WHERE delivered IS NULL;

-- Small JSON values. "profile" and "health" are uploaded; the rest belong to this file alone.
CREATE TABLE state (
    key         TEXT PRIMARY KEY,
    value       TEXT NOT NULL
) STRICT;

-- The tracker after the latest photo, so that the next costs what the first did. A cache: if it is
-- missing or unreadable, the season is tracked again.
CREATE TABLE tracker (
    id          INTEGER PRIMARY KEY CHECK (id = 1),
    state       BLOB NOT NULL
) STRICT;

-- On a unit: the steady clocks at each shot, from which a wrong time can be put right later.
CREATE TABLE stamps (
    photo_id    INTEGER PRIMARY KEY REFERENCES photos,
    boot        TEXT NOT NULL,     -- the kernel's boot id
    uptime      INTEGER NOT NULL,  -- seconds since that boot
    camera_time INTEGER            -- the camera's own clock, as Unix seconds
) STRICT;
CREATE INDEX stamps_of_boot ON stamps (boot);

-- What has changed, in order. A change replaces the row's earlier entry, so the journal is never
-- longer than the data, and reading it from 0 gives everything.
CREATE TABLE journal (
    revision    INTEGER PRIMARY KEY AUTOINCREMENT,
    kind        TEXT NOT NULL,  -- photo, links, note, picture or state
    key         TEXT NOT NULL,
    UNIQUE (kind, key)
) STRICT;
