//! Drives the camera helper, or the user's own program.

use super::program::{self, Runner};
use super::switch::Switch;
use crate::config::Camera;
use crate::daemon::Recovery;
use anyhow::{Context, Result, ensure};
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, absolute};
use std::process::Stdio;
use std::time::Duration;
use tokio::process::Command;

const HELPER: &str = "orchardcam-capture";
/// The helper ends itself this long after the daemon should have ended it.
const HELPER_GRACE_SECONDS: i64 = 2;
const USB_RESET_DEADLINE: Duration = Duration::from_secs(15);
/// In a command's arguments, where the JPEG goes.
const PLACEHOLDER: &str = "{}";
const JPEG_START: [u8; 2] = [0xff, 0xd8];

/// The cameras, which share one switch.
pub(super) struct Cameras {
    pub runner: Runner,
    pub power: Switch,
}

impl Cameras {
    pub fn wake(&mut self, camera: &Camera, recovery: Recovery) -> Result<()> {
        match recovery {
            Recovery::PowerCycle => self.power.cycle()?,
            Recovery::None | Recovery::Reset => self.power.on()?,
        }
        if recovery == Recovery::Reset
            && camera.command.is_none()
            && let Err(error) = self.reset_ports(camera)
        {
            tracing::warn!("cannot reset the camera's USB port: {error:#}");
        }
        Ok(())
    }

    fn reset_ports(&self, camera: &Camera) -> Result<()> {
        let ports = self.ask_helper(camera, ["ports".into()])?;
        for port in ports.lines().filter_map(|port| port.strip_prefix("usb:")) {
            self.runner.run(Command::new("usbreset").arg(port.replace(',', "/")), USB_RESET_DEADLINE)?;
        }
        Ok(())
    }

    /// What libgphoto2 tells of the camera, by name.
    pub fn info(&self, camera: &Camera) -> Result<HashMap<String, String>> {
        let printed = self.ask_helper(camera, ["info".into()])?;
        let pairs = printed.lines().filter_map(|line| line.split_once('='));
        Ok(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    }

    /// Returns any warnings.
    pub fn take_photo(&self, camera: &Camera, jpeg: &Path, raw_folder: &Path) -> Result<Vec<String>> {
        if let Some(command) = &camera.command {
            self.run_command(command, camera.timeout.unsigned_abs(), &absolute(jpeg)?)?;
            return Ok(Vec::new());
        }
        let mut arguments: Vec<OsString> =
            vec!["shoot".into(), absolute(jpeg)?.into(), "--raw".into(), absolute(raw_folder)?.into()];
        for (name, value) in &camera.settings {
            let value = value.as_str().map_or(value.to_string(), str::to_owned);
            arguments.push(format!("--set={name}={value}").into());
        }
        Ok(self.ask_helper(camera, arguments)?.lines().map(str::to_owned).collect())
    }

    fn ask_helper(&self, camera: &Camera, arguments: impl IntoIterator<Item = OsString>) -> Result<String> {
        let helper = std::env::current_exe()?.with_file_name(HELPER);
        ensure!(helper.exists(), "{} is missing: build it with `make build`", helper.display());
        let mut command = Command::new(helper);
        command.args(camera.serial.iter().map(|serial| format!("--serial={serial}")));
        command.arg(format!("--deadline={}", camera.timeout.as_secs() + HELPER_GRACE_SECONDS));
        // libgphoto2 translates the names of settings' values.
        command.args(arguments).env("LC_ALL", "C");
        self.runner.run(&mut command, camera.timeout.unsigned_abs()).map_err(|error| match error {
            program::Error::Overdue { .. } => anyhow::anyhow!("{error}. To mend: switch the camera off and on"),
            error => error.into(),
        })
    }

    /// The program writes under a hidden name, so the photo has its own only once it is whole and synced.
    fn run_command(&self, words: &[String], deadline: Duration, jpeg: &Path) -> Result<()> {
        let (program, arguments) = words.split_first().context("camera.command is empty")?;
        let folder = jpeg.with_file_name("");
        let reserved = tempfile::Builder::new().suffix(".jpg").tempfile_in(&folder);
        let partial = reserved.with_context(|| format!("cannot write to {}", folder.display()))?.into_temp_path();
        let mut command = Command::new(program);
        command.args(arguments.iter().map(|word| word.replace(PLACEHOLDER, &partial.to_string_lossy())));
        if arguments.iter().any(|word| word.contains(PLACEHOLDER)) {
            // Some programs ask before they overwrite a file.
            fs::remove_file(&partial)?;
            command.stdout(Stdio::null());
        } else {
            command.stdout(File::create(&partial)?);
        }
        self.runner.run_with_children(&mut command, deadline)?;
        let mut start = [0; 2];
        let file = File::open(&partial).and_then(|mut file| file.read_exact(&mut start).map(|()| file));
        let file = file.ok().filter(|_| start == JPEG_START);
        file.with_context(|| format!("{program} wrote no JPEG; it must write one to {PLACEHOLDER}, or print it"))?
            .sync_all()?;
        partial.persist(jpeg)?;
        Ok(File::open(folder)?.sync_all()?)
    }
}
