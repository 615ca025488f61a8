//! What to put off as the battery falls.

use super::error::{Result, require};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// A level is left only this far above where it began, so that the lighter load does not flip it back.
const RECOVERY_SHARE: f32 = 0.015;
/// No battery that still runs the unit is below this share of `halt_below`, so the sensor is at fault.
const NONSENSE_SHARE: f32 = 0.5;
/// As the kernel's ina2xx drivers name them.
const SENSORS: [&str; 2] = ["ina219", "ina226"];

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "String")]
pub enum Battery {
    /// A chip on the header's I2C bus.
    Sensor(String),
    /// A serial port, or one of the kernel's files.
    File(PathBuf),
}

impl From<String> for Battery {
    fn from(text: String) -> Self {
        match SENSORS.into_iter().find(|name| name.eq_ignore_ascii_case(&text)) {
            Some(name) => Self::Sensor(name.into()),
            None => Self::File(text.into()),
        }
    }
}

impl std::fmt::Display for Battery {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Sensor(name) => name.fmt(formatter),
            Self::File(path) => path.display().fmt(formatter),
        }
    }
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Power {
    pub battery: Option<Battery>,
    put_off_uploads_below: f32,
    put_off_analysis_below: f32,
    fewer_photos_below: f32,
    halt_below: f32,
    pub sleep_between_photos: bool,
    pub max_celsius: f32,
}

impl Default for Power {
    /// For a 12 V lead-acid battery.
    fn default() -> Self {
        Self {
            battery: None,
            put_off_uploads_below: 12.2,
            put_off_analysis_below: 12.0,
            fewer_photos_below: 11.8,
            halt_below: 11.5,
            sleep_between_photos: false,
            max_celsius: 75.0,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Level {
    #[default]
    Normal,
    FewUploads,
    NoAnalysis,
    FewPhotos,
    Halt,
}

impl Level {
    /// Ends the sentence "the unit is …".
    pub fn saving(self) -> Option<&'static str> {
        match self {
            Self::Normal => None,
            Self::FewUploads => Some("putting off uploads"),
            Self::NoAnalysis => Some("putting off uploads and analysis"),
            Self::FewPhotos => Some("taking fewer photos"),
            Self::Halt => Some("resting until the sun returns"),
        }
    }
}

impl Power {
    fn thresholds(&self) -> [(Level, f32); 4] {
        [
            (Level::Halt, self.halt_below),
            (Level::FewPhotos, self.fewer_photos_below),
            (Level::NoAnalysis, self.put_off_analysis_below),
            (Level::FewUploads, self.put_off_uploads_below),
        ]
    }

    pub(super) fn check(&self) -> Result<()> {
        require!(
            self.thresholds().is_sorted_by_key(|(_, volts)| volts),
            "power's voltages must fall from put_off_uploads_below to halt_below"
        );
        require!((40.0..=110.0).contains(&self.max_celsius), "power.max_celsius must be from 40 to 110");
        Ok(())
    }

    /// A battery that cannot be read must not stop the unit, and neither must a sensor that reads nonsense.
    pub fn level(&self, volts: Option<f32>, before: Level) -> Level {
        let Some(volts) = volts.filter(|&volts| volts > NONSENSE_SHARE * self.halt_below) else { return Level::Normal };
        for (level, least) in self.thresholds() {
            let margin = if before >= level { RECOVERY_SHARE } else { 0.0 };
            if volts < least * (1.0 + margin) {
                return level;
            }
        }
        Level::Normal
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn power_falls_by_steps_and_recovers_with_a_margin() {
        let mut level = Level::Normal;
        let levels = [12.6, 12.1, 11.9, 11.7, 11.4, 11.6, 12.25, 12.5, 0.0].map(|volts| {
            level = Power::default().level(Some(volts), level);
            level as u8
        });
        assert_eq!(levels, [0, 1, 2, 3, 4, 4, 1, 0, 0]);
    }
}
