//! One fruit's running estimate. It keeps the paper's three layers, distance, size and contour, but as
//! likelihoods, scaled to the fruit and to how much of it shows.

use super::sighting::{Sighting, size_weight};
use super::tuning::{Days, Radii, link, memory};
use jiff::Timestamp;
use measure::{FruitId, Point, Px, distance};
use serde::{Deserialize, Serialize};

/// In the season's view.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Track {
    pub number: FruitId,
    pub center: Point,
    /// Grows with the block while the fruit is hidden.
    pub log_radius: f32,
    /// What `log_radius` was when growth was last taken stock of, or at first sight.
    pub marked_log_radius: f32,
    stretch: Point,
    /// The weight of the sightings behind `log_radius` and `stretch`.
    pub evidence: f32,
    sightings: u32,
    ball_sightings: u32,
    missed: u32,
    /// A running share of the photos that show it.
    pub presence: f32,
    last_seen: Timestamp,
}

/// What is expected of one photo's links.
pub(super) struct Expectation {
    pub taken: Timestamp,
    /// Since the photo before, in log size.
    pub growth: f32,
    pub growth_error: f32,
    pub scatter: Radii,
}

/// The cost of a miss under Student's t, as for an error in a plane.
fn surprise(miss: f32, error: f32) -> f32 {
    let exponent = (link::DEGREES_OF_FREEDOM + 2.0) / 2.0;
    exponent * (1.0 + (miss / error).powi(2) / link::DEGREES_OF_FREEDOM).ln()
}

fn toward(old: f32, new: f32, share: f32) -> f32 {
    old + share * (new - old)
}

fn point_toward(old: Point, new: Point, share: f32) -> Point {
    [toward(old[0], new[0], share), toward(old[1], new[1], share)]
}

impl Track {
    pub fn new(number: FruitId, seen: &Sighting, taken: Timestamp) -> Self {
        Self {
            number,
            center: seen.center,
            log_radius: seen.log_radius(),
            marked_log_radius: seen.log_radius(),
            stretch: seen.shape.stretch,
            evidence: size_weight(seen.visible),
            sightings: 1,
            ball_sightings: seen.ball.into(),
            missed: 0,
            presence: memory::FIRST_PRESENCE * seen.score,
            last_seen: taken,
        }
    }

    pub fn is_ball(&self) -> bool {
        2 * self.ball_sightings > self.sightings
    }

    pub fn is_established(&self) -> bool {
        self.sightings >= memory::ESTABLISHED_SIGHTINGS
    }

    pub fn is_in_last_photo(&self) -> bool {
        self.missed == 0
    }

    pub fn is_forgotten(&self) -> bool {
        let patience = if self.is_established() { self.sightings } else { 1 };
        self.missed >= memory::MISSES_ALLOWED * patience
    }

    /// Its log radius once the block has grown by this much.
    pub fn grown_by(&self, growth: f32) -> f32 {
        if self.is_ball() { self.log_radius } else { self.log_radius + growth }
    }

    /// The cost of taking `seen` for this fruit, which is expected at `center`.
    pub fn cost(&self, seen: &Sighting, center: Point, expected: &Expectation) -> f32 {
        let scatter = self.scatter(seen, expected);
        let radius = Px(self.log_radius.exp());
        let miss = Px(distance(seen.center, center)) / radius;
        // A wider scatter spreads the likelihood over a larger area.
        let place = surprise(miss, scatter.0) + 2.0 * (scatter.0 / link::LOOSE_SCATTER.0).ln();

        let outline_errors = (1.0 / size_weight(seen.visible) + 1.0 / self.evidence).sqrt();
        let size_error = (link::SIZE_ERROR * outline_errors).hypot(expected.growth_error);
        let size = surprise(seen.log_radius() - self.grown_by(expected.growth), size_error);
        let contour = surprise(distance(seen.shape.stretch, self.stretch), link::ELONGATION_ERROR * outline_errors);
        let absence = -self.presence.max(link::LEAST_PRESENCE).ln();
        place + link::SIZE_WEIGHT * size + link::CONTOUR_WEIGHT * contour + link::PRESENCE_WEIGHT * absence
    }

    fn scatter(&self, seen: &Sighting, expected: &Expectation) -> Radii {
        let unseen = Days::between(self.last_seen, expected.taken).at_most(link::LONGEST_SAG);
        let from_wind = expected.scatter.0.powi(2);
        let from_sag = link::DAILY_SAG.0.powi(2) * unseen.0;
        let from_hiding = (link::HIDDEN_SCATTER.0 * (1.0 - seen.visible)).powi(2);
        Radii((from_wind + from_sag + from_hiding).sqrt())
    }

    /// Carries the estimate on to a new photo, as if that did not show it.
    pub fn advance(&mut self, branch_center: Point, lasting_share: f32, growth: f32) {
        self.center = point_toward(self.center, branch_center, lasting_share);
        self.log_radius = self.grown_by(growth);
        self.missed += 1;
        self.presence *= 1.0 - memory::PRESENCE_STEP;
    }

    /// The new photo does show it.
    pub fn update(&mut self, seen: &Sighting, taken: Timestamp) {
        let unseen = Days::between(self.last_seen, taken);
        let weight = size_weight(seen.visible);
        let faded = self.evidence.min(memory::MOST_EVIDENCE) / (1.0 + memory::EVIDENCE_FADE.over(unseen));
        self.evidence = faded + weight;
        self.log_radius = toward(self.log_radius, seen.log_radius(), weight / self.evidence);
        self.stretch = point_toward(self.stretch, seen.shape.stretch, weight / self.evidence);

        self.sightings += 1;
        let follow = (memory::LEAST_FOLLOW + memory::FOLLOW_GAIN.over(unseen)).min(memory::MOST_FOLLOW);
        let plain_mean = 1.0 / self.sightings as f32;
        self.center = point_toward(self.center, seen.center, follow.max(plain_mean));
        self.ball_sightings += u32::from(seen.ball);
        self.presence += memory::PRESENCE_STEP;
        self.missed = 0;
        self.last_seen = taken;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use measure::{Outline, Shape};

    fn seen(x: f32, radius: f32, visible: f32) -> Sighting {
        let shape = Shape::of(&Outline::ellipse([x, 0.0], radius, radius));
        Sighting { center: [x, 0.0], radius: Px(radius), visible, score: 0.9, shape, ball: false }
    }

    fn cost(first: Sighting, next: Sighting) -> f32 {
        let taken = Timestamp::UNIX_EPOCH;
        let expected = Expectation { taken, growth: 0.0, growth_error: 0.015, scatter: link::LEAST_SCATTER };
        Track::new(FruitId::FIRST, &first, taken).cost(&next, first.center, &expected)
    }

    #[test]
    fn a_cost_is_the_same_at_any_picture_size() {
        let small = cost(seen(0.0, 20.0, 1.0), seen(8.0, 21.0, 0.8));
        let large = cost(seen(0.0, 200.0, 1.0), seen(80.0, 210.0, 0.8));
        assert!((small - large).abs() < 1e-3);
    }

    #[test]
    fn a_wrong_size_is_forgiven_when_the_fruit_is_hidden() {
        let first = seen(0.0, 50.0, 1.0);
        assert!(cost(first, seen(12.0, 25.0, 1.0)) > link::NEW_FRUIT_COST);
        assert!(cost(first, seen(12.0, 25.0, 0.3)) < link::NEW_FRUIT_COST);
    }
}
