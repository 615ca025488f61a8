//! What lies where in a data folder.

use super::error::{Error, Result, cannot};
use super::files::{file_name, is_nir, move_files};
use measure::Digest;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use store::{Picture, PictureKind, Store};

#[derive(Clone)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn at(path: &Path) -> Self {
        Self(path.to_owned())
    }

    /// Creates what is missing, and keeps other writers out until the returned lock is dropped.
    pub fn claim(path: &Path) -> Result<(Self, File)> {
        let folder = Self::at(path);
        let parts = [&folder.photo_folders()[..], &[folder.backups(), folder.updates()]].concat();
        parts.iter().try_for_each(fs::create_dir_all).map_err(cannot("create the data folder", path))?;
        let lock = File::open(path).map_err(cannot("open", path))?;
        if lock.try_lock().is_err() {
            return Err(Error::InUse(path.to_owned()));
        }
        lock.sync_all().map_err(cannot("write", path))?;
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

    /// Where the original of the photo with this name lies, if it is still here.
    pub fn original(&self, name: &str) -> PathBuf {
        self.originals().join(file_name(Path::new(name)))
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

    /// Holds a data folder for each time that the card was given another unit's token.
    pub fn earlier(&self) -> PathBuf {
        self.0.join("earlier")
    }

    pub fn earlier_folders(&self) -> Vec<Self> {
        let entries = fs::read_dir(self.earlier()).into_iter().flatten().flatten();
        let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        paths.sort();
        paths.into_iter().map(Self).collect()
    }

    fn photo_folders(&self) -> [PathBuf; 4] {
        [self.inbox(), self.originals(), self.pictures(), self.rejected()]
    }

    /// Moves every photo and picture to the same place in `other`.
    pub(crate) fn move_photos_to(&self, other: &Self) -> Result<()> {
        for (from, to) in self.photo_folders().iter().zip(other.photo_folders()) {
            fs::create_dir_all(&to).map_err(cannot("create", &to))?;
            let files: Vec<PathBuf> = vision::files_under(from).collect();
            move_files(files, &to)?;
        }
        Ok(())
    }

    /// Photos that wait for analysis, oldest first.
    pub fn waiting(&self) -> Vec<PathBuf> {
        vision::files_under(&self.inbox()).filter(|file| !is_nir(file)).collect()
    }

    /// The database, which must exist, with its tracks up to date.
    pub fn store(&self) -> Result<Store> {
        let store = self.store_as_it_is()?;
        store.catch_up()?;
        Ok(store)
    }

    pub(crate) fn store_as_it_is(&self) -> Result<Store> {
        if !self.database().exists() {
            return Err(Error::NoDatabase(self.0.clone()));
        }
        Ok(Store::open(&self.database())?)
    }

    /// None if it has been pruned or damaged.
    pub fn read_picture(&self, store: &Store, picture: &Picture) -> Result<Option<Vec<u8>>> {
        let path = match picture.kind {
            PictureKind::Original => self.original(&store.photo_name(picture.photo)?.unwrap_or_default()),
            PictureKind::Preview | PictureKind::Sheet => self.pictures().join(picture.name()),
        };
        Ok(fs::read(path).ok().filter(|bytes| Digest::of(bytes) == picture.digest))
    }
}
