//! Millimetres from pixels. One camera cannot see distance, so each fruit has its own scale.

use super::Season;
use crate::stats::{deviation, mean};
use std::collections::BTreeMap;

/// How much fruit on one tree differ in distance, until measurements say otherwise.
const USUAL_SCATTER: f32 = 0.08;
/// The error of one caliper reading against the outlines around its day.
const READING_ERROR: f32 = 0.02;

#[derive(Clone, Copy, Debug)]
pub enum Calibration {
    Caliper {
        fruit: u32,
        day: i32,
        diameter_mm: f32,
    },
    /// From a ball or a distance, in the view's pixels.
    Plane {
        mm_per_px: f32,
    },
}

pub struct Scale {
    measured: BTreeMap<u32, f32>,
    common: f32,
    /// The standard deviation of an unmeasured fruit's scale, as a share.
    pub scatter: f32,
    /// The standard error of the scale that unmeasured fruit share.
    pub common_doubt: f32,
}

impl Scale {
    pub(super) fn new(season: &Season, calibrations: &[Calibration]) -> Option<Self> {
        let (mut by_fruit, mut planes) = (BTreeMap::<u32, Vec<f32>>::new(), Vec::new());
        for calibration in calibrations {
            match *calibration {
                Calibration::Plane { mm_per_px } => planes.push(mm_per_px.ln()),
                Calibration::Caliper { fruit, day, diameter_mm } => {
                    if let Ok(index) = season.fruit.binary_search_by_key(&fruit, |history| history.number) {
                        by_fruit
                            .entry(fruit)
                            .or_default()
                            .push((diameter_mm / season.diameter_px(&season.fruit[index], day)).ln());
                    }
                }
            }
        }
        let measured: BTreeMap<u32, f32> =
            by_fruit.into_iter().filter_map(|(fruit, logs)| Some((fruit, mean(logs)?))).collect();
        let samples: Vec<f32> = measured.values().copied().chain(planes).collect();
        let count = samples.len() as f32;
        // The usual scatter counts as three readings, so two that happen to agree do not claim certainty.
        let scatter = ((3.0 * USUAL_SCATTER.powi(2) + (count - 1.0) * deviation(&samples).unwrap_or(0.0).powi(2))
            / (2.0 + count))
            .sqrt();
        Some(Self { common: mean(samples)?, measured, scatter, common_doubt: scatter / count.sqrt() })
    }

    /// Millimetres for each of the view's pixels.
    pub fn of(&self, fruit: u32) -> f32 {
        self.measured.get(&fruit).unwrap_or(&self.common).exp()
    }

    pub fn is_measured(&self, fruit: u32) -> bool {
        self.measured.contains_key(&fruit)
    }

    pub fn measured_fruit(&self) -> usize {
        self.measured.len()
    }

    /// The standard deviation of a fruit's size that comes from its scale, as a share.
    pub fn doubt(&self, fruit: u32) -> f32 {
        if self.is_measured(fruit) { READING_ERROR } else { self.scatter.hypot(self.common_doubt) }
    }
}
