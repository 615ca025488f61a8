//! A unit's data folder, and the order of writes that keeps it whole through a power cut:
//!
//! 1. A file gets its name only once it is whole and synced. Names that start with a dot are leftovers.
//! 2. A photo leaves the camera's card only once it is in `inbox/`.
//! 3. A picture is in `pictures/` before the transaction that lists it commits.
//! 4. A photo leaves `inbox/` only after its transaction commits. Analysing it twice stores it once.
//! 5. Only `originals/`, `pictures/` and `rejected/` are ever pruned.

use anyhow::{Context, Result, bail, ensure};
use measure::Digest;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use store::{Picture, PictureKind, Store};

const BACKUPS_KEPT: usize = 2;
const NIR_ENDING: &str = "_nir.jpg";

#[derive(Clone)]
pub struct Folder(PathBuf);

fn sync_parent(path: &Path) -> std::io::Result<()> {
    File::open(std::path::absolute(path)?.with_file_name(""))?.sync_all()
}

/// Replaces the file at once and durably, or not at all.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with_mode(path, bytes, 0o666)
}

pub fn write_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let write = || {
        let mut file = tempfile::Builder::new()
            .permissions(fs::Permissions::from_mode(mode))
            .tempfile_in(std::path::absolute(path)?.with_file_name(""))?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        sync_parent(path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Where the second camera's photo lies.
pub fn nir_path(colour: &Path) -> PathBuf {
    colour.with_file_name(file_name(&colour.with_extension("")) + NIR_ENDING)
}

fn is_nir(file: &Path) -> bool {
    file_name(file).ends_with(NIR_ENDING)
}

/// Moves a photo and any near-infrared photo of it.
pub fn move_photo(photo: &Path, folder: &Path) -> Result<()> {
    [&nir_path(photo), photo].iter().filter(|file| file.exists()).try_for_each(|file| move_into(file, folder))
}

fn move_into(file: &Path, folder: &Path) -> Result<()> {
    let to = folder.join(file.file_name().unwrap_or_default());
    fs::rename(file, &to)
        .and_then(|()| sync_parent(&to))
        .with_context(|| format!("cannot move {} to {}", file.display(), folder.display()))
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl Folder {
    pub fn at(path: &Path) -> Self {
        Self(path.to_owned())
    }

    /// Creates what is missing, and keeps other writers out until the returned lock is dropped.
    pub fn claim(path: &Path) -> Result<(Self, File)> {
        let folder = Self::at(path);
        let parts = [
            folder.inbox(),
            folder.originals(),
            folder.pictures(),
            folder.rejected(),
            folder.backups(),
            folder.updates(),
        ];
        parts
            .iter()
            .try_for_each(fs::create_dir_all)
            .with_context(|| format!("cannot create the data folder {}", path.display()))?;
        let lock = File::open(path)?;
        if lock.try_lock().is_err() {
            bail!("another orchardcam is using {}; stop it first", path.display());
        }
        lock.sync_all()?;
        for entry in parts.iter().flat_map(fs::read_dir).flatten().flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(b".tmp") {
                fs::remove_file(entry.path()).ok();
            }
        }
        Ok((folder, lock))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn database(&self) -> PathBuf {
        self.0.join(store::FILE_NAME)
    }

    pub fn inbox(&self) -> PathBuf {
        self.0.join("inbox")
    }

    pub fn originals(&self) -> PathBuf {
        self.0.join("originals")
    }

    pub fn pictures(&self) -> PathBuf {
        self.0.join("pictures")
    }

    /// Files from the camera that are not usable photos.
    pub fn rejected(&self) -> PathBuf {
        self.0.join("rejected")
    }

    pub fn backups(&self) -> PathBuf {
        self.0.join("backups")
    }

    pub fn updates(&self) -> PathBuf {
        self.0.join("updates")
    }

    /// Photos that wait for analysis, oldest first.
    pub fn waiting(&self) -> Vec<PathBuf> {
        vision::files_under(&self.inbox()).filter(|file| !is_nir(file)).collect()
    }

    /// The database, which must exist, with its tracks up to date.
    pub fn store(&self) -> Result<Store> {
        ensure!(
            self.database().exists(),
            "{} holds no {}: give the folder that replay or run wrote",
            self.0.display(),
            store::FILE_NAME
        );
        let store = Store::open(&self.database())?;
        store.catch_up()?;
        Ok(store)
    }

    /// None if it has been pruned or damaged.
    pub fn read_picture(&self, store: &Store, picture: &Picture) -> Result<Option<Vec<u8>>> {
        let path = match picture.kind {
            PictureKind::Original => self.originals().join(store.photo_name(picture.photo)?.unwrap_or_default()),
            _ => self.pictures().join(picture.name()),
        };
        Ok(fs::read(path).ok().filter(|bytes| Digest::of(bytes) == picture.digest))
    }

    /// Opens the database. A damaged one is set aside and the last sound backup put in its place;
    /// the second value then says what happened. `after_rollback`, so is one that the failed update has changed.
    pub fn open_or_restore(&self, after_rollback: bool) -> Result<(Store, Option<String>)> {
        let open_sound = || Store::open(&self.database()).and_then(|store| store.check().map(|()| store));
        let (marker, mut restored) = (self.0.join("restoring"), None);
        let mut backups: Vec<PathBuf> = vision::files_under(&self.backups()).collect();
        let mut vanished = !backups.is_empty() && self.database().metadata().map_or(0, |file| file.len()) == 0;
        let store = loop {
            match if vanished { None } else { Some(open_sound()) } {
                Some(Ok(store)) => break store,
                Some(Err(error))
                    if !(matches!(error, store::Error::Damaged(_))
                        || after_rollback && matches!(error, store::Error::TooNew)) =>
                {
                    return Err(error.into());
                }
                _ => vanished = false,
            }
            write_whole(&marker, b"")?;
            let kept = tempfile::Builder::new().prefix("damaged-").tempdir_in(&self.0)?.keep();
            for file in ["-wal", "-shm", ""]
                .map(|suffix| self.0.join(format!("{}{suffix}", store::FILE_NAME)))
                .iter()
                .filter(|file| file.exists())
            {
                move_into(file, &kept)?;
            }
            restored.get_or_insert(kept);
            if let Some(backup) = backups.pop() {
                write_whole(&self.database(), &fs::read(backup)?)?;
            }
        };
        if !marker.exists() {
            return Ok((store, None));
        }
        // What the backup lacks comes back from the hub, and from the originals that are still here.
        crate::upload::start_new_stream(&store)?;
        for original in vision::files_under(&self.originals()).filter(|file| vision::is_photo(file) && !is_nir(file)) {
            if store.photos_named(&file_name(&original))?.is_empty() {
                move_photo(&original, &self.inbox())?;
            }
        }
        fs::remove_file(marker)?;
        let kept = restored.map(|kept| format!("; the damaged file is in {}", kept.display())).unwrap_or_default();
        Ok((store, Some(format!("the database was damaged and has been restored{kept}"))))
    }

    pub fn back_up(&self, store: &Store) -> Result<()> {
        let old: Vec<PathBuf> = vision::files_under(&self.backups()).collect();
        let number = old.last().and_then(|last| last.file_stem()?.to_str()?.parse::<u32>().ok()).unwrap_or(0) + 1;
        let partial = tempfile::NamedTempFile::new_in(self.backups())?;
        store.check()?;
        store.copy_to(partial.path())?;
        let path = self.backups().join(format!("{number:06}.db"));
        partial.persist(&path)?;
        sync_parent(&path)?;
        Ok(old.iter().rev().skip(BACKUPS_KEPT - 1).try_for_each(fs::remove_file)?)
    }

    /// Deletes originals, oldest first, down to their quota, and then anything that can go until
    /// `shortfall` more bytes are free. Returns whether they are.
    pub fn make_room(&self, quota: u64, mut shortfall: u64) -> Result<bool> {
        let oldest_first = |folder: PathBuf| {
            let files = vision::files_under(&folder)
                .filter_map(|path| path.metadata().ok().map(|file| (file.modified().ok(), file.len(), path)));
            let mut files: Vec<_> = files.collect();
            files.sort_by(|a, b| (a.0, &a.2).cmp(&(b.0, &b.2)));
            files
        };
        let originals = [oldest_first(self.rejected()), oldest_first(self.originals())].concat();
        let mut excess = originals.iter().map(|file| file.1).sum::<u64>().saturating_sub(quota);
        let pictures = if shortfall > 0 { oldest_first(self.pictures()) } else { Vec::new() };
        for (_, bytes, path) in originals.into_iter().chain(pictures) {
            if excess == 0 && shortfall == 0 {
                break;
            }
            fs::remove_file(&path).with_context(|| format!("cannot delete {}", path.display()))?;
            (excess, shortfall) = (excess.saturating_sub(bytes), shortfall.saturating_sub(bytes));
        }
        Ok(shortfall == 0)
    }
}
