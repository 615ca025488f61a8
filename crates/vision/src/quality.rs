use crate::Photo;
use measure::Quality;

const COLUMNS: u32 = 24;
const ROWS: u32 = 16;
const PATCH: usize = 12;
/// A patch whose grey levels spread less than this shows nothing.
const BLANK_SPREAD: f32 = 3.0;

impl Photo {
    /// Measured on small patches spread over the photo, as if it were 1,500 px wide.
    pub fn quality(&self) -> Quality {
        let (width, height) = self.pixels.dimensions();
        let step = (width.max(height) + 750) / 1500;
        let step = step.max(1);
        let grey = |x: u32, y: u32| {
            // The mean over the step keeps sensor noise from passing for detail.
            let block =
                (0..step * step).map(|i| self.pixels[((x + i % step).min(width - 1), (y + i / step).min(height - 1))]);
            block.map(|p| 0.3 * f32::from(p[0]) + 0.59 * f32::from(p[1]) + 0.11 * f32::from(p[2])).sum::<f32>()
                / (step * step) as f32
        };
        let (mut levels, mut details) = (Vec::new(), Vec::new());
        for patch in 0..COLUMNS * ROWS {
            let (left, top) = (patch % COLUMNS * width / COLUMNS, patch / COLUMNS * height / ROWS);
            let values: Vec<f32> = (0..PATCH * PATCH)
                .map(|i| grey(left + (i % PATCH) as u32 * step, top + (i / PATCH) as u32 * step))
                .collect();
            let mean = values.iter().sum::<f32>() / values.len() as f32;
            let spread = (values.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / values.len() as f32).sqrt();
            let inner = (1..PATCH - 1).flat_map(|y| (1..PATCH - 1).map(move |x| y * PATCH + x));
            let laplacian = |i: usize| {
                (4.0 * values[i] - values[i - 1] - values[i + 1] - values[i - PATCH] - values[i + PATCH]).abs()
            };
            if spread >= BLANK_SPREAD {
                details.push(
                    inner.map(laplacian).sum::<f32>() / ((PATCH - 2) * (PATCH - 2)) as f32 / (spread + BLANK_SPREAD),
                );
            }
            levels.extend(values.iter().step_by(11));
        }
        let percentile = |values: &mut [f32], share: f32| match values.len() {
            0 => 0.0,
            count => *values.select_nth_unstable_by((count as f32 * share) as usize, f32::total_cmp).1,
        };
        Quality {
            brightness: levels.iter().sum::<f32>() / levels.len() as f32,
            contrast: percentile(&mut levels, 0.95) - percentile(&mut levels, 0.05),
            sharpness: percentile(&mut details, 0.85),
            blank: 1.0 - details.len() as f32 / (COLUMNS * ROWS) as f32,
        }
    }
}
