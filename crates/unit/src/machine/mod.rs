//! The real world of a unit: Linux, a camera, a modem and a battery.

pub mod battery;
mod camera;
mod doctor;
mod modem;
mod switch;

pub use doctor::Examination;

use crate::config::{Analysis, Camera, Config, Hub};
use crate::daemon::{Analysed, Recovery, SystemTime, World};
use crate::folder::Folder;
use crate::link::{Https, Link};
use anyhow::{Context, Result, bail, ensure};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use store::{Checkup, Store, Time};
use switch::Switch;
use tokio::process::Command;

const WAKE_ALARM: &str = "/sys/class/rtc/rtc0/wakealarm";
/// Many times what the slowest Pi should need, and less than the watchdog allows.
const ANALYSIS_DEADLINE: Duration = Duration::from_secs(15 * 60);
const BATTERY_SECONDS: i64 = 30;

pub struct Machine {
    runtime: tokio::runtime::Handle,
    config: Config,
    camera_power: Switch,
    modem_power: Switch,
    /// The last reading and its uptime; a charge controller takes a second or two to give one.
    battery: Option<(f32, i64)>,
    pub stopping: Arc<AtomicBool>,
}

impl Machine {
    /// Its methods block, so call them outside `runtime`'s own threads.
    pub fn new(config: &Config, runtime: tokio::runtime::Handle) -> Self {
        let (camera_power, modem_power) = (
            Switch::new(config.camera.power_gpio),
            Switch::new(config.modem.as_ref().and_then(|modem| modem.power_gpio)),
        );
        Self { runtime, config: config.clone(), camera_power, modem_power, battery: None, stopping: Arc::default() }
    }

    /// Runs a program and returns what it printed. It is killed at the deadline.
    fn run(&self, command: &mut Command, deadline: Duration) -> Result<String> {
        let program = crate::folder::file_name(command.as_std().get_program().as_ref());
        let running = command.stdin(std::process::Stdio::null()).env_remove("NOTIFY_SOCKET").kill_on_drop(true);
        let Ok(output) = self.runtime.block_on(async { tokio::time::timeout(deadline, running.output()).await }) else {
            bail!("{program} did not finish within {} s", deadline.as_secs());
        };
        let output = output.with_context(|| format!("cannot start {program}"))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "{}",
            complaint.lines().last().map_or(format!("{program} ended with {}", output.status), str::to_owned)
        );
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Returns the Unix time at which the alarm will ring.
    pub fn set_wake_alarm(&self, seconds: i64) -> Result<i64> {
        let set = || {
            std::fs::write(WAKE_ALARM, "0")?;
            std::fs::write(WAKE_ALARM, format!("+{seconds}"))?;
            ensure!(!std::fs::read_to_string(WAKE_ALARM)?.trim().is_empty(), "it did not keep the time");
            Ok(self.system_time().unix + seconds)
        };
        set().with_context(|| format!("cannot set the wake alarm {WAKE_ALARM}"))
    }

    pub fn power_off(&self) -> Result<()> {
        self.run(Command::new("systemctl").arg("poweroff"), Duration::from_secs(30)).map(drop)
    }
}

impl World for Machine {
    fn boot(&self) -> String {
        std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().chars().take(8).collect()
    }

    fn uptime(&self) -> i64 {
        rustix::time::clock_gettime(rustix::time::ClockId::Boottime).tv_sec
    }

    fn system_time(&self) -> SystemTime {
        // timesyncd touches this file at each exchange, at least every 35 minutes.
        let synchronised = Path::new("/run/systemd/timesync/synchronized").metadata().and_then(|file| file.modified());
        SystemTime {
            unix: jiff::Timestamp::now().as_second(),
            synchronised: synchronised.is_ok_and(|at| at.elapsed().is_ok_and(|age| age.as_secs() < 3600)),
            // A machine with no device tree is a PC or a virtual one, whose firmware keeps the time.
            has_rtc: Path::new("/sys/class/rtc/rtc0").exists() || !Path::new("/proc/device-tree").exists(),
        }
    }

    fn battery_volts(&mut self) -> Result<Option<f32>> {
        let (Some(source), now) = (&self.config.power.battery, self.uptime()) else { return Ok(None) };
        if self.battery.is_none_or(|(_, at)| now - at >= BATTERY_SECONDS) {
            self.battery = Some((
                battery::read_volts(source)
                    .with_context(|| format!("cannot read the battery from {}", source.display()))?,
                now,
            ));
        }
        Ok(self.battery.map(|(volts, _)| volts))
    }

    fn celsius(&self) -> Option<f32> {
        Some(
            std::fs::read_to_string("/sys/class/thermal/thermal_zone0/temp").ok()?.trim().parse::<f32>().ok()? / 1000.0,
        )
    }

    fn free_bytes(&self, folder: &Folder) -> Result<u64> {
        let disk = rustix::fs::statvfs(folder.path())
            .with_context(|| format!("cannot find the disk of {}", folder.path().display()))?;
        Ok(disk.f_bavail * disk.f_frsize)
    }

    fn shoot(&mut self, camera: &Camera, recovery: Recovery, jpeg: &Path, raw_folder: &Path) -> Result<Vec<String>> {
        self.wake_camera(camera, recovery)?;
        self.take_photo(camera, jpeg, raw_folder)
    }

    fn rest_camera(&mut self) -> Result<()> {
        self.camera_power.off()
    }

    /// In a process of its own, so that the idle daemon holds neither the model nor a photo's memory,
    /// and a photo that exhausts memory does not take the schedule down.
    fn analyse(&mut self, folder: &Folder, analysis: &Analysis, photo: &Path, time: Time) -> Result<Analysed> {
        let mut command = Command::new("/proc/self/exe");
        command
            .arg0("orchardcam")
            .arg("analyse")
            .arg(serde_json::to_string(&(analysis, time))?)
            .arg("--")
            .arg(folder.path())
            .arg(photo);
        let printed = self.run(&mut command, ANALYSIS_DEADLINE).context("analysis failed")?;
        Ok(match serde_json::from_str::<Result<String, String>>(&printed)? {
            Ok(summary) => {
                tracing::info!("{summary}");
                Analysed::Stored
            }
            Err(reason) => Analysed::Unusable(reason),
        })
    }

    fn check_up(&mut self, config: &Config, store: &Store) -> Checkup {
        self.examine(config, Some(store), false).checkup
    }

    fn connect(&mut self, recovery: Recovery) -> Result<(Option<u8>, Option<i64>)> {
        self.config
            .modem
            .clone()
            .map_or(Ok((None, None)), |modem| self.connect_modem(&modem, recovery).context("modem"))
    }

    fn link(&mut self, hub: &Hub, now: i64) -> Result<Box<dyn Link>> {
        Ok(Box::new(Https::new(hub, jiff::Timestamp::from_second(now)?, self.runtime.clone())?))
    }

    fn disconnect(&mut self) -> Result<()> {
        self.modem_power.off()
    }

    fn halt_for(&mut self, seconds: i64) -> Result<()> {
        self.set_wake_alarm(seconds)?;
        tracing::info!("halting for {} minutes", seconds / 60);
        self.power_off()
    }

    fn progress(&mut self) -> bool {
        sd_notify::notify(&[sd_notify::NotifyState::Watchdog]).ok();
        !self.stopping.load(Ordering::Relaxed)
    }
}
