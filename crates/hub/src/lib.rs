//! Receives units' uploads and serves growers.
//!
//! `routes` lists every address, `auth` says who may call it, and `Hub::replica` is the one way to read measurements.

mod alarms;
mod alerts;
mod app;
mod attempts;
mod auth;
mod backup;
mod block_entries;
mod blocks;
mod changes;
mod channels;
mod connections;
mod cookies;
mod enrolment;
mod error;
mod folder;
mod guard;
mod hub;
mod ids;
mod moves;
mod names;
mod options;
mod orders;
mod pages;
mod passes;
mod people;
mod pictures;
mod places;
mod provision;
mod quota;
mod replicas;
mod restore;
mod routes;
mod server;
mod standings;
mod summaries;
mod sync;
mod units;
mod updates;
mod user;

pub use blocks::Planting;
pub use error::{Error, Result};
pub use hub::Hub;
pub use ids::{BlockId, FarmId, UnitId, UserId};
pub use options::Options;
pub use restore::{Restored, restore};
pub use server::Server;
pub use units::Unit;
pub use user::Role;
