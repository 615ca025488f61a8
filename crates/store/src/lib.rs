//! A unit's SQLite database, the hub's replica of it, and the journal that keeps the two equal.
//! `migrations/1-schema.sql` describes every column.

mod journal;
mod notes;
mod photos;
mod pictures;
mod seasons;
mod sighting;
mod stamps;
mod state;
mod tracking;
pub mod wire;

pub use journal::{Origin, Page, Record};
pub use notes::StoredNote;
pub use photos::{Photo, Time};
pub use pictures::{Picture, PictureKind, SHEET_CELL_PX, SHEET_COLUMNS, SHEET_CONTEXT, SHEET_FRUIT};
pub use sighting::Sighting;
pub use stamps::Stamp;
pub use state::{Checkup, Fault, Finding, Health, Profile};

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};
use rusqlite_migration::{M, Migrations};
use sha2::{Digest, Sha256};
use std::path::Path;

pub const FILE_NAME: &str = "orchard.db";
const MIGRATIONS: &[M] = &[M::up(include_str!("../migrations/1-schema.sql"))];

pub struct Store {
    db: Connection,
}

#[derive(Debug, thiserror::Error)]
#[error("a later orchardcam wrote it; upgrade this one")]
pub struct TooNew;

/// Opens or creates an SQLite file whose commits survive a power cut, and brings its schema up to date.
pub fn connect(path: &Path, migrations: &[M]) -> Result<Connection> {
    let open = || -> Result<Connection> {
        let mut db = Connection::open(path)?;
        db.busy_timeout(std::time::Duration::from_secs(60))?;
        db.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
             PRAGMA journal_size_limit = 8000000",
        )?;
        db.set_prepared_statement_cache_capacity(48);
        let version: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
        ensure!(version as usize <= migrations.len(), TooNew);
        if (version as usize) < migrations.len() {
            Migrations::from_slice(migrations).to_latest(&mut db)?;
        }
        Ok(db)
    };
    open().with_context(|| format!("cannot open {}", path.display()))
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { db: connect(path, MIGRATIONS)? })
    }

    /// Runs `change` as one durable transaction, or as part of the one that is open.
    pub fn atomically<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        self.within(TransactionBehavior::Immediate, change)
    }

    /// Runs `read` on one state of the database, whatever is written meanwhile.
    pub fn snapshot<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        self.within(TransactionBehavior::Deferred, read)
    }

    fn within<T>(&self, behavior: TransactionBehavior, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction =
            self.db.is_autocommit().then(|| Transaction::new_unchecked(&self.db, behavior)).transpose()?;
        let result = work()?;
        transaction.map(Transaction::commit).transpose()?;
        Ok(result)
    }

    /// Fails, so that `is_damage` holds, unless every page is sound.
    pub fn check(&self) -> Result<()> {
        let verdict: String = self.db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        let damage = rusqlite::Error::SqliteFailure(
            rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT),
            Some(verdict.clone()),
        );
        if verdict == "ok" { Ok(()) } else { Err(damage.into()) }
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

/// Writes a consistent copy of a database that is in use to a new file.
pub fn copy_database(db: &Connection, path: &Path) -> Result<()> {
    db.execute("VACUUM INTO ?", [path.to_string_lossy()])
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(std::fs::File::open(path)?.sync_all()?)
}

/// Whether an error means that the file is damaged, rather than busy, full or out of reach.
pub fn is_damage(error: &anyhow::Error) -> bool {
    let code = error.chain().find_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code());
    matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// Whether SQLite itself failed, rather than something being refused as invalid.
pub fn is_sqlite_error(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| cause.is::<rusqlite::Error>())
}

/// 128 bits of SHA-256, in hex.
pub fn digest(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..16])
}

/// 128 unguessable bits, in hex.
pub fn random_id() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}

fn is_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
