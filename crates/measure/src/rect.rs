use crate::Point;
use serde::{Deserialize, Serialize};

/// An upright box: left, top, right, bottom.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rect(pub f32, pub f32, pub f32, pub f32);

impl Rect {
    pub fn centered([x, y]: Point, width: f32, height: f32) -> Self {
        Self(x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0)
    }

    pub fn around(points: impl IntoIterator<Item = Point>) -> Self {
        let nothing = Self(f32::MAX, f32::MAX, f32::MIN, f32::MIN);
        points.into_iter().fold(nothing, |r, [x, y]| Self(r.0.min(x), r.1.min(y), r.2.max(x), r.3.max(y)))
    }

    pub fn width(&self) -> f32 {
        (self.2 - self.0).max(0.0)
    }

    pub fn height(&self) -> f32 {
        (self.3 - self.1).max(0.0)
    }

    pub fn long_side(&self) -> f32 {
        self.width().max(self.height())
    }

    pub fn area(&self) -> f32 {
        self.width() * self.height()
    }

    pub fn center(&self) -> Point {
        [(self.0 + self.2) / 2.0, (self.1 + self.3) / 2.0]
    }

    pub fn contains(&self, [x, y]: Point) -> bool {
        (self.0..=self.2).contains(&x) && (self.1..=self.3).contains(&y)
    }

    pub fn padded(&self, by: f32) -> Self {
        Self(self.0 - by, self.1 - by, self.2 + by, self.3 + by)
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self(self.0.max(other.0), self.1.max(other.1), self.2.min(other.2), self.3.min(other.3))
    }

    pub fn union(&self, other: &Self) -> Self {
        Self(self.0.min(other.0), self.1.min(other.1), self.2.max(other.2), self.3.max(other.3))
    }

    pub fn iou(&self, other: &Self) -> f32 {
        let shared = self.intersection(other).area();
        shared / (self.area() + other.area() - shared).max(1e-9)
    }
}
