//! The program that runs in the orchard: its settings, folder, pipeline, upload, updates, set-up and devices.

pub mod config;
pub mod custody;
pub mod daemon;
pub mod folder;
pub mod keys;
pub mod link;
pub mod machine;
pub mod pipeline;
pub mod power;
mod progress;
pub mod schedule;
pub mod setup;
pub mod update;
pub mod upload;
