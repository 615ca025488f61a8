//! Cut-and-paste pictures: training scenes with exact masks, and a simulated season.

mod canvas;
mod compose;
mod cutout;
mod drawn;
mod error;
mod library;
pub mod season;

pub use canvas::Canvas;
pub use compose::{Preset, SCENE_PX, compose};
pub use error::{Error, Result};
pub use library::Library;

use rand::RngExt;

/// Seeded randomness that gives the same scenes on every platform.
pub(crate) struct Dice(rand_chacha::ChaCha8Rng);

impl Dice {
    /// Each `stream` of a seed is independent, so scenes can be made in any order.
    pub fn new(seed: u64, stream: u64) -> Self {
        let mut rng: rand_chacha::ChaCha8Rng = rand::SeedableRng::seed_from_u64(seed);
        rng.set_stream(stream);
        Self(rng)
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.0.random::<f32>()
    }

    pub fn within(&mut self, reach: f32) -> f32 {
        self.between(-reach, reach)
    }

    /// Even on a logarithmic scale.
    pub fn factor(&mut self, low: f32, high: f32) -> f32 {
        self.between(low.ln(), high.ln()).exp()
    }

    pub fn count(&mut self, low: u32, high: u32) -> u32 {
        self.0.random_range(low..=high)
    }

    pub fn chance(&mut self, probability: f32) -> bool {
        self.0.random::<f32>() < probability
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.0.random_range(0..items.len() as u32) as usize]
    }

    pub fn angle(&mut self) -> f32 {
        self.within(std::f32::consts::PI)
    }

    /// A point `reach` from `center`, in any direction.
    pub fn around(&mut self, center: measure::Point, reach: f32) -> measure::Point {
        let (sin, cos) = self.angle().sin_cos();
        [center[0] + reach * cos, center[1] + reach * sin]
    }
}
