//! Copies of the database, and going back to one when it is damaged.

use super::error::{Result, cannot};
use super::files::{delete, file_name, is_nir, move_files, move_photo, sync_folder, write_whole};
use super::layout::Folder;
use std::fs;
use std::path::{Path, PathBuf};
use store::Store;

const BACKUPS_KEPT: usize = 2;
/// There from when a damaged database is moved away until all that follows is done.
const RESTORING: &str = "restoring";

impl Folder {
    /// Oldest first.
    fn backup_files(&self) -> Vec<PathBuf> {
        vision::files_under(&self.backups()).collect()
    }

    /// The database's own file is last, so that it is never left without its log.
    fn database_files(&self) -> [PathBuf; 3] {
        ["-wal", "-shm", ""].map(|suffix| self.path().join(format!("{}{suffix}", store::FILE_NAME)))
    }

    pub fn back_up(&self, store: &Store) -> Result<()> {
        let old = self.backup_files();
        let last_number = old.last().and_then(|last| last.file_stem()?.to_str()?.parse::<u32>().ok());
        store.check()?;
        copy_whole(store, &self.backups(), &format!("{:06}.db", last_number.unwrap_or(0) + 1))?;
        old.iter().rev().skip(BACKUPS_KEPT - 1).try_for_each(|file| delete(file))
    }

    pub(crate) fn delete_backups(&self) -> Result<()> {
        self.backup_files().iter().try_for_each(|file| delete(file))
    }

    /// Makes a copy of `store` this folder's database.
    pub(crate) fn take_copy(&self, store: &Store) -> Result<()> {
        fs::create_dir_all(self.path()).map_err(cannot("create", self.path()))?;
        self.database_files().iter().filter(|file| file.exists()).try_for_each(|file| delete(file))?;
        copy_whole(store, self.path(), store::FILE_NAME)
    }

    /// Opens the database. A damaged one is set aside and the last sound backup put in its place;
    /// the second value then says what happened. `after_rollback`, so is one that the failed update has changed.
    pub fn open_or_restore(&self, after_rollback: bool) -> Result<(Store, Option<String>)> {
        let marker = self.path().join(RESTORING);
        let mut backups = self.backup_files();
        let is_empty = self.database().metadata().map_or(0, |file| file.len()) == 0;
        let mut opened = if is_empty && !backups.is_empty() { None } else { self.open_if_sound(after_rollback)? };
        let mut first_damaged = None;
        let store = loop {
            if let Some(store) = opened {
                break store;
            }
            write_whole(&marker, b"")?;
            first_damaged.get_or_insert(self.set_database_aside()?);
            if let Some(backup) = backups.pop() {
                let bytes = fs::read(&backup).map_err(cannot("read", &backup))?;
                write_whole(&self.database(), &bytes)?;
            }
            opened = self.open_if_sound(after_rollback)?;
        };
        if !marker.exists() {
            return Ok((store, None));
        }
        // What the backup lacks comes back from the hub, and from the originals that are still here.
        crate::progress::start_new_stream(&store)?;
        self.queue_lost_originals(&store)?;
        delete(&marker)?;
        let place = first_damaged.map(|kept| format!("; the damaged file is in {}", kept.display()));
        Ok((store, Some(format!("the database was damaged and has been restored{}", place.unwrap_or_default()))))
    }

    fn open_if_sound(&self, after_rollback: bool) -> Result<Option<Store>> {
        let opened = Store::open(&self.database()).and_then(|store| store.check().map(|()| store));
        match opened {
            Ok(store) => Ok(Some(store)),
            Err(store::Error::Damaged(_)) => Ok(None),
            Err(store::Error::TooNew) if after_rollback => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Returns the folder that it went to.
    fn set_database_aside(&self) -> Result<PathBuf> {
        let created = tempfile::Builder::new().prefix("damaged-").tempdir_in(self.path());
        let kept = created.map_err(cannot("write in", self.path()))?.keep();
        move_files(self.database_files(), &kept)?;
        Ok(kept)
    }

    fn queue_lost_originals(&self, store: &Store) -> Result<()> {
        for original in vision::files_under(&self.originals()).filter(|file| vision::is_photo(file) && !is_nir(file)) {
            if store.photos_named(&file_name(&original))?.is_empty() {
                move_photo(&original, &self.inbox())?;
            }
        }
        Ok(())
    }
}

fn copy_whole(store: &Store, folder: &Path, name: &str) -> Result<()> {
    let path = folder.join(name);
    let partial = tempfile::NamedTempFile::new_in(folder).map_err(cannot("write", &path))?;
    store.copy_to(partial.path())?;
    partial.persist(&path).map_err(|failure| cannot("write", &path)(failure.error))?;
    sync_folder(folder).map_err(cannot("write", &path))
}
