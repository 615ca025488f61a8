//! Pictures for people: outlined photos and small previews.

use crate::{Error, Photo, Result};
use image::RgbImage;
use measure::Outline;
use tiny_skia::{FillRule, Mask, PathBuilder, Stroke, Transform};

const YELLOW: [u32; 3] = [255, 230, 0];
/// A line's width as a share of the photo's, and the thinnest that shows well.
const LINE_SHARE: f32 = 0.001;
const THINNEST_LINE_PX: f32 = 1.5;

/// Draws each outline in yellow.
pub fn outlines<'a>(pixels: &mut RgbImage, outlines: impl IntoIterator<Item = &'a Outline>) {
    let mut lines = PathBuilder::new();
    for outline in outlines {
        for (index, &[x, y]) in outline.0.iter().enumerate() {
            if index == 0 { lines.move_to(x, y) } else { lines.line_to(x, y) }
        }
        lines.close();
    }
    let stroke = Stroke { width: (pixels.width() as f32 * LINE_SHARE).max(THINNEST_LINE_PX), ..Stroke::default() };
    let Some(path) = lines.finish().and_then(|path| path.stroke(&stroke, 1.0)) else { return };
    let Some(mut mask) = Mask::new(pixels.width(), pixels.height()) else { return };
    mask.fill_path(&path, FillRule::Winding, true, Transform::identity());
    for (pixel, &cover) in pixels.pixels_mut().zip(mask.data()).filter(|(_, cover)| **cover > 0) {
        for (value, yellow) in pixel.0.iter_mut().zip(YELLOW) {
            *value = ((u32::from(*value) * u32::from(255 - cover) + yellow * u32::from(cover)) / 255) as u8;
        }
    }
}

/// The photo, reduced if its long side is above `long_side`.
pub fn reduced(photo: &Photo, long_side: u32) -> Result<RgbImage> {
    let frame = photo.frame();
    let scale = (long_side as f32 / frame.long_side()).min(1.0);
    let [width, height] = [frame.width(), frame.height()].map(|side| (side * scale).round().max(1.0) as u32);
    crate::resample::resized(&photo.pixels, frame, width, height)
}

pub fn jpeg(pixels: &RgbImage, quality: u8) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut bytes, quality);
    encoder.set_sampling_factor(jpeg_encoder::SamplingFactor::R_4_2_0);
    let side = |px: u32| u16::try_from(px).map_err(|error| Error::Encode(error.into()));
    let encoded = encoder.encode(pixels, side(pixels.width())?, side(pixels.height())?, jpeg_encoder::ColorType::Rgb);
    encoded.map_err(|error| Error::Encode(error.into()))?;
    Ok(bytes)
}

/// A grid with a square window of the photo in each cell.
pub fn close_ups(photo: &Photo, windows: &[measure::Rect], columns: u32, cell_px: u32) -> Result<RgbImage> {
    let mut sheet = RgbImage::new(columns * cell_px, (windows.len() as u32).div_ceil(columns) * cell_px);
    for (window, cell) in windows.iter().zip(0..) {
        let [x, y] = [cell % columns, cell / columns].map(|index| i64::from(index * cell_px));
        image::imageops::replace(&mut sheet, &photo.square(*window, cell_px as usize)?, x, y);
    }
    Ok(sheet)
}
