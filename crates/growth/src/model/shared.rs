//! What all fruit share: the curve, and how the camera sees it.

use super::assumptions::*;
use super::curve::{AUTUMN, Curve, DELAY, RIPENING, Trace};
use super::evidence::{Source, Stretch};
use super::unknowns::Unknown;
use crate::stats::interpolate;
use nalgebra::DVector;

// The camera's unknowns follow the curve's, in this order.
/// The log of the pixels to a millimetre, at the middle of the fruit.
const SCALE: usize = 0;
const MEASURED_FRUIT: usize = 1;
const BALLS: usize = 2;
const TALLNESS_POWER: usize = 3;
/// The drift is a sum of bumps, DRIFT_GROWTH apart from DRIFT_FROM_MM up. Then come each stretch's light and each pose.
const DRIFT: usize = 4;
const DRIFT_BUMPS: usize = 12;
const DRIFT_FROM_MM: f64 = 5.0;
const LIGHT: usize = DRIFT + DRIFT_BUMPS;

/// Says nothing of the scale, and keeps the equations solvable without millimetres.
const ANY_SCALE: f64 = 30.0;
/// The step of a numerical derivative, in log size.
const NUDGE: f64 = 1e-4;

#[derive(Clone, Debug)]
pub struct Shared {
    pub curve: Curve,
    pub unknowns: Vec<Unknown>,
    stretches: Vec<Stretch>,
    /// Where the camera's unknowns start.
    camera: usize,
    /// Without millimetres there is no truth for the photos to drift from.
    is_calibrated: bool,
}

impl Shared {
    pub fn new(curve: Curve, stretches: Vec<Stretch>, is_calibrated: bool) -> Self {
        let mut unknowns = curve.unknowns();
        let camera = unknowns.len();
        unknowns.extend([
            Unknown::normal(0.0, ANY_SCALE),
            Unknown::normal(0.0, MEASURED_FRUIT_NEARER),
            Unknown::normal(0.0, BALLS_NEARER),
            Unknown::normal(USUAL_TALLNESS_POWER, TALLNESS_POWER_SPREAD),
        ]);
        unknowns.extend([Unknown::normal(0.0, DRIFT_SPREAD); DRIFT_BUMPS]);
        unknowns.extend(stretches.iter().map(|_| Unknown::heavy_tailed(0.0, LIGHT_ERROR)));
        let poses = stretches.last().map_or(0, |last| last.pose + 1);
        unknowns.extend((0..poses).map(|_| Unknown::heavy_tailed(0.0, MOVE_ERROR)));
        Self { curve, unknowns, stretches, camera, is_calibrated }
    }

    /// Whether a block's other trees would be wrong about this unknown in the same way.
    pub fn is_common_to_trees(&self, unknown: usize) -> bool {
        [DELAY, AUTUMN, RIPENING, self.camera + TALLNESS_POWER].contains(&unknown)
            || self.curve.weeks_to_come().contains(&unknown)
    }

    /// When a source looked, in days since 1970.
    pub fn time_of(&self, source: Source) -> Option<f64> {
        match source {
            Source::Caliper(day) => Some(day.number().into()),
            Source::Photos { stretch, .. } | Source::BallPhotos { stretch } => Some(self.stretches[stretch].middle),
            Source::Statement => None,
        }
    }

    /// The log of the pixels to a millimetre.
    pub fn scale(&self, values: &[f64]) -> f64 {
        values[self.camera + SCALE]
    }

    /// By how much fruit of this true size looks larger, for each unknown that says so.
    fn distortions(&self, log_size: f64) -> impl Iterator<Item = (usize, f64)> {
        let ripe = TALLNESS[TALLNESS.len() - 1].1;
        let tallness = self.curve.is_apple().then(|| (interpolate(&TALLNESS, log_size.exp()) / ripe).ln());
        // Bumps of this height and width add up to a variance of 1 at every size.
        let height = (2.0 / std::f64::consts::PI).powf(0.25);
        let bumps_up = (log_size - DRIFT_FROM_MM.ln()) / DRIFT_GROWTH;
        let bump = move |index: usize| (DRIFT + index, height * (-(bumps_up - index as f64).powi(2)).exp());
        let all = tallness.map(|tallness| (TALLNESS_POWER, tallness)).into_iter().chain((0..DRIFT_BUMPS).map(bump));
        all.filter(|_| self.is_calibrated).map(|(unknown, slope)| (self.camera + unknown, slope))
    }

    /// The log pixels of a fruit of this true size, with no photo's own error.
    pub fn looks(&self, values: &[f64], log_size: f64, is_measured: bool) -> f64 {
        let distortion: f64 = self.distortions(log_size).map(|(unknown, slope)| slope * values[unknown]).sum();
        let nearness = if is_measured { values[self.camera + MEASURED_FRUIT] } else { 0.0 };
        log_size + distortion + self.scale(values) + nearness
    }

    fn photo_errors(&self, stretch: usize) -> [usize; 2] {
        let light = self.camera + LIGHT;
        [light + stretch, light + self.stretches.len() + self.stretches[stretch].pose]
    }

    /// The gradient of the true log size, in all unknowns.
    pub fn size_gradient(&self, trace: &Trace, time: f64) -> DVector<f64> {
        trace.gradient_at(time).resize_vertically(self.unknowns.len(), 0.0)
    }

    /// What a source would show of a typical fruit or ball, and the gradient of that.
    pub fn predict(&self, values: &[f64], trace: &Trace, source: Source) -> (f64, DVector<f64>) {
        let mut gradient = DVector::zeros(self.unknowns.len());
        let time = self.time_of(source).unwrap_or_default();
        let mut prediction = 0.0;
        let mut terms = Vec::new();
        match source {
            Source::Caliper(_) => return (trace.at(time), self.size_gradient(trace, time)),
            Source::Photos { stretch, is_measured } => {
                let log_size = trace.at(time);
                let looks = |log_size| self.looks(values, log_size, is_measured);
                prediction = log_size;
                gradient = self.size_gradient(trace, time) * ((looks(log_size + NUDGE) - looks(log_size)) / NUDGE);
                terms.extend(self.distortions(log_size));
                terms.extend(self.photo_errors(stretch).map(|unknown| (unknown, 1.0)));
                terms.extend(is_measured.then_some((self.camera + MEASURED_FRUIT, 1.0)));
            }
            Source::BallPhotos { stretch } => {
                terms.extend(self.photo_errors(stretch).map(|unknown| (unknown, 1.0)));
                terms.push((self.camera + BALLS, 1.0));
            }
            Source::Statement => terms.push((self.camera + BALLS, 1.0)),
        }
        terms.push((self.camera + SCALE, 1.0));
        for (unknown, slope) in terms {
            prediction += slope * values[unknown];
            gradient[unknown] = slope;
        }
        (prediction, gradient)
    }
}
