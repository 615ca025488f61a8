//! A unit's SQLite database, the hub's replica of it, and the journal that keeps the two equal.
//! The files in `migrations` describe every column.

mod calendar;
mod daily;
mod database;
mod error;
mod fruit_notes;
mod journal;
mod keys;
mod names;
mod notes;
mod photos;
mod pictures;
mod records;
mod replication;
mod seasons;
mod sighting;
mod stamps;
mod state;
mod tracking;
mod transfer;
mod window;

pub use database::{connect, copy_database};
pub use error::{Error, Result};
pub use fruit_notes::{FruitNotes, Named};
pub use journal::{Page, Subject};
pub use keys::Key;
pub use names::{Appearance, Listed};
pub use notes::{Entry, StoredNote};
pub use photos::{Photo, Time};
pub use pictures::{Picture, PictureKind, SHEET_CELL_PX, SHEET_COLUMNS, SHEET_CONTEXT, SHEET_FRUIT};
pub use replication::Obstacle;
pub use sighting::Sighting;
pub use stamps::Stamp;
pub use state::{CHECKUP, Checkup, Fault, Finding, HEALTH, Health, PROFILE, Profile};
pub use window::{NoteOrigin, Window};

use rusqlite::{Connection, Transaction, TransactionBehavior};
use std::path::Path;

pub const FILE_NAME: &str = "orchard.db";
const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/1-schema.sql"),
    include_str!("../migrations/2-sightings.sql"),
    include_str!("../migrations/3-entries.sql"),
    include_str!("../migrations/4-journal.sql"),
    include_str!("../migrations/5-tracking.sql"),
    include_str!("../migrations/6-daily.sql"),
];

pub struct Store {
    db: Connection,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { db: connect(path, MIGRATIONS)? })
    }

    #[cfg(test)]
    fn in_memory() -> Self {
        Self::open(Path::new(":memory:")).unwrap()
    }

    /// Runs `change` as one durable transaction, or as part of the one that is open.
    pub fn atomically<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction(change)
    }

    /// The same as `atomically`, for work that has errors of its own.
    pub fn transaction<T, E: From<Error>>(&self, change: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        self.within(TransactionBehavior::Immediate, change)
    }

    /// Runs `read` on one state of the database, whatever is written meanwhile.
    pub fn snapshot<T, E: From<Error>>(&self, read: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        self.within(TransactionBehavior::Deferred, read)
    }

    fn within<T, E>(&self, behavior: TransactionBehavior, work: impl FnOnce() -> Result<T, E>) -> Result<T, E>
    where
        E: From<Error>,
    {
        if !self.db.is_autocommit() {
            return work();
        }
        let transaction = Transaction::new_unchecked(&self.db, behavior).map_err(Error::from)?;
        let result = work()?;
        transaction.commit().map_err(Error::from)?;
        Ok(result)
    }

    /// Fails as `Damaged` unless every page is sound.
    pub fn check(&self) -> Result<()> {
        let verdict: String = self.db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        if verdict == "ok" { Ok(()) } else { Err(Error::Damaged(verdict)) }
    }

    pub fn copy_to(&self, path: &Path) -> Result<()> {
        copy_database(&self.db, path)
    }

    fn rows<T>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.db.prepare_cached(sql)?.query_map(parameters, read)?.collect::<Result<_, _>>()?)
    }

    /// The first column of the first row; None if there is no row or it is NULL.
    fn value<T: rusqlite::types::FromSql>(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<Option<T>> {
        use rusqlite::OptionalExtension;
        Ok(self.db.prepare_cached(sql)?.query_row(parameters, |row| row.get::<_, Option<T>>(0)).optional()?.flatten())
    }

    fn execute(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(parameters)?)
    }
}

/// 128 unguessable bits, in hex.
pub fn random_id() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}
