-- What a block is, its plan and work, and how its farm packs.

ALTER TABLE blocks ADD COLUMN variety TEXT NOT NULL DEFAULT '';
ALTER TABLE blocks ADD COLUMN hectares REAL;
ALTER TABLE blocks ADD COLUMN trees INTEGER;

ALTER TABLE farms ADD COLUMN size_classes TEXT;  -- src/blocks.rs's Classes as JSON; NULL for the usual ones
ALTER TABLE farms ADD COLUMN bin_kg REAL;

CREATE TABLE crop_loads (
    block_id     INTEGER NOT NULL REFERENCES blocks,
    counted_on   INTEGER NOT NULL,  -- days since 1970
    fruit_a_tree REAL NOT NULL,
    PRIMARY KEY (block_id, counted_on)
) STRICT;

-- A block's plans and work, and their withdrawals. Each is given to every unit that stands in the block.
CREATE TABLE block_entries (
    id          TEXT PRIMARY KEY,
    block_id    INTEGER NOT NULL REFERENCES blocks,
    original    TEXT NOT NULL,  -- its own id; or, where 0.1.0 made a copy for each unit, the id of the first copy
    entry       TEXT NOT NULL   -- store::StoredNote as JSON
) STRICT;
CREATE INDEX entries_of_block ON block_entries (block_id);

-- 0.1.0 kept what was entered on the hub only as orders to the units that were there at the time.
WITH sent AS (
    SELECT orders.rowid AS place, unit_id, block_id, request ->> '$.note.id' AS id, request -> '$.note' AS entry,
           request -> '$.note.note' AS note
    FROM orders JOIN units ON units.id = unit_id WHERE request -> '$.note' IS NOT NULL
), standing AS (
    SELECT *, row_number() OVER (PARTITION BY unit_id, note ORDER BY place DESC) AS repeat FROM sent
    WHERE coalesce(note -> '$.plan', note -> '$.thinning', note -> '$.pick') IS NOT NULL
      AND id NOT IN (SELECT note ->> '$.withdrawn.id' FROM sent WHERE note -> '$.withdrawn' IS NOT NULL)
)
INSERT OR IGNORE INTO block_entries
    SELECT id, block_id, first_value(id) OVER (PARTITION BY block_id, note, repeat ORDER BY place), entry
    FROM standing ORDER BY place;
