//! Moves photos and notes between a card's databases, when it has served more than one enrolment.

use crate::journal::Subject;
use crate::{Photo, Result, Store};
use measure::Digest;
use std::collections::BTreeSet;

impl Store {
    /// Empties every table but `state`. Revisions go on from where they were.
    pub fn clear(&self) -> Result<()> {
        let sql =
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'state' AND name NOT GLOB 'sqlite_*'";
        let tables: Vec<String> = self.rows(sql, [], |row| row.get(0))?;
        self.atomically(|| {
            self.db.pragma_update(None, "defer_foreign_keys", true)?;
            for table in tables {
                self.execute(&format!("DELETE FROM {table}"), [])?;
            }
            Ok(())
        })
    }

    /// Adds these photos, with their stamps and pictures' entries, and these notes. Doing it again changes nothing.
    pub fn copy_from(&self, other: &Store, facts: &[Subject]) -> Result<()> {
        self.atomically(|| {
            for fact in facts {
                if let Subject::Photo(digest) = *fact {
                    self.copy_photo(other, digest)?;
                } else if let Subject::Note(id) = fact
                    && let Some(note) = other.note(id)?
                {
                    self.add_note(&note)?;
                }
            }
            Ok(())
        })
    }

    fn copy_photo(&self, other: &Store, digest: Digest) -> Result<()> {
        if self.photo_id(digest)?.is_some() {
            return Ok(());
        }
        let Some(photo) = other.photo(digest)? else { return Ok(()) };
        self.mark_stale(photo.time.unix)?;
        self.insert_photo(&Photo { links: None, ..photo })?;
        if let Some(stamp) = other.stamp(digest)? {
            self.add_stamp(digest, &stamp)?;
        }
        other.pictures_of(digest)?.iter().try_for_each(|picture| self.add_picture(picture))
    }

    /// Deletes photos and notes that another database has taken.
    pub fn forget(&self, facts: &[Subject]) -> Result<()> {
        self.atomically(|| {
            let mut days = BTreeSet::new();
            for fact in facts {
                if let Subject::Photo(digest) = *fact
                    && let Some(photo) = self.photo(digest)?
                {
                    self.delete_photo(digest)?;
                    days.insert(photo.time.day());
                } else if let Subject::Note(id) = fact {
                    self.execute("DELETE FROM notes WHERE id = ?", [id])?;
                }
                self.unlog(fact.clone())?;
            }
            if !facts.is_empty() {
                self.mark_stale(i64::MIN)?;
            }
            self.refresh_days(days)
        })
    }

    fn delete_photo(&self, digest: Digest) -> Result<()> {
        for picture in self.pictures_of(digest)? {
            self.unlog(Subject::Picture(picture.name()))?;
        }
        self.unlog(Subject::Links(digest))?;
        self.execute("DELETE FROM pictures WHERE photo = ?", [digest])?;
        let id = self.photo_id(digest)?;
        self.execute("DELETE FROM stamps WHERE photo_id = ?", [id])?;
        self.execute("DELETE FROM sightings WHERE photo_id = ?", [id])?;
        self.execute("DELETE FROM photos WHERE id = ?", [id])?;
        Ok(())
    }
}
