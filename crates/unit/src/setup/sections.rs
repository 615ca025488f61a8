//! What a set-up file may hold.

use crate::config::{Config, Error, require};
use serde::{Deserialize, de::DeserializeOwned};
use std::path::Path;
use toml::Table;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Name {
    pub name: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wifi {
    pub name: String,
    pub password: Option<String>,
}

impl Wifi {
    /// The lengths are those of the Wi-Fi standard, in bytes.
    fn check(&self) -> Result<(), Error> {
        require!(
            (1..=32).contains(&self.name.len()),
            "wifi.name must have 1 to 32 bytes, and an accented or Asian letter takes two or three"
        );
        let is_usable = |password: &String| (8..=64).contains(&password.len()) && !password.contains(char::is_control);
        require!(self.password.as_ref().is_none_or(is_usable), "wifi.password must have 8 to 64 characters");
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ssh {
    pub key: String,
}

impl Ssh {
    fn check(&self) -> Result<(), Error> {
        let kind_and_key: Vec<&str> = self.key.split_ascii_whitespace().take(2).collect();
        let is_public = match kind_and_key[..] {
            [kind, key] => {
                ["ssh-", "ecdsa-", "sk-"].iter().any(|start| kind.starts_with(start))
                    && kind.is_ascii()
                    && key.is_ascii()
            }
            _ => false,
        };
        require!(is_public, "ssh.key must be the line from a .pub file, which starts like ssh-ed25519");
        Ok(())
    }
}

pub struct Setup {
    pub unit: Option<Name>,
    pub wifi: Option<Wifi>,
    pub ssh: Option<Ssh>,
    /// The rest, for the daemon.
    pub settings: Table,
}

fn take<T: DeserializeOwned>(table: &mut Table, section: &str) -> Result<Option<T>, Error> {
    let Some(value) = table.remove(section) else { return Ok(None) };
    value.try_into().map(Some).map_err(|error| Error::Invalid(error.message().into()))
}

impl Setup {
    pub fn checked(mut table: Table) -> Result<Self, Error> {
        let setup = Self {
            unit: take(&mut table, "unit")?,
            wifi: take(&mut table, "wifi")?,
            ssh: take(&mut table, "ssh")?,
            settings: table,
        };
        setup.wifi.as_ref().map_or(Ok(()), Wifi::check)?;
        setup.ssh.as_ref().map_or(Ok(()), Ssh::check)?;
        require!(!setup.settings.contains_key("data"), "the data folder of a card cannot be moved");
        let config = Config::from_table(setup.settings.clone(), Path::new(""))?;
        vision::Model::check_name(&config.analysis.model).map_err(|error| Error::Invalid(format!("{error:#}")))?;
        Ok(setup)
    }
}
