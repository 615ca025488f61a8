//! The default tracker. It keeps the paper's three layers, distance, size and contour, but as
//! likelihoods against each track's running estimate, scaled to the fruit and to how much of it shows.

use super::assign::{Link, best_links};
use super::register::{Mark, register};
use super::{Sighting, new_number, size_weight};
use crate::stats::{median, robust_mean};
use measure::{FruitId, Grid, Point, Similarity, distance};
use serde::{Deserialize, Serialize};

/// Distances are in the fruit's radii.
const MAX_REACH: f32 = 3.0;
/// The first pass allows this much scatter, and measures what the second should allow.
const LOOSE_SCATTER: f32 = 0.6;
const LEAST_SCATTER: f32 = 0.15;
const SAG_PER_ROOT_DAY: f32 = 0.05;
/// The negative log likelihood at which a sighting is rather a fruit not seen before.
const NEW_FRUIT_COST: f32 = 6.0;
/// A track with fewer sightings may be a false detection, and is forgotten after FORGET_AFTER photos.
const ESTABLISHED: u32 = 3;
const FORGET_AFTER: u32 = 12;
/// Less agreement than this, with plenty of fruit on both sides, is another view altogether.
const LEAST_AGREEMENT: f32 = 0.2;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tracks {
    tracks: Vec<Track>,
    view: Similarity,
    last_day: f64,
    /// The block's recent growth, in log radius a day.
    growth_rate: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Track {
    number: FruitId,
    center: Point,
    /// Grows with the block while the fruit is hidden.
    log_radius: f32,
    stretch: Point,
    /// The weight of the sightings behind `log_radius` and `stretch`.
    evidence: f32,
    sightings: u32,
    missed: u32,
    /// A running share of the photos that show it.
    presence: f32,
    last_day: f64,
}

/// What is expected of one photo's links.
struct Expectation {
    day: f64,
    growth: f32,
    growth_doubt: f32,
    scatter: f32,
}

impl Track {
    /// Heavy-tailed in each layer, so that one bad outline does not break a link on its own.
    fn cost(&self, seen: &Sighting, center: Point, expected: &Expectation) -> f32 {
        let (radius, unseen_days) = (self.log_radius.exp(), (expected.day - self.last_day) as f32);
        let hidden = 1.0 - seen.visible;
        let surprise = |off: f32, usual: f32| 3.0 * (1.0 + (off / usual).powi(2) / 4.0).ln();

        let scatter =
            (expected.scatter.powi(2) + SAG_PER_ROOT_DAY.powi(2) * unseen_days.min(60.0) + (0.25 * hidden).powi(2))
                .sqrt();
        let place = surprise(distance(seen.center, center) / radius, scatter) + 2.0 * (scatter / LOOSE_SCATTER).ln();

        let outline_doubt = (1.0 / size_weight(seen.visible) + 1.0 / self.evidence).sqrt();
        let size = surprise(
            seen.radius.ln() - self.log_radius - expected.growth,
            (0.04 * outline_doubt).hypot(expected.growth_doubt),
        );
        let contour = surprise(distance(seen.shape.stretch, self.stretch), 0.08 * outline_doubt);
        place + 0.8 * size + 0.5 * contour - 0.7 * self.presence.max(0.03).ln()
    }

    fn update(&mut self, seen: &Sighting, day: f64) {
        let weight = size_weight(seen.visible);
        // Old evidence fades, since each fruit grows and turns in its own way.
        self.evidence = self.evidence.min(4.0) / (1.0 + 0.1 * (day - self.last_day) as f32) + weight;
        let toward = |old: f32, new: f32, share: f32| old + share * (new - old);
        self.log_radius = toward(self.log_radius, seen.radius.ln(), weight / self.evidence);
        self.stretch = [0, 1].map(|axis| toward(self.stretch[axis], seen.shape.stretch[axis], weight / self.evidence));
        let follow = (0.3 + 0.08 * (day - self.last_day) as f32).min(0.8).max(1.0 / (self.sightings + 1) as f32);
        self.center = [0, 1].map(|axis| toward(self.center[axis], seen.center[axis], follow));
        self.presence += 0.25;
        (self.sightings, self.missed, self.last_day) = (self.sightings + 1, 0, day);
    }
}

fn in_view(sightings: &[Sighting], view: Similarity) -> Vec<Sighting> {
    let twice_turned = Similarity::new(1.0, 2.0 * view.turn(), [0.0; 2]);
    let moved = |seen: &Sighting| {
        let mut shape = seen.shape;
        shape.stretch = twice_turned.apply(shape.stretch);
        Sighting { center: view.apply(seen.center), radius: seen.radius * view.scale(), shape, ..*seen }
    };
    sightings.iter().map(moved).collect()
}

impl Tracks {
    /// None, with nothing changed, if the photo shows some other view.
    pub fn step(
        &mut self,
        day: f64,
        sightings: &[Sighting],
        next_fruit: &mut FruitId,
    ) -> Option<(Similarity, Vec<FruitId>)> {
        let elapsed = if self.tracks.is_empty() { 0.0 } else { (day - self.last_day) as f32 };
        let mut expected = Expectation {
            day,
            growth: self.growth_rate * elapsed.min(20.0),
            growth_doubt: 0.05 + 0.005 * elapsed,
            scatter: LOOSE_SCATTER,
        };
        let rough = self.register(sightings, expected.growth)?;
        let mut centers: Vec<Point> = self.tracks.iter().map(|track| track.center).collect();
        let links = self.link(&in_view(sightings, rough), &centers, &expected);

        self.view = self.settled_view(sightings, &links, rough);
        let seen = in_view(sightings, self.view);
        let scatter = self.follow_branches(&seen, &links, &mut centers);
        if links.len() >= 4 {
            expected = Expectation { day, growth: self.growth(&seen, &links), growth_doubt: 0.015, scatter };
        }
        let links = self.link(&seen, &centers, &expected);

        let growth = if links.len() >= 3 { self.growth(&seen, &links) } else { 0.0 };
        self.growth_rate = ((10.0 * self.growth_rate + growth) / (10.0 + elapsed)).clamp(0.0, 0.03);
        self.last_day = day;
        for (track, center) in self.tracks.iter_mut().zip(centers) {
            track.center =
                [0, 1].map(|axis| track.center[axis] + (0.06 * elapsed).min(0.6) * (center[axis] - track.center[axis]));
            (track.log_radius, track.missed, track.presence) =
                (track.log_radius + growth, track.missed + 1, 0.75 * track.presence);
        }
        let mut numbers = vec![FruitId::default(); seen.len()];
        for link in links {
            self.tracks[link.track].update(&seen[link.sighting], day);
            numbers[link.sighting] = self.tracks[link.track].number;
        }
        // A track earns more patience with each sighting; so false ones cannot pile up over a season.
        self.tracks.retain(|track| {
            track.missed < FORGET_AFTER
                || (track.sightings >= ESTABLISHED && track.missed < FORGET_AFTER * track.sightings)
        });
        for (number, new) in numbers.iter_mut().zip(&seen).filter(|(number, _)| **number == FruitId::default()) {
            *number = new_number(next_fruit);
            self.tracks.push(Track {
                number: *number,
                center: new.center,
                log_radius: new.radius.ln(),
                stretch: new.shape.stretch,
                evidence: size_weight(new.visible),
                sightings: 1,
                missed: 0,
                presence: 0.5 * new.score,
                last_day: day,
            });
        }
        Some((self.view, numbers))
    }

    fn register(&self, sightings: &[Sighting], growth: f32) -> Option<Similarity> {
        let surest = self.tracks.iter().map(|track| track.presence).fold(1e-3, f32::max);
        let known = self.tracks.iter().map(|track| Mark {
            center: track.center,
            radius: (track.log_radius + growth).exp(),
            weight: track.presence / surest,
        });
        let known: Vec<Mark> = known.filter(|mark| mark.weight > 0.1).collect();
        let seen: Vec<Mark> = sightings
            .iter()
            .map(|seen| Mark { center: seen.center, radius: seen.radius, weight: seen.score * seen.visible.sqrt() })
            .collect();
        let fit = register(&seen, &known, self.view);
        let plenty = seen.len() >= 10 && self.tracks.iter().filter(|track| track.presence > 0.6).count() >= 10;
        (fit.agreement >= LEAST_AGREEMENT || !plenty).then_some(fit.view)
    }

    fn link(&self, seen: &[Sighting], centers: &[Point], expected: &Expectation) -> Vec<Link> {
        let grid =
            Grid::new(MAX_REACH * median(seen.iter().map(|seen| seen.radius)).unwrap_or(1.0), centers.iter().copied());
        let mut links = Vec::new();
        for (sighting, one) in seen.iter().enumerate() {
            let reach = MAX_REACH * one.radius;
            let near = grid.near(one.center, reach).filter(|&track| distance(centers[track], one.center) < reach);
            let scored = near.map(|track| Link {
                sighting,
                track,
                gain: NEW_FRUIT_COST - self.tracks[track].cost(one, centers[track], expected),
            });
            links.extend(scored.filter(|link| link.gain > 0.0));
        }
        best_links(&links, seen.len(), self.tracks.len())
    }

    /// The view that fits the links. Turn and scale stay as they were unless they clearly changed,
    /// so that wind and sag cannot add up to false growth under a fixed camera.
    fn settled_view(&self, sightings: &[Sighting], links: &[Link], rough: Similarity) -> Similarity {
        let pair = |link: &Link| (sightings[link.sighting].center, self.tracks[link.track].center, link.gain.powi(2));
        let pairs: Vec<_> = links.iter().map(pair).collect();
        let Some(fitted) = Similarity::fit(&pairs).filter(|_| pairs.len() >= 4) else { return rough };
        let middle = [0, 1]
            .map(|axis| crate::stats::weighted_mean(pairs.iter().map(|pair| (pair.0[axis], pair.2))).unwrap_or(0.0));
        let residual = median(pairs.iter().map(|pair| distance(fitted.apply(pair.0), pair.1))).unwrap_or(0.0);
        let lever = pairs.iter().map(|pair| distance(pair.0, middle).powi(2)).sum::<f32>().sqrt();
        let change = distance([fitted.a, fitted.b], [self.view.a, self.view.b]);
        if change > (3.0 * residual / lever).max(0.006 * fitted.scale()) {
            fitted
        } else {
            self.view.pinned(middle, fitted.apply(middle))
        }
    }

    /// Moves each expected centre as its linked neighbours moved: fruit on one branch sways and sags
    /// together. Returns the scatter that is left.
    fn follow_branches(&self, seen: &[Sighting], links: &[Link], centers: &mut [Point]) -> f32 {
        let reach = 5.0 * median(seen.iter().map(|seen| seen.radius)).unwrap_or(1.0);
        let grid = Grid::new(reach, links.iter().map(|link| self.tracks[link.track].center));
        for (index, center) in centers.iter_mut().enumerate() {
            let (mut shift, mut total) = ([0.0; 2], 0.7);
            for link in grid.near(*center, 2.0 * reach).map(|link| &links[link]).filter(|link| link.track != index) {
                let from = self.tracks[link.track].center;
                let weight = (link.gain / NEW_FRUIT_COST).min(1.0) * (-(distance(from, *center) / reach).powi(2)).exp();
                shift = [0, 1].map(|axis| shift[axis] + weight * (seen[link.sighting].center[axis] - from[axis]));
                total += weight;
            }
            *center = [0, 1].map(|axis| center[axis] + shift[axis] / total);
        }
        let left = median(
            links
                .iter()
                .map(|link| distance(seen[link.sighting].center, centers[link.track]) / seen[link.sighting].radius),
        );
        left.unwrap_or(LOOSE_SCATTER).clamp(LEAST_SCATTER, LOOSE_SCATTER)
    }

    fn growth(&self, seen: &[Sighting], links: &[Link]) -> f32 {
        let change = |link: &Link| {
            let (seen, track) = (&seen[link.sighting], &self.tracks[link.track]);
            (seen.radius.ln() - track.log_radius, 1.0 / (1.0 / size_weight(seen.visible) + 1.0 / track.evidence))
        };
        robust_mean(links.iter().map(change), 0.05).unwrap_or(0.0)
    }
}
