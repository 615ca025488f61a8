//! Made-up blocks for tests. They are not what the model assumes: the spread between trees is even
//! from 1 to 4.5%, fruit sizes are skewed, and each variety has its own weight for a diameter.

use super::{Curve, Tree, TreeHarvest};
use crate::Figure;
use crate::classes::apple_grams;
use crate::stats::{deviation, mean};
use measure::{Day, Mm};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use std::cell::LazyCell;

pub const TODAY: Day = Day::from_number(20_660);
pub const FRUIT_IN_BLOCK: f32 = 200_000.0;
const DAYS_SO_FAR: i32 = 40;
const DAYS_LEFT: i32 = 60;
const OWN_ERROR: Mm = Mm(1.2);
const SHARED_ERROR: Mm = Mm(1.8);
/// Fruit that is graded to find a block's true packout.
const GRADED: usize = 3000;

/// A tree that will make this size, against a target of 80 mm.
pub fn tree(harvest_mm: f32) -> Tree {
    let size_on = |day: Day| Mm(harvest_mm * (0.55 + 0.45 * (day - TODAY) as f32 / DAYS_LEFT as f32).powf(0.31));
    let curve = |first: Day, last: Day| first.through(last).map(|day| (day, size_on(day))).collect::<Curve>();
    let growth_on =
        |day| Figure { value: size_on(day + 1) - size_on(day), own_error: Mm(0.03), shared_error: Mm(0.01) };
    let first = TODAY - DAYS_SO_FAR;
    let harvest = TreeHarvest {
        day: TODAY + DAYS_LEFT,
        assumed: false,
        mean: Figure { value: Mm(harvest_mm), own_error: OWN_ERROR, shared_error: SHARED_ERROR },
        gain_from_calipers: Mm(0.3),
        path: curve(TODAY, TODAY + DAYS_LEFT),
        usual: curve(first, TODAY + DAYS_LEFT),
    };
    Tree {
        day: TODAY,
        diameter: Figure { value: size_on(TODAY), own_error: Mm(0.6), shared_error: Mm(0.3) },
        growth: Some(growth_on(TODAY)),
        harvest: Some(harvest),
        target: Some(Mm(80.0)),
        counted: 25,
        size_spread: Some(0.06),
        slowed_to: None,
        curve: curve(first, TODAY),
        growth_curve: first.through(TODAY).step_by(10).map(|day| (day, growth_on(day))).collect(),
        last_year: Curve::new(),
        blush: Vec::new(),
    }
}

fn normal(dice: &mut ChaCha8Rng) -> f32 {
    let radius = (-2.0 * dice.random_range(f32::EPSILON..1.0).ln()).sqrt();
    radius * dice.random_range(0.0..std::f32::consts::TAU).cos()
}

/// Each graded fruit's diameter, and the tonnes that it stands for.
type Graded = Vec<(Mm, f32)>;

pub struct Block {
    /// What its units report.
    pub trees: Vec<Tree>,
    /// The true mean at harvest.
    pub mean: Mm,
    graded: LazyCell<Graded, Box<dyn FnOnce() -> Graded>>,
}

impl Block {
    pub fn new(seed: u64, units: usize) -> Self {
        Self::in_season(seed, seed, units)
    }

    /// Blocks of one season share its weather.
    pub fn in_season(season: u64, seed: u64, units: usize) -> Self {
        let mut weather = ChaCha8Rng::seed_from_u64(u64::MAX - season);
        let shared_miss = SHARED_ERROR.0 * normal(&mut weather);
        let density = weather.random_range(0.95..1.05);
        let mut dice = ChaCha8Rng::seed_from_u64(seed);
        let true_mean = dice.random_range(70.0..88.0);
        let between_trees = dice.random_range(0.01..0.045);
        let within_tree: f32 = dice.random_range(0.045..0.085);
        let any_tree = move |dice: &mut ChaCha8Rng| true_mean * (1.0 + between_trees * normal(dice));
        let any_fruit = move |dice: &mut ChaCha8Rng| (within_tree * normal(dice) - within_tree.powi(2) / 2.0).exp();

        let mut trees = Vec::new();
        for _ in 0..units {
            let level = any_tree(&mut dice);
            let in_view: Vec<f32> = (0..dice.random_range(10..50)).map(|_| level * any_fruit(&mut dice)).collect();
            let seen = mean(in_view.iter().copied()).unwrap();
            let forecast = seen + shared_miss + OWN_ERROR.0 * normal(&mut dice);
            let spread = deviation(&in_view).unwrap() / seen * dice.random_range(0.8..1.2);
            trees.push(Tree { counted: in_view.len(), size_spread: Some(spread), ..tree(forecast) });
        }
        let grade = move || {
            let sizes = (0..GRADED).map(|_| Mm(any_tree(&mut dice) * any_fruit(&mut dice)));
            let tonnes_a_gram = density * FRUIT_IN_BLOCK / GRADED as f32 / 1e6;
            sizes.map(|size| (size, tonnes_a_gram * apple_grams(size, Mm(0.0)))).collect()
        };
        Self { trees, mean: Mm(true_mean), graded: LazyCell::new(Box::new(grade)) }
    }

    pub fn tonnes_between(&self, from: Mm, to: Mm) -> f32 {
        self.graded.iter().filter(|(size, _)| (from..to).contains(size)).map(|(_, tonnes)| tonnes).sum()
    }
}
