//! COCO, with two additions: `whole: true` says that `segmentation` is the unhidden object, and
//! `whole_segmentation` gives the whole of a hidden one.

use crate::{LabelledPhoto, Object, Region};
use anyhow::{Context, Result, ensure};
use measure::{Outline, Rect};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

#[derive(Serialize, Deserialize)]
struct File {
    images: Vec<Image>,
    annotations: Vec<Annotation>,
    #[serde(default)]
    categories: Vec<Category>,
}

#[derive(Serialize, Deserialize)]
struct Image {
    id: u64,
    file_name: String,
    #[serde(default)]
    width: u32,
    #[serde(default)]
    height: u32,
}

#[derive(Serialize, Deserialize)]
struct Category {
    id: u64,
    name: String,
}

#[derive(Serialize, Deserialize)]
struct Annotation {
    #[serde(default)]
    id: u64,
    image_id: u64,
    #[serde(default)]
    category_id: u64,
    bbox: [f32; 4],
    #[serde(default)]
    area: f32,
    #[serde(default)]
    iscrowd: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    segmentation: Option<Segmentation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    whole_segmentation: Option<Segmentation>,
    #[serde(default, skip_serializing)]
    whole: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Segmentation {
    Polygons(Vec<Vec<f32>>),
    Runs { size: [u32; 2], counts: Vec<u32> },
    Packed { size: [u32; 2], counts: String },
}

impl Segmentation {
    fn into_region(self) -> Result<Option<Region>> {
        let (size, counts) = match self {
            Self::Polygons(parts) => {
                let outline = |flat: &Vec<f32>| Outline(flat.as_chunks().0.to_vec());
                let parts: Vec<_> = parts.iter().filter(|flat| flat.len() >= 6).map(outline).collect();
                return Ok((!parts.is_empty()).then_some(Region::Polygons(parts)));
            }
            Self::Runs { size, counts } => (size, counts),
            Self::Packed { size, counts } => (size, unpack(&counts).context("a mask's packed counts are damaged")?),
        };
        let pixels = u64::from(size[0]) * u64::from(size[1]);
        ensure!(pixels <= 1 << 27 && size[1] <= 1 << 16, "a mask is larger than any photo");
        ensure!(
            counts.iter().map(|&count| u64::from(count)).sum::<u64>() == pixels,
            "a mask's counts do not add up to its size"
        );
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
    let (mut counts, mut value, mut shift) = (Vec::<u32>::new(), 0i64, 0);
    for byte in text.bytes() {
        let bits = i64::from(byte.checked_sub(48).filter(|_| shift < 40)?);
        value |= (bits & 0x1f) << shift;
        shift += 5;
        if bits & 0x20 == 0 {
            value |= if bits & 0x10 != 0 { -1 << shift } else { 0 };
            value += if counts.len() > 2 { i64::from(counts[counts.len() - 2]) } else { 0 };
            counts.push(value.try_into().ok()?);
            (value, shift) = (0, 0);
        }
    }
    Some(counts)
}

pub(crate) fn parse(text: &str) -> Result<Vec<(String, Vec<Object>)>> {
    let file: File = serde_json::from_str(text)?;
    let classes: HashMap<_, _> = file.categories.iter().map(|category| (category.id, category.name.as_str())).collect();
    let positions: HashMap<_, _> = file.images.iter().enumerate().map(|(index, image)| (image.id, index)).collect();
    let mut photos: Vec<_> = file.images.into_iter().map(|image| (image.file_name, Vec::new())).collect();
    for label in file.annotations {
        let photo = positions
            .get(&label.image_id)
            .with_context(|| format!("annotation {} names image {}, which is not listed", label.id, label.image_id))?;
        let [x, y, width, height] = label.bbox;
        let region = |segmentation: Option<Segmentation>| segmentation.map_or(Ok(None), Segmentation::into_region);
        let visible = region(label.segmentation)?;
        let whole = if label.whole { visible.clone() } else { region(label.whole_segmentation)? };
        let class = classes.get(&label.category_id).unwrap_or(&Object::UNNAMED);
        let boxed = Object::boxed(class, Rect(x, y, x + width, y + height));
        photos[*photo].1.push(Object { visible, whole, ignore: label.iscrowd != 0, ..boxed });
    }
    Ok(photos)
}

/// Writes `photos` to `file`, naming each by its path from the file's folder if it lies below it.
pub fn write_coco(photos: &[LabelledPhoto], file: &Path) -> Result<()> {
    let folder = std::path::absolute(crate::folder_of(file))?;
    let classes: BTreeSet<_> = photos.iter().flat_map(|photo| &photo.objects).map(|object| &object.class).collect();
    let categories: Vec<_> =
        classes.into_iter().zip(1..).map(|(name, id)| Category { id, name: name.clone() }).collect();
    let (mut images, mut annotations) = (Vec::new(), Vec::new());
    for (photo, image_id) in photos.iter().zip(1..) {
        let path = std::path::absolute(&photo.path)?;
        let (width, height) =
            image::image_dimensions(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let file_name = path.strip_prefix(&folder).unwrap_or(&path).to_string_lossy().into_owned();
        images.push(Image { id: image_id, file_name, width, height });
        for Object { class, bounds, visible, whole, ignore } in &photo.objects {
            annotations.push(Annotation {
                id: annotations.len() as u64 + 1,
                image_id,
                category_id: categories
                    .iter()
                    .find(|category| category.name == *class)
                    .map_or(0, |category| category.id),
                bbox: [bounds.0, bounds.1, bounds.width(), bounds.height()],
                area: visible.as_ref().map_or(bounds.area(), |region| region.raster().area() as f32),
                iscrowd: u8::from(*ignore),
                segmentation: visible.as_ref().map(Segmentation::of),
                whole_segmentation: whole.as_ref().map(Segmentation::of),
                whole: false,
            });
        }
    }
    let json = serde_json::to_vec(&File { images, annotations, categories })?;
    std::fs::write(file, json).with_context(|| format!("cannot write {}", file.display()))
}
