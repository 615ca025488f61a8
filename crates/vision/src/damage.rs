//! Finds where a JPEG's data is broken.
//!
//! A decoder soon falls back into step after lost or changed bytes, and reports nothing. But all that follows
//! is shifted sideways and off colour, so a seam runs across the photo, and the data no longer ends with the last
//! block. A seam alone may be the edge of a collage, and spare bytes alone a camera's padding.

use image::RgbImage;
use image::metadata::Orientation;
use measure::Rect;
use zune_jpeg::zune_core::{bytestream::ZCursor, options::DecoderOptions};
use zune_jpeg::{JpegDecoder, JpegScale};

/// Blocks are this many rows tall, or twice as many with reduced colour.
const BLOCK_ROWS: u32 = 8;
/// The damage began somewhere in the row of blocks above a whole seam.
const MARGIN_ROWS: u32 = 2 * BLOCK_ROWS;
/// A seam is measured in this many stretches, each in this many pixels. Restart markers can confine it to one.
const STRETCHES: u32 = 4;
const SAMPLES: u32 = 128;
/// Across a seam, neighbouring rows differ this many times as much as they do above it. Few sound photos reach the
/// first ratio anywhere. Once the damage is certain, the second finds even a faint start.
const SUSPECT_RATIO: f32 = 2.5;
const FAINT_RATIO: f32 = 1.7;
/// Grey levels that are added to both differences, so that a clear sky has no seams.
const NOISE_LEVELS: f32 = 1.5;
/// Sound data cannot spare this many of its last bytes.
const SPARE_BYTES: usize = 2;
const END_MARKER: [u8; 2] = [0xff, 0xd9];

/// Where the picture's data ends, unless the file is cut short. Segments are skipped whole, because an embedded
/// thumbnail has an end marker of its own.
pub(crate) fn end_of_data(jpeg: &[u8]) -> Option<usize> {
    let mut at = 2;
    loop {
        at += memchr::memchr(0xff, jpeg.get(at..)?)? + 1;
        match jpeg[at..] {
            [0xd9, ..] => return Some(at - 1),
            [0x00 | 0x01 | 0xd0..=0xd8 | 0xff, ..] => {}
            [_, high, low, ..] => at += 1 + usize::from(u16::from_be_bytes([high, low])),
            _ => return None,
        }
    }
}

/// How a JPEG was decoded. A strict decoder has already shown that no block is missing.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Decoded {
    Strictly,
    Leniently,
}

/// The part that cannot be trusted, once the picture is turned. `pixels` are the JPEG's as stored.
pub(crate) fn broken_part(jpeg: &[u8], pixels: &RgbImage, orientation: Orientation, decoded: Decoded) -> Option<Rect> {
    let seam = first_seam(pixels, SUSPECT_RATIO).filter(|_| !is_sound(jpeg, decoded))?;
    let sound = first_seam(pixels, FAINT_RATIO).unwrap_or(seam).saturating_sub(MARGIN_ROWS) as f32;
    let across = pixels.width() as f32;
    let down = pixels.height() as f32;
    Some(match orientation {
        Orientation::NoTransforms | Orientation::FlipHorizontal => Rect(0.0, sound, across, down),
        Orientation::Rotate180 | Orientation::FlipVertical => Rect(0.0, 0.0, across, down - sound),
        Orientation::Rotate270 | Orientation::Rotate90FlipH => Rect(sound, 0.0, down, across),
        Orientation::Rotate90 | Orientation::Rotate270FlipH => Rect(0.0, 0.0, down - sound, across),
    })
}

fn first_seam(pixels: &RgbImage, ratio: f32) -> Option<u32> {
    let mut edges = (BLOCK_ROWS..pixels.height()).step_by(BLOCK_ROWS as usize);
    edges.find(|&row| (0..STRETCHES).any(|stretch| is_seam(pixels, row, stretch, ratio)))
}

fn is_seam(pixels: &RgbImage, row: u32, stretch: u32, ratio: f32) -> bool {
    let change_into = |row: u32| {
        let columns = (0..SAMPLES).map(|sample| (stretch * SAMPLES + sample) * pixels.width() / (STRETCHES * SAMPLES));
        let change_at = |column: u32| {
            let channels = pixels[(column, row - 1)].0.into_iter().zip(pixels[(column, row)].0);
            channels.map(|(above, below)| u32::from(above.abs_diff(below))).sum::<u32>()
        };
        columns.map(change_at).sum::<u32>() as f32 / (3 * SAMPLES) as f32 + NOISE_LEVELS
    };
    // Below the seam there may be noise or nothing, so it is held against the rows above.
    change_into(row) > ratio * change_into(row - 1).max(change_into(row - BLOCK_ROWS / 2))
}

/// Whether the data holds all of its blocks, and no more.
fn is_sound(jpeg: &[u8], decoded: Decoded) -> bool {
    let Some(end) = end_of_data(jpeg) else { return false };
    let padding = jpeg[..end].iter().rev().take_while(|&&byte| byte == 0x00 || byte == 0xff).count();
    let shortened = [&jpeg[..(end - padding).saturating_sub(SPARE_BYTES)], &END_MARKER].concat();
    let has_all = decoded == Decoded::Strictly || decodes_strictly(jpeg);
    has_all && !decodes_strictly(&shortened)
}

fn decodes_strictly(jpeg: &[u8]) -> bool {
    let options = DecoderOptions::default().set_strict_mode(true).set_max_width(usize::MAX).set_max_height(usize::MAX);
    // The smallest picture takes the least time, and needs all of the data just the same.
    JpegDecoder::new_with_options(ZCursor::new(jpeg), options.jpeg_set_scale(Some(JpegScale::Eighth))).decode().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Photo, draw};

    /// Smooth waves, with another picture's below this row.
    fn jpeg(collage_from: u32) -> Vec<u8> {
        let wave = |x: u32, y: u32, length: f32| (128.0 + 100.0 * (x as f32 / length + y as f32 / 23.0).sin()) as u8;
        let pixels = RgbImage::from_fn(320, 240, |x, y| {
            let x = if y < collage_from { x } else { x + 40 };
            image::Rgb([wave(x, y, 9.0), wave(x, y, 14.0), wave(x, y, 31.0)])
        });
        draw::jpeg(&pixels, 90).unwrap()
    }

    #[test]
    fn neither_a_collage_nor_padding_is_damage() {
        let collage = jpeg(128);
        let padded = [&collage[..collage.len() - 2], &[0; 100], &END_MARKER].concat();
        for bytes in [jpeg(240), collage, padded] {
            assert_eq!(Photo::decode(&bytes).unwrap().broken, None);
        }
    }

    #[test]
    fn lost_or_added_bytes_break_the_picture_from_there_on() {
        let whole = jpeg(240);
        let sound = Photo::decode(&whole).unwrap().pixels;
        for at in (3..8).map(|tenths| whole.len() * tenths / 10) {
            for resume in [at + 200, at - 200] {
                let photo = Photo::decode(&[&whole[..at], &whole[resume..]].concat()).unwrap();
                let first_wrong = photo.pixels.rows().zip(sound.rows()).position(|(a, b)| a.ne(b)).unwrap() as f32;
                let from = photo.broken.expect("damage is found").1;
                assert!((first_wrong - 40.0..=first_wrong + 1.0).contains(&from), "{from} for {first_wrong}");
            }
        }
    }
}
