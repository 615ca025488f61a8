//! Which fruit the figures rest on. A poorly seen fruit reads too small or grows too slowly, and a far one may be
//! on another tree.

use super::survey::{Survey, Track};
use crate::stats::quantile;

/// The least mean share of a fruit that shows.
const LEAST_VISIBLE: f32 = 0.75;
/// Each of the next three is a share of what the best quarter of the plainly visible fruit reach.
const BEST_QUARTER: f32 = 0.75;
/// The weight of its outlines: twice the standard error at most.
const LEAST_WEIGHT: f32 = 0.25;
/// The days on which it was seen.
const LEAST_DAYS: f32 = 0.4;
/// How large it looks: a third farther away at most.
const LEAST_SIZE: f32 = 0.75;
/// If fewer than this are well seen, the best of the rest make up the number.
const LEAST_FRUIT: usize = 5;
/// A fruit stays in the figures while it has been out of sight for no more than this many days, or days with photos.
const UNSEEN_DAYS: i32 = 14;
const UNSEEN_PHOTO_DAYS: usize = 2;
/// A tree with under this share of its fruit left has been picked, and its figures are those of the whole crop.
const BARE_SHARE: f32 = 0.2;

/// Marks the fruit that the tree's curve rests on, whether or not it still hangs.
pub(super) fn mark_well_seen(survey: &mut Survey) {
    let visible = |track: &Track| track.mean_of(|size| size.visible);
    let merits = |track: &Track| {
        let looks = survey.level(track).map_or(0.0, f32::exp);
        [track.mean_of(|size| size.weight), track.sizes.len() as f32, looks]
    };
    let plain: Vec<[f32; 3]> = survey.fruit().filter(|track| visible(track) >= LEAST_VISIBLE).map(merits).collect();
    let best = [0, 1, 2].map(|merit| quantile(plain.iter().map(|merits| merits[merit]), BEST_QUARTER).unwrap_or(0.0));
    let least = [LEAST_WEIGHT * best[0], LEAST_DAYS * best[1], LEAST_SIZE * best[2]];
    let is_well_seen = |track: &Track| {
        let is_good =
            visible(track) >= LEAST_VISIBLE && merits(track).iter().zip(least).all(|(has, least)| *has >= least);
        track.fate.counts() && (is_good || !track.readings.is_empty())
    };
    let marks: Vec<bool> = survey.tracks.iter().map(is_well_seen).collect();
    let lacking = LEAST_FRUIT.saturating_sub(marks.iter().filter(|&&is_marked| is_marked).count());
    survey.tracks.iter_mut().zip(marks).for_each(|(track, is_marked)| track.is_well_seen = is_marked);

    let evidence = |track: &Track| track.logs.iter().map(|size| size.weight).sum::<f32>();
    let mut rest: Vec<&mut Track> =
        survey.tracks.iter_mut().filter(|track| track.fate.counts() && !track.is_well_seen).collect();
    rest.sort_by(|a, b| evidence(b).total_cmp(&evidence(a)));
    rest.into_iter().take(lacking).for_each(|track| track.is_well_seen = true);
}

/// The indices of the tracks that today's figures rest on.
pub(super) fn counted(survey: &Survey) -> Vec<usize> {
    let is_current = |track: &Track| {
        let photo_days = survey.days.len() - survey.days_before(track.last_seen() + 1);
        let is_recent = survey.today() - track.last_seen() <= UNSEEN_DAYS || photo_days <= UNSEEN_PHOTO_DAYS;
        track.fate.hangs() && (is_recent || !track.readings.is_empty() || track.ruling.is_some())
    };
    let well_seen: Vec<usize> = (0..survey.tracks.len()).filter(|&index| survey.tracks[index].is_well_seen).collect();
    let current: Vec<usize> = well_seen.iter().copied().filter(|&index| is_current(&survey.tracks[index])).collect();
    if current.len() as f32 > BARE_SHARE * well_seen.len() as f32 { current } else { well_seen }
}
