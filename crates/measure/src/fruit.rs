use crate::{Outline, Rect};
use serde::{Deserialize, Serialize};

/// One fruit as the detector saw it in one photo.
#[derive(Clone, Debug, PartialEq)]
pub struct Fruit {
    pub score: f32,
    /// An index into the model's classes.
    pub class: usize,
    /// Surrounds what can be seen.
    pub visible_box: Rect,
    /// The whole fruit, hidden part included.
    pub outline: Outline,
    /// The share of the outline's area that can be seen.
    pub visible: f32,
    /// Mean sRGB of the visible skin.
    pub colour: [u8; 3],
    /// It is a ball that was hung for scale, and no fruit.
    pub ball: bool,
    /// The standard error of the outline's radius, as a share of it. None if the model gives none.
    pub radius_error: Option<f32>,
    /// The share of the visible skin that is red.
    pub blush: Option<f32>,
}

/// How a whole photo looks, in grey levels from 0 to 255.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Quality {
    pub brightness: f32,
    /// From the 5th to the 95th percentile.
    pub contrast: f32,
    /// Fine detail relative to local contrast, where the photo is sharpest. About 0.2 to 1 in focus.
    pub sharpness: f32,
    /// The share of the photo that shows no texture.
    pub blank: f32,
}
