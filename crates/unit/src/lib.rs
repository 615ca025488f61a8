//! The program that runs in the orchard: its settings, folder, pipeline, upload, updates, set-up and devices.

pub mod config;
pub mod custody;
pub mod daemon;
pub mod doctor_line;
pub mod folder;
pub mod intake;
pub mod keys;
pub mod link;
pub mod machine;
pub mod pipeline;
mod progress;
pub mod setup;
pub mod update;
pub mod upload;
