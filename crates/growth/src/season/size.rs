//! A fruit's size in one photo, and on one day.

use crate::model::OUTLINE_ERROR;
use crate::stats::{mean, robust_mean, weighted_mean};
use crate::track::size_weight;
use measure::{Point, Px, Similarity};

/// The detector cannot know how a fruit is turned, which adds this share to any error that it states.
const TURN_ERROR: f32 = 0.015;
/// Red less green, over their sum, for green skin and for red.
const GREEN_BALANCE: f32 = -0.08;
const RED_BALANCE: f32 = 0.37;
/// What one day's sightings of a fruit usually differ by, as shares of its radius.
const RADIUS_SCATTER: f32 = 0.05;
const WIDTH_SCATTER: f32 = 0.1;
const PLACE_SCATTER: f32 = 0.5;

/// One outline, in its photo's pixels.
#[derive(Clone, Copy, Debug)]
pub struct Outlined {
    pub center: Point,
    pub radius: Px,
    pub width: Px,
    pub visible: f32,
    pub colour: [u8; 3],
    /// The radius's standard error, as a share of it.
    pub radius_error: Option<f32>,
    pub blush: Option<f32>,
}

/// One fruit on one day, or in one photo, in the season's view.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size {
    pub center: Point,
    pub radius: Px,
    pub width: Px,
    pub visible: f32,
    /// From 0 for green skin to 1 for red.
    pub redness: f32,
    /// The share of the visible skin that is red, if the detector tells it.
    pub blush: Option<f32>,
    /// 1 for one unhidden sighting.
    pub weight: f32,
}

impl Size {
    pub fn of_sighting(view: Similarity, seen: Outlined) -> Self {
        let [red, green, _] = seen.colour.map(f32::from);
        let balance = (red - green) / (red + green).max(1.0);
        let stated_weight = seen.radius_error.map(|error| (OUTLINE_ERROR as f32 / error.hypot(TURN_ERROR)).powi(2));
        Self {
            center: view.apply(seen.center),
            radius: seen.radius * view.scale(),
            width: seen.width * view.scale(),
            visible: seen.visible,
            redness: ((balance - GREEN_BALANCE) / (RED_BALANCE - GREEN_BALANCE)).clamp(0.0, 1.0),
            blush: seen.blush,
            weight: stated_weight.unwrap_or_else(|| size_weight(seen.visible)),
        }
    }

    /// One robust size from a day's sightings of a fruit. None if there are none.
    pub fn of_day(sightings: &[Self]) -> Option<Self> {
        let radius = sightings.first()?.radius.0;
        let weighted = |value: fn(&Self) -> f32| sightings.iter().map(move |size| (value(size), size.weight));
        let x = robust_mean(weighted(|size| size.center[0]), PLACE_SCATTER * radius)?;
        let y = robust_mean(weighted(|size| size.center[1]), PLACE_SCATTER * radius)?;
        Some(Self {
            center: [x, y],
            radius: Px(robust_mean(weighted(|size| size.radius.0), RADIUS_SCATTER * radius)?),
            width: Px(robust_mean(weighted(|size| size.width.0), WIDTH_SCATTER * radius)?),
            visible: weighted_mean(weighted(|size| size.visible))?,
            redness: weighted_mean(weighted(|size| size.redness))?,
            blush: weighted_mean(sightings.iter().filter_map(|size| Some((size.blush?, size.visible)))),
            weight: joint_weight(sightings.iter().map(|size| size.weight)),
        })
    }
}

/// The weight of several looks at one fruit. The same leaf hides it in each, so they help less than independent ones.
pub(super) fn joint_weight(weights: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = weights.len() as f32;
    mean(weights).unwrap_or(0.0) * count.sqrt()
}
