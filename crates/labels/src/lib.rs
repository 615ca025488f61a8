//! Labelled photos: one reader for COCO, VIA 1 and 2, Pascal VOC and YOLO, a COCO writer, and scoring.

mod coco;
mod region;
pub mod score;
mod via;
mod voc;
mod yolo;

pub use coco::write_coco;
pub use region::{Raster, Region};

use anyhow::{Context, Result, bail, ensure};
use measure::Rect;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use vision::{extension, files_under, is_photo};

const MAX_LABEL_BYTES: u64 = 1 << 30;
const MAX_COORDINATE: f32 = 65_536.0;

#[derive(Clone, Debug, PartialEq)]
pub struct LabelledPhoto {
    pub path: PathBuf,
    pub objects: Vec<Object>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub class: String,
    pub bounds: Rect,
    /// The part that can be seen.
    pub visible: Option<Region>,
    /// The whole object, where that is known.
    pub whole: Option<Region>,
    /// Neither finding it nor missing it counts.
    pub ignore: bool,
}

impl Object {
    /// The class of labels that name none.
    const UNNAMED: &str = "fruit";

    fn boxed(class: &str, bounds: Rect) -> Self {
        Self { class: class.trim().to_lowercase(), bounds, visible: None, whole: None, ignore: false }
    }

    fn outlined(class: &str, outline: measure::Outline) -> Self {
        let boxed = Self::boxed(class, outline.bounds());
        Self { visible: Some(Region::Polygons(vec![outline])), ..boxed }
    }
}

/// Reads a label file, or a folder of VOC or YOLO files, and finds each photo on disk.
pub fn read(path: &Path) -> Result<Vec<LabelledPhoto>> {
    ensure!(path.exists(), "{}: no such label file or folder", path.display());
    let root = if path.is_dir() { path } else { folder_of(path) };
    let mut finder = PhotoFinder { root, by_stem: None };
    let mut photos = Vec::new();
    for file in files_under(path) {
        let found =
            read_file(&file, &mut finder).with_context(|| format!("cannot read labels from {}", file.display()))?;
        photos.extend(found);
    }
    ensure!(
        !photos.is_empty(),
        "{}: no labelled photos; give COCO or VIA .json, VOC .xml or YOLO .txt files",
        path.display()
    );
    Ok(photos)
}

fn read_file(file: &Path, finder: &mut PhotoFinder) -> Result<Vec<LabelledPhoto>> {
    let text = || -> Result<String> {
        ensure!(file.metadata()?.len() <= MAX_LABEL_BYTES, "it is larger than 1 GiB");
        Ok(std::fs::read_to_string(file)?.trim_start_matches('\u{feff}').to_owned())
    };
    let named = match extension(file).as_str() {
        "json" => {
            let text = text()?;
            let keys: HashMap<String, serde::de::IgnoredAny> = serde_json::from_str(&text)?;
            if keys.contains_key("annotations") { coco::parse(&text)? } else { via::parse(&text)? }
        }
        "xml" => vec![voc::parse(&text()?, file)?],
        "txt" if !yolo::is_side_file(file) => {
            let photo =
                finder.find(&file.with_extension("jpg").file_name().unwrap_or_default().to_string_lossy(), file)?;
            let size = image::image_dimensions(&photo).with_context(|| format!("cannot read {}", photo.display()))?;
            vec![(std::path::absolute(photo)?.to_string_lossy().into_owned(), yolo::parse(&text()?, size, file)?)]
        }
        _ => Vec::new(),
    };
    let resolve = |(name, objects): (String, Vec<Object>)| {
        let plausible = |Rect(a, b, c, d)| [a, b, c, d].iter().all(|v| v.abs() <= MAX_COORDINATE) && a <= c && b <= d;
        for object in &objects {
            let regions = object.visible.iter().chain(&object.whole).filter_map(Region::bounds);
            ensure!(
                regions.chain([object.bounds]).all(plausible),
                "{name} has an impossible label at {:?}",
                object.bounds
            );
        }
        Ok(LabelledPhoto { path: finder.find(&name, file)?, objects })
    };
    named.into_iter().map(resolve).collect()
}

/// Label files name photos by paths from other machines, so the file's stem is the last resort.
struct PhotoFinder<'a> {
    root: &'a Path,
    by_stem: Option<HashMap<String, Vec<PathBuf>>>,
}

impl PhotoFinder<'_> {
    fn find(&mut self, name: &str, label_file: &Path) -> Result<PathBuf> {
        let name = PathBuf::from(name.replace('\\', "/"));
        let beside = folder_of(label_file).join(&name);
        if beside.is_file() {
            return Ok(beside);
        }
        let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let by_stem = self.by_stem.get_or_insert_with(|| {
            let folders = [self.root.to_owned(), self.root.join("../images"), self.root.join("../JPEGImages")];
            let mut by_stem: HashMap<String, Vec<PathBuf>> = HashMap::new();
            for photo in folders.iter().flat_map(|folder| files_under(folder)).filter(|file| is_photo(file)) {
                let (same_stem, photo) =
                    (by_stem.entry(stem(&photo)).or_default(), photo.canonicalize().unwrap_or(photo));
                if !same_stem.contains(&photo) {
                    same_stem.push(photo);
                }
            }
            by_stem
        });
        match by_stem.get(&stem(&name)).map(Vec::as_slice) {
            Some([only]) => Ok(only.clone()),
            Some([a, b, ..]) => bail!("{} could be {} or {}; rename one", name.display(), a.display(), b.display()),
            _ => bail!("the photo {} is not under {}", name.display(), self.root.display()),
        }
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
