//! YOLO: one text file a photo, a line an object, in shares of the photo's size as displayed.

use crate::class;
use crate::error::Problem;
use crate::finder::{folder_of, with_folder_renamed};
use crate::object::Object;
use crate::text::text_of;
use measure::{Outline, Point, Rect};
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use vision::{extension, files_under, is_photo};

/// A label may reach past the photo's edge. Beyond this, it is in pixels.
const SHARES: RangeInclusive<f32> = -0.5..=1.5;
/// The names lie beside the labels, or as far above as from `labels/train`.
const FOLDERS_SEARCHED: usize = 3;

/// Each class's name by its number. Empty if no file names them.
type Names = BTreeMap<usize, String>;

/// Whether the text starts with a row of numbers, as no list of classes or photos does.
pub(crate) fn looks_like_labels(text: &str) -> bool {
    let first: Vec<&str> = text.trim_start().lines().next().unwrap_or_default().split_whitespace().collect();
    first.len() >= 5 && first.iter().all(|word| word.parse::<f32>().is_ok())
}

pub(crate) fn parse(text: &str, [width, height]: Point, names: &Names) -> Result<Vec<Object>, Problem> {
    let mut objects = Vec::new();
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let values: Vec<f32> = line.split_whitespace().map(str::parse).collect::<Result<_, _>>().unwrap_or_default();
        let misshapen = || {
            Problem::malformed(format!(
                "line {number} is not a class and a box or polygon in shares from 0 to 1: {line:.60}"
            ))
        };
        let (&index, shares) = values.split_first().ok_or_else(misshapen)?;
        if index < 0.0 || index.fract() != 0.0 || !shares.iter().all(|share| SHARES.contains(share)) {
            return Err(misshapen());
        }
        let class = class_name(names, index as usize).ok_or_else(|| {
            Problem::malformed(format!("line {number} has class {index}, which is not among the classes' names"))
        })?;
        objects.push(match (shares, shares.as_chunks()) {
            // A fifth number is a detector's score.
            (&[x, y, w, h] | &[x, y, w, h, _], _) => {
                Object::boxed(&class, Rect::centered([x * width, y * height], w * width, h * height))
            }
            (_, (points @ [_, _, _, ..], [] | [_])) => {
                Object::outlined(&class, Outline(points.iter().map(|[x, y]| [x * width, y * height]).collect()))
            }
            _ => return Err(misshapen()),
        });
    }
    Ok(objects)
}

fn class_name(names: &Names, index: usize) -> Option<String> {
    match (names.is_empty(), index) {
        (false, _) => names.get(&index).cloned(),
        (true, 0) => Some(class::UNNAMED.to_owned()),
        (true, _) => Some(format!("class {index}")),
    }
}

pub(crate) fn is_data_file(file: &Path) -> bool {
    matches!(extension(file).as_str(), "yaml" | "yml")
}

/// `data.yaml`: the classes' names, and where the photos of each split are.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Data {
    path: Option<String>,
    train: serde_json::Value,
    #[serde(alias = "valid", alias = "validation", alias = "Validation")]
    val: serde_json::Value,
    test: serde_json::Value,
    /// A list, or a map from numbers.
    names: serde_json::Value,
}

impl Data {
    pub fn read(file: &Path) -> Result<Self, Problem> {
        Self::parse(&text_of(file)?, file)
    }

    fn parse(text: &str, file: &Path) -> Result<Self, Problem> {
        serde_saphyr::from_str(text).map_err(|error| Problem::malformed(format!("{}: {error}", file.display())))
    }

    fn names(&self) -> Names {
        let text = |name: &serde_json::Value| name.as_str().map_or_else(|| name.to_string(), str::to_owned);
        match &self.names {
            serde_json::Value::Array(list) => list.iter().map(text).enumerate().collect(),
            serde_json::Value::Object(map) => {
                map.iter().filter_map(|(index, name)| Some((index.parse().ok()?, text(name)))).collect()
            }
            _ => Names::new(),
        }
    }

    /// The label files of every split. If it names none, all that lie below it.
    pub fn label_files(&self, file: &Path) -> Result<Vec<PathBuf>, Problem> {
        let folder = folder_of(file);
        let splits = [&self.train, &self.val, &self.test].into_iter();
        let splits = splits.flat_map(|split| split.as_array().map_or(std::slice::from_ref(split), Vec::as_slice));
        let splits: Vec<&str> = splits.filter_map(serde_json::Value::as_str).collect();
        let base = PathBuf::from(self.path.as_deref().unwrap_or_default().replace('\\', "/"));
        let mut files = BTreeSet::new();
        // Exports list a test split whether or not there is one.
        for place in splits.iter().filter_map(|split| locate(folder, &base, split)) {
            let photos: Vec<PathBuf> = if place.is_dir() {
                files_under(&place).filter(|file| is_photo(file)).collect()
            } else {
                text_of(&place)?.lines().filter_map(|photo| locate(folder_of(&place), &base, photo.trim())).collect()
            };
            files.extend(photos.iter().filter_map(|photo| label_file_of(photo)));
        }
        if files.is_empty() {
            files.extend(files_under(folder).filter(|file| extension(file) == "txt"));
        }
        Ok(files.into_iter().collect())
    }
}

/// A path may be another machine's, or start above the export, so ever shorter ends of it are tried below `folder`.
fn locate(folder: &Path, base: &Path, path: &str) -> Option<PathBuf> {
    if path.is_empty() {
        return None;
    }
    let whole = base.join(path.replace('\\', "/"));
    let parts: Vec<_> = whole.components().collect();
    let below = parts.iter().rposition(|part| !matches!(part, std::path::Component::Normal(_))).map_or(0, |at| at + 1);
    let ends = (below..parts.len()).map(|start| folder.join(PathBuf::from_iter(&parts[start..])));
    ends.chain([folder.join(&whole)]).find(|place| place.exists())
}

fn label_file_of(photo: &Path) -> Option<PathBuf> {
    let beside = photo.with_extension("txt");
    let mirrored = with_folder_renamed(&beside, "images", "labels");
    mirrored.into_iter().chain([beside]).find(|file| file.is_file())
}

/// The classes' names for each folder of labels.
#[derive(Default)]
pub(crate) struct ClassLists {
    given: Names,
    by_folder: HashMap<PathBuf, Names>,
}

impl ClassLists {
    pub fn given(data: Data) -> Self {
        Self { given: data.names(), ..Self::default() }
    }

    pub fn for_labels_in(&mut self, folder: &Path) -> Result<&Names, Problem> {
        if !self.given.is_empty() {
            return Ok(&self.given);
        }
        if !self.by_folder.contains_key(folder) {
            self.by_folder.insert(folder.to_owned(), nearest_names(folder)?);
        }
        Ok(&self.by_folder[folder])
    }
}

fn nearest_names(labels: &Path) -> Result<Names, Problem> {
    for folder in labels.canonicalize()?.ancestors().take(FOLDERS_SEARCHED) {
        let mut lists = Vec::new();
        for file in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            let names = names_in(&file)?;
            if !names.is_empty() {
                lists.push((file, names));
            }
        }
        lists.sort();
        let Some((file, names)) = lists.pop() else { continue };
        let usual = |names: &Names| names.values().map(|name| class::usual_name(name)).collect::<Vec<_>>();
        return match lists.into_iter().find(|(_, others)| usual(others) != usual(&names)) {
            Some((other, _)) => Err(Problem::TwoClassLists(other, file)),
            None => Ok(names),
        };
    }
    Ok(Names::new())
}

/// Empty for a file that is no list of classes.
fn names_in(file: &Path) -> Result<Names, Problem> {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    if name.starts_with('.') {
        return Ok(Names::new());
    }
    if name == "classes.txt" || matches!(extension(file).as_str(), "names" | "labels") && file.is_file() {
        let text = text_of(file)?;
        return Ok(text
            .lines()
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .enumerate()
            .collect());
    }
    // Other tools' YAML may lie there too.
    let data = is_data_file(file).then(|| text_of(file).ok()).flatten();
    match data.filter(|text| text.lines().any(|line| line.starts_with("names"))) {
        Some(text) => Ok(Data::parse(&text, file)?.names()),
        None => Ok(Names::new()),
    }
}
