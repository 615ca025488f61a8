//! When a season deserves a warning.

use crate::model::{Model, WEEK};
use crate::stats::Z90;
use crate::track::Flaw;
use measure::{Day, Px};
use serde::{Deserialize, Serialize};

/// Figures this many days old are no longer today's.
pub const STALE_DAYS: i32 = 2;
/// A drop is news for this many days.
pub(super) const DROP_DAYS: i32 = 14;
/// Growth has slowed if the gain in weight is under this share of what it was, and surely under the second.
/// The model draws a sudden change toward none, so a true half reads as about this.
const SLOWED: f32 = 0.65;
const SURELY_SLOWED: f32 = 0.85;
/// What it was is judged from this many weeks before.
const WEEKS_BEFORE: std::ops::RangeInclusive<usize> = 2..=4;
/// Fruit under this share of today's diameter, a quarter of its weight, is no yardstick for today's growth:
/// fruitlets are outlined too small, so their first weeks seem to promise more than any tree gives.
const COMPARABLE_SIZE: f32 = 0.65;
/// Night makes a photo or two dark on either side of midnight.
const NIGHT_PHOTOS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slowing {
    pub since: Day,
    /// Of the growth that the weeks before would have led to.
    pub share: f32,
}

/// Fruit that fell in the last two weeks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Drop {
    pub fallen: usize,
    /// How many hung before they did.
    pub of: usize,
}

/// From the tree's mean size by day.
pub(super) fn first_comparable_day(mut sizes: impl DoubleEndedIterator<Item = (Day, Px)>) -> Option<Day> {
    let (today, size_today) = sizes.next_back()?;
    Some(sizes.find(|&(_, size)| size >= size_today * COMPARABLE_SIZE).map_or(today, |(day, _)| day))
}

/// The last week, and every week since some day, is held against the weeks before that day. So a slowdown is warned of
/// for as long as it lasts. The slowing of age and of a cool autumn is allowed for.
pub(super) fn slowing(model: &Model, first: Day, today: Day) -> Option<Slowing> {
    let weeks = ((today - first) / WEEK) as usize;
    let lasting = |weeks_since: usize| {
        let since = today - WEEK * weeks_since as i32;
        let before = (since, (weeks - weeks_since).min(*WEEKS_BEFORE.end()));
        let [last_week, throughout] = [1, weeks_since].map(|weeks| model.change_of_gain(before, (today, weeks)));
        let is_slow = [last_week, throughout].iter().all(|change| change.value.exp() < SLOWED);
        let is_sure = (throughout.value + Z90 * throughout.error()).exp() < SURELY_SLOWED;
        (is_slow && is_sure).then_some(Slowing { since, share: throughout.value.exp() })
    };
    (1..=weeks.saturating_sub(*WEEKS_BEFORE.start())).filter_map(lasting).min_by(|a, b| a.share.total_cmp(&b.share))
}

/// What is wrong with the lens and since when, given each photo's day and flaw from the latest back.
/// Night and morning mist pass, so the lens is blamed only for a run of photos across days.
pub fn lens_trouble(photos: &[(Day, Option<Flaw>)]) -> Option<(Flaw, Day)> {
    let spoiled: Vec<(Day, Flaw)> =
        photos.iter().map_while(|&(day, flaw)| Some((day, flaw.filter(|flaw| flaw.blames_lens())?))).collect();
    let commonest = Flaw::ALL.into_iter().max_by_key(|&flaw| spoiled.iter().filter(|photo| photo.1 == flaw).count())?;
    let since = spoiled.last()?.0;
    let is_night = commonest == Flaw::Dark && spoiled.len() <= NIGHT_PHOTOS;
    (spoiled[0].0 > since && !is_night).then_some((commonest, since))
}
