//! COCO, with two additions: `whole: true` says that `segmentation` is the unhidden object, and
//! `whole_segmentation` gives the whole of a hidden one.

use crate::error::{Error, Problem};
use crate::finder::folder_of;
use crate::frame::Frame;
use crate::object::{Drawn, LabelledPhoto, Object};
use crate::region::Region;
use measure::{Outline, Rect};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

/// A mask this many times as long as the largest single label of its file covers several fruit.
const CROWD_LENGTH: f32 = 1.5;
/// Above those of any photo that is read.
const MAX_MASK_PIXELS: u64 = 1 << 27;
const MAX_MASK_WIDTH: u32 = 1 << 16;

#[derive(Serialize, Deserialize)]
struct File {
    images: Vec<Image>,
    annotations: Vec<Annotation>,
    #[serde(default)]
    categories: Vec<Category>,
}

/// Ids are numbers, or in some tools' files text.
type Id = Value;

#[derive(Serialize, Deserialize)]
struct Image {
    id: Id,
    file_name: String,
    width: Option<serde_json::Number>,
    height: Option<serde_json::Number>,
}

#[derive(Serialize, Deserialize)]
struct Category {
    id: Id,
    name: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Annotation {
    id: Id,
    image_id: Id,
    category_id: Id,
    bbox: Option<Vec<f32>>,
    area: Option<f32>,
    iscrowd: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    ignore: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    segmentation: Option<Segmentation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    whole_segmentation: Option<Segmentation>,
    #[serde(skip_serializing)]
    whole: bool,
    /// CVAT gives every label these.
    #[serde(skip_serializing)]
    attributes: Option<serde::de::IgnoredAny>,
}

fn is_set(flag: &Value) -> bool {
    *flag == true || flag.as_f64().is_some_and(|number| number != 0.0)
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Segmentation {
    Polygons(Vec<Vec<f32>>),
    Runs { size: [u32; 2], counts: Vec<u32> },
    Packed { size: [u32; 2], counts: String },
}

impl Segmentation {
    fn into_region(self) -> Result<Option<Region>, Problem> {
        let (size, counts) = match self {
            Self::Polygons(parts) => {
                let outlines = parts.iter().map(|flat| Outline(flat.as_chunks().0.to_vec()));
                let parts: Vec<_> = outlines.filter(|outline| outline.0.len() >= 3).collect();
                return Ok((!parts.is_empty()).then_some(Region::Polygons(parts)));
            }
            Self::Runs { size, counts } => (size, counts),
            Self::Packed { size, counts } => {
                (size, unpack(&counts).ok_or_else(|| Problem::malformed("a mask's packed counts are damaged"))?)
            }
        };
        let [height, width] = size;
        let pixels = u64::from(height) * u64::from(width);
        if pixels > MAX_MASK_PIXELS || width > MAX_MASK_WIDTH {
            return Err(Problem::malformed("a mask is larger than any photo"));
        }
        if counts.iter().map(|&count| u64::from(count)).sum::<u64>() != pixels {
            return Err(Problem::malformed("a mask's counts do not add up to its size"));
        }
        Ok(Some(Region::Runs { size, counts }))
    }

    fn of(region: &Region) -> Self {
        match region {
            Region::Polygons(parts) => Self::Polygons(parts.iter().map(|part| part.0.concat()).collect()),
            Region::Runs { size, counts } => Self::Runs { size: *size, counts: counts.clone() },
        }
    }
}

/// Five bits a character, signed, each count after the third relative to the one two before it.
fn unpack(text: &str) -> Option<Vec<u32>> {
    let mut counts = Vec::<u32>::new();
    let mut value = 0i64;
    let mut shift = 0;
    for byte in text.bytes() {
        let bits = i64::from(byte.checked_sub(b'0').filter(|_| shift < 40)?);
        value |= (bits & 0x1f) << shift;
        shift += 5;
        if bits & 0x20 == 0 {
            value |= if bits & 0x10 != 0 { -1 << shift } else { 0 };
            value += if counts.len() > 2 { i64::from(counts[counts.len() - 2]) } else { 0 };
            counts.push(value.try_into().ok()?);
            value = 0;
            shift = 0;
        }
    }
    Some(counts)
}

/// Tells a crowd of fruit from one fruit painted with a brush, which CVAT and others also mark `iscrowd`.
struct Crowds {
    /// The tool writes masks without the mark too, so it means what it says.
    has_plain_masks: bool,
    longest_plain_px: Option<f32>,
}

impl Crowds {
    fn of(labels: &[Annotation]) -> Self {
        let plain = || labels.iter().filter(|label| !is_set(&label.iscrowd));
        Self {
            has_plain_masks: plain().any(Annotation::is_a_mask),
            longest_plain_px: plain()
                .filter_map(Annotation::stated_bounds)
                .map(|bounds| bounds.long_side())
                .reduce(f32::max),
        }
    }

    fn includes(&self, label: &Annotation) -> bool {
        if !is_set(&label.iscrowd) {
            return false;
        }
        if !label.is_a_mask() || label.whole_segmentation.is_some() || self.has_plain_masks {
            return true;
        }
        let lengths = label.stated_bounds().map(|bounds| bounds.long_side()).zip(self.longest_plain_px);
        label.attributes.is_none() && lengths.is_some_and(|(own, longest)| own > CROWD_LENGTH * longest)
    }
}

impl Annotation {
    fn is_a_mask(&self) -> bool {
        matches!(self.segmentation, Some(Segmentation::Runs { .. } | Segmentation::Packed { .. }))
    }

    fn stated_bounds(&self) -> Option<Rect> {
        let &[x, y, width, height] = self.bbox.as_deref()?.as_array()?;
        Some(Rect(x, y, x + width, y + height))
    }

    /// None if it has neither a box nor an outline.
    fn into_object(self, class: &str, crowds: &Crowds) -> Result<Option<Object>, Problem> {
        let ignore = is_set(&self.ignore) || crowds.includes(&self);
        let stated = self.stated_bounds();
        let region = |segmentation: Option<Segmentation>| segmentation.map_or(Ok(None), Segmentation::into_region);
        let visible = region(self.segmentation)?;
        let whole = if self.whole { visible.clone() } else { region(self.whole_segmentation)? };
        let bounds = stated.or_else(|| visible.as_ref()?.bounds());
        Ok(bounds.map(|bounds| Object { visible, whole, ignore, ..Object::boxed(class, bounds) }))
    }
}

pub(crate) fn parse(text: &str) -> Result<Vec<Drawn>, Problem> {
    let file: File = serde_json::from_str(text)?;
    let classes: HashMap<_, _> =
        file.categories.iter().map(|category| (&category.id, category.name.as_str())).collect();
    let positions: HashMap<_, _> = file.images.iter().enumerate().map(|(index, image)| (&image.id, index)).collect();
    let side = |side: &Option<serde_json::Number>| Some(side.as_ref()?.as_f64()? as f32);
    let drawn = |image: &Image| Drawn::new(&image.file_name, side(&image.width), side(&image.height));
    let mut photos: Vec<Drawn> = file.images.iter().map(drawn).collect();
    let crowds = Crowds::of(&file.annotations);
    for label in file.annotations {
        let Some(&position) = positions.get(&label.image_id) else {
            let message = format!("annotation {} names image {}, which is not listed", label.id, label.image_id);
            return Err(Problem::Malformed(message));
        };
        let class = classes.get(&label.category_id).copied().unwrap_or_default();
        match label.into_object(class, &crowds)? {
            Some(object) => photos[position].objects.push(object),
            None => photos[position].shapeless.push(class.to_owned()),
        }
    }
    Ok(photos)
}

/// Writes `photos` to `file`, naming each by its path from the file's folder if it lies below it.
pub fn write_coco(photos: &[LabelledPhoto], file: &Path) -> Result<(), Error> {
    let write = || {
        let contents = File::of(photos, &std::path::absolute(folder_of(file))?)?;
        Ok(std::fs::write(file, serde_json::to_vec(&contents)?)?)
    };
    write().map_err(|problem| Error::Write { file: file.to_owned(), problem })
}

impl File {
    fn of(photos: &[LabelledPhoto], folder: &Path) -> Result<Self, Problem> {
        let classes: BTreeSet<&str> =
            photos.iter().flat_map(|photo| &photo.objects).map(|object| &*object.class).collect();
        let class_ids: HashMap<&str, u64> = classes.iter().copied().zip(1..).collect();
        let categories = classes.iter().map(|name| Category { id: class_ids[name].into(), name: (*name).to_owned() });
        let mut file = Self { images: Vec::new(), annotations: Vec::new(), categories: categories.collect() };
        for (photo, image_id) in photos.iter().zip(1u64..) {
            let path = std::path::absolute(&photo.path)?;
            let [width, height] = Frame::of(&path)?.size().map(|side| Some((side as u32).into()));
            let file_name = path.strip_prefix(folder).unwrap_or(&path).to_string_lossy().into_owned();
            file.images.push(Image { id: image_id.into(), file_name, width, height });
            for Object { class, bounds, visible, whole, ignore } in &photo.objects {
                file.annotations.push(Annotation {
                    id: (file.annotations.len() + 1).into(),
                    image_id: image_id.into(),
                    category_id: class_ids[class.as_str()].into(),
                    bbox: Some(vec![bounds.0, bounds.1, bounds.width(), bounds.height()]),
                    area: Some(visible.as_ref().map_or(bounds.area(), |region| region.raster().area() as f32)),
                    iscrowd: u8::from(*ignore).into(),
                    ignore: ignore.then_some(1).into(),
                    segmentation: visible.as_ref().map(Segmentation::of),
                    whole_segmentation: whole.as_ref().map(Segmentation::of),
                    ..Annotation::default()
                });
            }
        }
        Ok(file)
    }
}
