//! Which curve a season is held against, and whether that reaches to harvest.

use crate::Crop;
use crate::model::{Expectation, Habit, UNKNOWN_CROP_AGE};
use jiff::civil::date;
use measure::Day;
use std::ops::RangeInclusive;

/// A forecast needs one fruit seen on days this far apart.
pub(crate) const LEAST_SPAN_DAYS: i32 = 10;
/// Days after bloom on which there are apples to measure, and the latest on which they are picked.
const APPLE_AGES: RangeInclusive<i32> = 20..=240;
const LATEST_HARVEST_AGE: i32 = 260;
/// A reference season is carried on for this many days past its end at most.
const REFERENCE_REACH_DAYS: i32 = 21;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum NoForecast {
    #[error("no fruit has been measured yet")]
    NoFruit,
    #[error("a forecast needs millimetres: measure a few fruit with a caliper, or hang balls among them")]
    Uncalibrated,
    #[error("a forecast needs the harvest date")]
    NoHarvestDate,
    #[error("too little data: a forecast needs the same fruit measured on days at least {LEAST_SPAN_DAYS} days apart")]
    TooLittleData,
    #[error("no growth curve is built in for {0}: a forecast needs a finished season as a reference")]
    NoCurve(String),
    #[error("the reference season does not reach from these readings to the harvest date")]
    ShortReference,
    #[error("the last reading is {0} days after bloom, outside the growing season: check the bloom date")]
    OutOfSeason(i32),
    #[error("harvest is {0} days after bloom, later than any known season: check both dates")]
    LateHarvest(i32),
    #[error("the harvest date is before the last reading")]
    HarvestPassed,
}

/// The usual bloom before a harvest: 30 April in the north, 30 October in the south.
pub fn usual_bloom(harvest: Day) -> Day {
    (harvest - 365).anniversary_of(date(2000, if harvest.date().month() >= 7 { 4 } else { 10 }, 30))
}

pub(crate) struct Timing<'a> {
    pub crop: &'a Crop,
    /// As stated, or else as usual.
    pub bloom: Day,
    pub bloom_is_stated: bool,
    pub stated_harvest: Option<Day>,
    /// The first and the last day of the evidence.
    pub first: Day,
    pub today: Day,
    pub habit: Option<&'a Habit>,
}

impl Timing<'_> {
    /// The whole years, in days, from the habit's season to this one.
    pub fn days_since(&self, habit: &Habit) -> i32 {
        (self.first - 182).anniversary_of(habit.days.0.date()) - habit.days.0
    }

    pub fn expectation(&self) -> Expectation {
        let mut expectation = Expectation {
            bloom: self.bloom,
            bloom_is_stated: self.bloom_is_stated,
            harvest: self.stated_harvest,
            is_apple: *self.crop == Crop::Apple && APPLE_AGES.contains(&(self.today - self.bloom)),
            habit: self.habit.cloned(),
        };
        if expectation.is_apple {
            return expectation;
        }
        let is_plausible = self.bloom_is_stated && (0..=LATEST_HARVEST_AGE).contains(&(self.today - self.bloom));
        match self.habit.filter(|habit| *self.crop != Crop::Apple && self.has_begun(habit)) {
            Some(habit) if habit.bloom_is_stated && is_plausible => {}
            Some(habit) => expectation.bloom = habit.bloom + self.days_since(habit),
            None => {
                expectation.habit = None;
                expectation.bloom_is_stated = is_plausible;
                if !is_plausible {
                    expectation.bloom = self.first - UNKNOWN_CROP_AGE;
                }
            }
        }
        expectation
    }

    fn has_begun(&self, habit: &Habit) -> bool {
        habit.days.0 + self.days_since(habit) <= self.today - LEAST_SPAN_DAYS
    }

    pub fn reaches(&self, harvest: Day) -> Result<(), NoForecast> {
        let ends_in_time = |habit: &Habit| habit.days.1 + self.days_since(habit) >= harvest - REFERENCE_REACH_DAYS;
        let age = self.today - self.bloom;
        let harvest_age = harvest - self.bloom;
        match (self.crop, self.habit) {
            _ if harvest < self.today => Err(NoForecast::HarvestPassed),
            (Crop::Apple, _) if !APPLE_AGES.contains(&age) => Err(NoForecast::OutOfSeason(age)),
            (Crop::Apple, _) if harvest_age > LATEST_HARVEST_AGE => Err(NoForecast::LateHarvest(harvest_age)),
            (Crop::Apple, _) => Ok(()),
            (Crop::Other(name), None) => Err(NoForecast::NoCurve(name.clone())),
            (Crop::Other(_), Some(habit)) if self.has_begun(habit) && ends_in_time(habit) => Ok(()),
            (Crop::Other(_), Some(_)) => Err(NoForecast::ShortReference),
        }
    }
}
