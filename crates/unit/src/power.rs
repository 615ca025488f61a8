//! What to put off as the battery falls.

use anyhow::{Result, ensure};
use serde::Deserialize;
use std::path::PathBuf;

/// A level is left only this far above where it began, so that the lighter load does not flip it back.
const RECOVERY_SHARE: f32 = 0.015;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub battery: Option<PathBuf>,
    put_off_uploads_below: f32,
    put_off_analysis_below: f32,
    fewer_photos_below: f32,
    halt_below: f32,
    pub sleep_between_photos: bool,
    pub max_celsius: f32,
}

impl Default for Settings {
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

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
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
        [
            None,
            Some("putting off uploads"),
            Some("putting off uploads and analysis"),
            Some("taking fewer photos"),
            Some("resting until the sun returns"),
        ][self as usize]
    }
}

impl Settings {
    fn thresholds(&self) -> [(Level, f32); 4] {
        [
            (Level::Halt, self.halt_below),
            (Level::FewPhotos, self.fewer_photos_below),
            (Level::NoAnalysis, self.put_off_analysis_below),
            (Level::FewUploads, self.put_off_uploads_below),
        ]
    }

    pub fn check(&self) -> Result<()> {
        ensure!(
            self.thresholds().is_sorted_by_key(|threshold| threshold.1),
            "power's voltages must fall from put_off_uploads_below to halt_below"
        );
        ensure!((40.0..=110.0).contains(&self.max_celsius), "power.max_celsius must be from 40 to 110");
        Ok(())
    }

    /// A battery that cannot be read must not stop the unit, and neither must a sensor that reads nonsense.
    pub fn level(&self, volts: Option<f32>, before: Level) -> Level {
        let Some(volts) = volts.filter(|&volts| volts > self.halt_below / 2.0) else { return Level::Normal };
        let is_below =
            |&(level, least): &(Level, f32)| volts < least * if before >= level { 1.0 + RECOVERY_SHARE } else { 1.0 };
        self.thresholds().into_iter().find(is_below).map_or(Level::Normal, |(level, _)| level)
    }
}
