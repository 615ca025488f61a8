//! Treatments compared, with the tree as the replicate.
//!
//! A tree's mean is its treatment's, plus its block's, plus its own difference. So treatments that
//! share blocks are compared within them, and those that do not carry the difference between blocks.

use super::curve::{days_of, thinned};
use super::pool::{Moments, SIZE_BETWEEN_TREES, likely_variances, mixed, own_variance, shares_from_logs};
use super::stand::harvest_day;
use super::tree::Tree;
use crate::Figure;
use crate::stats::mean;
use measure::{Day, Mm};
use nalgebra::{DMatrix, DVector};
use std::collections::{BTreeMap, BTreeSet};

/// The standard deviation between blocks of a farm in mean diameter, as a share of it: about a size class.
const SIZE_BETWEEN_BLOCKS: f64 = 0.06;
const CURVE_POINTS: usize = 24;
/// What people call the treatment that the others are compared with.
const CONTROL_NAMES: [&str; 4] = ["control", "untreated", "check", "standard"];

/// A tree in a trial.
#[derive(Clone, Copy)]
pub struct Plot<'a> {
    pub treatment: &'a str,
    /// The same number for trees of one block.
    pub block: usize,
    pub tree: &'a Tree,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Treatment {
    pub name: String,
    pub trees: usize,
    pub curve: Vec<(Day, Figure<Mm>)>,
    pub harvest: Option<Figure<Mm>>,
    /// At harvest, less the first treatment. The season's weather is common to both, and drops out.
    pub difference: Option<Figure<Mm>>,
}

impl Treatment {
    /// Whether the 90% range of the difference leaves out zero.
    pub fn surely_differs(&self) -> bool {
        self.difference.is_some_and(|difference| difference.value.abs() > difference.half_range())
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trial {
    /// The control first, then by name.
    pub treatments: Vec<Treatment>,
}

impl Trial {
    /// Names that differ only in letter case are one treatment.
    pub fn of(plots: &[Plot]) -> Self {
        let key = |plot: &Plot| {
            let name = plot.treatment.to_lowercase();
            (!CONTROL_NAMES.contains(&name.as_str()), name)
        };
        let keys: Vec<_> = plots.iter().map(key).collect::<BTreeSet<_>>().into_iter().collect();
        let numbers: Vec<usize> = plots.iter().map(key).map(|own| keys.partition_point(|key| *key < own)).collect();
        let fit = |read: &dyn Fn(&Plot) -> Option<Figure<Mm>>| {
            let sample = |(plot, &treatment)| Some(Sample { size: read(plot)?, treatment, block: plot.block });
            Fit::of(&plots.iter().zip(&numbers).filter_map(sample).collect::<Vec<_>>())
        };

        let days: Vec<Day> = days_of(plots.iter().map(|plot| &plot.tree.curve)).into_iter().collect();
        let by_day: Vec<_> = thinned(&days, CURVE_POINTS)
            .filter_map(|&day| Some((day, fit(&|plot| plot.tree.diameter_on(day).filter(|_| day <= plot.tree.day))?)))
            .collect();
        let mut blocks: BTreeMap<usize, Vec<&Tree>> = BTreeMap::new();
        for plot in plots {
            blocks.entry(plot.block).or_default().push(plot.tree);
        }
        let picked: BTreeMap<_, _> = blocks.iter().map(|(block, trees)| (block, harvest_day(trees))).collect();
        let at_harvest = fit(&|plot| plot.tree.harvest_on(picked[&plot.block]?.0));

        let mut treatments = Vec::new();
        for number in 0..keys.len() {
            let own: Vec<_> = plots.iter().zip(&numbers).filter(|(_, other)| **other == number).collect();
            treatments.push(Treatment {
                name: own[0].0.treatment.to_owned(),
                trees: own.len(),
                curve: by_day.iter().filter_map(|(day, fit)| Some((*day, fit.mean(number)?))).collect(),
                harvest: at_harvest.as_ref().and_then(|fit| fit.mean(number)),
                difference: at_harvest.as_ref().filter(|_| number > 0).and_then(|fit| fit.difference(number, 0)),
            });
        }
        Self { treatments }
    }
}

struct Sample {
    size: Figure<Mm>,
    treatment: usize,
    block: usize,
}

/// The unknowns are the treatments that have a sample, then the blocks.
struct Fit {
    treatments: Vec<usize>,
    blocks: Vec<usize>,
    /// The unknowns and their covariance for each variance between trees, and its share of belief.
    solutions: Vec<(DVector<f64>, DMatrix<f64>)>,
    shares: Vec<f64>,
    shared_error: Mm,
}

impl Fit {
    fn of(samples: &[Sample]) -> Option<Self> {
        let level = mean(samples.iter().map(|sample| sample.size.value.0))?;
        let distinct = |read: fn(&Sample) -> usize| Vec::from_iter(samples.iter().map(read).collect::<BTreeSet<_>>());
        let mut fit = Self {
            treatments: distinct(|sample| sample.treatment),
            blocks: distinct(|sample| sample.block),
            solutions: Vec::new(),
            shares: Vec::new(),
            shared_error: Mm(mean(samples.iter().map(|sample| sample.size.shared_error.0))?),
        };
        let block_variance = (SIZE_BETWEEN_BLOCKS * f64::from(level)).powi(2);
        let mut logs = Vec::new();
        for (tree_variance, log_prior) in likely_variances(Mm(SIZE_BETWEEN_TREES * level)) {
            logs.push(log_prior + fit.solve(samples, tree_variance, block_variance)?);
        }
        fit.shares = shares_from_logs(&logs);
        Some(fit)
    }

    fn unknowns(&self) -> usize {
        self.treatments.len() + self.blocks.len()
    }

    /// Adds the solution of the mixed-model equations, and returns its restricted log likelihood.
    fn solve(&mut self, samples: &[Sample], tree_variance: f64, block_variance: f64) -> Option<f64> {
        let mut precision = DMatrix::zeros(self.unknowns(), self.unknowns());
        let mut sums = DVector::zeros(self.unknowns());
        let mut twice_log_likelihood = 0.0;
        for block in self.treatments.len()..self.unknowns() {
            precision[(block, block)] = block_variance.recip();
        }
        for sample in samples {
            let size = f64::from(sample.size.value.0);
            let weight = (own_variance(&sample.size) + tree_variance).recip();
            let treatment = self.treatments.binary_search(&sample.treatment).ok()?;
            let block = self.treatments.len() + self.blocks.binary_search(&sample.block).ok()?;
            for row in [treatment, block] {
                sums[row] += weight * size;
                precision[(row, treatment)] += weight;
                precision[(row, block)] += weight;
            }
            twice_log_likelihood += weight.ln() - weight * size * size;
        }
        let factored = precision.cholesky()?;
        let solution = factored.solve(&sums);
        twice_log_likelihood += solution.dot(&sums) - factored.ln_determinant();
        self.solutions.push((solution, factored.inverse()));
        Some(twice_log_likelihood / 2.0)
    }

    /// What this treatment would give over all the trial's blocks.
    fn mean(&self, treatment: usize) -> Option<Figure<Mm>> {
        let mut contrast = DVector::zeros(self.unknowns());
        contrast.rows_mut(self.treatments.len(), self.blocks.len()).fill(1.0 / self.blocks.len() as f64);
        contrast[self.treatments.binary_search(&treatment).ok()?] = 1.0;
        Some(self.estimate(&contrast, self.shared_error))
    }

    fn difference(&self, treatment: usize, control: usize) -> Option<Figure<Mm>> {
        let mut contrast = DVector::zeros(self.unknowns());
        contrast[self.treatments.binary_search(&treatment).ok()?] = 1.0;
        contrast[self.treatments.binary_search(&control).ok()?] = -1.0;
        Some(self.estimate(&contrast, Mm(0.0)))
    }

    fn estimate(&self, contrast: &DVector<f64>, shared_error: Mm) -> Figure<Mm> {
        let moments = |(solution, covariance): &(DVector<f64>, DMatrix<f64>)| Moments {
            mean: contrast.dot(solution),
            variance: contrast.dot(&(covariance * contrast)),
        };
        let all = mixed(&self.shares, &self.solutions.iter().map(moments).collect::<Vec<_>>());
        Figure { value: Mm(all.mean as f32), own_error: Mm(all.variance.sqrt() as f32), shared_error }
    }
}

#[cfg(test)]
mod tests {
    use super::super::simulated::{Block, tree};
    use super::*;

    fn compared(trees: &[(&str, usize, Tree)]) -> Vec<Treatment> {
        let plots: Vec<_> =
            trees.iter().map(|(treatment, block, tree)| Plot { treatment, block: *block, tree }).collect();
        Trial::of(&plots).treatments
    }

    #[test]
    fn a_treatment_that_does_nothing_is_called_different_one_time_in_ten() {
        let seems_to_work = |seed: &u64| {
            let mut trees = Vec::new();
            for block in 0..2 {
                for (index, tree) in Block::in_season(*seed, 2 * seed + block, 4).trees.into_iter().enumerate() {
                    trees.push((["control", "kaolin"][index % 2], block as usize, Tree { curve: Vec::new(), ..tree }));
                }
            }
            compared(&trees)[1].surely_differs()
        };
        let share = (0..300).filter(seems_to_work).count() as f32 / 300.0;
        println!("{share:.3} seem to work");
        assert!((0.05..=0.15).contains(&share), "{share}");
    }

    #[test]
    fn many_fruit_on_one_tree_are_no_replicates() {
        let crowded = |size| Tree { counted: 5000, ..tree(size) };
        assert!(!compared(&[("control", 0, crowded(80.0)), ("dry", 0, crowded(76.0))])[1].surely_differs());
        let replicated: Vec<_> = (0..4).flat_map(|_| [("control", 0, tree(80.0)), ("dry", 0, tree(76.0))]).collect();
        assert!(compared(&replicated)[1].surely_differs());
    }

    #[test]
    fn a_difference_between_blocks_is_not_the_treatments() {
        let unbalanced = [("Control", 0, 72.0), ("control", 0, 72.0), ("ash", 0, 72.0), ("control", 1, 86.0)];
        let mut trees = unbalanced.map(|(name, block, size)| (name, block, tree(size))).to_vec();
        trees.extend([("ash", 1, tree(86.0)), ("ash", 1, tree(86.0))]);
        let treatments = compared(&trees);
        assert_eq!(
            treatments.iter().map(|one| (&one.name[..], one.trees)).collect::<Vec<_>>(),
            [("Control", 3), ("ash", 3)]
        );
        assert!(treatments[1].difference.unwrap().value.abs() < Mm(1.0));

        let apart: Vec<_> = (0..4).flat_map(|_| [("control", 0, tree(80.0)), ("dry", 1, tree(74.0))]).collect();
        assert!(!compared(&apart)[1].surely_differs());
    }
}
