//! What a unit and its hub say to each other. docs/protocol.md gives the rules, and how to add to it.

mod body;
mod enrolment;
mod error;
mod ids;
mod messages;
mod orders;
pub mod records;

pub use body::{Body, MAX_BODY_BYTES, MAX_LIST, MAX_UNPACKED_BYTES, pack, unpack};
pub use enrolment::{Enrolled, Enrolment, NewUnit};
pub use error::Error;
pub use ids::{OrderId, Revision, StreamId, read_digest};
pub use messages::{Ack, Batch, Claim, Hello, History, Owner, Received, Wanted, Welcome};
pub use orders::{Answer, Entry, Order, Request, SentOrder, Update};
