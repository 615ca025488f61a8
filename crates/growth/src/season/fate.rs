//! What each track is, and what became of it.

use super::{FruitHistory, PhotoDay, Record, Season, Size};
use crate::Block;
use crate::stats::{Line, mean, median};
use measure::{Day, Grid, Rect, distance};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Growing,
    /// First seen in the last few days, after the season began.
    New,
    /// Growing at under half the block's rate, which often comes before a drop.
    Stalled,
    Hidden,
    Dropped,
    Picked,
    /// Seen too seldom to be believed.
    Glimpsed,
    OutsideRegion,
    /// A model with several classes takes it for another kind than the block's crop.
    OtherCrop,
    /// A ball, a tag, or anything else that never grows.
    NeverGrows,
    OnTheGround,
    NextRow,
}

impl Fate {
    /// Whether it is, or was, a fruit of this tree.
    pub fn counts(self) -> bool {
        self.hangs() || matches!(self, Self::Dropped | Self::Picked)
    }

    pub fn hangs(self) -> bool {
        matches!(self, Self::Growing | Self::New | Self::Stalled | Self::Hidden)
    }
}

/// Fruit that looks this much smaller than the typical one is farther away than this tree.
const NEXT_ROW_SIZE: f32 = 0.6;
/// The block must have grown this much, in log size, before a fruit can be said not to.
const TELLING_GROWTH: f32 = 0.1;
const STALL_DAYS: i32 = 28;
/// A fruit in plain view that is missing on this many days with photos has dropped.
const MISSING_DAYS: usize = 3;
/// The least share that showed, lately and on its last three days. A few outlines can overstate it.
const PLAIN_VIEW: (f32, f32) = (0.6, 0.5);

pub(super) fn at_first_sight(sizes: &[(Day, Size)], days: &[PhotoDay], block: &Block) -> Fate {
    let (first_day, first) = sizes[0];
    let region = block.region.zip(days.first()).map(|([left, top, right, bottom], PhotoDay { frame, .. })| {
        Rect(left * frame.2, top * frame.3, right * frame.2, bottom * frame.3)
    });
    let chances = days.len() - days.partition_point(|day| day.day < first_day);
    if region.is_some_and(|region| !region.contains(first.center)) {
        Fate::OutsideRegion
    } else if sizes.len() < days.len().div_ceil(2).min(3) {
        Fate::Glimpsed
    } else if chances <= 5 && chances < days.len() / 2 {
        Fate::New
    } else {
        Fate::Growing
    }
}

/// A fruit's growth as a share of the block's since `from`, with its standard error; None until the block has grown enough.
fn relative_growth(season: &Season, fruit: &FruitHistory, from: Day, enough: f32) -> Option<(f32, f32)> {
    let points = season
        .relative(fruit)
        .filter(|point| point.0 >= from)
        .map(|(day, log, weight)| (season.trend_on(day), log, weight));
    let grown = points.clone().last()?.0 - points.clone().next()?.0;
    let line = Line::fit(points.clone()).filter(|line| grown >= enough && line.spread > 0.0)?;
    let count = points.clone().count();
    let misfit = (points.map(|(x, y, weight)| weight * (y - line.at(x)).powi(2)).sum::<f32>()
        / count.saturating_sub(2).max(1) as f32)
        .sqrt();
    (count >= 4).then(|| (1.0 + line.slope, misfit.max(0.01) / line.spread.sqrt()))
}

/// Returns whether it excluded anything.
pub(super) fn exclude_strangers(season: &mut Season, record: &Record) -> bool {
    let Some((typical, start)) = season.typical_level().zip(season.days().next()) else { return false };
    let first = |fruit: &FruitHistory| record.sizes[&fruit.number][0];
    let early = season.counted().filter(|fruit| first(fruit).0 <= start + 14);
    let lowest = early.map(|fruit| fruit.last.center[1] + 4.0 * fruit.last.radius).fold(f32::MIN, f32::max);
    let stranger = |fruit: &FruitHistory| {
        if !fruit.fate.counts() {
            None
        } else if first(fruit).1.center[1] > lowest {
            Some(Fate::OnTheGround)
        } else if relative_growth(season, fruit, Day::MIN, TELLING_GROWTH)
            .is_some_and(|(share, error)| share < 0.3 && share + 2.0 * error < 0.8)
        {
            Some(Fate::NeverGrows)
        } else {
            season.level(fruit).filter(|level| (level - typical).exp() < NEXT_ROW_SIZE).map(|_| Fate::NextRow)
        }
    };
    let fates: Vec<_> = season.fruit.iter().map(stranger).collect();
    season.fruit.iter_mut().zip(&fates).for_each(|(fruit, fate)| fruit.fate = fate.unwrap_or(fruit.fate));
    fates.iter().any(Option::is_some)
}

pub(super) fn settle(season: &mut Season, record: &Record) {
    let Some(today) = record.days.last().map(|day| day.day) else { return };
    let usual_radius = median(season.fruit.iter().map(|fruit| fruit.last.radius)).unwrap_or(1.0);
    let grid = Grid::new(2.0 * usual_radius, season.fruit.iter().map(|fruit| fruit.last.center));
    let fate = |fruit: &FruitHistory| {
        let sizes = &record.sizes[&fruit.number];
        let (last_day, Size { center, radius, .. }) = sizes[sizes.len() - 1];
        let (before, after) = record.days.split_at(record.days.partition_point(|day| day.day <= last_day));
        if after.is_empty() {
            let stalled = relative_growth(season, fruit, today - STALL_DAYS, 0.04)
                .is_some_and(|(share, error)| share < 0.5 && share + 3.0 * error < 1.0);
            return if stalled { Fate::Stalled } else { fruit.fate };
        }
        // Fruit taken on the day of its last photo was still there in the morning.
        if record.removals.iter().any(|&removal| (last_day..=after[0].day + 1).contains(&removal) && removal <= today) {
            return Fate::Picked;
        }
        let in_frame =
            |day: &&PhotoDay| day.frame.padded(-radius / day.view.scale()).contains(day.view.inverse().apply(center));
        let missing = after.iter().filter(in_frame).count();
        let lately = &before[before.len().saturating_sub(8)..];
        let seen_lately = &sizes[sizes.partition_point(|size| size.0 < lately[0].day)..];
        let miss_chance = (lately.len() - seen_lately.len()) as f32 / lately.len() as f32;
        let shown = |days: usize| mean(seen_lately.iter().rev().take(days).map(|size| size.1.visible)).unwrap_or(0.0);
        let in_plain_view = sizes.len() >= 4 && shown(lately.len()) >= PLAIN_VIEW.0 && shown(3) >= PLAIN_VIEW.1;
        // A track that began or went on in the same place is the fruit itself, or one now in front of it.
        let covered = grid.near(center, radius).map(|other| &season.fruit[other]).any(|other| {
            let outlasts = other.points[other.points.len() - 1].0 > last_day && other.points.len() >= 2;
            outlasts && distance(other.last.center, center) < 0.5 * radius && other.last.radius > 0.85 * radius
        });
        let gone = missing >= MISSING_DAYS && miss_chance.powi(missing as i32) < 0.005 && miss_chance < 0.4;
        if gone && in_plain_view && !covered { Fate::Dropped } else { Fate::Hidden }
    };
    let fates: Vec<_> =
        season.fruit.iter().map(|fruit| if fruit.fate.counts() { fate(fruit) } else { fruit.fate }).collect();
    season.fruit.iter_mut().zip(fates).for_each(|(fruit, fate)| fruit.fate = fate);
}
