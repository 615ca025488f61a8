//! Moves photos and notes between a card's databases, when it has served more than one enrolment.

use crate::journal::Subject;
use crate::{Result, Store};
use measure::Digest;
use std::collections::BTreeSet;

/// Each has a `photo_id`.
const TABLES_OF_A_PHOTO: [&str; 4] = ["aliases", "looks", "sightings", "stamps"];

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
        self.insert_photo(&photo)?;
        self.refresh_day(photo.time.day())?;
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
                    self.execute("DELETE FROM notes WHERE id = ?", [id.as_str()])?;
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
        for table in TABLES_OF_A_PHOTO {
            self.execute(&format!("DELETE FROM {table} WHERE photo_id = ?"), [id])?;
        }
        self.execute("DELETE FROM photos WHERE id = ?", [id])?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::records::tests::sample;
    use crate::{Picture, PictureKind, Stamp};

    #[test]
    fn a_photo_moves_with_its_stamp_and_picture_and_leaves_nothing_to_send() {
        let mut photo = sample(1);
        let picture = Picture::new(photo.digest, PictureKind::Preview, b"a picture");
        let stamp = Stamp { boot: "boot".into(), uptime: measure::Uptime::from_seconds(7), camera_time: None };
        let from = Store::in_memory();
        from.add_photo(&mut photo).unwrap();
        from.add_picture(&picture).unwrap();
        from.add_stamp(photo.digest, &stamp).unwrap();

        let to = Store::in_memory();
        let facts = [Subject::Photo(photo.digest)];
        to.copy_from(&from, &facts).unwrap();
        to.copy_from(&from, &facts).unwrap();
        from.forget(&facts).unwrap();
        assert_eq!(to.photo(photo.digest).unwrap(), Some(photo.clone()));
        assert_eq!(to.stamp(photo.digest).unwrap(), Some(stamp));
        assert_eq!(to.pictures_of(photo.digest).unwrap(), [picture]);
        assert_eq!(from.photo_count().unwrap(), 0);
        assert_eq!(from.changes_after(protocol::Revision::START).unwrap(), 0);
    }

    #[test]
    fn every_table_that_refers_to_photos_is_one_that_is_deleted_from() {
        let sql = "SELECT tables.name FROM sqlite_schema AS tables, pragma_foreign_key_list(tables.name) AS keys
                   WHERE keys.\"table\" = 'photos' ORDER BY 1";
        let tables: Vec<String> = Store::in_memory().rows(sql, [], |row| row.get(0)).unwrap();
        assert_eq!(tables, TABLES_OF_A_PHOTO);
    }
}
