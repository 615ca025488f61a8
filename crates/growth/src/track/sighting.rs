//! What the tracker is told about a photo.

use super::tuning::{outline, season};
use crate::stats::median;
use jiff::Timestamp;
use measure::{Day, Digest, Point, Px, Quality, Rect, Shape, Similarity};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sighting {
    pub center: Point,
    pub radius: Px,
    pub visible: f32,
    pub score: f32,
    pub shape: Shape,
    /// A ball is tracked like a fruit, but never grows and is no evidence of a season.
    pub ball: bool,
}

impl Sighting {
    pub(super) fn log_radius(&self) -> f32 {
        self.radius.0.ln()
    }

    pub(super) fn in_view(&self, view: Similarity) -> Self {
        // An ellipse is the same after half a turn, so its elongation turns twice as fast.
        let twice_turned = Similarity::new(1.0, 2.0 * view.turn(), [0.0; 2]);
        let mut shape = self.shape;
        shape.stretch = twice_turned.apply(shape.stretch);
        Self { center: view.apply(self.center), radius: self.radius * view.scale(), shape, ..*self }
    }
}

/// The median of these radii, or a pixel if there are none.
pub(super) fn typical_radius(radii: impl Iterator<Item = Px>) -> Px {
    Px(median(radii.map(|radius| radius.0)).unwrap_or(1.0))
}

/// How much a radius counts, given the share of the fruit that shows: 1 if all of it does.
pub fn size_weight(visible: f32) -> f32 {
    let error = outline::CLEAR_ERROR + outline::HIDDEN_ERROR * (1.0 - visible).powi(2);
    (outline::CLEAR_ERROR / error).powi(2)
}

/// One photo.
#[derive(Clone, Debug)]
pub struct Observation {
    pub photo: Digest,
    pub taken: Timestamp,
    pub day: Day,
    pub frame: Rect,
    pub quality: Quality,
    pub sightings: Vec<Sighting>,
}

impl Observation {
    pub(super) fn fruit(&self) -> impl Iterator<Item = &Sighting> {
        self.sightings.iter().filter(|seen| !seen.ball)
    }

    pub(super) fn sure_fruit(&self) -> usize {
        self.fruit().filter(|seen| seen.score >= season::SURE_SCORE).count()
    }

    /// Whether its finds, taken alone, look like fruit and not like leaves.
    pub(super) fn looks_like_a_crop(&self) -> bool {
        let sure = self.sure_fruit();
        sure >= season::LEAST_SURE_FRUIT && sure as f32 >= season::LEAST_SURE_SHARE * self.fruit().count() as f32
    }
}
