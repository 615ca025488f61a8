//! How one fruit differs from the tree's typical one. Each trait is standard normal before the evidence.

use super::assumptions::*;
use super::curve::POWER;
use super::evidence::{Source, Subject};
use super::unknowns::{Tally, tail_weight};
use nalgebra::{DMatrix, DVector, SMatrix, SVector};
use std::f64::consts::{PI, TAU};

const SIZE: usize = 0;
const HEAD_START: usize = 1;
const PACE: usize = 2;
/// A cosine and a sine.
const SPURT: usize = 3;
const DISTANCE: usize = 5;
/// Ever shorter waves.
const WANDER: usize = 6;
const COUNT: usize = 10;
/// Some fruit stalls, and some hangs far behind the rest.
const HEAVY_TAILED: [usize; 2] = [PACE, DISTANCE];
/// A learnt spread takes no value as farther out than three spreads.
const FARTHEST_SQUARED: f64 = 9.0;

/// A value for each trait, or what a unit of each does to a log size.
pub type Traits = SVector<f64, COUNT>;

/// The spreads that are learnt from the evidence, as multiples of the assumed ones.
#[derive(Clone, Copy, Debug)]
pub struct Spreads {
    size: f64,
    distance: f64,
    outline: f64,
    caliper: f64,
}

#[derive(Clone, Copy, Default)]
pub struct Tallies {
    size: Tally,
    distance: Tally,
    outline: Tally,
    caliper: Tally,
}

impl Tallies {
    pub fn spreads(self) -> Spreads {
        Spreads {
            size: self.size.spread(),
            distance: self.distance.spread(),
            outline: self.outline.spread(),
            caliper: self.caliper.spread(),
        }
    }
}

impl Spreads {
    /// What traits do to true size, when the typical fruit's log size is `grown` above the tree's vigour.
    pub fn on_size(&self, grown: f64) -> Traits {
        let weight = VIGOUR_DAYS * (POWER * grown).exp();
        let growth_a_day = -(-EARLY_RATE * weight).exp_m1() / (POWER * weight);
        let (sin, cos) = (TAU * grown / SPURT_GROWTH).sin_cos();
        let mut effects = Traits::zeros();
        effects[SIZE] = SIZE_SPREAD * self.size;
        effects[HEAD_START] = HEAD_START_SPREAD * growth_a_day;
        effects[PACE] = PACE_SPREAD * (grown + MIDSUMMER);
        effects[SPURT] = SPURT_SPREAD * cos;
        effects[SPURT + 1] = SPURT_SPREAD * sin;
        effects
    }

    /// What they do to its looks alone, `days` into the season.
    pub fn on_looks(&self, days: f64) -> Traits {
        let mut effects = Traits::zeros();
        effects[DISTANCE] = DISTANCE_SPREAD * self.distance;
        for (index, waves) in (WANDER..COUNT).zip(1..) {
            let waves = f64::from(waves);
            effects[index] = WANDER_SPREAD / waves * (PI * waves * days / WANDER_DAYS).cos();
        }
        effects
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Caliper,
    Outline,
    /// A trusted one keeps its weight however far out it lies.
    Statement {
        is_trusted: bool,
    },
}

/// One observation, as the fit holds it.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// Its place among its subject's observations.
    pub observation: usize,
    /// Its source's place among all sources.
    pub source: usize,
    pub value: f64,
    kind: Kind,
    assumed_error: f64,
    tail_weight: f64,
}

impl Term {
    pub fn is_caliper(&self) -> bool {
        self.kind == Kind::Caliper
    }

    /// The standard error, with what has been learnt of its kind.
    fn error(&self, spreads: &Spreads) -> f64 {
        match self.kind {
            Kind::Caliper => self.assumed_error * spreads.caliper,
            Kind::Outline => self.assumed_error * spreads.outline,
            Kind::Statement { .. } => self.assumed_error,
        }
    }

    pub fn precision(&self, spreads: &Spreads) -> f64 {
        self.tail_weight / self.error(spreads).powi(2)
    }
}

/// One subject in the fit.
#[derive(Clone, Debug)]
pub struct Member {
    pub terms: Vec<Term>,
    pub informs: bool,
    pub traits: Traits,
    /// Of `traits`, given what all fruit share.
    pub covariance: SMatrix<f64, COUNT, COUNT>,
    tail_weights: Traits,
}

impl Member {
    /// `sources` gives each observation's source its place.
    pub fn new(subject: &Subject, sources: impl Iterator<Item = usize>, trusts_statements: bool) -> Self {
        let placed = subject.observations.iter().zip(sources).enumerate();
        let terms = placed.map(|(observation, (seen, source))| Term {
            observation,
            source,
            value: seen.value,
            kind: match seen.source {
                Source::Caliper(_) => Kind::Caliper,
                Source::Statement => Kind::Statement { is_trusted: trusts_statements },
                Source::Photos { .. } | Source::BallPhotos { .. } => Kind::Outline,
            },
            assumed_error: seen.error,
            tail_weight: 1.0,
        });
        Self {
            terms: terms.collect(),
            informs: subject.informs,
            traits: Traits::zeros(),
            covariance: SMatrix::identity(),
            tail_weights: Traits::repeat(1.0),
        }
    }

    /// Brings `covariance` up to date. `effects` is by source.
    pub fn weigh(&mut self, effects: &[Traits], spreads: &Spreads) {
        let mut precision = SMatrix::from_diagonal(&self.tail_weights);
        for term in &self.terms {
            let effect = &effects[term.source];
            precision.syger(term.precision(spreads), effect, effect, 1.0);
        }
        if let Some(factors) = precision.cholesky() {
            self.covariance = factors.inverse();
        }
    }

    /// Adds what this subject says of each source's expectation, whatever its traits are, to normal equations.
    pub fn inform(&self, effects: &[Traits], spreads: &Spreads, matrix: &mut DMatrix<f64>, vector: &mut DVector<f64>) {
        let pulls: Vec<Traits> = self.terms.iter().map(|term| effects[term.source] * term.precision(spreads)).collect();
        let total: Traits = self.terms.iter().zip(&pulls).map(|(term, pull)| pull * term.value).sum();
        for (term, pull) in self.terms.iter().zip(&pulls) {
            let absorbed = self.covariance * pull;
            let precision = term.precision(spreads);
            vector[term.source] += precision * term.value - absorbed.dot(&total);
            let mut column = matrix.column_mut(term.source);
            column[term.source] += precision;
            for (other, other_pull) in self.terms.iter().zip(&pulls) {
                column[other.source] -= absorbed.dot(other_pull);
            }
        }
    }

    /// Finds the traits, given each source's expectation.
    pub fn solve(&mut self, effects: &[Traits], spreads: &Spreads, expected: &DVector<f64>) {
        let pull =
            |term: &Term| effects[term.source] * (term.precision(spreads) * (term.value - expected[term.source]));
        self.traits = self.covariance * self.terms.iter().map(pull).sum::<Traits>();
    }

    /// Takes weight from what lies far out, and tallies the spreads. Readings keep theirs while slips are sought.
    pub fn reweigh(
        &mut self,
        effects: &[Traits],
        spreads: &Spreads,
        expected: &DVector<f64>,
        with_readings: bool,
        tallies: &mut Tallies,
    ) {
        let mut unheard = Tallies::default();
        let tallies = if self.informs { tallies } else { &mut unheard };
        for term in self.terms.iter_mut().filter(|term| with_readings || !term.is_caliper()) {
            let effect = &effects[term.source];
            let residual = term.value - expected[term.source] - effect.dot(&self.traits);
            let variance = effect.dot(&(self.covariance * effect));
            let precision = term.precision(spreads);
            let squared = (residual / term.error(spreads)).powi(2);
            let tallied = squared.min(FARTHEST_SQUARED) * (term.error(spreads) / term.assumed_error).powi(2);
            match term.kind {
                Kind::Caliper => tallies.caliper.add(tallied, 1.0 - precision * variance),
                Kind::Outline => tallies.outline.add(tallied, 1.0 - precision * variance),
                Kind::Statement { is_trusted: true } => continue,
                Kind::Statement { is_trusted: false } => {}
            }
            term.tail_weight = tail_weight(squared + variance / term.error(spreads).powi(2));
        }

        let tally_trait = |tally: &mut Tally, index: usize, spread: f64| {
            let squared = self.traits[index].powi(2).min(FARTHEST_SQUARED);
            tally.add(squared * spread.powi(2), 1.0 - self.covariance[(index, index)] * self.tail_weights[index]);
        };
        tally_trait(&mut tallies.distance, DISTANCE, spreads.distance);
        if with_readings && self.terms.iter().any(Term::is_caliper) {
            tally_trait(&mut tallies.size, SIZE, spreads.size);
        }
        for index in HEAVY_TAILED.into_iter().filter(|&index| with_readings || index != PACE) {
            self.tail_weights[index] = tail_weight(self.traits[index].powi(2) + self.covariance[(index, index)]);
        }
    }
}
