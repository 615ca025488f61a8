//! Harvest size from the readings so far.

mod paper;

pub use paper::Logistic;

use crate::Crop;
use crate::classes::WEIGHT_POWER;
use crate::stats::{Line, Z90, interpolate, mean, median, robust_mean};
use jiff::civil::date;
use measure::Day;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// One fruit's (day, diameter in mm), in order of day.
pub type Readings = Vec<(Day, f32)>;

/// A normal Fuji season in days after a bloom on 30 April: the Nagano fruit experiment station's
/// 1984–99 mean, from 1 June to 1 November. The first and last points extend it.
const NORMAL_APPLE: [(f32, f32); 13] = [
    (0.0, 3.0),
    (32.0, 23.0),
    (46.0, 35.2),
    (62.0, 47.2),
    (76.0, 57.0),
    (93.0, 66.4),
    (107.0, 72.8),
    (124.0, 79.5),
    (138.0, 83.2),
    (154.0, 86.2),
    (168.0, 88.3),
    (185.0, 90.5),
    (240.0, 93.5),
];
/// In the normal season, weight rises in a nearly straight line between these days after bloom.
const STRAIGHT_DAYS: (f32, f32) = (62.0, 154.0);
/// A fruit's vigour is judged from its last five weeks. Earlier growth depends more on the bloom date than on vigour.
const WINDOW_DAYS: i32 = 35;
const LEAST_SPAN_DAYS: i32 = 10;
/// How much fruit of one size differ in vigour.
const VIGOUR_SPREAD: f32 = 0.12;
/// Doubt about the growth still to come, as shares of it: from weather, which all fruit share, and each fruit's own.
const WEATHER_DOUBT: f32 = 0.11;
const OWN_DOUBT: f32 = 0.09;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub diameter_mm: f32,
    pub low_mm: f32,
    pub high_mm: f32,
}

impl Estimate {
    fn new(diameter_mm: f32, deviation: f32) -> Self {
        Self { diameter_mm, low_mm: (diameter_mm - Z90 * deviation).max(0.0), high_mm: diameter_mm + Z90 * deviation }
    }

    pub fn scaled(self, factor: f32) -> Self {
        Self { diameter_mm: factor * self.diameter_mm, low_mm: factor * self.low_mm, high_mm: factor * self.high_mm }
    }

    /// With a further independent error, given as a share of the diameter.
    pub fn widened(self, share: f32) -> Self {
        Self::new(self.diameter_mm, ((self.high_mm - self.diameter_mm) / Z90).hypot(share * self.diameter_mm))
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum NoForecast {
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

pub struct Question<'a> {
    pub crop: &'a Crop,
    pub bloom: Option<Day>,
    pub harvest: Day,
    /// A finished season's mean curve, in its own dates.
    pub reference: Option<&'a [(Day, f32)]>,
}

pub struct Forecast {
    /// In the order given; None for a fruit with no reading.
    pub fruit: Vec<Option<Estimate>>,
    /// The mean of those fruit.
    pub block: Estimate,
    /// The mean's way from the last reading to harvest.
    pub path: Vec<(Day, f32)>,
}

/// The usual bloom before a harvest: 30 April in the north, 30 October in the south.
pub fn usual_bloom(harvest: Day) -> Day {
    (harvest - 365).anniversary_of(date(2000, if harvest.date().month() >= 7 { 4 } else { 10 }, 30))
}

/// The normal season's diameter `days` after bloom.
pub fn normal_apple_mm(days: f32) -> f32 {
    interpolate(&NORMAL_APPLE, days)
}

/// In units that keep f32 precise; only ratios matter.
fn weight(mm: f32) -> f32 {
    (mm / 50.0).powf(WEIGHT_POWER)
}

fn diameter(weight: f32) -> f32 {
    50.0 * weight.max(0.0).powf(1.0 / WEIGHT_POWER)
}

/// Each fruit gains weight along one shared curve at its own pace. The pace comes from its recent
/// readings, drawn toward that of the block's other fruit of its size.
pub fn forecast(fruit: &[Readings], question: &Question) -> Result<Forecast, NoForecast> {
    let today = fruit
        .iter()
        .filter_map(|readings| readings.last())
        .map(|reading| reading.0)
        .max()
        .ok_or(NoForecast::TooLittleData)?;
    if question.harvest < today {
        return Err(NoForecast::HarvestPassed);
    }
    let curve = shared_curve(question, today)?;
    let recent = |readings: &'_ Readings| {
        let start = readings.partition_point(|reading| reading.0 < readings[readings.len() - 1].0 - WINDOW_DAYS);
        readings[start.min(readings.len().saturating_sub(2))..].to_vec()
    };
    let recent: Vec<Readings> = fruit.iter().map(recent).collect();
    let fit = |readings: &Readings| Line::fit(readings.iter().map(|&(day, mm)| (curve(day), weight(mm), 1.0)));
    let lines: Vec<Option<Line>> = recent.iter().map(fit).collect();
    let fitted = || recent.iter().zip(&lines).filter_map(|(readings, line)| Some((readings, (*line)?)));

    // Pace as a share of today's weight is alike for small and large fruit.
    let long_enough =
        fitted().filter(|(readings, _)| readings[readings.len() - 1].0 - readings[0].0 >= LEAST_SPAN_DAYS);
    let paces: Vec<_> =
        long_enough.map(|(_, line)| (line.slope / line.at(curve(today)).max(1e-3), line.spread)).collect();
    let usual = median(paces.iter().map(|pace| pace.0.abs())).ok_or(NoForecast::TooLittleData)?;
    let block_pace = robust_mean(paces.iter().copied(), 0.3 * usual + 1e-6).ok_or(NoForecast::TooLittleData)?.max(0.0);
    let misfits = fitted().filter(|(readings, _)| readings.len() > 2).map(|(readings, line)| {
        let squares = readings.iter().map(|&(day, mm)| (diameter(line.at(curve(day))) / mm - 1.0).powi(2)).sum::<f32>();
        (squares / (readings.len() - 2) as f32).sqrt()
    });
    let noise = median(misfits).unwrap_or(0.015).max(0.005);

    // Returns the diameter on `day`, the growth until then, and the doubt that is this fruit's own.
    let project = |readings: &Readings, line: Line, day: Day| {
        let typical = block_pace * line.mean_y / (1.0 - block_pace * (curve(today) - line.mean_x)).max(0.1);
        let own_precision = line.spread / (WEIGHT_POWER * noise * line.mean_y).powi(2);
        let block_precision = 1.0 / (VIGOUR_SPREAD * typical).max(1e-3).powi(2);
        let slope =
            ((line.slope * own_precision + typical * block_precision) / (own_precision + block_precision)).max(0.0);
        let (line, last) = (Line { slope, ..line }, readings[readings.len() - 1].0);
        let mm = diameter(line.at(curve(day)));
        let to_come = mm - diameter(line.at(curve(last)));
        let pace_doubt = (own_precision + block_precision).powf(-0.5) / slope.max(1e-3);
        (mm, to_come, (to_come * OWN_DOUBT.hypot(pace_doubt)).hypot(noise * mm))
    };
    // Few fruit, or a short look at them, leave the block's own pace in doubt.
    let pace_doubt = WEIGHT_POWER * noise / paces.iter().map(|pace| pace.1).sum::<f32>().sqrt() / block_pace.max(1e-3);
    let shared_doubt = WEATHER_DOUBT.hypot(pace_doubt.min(1.0));
    let on = |day: Day| fitted().map(move |(readings, line)| project(readings, line, day));
    let block_mm = |day: Day| mean(on(day).map(|fruit| fruit.0)).unwrap_or(0.0);
    let to_come = mean(on(question.harvest).map(|fruit| fruit.1)).unwrap_or(0.0);
    let own_doubt = on(question.harvest).map(|fruit| fruit.2.powi(2)).sum::<f32>().sqrt() / fitted().count() as f32;
    let estimate = |(readings, line): (&Readings, &Option<Line>)| {
        let (mm, to_come, own_doubt) = project(readings, (*line)?, question.harvest);
        Some(Estimate::new(mm, own_doubt.hypot(shared_doubt * to_come)))
    };
    Ok(Forecast {
        fruit: recent.iter().zip(&lines).map(estimate).collect(),
        block: Estimate::new(block_mm(question.harvest), own_doubt.hypot(shared_doubt * to_come)),
        path: today
            .through(question.harvest - 1)
            .step_by(7)
            .chain([question.harvest])
            .map(|day| (day, block_mm(day)))
            .collect(),
    })
}

/// Weight by day, as a share of today's. For apples it is halfway between the normal season, which
/// slows in a cool autumn, and a straight line, as in a warm one. A reference season counts twice as much as that.
fn shared_curve(question: &Question, today: Day) -> Result<impl Fn(Day) -> f32 + use<>, NoForecast> {
    let bloom = question.bloom.unwrap_or_else(|| usual_bloom(question.harvest));
    let reference = question.reference.filter(|curve| curve.len() >= 3).map(|curve| {
        let shift = (bloom - 60).anniversary_of(curve[0].0.date()) - curve[0].0;
        curve.iter().map(|&(day, mm)| ((day + shift).number() as f32, weight(mm))).collect::<Vec<_>>()
    });
    let reaches = |curve: &Vec<(f32, f32)>| {
        curve[0].0 <= (today - LEAST_SPAN_DAYS).number() as f32
            && curve[curve.len() - 1].0 >= (question.harvest - 21).number() as f32
    };
    let reference = reference.filter(reaches).map(|mut curve| {
        // Beyond its ends a reference goes on as it began and ended.
        let (first, last, days) = (curve[0], curve[curve.len() - 1], 21.0);
        let (before, after) = (interpolate(&curve, first.0 + days), interpolate(&curve, last.0 - days));
        curve.insert(0, (first.0 - 2.0 * days, first.1 * (first.1 / before).powi(2)));
        curve.push((last.0 + days, 2.0 * last.1 - after));
        curve
    });
    let reference_share = match (question.crop, &reference) {
        (Crop::Other(_), None) if question.reference.is_some() => return Err(NoForecast::ShortReference),
        (Crop::Other(name), None) => return Err(NoForecast::NoCurve(name.clone())),
        (Crop::Other(_), Some(_)) => 1.0,
        (Crop::Apple, _) if !(20..=240).contains(&(today - bloom)) => {
            return Err(NoForecast::OutOfSeason(today - bloom));
        }
        (Crop::Apple, _) if question.harvest - bloom > 260 => {
            return Err(NoForecast::LateHarvest(question.harvest - bloom));
        }
        (Crop::Apple, Some(_)) => 2.0 / 3.0,
        (Crop::Apple, None) => 0.0,
    };
    let apple = move |day: Day| {
        let (days, normal, (from, to)) = ((day - bloom) as f32, |days| weight(normal_apple_mm(days)), STRAIGHT_DAYS);
        let straight = normal(days.min(from)) + (days - from).max(0.0) * (normal(to) - normal(from)) / (to - from);
        normal(days) + straight
    };
    let past = move |day: Day| reference.as_ref().map_or(1.0, |curve| interpolate(curve, day.number() as f32));
    Ok(move |day| (1.0 - reference_share) * apple(day) / apple(today) + reference_share * past(day) / past(today))
}

/// The mean curve of a season, from each fruit's change between its own readings, so that it does
/// not jump when fruit joins or leaves.
pub fn mean_curve(fruit: &[Readings]) -> Vec<(Day, f32)> {
    let logs: Vec<Vec<_>> =
        fruit.iter().map(|readings| readings.iter().map(|&(day, mm)| (day, mm.ln(), 1.0)).collect()).collect();
    let index: BTreeMap<Day, f32> = crate::season::shared_growth(&logs.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let levels = logs.iter().filter_map(|readings| mean(readings.iter().map(|(day, log, _)| log - index[day])));
    let level = mean(levels.map(f32::exp)).unwrap_or(0.0);
    index.iter().map(|(&day, growth)| (day, level * growth.exp())).collect()
}
