use crate::{Point, Rect, distance, moments::Moments};
use serde::{Deserialize, Serialize};
use std::f32::consts::{PI, TAU};

/// A closed polygon.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline(pub Vec<Point>);

impl Outline {
    /// `corners` points around `center`; `offset` maps an angle to a point's offset from it.
    pub fn around(center: Point, corners: usize, offset: impl Fn(f32) -> Point) -> Self {
        let offsets = (0..corners).map(|i| offset(TAU * i as f32 / corners as f32));
        Self(offsets.map(|[x, y]| [center[0] + x, center[1] + y]).collect())
    }

    pub fn ellipse(center: Point, rx: f32, ry: f32) -> Self {
        Self::around(center, 48, |angle| [rx * angle.cos(), ry * angle.sin()])
    }

    pub fn map(&self, f: impl Fn(Point) -> Point) -> Self {
        Self(self.0.iter().copied().map(f).collect())
    }

    pub(crate) fn edges(&self) -> impl Iterator<Item = (Point, Point)> + '_ {
        self.0.iter().copied().zip(self.0.iter().copied().cycle().skip(1))
    }

    pub fn bounds(&self) -> Rect {
        Rect::around(self.0.iter().copied())
    }

    pub fn area(&self) -> f32 {
        Moments::of(self).area as f32
    }

    pub fn centroid(&self) -> Point {
        Moments::of(self).centroid
    }

    /// The radius of the circle of the same area.
    pub fn radius(&self) -> f32 {
        (self.area() / PI).sqrt()
    }

    /// Extent across and along the long axis.
    pub fn width_and_length(&self) -> (f32, f32) {
        let (sin, cos) = Moments::of(self).long_axis().sin_cos();
        let turned = self.map(|[x, y]| [x * cos + y * sin, y * cos - x * sin]).bounds();
        (turned.height().min(turned.width()), turned.long_side())
    }

    /// Where the horizontal line at `y` crosses the outline, left to right.
    pub fn crossings(&self, y: f32) -> Vec<f32> {
        let crossing = |(a, b): (Point, Point)| {
            ((a[1] > y) != (b[1] > y)).then(|| a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0]))
        };
        let mut xs: Vec<f32> = self.edges().filter_map(crossing).collect();
        xs.sort_by(f32::total_cmp);
        xs
    }

    pub fn contains(&self, [x, y]: Point) -> bool {
        self.crossings(y).iter().filter(|&&crossing| crossing < x).count() % 2 == 1
    }

    /// The same shape with `corners` evenly spaced points.
    pub fn resampled(&self, corners: usize) -> Self {
        let step = self.edges().map(|(a, b)| distance(a, b)).sum::<f32>() / corners as f32;
        let (mut points, mut walked) = (Vec::with_capacity(corners), 0.0);
        for (a, b) in self.edges() {
            let length = distance(a, b);
            while points.len() < corners && points.len() as f32 * step < walked + length {
                let along = (points.len() as f32 * step - walked) / length;
                points.push([a[0] + along * (b[0] - a[0]), a[1] + along * (b[1] - a[1])]);
            }
            walked += length;
        }
        Self(points)
    }

    pub fn scaled_about_centroid(&self, factor: f32) -> Self {
        let [cx, cy] = self.centroid();
        self.map(|[x, y]| [cx + (x - cx) * factor, cy + (y - cy) * factor])
    }

    pub fn convex_hull(&self) -> Self {
        let mut sorted = self.0.clone();
        sorted.sort_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
        let half = |points: &mut dyn Iterator<Item = &Point>| {
            let mut chain: Vec<Point> = Vec::new();
            for &p in points {
                while let [.., a, b] = chain[..]
                    && (b[0] - a[0]) * (p[1] - a[1]) <= (b[1] - a[1]) * (p[0] - a[0])
                {
                    chain.pop();
                }
                chain.push(p);
            }
            chain.pop();
            chain
        };
        Self([half(&mut sorted.iter()), half(&mut sorted.iter().rev())].concat())
    }
}
