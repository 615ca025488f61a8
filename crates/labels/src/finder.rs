//! Finds the photo that a label file means. They name photos by paths from other machines, or not at all.

use crate::error::Problem;
use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use vision::{extension, files_under, is_photo};

type ByStem = HashMap<String, Vec<PathBuf>>;

pub(crate) struct PhotoFinder {
    root: PathBuf,
    by_stem: LazyCell<ByStem, Box<dyn FnOnce() -> ByStem>>,
}

impl PhotoFinder {
    /// Looks under `root`, and where tools keep the photos that go with such a folder of labels.
    pub fn new(root: &Path) -> Self {
        let mut folders = vec![root.to_owned(), root.join("../images"), root.join("../JPEGImages")];
        folders.extend(root.canonicalize().ok().and_then(|root| with_folder_renamed(&root, "labels", "images")));
        Self { root: root.to_owned(), by_stem: LazyCell::new(Box::new(move || index(&folders))) }
    }

    pub fn find(&self, name: &str, label_file: &Path) -> Result<PathBuf, Problem> {
        let path = PathBuf::from(name.replace('\\', "/"));
        let beside = folder_of(label_file).join(&path);
        if beside.is_file() {
            return Ok(beside);
        }
        let candidates = spellings(&stem(&path)).into_iter().find_map(|stem| self.by_stem.get(&stem));
        let candidates = match candidates.map(Vec::as_slice) {
            None => return Err(Problem::NoPhoto { name: name.to_owned(), root: self.root.clone() }),
            Some([only]) => return Ok(only.clone()),
            Some(several) => several,
        };
        let label_path = label_file.canonicalize()?;
        let hints: HashSet<String> = parts(&label_path).chain(parts(&path)).collect();
        let likeness = |photo: &PathBuf| {
            let own_parts: HashSet<String> = parts(folder_of(photo)).collect();
            let is_beside = photo.parent() == label_path.parent();
            let shared = own_parts.intersection(&hints).count();
            (shared, is_beside, std::cmp::Reverse(own_parts.len()), extension(photo) == extension(&path))
        };
        let mut ranked: Vec<_> = candidates.iter().map(|photo| (likeness(photo), photo.clone())).collect();
        ranked.sort_by_key(|(likeness, _)| std::cmp::Reverse(*likeness));
        let (best, one) = ranked.remove(0);
        let (next, other) = ranked.remove(0);
        if best == next { Err(Problem::TwoPhotos { name: name.to_owned(), one, other }) } else { Ok(one) }
    }

    /// The photo that has the label file's own name.
    pub fn namesake(&self, label_file: &Path) -> Result<PathBuf, Problem> {
        self.find(&label_file.with_extension("jpg").file_name().unwrap_or_default().to_string_lossy(), label_file)
    }
}

fn index(folders: &[PathBuf]) -> ByStem {
    let mut seen = HashSet::new();
    let mut by_stem = ByStem::new();
    for folder in folders.iter().filter_map(|folder| folder.canonicalize().ok()) {
        let photos = files_under(&folder).filter(|file| is_photo(file) && !is_a_mask(file));
        for photo in photos {
            if seen.insert(photo.canonicalize().unwrap_or_else(|_| photo.clone())) {
                by_stem.entry(stem(&photo)).or_default().push(photo);
            }
        }
    }
    by_stem
}

/// A VOC export has pictures of its masks under the photos' own names.
fn is_a_mask(file: &Path) -> bool {
    let folder = stem(folder_of(file));
    extension(file) == "png" && ["segmentationclass", "segmentationobject", "mask", "masks"].contains(&folder.as_str())
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A name, and what it was before Label Studio put eight hex digits in front or made an address of it.
fn spellings(stem: &str) -> [String; 3] {
    let is_prefix = |prefix: &str| prefix.len() == 8 && prefix.bytes().all(|byte| byte.is_ascii_hexdigit());
    let uploaded = stem.split_once('-').filter(|(prefix, _)| is_prefix(prefix)).map_or(stem, |(_, name)| name);
    [stem.to_owned(), uploaded.to_owned(), uploaded.replace("%20", " ")]
}

/// The words of a path, by which `labels/val/1.txt` or `instances_val.json` is nearer `images/val` than `images/train`.
fn parts(path: &Path) -> impl Iterator<Item = String> {
    let path = path.to_string_lossy().to_lowercase();
    let words: Vec<String> = path.split(|letter: char| !letter.is_alphanumeric()).map(str::to_owned).collect();
    words.into_iter()
}

/// The path with its last folder that is named `old` renamed.
pub(crate) fn with_folder_renamed(path: &Path, old: &str, new: &str) -> Option<PathBuf> {
    let folder =
        path.ancestors().find(|folder| folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case(old)))?;
    let mut renamed = folder.with_file_name(new);
    renamed.extend(path.strip_prefix(folder).ok()?);
    Some(renamed)
}

pub(crate) fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
