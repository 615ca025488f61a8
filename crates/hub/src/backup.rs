//! Copies a running hub.

use crate::error::{Result, bad};
use crate::folder::{Folder, names_in};
use crate::hub::Hub;
use crate::ids::UnitId;
use anyhow::Context;
use measure::Digest;
use std::io::ErrorKind;
use std::path::Path;

impl Hub {
    /// Copies everything to a new folder. This is safe while the hub runs.
    pub fn back_up(&self, to: &Path) -> Result<()> {
        let backup = Folder::at(to);
        if backup.database().exists() {
            return Err(bad(format!("{} already holds a hub; give a new folder", to.display())));
        }
        backup.create()?;
        backup.mark_as_backup()?;
        for unit in self.folder.replica_ids()? {
            remove_leftover(&backup.replica(unit))?;
            self.whole_replica(unit)?.copy_to(&backup.replica(unit))?;
        }
        // After the replicas, so that every picture which they call delivered is copied.
        copy_files(&self.folder, &backup)?;
        let unfinished = backup.partial().join("hub.db");
        remove_leftover(&unfinished)?;
        self.copy_database(&unfinished)?;
        flush(&backup)?;
        // Last, so that a folder with this file is a whole backup.
        std::fs::rename(unfinished, backup.database())?;
        Ok(std::fs::File::open(to)?.sync_all()?)
    }
}

/// Removes what a backup that was cut short left behind.
fn remove_leftover(file: &Path) -> Result<()> {
    match std::fs::remove_file(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => Ok(removed?),
    }
}

/// Copies pictures and updates. A file that is still being written has another kind of name, and is passed over;
/// one with its final name never changes or vanishes.
pub(crate) fn copy_files(from: &Folder, to: &Folder) -> Result<()> {
    for unit in names_in(&from.pictures())?.iter().filter(|name| name.parse::<UnitId>().is_ok()) {
        copy_those(&from.pictures().join(unit), &to.pictures().join(unit), |name| name.ends_with(".jpg"))?;
    }
    copy_those(&from.updates(), &to.updates(), |name| name.parse::<Digest>().is_ok())
}

fn copy_those(from: &Path, to: &Path, is_finished: fn(&str) -> bool) -> Result<()> {
    std::fs::create_dir_all(to)?;
    for name in names_in(from)?.into_iter().filter(|name| is_finished(name)) {
        let file = from.join(&name);
        std::fs::copy(&file, to.join(&name)).with_context(|| format!("cannot copy {}", file.display()))?;
    }
    Ok(())
}

/// Waits until the folder's files are on the disk.
pub(crate) fn flush(folder: &Folder) -> Result<()> {
    for unit in names_in(&folder.pictures())? {
        flush_files(&folder.pictures().join(unit))?;
    }
    flush_files(&folder.replicas())?;
    flush_files(&folder.updates())
}

fn flush_files(folder: &Path) -> Result<()> {
    for name in names_in(folder)? {
        std::fs::File::open(folder.join(name))?.sync_all()?;
    }
    Ok(std::fs::File::open(folder)?.sync_all()?)
}
