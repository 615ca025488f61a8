//! Drives the camera helper.

use super::Machine;
use crate::config::Camera;
use crate::daemon::Recovery;
use anyhow::{Result, ensure};
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;
use tokio::process::Command;

const HELPER: &str = "orchardcam-capture";

impl Machine {
    pub(super) fn ask_camera(&self, camera: &Camera, arguments: impl IntoIterator<Item = OsString>) -> Result<String> {
        let helper = std::env::current_exe()?.with_file_name(HELPER);
        ensure!(helper.exists(), "{} is missing: build it with `make build`", helper.display());
        let mut command = Command::new(helper);
        command
            .args(camera.serial.iter().map(|serial| format!("--serial={serial}")))
            .arg(format!("--deadline={}", camera.timeout.as_secs() + 2));
        // libgphoto2 translates the names of settings' values.
        self.run(command.args(arguments).env("LC_ALL", "C"), camera.timeout.unsigned_abs())
    }

    pub(super) fn wake_camera(&mut self, camera: &Camera, recovery: Recovery) -> Result<()> {
        if recovery == Recovery::PowerCycle {
            self.camera_power.cycle()?
        } else {
            self.camera_power.on()?
        }
        if recovery == Recovery::Reset {
            let reset = |port: &str| {
                self.run(Command::new("usbreset").arg(port.replace(',', "/")), Duration::from_secs(15)).map(drop)
            };
            let outcome = self
                .ask_camera(camera, ["ports".into()])
                .and_then(|ports| ports.lines().filter_map(|port| port.strip_prefix("usb:")).try_for_each(reset));
            outcome.unwrap_or_else(|error| tracing::warn!("cannot reset the camera's USB port: {error:#}"));
        }
        Ok(())
    }

    pub(super) fn take_photo(&self, camera: &Camera, jpeg: &Path, raw_folder: &Path) -> Result<Vec<String>> {
        let setting = |(name, value): (&String, &toml::Value)| {
            format!("--set={name}={}", value.as_str().map_or(value.to_string(), str::to_owned)).into()
        };
        let arguments = [
            "shoot".into(),
            std::path::absolute(jpeg)?.into(),
            "--raw".into(),
            std::path::absolute(raw_folder)?.into(),
        ];
        Ok(self
            .ask_camera(camera, arguments.into_iter().chain(camera.settings.iter().map(setting)))?
            .lines()
            .map(str::to_owned)
            .collect())
    }
}
