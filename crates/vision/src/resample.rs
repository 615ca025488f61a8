use crate::{Error, Photo, Result};
use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::{FilterType, PixelTrait, ResizeAlg, ResizeOptions, Resizer, pixels};
use image::{GrayImage, ImageBuffer, Luma, Pixel, Rgb, RgbImage};
use measure::{Point, Rect};
use std::cell::RefCell;

/// What the networks were trained to see beyond a photo's edge.
const GREY: u8 = 115;

thread_local! {
    static RESIZER: RefCell<Resizer> = RefCell::new(Resizer::new());
}

pub(crate) trait Resizable: Pixel<Subpixel = u8> {
    type Packed: PixelTrait;
}

impl Resizable for Rgb<u8> {
    type Packed = pixels::U8x3;
}

impl Resizable for Luma<u8> {
    type Packed = pixels::U8;
}

type Picture<P> = ImageBuffer<P, Vec<u8>>;

fn failed(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::Resize(error.into())
}

/// The part of a picture in `area`, which must lie inside it, at a new size.
pub(crate) fn resized<P: Resizable>(picture: &Picture<P>, area: Rect, width: u32, height: u32) -> Result<Picture<P>> {
    let [left, top, right, bottom] = [area.0, area.1, area.2, area.3].map(f64::from);
    let filter = if width as f32 > area.width() { FilterType::Bilinear } else { FilterType::Hamming };
    let options =
        ResizeOptions::new().resize_alg(ResizeAlg::Convolution(filter)).crop(left, top, right - left, bottom - top);
    let mut resized = ImageBuffer::new(width, height);
    let from = TypedImageRef::<P::Packed>::from_buffer(picture.width(), picture.height(), picture).map_err(failed)?;
    let mut to = TypedImage::from_buffer(width, height, &mut resized).map_err(failed)?;
    RESIZER.with_borrow_mut(|resizer| resizer.resize_typed(&from, &mut to, &options)).map_err(failed)?;
    Ok(resized)
}

impl Photo {
    /// A square `window` at `side` pixels across, grey where it leaves the photo.
    pub(crate) fn square(&self, window: Rect, side: usize) -> Result<RgbImage> {
        let step = window.width() / side as f32;
        let shown = window.intersection(&self.frame());
        let side = side as u32;
        let cell = |at: f32, origin: f32| (((at - origin) / step).round().max(0.0) as u32).min(side);
        let [left, right] = [shown.0, shown.2].map(|x| cell(x, window.0));
        let [top, bottom] = [shown.1, shown.3].map(|y| cell(y, window.1));
        let [x0, x1] = [left, right].map(|cell| window.0 + cell as f32 * step);
        let [y0, y1] = [top, bottom].map(|cell| window.1 + cell as f32 * step);
        let part =
            || resized(&self.pixels, Rect(x0, y0, x1, y1).intersection(&self.frame()), right - left, bottom - top);
        if (left, top, right, bottom) == (0, 0, side, side) {
            return part();
        }
        let mut square = RgbImage::from_pixel(side, side, [GREY; 3].into());
        if left < right && top < bottom {
            image::imageops::replace(&mut square, &part()?, left.into(), top.into());
        }
        Ok(square)
    }
}

/// A level as the networks take it.
pub(crate) fn unit(level: u8) -> f32 {
    f32::from(level) * (1.0 / 255.0)
}

/// Bilinear; None outside the picture.
pub(crate) fn sample(picture: &GrayImage, [x, y]: Point) -> Option<f32> {
    let width = picture.width() as f32;
    let height = picture.height() as f32;
    Rect(0.0, 0.0, width, height).contains([x, y]).then(|| {
        let x = (x - 0.5).clamp(0.0, width - 1.0);
        let y = (y - 0.5).clamp(0.0, height - 1.0);
        let left = x as u32;
        let top = y as u32;
        let right = (left + 1).min(picture.width() - 1);
        let bottom = (top + 1).min(picture.height() - 1);
        let mix = |a: f32, b: f32, share: f32| a + (b - a) * share;
        let row = |y| mix(picture[(left, y)][0].into(), picture[(right, y)][0].into(), x - left as f32);
        mix(row(top), row(bottom), y - top as f32)
    })
}
