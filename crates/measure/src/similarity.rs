use crate::Point;
use serde::{Deserialize, Serialize};

/// A shift, turn and scale: (x, y) becomes (a·x − b·y + dx, b·x + a·y + dy).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Similarity {
    pub a: f32,
    pub b: f32,
    pub dx: f32,
    pub dy: f32,
}

impl Default for Similarity {
    fn default() -> Self {
        Self::new(1.0, 0.0, [0.0, 0.0])
    }
}

impl Similarity {
    pub fn new(scale: f32, turn: f32, [dx, dy]: Point) -> Self {
        Self { a: scale * turn.cos(), b: scale * turn.sin(), dx, dy }
    }

    pub fn apply(&self, [x, y]: Point) -> Point {
        [self.a * x - self.b * y + self.dx, self.b * x + self.a * y + self.dy]
    }

    pub fn scale(&self) -> f32 {
        self.a.hypot(self.b)
    }

    pub fn turn(&self) -> f32 {
        self.b.atan2(self.a)
    }

    pub fn inverse(&self) -> Self {
        let norm = self.a * self.a + self.b * self.b;
        Self { a: self.a / norm, b: -self.b / norm, dx: 0.0, dy: 0.0 }.pinned([self.dx, self.dy], [0.0, 0.0])
    }

    /// The same turn and scale, shifted so that `from` lands on `to`.
    pub fn pinned(self, from: Point, to: Point) -> Self {
        let landed = self.apply(from);
        Self { dx: self.dx + to[0] - landed[0], dy: self.dy + to[1] - landed[1], ..self }
    }

    /// Weighted least squares over (from, to, weight). None unless the points are spread out.
    pub fn fit(pairs: &[(Point, Point, f32)]) -> Option<Self> {
        let total: f32 = pairs.iter().map(|pair| pair.2).sum();
        let from_mean = [0, 1].map(|axis| pairs.iter().map(|(from, _, w)| w * from[axis]).sum::<f32>() / total);
        let to_mean = [0, 1].map(|axis| pairs.iter().map(|(_, to, w)| w * to[axis]).sum::<f32>() / total);
        let (mut dot, mut cross, mut spread) = (0.0, 0.0, 0.0);
        for (from, to, weight) in pairs {
            let [x, y, u, v] = [from[0] - from_mean[0], from[1] - from_mean[1], to[0] - to_mean[0], to[1] - to_mean[1]];
            dot += weight * (x * u + y * v);
            cross += weight * (x * v - y * u);
            spread += weight * (x * x + y * y);
        }
        (spread > total)
            .then(|| Self { a: dot / spread, b: cross / spread, dx: 0.0, dy: 0.0 }.pinned(from_mean, to_mean))
    }
}
