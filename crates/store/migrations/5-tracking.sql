-- The tracker as it stood after all photos taken before a time, every week or two. Tracking again starts
-- from the last one that still holds. A cache, like the table `tracker`.
CREATE TABLE checkpoints (
    before      INTEGER PRIMARY KEY,  -- Unix seconds
    state       BLOB NOT NULL
) STRICT;

-- How a replayed photo looks, by which copies of it are known. A photo's name is its path in the replayed folder.
CREATE TABLE looks (
    photo_id        INTEGER PRIMARY KEY REFERENCES photos,
    look            BLOB NOT NULL,     -- vision::Fingerprint
    timed_by_camera INTEGER NOT NULL,  -- 1 if taken_at is the camera's time of the exposure
    edited          INTEGER NOT NULL   -- 1 if its EXIF shows that a program saved it again
) STRICT;

-- Other files that hold a stored photo, such as the same one with its EXIF mended.
CREATE TABLE aliases (
    digest      TEXT PRIMARY KEY,  -- of the file
    photo_id    INTEGER NOT NULL REFERENCES photos
) STRICT;

-- Seasons are told apart by other rules now, so everything is tracked again. A hub does that for its replicas
-- too; a unit then sends all of its tracks, so that the two cannot differ.
DELETE FROM tracker;
INSERT OR REPLACE INTO state SELECT 'stale_from', '-9223372036854775808' WHERE EXISTS (SELECT 1 FROM photos);
INSERT OR REPLACE INTO state SELECT 'tracked_by_older_rules', 'true' WHERE EXISTS (SELECT 1 FROM photos);
