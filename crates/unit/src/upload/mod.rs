//! The unit's side of the protocol: whose its data is, then measurements, then pictures, then updates.

mod contact;
mod error;
mod exchange;
mod files;
mod line;
mod settling;

pub use crate::progress::{Progress, start_new_stream};
pub use contact::{Contact, Host, Outcome};
pub use error::Error;
pub use exchange::held_until;

use crate::link::Link;
use protocol::{Hello, Welcome};
use store::Store;

/// Asks whose the link's token is, and sends nothing else. `store` is the database that would upload.
pub fn greet(link: &mut dyn Link, store: Option<&Store>) -> Result<Welcome, Error> {
    let progress = store.map(Progress::read).transpose()?.unwrap_or_default();
    line::Line::new(link).hello(&Hello { claims: Vec::new(), stream: progress.stream })
}
