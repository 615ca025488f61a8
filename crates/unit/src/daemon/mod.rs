//! The unattended unit: decides what to do next, and does it through a `World`.

mod agenda;
mod analysing;
mod clock;
mod contact;
mod error;
mod orders;
mod reckoning;
mod shooting;
mod shot_name;
mod sleeping;
mod state;
mod steps;
mod timekeeping;
mod updating;
mod world;

pub use error::Error;
pub use shot_name::ShotName;
pub use sleeping::{WAKE_TRIAL, WAKE_VERIFIED};
pub use state::Unit;
pub use world::{Analysed, Connection, Examined, Recovery, SystemTime, World};
