//! A second camera's near-infrared photo of the same scene.

use crate::resample::resized;
use crate::{Photo, register};
use anyhow::{Context, Result};
use image::GrayImage;
use measure::{Point, Rect, Similarity};
use std::path::{Path, PathBuf};

const NIR_ENDINGS: [&str; 4] = ["_nir", "_ir", "_NIR", "_IR"];
const COLOUR_ENDINGS: [&str; 3] = ["_rgb", "_RGB", ""];
const EXTENSIONS: [&str; 6] = ["jpg", "JPG", "png", "PNG", "jpeg", "JPEG"];

pub struct Nir {
    pixels: GrayImage,
    /// From the colour photo's pixels to this one's.
    pub from_colour: Similarity,
}

/// The file whose name has one of the endings `to` in place of one of `from`.
fn partner(path: &Path, from: &[&str], to: &[&str]) -> Option<PathBuf> {
    let stem = path.file_stem()?.to_str()?;
    let base = from.iter().find_map(|ending| stem.strip_suffix(ending))?;
    let names = to.iter().flat_map(|ending| EXTENSIONS.map(|extension| format!("{base}{ending}.{extension}")));
    names.map(|name| path.with_file_name(name)).find(|other| other.is_file())
}

impl Nir {
    /// `tree_nir.jpg` or `tree_ir.jpg`, beside `tree.jpg` or `tree_rgb.jpg`.
    pub fn file_beside(colour: &Path) -> Option<PathBuf> {
        partner(colour, &COLOUR_ENDINGS, &NIR_ENDINGS)
    }

    /// Whether this is the second of such a pair, and so not a photo in its own right.
    pub fn is_second_of_pair(file: &Path) -> bool {
        partner(file, &NIR_ENDINGS, &COLOUR_ENDINGS).is_some()
    }

    /// Reads the file that goes with `colour_file`, and registers it to that photo.
    pub fn open(colour_file: &Path, colour: &Photo) -> Result<Self> {
        let file = Self::file_beside(colour_file).with_context(|| {
            format!("{} has no near-infrared photo, named NAME_nir.jpg, beside it", colour_file.display())
        })?;
        let pixels = image::DynamicImage::from(Photo::open(&file)?.pixels).into_luma8();
        let from_colour = register::register(colour, &pixels)
            .with_context(|| format!("cannot register {} to {}", file.display(), colour_file.display()))?;
        Ok(Self { pixels, from_colour })
    }

    /// The levels under a square `window` of the colour photo, row by row; None where this camera does not see.
    pub(crate) fn square(&self, window: Rect, side: usize) -> Result<Vec<Option<f32>>> {
        let (step, transform) = (window.width() / side as f32, self.from_colour);
        let frame = Rect(0.0, 0.0, self.pixels.width() as f32, self.pixels.height() as f32);
        let reach = window.width() * (transform.a.abs() + transform.b.abs() + 4.0 / side as f32);
        let area = Rect::centered(transform.apply(window.center()), reach, reach).intersection(&frame);
        let size = [area.width(), area.height()].map(|length| (length / (step * transform.scale())).max(0.0) as u32);
        if size.contains(&0) {
            return Ok(vec![None; side * side]);
        }
        let reduced = resized(&self.pixels, area, size[0], size[1])?;
        let level = |at: usize| {
            let center = [window.0 + ((at % side) as f32 + 0.5) * step, window.1 + ((at / side) as f32 + 0.5) * step];
            let [x, y] = transform.apply(center);
            sample(
                &reduced,
                [(x - area.0) * size[0] as f32 / area.width(), (y - area.1) * size[1] as f32 / area.height()],
            )
        };
        Ok((0..side * side).map(level).collect())
    }
}

/// Bilinear; None outside the picture.
pub(crate) fn sample(picture: &GrayImage, [x, y]: Point) -> Option<f32> {
    let (width, height) = (picture.width() as f32, picture.height() as f32);
    Rect(0.0, 0.0, width, height).contains([x, y]).then(|| {
        let (x, y) = ((x - 0.5).clamp(0.0, width - 1.0), (y - 0.5).clamp(0.0, height - 1.0));
        let (left, top) = (x as u32, y as u32);
        let (right, bottom) = ((left + 1).min(picture.width() - 1), (top + 1).min(picture.height() - 1));
        let mix = |a: f32, b: f32, share: f32| a + (b - a) * share;
        let row = |y| mix(picture[(left, y)][0].into(), picture[(right, y)][0].into(), x - left as f32);
        mix(row(top), row(bottom), y - top as f32)
    })
}
