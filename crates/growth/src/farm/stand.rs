//! The crop standing in a block, pooled from its trees.

use super::curve::{Curve, days_of, mean_curve, size_on, value_on};
use super::irrigation::GrowthCurves;
use super::packout::Lot;
use super::pool::{GROWTH_BETWEEN_TREES, Pool, SIZE_BETWEEN_TREES};
use super::tree::Tree;
use crate::Crop;
use crate::Figure;
use crate::stats::{mean, weighted_mean};
use crate::verdict::{Judgement, judge};
use measure::{Day, Mm};

/// A tree last measured this many days before the block's latest no longer speaks for it.
const CURRENT_DAYS: i32 = 7;
/// A tree this many standard errors from the others disagrees with them. By chance, one in eighty does.
const DISAGREES: f32 = 2.5;
/// The standard error of a tree's spread of sizes that no count of fruit removes, as a share of it:
/// each fruit's distance is known only roughly, and fruit grows apart until harvest.
const SPREAD_MODEL_ERROR: f32 = 0.12;

#[derive(Clone, Debug, PartialEq)]
pub struct Stand {
    /// Which of the trees given the figures rest on.
    pub pooled: Vec<usize>,
    /// The latest day on which one of them was measured.
    pub day: Day,
    pub counted: usize,
    pub diameter: Figure<Mm>,
    pub growth: Option<Figure<Mm>>,
    pub harvest: Option<StandHarvest>,
    pub target: Option<Mm>,
    /// The share of its usual growth that the block makes, if half its trees or more have slowed.
    pub slowed_to: Option<f32>,
    pub disagreement: Option<Disagreement>,
    pub curve: Curve,
    pub growth_curves: GrowthCurves,
    pub last_year: Curve,
    pub blush: Vec<(Day, f32)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StandHarvest {
    pub day: Day,
    pub assumed: bool,
    pub mean: Figure<Mm>,
    /// The standard deviation between trees' means.
    pub between_trees: Mm,
    /// The standard deviation of all the block's fruit, and its standard error as a share of it.
    pub spread: Mm,
    pub spread_error: f32,
    /// The standard error that `mean` would have with a unit on one more tree.
    pub error_with_another_unit: Mm,
    /// The same, after a caliper visit to each tree.
    pub error_after_calipers: Mm,
    pub path: Curve,
}

/// Trees are named by their place among those given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Disagreement {
    /// This tree's fruit is larger than the others' by so much; less than zero if smaller.
    Tree { tree: usize, by: Mm },
    /// Of only two trees, nobody can say which is the odd one.
    Pair { larger: usize, smaller: usize, by: Mm },
}

impl Stand {
    /// None if no tree has millimetres. A unit without them is given as None, to keep the others' places.
    pub fn of(given: &[Option<&Tree>]) -> Option<Self> {
        let day = given.iter().flatten().map(|tree| tree.day).max()?;
        let is_current = |&place: &usize| given[place].is_some_and(|tree| day - tree.day < CURRENT_DAYS);
        let pooled: Vec<usize> = (0..given.len()).filter(is_current).collect();
        let trees: Vec<&Tree> = pooled.iter().filter_map(|&place| given[place]).collect();

        let diameters: Vec<_> = trees.iter().filter_map(|tree| tree.diameter_on(day)).collect();
        let diameter = Pool::of(&diameters, SIZE_BETWEEN_TREES)?.mean;
        let growths: Vec<_> = trees.iter().filter_map(|tree| tree.growth).collect();
        let curve = mean_curve(&trees.iter().map(|tree| &tree.curve).collect::<Vec<_>>(), diameter.value);
        let harvest = StandHarvest::of(&trees, (day, diameter.value));
        let target = middle(trees.iter().filter_map(|tree| tree.target).collect());
        let growth_curves = GrowthCurves {
            measured: growth_by_day(&trees),
            ..GrowthCurves::ahead(&curve, harvest.as_ref().map(|harvest| &harvest.path), &usual_curve(&trees), target)
        };
        Some(Self {
            day,
            counted: trees.iter().map(|tree| tree.counted).sum(),
            diameter,
            growth: Pool::of(&growths, GROWTH_BETWEEN_TREES).map(|pool| pool.mean),
            harvest,
            target,
            slowed_to: slowed_to(&trees),
            disagreement: disagreement(&diameters, &pooled),
            curve,
            growth_curves,
            last_year: last_year(&trees),
            blush: blush_by_day(&trees),
            pooled,
        })
    }

    /// None without a forecast and a target.
    pub fn judgement(&self) -> Option<Judgement> {
        Some(judge(self.harvest.as_ref()?.mean, self.target?))
    }
}

impl StandHarvest {
    fn of(trees: &[&Tree], today: (Day, Mm)) -> Option<Self> {
        let forecasts: Vec<_> = trees.iter().filter_map(|&tree| Some((tree, tree.harvest.as_ref()?))).collect();
        let (day, assumed) = harvest_day(trees)?;
        let means: Vec<_> = trees.iter().filter_map(|tree| tree.harvest_on(day)).collect();
        let pool = Pool::of(&means, SIZE_BETWEEN_TREES)?;

        let mut with_another = means.clone();
        with_another.extend(middle_by_error(&means));
        let mut visited = Vec::new();
        for ((tree, harvest), whole) in forecasts.iter().zip(&means) {
            let kept = (1.0 - harvest.gain_from_calipers / harvest.mean.error()).clamp(0.0, 1.0);
            let own_error = harvest.mean.own_error * kept;
            visited.push(tree.as_whole_tree(Figure { own_error, shared_error: whole.shared_error * kept, ..*whole }));
        }
        // The pool's error also holds doubt about which trees to trust, which these two leave out.
        let rescale = pool.mean.error() / pool.error_from(&means);

        let (spread, spread_error) = spread_of_fruit(trees, &pool);
        let paths: Vec<_> = forecasts.iter().map(|(_, harvest)| &harvest.path).collect();
        Some(Self {
            day,
            assumed,
            mean: pool.mean,
            between_trees: pool.between_trees,
            spread,
            spread_error,
            error_with_another_unit: pool.error_from(&with_another) * rescale,
            error_after_calipers: pool.error_from(&visited) * rescale,
            path: path_between(today, (day, pool.mean.value), &mean_curve(&paths, pool.mean.value)),
        })
    }

    /// This crop as a packhouse would take it in. `load` is the block's trees and the fruit on each.
    pub fn lot(&self, crop: &Crop, load: Option<(u32, f32)>) -> Lot {
        let fruit = load.filter(|_| *crop == Crop::Apple).map(|(trees, fruit_a_tree)| trees as f32 * fruit_a_tree);
        Lot { mean: self.mean, spread: self.spread, spread_error: self.spread_error, fruit }
    }
}

/// The day on which the trees are picked, and whether it is assumed. One that was entered comes first.
pub(super) fn harvest_day(trees: &[&Tree]) -> Option<(Day, bool)> {
    let harvests = || trees.iter().filter_map(|tree| tree.harvest.as_ref());
    let assumed = harvests().all(|harvest| harvest.assumed);
    let days = harvests().filter(|harvest| harvest.assumed == assumed).map(|harvest| harvest.day);
    Some((middle(days.collect())?, assumed))
}

/// The upper median: a value that some unit really has.
fn middle<T: PartialOrd + Copy>(mut values: Vec<T>) -> Option<T> {
    values.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    values.get(values.len() / 2).copied()
}

fn middle_by_error(trees: &[Figure<Mm>]) -> Option<Figure<Mm>> {
    let own_error = middle(trees.iter().map(|tree| tree.own_error).collect())?;
    let shared_error = Mm(mean(trees.iter().map(|tree| tree.shared_error.0))?);
    Some(Figure { own_error, shared_error, ..trees[0] })
}

/// The standard deviation of a block's fruit, within and between trees, and its relative standard error.
fn spread_of_fruit(trees: &[&Tree], pool: &Pool) -> (Mm, f32) {
    let freedom = |tree: &Tree| tree.counted.saturating_sub(1).max(1) as f32;
    let relative_variance = weighted_mean(trees.iter().map(|tree| (tree.spread().powi(2), freedom(tree))));
    let within = relative_variance.unwrap_or(0.0) * pool.mean.value.0.powi(2);
    let measured: f32 = trees.iter().filter(|tree| tree.size_spread.is_some()).map(|tree| freedom(tree)).sum();
    // A guessed spread is taken to be as good as one from ten fruit.
    let sampling_error = (2.0 * measured.max(9.0)).sqrt().recip();
    let within_error = 2.0 * within * sampling_error.hypot(SPREAD_MODEL_ERROR);
    let variance = within + pool.between_trees.0.powi(2);
    (Mm(variance.sqrt()), within_error.hypot(pool.between_variance_error) / (2.0 * variance))
}

/// `shape`, stretched to run from one point to the other.
fn path_between(from: (Day, Mm), to: (Day, Mm), shape: &Curve) -> Curve {
    if to.0 <= from.0 {
        return Curve::new();
    }
    let ends = size_on(shape, from.0).zip(size_on(shape, to.0)).filter(|(start, end)| end > start);
    let mut path = vec![from];
    if let Some((start, end)) = ends {
        let inner = shape.iter().filter(|point| from.0 < point.0 && point.0 < to.0);
        path.extend(inner.map(|&(day, size)| (day, from.1 + (to.1 - from.1) * ((size - start) / (end - start)))));
    }
    path.push(to);
    path
}

fn usual_curve(trees: &[&Tree]) -> Curve {
    let curves: Vec<_> = trees.iter().filter_map(|tree| Some(&tree.harvest.as_ref()?.usual)).collect();
    mean_curve(&curves, Mm(1.0))
}

fn slowed_to(trees: &[&Tree]) -> Option<f32> {
    let slowed: Vec<f32> = trees.iter().filter_map(|tree| tree.slowed_to).collect();
    mean(slowed.iter().copied()).filter(|_| 2 * slowed.len() >= trees.len())
}

/// Judged on today's sizes, which are what a grower can go and check.
fn disagreement(diameters: &[Figure<Mm>], places: &[usize]) -> Option<Disagreement> {
    let overall = Pool::of(diameters, SIZE_BETWEEN_TREES)?;
    let distance = |index: &usize| overall.surprise(&diameters[*index]).abs();
    let farthest = (0..diameters.len()).max_by(|a, b| distance(a).total_cmp(&distance(b)))?;
    let mut others = diameters.to_vec();
    let odd = others.remove(farthest);
    let rest = Pool::of(&others, SIZE_BETWEEN_TREES).filter(|rest| rest.surprise(&odd).abs() > DISAGREES)?;
    let by = odd.value - rest.mean.value;
    Some(match *places {
        [first, second] if diameters[0].value > diameters[1].value => {
            Disagreement::Pair { larger: first, smaller: second, by: by.abs() }
        }
        [first, second] => Disagreement::Pair { larger: second, smaller: first, by: by.abs() },
        _ => Disagreement::Tree { tree: places[farthest], by },
    })
}

fn growth_by_day(trees: &[&Tree]) -> Vec<(Day, Figure<Mm>)> {
    let growth_on = |tree: &Tree, day: Day| {
        // As for today's figure, a tree's last week stands for the few days since.
        let part = |number: fn(Figure<Mm>) -> f32| value_on(&tree.growth_curve, day.min(tree.day), number).map(Mm);
        Some(Figure {
            value: part(|growth| growth.value.0)?,
            own_error: part(|growth| growth.own_error.0)?,
            shared_error: part(|growth| growth.shared_error.0)?,
        })
    };
    let pooled_on = |day: Day| {
        let growths: Vec<_> = trees.iter().filter_map(|tree| growth_on(tree, day)).collect();
        Some((day, Pool::of(&growths, GROWTH_BETWEEN_TREES)?.mean))
    };
    days_of(trees.iter().map(|tree| &tree.growth_curve)).into_iter().filter_map(pooled_on).collect()
}

fn blush_by_day(trees: &[&Tree]) -> Vec<(Day, f32)> {
    let mean_on = |day: Day| {
        let shares = trees.iter().filter_map(|tree| value_on(&tree.blush, day.min(tree.day), |share| share));
        Some((day, mean(shares)?))
    };
    days_of(trees.iter().map(|tree| &tree.blush)).into_iter().filter_map(mean_on).collect()
}

fn last_year(trees: &[&Tree]) -> Curve {
    let curves: Vec<&Curve> = trees.iter().map(|tree| &tree.last_year).collect();
    let shape = mean_curve(&curves, Mm(1.0));
    let level_of = |curve: &&Curve| curve.last().and_then(|&(day, size)| Some(size / size_on(&shape, day)?));
    let level = mean(curves.iter().filter_map(level_of)).unwrap_or(1.0);
    shape.into_iter().map(|(day, size)| (day, size * level)).collect()
}

#[cfg(test)]
mod tests {
    use super::super::simulated::{Block, TODAY, tree};
    use super::*;
    use crate::verdict::Verdict;

    fn stand(trees: &[Tree]) -> Stand {
        Stand::of(&trees.iter().map(Some).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn ranges_hold_nine_times_in_ten_with_any_count_of_trees() {
        for count in [1, 2, 3, 8] {
            let holds = |seed: &u64| {
                let block = Block::new(*seed, count);
                let forecast = stand(&block.trees).harvest.unwrap().mean;
                (forecast.value - block.mean).abs() <= forecast.half_range()
            };
            let held = (0..600).filter(holds).count() as f32 / 600.0;
            println!("{count} trees: {held:.3} held");
            assert!((0.85..=0.95).contains(&held), "{held} with {count} trees");
        }
    }

    #[test]
    fn the_unit_that_disagrees_is_named_by_its_place() {
        let trees = [tree(81.0), tree(66.0), tree(82.0)];
        let given = [None, Some(&trees[0]), Some(&trees[1]), Some(&trees[2])];
        assert!(
            matches!(Stand::of(&given).unwrap().disagreement, Some(Disagreement::Tree { tree: 2, by }) if by < Mm(0.0))
        );
        assert!(matches!(stand(&trees[..2]).disagreement, Some(Disagreement::Pair { larger: 0, smaller: 1, .. })));
        assert_eq!(stand(&[tree(79.0), tree(81.0), tree(83.0)]).disagreement, None);
        assert_eq!(stand(&trees[..1]).disagreement, None);
    }

    #[test]
    fn a_unit_that_fell_silent_no_longer_speaks_for_the_block() {
        let silent = Tree { day: TODAY - 20, ..tree(60.0) };
        let block = stand(&[silent, tree(80.0)]);
        assert_eq!(block.pooled, [1]);
        assert_eq!(block.harvest.unwrap().mean.value, Mm(80.0));
    }

    #[test]
    fn another_unit_gains_most_where_there_are_few() {
        let gain = |count| {
            let harvest = stand(&vec![tree(80.0); count]).harvest.unwrap();
            assert!(harvest.error_after_calipers < harvest.mean.error());
            harvest.mean.error() - harvest.error_with_another_unit
        };
        assert!(gain(1) > gain(3) && gain(3) > gain(10) && gain(10) > Mm(0.0));
    }

    #[test]
    fn three_trees_are_sure_of_a_shortfall_that_one_is_not() {
        let judged = |count| stand(&vec![tree(75.2); count]).judgement().unwrap().verdict();
        assert_eq!([judged(1), judged(3)], [None, Some(Verdict::Under)]);
    }

    #[test]
    fn a_stored_summary_gives_the_same_figures() {
        let trees = Block::new(1, 3).trees;
        let whole = stand(&trees);
        let brief = stand(&trees.into_iter().map(Tree::brief).collect::<Vec<_>>());
        assert_eq!(whole.diameter, brief.diameter);
        assert_eq!(whole.harvest.unwrap().mean, brief.harvest.unwrap().mean);
    }
}
