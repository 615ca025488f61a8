use crate::damage::{self, Decoded};
use crate::{Error, Exif, Nir, PhotoError, Result};
use image::metadata::Orientation;
use image::{ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbImage};
use measure::Rect;
use rayon::prelude::*;
use std::io::Cursor;
use std::path::Path;
use zune_jpeg::zune_core::{bytestream::ZCursor, options::DecoderOptions};
use zune_jpeg::{JpegDecoder, ScanlineReadStatus};

const MAX_PIXELS: u64 = 105_000_000;
const MAX_BYTES: u64 = 400 << 20;
const PAGE_BYTES: usize = 4096;

/// A decoded photo, turned as it is displayed.
pub struct Photo {
    pub pixels: RgbImage,
    pub nir: Option<Nir>,
    /// The part of a damaged JPEG that is not as the camera saw it. No fruit is found there.
    pub broken: Option<Rect>,
}

impl From<RgbImage> for Photo {
    fn from(pixels: RgbImage) -> Self {
        Self { pixels, nir: None, broken: None }
    }
}

pub fn read_photo_file(path: &Path) -> Result<Vec<u8>, PhotoError> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(PhotoError::NotAFile);
    }
    if metadata.len() > MAX_BYTES {
        return Err(PhotoError::TooManyBytes { most_mib: MAX_BYTES >> 20 });
    }
    Ok(std::fs::read(path)?)
}

impl Photo {
    pub fn open(path: &Path) -> Result<Self> {
        read_photo_file(path)
            .and_then(|bytes| Self::decode(&bytes))
            .map_err(|source| Error::PhotoFile { path: path.into(), source })
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, PhotoError> {
        Self::decode_top_first(bytes, 0, |_| {})
    }

    /// Where another thread could start on the top `rows` of a JPEG, shows them to `on_top` before it decodes the rest.
    pub(crate) fn decode_top_first(bytes: &[u8], rows: u32, on_top: impl FnOnce(&Self)) -> Result<Self, PhotoError> {
        if bytes.is_empty() {
            return Err(PhotoError::Empty);
        }
        let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
        let is_jpeg = reader.format() == Some(ImageFormat::Jpeg);
        if !is_jpeg && reader.format() != Some(ImageFormat::Png) {
            return Err(PhotoError::NotAPicture);
        }
        // The decoder would fill the rest with grey, and report success.
        if is_jpeg && damage::end_of_data(bytes).is_none() {
            return Err(PhotoError::CutShort);
        }
        reader.no_limits();
        let decoder = reader.into_decoder()?;
        let (width, height) = decoder.dimensions();
        if u64::from(width) * u64::from(height) > MAX_PIXELS {
            return Err(PhotoError::TooManyPixels { width, height });
        }
        let orientation = Exif::read(bytes).orientation;
        let is_plain = is_jpeg && decoder.color_type() == ColorType::Rgb8 && orientation == Orientation::NoTransforms;
        if is_plain
            && rows < height
            && let Some(photo) = read_in_two(bytes, RgbImage::new(width, height).into(), rows, on_top)
        {
            let broken = damage::broken_part(bytes, &photo.pixels, orientation, Decoded::Strictly);
            return Ok(Self { broken, ..photo });
        }
        let stored = DynamicImage::from_decoder(decoder)?.into_rgb8();
        let broken = if is_jpeg { damage::broken_part(bytes, &stored, orientation, Decoded::Leniently) } else { None };
        let mut image = DynamicImage::from(stored);
        image.apply_orientation(orientation);
        Ok(Self { broken, ..image.into_rgb8().into() })
    }

    pub fn frame(&self) -> Rect {
        Rect(0.0, 0.0, self.pixels.width() as f32, self.pixels.height() as f32)
    }
}

/// None for a JPEG that cannot be read row by row, or whose data breaks the format.
fn read_in_two(bytes: &[u8], mut photo: Photo, rows: u32, on_top: impl FnOnce(&Photo)) -> Option<Photo> {
    let mut decoder =
        JpegDecoder::new_with_options(ZCursor::new(bytes), DecoderOptions::default().set_strict_mode(true));
    let mut session = decoder.scanline_output();
    let pitch = 3 * photo.pixels.width() as usize;
    let mut fill = |mut part: &mut [u8]| {
        while !part.is_empty() {
            let Ok(ScanlineReadStatus::RowsProcessed { rows: rows @ 1.. }) = session.read_scanlines(part, pitch) else {
                return None;
            };
            part = &mut part[rows * pitch..];
        }
        Some(())
    };
    let (top, rest) = photo.pixels.split_at_mut(rows as usize * pitch);
    // Decoding cannot be shared between threads, but the kernel's work of handing over fresh pages can.
    let claim_pages = || {
        if rayon::current_num_threads() > 1 {
            rest.par_chunks_mut(PAGE_BYTES).for_each(|page| page[0] = 1);
        }
    };
    let (filled, ()) = rayon::join(|| fill(top), claim_pages);
    filled?;
    on_top(&photo);
    let (_, rest) = photo.pixels.split_at_mut(rows as usize * pitch);
    fill(rest)?;
    Some(photo)
}
