//! Weight and size classes.

use crate::stats::normal_share_below;
use crate::{Block, Crop, Units};
use measure::Mm;
use serde::Serialize;

/// Weight grows as diameter to this power; fitted to the US box-count chart for apples.
pub const WEIGHT_POWER: f32 = 3.241;
/// The grams of an apple of 1 mm, by the same fit.
const GRAMS_AT_ONE_MM: f32 = 1.607e-4;
/// A class with less than this share of the fruit is not shown.
pub(crate) const LEAST_SHARE: f32 = 0.005;
/// No crop is more even than this.
const LEAST_SPREAD: Mm = Mm(0.5);
/// Europe grades in bands this wide.
const BAND_MM: u16 = 5;
const LARGEST_BAND_MM: u16 = 295;

/// US box counts and their diameters, after bestapples.com.
const APPLE_COUNTS: [(u32, f32); 13] = [
    (175, 62.5),
    (163, 64.5),
    (150, 66.6),
    (138, 68.0),
    (125, 69.9),
    (113, 72.1),
    (100, 74.4),
    (88, 77.5),
    (80, 81.0),
    (72, 83.6),
    (64, 86.4),
    (56, 89.4),
    (48, 92.5),
];

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SizeClass {
    pub name: String,
    pub least_mm: Mm,
    pub share: f32,
}

/// Each class's name and least diameter, smallest first. The first takes whatever is too small for the rest.
#[derive(Clone, Debug, PartialEq)]
pub struct ClassTable(Vec<(String, Mm)>);

impl ClassTable {
    pub fn new(classes: impl IntoIterator<Item = (String, Mm)>) -> Self {
        let mut rows = vec![("smaller".to_owned(), Mm(0.0))];
        rows.extend(classes);
        rows.sort_by(|a, b| a.1.0.total_cmp(&b.1.0));
        Self(rows)
    }

    pub fn bands() -> Self {
        let band = |least: u16| (format!("{least}–{} mm", least + BAND_MM), Mm(least.into()));
        Self::new((BAND_MM..=LARGEST_BAND_MM).step_by(BAND_MM.into()).map(band))
    }

    pub fn box_counts() -> Self {
        Self::new(APPLE_COUNTS.map(|(count, mm)| (format!("{count} count"), Mm(mm))))
    }

    /// The block's own classes. Without any: box counts for apples in inches, and 5 mm bands otherwise.
    pub fn of(block: &Block) -> Self {
        if !block.size_classes.is_empty() {
            Self::new(block.size_classes.iter().map(|(name, mm)| (name.clone(), Mm(*mm))))
        } else if block.crop == Crop::Apple && block.units == Units::Inches {
            Self::box_counts()
        } else {
            Self::bands()
        }
    }

    pub fn rows(&self) -> &[(String, Mm)] {
        &self.0
    }

    /// The share of a normal distribution of diameters that falls in each class.
    pub(crate) fn shares(&self, mean: Mm, spread: Mm) -> impl Iterator<Item = f32> {
        let spread = Mm(spread.0.max(LEAST_SPREAD.0));
        let below_each_top = self.0[1..].iter().map(move |(_, least)| normal_share_below((*least - mean) / spread));
        below_each_top.chain([1.0]).scan(0.0, |below, below_top| Some(below_top - std::mem::replace(below, below_top)))
    }

    /// The classes that hold any fruit to speak of.
    pub fn filled(&self, mean: Mm, spread: Mm) -> Vec<SizeClass> {
        let filled = self.0.iter().zip(self.shares(mean, spread)).filter(|(_, share)| *share >= LEAST_SHARE);
        filled.map(|((name, least_mm), share)| SizeClass { name: name.clone(), least_mm: *least_mm, share }).collect()
    }
}

/// The mean weight of fruit with this mean diameter and standard deviation. Known only for apples.
pub fn mean_grams(crop: &Crop, mean: Mm, spread: Mm) -> Option<f32> {
    (*crop == Crop::Apple).then(|| apple_grams(mean, spread))
}

pub(crate) fn apple_grams(mean: Mm, spread: Mm) -> f32 {
    let spread_gain = 1.0 + WEIGHT_POWER * (WEIGHT_POWER - 1.0) / 2.0 * (spread / mean).powi(2);
    GRAMS_AT_ONE_MM * mean.0.powf(WEIGHT_POWER) * spread_gain
}

/// The mean and standard deviation of the diameters when each fruit counts by its weight.
/// Large fruit is heavy, so the tonnes lie in larger classes than the fruit do.
pub(crate) fn by_weight(mean: Mm, spread: Mm) -> (Mm, Mm) {
    // The normal curve with the same peak and curvature as the density times the weight.
    let peak = (mean.0 + (mean.0.powi(2) + 4.0 * WEIGHT_POWER * spread.0.powi(2)).sqrt()) / 2.0;
    let curvature = spread.0.powi(-2) + WEIGHT_POWER / peak.powi(2);
    (Mm(peak), Mm(curvature.sqrt().recip()))
}

pub fn size_classes(block: &Block, mean: Mm, spread: Mm) -> Vec<SizeClass> {
    ClassTable::of(block).filled(mean, spread)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_given_in_any_order_share_out_all_the_fruit() {
        let table = ClassTable::new([("large".into(), Mm(80.0)), ("medium".into(), Mm(70.0))]);
        let classes = table.filled(Mm(80.0), Mm(5.0));
        assert_eq!(classes.iter().map(|class| &class.name).collect::<Vec<_>>(), ["smaller", "medium", "large"]);
        for (class, share) in classes.iter().zip([0.023, 0.477, 0.5]) {
            assert!((class.share - share).abs() < 0.001);
        }
    }

    #[test]
    fn the_share_by_weight_is_what_weighing_each_fruit_gives() {
        let sizes = (0..1200).map(|tenth| 20.05 + tenth as f32 / 10.0);
        let weight = |size: f32| (-0.5 * ((size - 80.0) / 7.0).powi(2)).exp() * size.powf(WEIGHT_POWER);
        let large = sizes.clone().filter(|&size| size > 85.0).map(weight).sum::<f32>() / sizes.map(weight).sum::<f32>();
        let (mean, spread) = by_weight(Mm(80.0), Mm(7.0));
        let shares: Vec<_> = ClassTable::new([("large".into(), Mm(85.0))]).shares(mean, spread).collect();
        assert!((shares[1] - large).abs() < 0.002, "{shares:?} against {large}");
    }
}
