//! The default tracker: registers a photo to the view, then links all of its fruit together.

use super::assign::{Link, best_links};
use super::fruit::{Expectation, Track};
use super::register::{Fit, Landmark, Pattern, Search, reframings};
use super::sighting::{Observation, Sighting, size_weight, typical_radius};
use super::tuning::{Days, PerDay, Radii, branch, growth, link, view};
use crate::stats::{mean, median, robust_mean, weighted_mean};
use jiff::Timestamp;
use measure::{FruitId, Grid, Point, Px, Rect, Similarity, distance};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Tracks {
    tracks: Vec<Track>,
    last_number: FruitId,
    /// The last photo's frame, its time, and how it lay in the view.
    frame: Rect,
    taken: Timestamp,
    view: Similarity,
    /// The block's recent growth in log size.
    growth_rate: PerDay,
}

/// How a photo would be linked. Nothing changes until it is accepted.
pub(super) struct Match {
    pub view: Similarity,
    /// False if the photo has plenty of fruit, and its pattern is another.
    pub fits: bool,
    /// The share of its pattern that lines up, and its links' mean gain.
    pub agreement: f32,
    pub mean_gain: f32,
    /// How many tracked fruit it shows, and their share of those that it should show.
    pub found_again: usize,
    pub found_share: f32,
    /// The sightings in the view, and where each track was expected.
    seen: Vec<Sighting>,
    centers: Vec<Point>,
    links: Vec<Link>,
}

impl Tracks {
    /// No tracks yet, in a view that is this photo's pixels.
    pub fn in_view_of(photo: &Observation) -> Self {
        Self {
            tracks: Vec::new(),
            last_number: FruitId::default(),
            frame: photo.frame,
            taken: photo.taken,
            view: Similarity::default(),
            growth_rate: PerDay(0.0),
        }
    }

    pub fn last_number(&self) -> FruitId {
        self.last_number
    }

    pub fn compare(&self, photo: &Observation, search: Search) -> Match {
        let elapsed = Days::between(self.taken, photo.taken).at_most(growth::LONGEST_CARRIED);
        let as_before = self.compare_grown(photo, search, self.growth_rate.over(elapsed));
        let Some(spurt) = self.unforeseen_growth(photo, elapsed) else { return as_before };
        let grown = self.compare_grown(photo, Search::InPlace, spurt);
        if grown.found_again > as_before.found_again { grown } else { as_before }
    }

    /// Before any rate is known, fruitlets can grow so much between two photos that it looks like a zoom.
    fn unforeseen_growth(&self, photo: &Observation, elapsed: Days) -> Option<f32> {
        let before = crate::stats::median(self.tracks.iter().map(|track| track.log_radius))?;
        let now = typical_radius(photo.sightings.iter().map(|seen| seen.radius)) * self.view.scale();
        let spurt = (now.0.ln() - before).min(growth::FASTEST.over(elapsed));
        (self.growth_rate.0 == 0.0 && spurt > growth::MISTAKEN_FOR_ZOOM).then_some(spurt)
    }

    /// A first, loose pass measures the view, the wind and the growth. A second links by them.
    fn compare_grown(&self, photo: &Observation, search: Search, growth: f32) -> Match {
        let elapsed = Days::between(self.taken, photo.taken);
        let mut expected = Expectation {
            taken: photo.taken,
            growth,
            growth_error: link::GUESSED_GROWTH_ERROR + link::GUESSED_GROWTH_DRIFT.over(elapsed),
            scatter: link::LOOSE_SCATTER,
        };
        let rough = self.register(photo, expected.growth, search);
        let last_centers: Vec<Point> = self.tracks.iter().map(|track| track.center).collect();
        let loose_links = self.link(&in_view(photo, rough.view), &last_centers, &expected);

        let view = self.settled_view(&photo.sightings, &loose_links, &rough);
        let seen = in_view(photo, view);
        let centers = self.follow_branches(&seen, &loose_links);
        if loose_links.len() >= link::LINKS_TO_MEASURE {
            expected.growth = self.growth(&seen, &loose_links);
            expected.growth_error = link::MEASURED_GROWTH_ERROR;
            expected.scatter = scatter(&seen, &centers, &loose_links);
        }
        let links = self.link(&seen, &centers, &expected);
        let found_again = self.fruit_links(&links).count();
        let found_share = self.found_share(&links, photo.frame, view);
        let mean_gain = mean(links.iter().map(|link| link.gain)).unwrap_or(0.0);
        let fits = self.fits(photo, &rough);
        Match { view, fits, agreement: rough.agreement, mean_gain, found_again, found_share, seen, centers, links }
    }

    /// Returns a number for each sighting.
    pub fn accept(&mut self, photo: &Observation, Match { view, seen, centers, links, .. }: Match) -> Vec<FruitId> {
        let elapsed = Days::between(self.taken, photo.taken);
        let is_measured = self.fruit_links(&links).count() >= growth::LEAST_LINKS;
        let grown = if is_measured { self.growth(&seen, &links) } else { 0.0 };
        let rate = (self.growth_rate.over(growth::RATE_MEMORY) + grown) / (growth::RATE_MEMORY.0 + elapsed.0);
        self.growth_rate = PerDay(rate.clamp(0.0, growth::FASTEST.0));
        self.frame = photo.frame;
        self.taken = photo.taken;
        self.view = view;

        let lasting_share = branch::LASTING.over(elapsed).min(branch::MOST_LASTING);
        for (track, center) in self.tracks.iter_mut().zip(centers) {
            track.advance(center, lasting_share, grown);
        }
        let mut known = vec![None; seen.len()];
        for link in links {
            let track = &mut self.tracks[link.track];
            track.update(&seen[link.sighting], photo.taken);
            known[link.sighting] = Some(track.number);
        }
        self.tracks.retain(|track| !track.is_forgotten());
        seen.iter().zip(known).map(|(seen, number)| number.unwrap_or_else(|| self.begin_track(seen))).collect()
    }

    fn begin_track(&mut self, seen: &Sighting) -> FruitId {
        self.last_number = self.last_number.next();
        self.tracks.push(Track::new(self.last_number, seen, self.taken));
        self.last_number
    }

    /// How much each established fruit of the last photo has grown since `mark_sizes`, in log size.
    pub fn growth_since_mark(&self) -> Vec<f32> {
        let telling = |track: &&Track| track.is_in_last_photo() && track.is_established() && !track.is_ball();
        self.tracks.iter().filter(telling).map(|track| track.log_radius - track.marked_log_radius).collect()
    }

    pub fn mark_sizes(&mut self) {
        for track in &mut self.tracks {
            track.marked_log_radius = track.log_radius;
        }
    }

    /// From now on, no photo is expected to show what the last one did not.
    pub fn give_up_on_missing(&mut self) {
        for track in self.tracks.iter_mut().filter(|track| !track.is_in_last_photo()) {
            track.presence = 0.0;
        }
    }

    fn register(&self, photo: &Observation, growth: f32, search: Search) -> Fit {
        let surest = self.tracks.iter().map(|track| track.presence).fold(f32::MIN_POSITIVE, f32::max);
        let known = self.tracks.iter().map(|track| Landmark {
            center: track.center,
            radius: Px(track.grown_by(growth).exp()),
            weight: track.presence / surest,
        });
        let known = known.filter(|mark| mark.weight > view::LANDMARK_PRESENCE).collect();
        let seen = photo.sightings.iter().map(|seen| Landmark {
            center: seen.center,
            radius: seen.radius,
            weight: seen.score * seen.visible.sqrt(),
        });
        Pattern::new(seen.collect(), known).register(&reframings(self.view, self.frame, photo.frame), search)
    }

    fn fits(&self, photo: &Observation, fit: &Fit) -> bool {
        let steady_tracks = self.tracks.iter().filter(|track| track.presence > view::STEADY_PRESENCE).count();
        let can_tell = photo.sightings.len().min(steady_tracks) >= view::PLENTY_OF_FRUIT;
        fit.agreement >= view::LEAST_AGREEMENT || !can_tell
    }

    fn link(&self, seen: &[Sighting], centers: &[Point], expected: &Expectation) -> Vec<Link> {
        let usual_reach = link::REACH.of(typical_radius(seen.iter().map(|seen| seen.radius)));
        let grid = Grid::new(usual_reach.0, centers.iter().copied());
        let mut links = Vec::new();
        for (sighting, one) in seen.iter().enumerate() {
            let Px(reach) = link::REACH.of(one.radius);
            for track in grid.near(one.center, reach).filter(|&track| distance(centers[track], one.center) < reach) {
                let gain = link::NEW_FRUIT_COST - self.tracks[track].cost(one, centers[track], expected);
                if gain > 0.0 {
                    links.push(Link { sighting, track, gain });
                }
            }
        }
        best_links(&links, seen.len(), self.tracks.len())
    }

    fn fruit_links<'a>(&'a self, links: &'a [Link]) -> impl Iterator<Item = &'a Link> {
        links.iter().filter(|link| !self.tracks[link.track].is_ball())
    }

    /// Each fruit counts by its presence, and only if it lies in the frame.
    fn found_share(&self, links: &[Link], frame: Rect, view: Similarity) -> f32 {
        let to_photo = view.inverse();
        let in_frame = |track: &&Track| !track.is_ball() && frame.contains(to_photo.apply(track.center));
        let expected: f32 = self.tracks.iter().filter(in_frame).map(|track| track.presence).sum();
        let found: f32 = self.fruit_links(links).map(|link| self.tracks[link.track].presence).sum();
        if expected > 0.0 { found / expected } else { 0.0 }
    }

    /// The view that fits the links. Turn and scale stay as they were unless they clearly changed.
    fn settled_view(&self, sightings: &[Sighting], links: &[Link], rough: &Fit) -> Similarity {
        let pair = |link: &Link| (sightings[link.sighting].center, self.tracks[link.track].center, link.gain.powi(2));
        let pairs: Vec<_> = links.iter().map(pair).collect();
        let Some(fitted) = Similarity::fit(&pairs).filter(|_| pairs.len() >= link::LINKS_TO_MEASURE) else {
            return rough.view;
        };
        let mean_along = |axis: usize| weighted_mean(pairs.iter().map(|&(from, _, weight)| (from[axis], weight)));
        let middle = [0, 1].map(|axis| mean_along(axis).unwrap_or(0.0));
        let residual = median(pairs.iter().map(|&(from, to, _)| distance(fitted.apply(from), to))).unwrap_or(0.0);
        let lever = pairs.iter().map(|&(from, ..)| distance(from, middle).powi(2)).sum::<f32>().sqrt();
        let clear_change = (view::CLEAR_CHANGE * residual / lever).max(view::LEAST_CHANGE * fitted.scale());
        let change = distance([fitted.a, fitted.b], [rough.unmoved.a, rough.unmoved.b]);
        if change > clear_change { fitted } else { rough.unmoved.pinned(middle, fitted.apply(middle)) }
    }

    /// Where each track should be, if it moved as its linked neighbours did.
    fn follow_branches(&self, seen: &[Sighting], links: &[Link]) -> Vec<Point> {
        let Px(reach) = branch::REACH.of(typical_radius(seen.iter().map(|seen| seen.radius)));
        let grid = Grid::new(reach, links.iter().map(|link| self.tracks[link.track].center));
        let follow = |(index, track): (usize, &Track)| {
            let mut shift = [0.0; 2];
            let mut total = branch::STAYING_WEIGHT;
            // Twice the reach away, a neighbour's weight is as good as none.
            let neighbours = grid.near(track.center, 2.0 * reach).map(|link| &links[link]);
            for link in neighbours.filter(|link| link.track != index) {
                let from = self.tracks[link.track].center;
                let to = seen[link.sighting].center;
                let sureness = (link.gain / link::NEW_FRUIT_COST).min(1.0);
                let weight = sureness * (-(distance(from, track.center) / reach).powi(2)).exp();
                shift = [0, 1].map(|axis| shift[axis] + weight * (to[axis] - from[axis]));
                total += weight;
            }
            [0, 1].map(|axis| track.center[axis] + shift[axis] / total)
        };
        self.tracks.iter().enumerate().map(follow).collect()
    }

    /// Since the photo before, in log size.
    fn growth(&self, seen: &[Sighting], links: &[Link]) -> f32 {
        let change = |link: &Link| {
            let seen = &seen[link.sighting];
            let track = &self.tracks[link.track];
            let weight = 1.0 / (1.0 / size_weight(seen.visible) + 1.0 / track.evidence);
            (seen.log_radius() - track.log_radius, weight)
        };
        robust_mean(self.fruit_links(links).map(change), growth::USUAL_SPREAD).unwrap_or(0.0)
    }
}

fn in_view(photo: &Observation, view: Similarity) -> Vec<Sighting> {
    photo.sightings.iter().map(|seen| seen.in_view(view)).collect()
}

/// How far linked sightings typically lie from where they were expected.
fn scatter(seen: &[Sighting], centers: &[Point], links: &[Link]) -> Radii {
    let miss = |link: &Link| Px(distance(seen[link.sighting].center, centers[link.track])) / seen[link.sighting].radius;
    let typical = median(links.iter().map(miss)).unwrap_or(link::LOOSE_SCATTER.0);
    Radii(typical.clamp(link::LEAST_SCATTER.0, link::LOOSE_SCATTER.0))
}
