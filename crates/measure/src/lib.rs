//! The words that all other crates share, as types: days, lengths, ids and shapes.
//!
//! Shapes are in a photo's pixels. The pixel at column 0, row 0 spans (0, 0) to (1, 1).

mod contour;
mod fruit;
mod grid;
mod ids;
mod length;
mod moments;
mod outline;
mod rect;
mod similarity;
#[cfg(feature = "sql")]
mod sql;
mod time;

pub use contour::largest_contour;
pub use fruit::{Fruit, Quality};
pub use grid::Grid;
pub use ids::{Digest, FruitId, NotADigest, SeasonId};
pub use length::{Mm, Px};
pub use moments::Shape;
pub use outline::Outline;
pub use rect::Rect;
pub use similarity::Similarity;
pub use time::{Day, SECONDS_A_DAY, Uptime};

pub type Point = [f32; 2];

pub fn distance(a: Point, b: Point) -> f32 {
    ((a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)).sqrt()
}
