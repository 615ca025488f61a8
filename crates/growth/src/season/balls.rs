//! Finds the balls that were hung for scale.

use super::index::LogSize;
use super::record::Ruling;
use super::survey::{Survey, Track};
use super::{Fate, Size};
use crate::stats::{median, weighted_mean};
use crate::{Block, Crop};
use measure::{Day, Mm};

/// A ball is measured only where this much of it shows.
const LEAST_VISIBLE: f32 = 0.75;
/// Where the detector names no balls, what never grows is one if it is this plain and its width this near its diameter.
const UNNAMED_VISIBLE: f32 = 0.85;
const UNNAMED_ROUNDNESS: f32 = 0.92;
/// Balls of one size look within this of each other, in log size: three spreads of distance.
const SAME_SIZE: f32 = 0.3;
/// No tree's apples are larger or smaller on average, so a ball that makes them so is of another size.
const APPLE_MM: std::ops::RangeInclusive<f32> = 8.0..=115.0;
/// With balls of several sizes in view, those that make the apples nearest to this size at this age are the ones meant:
/// the middle of the box counts, and how fast a young apple gets there.
const RIPE_APPLE_MM: f32 = 78.0;
const YOUNG_APPLE_MM_A_DAY: f32 = 0.75;
/// Apples of twice or half that size then outweigh a hundred balls that agree.
const IMPLAUSIBILITY: f32 = 2.5;
/// Well-seen fruit hangs in front of the rest. People hang balls among the fruit, where the camera sees them, so
/// they are taken to be this share of the way back from the well-seen fruit to the middle of all.
const DEPTH_AMONG_FRUIT: f32 = 0.5;

/// Each ball's log diameters in the view's pixels. A ball that was hung anew is another ball.
pub(super) fn find(survey: &Survey, block: &Block, ball: Mm, bloom: Day) -> Vec<Vec<LogSize>> {
    let candidates = || {
        let is_here = |track: &&Track| track.ruling.is_none_or(|ruling| ruling == Ruling::NotAFruit);
        survey.tracks.iter().filter(is_here)
    };
    let those = |is_ball: fn(&Track) -> bool| -> Vec<Vec<LogSize>> {
        let balls = candidates().filter(|track| is_ball(track)).map(|track| measured(&track.sizes));
        balls.filter(|logs| !logs.is_empty()).collect()
    };
    let mut balls = those(Track::is_ball);
    if balls.is_empty() {
        balls = those(is_unnamed_ball);
    }
    let looks = |logs: &[LogSize]| weighted_mean(logs.iter().map(|size| (size.value, size.weight))).unwrap_or(0.0);
    let mut sized: Vec<(f32, Vec<LogSize>)> = balls.into_iter().map(|logs| (looks(&logs), logs)).collect();
    sized.sort_by(|a, b| a.0.total_cmp(&b.0));

    let fruit_looks = survey.fruit().filter(|track| track.is_well_seen).filter_map(|track| survey.level(track));
    let Some(fruit_today) = median(fruit_looks).map(|level| level + survey.index.trend_on(survey.today())) else {
        return Vec::new();
    };
    let usual_mm = (YOUNG_APPLE_MM_A_DAY * (survey.today() - bloom) as f32).clamp(*APPLE_MM.start(), RIPE_APPLE_MM);
    let like = |looks: f32| {
        sized.partition_point(|other| other.0 < looks - SAME_SIZE)
            ..sized.partition_point(|other| other.0 <= looks + SAME_SIZE)
    };
    // The log of how many agree, less a heavy-tailed cost for the apples that they would imply.
    let support = |looks: f32| {
        let agreeing = (like(looks).len() as f32).ln();
        let apple_mm = ball.0 * (fruit_today - looks).exp();
        match block.crop {
            Crop::Apple if !APPLE_MM.contains(&apple_mm) => None,
            Crop::Apple => Some(agreeing - IMPLAUSIBILITY * ((apple_mm / usual_mm).ln() / SAME_SIZE).powi(2).ln_1p()),
            Crop::Other(_) => Some(agreeing),
        }
    };
    let rated = sized.iter().filter_map(|&(looks, _)| Some((support(looks)?, looks)));
    let Some((_, best)) = rated.max_by(|a, b| a.0.total_cmp(&b.0)) else { return Vec::new() };
    // The most plausible ball may be at the edge of its kind, so the kind is taken about its middle.
    let middle = median(sized[like(best)].iter().map(|ball| ball.0)).unwrap_or(best);
    sized[like(middle)].iter().map(|ball| ball.1.clone()).collect()
}

/// How much larger a ball would look among the well-seen fruit, in log size.
pub(super) fn setback(survey: &Survey) -> f32 {
    let level = |track: &Track| survey.level(track);
    let well_seen = median(survey.fruit().filter(|track| track.is_well_seen).filter_map(level));
    let all = median(survey.fruit().filter_map(level));
    well_seen.zip(all).map_or(0.0, |(well_seen, all)| DEPTH_AMONG_FRUIT * (well_seen - all).max(0.0))
}

fn measured(sizes: &[(Day, Size)]) -> Vec<LogSize> {
    let plain = sizes.iter().filter(|(_, size)| size.visible >= LEAST_VISIBLE);
    plain.map(|&(day, size)| LogSize { day, value: (2.0 * size.radius.0).ln(), weight: size.weight }).collect()
}

fn is_unnamed_ball(track: &Track) -> bool {
    track.fate == Fate::NeverGrows
        && track.mean_of(|size| size.visible) >= UNNAMED_VISIBLE
        && track.mean_of(|size| size.width / (size.radius * 2.0)) >= UNNAMED_ROUNDNESS
}
