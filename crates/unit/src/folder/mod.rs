//! A unit's data folder, and the order of writes that keeps it whole through a power cut:
//!
//! 1. A file gets its name only once it is whole and synced. Names that start with a dot are leftovers.
//! 2. A photo leaves the camera's card only once it is in `inbox/`.
//! 3. A picture is in `pictures/` before the transaction that lists it commits.
//! 4. A photo leaves `inbox/` only after its transaction commits. Analysing it twice stores it once.
//! 5. Only `originals/`, `pictures/` and `rejected/` are ever pruned.
//! 6. Another enrolment's rows and files are in `earlier/` before the database is emptied of them.

mod backups;
mod error;
mod files;
mod layout;
mod pruning;

pub use error::Error;
pub(crate) use error::{Result, cannot};
pub use files::{file_name, move_files, move_photo, nir_path, write_whole, write_with_mode};
pub use layout::Folder;
