//! Which block to walk first.

use super::stand::Stand;
use crate::stats::normal_share_below;
use crate::verdict::{ON_TARGET, Verdict};
use serde::Serialize;
use std::cmp::Ordering;

/// A block that has stopped growing ranks with one that will surely miss its target by this share.
/// It is about what a month without growth costs in mid-season.
const STANDSTILL_COSTS: f32 = 0.2;
/// The same for fruit that has begun to drop, which costs 5 to 25% of a crop unless it is sprayed.
const DROP_COSTS: f32 = 0.05;

/// Most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    /// Surely off target, slowing or dropping fruit.
    Go,
    /// Probably off target, or some of its trees have slowed.
    Watch,
    Fine,
    /// Nothing to judge by.
    Unknown,
}

/// What any of a block's units warns of. They can do so without millimetres.
#[derive(Clone, Copy, Debug, Default)]
pub struct Signs {
    pub dropping: bool,
    pub slowing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Urgency {
    pub call: Call,
    /// The share of its diameter that is at stake, times how likely that is.
    stake: f32,
}

impl Urgency {
    pub fn of(stand: Option<&Stand>, signs: Signs) -> Self {
        let verdict = stand.and_then(Stand::judgement).and_then(|judgement| judgement.verdict());
        let (miss, chance) = stand.and_then(miss_and_chance).unwrap_or_default();
        let slowed_to = stand.and_then(|stand| stand.slowed_to);
        let is_slowing = slowed_to.is_some() || (stand.is_none() && signs.slowing);
        let call = if matches!(verdict, Some(Verdict::Under | Verdict::Over)) || is_slowing || signs.dropping {
            Call::Go
        } else if miss > ON_TARGET || signs.slowing {
            Call::Watch
        } else if stand.is_some() {
            Call::Fine
        } else {
            Call::Unknown
        };
        let lost_growth = slowed_to.map_or(0.0, |share| 1.0 - share);
        Self { call, stake: miss * chance + STANDSTILL_COSTS * lost_growth + DROP_COSTS * f32::from(signs.dropping) }
    }

    /// Sorts the most pressing first.
    pub fn before(&self, other: &Self) -> Ordering {
        self.call.cmp(&other.call).then(other.stake.total_cmp(&self.stake))
    }
}

/// How far the forecast is from the target, as a share of it, and the chance of being off target on that side.
fn miss_and_chance(stand: &Stand) -> Option<(f32, f32)> {
    let forecast = stand.harvest.as_ref()?.mean;
    let target = stand.target?;
    let miss = (forecast.value - target).abs() / target;
    Some((miss, normal_share_below((miss - ON_TARGET) / (forecast.error() / target))))
}

#[cfg(test)]
mod tests {
    use super::super::Tree;
    use super::super::simulated::tree;
    use super::*;

    fn urgency(tree: &Tree, count: usize) -> Urgency {
        Urgency::of(Stand::of(&vec![Some(tree); count]).as_ref(), Signs::default())
    }

    #[test]
    fn blocks_rank_by_how_far_and_how_surely_they_are_off() {
        let ranked = [
            urgency(&Tree { slowed_to: Some(0.2), ..tree(80.0) }, 2),
            urgency(&tree(70.0), 3),
            urgency(&tree(73.0), 3),
            urgency(&tree(77.0), 3),
            urgency(&tree(77.0), 1),
            urgency(&tree(80.5), 3),
            Urgency::of(None, Signs::default()),
        ];
        assert!(ranked.array_windows().all(|[first, second]| first.before(second).is_lt()), "{ranked:?}");
        let calls = ranked.map(|urgency| urgency.call);
        assert_eq!(calls, [Call::Go, Call::Go, Call::Go, Call::Watch, Call::Watch, Call::Fine, Call::Unknown]);
    }

    #[test]
    fn a_warning_counts_without_millimetres() {
        assert_eq!(Urgency::of(None, Signs { slowing: true, dropping: false }).call, Call::Go);
    }
}
