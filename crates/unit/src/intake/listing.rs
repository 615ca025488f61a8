//! Which of a folder's files are photos, and which only look like them.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use vision::Nir;

/// Where a NAS or a desktop keeps its thumbnails and what was deleted. Hidden folders are never entered.
const SYSTEM_FOLDERS: [&str; 7] =
    ["@eadir", "@__thumb", "#recycle", "@recycle", "$recycle.bin", "#snapshot", "@recently-snapshot"];
const RAW: [&str; 24] = [
    "3fr", "arw", "cr2", "cr3", "crw", "dcr", "dng", "erf", "gpr", "iiq", "kdc", "mef", "mrw", "nef", "nrw", "orf",
    "pef", "raf", "raw", "rw2", "rwl", "sr2", "srw", "x3f",
];
const NAMES_SHOWN: usize = 3;

/// Why a file that looks like a photo is passed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unused {
    Heic,
    Raw,
    Tiff,
    OtherFormat,
    Copy,
}

impl Unused {
    fn by_format(file: &Path) -> Option<Self> {
        match vision::extension(file).as_str() {
            "heic" | "heif" | "hif" => Some(Self::Heic),
            "tif" | "tiff" => Some(Self::Tiff),
            "avif" | "bmp" | "gif" | "jfif" | "jp2" | "jpe" | "jxl" | "mpo" | "psd" | "webp" => Some(Self::OtherFormat),
            other => RAW.contains(&other).then_some(Self::Raw),
        }
    }

    fn kind_and_cure(self) -> (&'static str, &'static str) {
        match self {
            Self::Heic => ("HEIC", "convert to JPEG, and set the phone to Most Compatible"),
            Self::Raw => ("RAW with no JPEG", "convert to JPEG, and set the camera to RAW+JPEG"),
            Self::Tiff => ("TIFF", "convert to JPEG or PNG"),
            Self::OtherFormat => ("in another format", "convert to JPEG or PNG"),
            Self::Copy => ("reduced, edited or deleted", "only originals count"),
        }
    }
}

/// The names of the files that were passed over. As text it is one line.
#[derive(Debug, Default)]
pub struct PassedOver(BTreeMap<Unused, Vec<String>>);

impl PassedOver {
    pub(super) fn add(&mut self, why: Unused, name: String) {
        self.0.entry(why).or_default().push(name);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl std::fmt::Display for PassedOver {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let describe = |(why, names): (&Unused, &Vec<String>)| {
            let (kind, cure) = why.kind_and_cure();
            let shown = names[..names.len().min(NAMES_SHOWN)].join(", ");
            let more = if names.len() > NAMES_SHOWN { ", …" } else { "" };
            format!("{} {kind} ({shown}{more}): {cure}", names.len())
        };
        write!(formatter, "passed over: {}", self.0.iter().map(describe).collect::<Vec<_>>().join("; "))
    }
}

/// The photos in a folder, at any depth. A near-infrared photo belongs to its colour one and is not listed.
pub struct Listing {
    pub(super) folder: PathBuf,
    pub photos: Vec<PathBuf>,
    pub passed_over: PassedOver,
}

impl Listing {
    /// Leaves out what lies in `except`.
    pub fn of(folder: &Path, except: &Path) -> Self {
        let except = except.canonicalize().ok();
        let is_excepted =
            |file: &Path| except.is_some() && file.parent().and_then(|at| at.canonicalize().ok()) == except;
        let mut listing = Self { folder: folder.to_owned(), photos: Vec::new(), passed_over: PassedOver::default() };
        let mut unreadable = Vec::new();
        for file in vision::files_under(folder).filter(|file| !is_excepted(file)) {
            let name = listing.name_of(&file);
            let is_the_systems = name.split('/').any(|part| SYSTEM_FOLDERS.contains(&part.to_lowercase().as_str()));
            match (vision::is_photo(&file), is_the_systems) {
                (true, true) => listing.passed_over.add(Unused::Copy, name),
                (true, false) if !Nir::is_second_of_pair(&file) => listing.photos.push(file),
                (false, false) => unreadable.extend(Unused::by_format(&file).map(|why| (why, file))),
                _ => {}
            }
        }
        listing.pass_over_those_without_jpeg(unreadable);
        listing
    }

    /// A JPEG of the same name may lie anywhere, except on a card, where the counter starts again in each folder.
    fn pass_over_those_without_jpeg(&mut self, unreadable: Vec<(Unused, PathBuf)>) {
        let stem = |file: &Path| file.file_stem().unwrap_or_default().to_ascii_lowercase();
        let place = |file: &Path| file.with_file_name(stem(file));
        let stems: HashSet<_> = self.photos.iter().map(|file| stem(file)).collect();
        let places: HashSet<_> = self.photos.iter().map(|file| place(file)).collect();
        let folders: HashSet<_> = self.photos.iter().map(|file| file.parent()).collect();
        for (why, file) in unreadable {
            let folder_name = file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
            let is_kept_apart = !folders.contains(&file.parent()) && !is_card_folder(&folder_name);
            let has_jpeg = places.contains(&place(&file)) || (is_kept_apart && stems.contains(&stem(&file)));
            if !has_jpeg {
                self.passed_over.add(why, self.name_of(&file));
            }
        }
    }

    /// Its path in the folder, with forward slashes.
    pub(super) fn name_of(&self, file: &Path) -> String {
        let parts = file.strip_prefix(&self.folder).unwrap_or(file).iter().map(|part| part.to_string_lossy());
        parts.collect::<Vec<_>>().join("/")
    }
}

/// Such as 100CANON: three digits and five characters, by the DCF standard.
pub(super) fn is_card_folder(name: &str) -> bool {
    name.len() == 8 && name.as_bytes()[..3].iter().all(u8::is_ascii_digit) && !name.as_bytes()[3].is_ascii_digit()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_looks_like_a_photo_is_counted_unless_a_jpeg_stands_for_it() {
        let folder = tempfile::tempdir().unwrap();
        let photos = ["100CANON/IMG_1.JPG", "jpeg/b.jpg"];
        let with_jpeg = ["100CANON/img_1.CR2", "raw/b.nef"];
        let others = ["101CANON/IMG_1.CR2", "a.HEIC", "c.tif", "notes.txt", "@eaDir/b.jpg/THUMB.jpg", "own/p.jpg"];
        for name in [&photos[..], &with_jpeg, &others].concat() {
            let file = folder.path().join(name);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        let listing = Listing::of(folder.path(), &folder.path().join("own"));
        assert_eq!(listing.photos.iter().map(|file| listing.name_of(file)).collect::<Vec<_>>(), photos);
        let passed_over: Vec<_> = listing.passed_over.0.values().flatten().collect();
        assert_eq!(passed_over, ["a.HEIC", "101CANON/IMG_1.CR2", "c.tif", "@eaDir/b.jpg/THUMB.jpg"]);
        assert!(listing.passed_over.to_string().starts_with("passed over: 1 HEIC (a.HEIC): convert to JPEG"));
    }
}
