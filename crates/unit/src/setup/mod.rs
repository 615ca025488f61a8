//! The set-up file on a card's boot partition: the settings file, plus a name, Wi-Fi and an SSH key.

mod reading;
mod secrets;
mod sections;
pub mod system;
mod template;

pub use reading::{Reading, Stored};
pub use secrets::is_pin;
pub use sections::Setup;
pub use template::{FILE_NAME, RESULT_NAME, commented};
