//! A rough, robust curve of the pixels alone. Tracks are sorted against it before the model is fitted.

use crate::stats::{Line, interpolate, median, robust_mean, weighted_mean};
use measure::Day;
use std::collections::BTreeMap;

/// What one fruit's change usually differs from the rest's by, in log size.
const USUAL_ERROR: f32 = 0.04;
/// A fruit's place among the others is forgotten over this many days.
const MEMORY_DAYS: f32 = 30.0;
/// The trend is smoothed over a little more than the gap between photos, within these days.
const SMOOTHING_GAPS: f32 = 1.2;
const SMOOTHING_DAYS: (f32, f32) = (3.0, 10.0);

/// A fruit's log diameter on one day, in the view's pixels.
#[derive(Clone, Copy, Debug)]
pub(super) struct LogSize {
    pub day: Day,
    pub value: f32,
    pub weight: f32,
}

#[derive(Default)]
pub(super) struct Index {
    /// The log size that all fruit share on each day, from an arbitrary zero.
    daily: BTreeMap<Day, f32>,
    /// The same, smoothed, by day number.
    trend: Vec<(f32, f32)>,
}

impl Index {
    /// Only a fruit's change against itself counts, so the curve does not jump when other fruit comes into view.
    pub fn new<'a>(fruit: impl Iterator<Item = &'a [LogSize]>) -> Self {
        let mut days: BTreeMap<Day, Vec<(usize, LogSize)>> = BTreeMap::new();
        // Each fruit's recent size relative to the index, and the weight behind it.
        let mut levels: Vec<(f32, f32)> = Vec::new();
        for sizes in fruit {
            sizes.iter().for_each(|size| days.entry(size.day).or_default().push((levels.len(), *size)));
            levels.push((0.0, 0.0));
        }
        let mut daily = BTreeMap::new();
        for (&day, seen) in &days {
            let change = |&(fruit, size): &(usize, LogSize)| {
                let (level, evidence) = levels[fruit];
                (evidence > 0.0).then(|| (size.value - level, 1.0 / (1.0 / size.weight + 1.0 / evidence)))
            };
            let (&last_day, &last_value) = daily.last_key_value().unwrap_or((&day, &0.0));
            let value = robust_mean(seen.iter().filter_map(change), USUAL_ERROR).unwrap_or(last_value);
            let kept = (-((day - last_day) as f32) / MEMORY_DAYS).exp();
            for &(fruit, size) in seen {
                let (level, evidence) = levels[fruit];
                let blended = weighted_mean([(level, kept * evidence), (size.value - value, size.weight)]);
                levels[fruit] = (blended.unwrap_or(level), kept * evidence + size.weight);
            }
            daily.insert(day, value);
        }
        Self { trend: smoothed(&daily), daily }
    }

    pub fn on(&self, day: Day) -> Option<f32> {
        self.daily.get(&day).copied()
    }

    pub fn trend_on(&self, day: Day) -> f32 {
        if self.trend.is_empty() { 0.0 } else { interpolate(&self.trend, day.number() as f32) }
    }

    /// Sizes against the rest on the same day, which takes out growth and whatever the whole photo got wrong.
    pub fn relative(&self, sizes: &[LogSize]) -> Vec<LogSize> {
        sizes.iter().filter_map(|size| Some(LogSize { value: size.value - self.on(size.day)?, ..*size })).collect()
    }
}

/// A local straight line through each day and its neighbours.
fn smoothed(daily: &BTreeMap<Day, f32>) -> Vec<(f32, f32)> {
    let gaps = daily.keys().zip(daily.keys().skip(1)).map(|(&day, &next)| (next - day) as f32);
    let width = (SMOOTHING_GAPS * median(gaps).unwrap_or(1.0)).clamp(SMOOTHING_DAYS.0, SMOOTHING_DAYS.1);
    let reach = 3 * width.ceil() as i32;
    let smooth = |(&day, &value): (&Day, &f32)| {
        // Diameter itself is straighter in time than its logarithm.
        let near = daily.range(day - reach..=day + reach).map(|(&other, &log)| {
            let days = (other - day) as f32;
            (days, (log - value).exp(), (-0.5 * (days / width).powi(2)).exp())
        });
        let ratio = Line::fit(near).map(|line| line.at(0.0)).filter(|&ratio| ratio > 0.0);
        (day.number() as f32, value + ratio.map_or(0.0, f32::ln))
    };
    daily.iter().map(smooth).collect()
}
