//! What can be said of a forecast against its target.

use crate::Figure;
use crate::season::Harvest;
use measure::Mm;
use serde::{Deserialize, Serialize};

/// A forecast within this share of the target is on it: about half a size class.
pub const ON_TARGET: f32 = 0.03;
/// "On target" also needs the whole range within this share of the target: about a size class and a quarter.
const NEAR_TARGET: f32 = 0.08;
/// While half the range is more than this share of the target, a size class, waiting will tell more.
const WIDE_RANGE: f32 = 0.06;
/// A caliper visit is worth the walk if it narrows the range by this share.
const WORTHWHILE_GAIN: f32 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Under,
    On,
    Over,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Judgement {
    Sure(Verdict),
    /// The range is still wide, and the target is in it.
    TooEarly,
    /// The range is narrow, yet reaches from the target to a real miss.
    TooClose,
}

impl Judgement {
    pub fn verdict(self) -> Option<Verdict> {
        if let Self::Sure(verdict) = self { Some(verdict) } else { None }
    }
}

/// Under or over needs the target outside the 90% range, so the verdict never says more than the range beside it.
pub fn judge(mean: Figure<Mm>, target: Mm) -> Judgement {
    let off = mean.value / target - 1.0;
    let reach = mean.half_range() / target;
    if off.abs() > reach.max(ON_TARGET) {
        Judgement::Sure(if off < 0.0 { Verdict::Under } else { Verdict::Over })
    } else if reach > WIDE_RANGE {
        Judgement::TooEarly
    } else if off.abs() <= ON_TARGET && off.abs() + reach <= NEAR_TARGET {
        Judgement::Sure(Verdict::On)
    } else {
        Judgement::TooClose
    }
}

pub fn calipers_would_help(harvest: &Harvest) -> bool {
    harvest.gain_from_calipers > harvest.mean.error() * WORTHWHILE_GAIN
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_needs_both_a_real_miss_and_a_range_that_agrees() {
        let judged = |mm, error| judge(Figure { value: Mm(mm), own_error: Mm(error), ..Figure::default() }, Mm(80.0));
        assert_eq!(judged(72.0, 4.0), Judgement::Sure(Verdict::Under));
        assert_eq!(judged(84.0, 2.0), Judgement::Sure(Verdict::Over));
        assert_eq!(judged(75.0, 4.0), Judgement::TooEarly);
        assert_eq!(judged(80.0, 4.0), Judgement::TooEarly);
        assert_eq!(judged(77.0, 2.0), Judgement::TooClose);
        assert_eq!(judged(78.0, 0.5), Judgement::Sure(Verdict::On));
    }
}
