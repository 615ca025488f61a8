//! Settings that the hub sends.

use super::error::{Error, Result};
use super::settings::Config;
use super::text::{parse_table, set};
use toml::Value;

/// What the hub may change. Nothing here can cut a unit off from it, or name a file or a program.
const ALLOWED: [&str; 12] = [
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
/// Has all that the hub's settings may rely on a unit's own file for.
const ANY_UNIT: &str =
    "place = { latitude = 0, longitude = 0 }\nhub = { url = 'https://hub.example.org', token = 'any' }";

/// Refuses what every unit would refuse, whatever its own file holds.
pub fn check_remote(text: &str) -> Result<()> {
    Config::parse(ANY_UNIT, "".as_ref())?.overlaid(text)?;
    Ok(())
}

impl Config {
    /// These settings with the hub's laid over them. Its `[schedule]` replaces the whole section.
    pub fn overlaid(&self, text: &str) -> Result<Self> {
        let mut table = self.table.clone();
        for (name, section) in parse_table(text)? {
            let Value::Table(section) = section else { return Err(Error::NotFromHub(name)) };
            if name == "schedule" {
                table.remove(&name);
            }
            for (key, value) in section {
                let path = format!("{name}.{key}");
                if !ALLOWED.contains(&name.as_str()) && !ALLOWED.contains(&path.as_str()) {
                    return Err(Error::NotFromHub(path));
                }
                set(&mut table, &name, &key, value);
            }
        }
        Self::from_table(table, &self.folder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hub_can_name_no_address_secret_or_program() {
        for text in [
            "hub.url = 'https://elsewhere.example'",
            "camera.command = ['true']",
            "camera = { command = ['true'] }",
            "nir_camera.command = ['true']",
            "modem.password = 'x'",
            "data = '/'",
        ] {
            assert!(matches!(check_remote(text), Err(Error::NotFromHub(_))), "{text}");
        }
    }

    #[test]
    fn the_hubs_settings_are_checked_and_keep_the_units_own() {
        assert!(check_remote("schedule.sun_above = 10\nhub.monthly_mb = 50").is_ok());
        assert!(matches!(check_remote("schedule.every = '0s'"), Err(Error::Invalid(_))));
        let own = Config::parse("block.name = 'a'", "".as_ref()).unwrap();
        assert_eq!(own.overlaid("block.target_mm = 80").unwrap().block.name, "a");
    }
}
