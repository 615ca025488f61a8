//! Shapes in a photo's pixels. The pixel at column 0, row 0 spans (0, 0) to (1, 1).

mod contour;
mod fruit;
mod grid;
mod moments;
mod outline;
mod rect;
mod similarity;

pub use contour::largest_contour;
pub use fruit::{Fruit, Quality};
pub use grid::Grid;
pub use moments::Shape;
pub use outline::Outline;
pub use rect::Rect;
pub use similarity::Similarity;

pub type Point = [f32; 2];

pub fn distance(a: Point, b: Point) -> f32 {
    ((a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)).sqrt()
}
