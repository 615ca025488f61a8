//! The fit. Given what all fruit share, each fruit's traits follow from its own observations, so they are
//! eliminated fruit by fruit and the time is linear in the fruit. What is left is solved by Gauss-Newton.
//! Heavy tails come from repeating this with new weights.

use super::assumptions::SLIP_ERRORS;
use super::curve::{Trace, VIGOUR};
use super::evidence::{Source, Subject};
use super::shared::Shared;
use super::traits::{Member, Spreads, Tallies, Term, Traits};
use super::unknowns::tail_weight;
use crate::stats::median;
use nalgebra::{DMatrix, DVector};
use std::collections::BTreeSet;

/// Rounds of new weights: while slips are sought, and then for the answer.
const SEARCH_ROUNDS: usize = 3;
const FINAL_ROUNDS: usize = 6;
const MOST_STEPS: usize = 30;
const MOST_HALVINGS: i32 = 12;
/// A step that gains less log likelihood than this ends a round.
const SETTLED: f64 = 1e-3;
/// A slip makes its neighbours look wrong too, so a search takes only those nearly as bad as the worst.
const NEARLY_THE_WORST: f64 = 0.7;
const MOST_SEARCHES: usize = 30;
/// The median of a standard normal's absolute value.
const NORMAL_MEDIAN: f64 = 0.674;
/// With fewer readings, their median says little of how well they agree. A search takes one in this many at most.
const ENOUGH_READINGS: usize = 20;
/// Readings that seem more than this many times rougher than assumed are being dragged by slips.
const MOST_ROUGHNESS: f64 = 3.0;

#[derive(Clone, Debug)]
pub struct Fit {
    pub(super) shared: Shared,
    pub(super) values: DVector<f64>,
    pub(super) trace: Trace,
    pub(super) members: Vec<Member>,
    pub(super) spreads: Spreads,
    /// Of `values`, after the evidence, and its inverse.
    pub(super) covariance: DMatrix<f64>,
    pub(super) precision: DMatrix<f64>,
    /// The subject and observation of each reading that was set aside.
    pub(super) slips: Vec<(usize, usize)>,
    /// The first evidence, in days since 1970.
    first: f64,
    sources: Vec<Source>,
    /// By source: its expectation, the gradient of that as a column, and what traits do to it.
    expected: DVector<f64>,
    gradients: DMatrix<f64>,
    effects: Vec<Traits>,
    /// Of each unknown before the evidence, with its tail's weight.
    prior_precision: DVector<f64>,
}

impl Fit {
    pub fn new(shared: Shared, subjects: &[Subject]) -> Self {
        let mut fit = Self::unfitted(shared, subjects);
        let has_readings = fit.sources.iter().any(|source| matches!(source, Source::Caliper(_)));
        for _ in (0..MOST_SEARCHES).filter(|_| has_readings) {
            let mut trial = fit.clone();
            (0..SEARCH_ROUNDS).for_each(|round| trial.round(round, false));
            let slips = trial.worst_readings();
            if slips.is_empty() {
                break;
            }
            for &(subject, observation) in &slips {
                fit.members[subject].terms.retain(|term| term.observation != observation);
            }
            fit.slips.extend(slips);
        }
        (0..FINAL_ROUNDS).for_each(|round| fit.round(round, true));
        fit.slips.sort_unstable();
        fit
    }

    fn unfitted(shared: Shared, subjects: &[Subject]) -> Self {
        let observations = subjects.iter().flat_map(|subject| &subject.observations);
        let sources = Vec::from_iter(observations.map(|seen| seen.source).collect::<BTreeSet<_>>());
        // Nothing but the usual size of an apple could contradict a lone statement, and that must not.
        let trusts_statements =
            sources.iter().all(|source| matches!(source, Source::Photos { .. } | Source::Statement));
        let member = |subject: &Subject| {
            let places = subject.observations.iter().map(|seen| sources.partition_point(|&other| other < seen.source));
            Member::new(subject, places, trusts_statements)
        };
        let count = shared.unknowns.len();
        let values = DVector::from_iterator(count, shared.unknowns.iter().map(|unknown| unknown.expected));
        let mut fit = Self {
            trace: shared.curve.trace(values.as_slice()),
            members: subjects.iter().map(member).collect(),
            spreads: Tallies::default().spreads(),
            covariance: DMatrix::zeros(count, count),
            precision: DMatrix::identity(count, count),
            slips: Vec::new(),
            first: sources.iter().filter_map(|&source| shared.time_of(source)).reduce(f64::min).unwrap_or_default(),
            expected: DVector::zeros(sources.len()),
            gradients: DMatrix::zeros(count, sources.len()),
            effects: Vec::new(),
            prior_precision: DVector::from_iterator(count, shared.unknowns.iter().map(|one| one.spread.powi(-2))),
            values: values.clone(),
            sources,
            shared,
        };
        fit.move_to(values);
        fit
    }

    fn move_to(&mut self, values: DVector<f64>) {
        self.trace = self.shared.curve.trace(values.as_slice());
        for (index, &source) in self.sources.iter().enumerate() {
            let (expected, gradient) = self.shared.predict(values.as_slice(), &self.trace, source);
            self.expected[index] = expected;
            self.gradients.set_column(index, &gradient);
        }
        self.values = values;
    }

    /// What traits do to a fruit's true log size at a time.
    pub(super) fn on_size(&self, time: f64) -> Traits {
        self.spreads.on_size(self.trace.at(time) - self.values[VIGOUR])
    }

    pub(super) fn on_looks(&self, time: f64) -> Traits {
        self.spreads.on_looks(time - self.first)
    }

    fn effect_on(&self, source: Source) -> Traits {
        let time = self.shared.time_of(source).unwrap_or(self.first);
        match source {
            Source::Caliper(_) => self.on_size(time),
            Source::Photos { .. } => self.on_size(time) + self.on_looks(time),
            Source::BallPhotos { .. } => self.on_looks(time),
            Source::Statement => Traits::zeros(),
        }
    }

    /// Fits with the weights that the round before suggests. While slips are sought the curve has no heavy tails,
    /// or it would bend to meet them.
    fn round(&mut self, round: usize, with_readings: bool) {
        if round > 0 {
            self.reweigh(with_readings);
        }
        self.effects = self.sources.iter().map(|&source| self.effect_on(source)).collect();
        let mut matrix = DMatrix::zeros(self.sources.len(), self.sources.len());
        let mut vector = DVector::zeros(self.sources.len());
        for member in &mut self.members {
            member.weigh(&self.effects, &self.spreads);
            if member.informs {
                member.inform(&self.effects, &self.spreads, &mut matrix, &mut vector);
            }
        }
        self.descend(&matrix, &vector);
        for member in &mut self.members {
            member.solve(&self.effects, &self.spreads, &self.expected);
        }
    }

    fn reweigh(&mut self, with_readings: bool) {
        let mut tallies = Tallies::default();
        for member in &mut self.members {
            member.reweigh(&self.effects, &self.spreads, &self.expected, with_readings, &mut tallies);
        }
        self.spreads = tallies.spreads();
        if !with_readings {
            return;
        }
        let unsettled = self.shared.curve.unsettled(self.values.as_slice());
        for (index, unknown) in self.shared.unknowns.iter().enumerate() {
            let variance = unknown.spread.powi(2);
            let squared = (self.values[index] - unknown.expected).powi(2) + self.covariance[(index, index)];
            if self.shared.curve.weeks_to_come().contains(&index) {
                self.prior_precision[index] = 1.0 / (variance + unsettled.powi(2));
            } else if unknown.is_heavy_tailed {
                self.prior_precision[index] = tail_weight(squared / variance) / variance;
            }
        }
    }

    /// Finds the likeliest values, given the normal equations of the sources' expectations.
    fn descend(&mut self, matrix: &DMatrix<f64>, vector: &DVector<f64>) {
        let usual = DVector::from_iterator(self.values.len(), self.shared.unknowns.iter().map(|one| one.expected));
        let cost = |fit: &Self| {
            let prior = (&fit.values - &usual).map(|off| off * off).dot(&fit.prior_precision);
            0.5 * (prior + fit.expected.dot(&(matrix * &fit.expected))) - fit.expected.dot(vector)
        };
        for _ in 0..MOST_STEPS {
            let precision = &self.gradients * matrix * self.gradients.transpose();
            self.precision = precision + DMatrix::from_diagonal(&self.prior_precision);
            let Some(factors) = self.precision.clone().cholesky() else { return };
            let from_prior = (&usual - &self.values).component_mul(&self.prior_precision);
            let downhill = &self.gradients * (vector - matrix * &self.expected) + from_prior;
            let step = factors.solve(&downhill);

            let before = cost(self);
            let from = self.values.clone();
            let is_worthwhile = 0.5 * step.dot(&downhill) > SETTLED;
            let mut lowers_the_cost = |halvings: i32| {
                self.move_to(&from + &step * 0.5f64.powi(halvings));
                cost(self) < before
            };
            if !(is_worthwhile && (0..MOST_HALVINGS).any(&mut lowers_the_cost)) {
                self.move_to(from);
                break;
            }
        }
        if let Some(factors) = self.precision.clone().cholesky() {
            self.covariance = factors.inverse();
        }
    }

    /// For the sum of something shared, with this gradient, and these effects of a member's traits:
    /// its gradient once the traits have followed, and the variance that the traits add.
    pub(super) fn for_member(
        &self,
        member: &Member,
        mut gradient: DVector<f64>,
        effects: &Traits,
    ) -> (DVector<f64>, f64) {
        let leverage = member.covariance * effects;
        for term in &member.terms {
            let follows = leverage.dot(&self.effects[term.source]) * term.precision(&self.spreads);
            gradient.axpy(-follows, &self.gradients.column(term.source), 1.0);
        }
        (gradient, leverage.dot(effects))
    }

    /// How many standard errors a reading is from what all other evidence predicts.
    fn surprise(&self, member: &Member, term: &Term) -> f64 {
        let effect = &self.effects[term.source];
        let residual = term.value - self.expected[term.source] - effect.dot(&member.traits);
        let (gradient, own) = self.for_member(member, self.gradients.column(term.source).into(), effect);
        let explained = own + gradient.dot(&(&self.covariance * &gradient));
        residual.abs() / (1.0 / term.precision(&self.spreads) - explained).max(f64::EPSILON).sqrt()
    }

    /// The subject and observation of the readings that are surely slips, one for a fruit at most.
    fn worst_readings(&self) -> Vec<(usize, usize)> {
        let mut surprises = Vec::new();
        let mut suspects = Vec::new();
        for (subject, member) in self.members.iter().enumerate() {
            let readings = member.terms.iter().filter(|term| term.is_caliper());
            let rated: Vec<_> = readings.map(|term| (self.surprise(member, term), term.observation)).collect();
            surprises.extend(rated.iter().map(|reading| reading.0 as f32));
            let worst = rated.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
            suspects.extend(worst.map(|(surprise, observation)| (surprise, subject, observation)));
        }
        let has_other_scale = self.sources.iter().any(|source| source.gives_scale());
        if surprises.len() < 2 && !has_other_scale {
            return Vec::new();
        }
        // Where all readings are rough, a slip must be that much worse.
        let usual = median(surprises.iter().copied()).filter(|_| surprises.len() >= ENOUGH_READINGS);
        let roughness = usual.map_or(1.0, |usual| f64::from(usual) / NORMAL_MEDIAN).clamp(1.0, MOST_ROUGHNESS);
        suspects.sort_by(|a, b| b.0.total_cmp(&a.0));
        let worst = suspects.first().map_or(0.0, |suspect| suspect.0);
        let least = (SLIP_ERRORS * roughness).max(NEARLY_THE_WORST * worst);
        let slips =
            suspects.into_iter().take(surprises.len().div_ceil(ENOUGH_READINGS)).filter(|suspect| suspect.0 >= least);
        slips.map(|(_, subject, observation)| (subject, observation)).collect()
    }
}
