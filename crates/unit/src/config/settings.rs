//! All sections together, and the rules between them.

use super::camera::Camera;
use super::error::{Error, Result, require};
use super::hub::Hub;
use super::modem::Modem;
use super::place::Place;
use super::power::{Battery, Power};
use super::schedule::Schedule;
use super::text::{get, parse_table, read_text, set};
use growth::{Block, track::Method};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use toml::{Table, Value};

pub const DEFAULT_PATH: &str = "/etc/orchardcam/orchardcam.toml";
const DEFAULT_DATA: &str = "/var/lib/orchardcam";
/// Each secret's section and key, in the settings and in a card's set-up file.
pub const SECRETS: [(&str, &str); 4] =
    [("hub", "token"), ("modem", "pin"), ("modem", "password"), ("wifi", "password")];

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
    pub power: Power,
    pub storage: Storage,
    /// As written, to lay the hub's settings over.
    #[serde(skip)]
    pub(super) table: Table,
    #[serde(skip)]
    pub(super) folder: PathBuf,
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

impl Analysis {
    fn check(&self) -> Result<()> {
        let sizes = vision::FRUIT_PX_RANGE;
        require!(sizes.contains(&self.fruit_px), "analysis.fruit_px must be from {} to {}", sizes.start(), sizes.end());
        require!(
            self.min_score.is_none_or(|score| (0.0..=1.0).contains(&score)),
            "analysis.min_score must be from 0 to 1"
        );
        require!(
            self.threads.is_none_or(|threads| (1..=256).contains(&threads)),
            "analysis.threads must be from 1 to 256"
        );
        Ok(())
    }
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Storage {
    originals_gb: f64,
    keep_free_mb: u32,
}

impl Default for Storage {
    fn default() -> Self {
        Self { originals_gb: 8.0, keep_free_mb: 300 }
    }
}

impl Storage {
    pub fn originals_bytes(&self) -> u64 {
        (self.originals_gb * 1e9) as u64
    }

    pub fn keep_free_bytes(&self) -> u64 {
        u64::from(self.keep_free_mb) * 1_000_000
    }

    fn check(&self) -> Result<()> {
        require!(self.originals_gb >= 0.0, "storage.originals_gb must be 0 or more");
        require!(self.keep_free_mb <= 4000, "storage.keep_free_mb must be at most 4000");
        Ok(())
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let folder = path.parent().unwrap_or(Path::new(""));
        let config = read_text(path).and_then(|text| Self::parse(&text, folder));
        config.map_err(|error| Error::InFile { path: path.to_owned(), error: error.into() })
    }

    /// Relative paths in `text` start at `folder`.
    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        Self::from_table(parse_table(text)?, folder)
    }

    pub fn from_table(table: Table, folder: &Path) -> Result<Self> {
        // The message for a value of the wrong type would show it.
        for (section, key) in SECRETS {
            require!(get(&table, section, key).is_none_or(Value::is_str), "put {section}.{key} in quotes");
        }
        let one_line = |error: toml::de::Error| Error::Invalid(error.to_string().trim().replace('\n', " "));
        let mut config: Self = table.clone().try_into().map_err(one_line)?;
        config.table = table;
        config.resolve_in(folder);
        if let Some(modem) = &mut config.modem {
            modem.drop_empty_fields();
        }
        config.check()?;
        Ok(config)
    }

    fn resolve_in(&mut self, folder: &Path) {
        self.folder = folder.to_owned();
        if let Some(data) = &mut self.data {
            *data = folder.join(&data);
        }
        if let Some(Hub { ca_file: Some(file), .. }) = &mut self.hub {
            *file = folder.join(&file);
        }
        if let Some(Battery::File(file)) = &mut self.power.battery {
            *file = folder.join(&file);
        }
        if self.analysis.model.contains('/') {
            self.analysis.model = folder.join(&self.analysis.model).to_string_lossy().into_owned();
        }
        for camera in self.nir_camera.iter_mut().chain([&mut self.camera]) {
            camera.resolve_in(folder);
        }
    }

    /// These settings with an update's model in place of their own.
    pub fn with_model(mut self, folder: &Path) -> Result<Self> {
        set(&mut self.table, "analysis", "model", folder.to_string_lossy().as_ref());
        Self::from_table(self.table, &self.folder)
    }

    fn check(&self) -> Result<()> {
        self.place.check()?;
        self.schedule.check(&self.place)?;
        self.power.check()?;
        self.block.check().map_err(|problem| Error::Invalid(format!("block: {problem}")))?;
        self.analysis.check()?;
        self.storage.check()?;
        self.camera.check("camera")?;
        if let Some(nir) = &self.nir_camera {
            nir.check("nir_camera")?;
            self.camera.check_with_nir(nir)?;
        }
        if let Some(modem) = &self.modem {
            modem.check()?;
            require!(
                modem.power_gpio.is_none() || modem.power_gpio != self.camera.power_gpio,
                "camera.power_gpio and modem.power_gpio must be two lines"
            );
        }
        self.hub.as_ref().map_or(Ok(()), Hub::check)
    }

    pub fn data(&self) -> &Path {
        self.data.as_deref().unwrap_or(Path::new(DEFAULT_DATA))
    }

    pub fn profile(&self) -> store::Profile {
        store::Profile { block: self.block.clone(), time_zone: self.place.time_zone.clone(), simulated: false }
    }

    pub fn zone(&self) -> TimeZone {
        self.profile().zone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Config> {
        Config::parse(text, Path::new("/etc"))
    }

    #[test]
    fn the_example_settings_are_sound_with_every_line_switched_on() {
        let example = include_str!("../../../../config/orchardcam.toml");
        parse(example).unwrap();
        let is_setting =
            |line: &&str| line.starts_with('[') || line.split_once(" = ").is_some_and(|(key, _)| !key.contains(' '));
        let lines: Vec<&str> =
            example.lines().map(|line| line.strip_prefix("# ").unwrap_or(line)).filter(is_setting).collect();
        let modem = parse(&lines.join("\n")).unwrap().modem.unwrap();
        assert!(modem.apn == "internet" && modem.user.is_some() && modem.password.is_some());
    }

    #[test]
    fn a_wrong_setting_is_named_and_a_secret_never_is() {
        for (text, named) in [
            ("[schedule]\nevry = '1h'", "evry"),
            ("[schedule]\nevery = 'often'", "schedule.every"),
            ("place.time_zone = 'Rome'", "time_zone"),
            ("block.target_mm = 3", "target_mm"),
            ("[hub]\nurl = 'http://hub.example.org'\ntoken = 'secret'", "https"),
            ("[hub]\ntoken = secret", "line 2"),
            ("modem = { apn = 'a', user = 'b', password = 7777 }", "quotes"),
            ("modem = { apn = 'a', password = 'secret' }", "modem.user"),
            ("camera.serial = '0042'\nnir_camera.serial = '42'", "the same"),
            ("camera.command = 'rpicam-still -o -'", "camera.command"),
            ("camera.command = []", "camera.command"),
            ("camera = { command = ['x'], serial = '1' }", "camera.serial"),
        ] {
            let message = parse(text).err().unwrap().to_string();
            assert!(message.contains(named) && !message.contains("secret") && !message.contains("7777"), "{message}");
        }
    }

    #[test]
    fn paths_start_at_the_files_folder_and_names_stay_names() {
        let config = parse("camera.command = ['./shoot', 'a/b']\nnir_camera.command = ['x']\npower.battery = 'INA219'");
        let config = config.unwrap();
        assert_eq!(config.camera.command.unwrap(), ["/etc/./shoot", "a/b"]);
        assert_eq!(config.nir_camera.unwrap().command.unwrap(), ["x"]);
        assert_eq!(config.power.battery, Some(Battery::Sensor("ina219".into())));
    }
}
