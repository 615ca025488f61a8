//! Weight and size classes.

use crate::stats::normal_share_below;
use crate::{Block, Crop};
use serde::Serialize;

/// Weight grows as diameter to this power; fitted to the US box-count chart for apples.
pub const WEIGHT_POWER: f32 = 3.241;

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
    pub least_mm: f32,
    pub share: f32,
}

/// The mean weight of fruit with this mean diameter and spread. Known only for apples.
pub fn mean_grams(crop: &Crop, mean_mm: f32, spread_mm: f32) -> Option<f32> {
    let spread_gain = 1.0 + WEIGHT_POWER * (WEIGHT_POWER - 1.0) / 2.0 * (spread_mm / mean_mm).powi(2);
    (*crop == Crop::Apple).then(|| 1.607e-4 * mean_mm.powf(WEIGHT_POWER) * spread_gain)
}

/// How a normal distribution of diameters falls into the block's classes, smallest first, without empty ones.
/// By default these are box counts for apples in inches, and 5 mm bands otherwise.
pub fn size_classes(block: &Block, mean_mm: f32, spread_mm: f32) -> Vec<SizeClass> {
    let mut table = block.size_classes.clone();
    if table.is_empty() && block.crop == Crop::Apple && block.units == crate::Units::Inches {
        table = APPLE_COUNTS.iter().map(|&(count, mm)| (format!("{count} count"), mm)).collect();
    } else if table.is_empty() {
        table = (1..60).map(|band| (format!("{}–{} mm", 5 * band, 5 * band + 5), 5.0 * band as f32)).collect();
    }
    table.push(("smaller".into(), 0.0));
    table.sort_by(|a, b| a.1.total_cmp(&b.1));
    let below = |index: usize| match table.get(index) {
        _ if index == 0 => 0.0,
        Some(class) => normal_share_below((class.1 - mean_mm) / spread_mm.max(0.5)),
        None => 1.0,
    };
    let class = |(index, (name, least_mm)): (usize, &(String, f32))| SizeClass {
        name: name.clone(),
        least_mm: *least_mm,
        share: below(index + 1) - below(index),
    };
    table.iter().enumerate().map(class).filter(|class| class.share >= 0.005).collect()
}
