//! Receives units' uploads and serves growers. Everything lives in one folder:
//! `hub.db`, a replica of each unit in `units/`, and `pictures/` unless an object store is given.

mod accounts;
mod alerts;
mod auth;
mod enrol;
mod error;
mod pages;
mod pictures;
mod server;
mod sync;
mod units;
mod updates;

pub use server::{Options, Server};
pub use units::Unit;

use anyhow::{Context, Result, ensure};
use rusqlite::Connection;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use store::Store;

const MIGRATIONS: &[&str] = &[include_str!("../migrations/1-schema.sql")];
const DATABASE: &str = "hub.db";

/// A hub's folder. Several processes may have it open.
pub struct Hub {
    folder: PathBuf,
    db: Mutex<Connection>,
}

fn create_folders(folder: &Path) -> Result<()> {
    let create = |name| std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder.join(name));
    ["units", "pictures", "partial", "updates"]
        .into_iter()
        .try_for_each(create)
        .with_context(|| format!("cannot create {}", folder.display()))
}

impl Hub {
    pub fn open(folder: &Path) -> Result<Self> {
        create_folders(folder)?;
        Ok(Self { folder: folder.to_owned(), db: Mutex::new(store::connect(&folder.join(DATABASE), MIGRATIONS)?) })
    }

    fn db(&self) -> MutexGuard<'_, Connection> {
        self.db.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn rows<T>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.db().prepare_cached(sql)?.query_map(parameters, read)?.collect::<Result<_, _>>()?)
    }

    fn execute(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<usize> {
        Ok(self.db().prepare_cached(sql)?.execute(parameters)?)
    }

    pub fn replica(&self, unit: i64) -> Result<Store> {
        Ok(Store::open(&replica_path(&self.folder, unit))?)
    }

    /// Copies a running hub to a new folder, from which a hub can start as it is.
    pub fn back_up(&self, to: &Path) -> Result<()> {
        ensure!(!to.join(DATABASE).exists(), "{} already holds a hub; give a new folder", to.display());
        create_folders(to)?;
        for unit in self.units()? {
            self.replica(unit.id)?.copy_to(&replica_path(to, unit.id))?;
            // After the replica, so that every picture which it calls delivered is copied.
            self.copy_files(&format!("pictures/{}", unit.id), to)?;
        }
        self.copy_files("updates", to)?;
        // Last, so that a folder with this file is a whole backup.
        Ok(store::copy_database(&self.db(), &to.join(DATABASE))?)
    }

    fn copy_files(&self, folder: &str, to: &Path) -> Result<()> {
        let (from, to) = (self.folder.join(folder), to.join(folder));
        std::fs::create_dir_all(&to)?;
        for entry in std::fs::read_dir(&from).into_iter().flatten() {
            let name = entry?.file_name();
            std::fs::copy(from.join(&name), to.join(&name))
                .with_context(|| format!("cannot copy {}", from.join(&name).display()))?;
        }
        Ok(())
    }
}

fn replica_path(folder: &Path, unit: i64) -> PathBuf {
    folder.join(format!("units/{unit}.db"))
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// A name as a person typed it, without the space around it.
fn checked_name<'a>(what: &str, name: &'a str) -> Result<&'a str> {
    let name = name.trim();
    if name.is_empty() || name.len() > 200 || name.contains(char::is_control) {
        return Err(error::bad(format!("the {what} must be one line of 1 to 200 bytes")));
    }
    Ok(name)
}
