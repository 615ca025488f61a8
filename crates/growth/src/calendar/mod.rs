//! Which season a day belongs to, and what was planned for it. No rule here names a month, so all hold in
//! either hemisphere. Which photos make a season is decided as they are [tracked](crate::track).

mod plan;
#[cfg(test)]
mod tests;

pub use plan::{Carried, Plan};

use crate::{Block, Note};
use measure::{Day, SeasonId};
use plan::Entry;

// All of these are days.
/// A tree that is bare in the photos of two days, this long after its last fruit, has been picked.
const BARE_DAYS: i32 = 3;
/// With photos this far apart, one bare day is enough.
const SPARSE_DAYS: i32 = 7;
/// A tree that looks bare longer than this before harvest has not been picked: the camera has slipped.
const EARLIEST_PICK: i32 = 30;
/// Without photos, the crop is taken as picked this long after the harvest date, or after its last photo.
const UNSEEN_AFTER_HARVEST: i32 = 14;
const UNSEEN: i32 = 90;
/// Fruit that still hangs this long after the harvest date has been left on the tree.
const LATEST_PICK: i32 = 60;
const YEAR: i32 = 365;
/// Last year's season may have ended this much earlier in the year than this one began, or begun this much later.
const YEAR_SLACK: i32 = 60;

/// A season, with the days of its first and last usable photo.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub id: SeasonId,
    pub first: Day,
    pub last: Day,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    InSeason(Span),
    /// There is no crop to report on. `last` is the season before, if there has been one.
    Between {
        last: Option<Span>,
    },
}

pub struct Calendar {
    seasons: Vec<Span>,
    bare_days: Vec<Day>,
    settings: Block,
    plans: Vec<Entry>,
    picks: Vec<Day>,
}

impl Calendar {
    /// `bare_days` have a photo without a crop. Seasons and days are in order, and notes in the order entered.
    pub fn new(seasons: Vec<Span>, bare_days: Vec<Day>, settings: Block, notes: &[Note]) -> Self {
        let pick_day = |note: &Note| if let Note::Pick { date } = note { Some(Day::of(*date)) } else { None };
        let plans = notes.iter().filter_map(Entry::of).collect();
        let picks = notes.iter().filter_map(pick_day).collect();
        Self { seasons, bare_days, settings, plans, picks }
    }

    pub fn seasons(&self) -> &[Span] {
        &self.seasons
    }

    pub fn span(&self, id: SeasonId) -> Option<Span> {
        self.seasons.iter().copied().find(|season| season.id == id)
    }

    pub fn phase(&self, day: Day) -> Phase {
        match self.seasons.iter().copied().rfind(|season| season.first <= day) {
            Some(season) if day < self.end_of(season) => Phase::InSeason(season),
            last => Phase::Between { last },
        }
    }

    pub fn season_of(&self, day: Day) -> Option<Span> {
        if let Phase::InSeason(season) = self.phase(day) { Some(season) } else { None }
    }

    /// The longest season of the year before this one's.
    pub fn year_before(&self, season: Span) -> Option<Span> {
        let is_last_years = |other: &Span| {
            other.last + YEAR >= season.first - YEAR_SLACK && other.first + YEAR <= season.last + YEAR_SLACK
        };
        let earlier = self.seasons.iter().copied().filter(|other| other.last < season.first);
        earlier.filter(is_last_years).max_by_key(|other| other.last - other.first)
    }

    /// The first day that is no longer in the season.
    fn end_of(&self, season: Span) -> Day {
        let harvest = self.plan(season).block.harvest.map(Day::of);
        let unseen = harvest.map(|harvest| harvest.max(season.last) + UNSEEN_AFTER_HARVEST);
        let left_hanging = harvest.map(|harvest| harvest + LATEST_PICK);
        let ends = [self.seen_picked(season, harvest), unseen, left_hanging];
        ends.into_iter().flatten().fold(season.last + UNSEEN, Day::min)
    }

    /// The first day on which the photos show that the crop is gone.
    fn seen_picked(&self, season: Span, harvest: Option<Day>) -> Option<Day> {
        let bare_days = &self.bare_days[self.bare_days.partition_point(|&day| day <= season.last)..];
        let shows_pick = |&(earlier_bare_days, &day): &(usize, &Day)| {
            let is_noted = self.picks.iter().any(|pick| (season.last..=day).contains(pick));
            let is_due = harvest.is_some_and(|harvest| day >= harvest);
            let is_too_early = harvest.is_some_and(|harvest| day < harvest - EARLIEST_PICK);
            let has_lasted = day - season.last >= if earlier_bare_days > 0 { BARE_DAYS } else { SPARSE_DAYS };
            is_noted || is_due || (has_lasted && !is_too_early)
        };
        bare_days.iter().enumerate().find(shows_pick).map(|(_, &day)| day)
    }
}
