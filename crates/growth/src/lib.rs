//! From outlines to growth: tracks, daily sizes, millimetres, forecasts and size classes.
//! Nothing here reads a file or a clock.

mod block;
pub mod calendar;
pub mod classes;
pub mod farm;
mod figure;
pub mod forecast;
pub mod measuring;
mod model;
mod notes;
pub mod season;
pub mod stats;
pub mod track;
pub mod verdict;

pub use block::{BadBlock, Block, Crop, DIAMETER_MM, Units};
pub use figure::Figure;
pub use notes::{BadNote, Correction, Note, NoteId, REMARK_CHARACTERS, Spot, Work, check_diameter, withdrawals};

/// The class of a sighting that is a ball, hung for scale.
pub const BALL_CLASS: &str = "ball";
