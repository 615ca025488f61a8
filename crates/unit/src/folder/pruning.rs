//! What goes when the disk fills.

use super::error::Result;
use super::files::delete;
use super::layout::Folder;
use std::path::PathBuf;
use std::time::SystemTime;

/// Sorts oldest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Prunable {
    modified: Option<SystemTime>,
    path: PathBuf,
    bytes: u64,
}

impl Folder {
    /// Deletes originals, oldest first, down to their quota, and then anything that can go until
    /// `shortfall` more bytes are free. Returns whether they are.
    pub fn make_room(&self, quota: u64, mut shortfall: u64) -> Result<bool> {
        let mut files = self.oldest_first(Self::rejected);
        files.extend(self.oldest_first(Self::originals));
        let mut excess = files.iter().map(|file| file.bytes).sum::<u64>().saturating_sub(quota);
        if shortfall > 0 {
            files.extend(self.oldest_first(Self::pictures));
        }
        for file in files {
            if excess == 0 && shortfall == 0 {
                break;
            }
            delete(&file.path)?;
            excess = excess.saturating_sub(file.bytes);
            shortfall = shortfall.saturating_sub(file.bytes);
        }
        Ok(shortfall == 0)
    }

    /// The files in one part of this folder, and in that part of its earlier ones.
    fn oldest_first(&self, part: fn(&Self) -> PathBuf) -> Vec<Prunable> {
        let mut files = Vec::new();
        for folder in self.earlier_folders().iter().chain([self]) {
            for path in vision::files_under(&part(folder)) {
                let Ok(metadata) = path.metadata() else { continue };
                files.push(Prunable { modified: metadata.modified().ok(), path, bytes: metadata.len() });
            }
        }
        files.sort();
        files
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::folder::file_name;

    #[test]
    fn an_earlier_enrolments_originals_share_the_quota_and_its_waiting_photos_stay() {
        let scratch = tempfile::tempdir().unwrap();
        for file in ["earlier/a/inbox/0.jpg", "earlier/a/originals/1.jpg", "originals/2.jpg"] {
            let path = scratch.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, [0; 100]).unwrap();
        }
        assert!(Folder::at(scratch.path()).make_room(100, 0).unwrap());
        let left: Vec<String> = vision::files_under(scratch.path()).map(|file| file_name(&file)).collect();
        assert_eq!(left, ["0.jpg", "2.jpg"]);
    }
}
