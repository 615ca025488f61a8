//! Growth a day through the season, against the growth that the target needs.

use super::curve::{Curve, size_on};
use super::tree::Tree;
use crate::Figure;
use crate::classes::WEIGHT_POWER;
use crate::{Note, Work};
use measure::{Day, Mm};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// In the last days before harvest a small shortfall needs a growth that no fruit has, so none is given.
const LAST_DAYS: i32 = 10;

/// Each is in millimetres a day.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GrowthCurves {
    pub measured: Vec<(Day, Figure<Mm>)>,
    /// What the forecast takes the fruit to make from here on.
    pub expected: Curve,
    /// On each day so far, what the target needed of fruit of that day's size; then what it needs from today's.
    pub needed: Curve,
}

impl GrowthCurves {
    pub fn of(tree: &Tree) -> Self {
        let path = tree.harvest.as_ref().map(|harvest| &harvest.path);
        let usual = tree.harvest.as_ref().map_or(&[][..], |harvest| &harvest.usual);
        Self { measured: tree.growth_curve.clone(), ..Self::ahead(&tree.curve, path, usual, tree.target) }
    }

    /// All but what was measured.
    pub(super) fn ahead(curve: &Curve, path: Option<&Curve>, usual: &[(Day, Mm)], target: Option<Mm>) -> Self {
        let steps = path.into_iter().flat_map(|path| path.array_windows());
        let expected =
            steps.map(|[before, after]| (after.0, (after.1 - before.1) / (after.0 - before.0).max(1) as f32));
        let needed = target.map(|target| needed(curve, usual, target)).unwrap_or_default();
        Self { measured: Vec::new(), expected: expected.collect(), needed }
    }

    /// The growth that the target needs on the day of the last photo.
    pub fn needed_today(&self) -> Option<Mm> {
        size_on(&self.needed, self.measured.last()?.0)
    }
}

fn needed(curve: &Curve, usual: &[(Day, Mm)], target: Mm) -> Curve {
    let (Some(&today), Some(&(harvest, _))) = (curve.last(), usual.last()) else { return Curve::new() };
    let growth_on = |start: (Day, Mm), day: Day| {
        let size_on = |day| on_course(usual, start, target, day);
        Some((day, size_on(day + 1)? - size_on(day)?))
    };
    let last = harvest - LAST_DAYS;
    let so_far = curve.iter().filter(|point| point.0 <= last).filter_map(|&point| growth_on(point, point.0));
    let from_here = (today.0 + 1).through(last).filter_map(|day| growth_on(today, day));
    so_far.chain(from_here).collect()
}

/// The size on `day` of fruit that gains the weight it lacks at `start` as the usual curve spreads it out.
fn on_course(usual: &[(Day, Mm)], start: (Day, Mm), target: Mm, day: Day) -> Option<Mm> {
    let weight = |size: Mm| size.0.powf(WEIGHT_POWER);
    let usual_at_start = weight(size_on(usual, start.0)?);
    let usual_gain = weight(usual.last()?.1) - usual_at_start;
    let gained = (weight(size_on(usual, day)?) - usual_at_start) / usual_gain;
    let lacking = (weight(target) - weight(start.1)).max(0.0);
    (usual_gain > 0.0).then(|| Mm((weight(start.1) + gained * lacking).powf(WEIGHT_POWER.recip())))
}

/// The work entered for these days, in order. What each unit of a block was told of counts once.
pub fn works_in_season<'a>(notes: impl IntoIterator<Item = &'a Note>, days: RangeInclusive<Day>) -> Vec<(Day, Work)> {
    let works = notes.into_iter().filter_map(Note::work).map(|(work, date)| (Day::of(date), work));
    works.filter(|(day, _)| days.contains(day)).collect::<BTreeSet<_>>().into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::super::simulated::{TODAY, tree};
    use super::*;

    fn curves(target: f32) -> GrowthCurves {
        GrowthCurves::of(&Tree { target: Some(Mm(target)), ..tree(80.0) })
    }

    #[test]
    fn fruit_that_is_on_course_needs_the_growth_that_it_has() {
        let curves = curves(80.0);
        for (day, growth) in &curves.measured {
            assert!((size_on(&curves.needed, *day).unwrap() / growth.value - 1.0).abs() < 0.01);
        }
    }

    #[test]
    fn a_larger_target_needs_more_and_one_already_met_needs_none() {
        assert!(curves(88.0).needed_today().unwrap() > curves(80.0).needed_today().unwrap() * 1.4);
        assert!(curves(50.0).needed.iter().all(|&(day, growth)| day < TODAY || growth.abs() < Mm(1e-3)));
    }
}
