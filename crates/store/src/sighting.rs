use measure::{Fruit, Outline, Point, Shape};
use serde::{Deserialize, Serialize};

/// One fruit in one photo, rounded as it is stored, so that tracking it now or later gives the same result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub class: String,
    #[serde(with = "hundredths")]
    pub score: f32,
    #[serde(with = "hundredths")]
    pub x: f32,
    #[serde(with = "hundredths")]
    pub y: f32,
    #[serde(with = "hundredths")]
    pub radius: f32,
    #[serde(with = "hundredths")]
    pub width: f32,
    #[serde(with = "hundredths")]
    pub length: f32,
    #[serde(with = "hundredths")]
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

/// Small whole numbers travel in fewer bytes than floats.
mod hundredths {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(value: &f32, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_i32((value * 100.0).round() as i32)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f32, D::Error> {
        Ok(i32::deserialize(deserializer)? as f32 / 100.0)
    }
}

impl Sighting {
    pub fn new(fruit: &Fruit, class: &str) -> Self {
        let round = |value: f32| (value * 100.0).round() as i32 as f32 / 100.0;
        let (center, (width, length)) = (fruit.outline.centroid(), fruit.outline.width_and_length());
        let offsets: Vec<f32> = fruit.outline.map(|[x, y]| [x - center[0], y - center[1]]).0.concat();
        let reach = offsets.iter().fold(1e-3f32, |reach, offset| reach.max(offset.abs()));
        let mut shape: Vec<u8> = offsets.iter().map(|offset| (100.0 * offset / reach).round() as i8 as u8).collect();
        for index in (2..shape.len()).rev().chain((2..shape.len()).rev()) {
            shape[index] = shape[index].wrapping_sub(shape[index - 2]);
        }
        let [score, x, y, radius, width, length, visible] =
            [fruit.score, center[0], center[1], fruit.outline.radius(), width, length, fruit.visible].map(round);
        let radius_error = fruit.radius_error.map(|error| (error * 1000.0).round() / 1000.0);
        let blush = fruit.blush.map(round);
        let class = if fruit.ball { growth::BALL_CLASS } else { class };
        Self {
            class: class.to_owned(),
            radius_error,
            blush,
            score,
            x,
            y,
            radius,
            width,
            length,
            visible,
            colour: fruit.colour,
            shape,
        }
    }

    pub fn center(&self) -> Point {
        [self.x, self.y]
    }

    pub fn outline(&self) -> Outline {
        let mut values = self.shape.clone();
        for index in (2..values.len()).chain(2..values.len()) {
            values[index] = values[index].wrapping_add(values[index - 2]);
        }
        let shape =
            Outline(values.as_chunks::<2>().0.iter().map(|pair| pair.map(|value| f32::from(value as i8))).collect());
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
        let shares = [self.score, self.visible].iter().all(|share| (0.0..=1.0).contains(share));
        let sizes = [self.radius, self.width, self.length].iter().all(|size| (0.01..2e4).contains(size));
        shares
            && sizes
            && self.x.abs().max(self.y.abs()) < 1e5
            && self.class.len() <= 200
            && (6..=512).contains(&self.shape.len())
    }
}
