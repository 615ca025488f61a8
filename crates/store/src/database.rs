//! Opening, migrating and copying an SQLite file. The hub's own database is kept the same way.

use crate::{Error, Result};
use rusqlite::{Connection, TransactionBehavior};
use std::path::Path;
use std::time::Duration;

const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
const CACHED_STATEMENTS: usize = 64;

/// Opens or creates a file whose commits survive a power cut, and runs the migrations that it has not had.
pub fn connect(path: &Path, migrations: &[&str]) -> Result<Connection> {
    let mut db = Connection::open(path)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8000000")?;
    db.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    if !pending(&db, migrations)?.is_empty() {
        migrate(&mut db, migrations)?;
    }
    db.pragma_update(None, "foreign_keys", true)?;
    Ok(db)
}

fn pending<'a>(db: &Connection, migrations: &'a [&'a str]) -> Result<&'a [&'a str]> {
    let version: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    migrations.get(version as usize..).ok_or(Error::TooNew)
}

/// Runs all or none. Foreign keys are off meanwhile, or rebuilding a table would delete the rows that refer to it.
fn migrate(db: &mut Connection, migrations: &[&str]) -> Result<()> {
    db.pragma_update(None, "foreign_keys", false)?;
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have migrated while this one waited for the lock.
    for migration in pending(&transaction, migrations)? {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
    Ok(transaction.commit()?)
}

/// Writes a consistent copy of a database that is in use to a new file.
pub fn copy_database(db: &Connection, path: &Path) -> Result<()> {
    db.execute("VACUUM INTO ?", [path.to_string_lossy()])?;
    Ok(std::fs::File::open(path)?.sync_all()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "CREATE TABLE trees (id INTEGER PRIMARY KEY); INSERT INTO trees VALUES (1)";

    #[test]
    fn a_failed_migration_leaves_the_file_as_it_was() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("test.db");
        connect(&path, &[FIRST]).unwrap();
        assert!(connect(&path, &[FIRST, "DELETE FROM trees", "nonsense"]).is_err());
        let db = connect(&path, &[FIRST]).unwrap();
        assert_eq!(db.query_row("SELECT count(*) FROM trees", [], |row| row.get(0)), Ok(1));
    }

    #[test]
    fn a_later_schema_and_a_broken_file_are_told_apart() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("test.db");
        connect(&path, &[FIRST]).unwrap();
        assert!(matches!(connect(&path, &[]), Err(Error::TooNew)));
        std::fs::write(&path, [7; 4096]).unwrap();
        assert!(matches!(connect(&path, &[FIRST]), Err(Error::Damaged(_))));
    }
}
