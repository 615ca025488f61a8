//! Finds the shift, turn and scale between a photo and the season's view, from the pattern of fruit.

use crate::stats::median;
use measure::{Grid, Point, Rect, Similarity, distance};
use std::collections::BTreeMap;

/// A fruit as a landmark.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub center: Point,
    pub radius: f32,
    /// From 0 to 1: how surely it is a fruit that other photos show too.
    pub weight: f32,
}

#[derive(Clone, Copy)]
pub(super) struct Fit {
    pub view: Similarity,
    /// From 0 to 1: the share of the pattern that lines up.
    pub agreement: f32,
    support: f32,
}

/// With this much agreement the camera has not moved, and no search is needed.
const STEADY: f32 = 0.6;
const SEARCH_MARKS: usize = 40;
const MAX_TURN: f32 = 0.35;
const MAX_LOG_SCALE: f32 = 0.5;

struct Pattern<'a> {
    known: &'a [Mark],
    grid: Grid,
    radius: f32,
}

pub(super) fn register(seen: &[Mark], known: &[Mark], last: Similarity) -> Fit {
    let radius = median(known.iter().map(|mark| mark.radius)).unwrap_or(1.0);
    let pattern = Pattern { known, grid: Grid::new(3.0 * radius, known.iter().map(|mark| mark.center)), radius };
    let unmoved = pattern.refine(seen, last);
    if unmoved.agreement >= STEADY || seen.len().min(known.len()) < 3 {
        return unmoved;
    }
    // Any pattern fits somewhere by chance, so a wilder move has to fit better.
    let merit = |fit: &Fit| {
        let change = Similarity { dx: 0.0, dy: 0.0, ..last.inverse() }.apply([fit.view.a, fit.view.b]);
        fit.support * (1.0 - 0.6 * change[0].hypot(change[1]).ln().abs() - change[1].atan2(change[0]).abs())
    };
    let moved = pattern
        .guesses(seen, last)
        .into_iter()
        .map(|guess| pattern.refine(seen, guess))
        .max_by(|a, b| merit(a).total_cmp(&merit(b)));
    moved.filter(|moved| merit(moved) > 1.1 * unmoved.support + 0.5).unwrap_or(unmoved)
}

fn alike(a: f32, b: f32) -> f32 {
    (-0.5 * ((a / b).ln() / 0.25).powi(2)).exp()
}

impl Pattern<'_> {
    /// For each turn and scale, every pair of fruit votes for the shift that would join them.
    fn guesses(&self, seen: &[Mark], last: Similarity) -> Vec<Similarity> {
        let surest = |marks: &[Mark], count: usize| {
            let mut marks = marks.to_vec();
            marks.sort_by(|a, b| (b.weight * b.radius).total_cmp(&(a.weight * a.radius)));
            marks.truncate(count);
            marks
        };
        let (seen, known) = (surest(seen, SEARCH_MARKS), surest(self.known, (self.known.len() / 4).clamp(60, 200)));
        let extent = Rect::around(seen.iter().map(|mark| mark.center));
        let cell = (1.5 * self.radius).max(extent.long_side() * last.scale() / 60.0);
        let step = (2.0 * cell / (extent.long_side() * last.scale())).clamp(0.03, 0.08);
        let steps = |most: f32| (-(most / step) as i32..=(most / step) as i32).map(move |index| index as f32 * step);
        let mut guesses = Vec::new();
        for (log_scale, turn) in steps(MAX_LOG_SCALE).flat_map(|scale| steps(MAX_TURN).map(move |turn| (scale, turn))) {
            let turned = Similarity::new(last.scale() * log_scale.exp(), last.turn() + turn, [0.0; 2]);
            let mut votes: BTreeMap<[i32; 2], f32> = BTreeMap::new();
            for mark in &seen {
                let (at, radius) = (turned.apply(mark.center), mark.radius * turned.scale());
                for other in known.iter().filter(|other| (0.7..1.45).contains(&(radius / other.radius))) {
                    *votes
                        .entry([0, 1].map(|axis| ((other.center[axis] - at[axis]) / cell).floor() as i32))
                        .or_default() += mark.weight * other.weight;
                }
            }
            // A shift near a cell's edge splits its votes, so count two by two cells around the fuller ones.
            let most = votes.values().copied().fold(0.0, f32::max);
            let corners = votes
                .iter()
                .filter(|(_, votes)| **votes > 0.6 * most)
                .flat_map(|(&[x, y], _)| [[x, y], [x + 1, y], [x, y + 1], [x + 1, y + 1]]);
            let around = |[x, y]: [i32; 2]| {
                (
                    [[x - 1, y - 1], [x, y - 1], [x - 1, y], [x, y]]
                        .iter()
                        .filter_map(|key| votes.get(key))
                        .sum::<f32>(),
                    [x, y],
                )
            };
            if let Some((votes, [x, y])) = corners.map(around).max_by(|a, b| a.0.total_cmp(&b.0)) {
                guesses.push((
                    votes * (1.0 - 0.4 * log_scale.abs() - 0.6 * turn.abs()),
                    Similarity { dx: x as f32 * cell, dy: y as f32 * cell, ..turned },
                ));
            }
        }
        guesses.sort_by(|a, b| b.0.total_cmp(&a.0));
        guesses.into_iter().take(30).map(|guess| guess.1).collect()
    }

    /// Each seen fruit with its likeliest known one, and how well they agree within `tolerance`.
    fn pairs(&self, seen: &[Mark], view: Similarity, tolerance: f32) -> Vec<(Point, Point, f32)> {
        let pair = |mark: &Mark| {
            let (at, radius) = (view.apply(mark.center), mark.radius * view.scale());
            let agreement = |other: &Mark| {
                mark.weight
                    * other.weight
                    * alike(radius, other.radius)
                    * (-0.5 * (distance(at, other.center) / tolerance).powi(2)).exp()
            };
            let near = self
                .grid
                .near(at, 2.5 * tolerance)
                .map(|index| (mark.center, self.known[index].center, agreement(&self.known[index])));
            near.max_by(|a, b| a.2.total_cmp(&b.2))
        };
        seen.iter().filter_map(pair).filter(|pair| pair.2 > 0.01).collect()
    }

    fn refine(&self, seen: &[Mark], mut view: Similarity) -> Fit {
        for tolerance in [1.2, 1.0, 0.8, 0.6] {
            let pairs = self.pairs(seen, view, tolerance * self.radius);
            let plausible = |fitted: &Similarity| pairs.len() >= 4 && (fitted.scale() / view.scale()).ln().abs() < 0.15;
            view = Similarity::fit(&pairs).filter(plausible).unwrap_or(view);
        }
        let support: f32 = self.pairs(seen, view, 0.7 * self.radius).iter().map(|pair| pair.2).sum();
        let total = |marks: &[Mark]| marks.iter().map(|mark| mark.weight).sum::<f32>();
        Fit { view, support, agreement: support / total(seen).min(total(self.known)).max(0.1) }
    }
}
