//! Finds the shift, turn and scale between a photo and the season's view, from the pattern of fruit.

use super::sighting::typical_radius;
use super::tuning::{Radii, link, view};
use measure::{Grid, Point, Px, Rect, Similarity, distance};
use std::collections::BTreeMap;

/// A fruit, as a fixed point.
#[derive(Clone, Copy)]
pub(super) struct Landmark {
    pub center: Point,
    pub radius: Px,
    /// From 0 to 1: how surely it is a fruit that other photos show too.
    pub weight: f32,
}

#[derive(Clone, Copy)]
pub(super) struct Fit {
    pub view: Similarity,
    /// What the view would be if the camera had not moved.
    pub unmoved: Similarity,
    /// From 0 to 1: the share of the pattern that lines up.
    pub agreement: f32,
    /// How many fruit line up, each counted by its weight.
    support: f32,
}

/// Whether to look for a camera that has moved, which takes a hundred times as long as finding that it has not.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Search {
    InPlace,
    Everywhere,
}

/// The views that a photo can have if only the picture's size, aspect or orientation has changed since the
/// last one. The likeliest is first.
pub(super) fn reframings(last_view: Similarity, last_frame: Rect, frame: Rect) -> Vec<Similarity> {
    const UPRIGHT: [Point; 2] = [[1.0, 0.0], [-1.0, 0.0]];
    const SIDEWAYS: [Point; 2] = [[0.0, 1.0], [0.0, -1.0]];
    let short_side = |frame: Rect| frame.width().min(frame.height());
    let is_wide = |frame: Rect| frame.width() > frame.height();
    let is_square = |frame: Rect| frame.width() == frame.height();
    // Another aspect cuts either the short sides or the long ones, and a crop changes no scale.
    let mut scales = vec![last_frame.long_side() / frame.long_side(), short_side(last_frame) / short_side(frame), 1.0];
    scales.dedup();
    let mut turns = UPRIGHT.to_vec();
    if is_wide(frame) != is_wide(last_frame) || is_square(frame) {
        turns.extend(SIDEWAYS);
    }
    let middle = last_view.apply(last_frame.center());
    let turned = Similarity { dx: 0.0, dy: 0.0, ..last_view };
    let mut views = Vec::new();
    for [cos, sin] in turns {
        for scale in &scales {
            let [a, b] = turned.apply([scale * cos, scale * sin]);
            views.push(Similarity { a, b, ..turned }.pinned(frame.center(), middle));
        }
    }
    if frame == last_frame {
        // Exactly, without the rounding of the way through the middle.
        views[0] = last_view;
    }
    views
}

impl Fit {
    /// Its support, less a share for how wild a move it is.
    fn merit(&self) -> f32 {
        let [a, b] = Similarity { dx: 0.0, dy: 0.0, ..self.unmoved.inverse() }.apply([self.view.a, self.view.b]);
        let change = Similarity { a, b, dx: 0.0, dy: 0.0 };
        self.support * (1.0 - view::ZOOM_PENALTY * change.scale().ln().abs() - view::TURN_PENALTY * change.turn().abs())
    }

    /// Keeps this fit unless the other is clearly better.
    fn or_better(self, other: Self, to_beat: f32) -> Self {
        if other.merit() > view::MOVE_FACTOR * to_beat + view::MOVE_MARGIN { other } else { self }
    }
}

/// The first fit, unless a later one is clearly better.
fn best_of(fits: impl Iterator<Item = Fit>) -> Option<Fit> {
    fits.reduce(|best, other| best.or_better(other, best.merit()))
}

fn surest(marks: &[Landmark], count: usize) -> Vec<Landmark> {
    let worth = |mark: &Landmark| mark.weight * mark.radius.0;
    let mut marks = marks.to_vec();
    marks.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
    marks.truncate(count);
    marks
}

fn gaussian(miss: f32, error: f32) -> f32 {
    (-0.5 * (miss / error).powi(2)).exp()
}

/// A photo's fruit, in its pixels, against the known fruit, in the view.
pub(super) struct Pattern {
    seen: Vec<Landmark>,
    known: Vec<Landmark>,
    grid: Grid,
    radius: Px,
}

impl Pattern {
    pub fn new(seen: Vec<Landmark>, known: Vec<Landmark>) -> Self {
        let radius = typical_radius(known.iter().map(|mark| mark.radius));
        let grid = Grid::new(link::REACH.of(radius).0, known.iter().map(|mark| mark.center));
        Self { seen, known, grid, radius }
    }

    /// `reframings` holds one view at least.
    pub fn register(&self, reframings: &[Similarity], search: Search) -> Fit {
        let likeliest = self.refine(reframings[0], reframings[0]);
        if likeliest.agreement >= view::STEADY_AGREEMENT {
            return likeliest;
        }
        let in_place: Vec<Fit> = reframings.iter().map(|&unmoved| self.refine(unmoved, unmoved)).collect();
        let best = best_of(in_place.iter().copied()).unwrap_or(likeliest);
        let too_few = self.seen.len().min(self.known.len()) < view::LEAST_LANDMARKS;
        if best.agreement >= view::STEADY_AGREEMENT || too_few || search == Search::InPlace {
            return best;
        }
        best_of(in_place.into_iter().map(|unmoved| self.search_around(unmoved))).unwrap_or(best)
    }

    fn search_around(&self, in_place: Fit) -> Fit {
        let fits = self.guesses(in_place.unmoved).into_iter().map(|guess| self.refine(guess, in_place.unmoved));
        let moved = fits.max_by(|a, b| a.merit().total_cmp(&b.merit()));
        moved.map_or(in_place, |moved| in_place.or_better(moved, in_place.support))
    }

    /// The best shift for each turn and scale, best first.
    fn guesses(&self, unmoved: Similarity) -> Vec<Similarity> {
        let seen = surest(&self.seen, view::SEEN_LANDMARKS);
        let known_count = (view::KNOWN_SHARE * self.known.len() as f32) as usize;
        let known =
            surest(&self.known, known_count.clamp(*view::KNOWN_LANDMARKS.start(), *view::KNOWN_LANDMARKS.end()));
        let extent = Rect::around(seen.iter().map(|mark| mark.center)).long_side() * unmoved.scale();
        let cell = view::CELL.of(self.radius).0.max(extent / view::MOST_CELLS);
        let step = (2.0 * cell / extent).clamp(*view::STEP.start(), *view::STEP.end());
        let steps = |most: f32| (-(most / step) as i32..=(most / step) as i32).map(move |index| index as f32 * step);
        let mut guesses = Vec::new();
        for zoom in steps(view::MOST_ZOOM) {
            for turn in steps(view::MOST_TURN) {
                let turned = Similarity::new(unmoved.scale() * zoom.exp(), unmoved.turn() + turn, [0.0; 2]);
                let Some((votes, [dx, dy])) = best_shift(&seen, &known, turned, cell) else { continue };
                let kept = 1.0 - view::GUESS_ZOOM_PENALTY * zoom.abs() - view::GUESS_TURN_PENALTY * turn.abs();
                guesses.push((votes * kept, Similarity { dx, dy, ..turned }));
            }
        }
        guesses.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        guesses.into_iter().take(view::GUESSES).map(|(_, guess)| guess).collect()
    }

    /// Each seen fruit with its likeliest known one, and how well they agree.
    fn pairs(&self, view: Similarity, tolerance: Radii) -> Vec<(Point, Point, f32)> {
        let Px(tolerance) = tolerance.of(self.radius);
        let mut pairs = Vec::new();
        for mark in &self.seen {
            let at = view.apply(mark.center);
            let radius = mark.radius * view.scale();
            let pair_with = |other: &Landmark| {
                let in_size = gaussian((radius / other.radius).ln(), view::SIZE_ERROR);
                let in_place = gaussian(distance(at, other.center), tolerance);
                (mark.center, other.center, mark.weight * other.weight * in_size * in_place)
            };
            let near = self.grid.near(at, view::PAIR_REACH * tolerance).map(|index| pair_with(&self.known[index]));
            let likeliest = near.max_by(|(.., a), (.., b)| a.total_cmp(b));
            pairs.extend(likeliest.filter(|&(.., agreement)| agreement > view::LEAST_PAIR_AGREEMENT));
        }
        pairs
    }

    fn refine(&self, guess: Similarity, unmoved: Similarity) -> Fit {
        let mut view = guess;
        for tolerance in view::TOLERANCES {
            let pairs = self.pairs(view, tolerance);
            if pairs.len() >= link::LINKS_TO_MEASURE
                && let Some(fitted) = Similarity::fit(&pairs)
                && (fitted.scale() / view.scale()).ln().abs() < view::MOST_REFINED_ZOOM
            {
                view = fitted;
            }
        }
        let support: f32 = self.pairs(view, view::SCORING_TOLERANCE).iter().map(|&(.., agreement)| agreement).sum();
        let total = |marks: &[Landmark]| marks.iter().map(|mark| mark.weight).sum::<f32>();
        let most_support = total(&self.seen).min(total(&self.known)).max(view::LANDMARK_PRESENCE);
        Fit { view, unmoved, support, agreement: support / most_support }
    }
}

/// Every pair of fruit votes for the shift that would join them. Returns the winner's votes, and the shift.
fn best_shift(seen: &[Landmark], known: &[Landmark], turned: Similarity, cell: f32) -> Option<(f32, Point)> {
    let mut votes: BTreeMap<[i32; 2], f32> = BTreeMap::new();
    for mark in seen {
        let at = turned.apply(mark.center);
        let radius = mark.radius * turned.scale();
        for other in known.iter().filter(|other| view::SIZE_RATIOS.contains(&(radius / other.radius))) {
            let shift = [0, 1].map(|axis| ((other.center[axis] - at[axis]) / cell).floor() as i32);
            *votes.entry(shift).or_default() += mark.weight * other.weight;
        }
    }
    // A shift near a cell's edge splits its votes, so count the four cells at each corner of the fuller ones.
    let most = votes.values().copied().fold(0.0, f32::max);
    let fuller = votes.iter().filter(|(_, votes)| **votes > view::FULL_CELL * most);
    let corners = fuller.flat_map(|(&[x, y], _)| [[x, y], [x + 1, y], [x, y + 1], [x + 1, y + 1]]);
    let count_at = |[x, y]: [i32; 2]| {
        let cells = [[x - 1, y - 1], [x, y - 1], [x - 1, y], [x, y]];
        let count: f32 = cells.iter().filter_map(|cell| votes.get(cell)).sum();
        (count, [x as f32 * cell, y as f32 * cell])
    };
    corners.map(count_at).max_by(|(a, _), (b, _)| a.total_cmp(b))
}
