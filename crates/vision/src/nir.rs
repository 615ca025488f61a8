//! A second camera's near-infrared photo of the same scene.

use crate::resample::{resized, sample};
use crate::{Error, Photo, Result, register};
use image::GrayImage;
use measure::{Rect, Similarity};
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
        let file = Self::file_beside(colour_file).ok_or_else(|| Error::NoNir(colour_file.into()))?;
        let pixels = image::DynamicImage::from(Photo::open(&file)?.pixels).into_luma8();
        let from_colour = register::register(colour, &pixels).map_err(|source| Error::Unregistered {
            nir: file,
            colour: colour_file.into(),
            source: source.into(),
        })?;
        Ok(Self { pixels, from_colour })
    }

    /// The levels under a square `window` of the colour photo, row by row; None where this camera does not see.
    pub(crate) fn square(&self, window: Rect, side: usize) -> Result<Vec<Option<f32>>> {
        let step = window.width() / side as f32;
        let transform = self.from_colour;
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
