//! The mean of a block from a few of its trees.
//!
//! Each tree differs from the block by chance, and two or three trees say little about how much.
//! So the figures are averaged over every likely spread between trees, by how well it explains them.

use crate::Figure;
use crate::stats::mean;
use measure::Mm;

/// The usual standard deviation between trees of a block in mean diameter, as a share of it. It is
/// 8% in weight: an assumption, which a block's own trees overrule as there come to be more of them.
pub(super) const SIZE_BETWEEN_TREES: f32 = 0.025;
/// The same for growth a day, which follows each tree's crop and water more closely than size does.
pub(super) const GROWTH_BETWEEN_TREES: f32 = 0.1;
/// How blocks vary about those, as a standard deviation of the logarithm: nine in ten are within a factor of 2.1.
pub(super) const SPREAD_VARIES: f64 = 0.45;
/// The spreads tried, in half standard deviations. They reach far up, for a block with one tree unlike the rest.
const SPREAD_STEPS: std::ops::RangeInclusive<i32> = -5..=10;
/// Keeps weights finite for trees that have stopped growing.
const LEAST_SPREAD: Mm = Mm(0.005);

/// A mean and its variance.
#[derive(Clone, Copy)]
pub(super) struct Moments {
    pub mean: f64,
    pub variance: f64,
}

/// The variances between trees to try, each with the logarithm of its prior weight.
pub(super) fn likely_variances(usual_spread: Mm) -> impl Iterator<Item = (f64, f64)> {
    let usual = f64::from(usual_spread.0.max(LEAST_SPREAD.0));
    SPREAD_STEPS.map(move |step| {
        let z = f64::from(step) / 2.0;
        ((usual * (SPREAD_VARIES * z).exp()).powi(2), -z * z / 2.0)
    })
}

/// Shares that sum to 1, from their logarithms up to a constant.
pub(super) fn shares_from_logs(logs: &[f64]) -> Vec<f64> {
    let largest = logs.iter().copied().fold(f64::MIN, f64::max);
    let total: f64 = logs.iter().map(|log| (log - largest).exp()).sum();
    logs.iter().map(|log| (log - largest).exp() / total).collect()
}

/// The mean and variance of a mixture.
pub(super) fn mixed(shares: &[f64], parts: &[Moments]) -> Moments {
    let weighted = || shares.iter().zip(parts);
    let mean = weighted().map(|(share, part)| share * part.mean).sum::<f64>();
    let variance = weighted().map(|(share, part)| share * (part.variance + (part.mean - mean).powi(2))).sum();
    Moments { mean, variance }
}

pub(super) fn own_variance(tree: &Figure<Mm>) -> f64 {
    f64::from(tree.own_error.0).powi(2)
}

pub(super) struct Pool {
    /// Its own error includes the difference between trees. What all trees share does not average out.
    pub mean: Figure<Mm>,
    /// The standard deviation between trees.
    pub between_trees: Mm,
    /// The standard error of `between_trees` squared.
    pub between_variance_error: f32,
    /// Each variance between trees that was tried, and its share of belief.
    variances: Vec<f64>,
    shares: Vec<f64>,
}

impl Pool {
    /// `usual_spread` is the standard deviation between trees to expect, as a share of their mean.
    pub fn of(trees: &[Figure<Mm>], usual_spread: f32) -> Option<Self> {
        let level = mean(trees.iter().map(|tree| tree.value.0))?;
        let shared_error = mean(trees.iter().map(|tree| tree.shared_error.0))?;
        let mut variances = Vec::new();
        let mut logs = Vec::new();
        let mut means = Vec::new();
        for (between, log_prior) in likely_variances(Mm(usual_spread * level.abs())) {
            let (moments, log_likelihood) = weighted_by_variance(trees, between);
            variances.push(between);
            logs.push(log_prior + log_likelihood);
            means.push(moments);
        }
        let shares = shares_from_logs(&logs);
        let block = mixed(&shares, &means);
        let certain: Vec<_> = variances.iter().map(|&mean| Moments { mean, variance: 0.0 }).collect();
        let between = mixed(&shares, &certain);
        Some(Self {
            mean: Figure {
                value: Mm(block.mean as f32),
                own_error: Mm(block.variance.sqrt() as f32),
                shared_error: Mm(shared_error),
            },
            between_trees: Mm(between.mean.sqrt() as f32),
            between_variance_error: between.variance.sqrt() as f32,
            variances,
            shares,
        })
    }

    /// The standard error that the mean would have from trees with these errors, in a block as even as this one.
    pub fn error_from(&self, trees: &[Figure<Mm>]) -> Mm {
        let variance_given = |&between: &f64| weighted_by_variance(trees, between).0.variance;
        let own: f64 = self.variances.iter().map(variance_given).zip(&self.shares).map(|(a, b)| a * b).sum();
        let shared = mean(trees.iter().map(|tree| tree.shared_error.0)).unwrap_or(0.0);
        Mm((own.sqrt() as f32).hypot(shared))
    }

    /// How far a further tree lies from this mean, in standard errors.
    pub fn surprise(&self, tree: &Figure<Mm>) -> f32 {
        let variance = [self.mean.own_error, self.between_trees, tree.own_error].map(|error| error.0.powi(2));
        (tree.value - self.mean.value).0 / variance.iter().sum::<f32>().sqrt()
    }
}

/// The mean for one variance between trees, and the restricted log likelihood of that variance.
fn weighted_by_variance(trees: &[Figure<Mm>], between: f64) -> (Moments, f64) {
    let weighted = || trees.iter().map(|tree| (f64::from(tree.value.0), 1.0 / (own_variance(tree) + between)));
    let total: f64 = weighted().map(|(_, weight)| weight).sum();
    let mean = weighted().map(|(value, weight)| value * weight).sum::<f64>() / total;
    let fit: f64 = weighted().map(|(value, weight)| weight.ln() - weight * (value - mean).powi(2)).sum();
    (Moments { mean, variance: 1.0 / total }, (fit - total.ln()) / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pooled(sizes: &[f32]) -> Figure<Mm> {
        let tree = |&size| Figure { value: Mm(size), own_error: Mm(1.0), shared_error: Mm(2.0) };
        Pool::of(&sizes.iter().map(tree).collect::<Vec<_>>(), SIZE_BETWEEN_TREES).unwrap().mean
    }

    #[test]
    fn one_tree_says_less_of_its_block_than_of_itself() {
        let block = pooled(&[80.0]);
        assert_eq!(block.value, Mm(80.0));
        assert!(block.own_error > Mm(2.0));
    }

    #[test]
    fn trees_that_agree_narrow_the_range_and_trees_that_differ_widen_it() {
        assert!(pooled(&[80.0, 80.5, 79.5]).own_error < pooled(&[80.0]).own_error * 0.6);
        assert!(pooled(&[70.0, 80.0, 90.0]).own_error > pooled(&[80.0]).own_error);
    }

    #[test]
    fn the_weather_does_not_average_out() {
        assert_eq!(pooled(&[80.0; 50]).shared_error, Mm(2.0));
    }
}
