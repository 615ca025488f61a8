//! The steps from a record to a season: sort the tracks, fit the model, read the figures.

use super::record::{Reading, Record, Ruling};
use super::survey::{Survey, Track};
use super::{Drop, Fate, Fruit, Harvest, Season, SetAside, Size, TreeDay, choice, evidence, fate, losses, trouble};
use crate::forecast::{LEAST_SPAN_DAYS, NoForecast, Timing, usual_bloom};
use crate::model::{Evidence, Model, WEEK, usual_bloom_near};
use crate::stats::{median, weighted_mean};
use crate::{Block, Crop, Figure};
use measure::{Day, Mm, Px};
use std::collections::BTreeMap;

/// Without a harvest date, apples are forecast this long after bloom: mid-October or mid-April.
const USUAL_DAYS_TO_HARVEST: i32 = 168;
/// To tell the hemisphere: an apple's rough age for each millimetre, and the crop's at the first photo.
const DAYS_A_MM: f32 = 1.6;
const USUAL_FIRST_AGE: i32 = 80;
/// Growth is given once the photos span this many days.
const LEAST_GROWTH_DAYS: i32 = 3;
/// How far from the tree's middle something may be that is not its fruit, as a share of the distance.
const STRANGER_SCALE_ERROR: f32 = 0.15;

/// Takes out the readings whose date is far from every photo.
pub(super) fn take_misdated(record: &mut Record) -> Vec<SetAside> {
    let Some(days) = evidence::reading_days(record) else { return Vec::new() };
    let misdated = record.readings.extract_if(.., |reading| !days.contains(&reading.day));
    misdated.map(|reading| set_aside(&reading, None)).collect()
}

fn set_aside(reading: &Reading, expected: Option<Mm>) -> SetAside {
    let Reading { ref entry, fruit, day, diameter, .. } = *reading;
    SetAside { entry: entry.clone(), fruit, day, diameter, expected }
}

/// For each fruit that was first measured after `day`, its size at the last photo by then, as later photos tell it.
pub(super) fn carried_back(record: &Record, block: &Block, day: Day, last_year: Option<&Season>) -> Vec<Reading> {
    let by_fruit = record.readings.chunk_by(|a, b| a.fruit == b.fruit);
    let late: Vec<&Reading> = by_fruit.map(|readings| &readings[0]).filter(|first| first.day > day).collect();
    let Some(photo) = record.days.iter().rfind(|photo| photo.day <= day).filter(|_| !late.is_empty()) else {
        return Vec::new();
    };
    let later = work_out(record, block, Day::MAX, last_year);
    let Some((model, _)) = &later.fitted else { return Vec::new() };
    // Their errors are mostly one and the same, so each is widened to keep their mean's.
    let widening = (late.len() as f32).sqrt();
    let carry = |reading: &Reading| {
        let index = later.position(reading.fruit).filter(|&index| later.fruit[index].measured)?;
        let then = model.fruit(index, photo.day);
        let error = Some(widening * (then.error() / then.value));
        Some(Reading { day: photo.day, diameter: then.value, error, ..reading.clone() })
    };
    late.into_iter().filter_map(carry).collect()
}

pub(super) fn work_out(record: &Record, block: &Block, day: Day, last_year: Option<&Season>) -> Season {
    let mut season = Season {
        block: block.clone(),
        days: Vec::new(),
        fruit: Vec::new(),
        harvest: Err(NoForecast::NoFruit),
        size_spread: None,
        slowing: None,
        drop: None,
        set_aside: Vec::new(),
        balls: 0,
        blush: Vec::new(),
        redness: Vec::new(),
        last_year: Vec::new(),
        fitted: None,
        merged: BTreeMap::new(),
    };
    if record.days.is_empty() {
        return season;
    }
    let mut survey = Survey::new(record, block);
    fate::sort(&mut survey, block);
    losses::settle(&mut survey, &record.removals);
    choice::mark_well_seen(&mut survey);
    let counted = choice::counted(&survey);

    season.fruit = survey.tracks.iter().map(|track| as_seen(&survey, track)).collect();
    counted.iter().for_each(|&index| season.fruit[index].counted = true);
    season.drop = recent_drop(&survey, day);
    season.redness = by_day(&survey, &counted, |size| Some(size.redness));
    season.blush = by_day(&survey, &counted, |size| size.blush);
    if !counted.is_empty() {
        fit(&mut season, &survey, record, &counted, last_year);
    }
    season
}

fn as_seen(survey: &Survey, track: &Track) -> Fruit {
    // Fruit does not all swell and shrink by percents from one day to the next; light and a misjudged view do that.
    let days_error = |day: Day| survey.index.on(day).map_or(0.0, |index| index - survey.index.trend_on(day));
    let sizes: Vec<_> =
        track.logs.iter().map(|size| (size.day, Px((size.value - days_error(size.day)).exp()))).collect();
    Fruit {
        number: track.number,
        class: track.class.clone(),
        fate: track.fate,
        counted: false,
        measured: track.fate.counts() && !track.readings.is_empty(),
        last_seen: track.last_seen(),
        center: track.last().center,
        visible: track.last().visible,
        blush: track.last().blush,
        px: sizes[sizes.len() - 1].1,
        diameter: None,
        harvest: None,
        sizes,
        mm_per_px: None,
    }
}

fn recent_drop(survey: &Survey, day: Day) -> Option<Drop> {
    let fell_on = |track: &Track| if let Some(Ruling::Dropped(day)) = track.ruling { day } else { track.last_seen() };
    let dropped = survey.fruit().filter(|track| track.fate == Fate::Dropped);
    let fallen = dropped.filter(|track| day - fell_on(track) <= trouble::DROP_DAYS).count();
    let hanging = survey.fruit().filter(|track| track.fate.hangs()).count();
    (fallen > 0).then_some(Drop { fallen, of: fallen + hanging })
}

/// The mean of something over these tracks, by the skin that shows.
fn by_day(survey: &Survey, tracks: &[usize], value: impl Fn(&Size) -> Option<f32>) -> Vec<(Day, f32)> {
    let mut days: BTreeMap<Day, Vec<(f32, f32)>> = BTreeMap::new();
    for (day, size) in tracks.iter().flat_map(|&index| &survey.tracks[index].sizes) {
        days.entry(*day).or_default().extend(value(size).map(|value| (value, size.visible)));
    }
    days.into_iter().filter_map(|(day, values)| Some((day, weighted_mean(values)?))).collect()
}

/// The stated bloom, or else the northern or the southern one.
fn likely_bloom(record: &Record, block: &Block) -> Day {
    let first = record.days[0].day;
    let by_size = record.readings.iter().map(|reading| (reading.day - first) as f32 - DAYS_A_MM * reading.diameter.0);
    let by_evidence = usual_bloom_near(first + median(by_size).map_or(-USUAL_FIRST_AGE, |days| days as i32));
    let by_harvest = block.harvest.map(|harvest| usual_bloom(Day::of(harvest)));
    block.bloom.map(Day::of).or(by_harvest).unwrap_or(by_evidence)
}

/// The day to forecast for. On or after harvest day, the fruit's size now is the answer.
fn horizon(survey: &Survey, block: &Block, timing: &Timing) -> Result<(Day, Day), NoForecast> {
    let usual = (block.crop == Crop::Apple).then_some(timing.bloom + USUAL_DAYS_TO_HARVEST);
    let harvest = block.harvest.map(Day::of).or(usual).ok_or(NoForecast::NoHarvestDate)?;
    let mut well_seen = survey.tracks.iter().filter(|track| track.is_well_seen);
    if !well_seen.any(|track| track.last_seen() - track.first_seen() >= LEAST_SPAN_DAYS) {
        return Err(NoForecast::TooLittleData);
    }
    let horizon = harvest.max(timing.today);
    timing.reaches(horizon)?;
    Ok((harvest, horizon))
}

fn fit(season: &mut Season, survey: &Survey, record: &Record, counted: &[usize], last_year: Option<&Season>) {
    let block = season.block.clone();
    let reading_days = || record.readings.iter().map(|reading| reading.day);
    let timing = Timing {
        crop: &block.crop,
        bloom: likely_bloom(record, &block),
        bloom_is_stated: block.bloom.is_some(),
        stated_harvest: block.harvest.map(Day::of),
        first: reading_days().fold(survey.days[0].day, Day::min),
        today: reading_days().fold(survey.today(), Day::max),
        habit: last_year.and_then(|season| Some(&season.fitted.as_ref()?.1)),
    };
    let horizon = horizon(survey, &block, &timing);
    let gathered = evidence::gather(survey, record, &block, timing.bloom);
    let evidence = Evidence {
        expectation: timing.expectation(),
        days: (timing.first, timing.today),
        horizon: horizon.as_ref().map_or(timing.today, |days| days.1),
        stretches: gathered.stretches,
        subjects: gathered.subjects,
    };
    let model = evidence.fit();
    let is_calibrated = evidence.is_calibrated();

    season.balls = gathered.balls;
    season.days = tree_days(&model, survey, counted, is_calibrated);
    let comparable_from = trouble::first_comparable_day(season.days.iter().map(|tree| (tree.day, tree.px)));
    season.slowing = trouble::slowing(&model, comparable_from.unwrap_or(timing.first), timing.today);
    for (index, track) in survey.tracks.iter().enumerate().filter(|(_, track)| track.fate.counts()) {
        season.fruit[index].px = model.pixels([(index, !track.readings.is_empty())].into_iter(), track.last_seen());
    }
    if !is_calibrated {
        season.harvest = Err(NoForecast::Uncalibrated);
        return;
    }

    name_slips(season, survey, &model);
    size_each_fruit(season, &model, horizon.as_ref().ok().map(|days| days.1));
    season.size_spread = Some(model.size_spread(evidence.horizon));
    season.harvest = horizon.map(|(day, horizon)| {
        let weekly = survey.today().through(horizon - 1).step_by(WEEK as usize).chain([horizon]);
        Harvest {
            day,
            assumed: block.harvest.is_none(),
            mean: model.mean(counted, horizon),
            path: weekly.map(|day| (day, model.diameter(counted, day))).collect(),
            usual: model.usual_diameters(survey.days[0].day.through(horizon)),
            gain_from_calipers: model.gain_from_calipers(timing.today, horizon),
        }
    });
    if let Some((earlier, habit)) = last_year.zip(timing.habit) {
        let years = timing.days_since(habit);
        let this_year = |tree: &TreeDay| Some((tree.day + years, tree.diameter?.value));
        season.last_year = earlier.days.iter().filter_map(this_year).collect();
    }
    let habit = model.habit(evidence.days);
    season.fitted = Some((model, habit));
}

fn tree_days(model: &Model, survey: &Survey, counted: &[usize], is_calibrated: bool) -> Vec<TreeDay> {
    let has_growth = survey.today() - survey.days[0].day >= LEAST_GROWTH_DAYS;
    let tree_day = |day: Day| {
        let (growth, relative_growth) = model.growth(counted, day);
        TreeDay {
            day,
            px: model.pixels(counted.iter().map(|&index| (index, !survey.tracks[index].readings.is_empty())), day),
            diameter: is_calibrated.then(|| model.mean(counted, day)),
            growth: (is_calibrated && has_growth).then_some(growth),
            relative_growth: has_growth.then_some(relative_growth),
        }
    };
    survey.days.iter().map(|photo| tree_day(photo.day)).collect()
}

fn name_slips(season: &mut Season, survey: &Survey, model: &Model) {
    for outlier in model.outliers() {
        // A track's readings come first among its observations.
        let Some(track) = survey.tracks.get(outlier.subject) else { continue };
        let reading = &track.readings[outlier.observation];
        season.set_aside.push(set_aside(reading, Some(model.diameter(&[outlier.subject], reading.day))));
        let slips = season.set_aside.iter().filter(|slip| slip.fruit == track.number).count();
        season.fruit[outlier.subject].measured = slips < track.readings.len();
    }
}

fn size_each_fruit(season: &mut Season, model: &Model, horizon: Option<Day>) {
    for (index, fruit) in season.fruit.iter_mut().enumerate() {
        let diameter = if fruit.fate.counts() {
            model.fruit(index, fruit.last_seen)
        } else {
            let value = Mm(fruit.px.0 * model.mm_per_px());
            Figure { value, own_error: value * STRANGER_SCALE_ERROR, shared_error: Mm(0.0) }
        };
        fruit.diameter = Some(diameter);
        fruit.mm_per_px = Some(diameter.value.0 / fruit.px.0);
        fruit.harvest = horizon.filter(|_| fruit.fate.hangs() || fruit.counted).map(|day| model.fruit(index, day));
    }
}
