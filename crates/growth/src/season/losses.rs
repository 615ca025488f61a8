//! What became of each of the tree's fruit: stalled, hidden, dropped or picked.

use super::record::Ruling;
use super::survey::{Survey, Track};
use super::{Fate, PhotoDay};
use crate::stats::mean;
use measure::{Day, Grid, distance};

/// A stall is judged over this many days, in which the tree must have grown this much in log size.
const STALL_DAYS: i32 = 28;
const STALL_GROWTH: f32 = 0.04;
/// Greene's rule: under half the pace. It must also be three standard errors under the tree's.
const STALLED_PACE: f32 = 0.5;
/// A fruit in plain view that is missing on this many days with photos has dropped.
const MISSING_DAYS: usize = 3;
/// How well it showed is judged from this many days with photos before it went.
const LATELY_DAYS: usize = 8;
/// In plain view is: seen on this many days, and this share of it lately and on its last days.
/// A few outlines can overstate the share.
const LEAST_DAYS_SEEN: usize = 4;
const SHOWN_LATELY: f32 = 0.6;
const SHOWN_LAST: f32 = 0.5;
const LAST_DAYS: usize = 3;
/// It must lately have been missed on under this share of days, which makes this run of misses rarer than the second.
const MOST_MISSED: f32 = 0.4;
const RARE_RUN: f32 = 0.005;
/// A track this many radii away at most, and this large at least, is the fruit itself or one in front of it.
const COVERING_RADII: f32 = 0.5;
const COVERING_SIZE: f32 = 0.85;

pub(super) fn settle(survey: &mut Survey, removals: &[Day]) {
    let grid = Grid::new(2.0 * survey.usual_radius.0, survey.tracks.iter().map(|track| track.last().center));
    let fates: Vec<Fate> = survey.tracks.iter().map(|track| fate(survey, track, removals, &grid)).collect();
    survey.tracks.iter_mut().zip(fates).for_each(|(track, fate)| track.fate = fate);
}

fn fate(survey: &Survey, track: &Track, removals: &[Day], grid: &Grid) -> Fate {
    let today = survey.today();
    if !track.fate.counts() {
        return track.fate;
    }
    if let Some(Ruling::Dropped(_)) = track.ruling {
        return Fate::Dropped;
    }
    let Some(next) = survey.days.get(survey.days_before(track.last_seen() + 1)) else {
        let pace = survey.pace(track, today - STALL_DAYS, STALL_GROWTH);
        let is_stalled = pace.is_some_and(|pace| pace.share < STALLED_PACE && pace.share + 3.0 * pace.error < 1.0);
        return if is_stalled { Fate::Stalled } else { track.fate };
    };
    if matches!(track.ruling, Some(Ruling::Hanging(day)) if day >= track.last_seen()) {
        return Fate::Hidden;
    }
    // Fruit taken on the day of its last photo was still there in the morning.
    if removals.iter().any(|&removal| (track.last_seen()..=today.min(next.day + 1)).contains(&removal)) {
        Fate::Picked
    } else if has_gone(survey, track) && !is_covered(survey, track, grid) {
        Fate::Dropped
    } else {
        Fate::Hidden
    }
}

/// Only photos from where the camera last saw the fruit can show that it is gone. From elsewhere, other leaves hide it.
fn has_gone(survey: &Survey, track: &Track) -> bool {
    let last = track.last();
    let seen_days = survey.days_before(track.last_seen() + 1);
    let (before, after) = survey.days.split_at(seen_days);
    let Some(pose) = seen_days.checked_sub(1).map(|last| survey.poses[last]) else { return false };
    let unmoved = survey.poses[seen_days..].partition_point(|&later| later == pose);
    let would_show_it = |photo: &&PhotoDay| {
        photo.frame.padded(-last.radius.0 / photo.view.scale()).contains(photo.view.inverse().apply(last.center))
    };
    let missing = after[..unmoved].iter().filter(would_show_it).count();

    let lately = &before[before.len().saturating_sub(LATELY_DAYS)..];
    let seen_lately = &track.sizes[track.sizes.partition_point(|size| size.0 < lately[0].day)..];
    let miss_chance = 1.0 - seen_lately.len() as f32 / lately.len() as f32;
    let shown = |days: usize| mean(seen_lately.iter().rev().take(days).map(|size| size.1.visible)).unwrap_or(0.0);
    let was_in_plain_view =
        track.sizes.len() >= LEAST_DAYS_SEEN && shown(LATELY_DAYS) >= SHOWN_LATELY && shown(LAST_DAYS) >= SHOWN_LAST;
    let is_no_chance = miss_chance < MOST_MISSED && miss_chance.powi(missing as i32) < RARE_RUN;
    was_in_plain_view && missing >= MISSING_DAYS && is_no_chance
}

fn is_covered(survey: &Survey, track: &Track, grid: &Grid) -> bool {
    let last = track.last();
    grid.near(last.center, last.radius.0).map(|index| &survey.tracks[index]).any(|other| {
        let outlasts = other.last_seen() > track.last_seen() && other.sizes.len() > 1;
        let is_there = distance(other.last().center, last.center) < COVERING_RADII * last.radius.0;
        outlasts && is_there && other.last().radius > last.radius * COVERING_SIZE
    })
}
