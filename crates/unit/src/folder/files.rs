//! Writing and moving files so that a power cut leaves each whole.

use super::error::{Result, cannot};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const NIR_ENDING: &str = "_nir.jpg";

fn parent(path: &Path) -> io::Result<PathBuf> {
    Ok(std::path::absolute(path)?.with_file_name(""))
}

pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// Replaces the file at once and durably, or not at all.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with_mode(path, bytes, 0o666)
}

pub fn write_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    replace(path, bytes, mode).map_err(cannot("write", path))
}

fn replace(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let folder = parent(path)?;
    let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(mode)).tempfile_in(&folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    sync_folder(&folder)
}

pub(super) fn delete(file: &Path) -> Result<()> {
    fs::remove_file(file).map_err(cannot("delete", file))
}

/// Moves those of the files that exist, in order.
pub fn move_files(files: impl IntoIterator<Item = PathBuf>, folder: &Path) -> Result<()> {
    for file in files.into_iter().filter(|file| file.exists()) {
        let destination = folder.join(file.file_name().unwrap_or_default());
        fs::rename(&file, destination).map_err(cannot("move", &file))?;
    }
    sync_folder(folder).map_err(cannot("write", folder))
}

/// Moves a photo and any near-infrared photo of it.
pub fn move_photo(photo: &Path, folder: &Path) -> Result<()> {
    move_files([nir_path(photo), photo.to_owned()], folder)
}

/// Where the second camera's photo lies.
pub fn nir_path(colour: &Path) -> PathBuf {
    colour.with_file_name(file_name(&colour.with_extension("")) + NIR_ENDING)
}

pub(super) fn is_nir(file: &Path) -> bool {
    file_name(file).ends_with(NIR_ENDING)
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
