//! The plan in force for a season: the block's settings with people's plans laid over them.

use super::{Calendar, Phase, Span, YEAR};
use crate::{Block, Note};
use jiff::civil::Date;
use measure::{Day, Mm};
use std::ops::Range;

// All of these are days.
/// A camera may be set up this long after the planned harvest, and still see that crop.
const HARVEST_BEFORE_FIRST_PHOTO: i32 = 30;
/// The latest varieties are picked this long after bloom, and no fruit shows sooner than the rest of the year.
const BLOOM_BEFORE_FIRST_PHOTO: i32 = 250;
/// A plan that is entered this long after a season began is for the next, even if no photo shows the harvest.
const LATEST_PLAN: i32 = 270;
/// From one crop's last photo to the next one's first, at the least.
const REST: i32 = 150;

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// Its bloom and harvest are dates of this season.
    pub block: Block,
    pub carried: Carried,
}

/// What nobody has stated for this season, and is assumed to be as in another year.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Carried {
    pub target: bool,
    pub bloom: bool,
    pub harvest: bool,
}

/// A plan as it was entered.
pub(super) struct Entry {
    made: Day,
    target_mm: Option<Mm>,
    bloom: Option<Date>,
    harvest: Option<Date>,
    ball_mm: Option<Mm>,
    distance_m: Option<f32>,
}

impl Entry {
    pub(super) fn of(note: &Note) -> Option<Self> {
        let &Note::Plan { date, target_mm, bloom, harvest, ball_mm, distance_m } = note else { return None };
        Some(Self { made: Day::of(date), target_mm, bloom, harvest, ball_mm, distance_m })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum YearMeant {
    Earlier,
    This,
    Later,
}

/// One crop's year.
struct CropYear {
    /// Its harvest and its bloom are the first ones from these days on.
    harvest_from: Day,
    bloom_from: Day,
    /// A plan without dates is for this crop if it was made in these days.
    planning: Range<Day>,
}

impl CropYear {
    /// None without dates.
    fn by_dates(&self, bloom: Option<Date>, harvest: Option<Date>) -> Option<YearMeant> {
        let by_harvest = harvest.map(|date| meant_for(Day::of(date), self.harvest_from..self.harvest_from + YEAR));
        by_harvest.or(bloom.map(|date| meant_for(Day::of(date), self.bloom_from..self.bloom_from + YEAR)))
    }

    fn of_entry(&self, entry: &Entry) -> YearMeant {
        let by_day = meant_for(entry.made, self.planning.clone());
        match self.by_dates(entry.bloom, entry.harvest) {
            // Old dates that are entered in a later year must not rewrite the years between.
            Some(YearMeant::Earlier) if by_day == YearMeant::Later => by_day,
            by_dates => by_dates.unwrap_or(by_day),
        }
    }
}

fn meant_for(day: Day, this_year: Range<Day>) -> YearMeant {
    if day < this_year.start {
        YearMeant::Earlier
    } else if day < this_year.end {
        YearMeant::This
    } else {
        YearMeant::Later
    }
}

/// The last value given, unless it is for another year and an earlier one is for this. With it, whether it is carried.
fn in_force<T>(given: impl Iterator<Item = (Option<T>, bool)>) -> (Option<T>, bool) {
    let given = given.filter(|(value, _)| value.is_some());
    given.max_by_key(|&(_, is_carried)| !is_carried).unwrap_or((None, false))
}

impl Calendar {
    pub fn plan(&self, season: Span) -> Plan {
        let latest = season.last.max(season.first + LATEST_PLAN) + 1;
        let closed = self.seen_picked(season, None).map_or(latest, |picked| picked.min(latest));
        self.plan_of(season.first, closed)
    }

    /// Between seasons, the plan for the next.
    pub fn plan_on(&self, day: Day) -> Plan {
        match (self.phase(day), self.seasons.iter().find(|season| season.first > day)) {
            (Phase::InSeason(season), _) | (_, Some(&season)) => self.plan(season),
            (Phase::Between { last }, None) => {
                self.plan_of(last.map_or(day, |last| day.max(last.last + REST)), Day::MAX)
            }
        }
    }

    /// For the crop first seen on `first`, which takes no plan made from `closed` on.
    fn plan_of(&self, first: Day, closed: Day) -> Plan {
        let last_crop = self.seasons.iter().rfind(|other| other.last + REST <= first);
        let opened = last_crop.map_or(first - YEAR, |other| other.last + 1);
        let year = CropYear {
            harvest_from: first - HARVEST_BEFORE_FIRST_PHOTO,
            bloom_from: first - BLOOM_BEFORE_FIRST_PHOTO,
            planning: opened..closed,
        };
        let settings = &self.settings;
        let entries: Vec<&Entry> = self.plans.iter().filter(|entry| year.of_entry(entry) != YearMeant::Later).collect();

        let date_in_force = |setting: Option<Date>, entered: fn(&Entry) -> Option<Date>, from: Day| {
            let given = [setting].into_iter().chain(entries.iter().map(|entry| entered(entry)));
            let this_years = |date: Date| from.anniversary_of(date).date();
            in_force(given.map(|date| (date.map(this_years), date.map(this_years) != date)))
        };
        let (bloom, is_bloom_carried) = date_in_force(settings.bloom, |entry| entry.bloom, year.bloom_from);
        let (harvest, is_harvest_carried) = date_in_force(settings.harvest, |entry| entry.harvest, year.harvest_from);

        // Settings without dates hold for any year, but give way to every plan.
        let settings_year = year.by_dates(settings.bloom, settings.harvest);
        let set_target = (settings.target_mm, settings_year != Some(YearMeant::This));
        let targets = entries.iter().map(|entry| (entry.target_mm, year.of_entry(entry) != YearMeant::This));
        let is_standing = settings_year.is_none() && entries.iter().all(|entry| entry.target_mm.is_none());
        let (target_mm, is_other_years) = in_force([set_target].into_iter().chain(targets));

        let carried =
            Carried { target: is_other_years && !is_standing, bloom: is_bloom_carried, harvest: is_harvest_carried };
        // These describe the unit and not the crop, so they hold until they are changed.
        let ball_mm = entries.iter().rev().find_map(|entry| entry.ball_mm).or(settings.ball_mm);
        let distance_m = entries.iter().rev().find_map(|entry| entry.distance_m).or(settings.distance_m);
        Plan { block: Block { target_mm, bloom, harvest, ball_mm, distance_m, ..settings.clone() }, carried }
    }
}
