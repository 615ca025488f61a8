//! The orchardcam program. It is a library too, so that tests can run a unit in a simulated world.

pub mod commands;
pub mod config;
pub mod folder;
pub mod link;
pub mod machine;
pub mod pipeline;
pub mod power;
pub mod schedule;
pub mod setup;
pub mod table;
pub mod unit;
pub mod update;
pub mod upload;
