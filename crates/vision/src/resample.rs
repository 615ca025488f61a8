use crate::Photo;
use anyhow::Result;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use geometry::Rect;
use image::RgbImage;
use std::cell::RefCell;

/// What the networks were trained to see beyond a photo's edge.
const GREY: f32 = 0.45;

thread_local! {
    static RESIZER: RefCell<Resizer> = RefCell::new(Resizer::new());
}

impl Photo {
    /// The part of the photo in `area`, which must lie inside it, at a new size.
    pub(crate) fn resized(&self, area: Rect, width: u32, height: u32) -> Result<RgbImage> {
        let [left, top, right, bottom] = [area.0, area.1, area.2, area.3].map(f64::from);
        let filter = if width as f32 > area.width() { FilterType::Bilinear } else { FilterType::Hamming };
        let options =
            ResizeOptions::new().resize_alg(ResizeAlg::Convolution(filter)).crop(left, top, right - left, bottom - top);
        let mut resized = RgbImage::new(width, height);
        RESIZER.with_borrow_mut(|resizer| resizer.resize(&self.pixels, &mut resized, &options))?;
        Ok(resized)
    }

    /// Writes a square `window` as red, green and blue planes of `side`² values from 0 to 1.
    pub(crate) fn write_planes(&self, window: Rect, side: usize, planes: &mut [f32]) -> Result<()> {
        let (step, shown) = (window.width() / side as f32, window.intersection(&self.frame()));
        let cell = |at: f32, origin: f32| (((at - origin) / step).round().max(0.0) as usize).min(side);
        let (left, top, right, bottom) =
            (cell(shown.0, window.0), cell(shown.1, window.1), cell(shown.2, window.0), cell(shown.3, window.1));
        if (left, top, right, bottom) != (0, 0, side, side) {
            planes[..3 * side * side].fill(GREY);
        }
        if right <= left || bottom <= top {
            return Ok(());
        }
        let [x0, x1] = [left, right].map(|cell| window.0 + cell as f32 * step);
        let [y0, y1] = [top, bottom].map(|cell| window.1 + cell as f32 * step);
        let resized = self.resized(
            Rect(x0, y0, x1, y1).intersection(&self.frame()),
            (right - left) as u32,
            (bottom - top) as u32,
        )?;
        for (channel, plane) in planes.chunks_exact_mut(side * side).take(3).enumerate() {
            for (row, pixels) in plane.chunks_exact_mut(side).skip(top).zip(resized.chunks_exact(3 * (right - left))) {
                for (value, pixel) in row[left..right].iter_mut().zip(pixels.chunks_exact(3)) {
                    *value = f32::from(pixel[channel]) * (1.0 / 255.0);
                }
            }
        }
        Ok(())
    }
}
