//! A photo in a few bytes, by which to know it again after it has been saved anew or reduced.

use crate::Photo;
use crate::resample::resized;

const SIDE: usize = 16;
/// In grey levels: what saving again or reducing can change in any cell, and in the typical one. Wind and light
/// change more between two exposures.
const MOST_CHANGE: u8 = 2;
const MEAN_CHANGE: f32 = 0.6;

/// Mean grey levels in a square grid.
#[derive(Clone, Debug, PartialEq)]
pub struct Fingerprint(pub [u8; SIDE * SIDE]);

impl Photo {
    pub fn fingerprint(&self) -> crate::Result<Fingerprint> {
        let small = resized(&self.pixels, self.frame(), SIDE as u32, SIDE as u32)?;
        let grey = image::imageops::grayscale(&small).into_raw();
        Ok(Fingerprint(std::array::from_fn(|cell| grey[cell])))
    }
}

impl Fingerprint {
    pub fn is_same(&self, other: &Self) -> bool {
        let changes = || self.0.iter().zip(&other.0).map(|(own, other)| own.abs_diff(*other));
        let mean_change = || changes().map(f32::from).sum::<f32>() / self.0.len() as f32;
        changes().all(|change| change <= MOST_CHANGE) && mean_change() <= MEAN_CHANGE
    }

    /// Their correlation, from −1 to 1. Brightness and contrast make no difference.
    pub fn likeness(&self, other: &Self) -> f32 {
        let own = self.about_mean();
        let other = other.about_mean();
        let product = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        product(&own, &other) / (product(&own, &own) * product(&other, &other)).sqrt().max(f32::MIN_POSITIVE)
    }

    fn about_mean(&self) -> [f32; SIDE * SIDE] {
        let levels = self.0.map(f32::from);
        let mean = levels.iter().sum::<f32>() / levels.len() as f32;
        levels.map(|level| level - mean)
    }
}
