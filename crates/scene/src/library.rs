//! What scenes are made of.

use crate::cutout::{Cutout, LEAST_CUTOUT_PX, mix, sample};
use crate::{Dice, Error, Result, drawn};
use image::RgbImage;
use labels::{LabelledPhoto, Object};
use measure::{Outline, Rect};
use rayon::prelude::*;
use std::path::Path;

/// Bounds the memory that backgrounds take.
const MAX_BACKGROUNDS: usize = 500;
const BACKGROUND_PX: u32 = 1088;
/// What a background without labels is assumed to show.
const USUAL_FRUIT_PX: f32 = 120.0;
const CUTOUT_CORNERS: usize = 64;
/// An outline whose hull is less than this many times its area has only nicks.
const NICKED_HULL: f32 = 1.08;
/// Foliage that is painted over a fruit fades out over this share of the fruit's size.
const FEATHER_SHARE: f32 = 0.15;
/// How many places are tried for that foliage, and after how many the search is one patch farther out.
const PATCH_TRIES: usize = 200;
const TRIES_A_REACH: f32 = 25.0;

pub(crate) struct Background {
    pub pixels: RgbImage,
    /// How large fruit would be in it.
    pub fruit_px: f32,
}

#[derive(Default)]
pub struct Library {
    pub(crate) red_fruit: Vec<(String, Cutout)>,
    pub(crate) green_fruit: Vec<(String, Cutout)>,
    pub(crate) leaves: Vec<Cutout>,
    pub(crate) backgrounds: Vec<Background>,
}

impl Library {
    /// Cuts out whole fruit and leaves, and makes backgrounds of the photos that have fruit labels.
    /// Outlined fruit counts as whole unless some label of the set says which fruit is.
    pub fn add_labelled(&mut self, photos: &[LabelledPhoto]) -> Result<()> {
        let is_leaf = |object: &Object| object.class == "leaf";
        let objects = || photos.iter().flat_map(|photo| &photo.objects);
        let marks_whole = objects().any(|object| object.whole.is_some());
        let labels_fruit = !objects().all(is_leaf);
        let every = photos.len().div_ceil(MAX_BACKGROUNDS);
        let cut = |(index, photo): (usize, &LabelledPhoto)| {
            let pixels = vision::Photo::open(&photo.path)?.pixels;
            let cutouts = photo.objects.iter().filter_map(|object| {
                let unhidden = is_leaf(object) || !marks_whole || object.whole == object.visible;
                let outline = object.visible.as_ref().filter(|_| unhidden)?.outline()?;
                let outline = if is_leaf(object) { outline } else { without_nicks(outline) };
                Some((object.class.clone(), Cutout::from_photo(&pixels, &outline.resampled(CUTOUT_CORNERS))?))
            });
            let cutouts: Vec<_> = cutouts.collect();
            let fruit: Vec<Rect> =
                photo.objects.iter().filter(|object| !is_leaf(object)).map(|object| object.bounds).collect();
            let wanted = labels_fruit && index % every == 0;
            Ok((cutouts, wanted.then(|| without_fruit(pixels, &fruit, index as u64)).flatten()))
        };
        for (cutouts, background) in photos.par_iter().enumerate().map(cut).collect::<Result<Vec<_>>>()? {
            cutouts.into_iter().for_each(|(class, cutout)| self.add(class, cutout));
            self.backgrounds.extend(background);
        }
        Ok(())
    }

    /// Reads a folder whose subfolders are classes: transparent PNGs in `leaf/` and in one folder
    /// a fruit, and photos without fruit in `background/`.
    pub fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let files: Vec<_> = vision::files_under(folder).filter(|file| vision::is_photo(file)).collect();
        if files.is_empty() {
            return Err(Error::NoPictures(folder.into()));
        }
        for file in files {
            let parent = file.parent().filter(|parent| *parent != folder).and_then(Path::file_name);
            let class = parent.map_or("fruit".into(), |name| name.to_string_lossy().to_lowercase());
            let picture = open(&file)?;
            if class.starts_with("background") {
                self.backgrounds.push(Background::new(picture.into_rgb8(), USUAL_FRUIT_PX));
                continue;
            }
            if !picture.has_alpha() {
                return Err(Error::Opaque(file));
            }
            let opacity: Vec<f32> = picture.to_rgba8().pixels().map(|pixel| f32::from(pixel[3]) - 127.5).collect();
            let outline = measure::largest_contour(&opacity, picture.width() as usize);
            let cutout = outline
                .and_then(|outline| Cutout::from_photo(&picture.into_rgb8(), &outline.resampled(CUTOUT_CORNERS)));
            self.add(class, cutout.ok_or(Error::TooSmall { path: file, least_px: LEAST_CUTOUT_PX })?);
        }
        Ok(())
    }

    fn add(&mut self, class: String, cutout: Cutout) {
        match class.as_str() {
            "leaf" | "leaves" => self.leaves.push(cutout),
            _ if cutout.is_red() => self.red_fruit.push((class, cutout)),
            _ => self.green_fruit.push((class, cutout)),
        }
    }

    /// How many fruit, leaves and backgrounds it holds. Scenes draw whatever is missing.
    pub fn counts(&self) -> [usize; 3] {
        [self.red_fruit.len() + self.green_fruit.len(), self.leaves.len(), self.backgrounds.len()]
    }

    pub(crate) fn leaf(&self, dice: &mut Dice) -> std::borrow::Cow<'_, Cutout> {
        if self.leaves.is_empty() {
            std::borrow::Cow::Owned(drawn::leaf(dice))
        } else {
            std::borrow::Cow::Borrowed(dice.pick(&self.leaves))
        }
    }
}

impl Background {
    fn new(pixels: RgbImage, fruit_px: f32) -> Self {
        let scale = (2.0 * BACKGROUND_PX as f32 / pixels.width().max(pixels.height()) as f32).min(1.0);
        let [width, height] = [pixels.width(), pixels.height()].map(|side| ((side as f32 * scale) as u32).max(2));
        let pixels = if (width, height) == pixels.dimensions() {
            pixels
        } else {
            image::imageops::thumbnail(&pixels, width, height)
        };
        Self { pixels, fruit_px: fruit_px * scale }
    }
}

fn open(path: &Path) -> Result<image::DynamicImage> {
    image::open(path).map_err(|source| Error::Unreadable { path: path.into(), source })
}

/// A nick in a fruit's outline is a stalk or a leaf's tip; a deeper hollow is its real shape.
fn without_nicks(outline: Outline) -> Outline {
    let hull = outline.convex_hull();
    if hull.area() < NICKED_HULL * outline.area() { hull } else { outline }
}

/// Paints each fruit over with foliage from elsewhere in the photo. None if it is too crowded.
fn without_fruit(photo: RgbImage, fruit: &[Rect], seed: u64) -> Option<Background> {
    let mut dice = Dice::new(seed, 0);
    let mut pixels = photo.clone();
    let frame = Rect(0.0, 0.0, photo.width() as f32, photo.height() as f32);
    for one in fruit {
        let feather = FEATHER_SHARE * one.long_side();
        let patch = one.padded(feather);
        let mut places = (0..PATCH_TRIES).map(|attempt| {
            let reach = patch.long_side() * (1.0 + attempt as f32 / TRIES_A_REACH);
            Rect::centered(dice.around(one.center(), reach), patch.width(), patch.height())
        });
        let source = places
            .find(|place| place.intersection(&frame) == *place && fruit.iter().all(|other| other.iou(place) == 0.0))?;
        let target = patch.intersection(&frame);
        for (x, y) in
            (target.1 as u32..target.3 as u32).flat_map(|y| (target.0 as u32..target.2 as u32).map(move |x| (x, y)))
        {
            let u = x as f32 - patch.0;
            let v = y as f32 - patch.1;
            let depth = u.min(v).min(patch.width() - u).min(patch.height() - v);
            let foliage = sample(&photo, [source.0 + u, source.1 + v]);
            pixels[(x, y)].0 =
                mix(pixels[(x, y)].0.map(f32::from), foliage, (depth / feather).clamp(0.0, 1.0)).map(|v| v as u8);
        }
    }
    let sizes = fruit.iter().map(Rect::long_side);
    let fruit_px = if fruit.is_empty() { photo.width() as f32 / 10.0 } else { sizes.sum::<f32>() / fruit.len() as f32 };
    Some(Background::new(pixels, fruit_px))
}
