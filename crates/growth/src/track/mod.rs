//! Follows each fruit from photo to photo, and decides which photos make a season. A tracker is a pure
//! function of the photos in time order, so they can always be tracked again from their stored outlines.

mod assign;
mod flaws;
mod fruit;
mod joint;
mod paper;
mod register;
mod run;
mod sighting;
#[cfg(test)]
mod tests;
mod tracker;
mod tuning;

pub use flaws::Flaw;
pub use run::Method;
pub use sighting::{Observation, Sighting, size_weight};
pub use tracker::{Links, Step, Tracker};
