//! What people see.

pub(crate) mod block;
pub(crate) mod block_plan;
pub(crate) mod changes;
pub(crate) mod entries;
pub(crate) mod farm;
pub(crate) mod farms;
pub(crate) mod fleet;
mod forms;
pub(crate) mod keys;
pub(crate) mod layout;
mod lists;
pub(crate) mod manage;
pub(crate) mod packing;
pub(crate) mod people;
mod quantities;
pub(crate) mod reports;
pub(crate) mod sign_in;
pub(crate) mod technician;
mod token;
pub(crate) mod units;
