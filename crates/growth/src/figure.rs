//! A number that says how well it is known.

use crate::stats::Z90;
use measure::Mm;
use serde::{Deserialize, Serialize};

/// A value with its standard error, in two independent parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figure<T> {
    pub value: T,
    /// The part that another tree's figure would not repeat.
    pub own_error: T,
    /// The part that all of a block's trees share: the weather to come, and the form of the curve.
    pub shared_error: T,
}

impl Figure<f32> {
    pub fn error(self) -> f32 {
        self.own_error.hypot(self.shared_error)
    }

    /// Half the width of the 90% interval.
    pub fn half_range(self) -> f32 {
        Z90 * self.error()
    }

    pub(crate) fn in_mm(self) -> Figure<Mm> {
        Figure { value: Mm(self.value), own_error: Mm(self.own_error), shared_error: Mm(self.shared_error) }
    }
}

impl Figure<Mm> {
    pub fn error(self) -> Mm {
        Mm(self.own_error.0.hypot(self.shared_error.0))
    }

    /// Half the width of the 90% interval.
    pub fn half_range(self) -> Mm {
        self.error() * Z90
    }
}
