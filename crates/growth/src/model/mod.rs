//! One model of a season, fitted to all the evidence: outlines, caliper readings, balls, a stated distance and last
//! season. docs/forecast.md describes it.

mod answers;
mod assumptions;
mod curve;
mod evidence;
mod fit;
mod shared;
mod traits;
mod unknowns;

pub use answers::Model;
pub use assumptions::{OUTLINE_ERROR, UNKNOWN_CROP_AGE, WEEK};
pub use curve::{Expectation, Habit, usual_bloom_near};
pub use evidence::{Observation, Source, Stretch, Subject};

use measure::Day;

pub struct Evidence {
    pub expectation: Expectation,
    /// The first and last day with a photo or a reading.
    pub days: (Day, Day),
    /// The last day that will be asked about.
    pub horizon: Day,
    pub stretches: Vec<Stretch>,
    pub subjects: Vec<Subject>,
}

impl Evidence {
    /// Whether anything in it is in millimetres.
    pub fn is_calibrated(&self) -> bool {
        let mut observations = self.subjects.iter().flat_map(|subject| &subject.observations);
        observations.any(|seen| seen.is_caliper() || seen.source.gives_scale())
    }

    pub fn fit(&self) -> Model {
        let (first, today) = self.days;
        let curve = curve::Curve::new(self.expectation.clone(), first, today, self.horizon);
        let shared = shared::Shared::new(curve, self.stretches.clone(), self.is_calibrated());
        Model::new(fit::Fit::new(shared, &self.subjects))
    }
}
