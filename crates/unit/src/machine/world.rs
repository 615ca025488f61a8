//! The machine as the unit's logic sees it.

use super::board::{self, SYS};
use super::doctor;
use super::parts::Machine;
use crate::config::{Analysis, Camera, Hub};
use crate::daemon::{Analysed, Connection, Examined, Recovery, SystemTime, World};
use crate::folder::Folder;
use crate::link::{self, Https, Link};
use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use measure::Uptime;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use store::{Checkup, Time};
use tokio::process::Command;

/// Many times what the slowest Pi should need, and less than the watchdog allows.
const ANALYSIS_DEADLINE: Duration = Duration::from_mins(15);

fn feed_watchdog(stopping: &AtomicBool) -> bool {
    sd_notify::notify(&[sd_notify::NotifyState::Watchdog]).ok();
    !stopping.load(Ordering::Relaxed)
}

impl World for Machine {
    fn boot(&self) -> String {
        board::boot_name()
    }

    fn uptime(&self) -> Uptime {
        board::uptime()
    }

    fn system_time(&self) -> SystemTime {
        board::system_time()
    }

    fn pause(&mut self, duration: SignedDuration) {
        std::thread::sleep(duration.unsigned_abs());
    }

    fn battery_volts(&mut self) -> Result<Option<f32>> {
        self.read_battery()
    }

    fn celsius(&self) -> Option<f32> {
        board::celsius(SYS.as_ref())
    }

    fn free_bytes(&self, folder: &Folder) -> Result<u64> {
        let disk = rustix::fs::statvfs(folder.path())
            .with_context(|| format!("cannot find the disk of {}", folder.path().display()))?;
        Ok(disk.f_bavail * disk.f_frsize)
    }

    fn shoot(&mut self, camera: &Camera, recovery: Recovery, jpeg: &Path, raw_folder: &Path) -> Result<Vec<String>> {
        self.cameras.wake(camera, recovery)?;
        self.cameras.take_photo(camera, jpeg, raw_folder)
    }

    fn rest_camera(&mut self) -> Result<()> {
        self.cameras.power.off()
    }

    /// In a process of its own, so that the idle daemon holds neither the model nor a photo's memory,
    /// and a photo that exhausts memory does not take the schedule down.
    fn analyse(&mut self, folder: &Folder, analysis: &Analysis, photo: &Path, time: Time) -> Result<Analysed> {
        let job = serde_json::to_string(&(analysis, time))?;
        let mut command = Command::new("/proc/self/exe");
        command.arg0("orchardcam").args(["analyse", &job, "--"]).arg(folder.path()).arg(photo);
        let printed = self.runner.run(&mut command, ANALYSIS_DEADLINE).context("analysis failed")?;
        Ok(match serde_json::from_str::<Result<String, String>>(&printed)? {
            Ok(summary) => {
                tracing::info!("{summary}");
                Analysed::Stored
            }
            Err(reason) => Analysed::Unusable(reason),
        })
    }

    fn check_up(&mut self, unit: &Examined) -> Checkup {
        doctor::examine(self, unit)
    }

    fn connect(&mut self, recovery: Recovery) -> Result<Connection> {
        let Some(modem) = &mut self.modem else { return Ok(Connection::default()) };
        modem.connect(recovery, || feed_watchdog(&self.stopping)).context("modem")
    }

    fn link(&mut self, hub: &Hub, now: Timestamp) -> Result<Box<dyn Link>, link::Error> {
        Ok(Box::new(Https::new(hub, now, self.runner.0.clone())?))
    }

    fn disconnect(&mut self) -> Result<()> {
        self.modem.as_mut().map_or(Ok(()), |modem| modem.power.off())
    }

    fn halt_for(&mut self, duration: SignedDuration) -> Result<()> {
        self.set_wake_alarm(duration)?;
        tracing::info!("halting for {} minutes", duration.as_mins());
        self.power_off()
    }

    fn progress(&mut self) -> bool {
        feed_watchdog(&self.stopping)
    }
}
