//! Finds the shift, turn and scale between a colour and a near-infrared photo.
//!
//! Leaves are dark in one and bright in the other, so only the direction of edges is compared: first
//! over whole, small copies at each trial turn and scale, then patch by patch in ever larger ones.

use crate::resample::{resized, sample};
use crate::{Error, Photo, Result};
use image::GrayImage;
use measure::{Point, Rect, Similarity, distance};
use rustfft::{Fft, FftPlanner, num_complex::Complex32};
use std::sync::Arc;

/// The long sides of the copies.
const COARSE: usize = 128;
const FINER: [f32; 3] = [256.0, 512.0, 1024.0];
const TURNS: [f32; 9] = [0.0, -2.5, 2.5, -5.0, 5.0, -7.5, 7.5, -10.0, 10.0];
const SCALES: [f32; 7] = [1.0, 0.955, 1.045, 0.91, 1.095, 0.87, 1.145];
const PATCH: usize = 64;
const PATCH_GRID: usize = 8;
/// How far a patch may lie from where the last fit put it.
const PATCH_REACH: usize = 8;
const LEAST_PATCHES: usize = 8;
/// A correlation peak this many times the spread of the rest is no accident.
const CLEAR_PEAK: f32 = 4.5;
const CERTAIN_PEAK: f32 = 25.0;
/// The miss, in a copy's pixels, that halves a patch's weight in each round of the fit.
const TOLERANCES: [f32; 6] = [6.0, 4.0, 3.0, 2.0, 2.0, 2.0];
/// A patch that misses by less agrees with the fit.
const AGREEING_MISS: f32 = 3.0;

/// From `colour`'s pixels to `nir`'s. The two must show about the same width of the scene.
pub(crate) fn register(colour: &Photo, nir: &GrayImage) -> Result<Similarity> {
    let frame = colour.frame();
    let nir_frame = Rect(0.0, 0.0, nir.width() as f32, nir.height() as f32);
    let grey = image::imageops::grayscale(&crate::draw::reduced(colour, FINER[2] as u32)?);
    let ratio = nir_frame.width() / frame.width();
    let mut planner = FftPlanner::new();
    let copies = |long_side: f32| -> Result<_> {
        let step = (frame.long_side() / long_side).max(1.0);
        Ok((Reduced::new(&grey, frame, step)?, Reduced::new(nir, nir_frame, step * ratio)?, step))
    };

    let (small, small_nir, step) = copies(COARSE as f32)?;
    let fft = Correlator(planner.plan_fft_forward(COARSE));
    let center = frame.center();
    let mut fit = Similarity::default();
    let mut best_strength = 0.0;
    let wanted = fft.edges(&small, center, step, Similarity::default());
    for (scale, turn) in SCALES.into_iter().flat_map(|scale| TURNS.map(|turn| (scale, turn))) {
        let trial = Similarity::new(ratio * scale, turn.to_radians(), [0.0; 2]).pinned(center, nir_frame.center());
        let (strength, [dx, dy]) = fft.peak(&wanted, fft.edges(&small_nir, center, step, trial), COARSE / 4);
        if strength > best_strength {
            best_strength = strength;
            fit = trial.pinned(center, trial.apply([center[0] + dx * step, center[1] + dy * step]));
        }
        if strength > CERTAIN_PEAK {
            break;
        }
    }

    let fft = Correlator(planner.plan_fft_forward(PATCH));
    for long_side in FINER {
        let (small, small_nir, step) = copies(long_side)?;
        let match_at = |at: usize| {
            let share = |index: usize| (index as f32 + 0.75) / (PATCH_GRID as f32 + 0.5);
            let center = [frame.width() * share(at % PATCH_GRID), frame.height() * share(at / PATCH_GRID)];
            let wanted = fft.edges(&small, center, step, Similarity::default());
            let (strength, [dx, dy]) = fft.peak(&wanted, fft.edges(&small_nir, center, step, fit), PATCH_REACH);
            (strength > CLEAR_PEAK).then(|| (center, fit.apply([center[0] + dx * step, center[1] + dy * step])))
        };
        let matches: Vec<_> = (0..PATCH_GRID * PATCH_GRID).filter_map(match_at).collect();
        match robust_fit(&matches, fit, step * ratio) {
            Some(better) => fit = better,
            // The sharpest copies may differ too much, and the fit is good by then.
            None if long_side > FINER[1] => {}
            None => return Err(Error::TooFewEdges),
        }
    }
    if fit.scale().is_normal() { Ok(fit) } else { Err(Error::TooFewEdges) }
}

/// Near and far things shift differently between two cameras; the fit follows the majority.
fn robust_fit(matches: &[(Point, Point)], mut fit: Similarity, pixel: f32) -> Option<Similarity> {
    let miss = |fit: Similarity, (from, to): (Point, Point)| distance(fit.apply(from), to) / pixel;
    for tolerance in TOLERANCES {
        let weighted = |&pair: &(Point, Point)| (pair.0, pair.1, 1.0 / (1.0 + (miss(fit, pair) / tolerance).powi(2)));
        fit = Similarity::fit(&matches.iter().map(weighted).collect::<Vec<_>>())?;
    }
    (matches.iter().filter(|&&pair| miss(fit, pair) < AGREEING_MISS).count() >= LEAST_PATCHES).then_some(fit)
}

/// A small copy of a photo, addressed in the photo's own pixels.
struct Reduced {
    pixels: GrayImage,
    zoom: [f32; 2],
}

impl Reduced {
    fn new(picture: &GrayImage, frame: Rect, step: f32) -> Result<Self> {
        let [width, height] = [frame.width(), frame.height()].map(|side| (side / step).round().clamp(1.0, 4096.0));
        let whole = Rect(0.0, 0.0, picture.width() as f32, picture.height() as f32);
        let pixels = resized(picture, whole, width as u32, height as u32)?;
        Ok(Self { pixels, zoom: [width / frame.width(), height / frame.height()] })
    }
}

struct Correlator(Arc<dyn Fft<f32>>);

impl Correlator {
    /// Leaves the result transposed, which a second transform undoes.
    fn transform(&self, mut values: Vec<Complex32>) -> Vec<Complex32> {
        let side = self.0.len();
        self.0.process(&mut values);
        let mut turned: Vec<_> = (0..side).flat_map(|x| values[x..].iter().step_by(side).copied()).collect();
        self.0.process(&mut turned);
        turned
    }

    /// The spectrum of edge directions around `center`. Squaring the gradient makes dark-to-light and light-to-dark equal.
    fn edges(&self, picture: &Reduced, center: Point, step: f32, transform: Similarity) -> Vec<Complex32> {
        let side = self.0.len();
        let level = |x: usize, y: usize| {
            let offset = |index: usize| (index as f32 - (side + 1) as f32 / 2.0) * step;
            let [x, y] = transform.apply([center[0] + offset(x), center[1] + offset(y)]);
            sample(&picture.pixels, [x * picture.zoom[0], y * picture.zoom[1]]).map(f32::sqrt)
        };
        let levels: Vec<_> = (0..side + 2).flat_map(|y| (0..side + 2).map(move |x| level(x, y))).collect();
        let edge = |at: usize| {
            let gradient =
                Complex32::new(levels[at + 1]? - levels[at - 1]?, levels[at + side + 2]? - levels[at - side - 2]?);
            Some(gradient * gradient / (gradient.norm_sqr() + 0.1))
        };
        let inner = (1..=side).flat_map(|y| (1..=side).map(move |x| y * (side + 2) + x));
        self.transform(inner.map(|at| edge(at).unwrap_or_default()).collect())
    }

    /// How clearly `found` matches `wanted`, and how far it is shifted, within `reach`.
    fn peak(&self, wanted: &[Complex32], mut found: Vec<Complex32>, reach: usize) -> (f32, Point) {
        // Damping strong, broad patterns sharpens the peak.
        for (value, wanted) in found.iter_mut().zip(wanted) {
            let product = wanted * value.conj();
            *value = product / (product.norm_sqr().sqrt().sqrt() + 1e-3);
        }
        let scores = self.transform(found);
        let side = self.0.len() as i32;
        let reach = reach as i32;
        let score = |[x, y]: [i32; 2]| scores[(y.rem_euclid(side) * side + x.rem_euclid(side)) as usize].re;
        let shifts = (-reach..=reach).flat_map(|y| (-reach..=reach).map(move |x| [x, y]));
        let [x, y] = shifts.max_by(|&a, &b| score(a).total_cmp(&score(b))).unwrap_or_default();
        let spread = (scores.iter().map(|score| score.re * score.re).sum::<f32>() / scores.len() as f32).sqrt();
        let vertex = |before: f32, after: f32| {
            ((after - before) / (2.0 * (2.0 * score([x, y]) - before - after)).max(1e-6)).clamp(-0.5, 0.5)
        };
        let shift = [
            x as f32 + vertex(score([x - 1, y]), score([x + 1, y])),
            y as f32 + vertex(score([x, y - 1]), score([x, y + 1])),
        ];
        (score([x, y]) / spread.max(1e-6), shift)
    }
}
