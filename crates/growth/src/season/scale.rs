//! Millimetres from pixels. One camera cannot see distance, so each fruit has its own scale.

use super::Season;
use crate::stats::{deviation, mean};
use measure::{Day, FruitId, Mm};
use std::collections::BTreeMap;

/// How much fruit on one tree differ in distance, until measurements say otherwise.
const USUAL_SCATTER: f32 = 0.08;
/// The standard deviation of a tree's fruit sizes, as a share. Pixels that scatter by more are put down to distance.
const SIZE_SPREAD: (f32, f32) = (0.05, 0.1);
/// The error of one caliper reading against the outlines around its day.
const READING_ERROR: f32 = 0.02;

#[derive(Clone, Copy, Debug)]
pub enum Calibration {
    Caliper {
        fruit: FruitId,
        day: Day,
        diameter_mm: Mm,
    },
    /// From a ball or a distance, in the view's pixels.
    Plane {
        mm_per_px: f32,
    },
}

pub struct Scale {
    measured: BTreeMap<FruitId, f32>,
    /// Log scales of the tree's other fruit, and of anything else.
    inferred: BTreeMap<FruitId, f32>,
    common: f32,
    /// The standard deviation of true diameters, as a share: the scatter from hanging nearer or farther is taken out.
    pub size_spread: Option<f32>,
    /// The standard deviation of an unmeasured fruit's scale, as a share.
    scatter: f32,
    /// The standard error of the scale that unmeasured fruit share.
    pub common_doubt: f32,
}

impl Scale {
    pub(super) fn new(season: &Season, calibrations: &[Calibration]) -> Option<Self> {
        let (mut by_fruit, mut planes) = (BTreeMap::<FruitId, Vec<f32>>::new(), Vec::new());
        for calibration in calibrations {
            match *calibration {
                Calibration::Plane { mm_per_px } => planes.push(mm_per_px.ln()),
                Calibration::Caliper { fruit, day, diameter_mm } => {
                    if let Some(history) = season.numbered(fruit) {
                        by_fruit
                            .entry(fruit)
                            .or_default()
                            .push((diameter_mm.0 / season.diameter_px(history, day)).ln());
                    }
                }
            }
        }
        let measured: BTreeMap<FruitId, f32> =
            by_fruit.into_iter().filter_map(|(fruit, logs)| Some((fruit, mean(logs)?))).collect();
        let samples: Vec<f32> = measured.values().copied().chain(planes).collect();
        let count = samples.len() as f32;
        // The usual scatter counts as three readings, so two that happen to agree do not claim certainty.
        let scatter = ((3.0 * USUAL_SCATTER.powi(2) + (count - 1.0) * deviation(&samples).unwrap_or(0.0).powi(2))
            / (2.0 + count))
            .sqrt();
        let (common, common_doubt) = (mean(samples)?, scatter / count.sqrt());
        let mut scale = Self { measured, inferred: BTreeMap::new(), common, size_spread: None, scatter, common_doubt };
        scale.infer_distances(season);
        Some(scale)
    }

    /// People measure fruit that they can reach and see, so the rest tends to hang farther off and look
    /// smaller. Fruit of one tree are alike in size wherever they hang, which gives a second estimate.
    fn infer_distances(&mut self, season: &Season) {
        let levels = season.counted().filter_map(|fruit| Some((fruit.number, season.level(fruit)?)));
        let (known, others): (Vec<_>, Vec<_>) = levels.partition(|(fruit, _)| self.is_measured(*fruit));
        let sizes: Vec<f32> = known.iter().map(|(fruit, level)| level + self.measured[fruit]).collect();
        let looks: Vec<f32> = others.iter().map(|(_, level)| level + self.common).collect();
        let (count, looks_variance) = (sizes.len() as f32, deviation(&looks).unwrap_or(0.0).powi(2));
        let from_looks = (looks_variance - self.scatter.powi(2)).clamp(SIZE_SPREAD.0.powi(2), SIZE_SPREAD.1.powi(2));
        let from_calipers = (count - 1.0).max(0.0) * deviation(&sizes).unwrap_or(0.0).powi(2);
        let variance = ((3.0 * from_looks + from_calipers) / (2.0 + count).max(3.0)).max(SIZE_SPREAD.0.powi(2));
        self.size_spread = (sizes.len() + looks.len() > 1).then_some(variance.sqrt());

        let Some((size, look)) = mean(sizes).zip(mean(looks)) else { return };
        // The two means differ by chance in size and in distance; a gap beyond both is put down to distance.
        let size_doubt = variance.max(USUAL_SCATTER.powi(2)) / count + READING_ERROR.powi(2);
        let trust_in_looks = size_doubt / (size_doubt + self.common_doubt.powi(2)).max((look - size).powi(2));
        let (mean_size, own_share) = (size + trust_in_looks * (look - size), (variance / looks_variance).min(1.0));
        let scale = |level: f32| mean_size + own_share * (level + self.common - look) - level;
        self.inferred = others.into_iter().map(|(fruit, level)| (fruit, scale(level))).collect();
        self.common_doubt = (size_doubt * (1.0 - trust_in_looks)).sqrt();
    }

    /// Millimetres for each of the view's pixels.
    pub fn of(&self, fruit: FruitId) -> f32 {
        self.measured.get(&fruit).or(self.inferred.get(&fruit)).unwrap_or(&self.common).exp()
    }

    pub fn is_measured(&self, fruit: FruitId) -> bool {
        self.measured.contains_key(&fruit)
    }

    pub fn measured_fruit(&self) -> usize {
        self.measured.len()
    }

    /// The standard deviation of a fruit's size that comes from its scale, as a share.
    pub fn doubt(&self, fruit: FruitId) -> f32 {
        if self.is_measured(fruit) { READING_ERROR } else { self.scatter.hypot(self.common_doubt) }
    }
}
