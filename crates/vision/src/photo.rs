use crate::{Exif, Nir};
use anyhow::{Context, Result, bail, ensure};
use geometry::Rect;
use image::{ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbImage};
use rayon::prelude::*;
use std::io::Cursor;
use std::path::Path;

const MAX_PIXELS: u64 = 105_000_000;
const MAX_BYTES: u64 = 400 << 20;

/// A decoded photo, turned as it is displayed.
pub struct Photo {
    pub pixels: RgbImage,
    pub nir: Option<Nir>,
}

impl From<RgbImage> for Photo {
    fn from(pixels: RgbImage) -> Self {
        Self { pixels, nir: None }
    }
}

pub fn read_photo_file(path: &Path) -> Result<Vec<u8>> {
    let metadata = path.metadata()?;
    ensure!(metadata.is_file(), "it is not a file");
    ensure!(metadata.len() <= MAX_BYTES, "it is larger than {} MiB", MAX_BYTES >> 20);
    Ok(std::fs::read(path)?)
}

impl Photo {
    pub fn open(path: &Path) -> Result<Self> {
        read_photo_file(path)
            .and_then(|bytes| Self::decode(&bytes))
            .with_context(|| format!("cannot use {}", path.display()))
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        ensure!(!bytes.is_empty(), "the file is empty");
        let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
        match reader.format() {
            Some(ImageFormat::Jpeg) => ensure!(jpeg_is_complete(bytes), "the JPEG is cut short; copy it again"),
            Some(ImageFormat::Png) => {}
            _ => bail!("it is not a JPEG or PNG picture"),
        }
        reader.no_limits();
        let decoder = reader.into_decoder().context("the picture is damaged")?;
        let (width, height) = decoder.dimensions();
        ensure!(u64::from(width) * u64::from(height) <= MAX_PIXELS, "{width}×{height} is more than 100 megapixels");
        let mut image = read_pixels(decoder).context("the picture is damaged or cut short")?;
        image.apply_orientation(Exif::read(bytes).orientation);
        Ok(image.into_rgb8().into())
    }

    pub fn frame(&self) -> Rect {
        Rect(0.0, 0.0, self.pixels.width() as f32, self.pixels.height() as f32)
    }
}

fn read_pixels(decoder: impl ImageDecoder) -> Result<DynamicImage> {
    if decoder.color_type() != ColorType::Rgb8 || rayon::current_num_threads() == 1 {
        return Ok(DynamicImage::from_decoder(decoder)?);
    }
    // Decoding cannot be shared between threads, but the kernel's work of handing over fresh pages can.
    let mut pixels = RgbImage::new(decoder.dimensions().0, decoder.dimensions().1);
    pixels.par_chunks_mut(4096).for_each(|page| page[0] = 1);
    decoder.read_image(&mut pixels)?;
    Ok(pixels.into())
}

/// The decoder fills a truncated JPEG with grey and reports success, so look for the end marker.
/// Segments are skipped whole, because an embedded thumbnail has an end marker of its own.
fn jpeg_is_complete(bytes: &[u8]) -> bool {
    let mut at = 2;
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr(0xff, rest)) {
        at += found + 1;
        match bytes[at..] {
            [0xd9, ..] => return true,
            [0x00 | 0x01 | 0xd0..=0xd8 | 0xff, ..] => {}
            [_, high, low, ..] => at += 1 + usize::from(u16::from_be_bytes([high, low])),
            _ => break,
        }
    }
    false
}
