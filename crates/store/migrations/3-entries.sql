-- Who made an entry on the hub. NULL for one made at the shell, or before this was kept.
ALTER TABLE notes ADD COLUMN entered_by TEXT;
