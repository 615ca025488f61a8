//! Opens a hub's folder and its database.

use crate::error::{Result, bad};
use crate::folder::Folder;
use parking_lot::ReentrantMutex;
use rusqlite::{Connection, OptionalExtension, Params, Row, Transaction, TransactionBehavior};
use std::path::Path;

pub(crate) const MIGRATIONS: &[&str] = &[
    // In order. A released one is never edited.
    include_str!("../migrations/1-schema.sql"),
    include_str!("../migrations/2-fleet.sql"),
    include_str!("../migrations/3-blocks.sql"),
];

/// What a backup knows of access may be out of date, so none of it works until an administrator confirms it.
/// Ids skip ahead, past any that were given out after the backup was made.
const DISTRUST_BACKUP: &str = "
    DELETE FROM passes;
    UPDATE users SET password = NULL, unconfirmed = 1;
    UPDATE units SET unconfirmed = 1 WHERE token IS NOT NULL;
    UPDATE sqlite_sequence SET seq = seq + 100000 WHERE name != 'changes'";

/// A hub's folder. Several processes may have it open.
pub struct Hub {
    pub(crate) folder: Folder,
    db: ReentrantMutex<Connection>,
}

impl Hub {
    /// Creates the hub if the folder has none.
    pub fn open(path: &Path) -> Result<Self> {
        let folder = Folder::at(path);
        // A new hub would give its first unit the measurements of the old one's.
        if !folder.database().exists() && !folder.replica_ids()?.is_empty() {
            return Err(bad(format!("{} holds units' data but no hub.db; restore a backup", path.display())));
        }
        folder.create()?;
        if folder.holds_unopened_copy() {
            folder.mark_as_backup()?;
        }
        let db = ReentrantMutex::new(store::connect(&folder.database(), MIGRATIONS)?);
        let hub = Self { folder, db };
        if hub.folder.backup_mark().exists() {
            hub.transaction(|| Ok(hub.db.lock().execute_batch(DISTRUST_BACKUP)?))?;
            std::fs::remove_file(hub.folder.backup_mark())?;
        }
        Ok(hub)
    }

    pub fn open_existing(path: &Path) -> Result<Self> {
        Folder::at(path).require_hub()?;
        Self::open(path)
    }

    /// Runs `change` as one transaction, or as part of the one that is open. Every other thread waits meanwhile,
    /// so a replica is never written inside it: a replica's lock is always taken first.
    pub(crate) fn transaction<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        let db = self.db.lock();
        if !db.is_autocommit() {
            return change();
        }
        let transaction = Transaction::new_unchecked(&db, TransactionBehavior::Immediate)?;
        let result = change()?;
        transaction.commit()?;
        Ok(result)
    }

    pub(crate) fn rows<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.db.lock().prepare_cached(sql)?.query_map(parameters, read)?.collect::<Result<_, _>>()?)
    }

    /// The first row, if there is one.
    pub(crate) fn row<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.db.lock().prepare_cached(sql)?.query_row(parameters, read).optional()?)
    }

    /// The first column of a query that always gives a row.
    pub(crate) fn value<T: rusqlite::types::FromSql>(&self, sql: &str, parameters: impl Params) -> Result<T> {
        Ok(self.db.lock().prepare_cached(sql)?.query_one(parameters, |row| row.get(0))?)
    }

    /// Returns how many rows changed.
    pub(crate) fn execute(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        Ok(self.db.lock().prepare_cached(sql)?.execute(parameters)?)
    }

    pub(crate) fn copy_database(&self, to: &Path) -> Result<()> {
        Ok(store::copy_database(&self.db.lock(), to)?)
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.value::<String>("PRAGMA quick_check(1)", []).is_ok_and(|verdict| verdict == "ok")
    }
}

/// Unix seconds, as the database holds times.
pub(crate) fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

pub(crate) fn timestamp(unix: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_second(unix).unwrap_or_default()
}

#[cfg(test)]
impl Hub {
    /// An empty hub, and the folder that must outlive it.
    pub(crate) fn for_test() -> (Self, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        (Self::open(folder.path()).unwrap(), folder)
    }
}
