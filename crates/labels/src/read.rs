//! Reads a label file, or an export as it was unzipped.

use crate::error::{Error, Problem};
use crate::finder::{PhotoFinder, folder_of};
use crate::frame::{Fitting, Frame, lies_within};
use crate::object::{Drawn, LabelledPhoto, Object};
use crate::region::Region;
use crate::set::{NOT_FRUIT, Set};
use crate::text::text_of;
use crate::{class, coco, cvat, label_studio, via, voc, yolo};
use measure::Rect;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use vision::{extension, files_under};

const MAX_COORDINATE_PX: f32 = 65_536.0;
/// Boxes from two files that overlap this much are one label, exported twice.
const SAME_LABEL_IOU: f32 = 0.9;

/// Reads a label file, a folder of them or YOLO's `data.yaml`, and finds each photo on disk.
pub fn read(path: &Path) -> Result<Set, Error> {
    if !path.exists() {
        return Err(Error::Missing(path.to_owned()));
    }
    let failure = |file: &Path, problem| Error::Read { file: file.to_owned(), problem };
    let mut reader = Reader::new(if path.is_dir() { path } else { folder_of(path) });
    let files = if path.is_file() && yolo::is_data_file(path) {
        let data = yolo::Data::read(path).map_err(|problem| failure(path, problem))?;
        let files = data.label_files(path).map_err(|problem| failure(path, problem))?;
        reader.class_lists = yolo::ClassLists::given(data);
        files
    } else {
        files_under(path).collect()
    };
    for file in files {
        match reader.add_file(&file) {
            Err(Problem::UnknownFormat) if file != path => reader.set.remark("other files passed over"),
            outcome => outcome.map_err(|problem| failure(&file, problem))?,
        }
    }
    let mut set = reader.set;
    set.keep(NOT_FRUIT, |object| class::Kind::of(&object.class) != class::Kind::Other);
    if set.photos.is_empty() { Err(Error::NoLabels(path.to_owned())) } else { Ok(set) }
}

struct Reader {
    finder: PhotoFinder,
    class_lists: yolo::ClassLists,
    set: Set,
    /// Where each photo is in the set, by its canonical path.
    positions: HashMap<PathBuf, usize>,
}

impl Reader {
    fn new(root: &Path) -> Self {
        let class_lists = yolo::ClassLists::default();
        Self { finder: PhotoFinder::new(root), class_lists, set: Set::default(), positions: HashMap::new() }
    }

    fn add_file(&mut self, file: &Path) -> Result<(), Problem> {
        let all_drawn = match extension(file).as_str() {
            "json" => parse_json(&text_of(file)?)?,
            "xml" => {
                let text = text_of(file)?;
                let document = roxmltree::Document::parse(&text)?;
                if !cvat::is_cvat(&document) {
                    return self.add_voc(voc::parse(&document)?, file);
                }
                cvat::parse(&document)?
            }
            "txt" => return self.add_yolo(file),
            _ => Vec::new(),
        };
        for drawn in all_drawn {
            let photo = self.finder.find(&drawn.name, file)?;
            self.add(&photo, &Frame::of(&photo)?, drawn)?;
        }
        Ok(())
    }

    /// The name inside the file is stale once the two files are renamed together, and may by then be another photo's.
    fn add_voc(&mut self, drawn: Drawn, file: &Path) -> Result<(), Problem> {
        let photo = match self.finder.namesake(file) {
            Err(_) if !drawn.name.is_empty() => self.finder.find(&drawn.name, file)?,
            namesake => namesake?,
        };
        self.add(&photo, &Frame::of(&photo)?, drawn)
    }

    fn add_yolo(&mut self, file: &Path) -> Result<(), Problem> {
        let text = text_of(file);
        let photo = match self.finder.namesake(file) {
            Err(Problem::NoPhoto { .. }) if !text.as_deref().is_ok_and(yolo::looks_like_labels) => {
                return Err(Problem::UnknownFormat);
            }
            namesake => namesake?,
        };
        let frame = Frame::of(&photo)?;
        let objects = yolo::parse(&text?, frame.size(), self.class_lists.for_labels_in(folder_of(file))?)?;
        let name = photo.display().to_string();
        self.add(&photo, &frame, Drawn { name, objects, ..Drawn::default() })
    }

    fn add(&mut self, photo: &Path, frame: &Frame, mut drawn: Drawn) -> Result<(), Problem> {
        if let Some(object) = drawn.objects.iter().find(|object| !is_plausible(object)) {
            return Err(Problem::malformed(format!("{} has an impossible label at {:?}", drawn.name, object.bounds)));
        }
        match frame.fit(&mut drawn.objects, drawn.size) {
            Fitting::AsDrawn => {}
            Fitting::Turned => self.set.remark("photos whose labels were turned as EXIF turns them"),
            Fitting::Scaled => self.set.remark("resized photos whose labels were scaled to fit"),
        }
        for class in drawn.shapeless {
            self.set.leave_out(class::usual_name(&class), "no box or outline");
        }
        let position = *self.positions.entry(photo.canonicalize()?).or_insert(self.set.photos.len());
        if position == self.set.photos.len() {
            self.set.photos.push(LabelledPhoto { path: photo.to_owned(), objects: Vec::new() });
        }
        let earlier = self.set.photos[position].objects.len();
        for object in drawn.objects {
            match why_left_out(&object, frame, &self.set.photos[position].objects[..earlier]) {
                Some(reason) => self.set.leave_out(object.class, reason),
                None => self.set.photos[position].objects.push(object),
            }
        }
        Ok(())
    }
}

fn why_left_out(object: &Object, frame: &Frame, from_other_files: &[Object]) -> Option<&'static str> {
    if !object.ignore && object.bounds.width().min(object.bounds.height()) < 1.0 {
        Some("under a pixel across")
    } else if !lies_within(object, frame.size()) {
        Some("outside the photo")
    } else if from_other_files.iter().any(|other| other.bounds.iou(&object.bounds) > SAME_LABEL_IOU) {
        Some("also in another file")
    } else {
        None
    }
}

fn is_plausible(object: &Object) -> bool {
    let regions = object.visible.iter().chain(&object.whole).filter_map(Region::bounds);
    regions.chain([object.bounds]).all(|Rect(left, top, right, bottom)| {
        left <= right && top <= bottom && [left, top, right, bottom].iter().all(|side| side.abs() <= MAX_COORDINATE_PX)
    })
}

fn parse_json(text: &str) -> Result<Vec<Drawn>, Problem> {
    if text.trim_start().starts_with('[') {
        let list: Vec<serde_json::Value> = serde_json::from_str(text)?;
        return if label_studio::is_label_studio(&list) {
            label_studio::parse(&list)
        } else {
            via::parse(&list.into())
        };
    }
    // A COCO file can be too large to hold as a tree of values.
    let keys: HashMap<String, serde::de::IgnoredAny> = serde_json::from_str(text)?;
    if keys.contains_key("annotations") { coco::parse(text) } else { via::parse(&serde_json::from_str(text)?) }
}

#[cfg(test)]
mod tests;
