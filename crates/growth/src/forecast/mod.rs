//! Harvest size from caliper readings alone: the season's model, with no photos in it.

mod paper;
#[cfg(test)]
mod tests;
mod timing;

pub use paper::Logistic;
pub(crate) use timing::{LEAST_SPAN_DAYS, Timing};
pub use timing::{NoForecast, usual_bloom};

use crate::model::{Evidence, Habit, Model, Observation, Subject};
use crate::stats::Z90;
use crate::{Crop, Figure};
use measure::{Day, Mm};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Readings from longer before the harvest belong to an earlier season.
pub const SEASON_DAYS: i32 = 300;

/// One fruit's readings, in any order of day. Of two on one day, the later in the list stands.
pub type Readings = Vec<(Day, Mm)>;

/// A diameter and its 90% range, as reports and tables give it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub diameter_mm: f32,
    pub low_mm: f32,
    pub high_mm: f32,
}

impl Estimate {
    fn new(diameter_mm: f32, error: f32) -> Self {
        Self { diameter_mm, low_mm: (diameter_mm - Z90 * error).max(0.0), high_mm: diameter_mm + Z90 * error }
    }
}

impl From<Figure<Mm>> for Estimate {
    fn from(figure: Figure<Mm>) -> Self {
        Self::new(figure.value.0, figure.error().0)
    }
}

pub struct Question<'a> {
    pub crop: &'a Crop,
    pub bloom: Option<Day>,
    pub harvest: Day,
    /// A finished season's fruit, on its own dates.
    pub reference: Option<&'a [Readings]>,
}

pub struct Forecast {
    /// In the order given; None for a fruit with no reading that stands.
    pub fruit: Vec<Option<Estimate>>,
    /// The mean of those fruit. Its range is for the block, of which they are a sample.
    pub block: Estimate,
    pub set_aside: Vec<Slip>,
    /// The same, in the reference season.
    pub set_aside_in_reference: Vec<Slip>,
}

/// A reading that disagrees with the rest, and has no part in the forecast.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slip {
    /// Indices into the readings as given.
    pub fruit: usize,
    pub reading: usize,
    pub expected: Mm,
}

/// The readings of a table that stand: one a fruit and day, within one season.
struct Table<'a> {
    fruit: &'a [Readings],
    /// For each fruit, indices into its readings, in order of day.
    standing: Vec<Vec<usize>>,
}

impl<'a> Table<'a> {
    fn new(fruit: &'a [Readings], season_ends: Day) -> Self {
        let standing = |readings: &Readings| {
            let in_season = readings.iter().enumerate().filter(|(_, reading)| reading.0 >= season_ends - SEASON_DAYS);
            let by_day: BTreeMap<Day, usize> = in_season.map(|(index, reading)| (reading.0, index)).collect();
            by_day.into_values().collect()
        };
        Self { fruit, standing: fruit.iter().map(standing).collect() }
    }

    /// The first and last day, if some fruit's are far enough apart.
    fn days(&self) -> Option<(Day, Day)> {
        let span = |(readings, standing): (&Readings, &Vec<usize>)| {
            Some((readings[*standing.first()?].0, readings[*standing.last()?].0))
        };
        let spans = || self.fruit.iter().zip(&self.standing).filter_map(span);
        let whole = spans().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        whole.filter(|_| spans().any(|(first, last)| last - first >= LEAST_SPAN_DAYS))
    }

    fn fit(&self, timing: &Timing, horizon: Day) -> (Model, Vec<Slip>) {
        let subject = |(readings, standing): (&Readings, &Vec<usize>)| {
            let observations = standing.iter().map(|&index| Observation::caliper(readings[index].0, readings[index].1));
            Subject { observations: observations.collect(), informs: true }
        };
        let evidence = Evidence {
            expectation: timing.expectation(),
            days: (timing.first, timing.today),
            horizon,
            stretches: Vec::new(),
            subjects: self.fruit.iter().zip(&self.standing).map(subject).collect(),
        };
        let model = evidence.fit();
        let slips = model.outliers().map(|outlier| {
            let fruit = outlier.subject;
            let reading = self.standing[fruit][outlier.observation];
            Slip { fruit, reading, expected: model.diameter(&[fruit], self.fruit[fruit][reading].0) }
        });
        let slips = slips.collect();
        (model, slips)
    }
}

/// How the reference season grew, if it has readings enough to say.
fn habit_of(reference: &[Readings], question: &Question) -> Option<(Habit, Vec<Slip>)> {
    let last = reference.iter().flatten().map(|reading| reading.0).max()?;
    let table = Table::new(reference, last);
    let (first, today) = table.days()?;
    let this_years_bloom = question.bloom.unwrap_or_else(|| usual_bloom(question.harvest));
    let timing = Timing {
        crop: question.crop,
        bloom: (today - 365).anniversary_of(this_years_bloom.date()),
        bloom_is_stated: question.bloom.is_some(),
        stated_harvest: Some(first.anniversary_of(question.harvest.date())),
        first,
        today,
        habit: None,
    };
    let (model, slips) = table.fit(&timing, today);
    Some((model.habit((first, today)), slips))
}

pub fn forecast(fruit: &[Readings], question: &Question) -> Result<Forecast, NoForecast> {
    let table = Table::new(fruit, question.harvest);
    let (first, today) = table.days().ok_or(NoForecast::TooLittleData)?;
    let (habit, set_aside_in_reference) = match question.reference.map(|reference| habit_of(reference, question)) {
        Some(Some((habit, slips))) => (Some(habit), slips),
        Some(None) if *question.crop != Crop::Apple => return Err(NoForecast::ShortReference),
        _ => (None, Vec::new()),
    };
    let timing = Timing {
        crop: question.crop,
        bloom: question.bloom.unwrap_or_else(|| usual_bloom(question.harvest)),
        bloom_is_stated: question.bloom.is_some(),
        stated_harvest: Some(question.harvest),
        first,
        today,
        habit: habit.as_ref(),
    };
    timing.reaches(question.harvest)?;
    let (model, set_aside) = table.fit(&timing, question.harvest);

    let mut left: Vec<usize> = table.standing.iter().map(Vec::len).collect();
    set_aside.iter().for_each(|slip| left[slip.fruit] -= 1);
    let measured: Vec<usize> = (0..fruit.len()).filter(|&index| left[index] > 0).collect();
    let estimate = |index: usize| (left[index] > 0).then(|| model.fruit(index, question.harvest).into());
    Ok(Forecast {
        fruit: (0..fruit.len()).map(estimate).collect(),
        block: model.mean(&measured, question.harvest).into(),
        set_aside,
        set_aside_in_reference,
    })
}
