//! The devices of one unit.

use super::battery::read_volts;
use super::board::{self, SYS};
use super::camera::Cameras;
use super::modem::Modem;
use super::program::Runner;
use super::switch::Switch;
use crate::config::{Battery, Config};
use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use measure::Uptime;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use tokio::process::Command;

/// A charge controller takes a second or two to give a reading, so one serves for this long.
const READING_LASTS: SignedDuration = SignedDuration::from_secs(30);
const POWER_OFF_DEADLINE: Duration = Duration::from_secs(30);

pub struct Machine {
    pub(super) runner: Runner,
    pub(super) cameras: Cameras,
    pub(super) modem: Option<Modem>,
    battery: Option<Battery>,
    last_volts: Option<(f32, Uptime)>,
    pub stopping: Arc<AtomicBool>,
}

impl Machine {
    /// Its methods block, so call them outside `runtime`'s own threads.
    pub fn new(config: &Config, runtime: tokio::runtime::Handle) -> Self {
        let runner = Runner(runtime);
        let cameras = Cameras { runner: runner.clone(), power: Switch::new(config.camera.power_gpio) };
        let modem = config.modem.clone().map(|settings| Modem {
            power: Switch::new(settings.power_gpio),
            settings,
            runner: runner.clone(),
            data: config.data().to_owned(),
        });
        let battery = config.power.battery.clone();
        Self { runner, cameras, modem, battery, last_volts: None, stopping: Arc::default() }
    }

    pub(super) fn read_battery(&mut self) -> Result<Option<f32>> {
        let Some(battery) = &self.battery else { return Ok(None) };
        let now = board::uptime();
        if self.last_volts.is_none_or(|(_, at)| now - at >= READING_LASTS) {
            let volts = read_volts(battery, SYS.as_ref());
            self.last_volts = Some((volts.with_context(|| format!("cannot read the battery from {battery}"))?, now));
        }
        Ok(self.last_volts.map(|(volts, _)| volts))
    }

    /// Returns what the RTC will show when the alarm rings.
    pub fn set_wake_alarm(&self, after: SignedDuration) -> Result<Timestamp> {
        board::set_wake_alarm(SYS.as_ref(), after)?;
        Ok(board::system_time().rtc.unwrap_or_default() + after)
    }

    pub fn power_off(&self) -> Result<()> {
        self.runner.run(Command::new("systemctl").arg("poweroff"), POWER_OFF_DEADLINE)?;
        Ok(())
    }
}
