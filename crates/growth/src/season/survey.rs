//! A season's tracks, laid out for sorting into fruit of this tree and everything else.

use super::index::{Index, LogSize};
use super::record::{Reading, Record, Ruling};
use super::{Fate, PhotoDay, Size};
use crate::stats::{Line, mean, median, weighted_mean};
use crate::{BALL_CLASS, Block};
use measure::{Day, FruitId, Px, distance};

/// A camera has been moved if its scale changed by this share, or its aim by a fruit's radius.
const MOVED_SCALE: f32 = 0.01;
/// A line through fewer days says too little of its own error.
const LEAST_DAYS_FOR_A_PACE: usize = 4;
/// No fruit's outlines are steadier than this, in log size.
const LEAST_MISFIT: f32 = 0.01;

pub(super) struct Track {
    pub number: FruitId,
    pub class: String,
    pub fate: Fate,
    /// Never empty. A fruit's leave out the days on which a ball was in its place, and a ball's likewise.
    pub sizes: Vec<(Day, Size)>,
    /// The same, as what a caliper would span.
    pub logs: Vec<LogSize>,
    pub readings: Vec<Reading>,
    /// The last that a person made.
    pub ruling: Option<Ruling>,
    /// Whether the tree's curve rests on it.
    pub is_well_seen: bool,
}

impl Track {
    pub fn first_seen(&self) -> Day {
        self.sizes[0].0
    }

    pub fn last_seen(&self) -> Day {
        self.sizes[self.sizes.len() - 1].0
    }

    pub fn last(&self) -> &Size {
        &self.sizes[self.sizes.len() - 1].1
    }

    pub fn mean_of(&self, value: impl Fn(&Size) -> f32) -> f32 {
        mean(self.sizes.iter().map(|(_, size)| value(size))).unwrap_or(0.0)
    }

    pub fn is_ball(&self) -> bool {
        self.class == BALL_CLASS
    }
}

/// A fruit's growth as a share of the tree's.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    pub share: f32,
    pub error: f32,
}

pub(super) struct Survey<'a> {
    /// Never empty.
    pub days: &'a [PhotoDay],
    /// For each of `days`, how many times the camera had been moved.
    pub poses: Vec<usize>,
    /// In order of number.
    pub tracks: Vec<Track>,
    pub index: Index,
    pub usual_radius: Px,
}

impl<'a> Survey<'a> {
    pub fn new(record: &'a Record, block: &Block) -> Self {
        let mut tracks = Vec::new();
        for (&number, seen) in &record.tracks {
            let days_as = |ball: bool| -> Vec<(Day, Size)> {
                seen.days.iter().filter(|seen| seen.2 == ball).map(|&(day, size, _)| (day, size)).collect()
            };
            let mut sizes = days_as(seen.class == BALL_CLASS);
            if sizes.is_empty() {
                sizes = days_as(seen.class != BALL_CLASS);
            }
            let log = |&(day, size): &(Day, Size)| LogSize {
                day,
                value: block.crop.diameter(size.radius, size.width).0.max(f32::EPSILON).ln(),
                weight: size.weight,
            };
            tracks.push(Track {
                number,
                class: seen.class.clone(),
                fate: Fate::Growing,
                logs: sizes.iter().map(log).collect(),
                sizes,
                readings: Vec::new(),
                ruling: None,
                is_well_seen: false,
            });
        }
        let usual_radius = Px(median(tracks.iter().map(|track| track.last().radius.0)).unwrap_or(1.0));
        let poses = poses(&record.days, usual_radius);
        let mut survey = Self { days: &record.days, poses, tracks, index: Index::default(), usual_radius };
        for reading in &record.readings {
            if let Some(index) = survey.position(reading.fruit) {
                survey.tracks[index].readings.push(reading.clone());
            }
        }
        for &(fruit, ruling) in &record.rulings {
            if let Some(index) = survey.position(fruit) {
                survey.tracks[index].ruling = Some(ruling);
            }
        }
        survey
    }

    pub fn position(&self, number: FruitId) -> Option<usize> {
        self.tracks.binary_search_by_key(&number, |track| track.number).ok()
    }

    pub fn today(&self) -> Day {
        self.days[self.days.len() - 1].day
    }

    /// How many days with photos there were before `day`.
    pub fn days_before(&self, day: Day) -> usize {
        self.days.partition_point(|photo| photo.day < day)
    }

    /// What is, or was, fruit of this tree.
    pub fn fruit(&self) -> impl Iterator<Item = &Track> {
        self.tracks.iter().filter(|track| track.fate.counts())
    }

    pub fn fit_index(&mut self) {
        self.index = Index::new(self.fruit().map(|track| track.logs.as_slice()));
    }

    /// How large a track looks against the rest, in log size.
    pub fn level(&self, track: &Track) -> Option<f32> {
        weighted_mean(self.index.relative(&track.logs).iter().map(|size| (size.value, size.weight)))
    }

    /// A track's pace since `from`. None until the tree has grown `enough` meanwhile, in log size.
    pub fn pace(&self, track: &Track, from: Day, enough: f32) -> Option<Pace> {
        let since = &track.logs[track.logs.partition_point(|size| size.day < from)..];
        let against_the_tree = |size: &LogSize| (self.index.trend_on(size.day), size.value, size.weight);
        let points: Vec<_> = self.index.relative(since).iter().map(against_the_tree).collect();
        if points.len() < LEAST_DAYS_FOR_A_PACE || points[points.len() - 1].0 - points[0].0 < enough {
            return None;
        }
        let line = Line::fit(points.iter().copied()).filter(|line| line.spread > 0.0)?;
        let squares: f32 = points.iter().map(|&(x, y, weight)| weight * (y - line.at(x)).powi(2)).sum();
        let misfit = (squares / (points.len() - 2) as f32).sqrt().max(LEAST_MISFIT);
        Some(Pace { share: 1.0 + line.slope, error: misfit / line.spread.sqrt() })
    }
}

fn poses(days: &[PhotoDay], radius: Px) -> Vec<usize> {
    let aim = |photo: &PhotoDay| photo.view.apply(photo.frame.center());
    let mut poses = vec![0];
    for [before, after] in days.array_windows() {
        let is_rescaled = (after.view.scale() / before.view.scale() - 1.0).abs() > MOVED_SCALE;
        let is_turned = Px(distance(aim(before), aim(after))) > radius;
        poses.push(poses[poses.len() - 1] + usize::from(is_rescaled || is_turned));
    }
    poses
}
