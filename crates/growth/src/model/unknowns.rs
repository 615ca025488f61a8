//! What is believed of one unknown before the evidence, and how the evidence widens that.

use super::assumptions::{ASSUMED_VALUES, TAIL_FREEDOM};

#[derive(Clone, Copy, Debug)]
pub struct Unknown {
    pub expected: f64,
    pub spread: f64,
    pub is_heavy_tailed: bool,
}

impl Unknown {
    pub fn normal(expected: f64, spread: f64) -> Self {
        Self { expected, spread, is_heavy_tailed: false }
    }

    pub fn heavy_tailed(expected: f64, spread: f64) -> Self {
        Self { expected, spread, is_heavy_tailed: true }
    }

    /// Given last season's value, with which this season's has this correlation.
    pub fn after(self, last_season: f64, correlation: f64) -> Self {
        Self {
            expected: self.expected + correlation * (last_season - self.expected),
            spread: self.spread * (1.0 - correlation.powi(2)).sqrt(),
            ..self
        }
    }
}

/// The weight that Student's t leaves to a value whose square is `squared` variances. It never adds weight.
pub fn tail_weight(squared: f64) -> f64 {
    ((TAIL_FREEDOM + 1.0) / (TAIL_FREEDOM + squared)).min(1.0)
}

/// Learns a spread from fitted values that are each only partly fixed by the evidence (MacKay 1992).
#[derive(Clone, Copy, Default)]
pub struct Tally {
    squares: f64,
    freedom: f64,
}

impl Tally {
    /// `squared` is in units of the assumed variance; `freedom` is the share of it that could show.
    pub fn add(&mut self, squared: f64, freedom: f64) {
        self.squares += squared;
        self.freedom += freedom;
    }

    /// As a multiple of the assumed spread.
    pub fn spread(self) -> f64 {
        ((ASSUMED_VALUES + self.squares) / (ASSUMED_VALUES + self.freedom)).sqrt()
    }
}
