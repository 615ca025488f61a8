//! Narrows a store to a part of what it holds, for a unit that has served more than one block.
//!
//! Temporary views take the tables' names, so every query is narrowed without knowing it.

use crate::{Checkup, Health, Profile, Result, Store};
use growth::{Note, NoteId};
use measure::Day;
use std::ops::Range;

/// What stays in sight.
pub struct Window {
    pub days: Range<Day>,
    pub notes: Vec<NoteId>,
    pub profile: Profile,
    pub health: Option<Health>,
    pub checkup: Option<Checkup>,
}

/// What decides which window a note belongs in.
pub struct NoteOrigin {
    pub id: NoteId,
    pub noted_at: i64,
    /// The day of the photo that it points at.
    pub photo_day: Option<Day>,
    pub withdraws: Option<NoteId>,
}

impl Store {
    /// From now on every write fails.
    pub fn read_only(self) -> Result<Self> {
        self.db.pragma_update(None, "query_only", true)?;
        Ok(self)
    }

    /// A read-only store that shows nothing outside the window. An undated photo is in no window.
    pub fn narrowed(self, window: &Window) -> Result<Self> {
        let first = window.days.start.number();
        let end = window.days.end.number();
        let in_days = format!("day >= {first} AND day < {end}");
        self.db.execute_batch(&format!(
            "PRAGMA temp_store = MEMORY;
             CREATE TEMP VIEW photos AS SELECT * FROM main.photos WHERE dated AND {in_days};
             CREATE TEMP VIEW daily AS SELECT * FROM main.daily WHERE {in_days};
             CREATE TEMP VIEW sightings AS SELECT * FROM main.sightings AS sighting
                 WHERE EXISTS (SELECT 1 FROM temp.photos WHERE photos.id = sighting.photo_id);
             CREATE TEMP VIEW pictures AS SELECT rowid, * FROM main.pictures AS picture
                 WHERE EXISTS (SELECT 1 FROM temp.photos WHERE photos.digest = picture.photo);
             CREATE TEMP TABLE notes_in_sight (id TEXT PRIMARY KEY);
             CREATE TEMP VIEW notes AS SELECT rowid, * FROM main.notes WHERE id IN notes_in_sight;
             CREATE TEMP TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL);"
        ))?;
        self.hide_other_tables()?;
        self.db.flush_prepared_statement_cache();
        for id in &window.notes {
            self.execute("INSERT OR IGNORE INTO notes_in_sight VALUES (?)", [id.as_str()])?;
        }
        self.show_state("profile", Some(&window.profile))?;
        self.show_state("health", window.health.as_ref())?;
        self.show_state("checkup", window.checkup.as_ref())?;
        self.read_only()
    }

    /// So a table that is added later shows nothing until it is given a view above. The journal stays:
    /// it holds only keys, and what they name is read through the views.
    fn hide_other_tables(&self) -> Result<()> {
        let sql = "SELECT name FROM main.sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%'
                   AND name != 'journal' AND name NOT IN (SELECT name FROM temp.sqlite_schema)";
        for table in self.rows(sql, [], |row| row.get::<_, String>(0))? {
            self.db.execute_batch(&format!("CREATE TEMP VIEW {table} AS SELECT * FROM main.{table} WHERE FALSE"))?;
        }
        Ok(())
    }

    fn show_state(&self, key: &str, value: Option<&impl serde::Serialize>) -> Result<()> {
        if let Some(value) = value {
            self.execute("INSERT INTO temp.state VALUES (?, ?)", [key, &serde_json::to_string(value)?])?;
        }
        Ok(())
    }

    /// Of every note, withdrawn or not, in the order stored.
    pub fn note_origins(&self) -> Result<Vec<NoteOrigin>> {
        let sql = "SELECT id, noted_at, note FROM notes ORDER BY rowid";
        let mut origins = Vec::new();
        for (id, noted_at, json) in self.rows(sql, [], |row| <(String, i64, String)>::try_from(row))? {
            let note: Note = serde_json::from_str(&json)?;
            let photo = note.spot().map(|spot| spot.photo);
            let photo_day = self.value("SELECT day FROM photos WHERE digest = ?", [photo])?;
            let withdraws = match note {
                Note::Withdrawn { id } => Some(id),
                _ => None,
            };
            origins.push(NoteOrigin { id: id.into(), noted_at, photo_day, withdraws });
        }
        Ok(origins)
    }

    /// On a hub: the size of the pictures that have arrived.
    pub fn delivered_bytes(&self) -> Result<u64> {
        let bytes: Option<i64> = self.value("SELECT sum(bytes) FROM pictures WHERE delivered", [])?;
        Ok(bytes.unwrap_or(0).unsigned_abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_that_the_window_does_not_know_is_empty_and_nothing_can_be_written() {
        let store = Store::open(":memory:".as_ref()).unwrap();
        store.db.execute_batch("CREATE TABLE later (secret); INSERT INTO later VALUES (1)").unwrap();
        let days = Day::MIN..Day::MAX;
        let window = Window { days, notes: vec![], profile: Profile::default(), health: None, checkup: None };
        let store = store.narrowed(&window).unwrap();
        assert_eq!(store.value::<u32>("SELECT count(*) FROM later", []).unwrap(), Some(0));
        assert!(store.set(crate::HEALTH, &Health::default()).is_err());
    }
}
