-- Both are NULL where the model that outlined the fruit gave none. A ball's class is 'ball'.
ALTER TABLE sightings ADD COLUMN radius_error REAL;  -- the radius's standard error, as a share of it
ALTER TABLE sightings ADD COLUMN blush REAL;         -- the share of the visible skin that is red
