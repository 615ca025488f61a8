//! Puts a surveyed season to the model.

use super::index::LogSize;
use super::record::{Reading, Record};
use super::size::joint_weight;
use super::survey::{Survey, Track};
use super::{Fate, balls};
use crate::Block;
use crate::model::{Observation, Source, Stretch, Subject};
use crate::stats::{mean, median, robust_mean};
use measure::{Day, Mm};
use std::ops::RangeInclusive;

/// Days of photos are taken together so that a season has no more stretches than this, which bounds the fit's time.
const MOST_STRETCHES: i32 = 45;
/// What one fruit's days usually differ by within a stretch, in log size.
const USUAL_ERROR: f32 = 0.04;
/// A reading dated further than this from the season's photos has the wrong date.
const READING_REACH_DAYS: i32 = 45;

/// The model's subjects: first one for each track in order, then the balls and stated scales.
pub(super) struct Gathered {
    pub stretches: Vec<Stretch>,
    pub subjects: Vec<Subject>,
    pub balls: usize,
}

/// The days on which a reading can belong to this season.
pub(super) fn reading_days(record: &Record) -> Option<RangeInclusive<Day>> {
    Some(record.days.first()?.day - READING_REACH_DAYS..=record.days.last()?.day + READING_REACH_DAYS)
}

struct Stretches {
    /// The last day of each.
    ends: Vec<Day>,
    /// The mean of the index over each one's days.
    index: Vec<f32>,
    stretches: Vec<Stretch>,
}

impl Stretches {
    /// They are counted back from today, so that the last is a whole one.
    fn new(survey: &Survey) -> Self {
        let length = (survey.today() - survey.days[0].day) / MOST_STRETCHES + 1;
        let stretch_of = |day: Day| (survey.today() - day) / length;
        let mut all = Self { ends: Vec::new(), index: Vec::new(), stretches: Vec::new() };
        let mut last_pose = None;
        for photos in survey.days.chunk_by(|a, b| stretch_of(a.day) == stretch_of(b.day)) {
            let days = || photos.iter().map(|photo| photo.day);
            let surveyed_pose = survey.poses[survey.days_before(photos[photos.len() / 2].day)];
            let has_moved = last_pose.replace(surveyed_pose) != Some(surveyed_pose);
            all.stretches.push(Stretch {
                middle: days().map(|day| f64::from(day.number())).sum::<f64>() / photos.len() as f64,
                pose: all.stretches.last().map_or(0, |last| last.pose + usize::from(has_moved)),
            });
            all.index.push(mean(days().map(|day| on(survey, day))).unwrap_or(0.0));
            all.ends.push(photos[photos.len() - 1].day);
        }
        all
    }

    /// One observation a stretch. `offset` gives what to add to a day's size to put it at its stretch's middle.
    fn observe(
        &self,
        logs: &[LogSize],
        source: impl Fn(usize) -> Source,
        offset: impl Fn(usize, Day) -> f32,
    ) -> Vec<Observation> {
        let stretch_of = |size: &LogSize| self.ends.partition_point(|&end| end < size.day);
        let observation = |sizes: &[LogSize]| {
            let stretch = stretch_of(&sizes[0]);
            let values = sizes.iter().map(|size| (size.value + offset(stretch, size.day), size.weight));
            let weight = joint_weight(sizes.iter().map(|size| size.weight));
            Some(Observation::outlines(source(stretch), robust_mean(values, USUAL_ERROR)?, weight))
        };
        logs.chunk_by(|a, b| stretch_of(a) == stretch_of(b)).filter_map(observation).collect()
    }
}

/// The index, also on a day that showed none of the tree's fruit.
fn on(survey: &Survey, day: Day) -> f32 {
    survey.index.on(day).unwrap_or_else(|| survey.index.trend_on(day))
}

fn of_reading(reading: &Reading) -> Observation {
    let caliper = Observation::caliper(reading.day, reading.diameter);
    Observation { error: reading.error.map_or(caliper.error, f64::from), ..caliper }
}

pub(super) fn gather(survey: &Survey, record: &Record, block: &Block, bloom: Day) -> Gathered {
    let stretches = Stretches::new(survey);
    let fruit = |track: &Track| {
        let mut observations = Vec::new();
        if track.fate.counts() {
            let source = |stretch| Source::Photos { stretch, is_measured: !track.readings.is_empty() };
            observations.extend(track.readings.iter().map(of_reading));
            observations.extend(
                stretches.observe(&track.logs, source, |stretch, day| stretches.index[stretch] - on(survey, day)),
            );
        }
        Subject { observations, informs: track.is_well_seen }
    };
    let mut subjects: Vec<Subject> = survey.tracks.iter().map(fruit).collect();
    let mut add = |observations| subjects.push(Subject { observations, informs: true });

    let mut balls = 0;
    if let Some(ball) = block.ball_mm {
        let to_scale = balls::setback(survey) - ball.0.ln();
        for logs in balls::find(survey, block, ball, bloom) {
            balls += 1;
            add(stretches.observe(&logs, |stretch| Source::BallPhotos { stretch }, |_, _| to_scale));
        }
    }
    let by_lens = block.distance_m.and_then(|metres| scale_at(survey, Mm(1000.0 * metres)));
    let by_others = survey.tracks.iter().filter_map(scale_of_stranger);
    for mm_per_px in record.stated_scales.iter().copied().chain(by_lens).chain(by_others) {
        add(vec![Observation::stated_scale(mm_per_px)]);
    }
    // A reading that was carried back may be of a fruit that had not yet come into view.
    for reading in record.readings.iter().filter(|reading| survey.position(reading.fruit).is_none()) {
        add(vec![of_reading(reading)]);
    }
    Gathered { stretches: stretches.stretches, subjects, balls }
}

/// Millimetres to one of the view's pixels at this distance, if the photos tell their lens.
fn scale_at(survey: &Survey, distance: Mm) -> Option<f32> {
    median(survey.days.iter().filter_map(|photo| Some(distance.0 / (photo.focal?.0 * photo.view.scale()))))
}

/// A measured thing that hangs here but is not in the figures, such as a ball, still tells the scale.
fn scale_of_stranger(track: &Track) -> Option<f32> {
    let reading = track.readings.last().filter(|_| !track.fate.counts() && track.fate != Fate::NextRow)?;
    let nearest = track.logs.iter().min_by_key(|size| (size.day - reading.day).abs())?;
    Some(reading.diameter.0 / nearest.value.exp())
}
