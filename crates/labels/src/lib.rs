//! Labelled photos: one reader for what labelling tools export, a COCO writer, and scoring.

mod class;
mod coco;
mod cvat;
mod error;
mod finder;
mod frame;
mod label_studio;
mod object;
mod read;
mod region;
pub mod score;
mod set;
mod text;
mod via;
mod voc;
mod yolo;

pub use coco::write_coco;
pub use error::{Error, Problem};
pub use object::{LabelledPhoto, Object};
pub use read::read;
pub use region::{Raster, Region};
pub use set::Set;
