use crate::config::{Analysis, Camera, Config, Hub};
use crate::folder::Folder;
use crate::link::Link;
use anyhow::Result;
use std::path::Path;
use store::{Checkup, Store, Time};

/// What to do to a device before trying it again, mildest first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Recovery {
    None,
    Reset,
    PowerCycle,
}

pub struct SystemTime {
    pub unix: i64,
    /// NTP has set it lately.
    pub synchronised: bool,
    /// A battery-backed clock set it at boot.
    pub has_rtc: bool,
}

pub enum Analysed {
    Stored,
    /// The file is no usable photo, and trying again will not help.
    Unusable(String),
}

/// Everything outside the data folder: the real machine, or a test's simulation of a season.
pub trait World {
    /// Differs after each restart of the machine.
    fn boot(&self) -> String;
    /// Seconds since then.
    fn uptime(&self) -> i64;
    fn system_time(&self) -> SystemTime;
    /// None if no battery is configured.
    fn battery_volts(&mut self) -> Result<Option<f32>>;
    fn celsius(&self) -> Option<f32>;
    fn free_bytes(&self, folder: &Folder) -> Result<u64>;

    /// Leaves a whole JPEG at `jpeg`, and returns any warnings.
    fn shoot(&mut self, camera: &Camera, recovery: Recovery, jpeg: &Path, raw_folder: &Path) -> Result<Vec<String>>;
    /// Powers the camera down, if it can be.
    fn rest_camera(&mut self) -> Result<()>;
    fn analyse(&mut self, folder: &Folder, analysis: &Analysis, photo: &Path, time: Time) -> Result<Analysed>;
    fn check_up(&mut self, config: &Config, store: &Store) -> Checkup;

    /// Brings the modem up, if there is one. Returns its signal in percent and the network's Unix time, if known.
    fn connect(&mut self, recovery: Recovery) -> Result<(Option<u8>, Option<i64>)>;
    fn link(&mut self, hub: &Hub, now: i64) -> Result<Box<dyn Link>>;
    fn disconnect(&mut self) -> Result<()>;

    /// Sets the wake alarm and, only if that worked, powers off.
    fn halt_for(&mut self, seconds: i64) -> Result<()>;
    /// Tells the watchdog that work has moved on. Returns false once the unit has been asked to stop.
    fn progress(&mut self) -> bool;
}
