use crate::stats::{Line, robust_mean, weighted_mean};
use measure::Day;
use std::collections::BTreeMap;

const USUAL_ERROR: f32 = 0.04;

/// The log size that all fruit share on each day, given each fruit's (day, log size, weight).
/// Only a fruit's change against itself counts, so the curve does not jump when other fruit comes into view.
pub fn shared_growth(fruit: &[&[(Day, f32, f32)]]) -> BTreeMap<Day, f32> {
    let mut days: BTreeMap<Day, Vec<(usize, f32, f32)>> = BTreeMap::new();
    for (which, points) in fruit.iter().enumerate() {
        points.iter().for_each(|&(day, log, weight)| days.entry(day).or_default().push((which, log, weight)));
    }
    // Each fruit's recent size relative to the index, and the weight behind it.
    let mut levels = vec![(0.0f32, 0.0f32); fruit.len()];
    let (mut index, mut previous) = (BTreeMap::new(), None);
    for (&day, seen) in &days {
        let known = seen.iter().filter(|seen| levels[seen.0].1 > 0.0);
        let changes =
            known.map(|&(which, log, weight)| (log - levels[which].0, 1.0 / (1.0 / weight + 1.0 / levels[which].1)));
        let (last_day, last_value) = previous.unwrap_or((day, 0.0));
        let value = robust_mean(changes, USUAL_ERROR).unwrap_or(last_value);
        let kept = (-((day - last_day) as f32) / 30.0).exp();
        for &(which, log, weight) in seen {
            let (level, evidence) = levels[which];
            levels[which] = (
                weighted_mean([(level, kept * evidence), (log - value, weight)]).unwrap_or(level),
                kept * evidence + weight,
            );
        }
        index.insert(day, value);
        previous = Some((day, value));
    }
    index
}

/// A local straight line through each day and its neighbours; wider where photos are sparse.
pub(super) fn smoothed(index: &BTreeMap<Day, f32>) -> Vec<(f32, f32)> {
    let days: Vec<Day> = index.keys().copied().collect();
    let usual_gap = crate::stats::median(days.windows(2).map(|pair| (pair[1] - pair[0]) as f32)).unwrap_or(1.0);
    let width = (1.2 * usual_gap).clamp(3.0, 10.0);
    let smooth = |(&day, &value): (&Day, &f32)| {
        // Diameter itself is straighter in time than its logarithm.
        let near = index.range(day - 30..=day + 30).map(|(&other, &log)| ((other - day) as f32, (log - value).exp()));
        let line = Line::fit(near.map(|(x, size)| (x, size, (-0.5 * (x / width).powi(2)).exp())));
        (day.number() as f32, value + line.map_or(0.0, |line| line.at(0.0).max(0.5).ln()))
    };
    index.iter().map(smooth).collect()
}
