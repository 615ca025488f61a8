//! The settings file. config/orchardcam.toml explains every key.

mod camera;
mod error;
mod hub;
mod modem;
mod place;
mod power;
mod remote;
mod schedule;
mod settings;
pub mod text;

pub use camera::Camera;
pub use error::Error;
pub(crate) use error::require;
pub use hub::{Hub, check_address, key_bytes};
pub use modem::Modem;
pub use place::Place;
pub use power::{Battery, Level, Power};
pub use remote::check_remote;
pub use schedule::Schedule;
pub use settings::{Analysis, Config, DEFAULT_PATH, SECRETS, Storage};
pub use text::{parse_table, read_text, set};
