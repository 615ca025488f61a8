ALTER TABLE daily ADD COLUMN blush REAL;  -- the share of the visible skin that is red; NULL if no sighting tells it
