//! Every figure and range, read from the fit.

use super::assumptions::{WEEK, WEEK_ROUGHNESS};
use super::curve::Habit;
use super::fit::Fit;
use super::traits::Traits;
use crate::Figure;
use measure::{Day, Mm, Px};
use nalgebra::{DMatrix, DVector};

/// What one more caliper visit is taken to measure.
const FRUIT_A_VISIT: f64 = 8.0;

/// The fitted season. Sizes are in mm only if the evidence had millimetres in it; ratios hold either way.
#[derive(Clone, Debug)]
pub struct Model {
    fit: Fit,
    /// The covariance that is left once all that a block's trees have in common is known.
    own_covariance: DMatrix<f64>,
}

/// A caliper reading that disagrees with the rest of the evidence.
#[derive(Clone, Copy, Debug)]
pub struct Outlier {
    pub subject: usize,
    pub observation: usize,
}

fn time(day: Day) -> f64 {
    day.number().into()
}

impl Model {
    pub(super) fn new(fit: Fit) -> Self {
        let mut precision = fit.precision.clone();
        let common: Vec<usize> = (0..precision.nrows()).filter(|&index| fit.shared.is_common_to_trees(index)).collect();
        for &index in &common {
            precision.row_mut(index).fill(0.0);
            precision.column_mut(index).fill(0.0);
            precision[(index, index)] = 1.0;
        }
        let mut own_covariance =
            precision.cholesky().map_or_else(|| fit.covariance.clone(), |factors| factors.inverse());
        for &index in &common {
            own_covariance.row_mut(index).fill(0.0);
            own_covariance.column_mut(index).fill(0.0);
        }
        Self { fit, own_covariance }
    }

    pub fn outliers(&self) -> impl Iterator<Item = Outlier> {
        self.fit.slips.iter().map(|&(subject, observation)| Outlier { subject, observation })
    }

    pub fn habit(&self, days: (Day, Day)) -> Habit {
        self.fit.shared.curve.habit(self.fit.values.as_slice(), days)
    }

    fn size_gradient(&self, day: Day) -> DVector<f64> {
        self.fit.shared.size_gradient(&self.fit.trace, time(day))
    }

    /// `gradient` is the value's, and `own_variance` what the shared unknowns do not account for.
    fn figure(&self, value: f64, gradient: &DVector<f64>, own_variance: f64) -> Figure<f32> {
        let all = gradient.dot(&(&self.fit.covariance * gradient));
        let own = gradient.dot(&(&self.own_covariance * gradient));
        Figure {
            value: value as f32,
            own_error: (own + own_variance).max(0.0).sqrt() as f32,
            shared_error: (all - own).max(0.0).sqrt() as f32,
        }
    }

    /// The diameter of each of these subjects.
    fn diameters(&self, subjects: &[usize], day: Day) -> impl Iterator<Item = f64> {
        let typical = self.fit.trace.at(time(day));
        let effects = self.fit.on_size(time(day));
        subjects.iter().map(move |&subject| (typical + effects.dot(&self.fit.members[subject].traits)).exp())
    }

    fn mean_of(&self, subjects: &[usize], day: Day) -> f64 {
        self.diameters(subjects, day).sum::<f64>() / subjects.len() as f64
    }

    /// The mean diameter of these subjects, without its error.
    pub fn diameter(&self, subjects: &[usize], day: Day) -> Mm {
        Mm(self.mean_of(subjects, day) as f32)
    }

    pub fn fruit(&self, subject: usize, day: Day) -> Figure<Mm> {
        let effects = self.fit.on_size(time(day));
        let (gradient, variance) = self.fit.for_member(&self.fit.members[subject], self.size_gradient(day), &effects);
        let mm = self.mean_of(&[subject], day);
        self.figure(mm, &(gradient * mm), variance * mm.powi(2)).in_mm()
    }

    /// The mean of these subjects, with its error as a figure for the whole tree, of which they are a sample.
    pub fn mean(&self, subjects: &[usize], day: Day) -> Figure<Mm> {
        let mm = self.mean_of(subjects, day);
        let off_typical = mm - self.fit.trace.at(time(day)).exp();
        self.figure(mm, &(self.size_gradient(day) * mm), off_typical.powi(2)).in_mm()
    }

    /// The mean's growth a day over the week up to `day`: in mm, and as a share of the diameter.
    pub fn growth(&self, subjects: &[usize], day: Day) -> (Figure<Mm>, Figure<f32>) {
        let week = f64::from(WEEK);
        let now = self.mean_of(subjects, day);
        let before = self.mean_of(subjects, day - WEEK).min(now);
        let gradient_now = self.size_gradient(day);
        let gradient_before = self.size_gradient(day - WEEK);
        let in_mm = (&gradient_now * now - &gradient_before * before) / week;
        let as_share = (gradient_now - gradient_before) * (before / now / week);
        let mm_a_day = (now - before) / week;
        let rough = |growth: f64, gradient| self.figure(growth, gradient, (WEEK_ROUGHNESS * growth).powi(2));
        (rough(mm_a_day, &in_mm).in_mm(), rough(mm_a_day / now, &as_share))
    }

    /// The mean diameter of these subjects in the view's pixels, with no photo's own error.
    /// Each comes with whether it has a caliper reading.
    pub fn pixels(&self, subjects: impl ExactSizeIterator<Item = (usize, bool)>, day: Day) -> Px {
        let Fit { shared, values, trace, members, .. } = &self.fit;
        let [unmeasured, measured] =
            [false, true].map(|is_measured| shared.looks(values.as_slice(), trace.at(time(day)), is_measured));
        let effects: Traits = self.fit.on_size(time(day)) + self.fit.on_looks(time(day));
        let count = subjects.len() as f64;
        let px = subjects.map(|(subject, is_measured)| {
            let typical = if is_measured { measured } else { unmeasured };
            (typical + effects.dot(&members[subject].traits)).exp()
        });
        Px((px.sum::<f64>() / count) as f32)
    }

    /// At the middle of the fruit.
    pub fn mm_per_px(&self) -> f32 {
        (-self.fit.shared.scale(self.fit.values.as_slice())).exp() as f32
    }

    /// The standard deviation of the tree's diameters, as a share of their mean.
    pub fn size_spread(&self, day: Day) -> f32 {
        self.fit.on_size(time(day)).norm() as f32
    }

    /// The typical fruit on these days, had the weather been normal.
    pub fn usual_diameters(&self, days: impl Iterator<Item = Day>) -> Vec<(Day, Mm)> {
        let usual = self.fit.shared.curve.usual_trace(self.fit.values.as_slice());
        days.map(|day| (day, Mm(usual.at(time(day)).exp() as f32))).collect()
    }

    /// By how much a caliper visit today would lower the standard error of the mean at harvest.
    pub fn gain_from_calipers(&self, today: Day, harvest: Day) -> Mm {
        let now = self.size_gradient(today);
        let then = self.size_gradient(harvest);
        let with_now = &self.fit.covariance * &now;
        let visit_variance = f64::from(self.size_spread(today)).powi(2) / FRUIT_A_VISIT;
        let before = then.dot(&(&self.fit.covariance * &then));
        let after = before - then.dot(&with_now).powi(2) / (now.dot(&with_now) + visit_variance);
        Mm(((before.sqrt() - after.max(0.0).sqrt()) * self.fit.trace.at(time(harvest)).exp()) as f32)
    }

    /// The log of the gain in weight in one run of weeks over that in another, each against what is normal for its
    /// dates. A run is its last day, which is whole weeks from today, and its number of weeks.
    pub fn change_of_gain(&self, earlier: (Day, usize), later: (Day, usize)) -> Figure<f32> {
        let thriving = |(until, weeks)| self.fit.shared.curve.thriving(self.fit.values.as_slice(), until, weeks);
        let (before, before_gradient) = thriving(earlier);
        let (after, after_gradient) = thriving(later);
        let gradient = (after_gradient - before_gradient).resize_vertically(self.fit.values.len(), 0.0);
        self.figure(after - before, &gradient, 0.0)
    }
}
