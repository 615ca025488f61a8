//! What one unit's season adds to its block.

use super::curve::{Curve, size_on, thinned};
use crate::Figure;
use crate::season::Season;
use measure::{Day, Mm};
use serde::{Deserialize, Serialize};

/// The standard deviation of diameters on one tree, as a share of their mean, until it is measured.
/// Apples on a tree vary by about a fifth in weight.
const USUAL_SIZE_SPREAD: f32 = 0.065;
/// Points that a curve keeps in a stored summary: enough for a picture the size of a thumb.
const BRIEF_POINTS: usize = 10;

/// A tree whose fruit is known in millimetres.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    /// The day of the last usable photo.
    pub day: Day,
    pub diameter: Figure<Mm>,
    /// A day, over the week up to `day`.
    pub growth: Option<Figure<Mm>>,
    pub harvest: Option<TreeHarvest>,
    pub target: Option<Mm>,
    /// How many fruit the figures rest on.
    pub counted: usize,
    /// The standard deviation of diameters, as a share of their mean.
    pub size_spread: Option<f32>,
    /// The share of its usual growth that the tree makes, if it has slowed.
    pub slowed_to: Option<f32>,
    pub curve: Curve,
    #[serde(skip)]
    pub growth_curve: Vec<(Day, Figure<Mm>)>,
    #[serde(skip)]
    pub last_year: Curve,
    #[serde(skip)]
    pub blush: Vec<(Day, f32)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TreeHarvest {
    pub day: Day,
    /// Whether nobody entered the day.
    pub assumed: bool,
    pub mean: Figure<Mm>,
    /// The fall in standard error that one more caliper visit would give.
    pub gain_from_calipers: Mm,
    pub path: Curve,
    /// The crop's normal curve through the season, of which only the shape counts.
    #[serde(skip)]
    pub usual: Curve,
}

impl Tree {
    /// None until the season has millimetres.
    pub fn of(season: &Season) -> Option<Self> {
        let today = season.today()?;
        let harvest = season.harvest.as_ref().ok().map(|harvest| TreeHarvest {
            day: harvest.day,
            assumed: harvest.assumed,
            mean: harvest.mean,
            gain_from_calipers: harvest.gain_from_calipers,
            path: harvest.path.clone(),
            usual: harvest.usual.clone(),
        });
        Some(Self {
            day: today.day,
            diameter: today.diameter?,
            growth: today.growth,
            harvest,
            target: season.block.target_mm,
            counted: season.counted().count(),
            size_spread: season.size_spread,
            slowed_to: season.slowing.as_ref().map(|slowing| slowing.share),
            curve: season.days.iter().filter_map(|day| Some((day.day, day.diameter?.value))).collect(),
            growth_curve: season.days.iter().filter_map(|day| Some((day.day, day.growth?))).collect(),
            last_year: season.last_year.clone(),
            blush: season.blush.clone(),
        })
    }

    /// The same figures with coarser curves: small enough to store for every unit of a fleet.
    pub fn brief(mut self) -> Self {
        self.curve = thinned(&self.curve, BRIEF_POINTS).copied().collect();
        if let Some(harvest) = &mut self.harvest {
            harvest.path = thinned(&harvest.path, BRIEF_POINTS / 2).copied().collect();
        }
        self
    }

    pub(super) fn spread(&self) -> f32 {
        self.size_spread.unwrap_or(USUAL_SIZE_SPREAD)
    }

    /// A mean of the fruit in view as a figure for the whole tree, of which they are a sample.
    pub(super) fn as_whole_tree(&self, mean: Figure<Mm>) -> Figure<Mm> {
        let sampling_error = mean.value.0 * self.spread() / (self.counted.max(1) as f32).sqrt();
        Figure { own_error: Mm(mean.own_error.0.hypot(sampling_error)), ..mean }
    }

    /// The whole tree's mean on a day of its season, or a few days after its last photo.
    pub(super) fn diameter_on(&self, day: Day) -> Option<Figure<Mm>> {
        let grown = self.growth.map_or(Mm(0.0), |growth| growth.value * (day - self.day) as f32);
        let value = if day >= self.day { self.diameter.value + grown } else { size_on(&self.curve, day)? };
        let scale = value / self.diameter.value;
        let own_error = self.diameter.own_error * scale;
        Some(self.as_whole_tree(Figure { value, own_error, shared_error: self.diameter.shared_error * scale }))
    }

    /// The whole tree's mean if it is picked on `day`. Units that each assume a day differ on it.
    pub(super) fn harvest_on(&self, day: Day) -> Option<Figure<Mm>> {
        let harvest = self.harvest.as_ref()?;
        let last_growth = match harvest.path.last_chunk() {
            Some([before, last]) => (last.1 - before.1) / (last.0 - before.0).max(1) as f32,
            None => Mm(0.0),
        };
        let value = harvest.mean.value + last_growth * (day - harvest.day) as f32;
        Some(self.as_whole_tree(Figure { value, ..harvest.mean }))
    }
}
