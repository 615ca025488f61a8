//! Where everything lies in a hub's folder.

use crate::error::{Error, Result};
use crate::ids::UnitId;
use anyhow::Context;
use std::fs::{DirBuilder, File, TryLockError};
use std::io::{ErrorKind, Read};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub(crate) struct Folder(PathBuf);

impl Folder {
    pub fn at(path: &Path) -> Self {
        Self(path.to_owned())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn create(&self) -> Result<()> {
        for part in [self.replicas(), self.pictures(), self.partial(), self.updates()] {
            let created = DirBuilder::new().recursive(true).mode(0o700).create(part);
            created.with_context(|| format!("cannot create {}", self.0.display()))?;
        }
        Ok(())
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("hub.db")
    }

    pub fn require_hub(&self) -> Result<()> {
        let exists = self.database().try_exists().with_context(|| format!("cannot read {}", self.0.display()))?;
        if exists { Ok(()) } else { Err(Error::NoHub(self.0.clone())) }
    }

    pub fn replicas(&self) -> PathBuf {
        self.0.join("units")
    }

    pub fn replica(&self, unit: UnitId) -> PathBuf {
        self.replicas().join(format!("{unit}.db"))
    }

    /// The units that have a replica.
    pub fn replica_ids(&self) -> Result<Vec<UnitId>> {
        Ok(names_in(&self.replicas())?.iter().filter_map(|name| name.strip_suffix(".db")?.parse().ok()).collect())
    }

    /// Holds a folder for each unit, unless pictures go to an object store.
    pub fn pictures(&self) -> PathBuf {
        self.0.join("pictures")
    }

    /// Holds the pictures that have only partly arrived.
    pub fn partial(&self) -> PathBuf {
        self.0.join("partial")
    }

    pub fn updates(&self) -> PathBuf {
        self.0.join("updates")
    }

    /// Lies in a backup until a hub first opens it.
    pub fn backup_mark(&self) -> PathBuf {
        self.0.join("backup.txt")
    }

    pub fn mark_as_backup(&self) -> Result<()> {
        std::fs::write(self.backup_mark(), "A backup of an orchardcam hub. See `orchardcam hub restore --help`.\n")?;
        Ok(File::open(&self.0)?.sync_all()?)
    }

    /// Whether the database is a copy that no hub has opened. A hub always keeps a write-ahead log and a copy
    /// starts without one, which also gives away the unmarked backups of 0.1.0.
    pub fn holds_unopened_copy(&self) -> bool {
        const WRITE_VERSION_AT: usize = 18;
        const WITHOUT_LOG: u8 = 1;
        let mut header = [0; WRITE_VERSION_AT + 1];
        let read = File::open(self.database()).and_then(|mut file| file.read_exact(&mut header));
        read.is_ok() && header[WRITE_VERSION_AT] == WITHOUT_LOG
    }

    /// Servers share this lock for as long as they run.
    pub fn lock_to_serve(&self) -> Result<File> {
        self.lock(File::try_lock_shared, "is being restored; wait for that to end")
    }

    pub fn lock_to_restore(&self) -> Result<File> {
        self.lock(File::try_lock, "is running; stop it first")
    }

    fn lock(&self, take: fn(&File) -> Result<(), TryLockError>, obstacle: &str) -> Result<File> {
        let folder = File::open(&self.0)?;
        match take(&folder) {
            Ok(()) => Ok(folder),
            Err(TryLockError::WouldBlock) => {
                Err(Error::Conflict(format!("the hub in {} {obstacle}", self.0.display())))
            }
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}

/// The names in a folder; none if it is missing.
pub(crate) fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = match std::fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listed => listed.with_context(|| format!("cannot read {}", folder.display()))?,
    };
    entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

/// A database, its write-ahead log and the log's index.
pub(crate) fn database_files(database: &Path) -> [PathBuf; 3] {
    ["db", "db-wal", "db-shm"].map(|extension| database.with_extension(extension))
}
