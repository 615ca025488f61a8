//! How a whole photo looks.

use crate::Photo;
use crate::stats::{mean, percentile};
use measure::Quality;

const COLUMNS: u32 = 24;
const ROWS: u32 = 16;
const PATCH: usize = 12;
/// Patches are read as if the photo's long side were about this, so that cameras compare.
const LONG_SIDE_PX: u32 = 1500;
const LUMA: [f32; 3] = [0.3, 0.59, 0.11];
/// A patch whose grey levels spread less than this shows nothing.
const BLANK_SPREAD: f32 = 3.0;
/// One in this many of a patch's levels is enough for brightness and contrast.
const LEVEL_STEP: usize = 11;
/// Contrast leaves out this share of the darkest levels, and of the brightest.
const EXTREME_SHARE: f32 = 0.05;
/// Much of a good photo is out of focus, so sharpness is that of the patch at this rank.
const SHARP_RANK: f32 = 0.85;

impl Photo {
    /// Measured on small patches spread over the photo.
    pub fn quality(&self) -> Quality {
        let mut levels = Vec::new();
        let mut details = Vec::new();
        for index in 0..COLUMNS * ROWS {
            let patch = self.patch(index % COLUMNS, index / COLUMNS);
            details.extend(detail(&patch));
            levels.extend(patch.iter().step_by(LEVEL_STEP));
        }
        let brightness = mean(&levels);
        let [dark, bright] =
            [EXTREME_SHARE, 1.0 - EXTREME_SHARE].map(|share| percentile(&mut levels, share).unwrap_or_default());
        Quality {
            brightness,
            contrast: bright - dark,
            sharpness: percentile(&mut details, SHARP_RANK).unwrap_or_default(),
            blank: 1.0 - details.len() as f32 / (COLUMNS * ROWS) as f32,
        }
    }

    /// Grey levels, row by row. Each is the mean of a block, which keeps sensor noise from passing for detail.
    fn patch(&self, column: u32, row: u32) -> Vec<f32> {
        let (width, height) = self.pixels.dimensions();
        let step = ((width.max(height) + LONG_SIDE_PX / 2) / LONG_SIDE_PX).max(1);
        let grey = |x: u32, y: u32| -> f32 {
            let pixel = self.pixels[(x.min(width - 1), y.min(height - 1))];
            pixel.0.into_iter().zip(LUMA).map(|(level, weight)| weight * f32::from(level)).sum()
        };
        let block = |index: usize| {
            let left = column * width / COLUMNS + (index % PATCH) as u32 * step;
            let top = row * height / ROWS + (index / PATCH) as u32 * step;
            (0..step * step).map(|at| grey(left + at % step, top + at / step)).sum::<f32>() / (step * step) as f32
        };
        (0..PATCH * PATCH).map(block).collect()
    }
}

/// A patch's mean Laplacian over its spread. None if it is blank.
fn detail(patch: &[f32]) -> Option<f32> {
    let middle = mean(patch);
    let spread = (patch.iter().map(|level| (level - middle).powi(2)).sum::<f32>() / patch.len() as f32).sqrt();
    let inner = (1..PATCH - 1).flat_map(|y| (1..PATCH - 1).map(move |x| y * PATCH + x));
    let laplacian =
        |i: usize| (4.0 * patch[i] - patch[i - 1] - patch[i + 1] - patch[i - PATCH] - patch[i + PATCH]).abs();
    let mean_laplacian = inner.map(laplacian).sum::<f32>() / (PATCH - 2).pow(2) as f32;
    (spread >= BLANK_SPREAD).then(|| mean_laplacian / (spread + BLANK_SPREAD))
}
