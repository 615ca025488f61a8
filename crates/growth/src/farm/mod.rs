//! From trees to blocks and farms: pooled figures, packout, trials, and where to go first.

mod curve;
mod irrigation;
mod packout;
mod pool;
#[cfg(test)]
mod simulated;
mod stand;
mod tree;
mod trial;
mod urgency;

pub use curve::{Curve, thinned};
pub use irrigation::{GrowthCurves, works_in_season};
pub use packout::{CropLoad, Interval, Lot, PackedClass, Packout, USUAL_BIN_KG};
pub use stand::{Disagreement, Stand, StandHarvest};
pub use tree::{Tree, TreeHarvest};
pub use trial::{Plot, Treatment, Trial};
pub use urgency::{Call, Signs, Urgency};
