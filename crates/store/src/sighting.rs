//! One fruit in one photo, and the few bytes in which its outline is kept.

use measure::{Fruit, Outline, Point, Shape};
use std::ops::{Range, RangeInclusive};

/// Pixels and shares are kept in these steps, and a standard error in the finer one.
pub(crate) const HUNDREDTHS: f32 = 100.0;
pub(crate) const THOUSANDTHS: f32 = 1000.0;
/// An outline's farthest coordinate is scaled to this, which fits a signed byte.
const SHAPE_REACH: f32 = 100.0;

/// Limits far beyond any real sighting, which keep later arithmetic finite.
const SIZES_PX: Range<f32> = 0.01..2e4;
const MAX_COORDINATE_PX: f32 = 1e5;
const MAX_CLASS_BYTES: usize = 200;
/// From 3 to 256 points.
const SHAPE_BYTES: RangeInclusive<usize> = 6..=512;

/// One fruit in one photo, rounded as it is stored, so that tracking it now or later gives the same result.
#[derive(Clone, Debug, PartialEq)]
pub struct Sighting {
    pub class: String,
    pub score: f32,
    pub x: f32,
    pub y: f32,
    pub radius: f32,
    pub width: f32,
    pub length: f32,
    pub visible: f32,
    pub colour: [u8; 3],
    /// The radius's standard error, as a share of it.
    pub radius_error: Option<f32>,
    /// The share of the visible skin that is red.
    pub blush: Option<f32>,
    /// The outline's points from −100 to 100, as wrapping second differences: a smooth curve
    /// gives values near zero, which compress to a third.
    pub(crate) shape: Vec<u8>,
}

pub(crate) fn in_steps(value: f32, steps: f32) -> i32 {
    (value * steps).round() as i32
}

fn rounded(value: f32, steps: f32) -> f32 {
    in_steps(value, steps) as f32 / steps
}

fn encode_shape(outline: &Outline, center: Point) -> Vec<u8> {
    let offsets: Vec<f32> = outline.map(|[x, y]| [x - center[0], y - center[1]]).0.concat();
    let reach = offsets.iter().fold(1e-3f32, |reach, offset| reach.max(offset.abs()));
    let mut shape: Vec<u8> = offsets.iter().map(|offset| (SHAPE_REACH * offset / reach).round() as i8 as u8).collect();
    // Each x and y less the one before it, twice over.
    for _ in 0..2 {
        for index in (2..shape.len()).rev() {
            shape[index] = shape[index].wrapping_sub(shape[index - 2]);
        }
    }
    shape
}

fn decode_shape(shape: &[u8]) -> Outline {
    let mut values = shape.to_vec();
    for _ in 0..2 {
        for index in 2..values.len() {
            values[index] = values[index].wrapping_add(values[index - 2]);
        }
    }
    let (points, _) = values.as_chunks::<2>();
    Outline(points.iter().map(|point| point.map(|value| f32::from(value as i8))).collect())
}

impl Sighting {
    pub fn new(fruit: &Fruit, class: &str) -> Self {
        let center = fruit.outline.centroid();
        let (width, length) = fruit.outline.width_and_length();
        Self {
            class: if fruit.ball { growth::BALL_CLASS } else { class }.to_owned(),
            score: rounded(fruit.score, HUNDREDTHS),
            x: rounded(center[0], HUNDREDTHS),
            y: rounded(center[1], HUNDREDTHS),
            radius: rounded(fruit.outline.radius(), HUNDREDTHS),
            width: rounded(width, HUNDREDTHS),
            length: rounded(length, HUNDREDTHS),
            visible: rounded(fruit.visible, HUNDREDTHS),
            colour: fruit.colour,
            radius_error: fruit.radius_error.filter(|error| *error >= 0.0).map(|error| rounded(error, THOUSANDTHS)),
            blush: fruit.blush.map(|blush| rounded(blush, HUNDREDTHS)),
            shape: encode_shape(&fruit.outline, center),
        }
    }

    pub fn center(&self) -> Point {
        [self.x, self.y]
    }

    pub fn outline(&self) -> Outline {
        let shape = decode_shape(&self.shape);
        let scale = self.radius / shape.radius().max(1.0);
        shape.map(|[x, y]| [self.x + x * scale, self.y + y * scale])
    }

    pub(crate) fn for_tracking(&self) -> growth::track::Sighting {
        growth::track::Sighting {
            center: self.center(),
            radius: measure::Px(self.radius),
            ball: self.class == growth::BALL_CLASS,
            visible: self.visible,
            score: self.score,
            shape: Shape::of(&self.outline()),
        }
    }

    pub(crate) fn is_plausible(&self) -> bool {
        let shares = [self.score, self.visible, self.blush.unwrap_or(0.0)];
        shares.iter().all(|share| (0.0..=1.0).contains(share))
            && [self.radius, self.width, self.length].iter().all(|size| SIZES_PX.contains(size))
            && self.x.abs().max(self.y.abs()) < MAX_COORDINATE_PX
            && self.class.len() <= MAX_CLASS_BYTES
            && SHAPE_BYTES.contains(&self.shape.len())
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// An oval, a fifth longer than it is wide.
    pub(crate) fn fruit(center: Point, radius: f32) -> Fruit {
        Fruit {
            score: 0.876,
            class: 0,
            visible_box: measure::Rect::default(),
            outline: Outline::around(center, 32, |angle| [radius * angle.cos(), 1.2 * radius * angle.sin()]),
            visible: 0.9,
            colour: [90, 160, 40],
            ball: false,
            radius_error: Some(0.0123),
            blush: Some(0.256),
        }
    }

    #[test]
    fn an_outline_comes_back_within_a_hundredth_of_its_radius() {
        for radius in [4.0, 60.0, 900.0] {
            let fruit = fruit([1000.3, 2000.7], radius);
            let outline = Sighting::new(&fruit, "apple").outline();
            assert_eq!(outline.0.len(), fruit.outline.0.len());
            for (now, then) in outline.0.iter().zip(&fruit.outline.0) {
                assert!(measure::distance(*now, *then) < 0.011 * radius, "{now:?} for {then:?}");
            }
        }
    }
}
