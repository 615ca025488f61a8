//! What the model is told.

use super::assumptions::*;
use measure::{Day, Mm};

/// A smaller reading gets no wider error, or a slipped decimal point would excuse itself.
const SMALLEST_HANDLED_MM: f64 = 30.0;

/// A few days of photos, taken together.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    /// In days since 1970.
    pub middle: f64,
    /// How many times the camera had been moved by then.
    pub pose: usize,
}

/// Where and when a value comes from. All values of one source have the same expectation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// The value is log mm.
    Caliper(Day),
    /// The value is log pixels. `is_measured` is whether that fruit has a caliper reading.
    Photos { stretch: usize, is_measured: bool },
    /// The value is the log of pixels to a millimetre.
    BallPhotos { stretch: usize },
    /// The same, from a person.
    Statement,
}

impl Source {
    pub fn gives_scale(self) -> bool {
        matches!(self, Self::BallPhotos { .. } | Self::Statement)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub source: Source,
    pub value: f64,
    /// The standard error that is assumed.
    pub error: f64,
}

impl Observation {
    pub fn caliper(day: Day, diameter: Mm) -> Self {
        let mm = f64::from(diameter.0);
        let error = CALIPER_ERROR.hypot(CALIPER_ERROR_MM / mm.max(SMALLEST_HANDLED_MM));
        Self { source: Source::Caliper(day), value: mm.ln(), error }
    }

    /// `weight` is 1 for one unhidden outline.
    pub fn outlines(source: Source, value: f32, weight: f32) -> Self {
        Self { source, value: value.into(), error: OUTLINE_ERROR / f64::from(weight.max(1e-4)).sqrt() }
    }

    pub fn stated_scale(mm_per_px: f32) -> Self {
        Self { source: Source::Statement, value: -f64::from(mm_per_px).ln(), error: STATED_SCALE_ERROR }
    }

    pub fn is_caliper(&self) -> bool {
        matches!(self.source, Source::Caliper(_))
    }
}

/// One fruit, ball or stated scale.
#[derive(Clone, Debug)]
pub struct Subject {
    pub observations: Vec<Observation>,
    /// If not, it is sized by the model and has no say in it.
    pub informs: bool,
}
