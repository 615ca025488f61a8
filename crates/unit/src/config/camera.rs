use super::error::{Result, require};
use jiff::SignedDuration;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Camera {
    pub timeout: SignedDuration,
    pub serial: Option<String>,
    pub power_gpio: Option<u32>,
    pub settings: BTreeMap<String, toml::Value>,
    /// A program and its arguments, in place of libgphoto2. It writes the JPEG to `{}`, or else prints it.
    pub command: Option<Vec<String>>,
}

impl Default for Camera {
    fn default() -> Self {
        Self {
            timeout: SignedDuration::from_secs(90),
            serial: None,
            power_gpio: None,
            settings: BTreeMap::new(),
            command: None,
        }
    }
}

impl Camera {
    /// A program named without a slash is left for PATH to find.
    pub(super) fn resolve_in(&mut self, folder: &Path) {
        let program = self.command.as_mut().and_then(|command| command.first_mut());
        if let Some(program) = program.filter(|program| program.contains('/')) {
            *program = folder.join(&program).to_string_lossy().into_owned();
        }
    }

    pub(super) fn check(&self, section: &str) -> Result<()> {
        require!((1..=180).contains(&self.timeout.as_secs()), "{section}.timeout must be from 1s to 3m");
        if let Some(command) = &self.command {
            require!(
                command.first().is_some_and(|program| !program.is_empty()),
                "{section}.command must list a program and its arguments, such as [\"rpicam-still\", \"-o\", \"{{}}\"]"
            );
            require!(
                self.serial.is_none() && self.settings.is_empty(),
                "{section}.serial and settings mean nothing to {section}.command; give the program its own options"
            );
        }
        Ok(())
    }

    pub(super) fn check_with_nir(&self, nir: &Self) -> Result<()> {
        require!(nir.power_gpio.is_none(), "nir_camera has no power_gpio; power it from camera.power_gpio's switch");
        if self.command.is_none() && nir.command.is_none() {
            require!(
                self.serial.is_some() && nir.serial.is_some(),
                "with two cameras, set camera.serial and nir_camera.serial; `orchardcam doctor` shows a camera's"
            );
            require!(
                self.unpadded_serial() != nir.unpadded_serial(),
                "camera.serial and nir_camera.serial are the same, so one camera would take both photos"
            );
        }
        Ok(())
    }

    fn unpadded_serial(&self) -> Option<String> {
        Some(self.serial.as_ref()?.trim().trim_start_matches('0').to_lowercase())
    }
}
