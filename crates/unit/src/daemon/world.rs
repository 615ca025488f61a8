use crate::config::{Analysis, Camera, Config, Hub};
use crate::folder::Folder;
use crate::link::{self, Link};
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use measure::Uptime;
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
    pub now: Timestamp,
    /// NTP has set it lately.
    pub synchronised: bool,
    /// What the battery-backed clock shows, right or wrong, if there is one.
    pub rtc: Option<Timestamp>,
}

pub enum Analysed {
    Stored,
    /// The file is no usable photo, and trying again will not help.
    Unusable(String),
}

/// What a modem tells once it is connected.
#[derive(Default)]
pub struct Connection {
    pub signal_percent: Option<u8>,
    pub network_time: Option<Timestamp>,
}

/// The unit that a check-up is of.
pub struct Examined<'a> {
    pub config: &'a Config,
    pub store: Option<&'a Store>,
    /// The unit's best time, which the system clock may not show.
    pub now: Timestamp,
    pub clock_is_trusted: bool,
    /// Also try the modem and the hub, which a check-up that the hub asked for has no need to.
    pub with_link: bool,
}

/// Everything outside the data folder: the real machine, or a test's simulation of a season.
pub trait World {
    /// Differs after each restart of the machine.
    fn boot(&self) -> String;
    fn uptime(&self) -> Uptime;
    fn system_time(&self) -> SystemTime;
    fn pause(&mut self, duration: SignedDuration);
    /// None if no battery is configured.
    fn battery_volts(&mut self) -> Result<Option<f32>>;
    fn celsius(&self) -> Option<f32>;
    fn free_bytes(&self, folder: &Folder) -> Result<u64>;

    /// Leaves a whole JPEG at `jpeg`, and returns any warnings.
    fn shoot(&mut self, camera: &Camera, recovery: Recovery, jpeg: &Path, raw_folder: &Path) -> Result<Vec<String>>;
    /// Powers the camera down, if it can be.
    fn rest_camera(&mut self) -> Result<()>;
    fn analyse(&mut self, folder: &Folder, analysis: &Analysis, photo: &Path, time: Time) -> Result<Analysed>;
    fn check_up(&mut self, unit: &Examined) -> Checkup;

    /// Brings the modem up, if there is one.
    fn connect(&mut self, recovery: Recovery) -> Result<Connection>;
    /// A link that checks the hub's certificate as of `now`.
    fn link(&mut self, hub: &Hub, now: Timestamp) -> Result<Box<dyn Link>, link::Error>;
    fn disconnect(&mut self) -> Result<()>;

    /// Sets the wake alarm and, only if that worked, powers off.
    fn halt_for(&mut self, duration: SignedDuration) -> Result<()>;
    /// Tells the watchdog that work has moved on. Returns false once the unit has been asked to stop.
    fn progress(&mut self) -> bool;
}
