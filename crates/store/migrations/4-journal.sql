-- On a unit: 1 if the hub's history was seen to hold the row as it is now, so that it is not sent.
ALTER TABLE journal ADD COLUMN on_hub INTEGER NOT NULL DEFAULT 0;
