//! Photo in, fruit outlines out: a Mask R-CNN on tract, over overlapping tiles.

mod boxes;
mod damage;
mod detect;
pub mod draw;
mod error;
mod exif;
mod files;
mod fingerprint;
mod graph;
mod look;
mod masks;
mod model;
mod nir;
mod photo;
mod quality;
mod register;
mod resample;
mod search;
mod skin;
mod stats;
mod tiles;

pub use detect::{DEFAULT_FRUIT_PX, FRUIT_PX_RANGE, decode_and_detect, detect};
pub use error::{Error, ModelError, PhotoError, Result};
pub use exif::Exif;
pub use files::{extension, files_under, is_photo};
pub use fingerprint::Fingerprint;
pub use graph::Operators;
pub use masks::outline_at;
pub use model::Model;
pub use nir::Nir;
pub use photo::{Photo, read_photo_file};
pub use search::{Found, StartingScale, search};
