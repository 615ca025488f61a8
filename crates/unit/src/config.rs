//! The settings file. config/orchardcam.toml explains every key.

use crate::schedule::Schedule;
use anyhow::{Context, Result, anyhow, ensure};
use growth::{Block, track::Method};
use jiff::{SignedDuration, tz::TimeZone};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toml::{Table, Value};

pub const DEFAULT_PATH: &str = "/etc/orchardcam/orchardcam.toml";
const MAX_BYTES: u64 = 1 << 20;
/// What the hub may change. Nothing here can cut a unit off from it, or name a file.
const REMOTE: [&str; 12] = [
    "place",
    "schedule",
    "block",
    "storage",
    "camera.settings",
    "camera.timeout",
    "analysis.fruit_px",
    "analysis.min_score",
    "analysis.tracker",
    "hub.every",
    "hub.monthly_mb",
    "hub.originals",
];

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    data: Option<PathBuf>,
    pub place: Place,
    pub schedule: Schedule,
    pub camera: Camera,
    pub nir_camera: Option<Camera>,
    pub analysis: Analysis,
    pub block: Block,
    pub hub: Option<Hub>,
    pub modem: Option<Modem>,
    pub power: crate::power::Settings,
    pub storage: Storage,
    /// As written, to lay the hub's settings over.
    #[serde(skip)]
    table: Table,
    #[serde(skip)]
    folder: PathBuf,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Place {
    pub time_zone: Option<String>,
    pub latitude: Option<f64>,
    pub longitude: Option<f64>,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Camera {
    pub timeout: SignedDuration,
    pub serial: Option<String>,
    pub power_gpio: Option<u32>,
    pub settings: BTreeMap<String, Value>,
}

impl Default for Camera {
    fn default() -> Self {
        Self { timeout: SignedDuration::from_secs(90), serial: None, power_gpio: None, settings: BTreeMap::new() }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Analysis {
    pub model: String,
    pub fruit_px: f32,
    pub min_score: Option<f32>,
    pub threads: Option<usize>,
    pub tracker: Method,
}

impl Default for Analysis {
    fn default() -> Self {
        Self {
            model: "apple".into(),
            fruit_px: vision::DEFAULT_FRUIT_PX,
            min_score: None,
            threads: None,
            tracker: Method::default(),
        }
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hub {
    pub url: url::Url,
    pub token: String,
    pub ca_file: Option<PathBuf>,
    /// The public key that updates must be signed with. Without one, the unit takes none.
    pub update_key: Option<String>,
    #[serde(default = "Hub::every")]
    pub every: SignedDuration,
    #[serde(default = "Hub::monthly_mb")]
    pub monthly_mb: f64,
    #[serde(default)]
    pub originals: bool,
}

impl Hub {
    pub fn new(url: url::Url, token: String) -> Self {
        Self {
            url,
            token,
            ca_file: None,
            update_key: None,
            every: Self::every(),
            monthly_mb: Self::monthly_mb(),
            originals: false,
        }
    }

    fn every() -> SignedDuration {
        SignedDuration::from_hours(4)
    }

    fn monthly_mb() -> f64 {
        100.0
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Modem {
    pub apn: String,
    pub pin: Option<String>,
    pub power_gpio: Option<u32>,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Storage {
    pub originals_gb: f64,
    pub keep_free_mb: u32,
}

impl Default for Storage {
    fn default() -> Self {
        Self { originals_gb: 8.0, keep_free_mb: 300 }
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let read = read_text(path).and_then(|text| Self::parse(&text, path.parent().unwrap_or(Path::new(""))));
        read.with_context(|| format!("cannot use the settings in {}", path.display()))
    }

    /// Relative paths in `text` start at `folder`.
    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        Self::from_table(parse_table(text)?, folder)
    }

    pub fn from_table(table: Table, folder: &Path) -> Result<Self> {
        let mut config: Self = table
            .clone()
            .try_into()
            .map_err(|error: toml::de::Error| anyhow!(error.to_string().trim().replace('\n', " ")))?;
        let files = config
            .data
            .iter_mut()
            .chain(config.hub.iter_mut().flat_map(|hub| &mut hub.ca_file))
            .chain(&mut config.power.battery);
        files.for_each(|file| *file = folder.join(&file));
        if config.analysis.model.contains('/') {
            config.analysis.model = folder.join(&config.analysis.model).to_string_lossy().into_owned();
        }
        config.check()?;
        Ok(Self { table, folder: folder.to_owned(), ..config })
    }

    /// These settings with the hub's laid over them. Its `[schedule]` replaces the whole section.
    pub fn overlaid(&self, text: &str) -> Result<Self> {
        let mut table = self.table.clone();
        for (name, section) in parse_table(text)? {
            let Value::Table(section) = section else { return Err(anyhow!("{name} cannot be set from the hub")) };
            if name == "schedule" {
                table.remove(&name);
            }
            for (key, value) in section {
                ensure!(
                    REMOTE.contains(&name.as_str()) || REMOTE.contains(&format!("{name}.{key}").as_str()),
                    "{name}.{key} cannot be set from the hub"
                );
                set(&mut table, &name, &key, value);
            }
        }
        Self::from_table(table, &self.folder)
    }

    /// These settings with an update's model in place of their own.
    pub fn with_model(mut self, folder: &Path) -> Result<Self> {
        set(&mut self.table, "analysis", "model", folder.to_string_lossy().as_ref());
        Self::from_table(self.table, &self.folder)
    }

    fn check(&self) -> Result<()> {
        let Self { place, camera, analysis, storage, .. } = self;
        if let Some(name) = &place.time_zone {
            ensure!(TimeZone::get(name).is_ok(), "place.time_zone {name:?} is not a name such as \"Europe/Rome\"");
        }
        ensure!(place.latitude.is_some() == place.longitude.is_some(), "place needs both latitude and longitude");
        ensure!(
            place.position().is_none_or(|(north, east)| north.abs() <= 90.0 && east.abs() <= 180.0),
            "place.latitude or longitude is out of range"
        );
        self.schedule.check(place)?;
        self.power.check()?;
        self.block.check().map_err(|problem| anyhow!("block: {problem}"))?;
        for camera in self.nir_camera.iter().chain([camera]) {
            ensure!((1..=180).contains(&camera.timeout.as_secs()), "a camera's timeout must be from 1s to 3m");
        }
        if let Some(second) = &self.nir_camera {
            ensure!(
                camera.serial.is_some() && second.serial.is_some(),
                "with two cameras, set camera.serial and nir_camera.serial; `orchardcam doctor` shows a camera's"
            );
            ensure!(
                second.power_gpio.is_none(),
                "nir_camera has no power_gpio; power it from camera.power_gpio's switch"
            );
        }
        ensure!(
            vision::FRUIT_PX_RANGE.contains(&analysis.fruit_px),
            "analysis.fruit_px must be within {:?}",
            vision::FRUIT_PX_RANGE
        );
        ensure!(
            analysis.min_score.is_none_or(|score| (0.0..=1.0).contains(&score)),
            "analysis.min_score must be from 0 to 1"
        );
        ensure!(
            analysis.threads.is_none_or(|threads| (1..=256).contains(&threads)),
            "analysis.threads must be from 1 to 256"
        );
        ensure!(
            storage.originals_gb >= 0.0 && storage.keep_free_mb <= 4000,
            "storage.originals_gb must be 0 or more, and keep_free_mb at most 4000"
        );
        if let Some(hub) = &self.hub {
            check_address(&hub.url).context("hub.url")?;
            hub.update_key.as_deref().map(crate::update::release::public_key).transpose().context("hub.update_key")?;
            ensure!(
                !hub.token.is_empty() && hub.token.bytes().all(|byte| byte.is_ascii_graphic()),
                "hub.token is empty, or holds a space"
            );
            ensure!((1..=86_400).contains(&hub.every.as_secs()), "hub.every must be from 1s to 24h");
            ensure!(hub.monthly_mb >= 1.0, "hub.monthly_mb must be 1 or more");
        }
        Ok(())
    }

    pub fn data(&self) -> &Path {
        self.data.as_deref().unwrap_or(Path::new("/var/lib/orchardcam"))
    }

    pub fn profile(&self) -> store::Profile {
        store::Profile { block: self.block.clone(), time_zone: self.place.time_zone.clone(), simulated: false }
    }

    pub fn zone(&self) -> TimeZone {
        self.profile().zone()
    }
}

impl Place {
    pub fn position(&self) -> Option<(f64, f64)> {
        self.latitude.zip(self.longitude)
    }
}

pub fn read_text(path: &Path) -> Result<String> {
    ensure!(path.metadata()?.len() <= MAX_BYTES, "it is larger than 1 MiB");
    String::from_utf8(std::fs::read(path)?)
        .map_err(|_| anyhow!("it is not UTF-8 text; save it with the encoding UTF-8"))
}

/// Sets `section.key`, unless the section is there and is no table.
pub fn set(table: &mut Table, section: &str, key: &str, value: impl Into<Value>) {
    if let Value::Table(section) = table.entry(section).or_insert(Table::new().into()) {
        section.insert(key.into(), value.into());
    }
}

pub fn parse_table(text: &str) -> Result<Table> {
    // The parser's own message quotes the line, which may hold the token.
    let line = |error: &toml::de::Error| {
        error.span().map_or(1, |span| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1)
    };
    let mut table: Table = text.parse().map_err(|error| anyhow!("line {}: {}", line(&error), error.message()))?;
    table.iter_mut().for_each(|(_, value)| quote_dates(value));
    Ok(table)
}

/// Dates and times mean the same with or without quotes.
fn quote_dates(value: &mut Value) {
    match value {
        Value::Datetime(date) => *value = date.to_string().into(),
        Value::Array(values) => values.iter_mut().for_each(quote_dates),
        Value::Table(table) => table.iter_mut().for_each(|(_, value)| quote_dates(value)),
        _ => {}
    }
}

/// Tokens and passwords never cross a network in the clear.
pub fn check_address(url: &url::Url) -> Result<()> {
    let loopback = match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    ensure!(
        url.scheme() == "https" || (url.scheme() == "http" && loopback),
        "it must start with https://; plain HTTP is only for this machine"
    );
    Ok(())
}
