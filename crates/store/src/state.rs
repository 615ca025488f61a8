//! What a unit says of itself: its settings for reports, its health and its last check-up.

use crate::{Key, Result, Store};
use growth::Block;
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

// These travel to the hub, as JSON, so fields that have defaults can be added freely.
pub const PROFILE: Key<Profile> = Key::uploaded("profile");
pub const HEALTH: Key<Health> = Key::uploaded("health");
pub const CHECKUP: Key<Checkup> = Key::uploaded("checkup");

/// The settings that a report needs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    #[serde(deserialize_with = "known_settings")]
    pub block: Block,
    /// An IANA name; None is UTC.
    pub time_zone: Option<String>,
    /// Whether the photos are drawn, not real.
    pub simulated: bool,
}

/// In a settings file an unknown key is a slip. From a unit it is a setting of a later version, to be passed over.
fn known_settings<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Block, D::Error> {
    let mut settings = serde_json::Map::deserialize(deserializer)?;
    let known = serde_json::to_value(Block::default()).map_err(D::Error::custom)?;
    settings.retain(|key, _| known.get(key).is_some());
    serde_json::from_value(settings.into()).map_err(D::Error::custom)
}

impl Profile {
    pub fn today(&self) -> jiff::civil::Date {
        self.zone().to_datetime(Timestamp::now()).date()
    }

    pub fn zone(&self) -> jiff::tz::TimeZone {
        self.time_zone.as_ref().and_then(|name| jiff::tz::TimeZone::get(name).ok()).unwrap_or(jiff::tz::TimeZone::UTC)
    }
}

/// How the unit was when it last said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Health {
    pub at: Timestamp,
    pub version: String,
    pub clock_trusted: bool,
    pub next_photo: Option<Timestamp>,
    pub battery_volts: Option<f32>,
    /// What the unit is putting off to save power, if anything.
    pub saving_power: Option<String>,
    pub signal_percent: Option<u8>,
    pub last_upload: Option<Timestamp>,
    pub photos_to_analyse: u32,
    /// The latest few, oldest first.
    pub faults: Vec<Fault>,
}

impl Health {
    /// Names and values for people to read.
    pub fn lines(&self, zone: &jiff::tz::TimeZone) -> Vec<(&'static str, String)> {
        let when = |at: Timestamp| zone.to_datetime(at).strftime("%Y-%m-%d %H:%M").to_string();
        let saving = self.saving_power.as_ref().map(|saving| format!(", {saving}")).unwrap_or_default();
        let mut lines = vec![
            ("As of", format!("{} (version {})", when(self.at), self.version)),
            (
                "Clock",
                if self.clock_trusted { "trusted" } else { "not trusted: photos wait for their true time" }.into(),
            ),
            ("Next photo", self.next_photo.map_or("none planned".into(), when)),
            ("Battery", self.battery_volts.map_or("not measured".into(), |volts| format!("{volts:.2} V{saving}"))),
            ("Signal", self.signal_percent.map_or("not measured".into(), |percent| format!("{percent}%"))),
            ("Last upload", self.last_upload.map_or("never".into(), when)),
            ("To analyse", format!("{} photos", self.photos_to_analyse)),
        ];
        lines.extend(self.faults.iter().rev().map(|fault| ("Fault", format!("{}: {}", when(fault.at), fault.message))));
        lines
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub at: Timestamp,
    pub message: String,
}

/// What `doctor` found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkup {
    pub at: Timestamp,
    pub findings: Vec<Finding>,
    /// The test shot with its outlines: a JPEG in base64.
    pub picture: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub subject: String,
    pub ok: bool,
    pub message: String,
}

impl Store {
    pub fn profile(&self) -> Result<Profile> {
        Ok(self.get(PROFILE)?.unwrap_or_default())
    }

    pub fn health(&self) -> Result<Option<Health>> {
        self.get(HEALTH)
    }
}
