//! The set-up file on a card's boot partition: the settings file, plus a name, Wi-Fi and an SSH key.

pub mod system;

use crate::config::{Config, parse_table};
use anyhow::{Context, Result, anyhow, ensure};
use regex::Regex;
use serde::Deserialize;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;
use toml::{Table, Value};

/// It opens in Notepad with a double click, and Notepad saves it under the same name.
pub const FILE_NAME: &str = "orchardcam.txt";
pub const RESULT_NAME: &str = "orchardcam-result.txt";
const SECRETS: [(&str, &str); 3] = [("hub", "token"), ("modem", "pin"), ("wifi", "password")];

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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ssh {
    pub key: String,
}

pub struct Setup {
    pub unit: Option<Name>,
    pub wifi: Option<Wifi>,
    pub ssh: Option<Ssh>,
    /// The rest, for the daemon.
    pub settings: Table,
}

fn take<T: serde::de::DeserializeOwned>(table: &mut Table, section: &str) -> Result<Option<T>> {
    table.remove(section).map(Value::try_into).transpose().map_err(|error| anyhow!("{}", error.message()))
}

impl Setup {
    pub fn checked(mut table: Table) -> Result<Self> {
        let (unit, wifi, ssh) = (take(&mut table, "unit")?, take(&mut table, "wifi")?, take(&mut table, "ssh")?);
        let setup = Self { unit, wifi, ssh, settings: table };
        if let Some(Wifi { name, password }) = &setup.wifi {
            ensure!((1..=32).contains(&name.len()), "wifi.name must have 1 to 32 characters");
            let is_usable =
                |password: &String| (8..=64).contains(&password.len()) && !password.contains(char::is_control);
            ensure!(password.as_ref().is_none_or(is_usable), "wifi.password must have 8 to 64 characters");
        }
        if let Some(Ssh { key }) = &setup.ssh {
            let is_public = ["ssh-", "ecdsa-", "sk-"].iter().any(|kind| key.trim().starts_with(kind));
            ensure!(is_public, "ssh.key must be the line from a .pub file, which starts like ssh-ed25519");
        }
        ensure!(!setup.settings.contains_key("data"), "the data folder of a card cannot be moved");
        vision::Model::check_name(&Config::from_table(setup.settings.clone(), Path::new(""))?.analysis.model)?;
        Ok(setup)
    }
}

/// What can be made of a file that may have mistakes.
#[derive(Default)]
pub struct Reading {
    pub table: Table,
    pub mistakes: Vec<String>,
    /// Where the file holds secrets that `table` now has.
    pub secrets: Vec<Range<usize>>,
}

/// Each section's name, in lower case, and where its lines are.
fn sections(text: &str) -> Vec<(String, Range<usize>)> {
    static HEADING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^[ \t\u{feff}]*\[[ \t]*([A-Za-z_]+)").expect("a valid pattern"));
    let mut sections = vec![(String::new(), 0..text.len())];
    for found in HEADING.captures_iter(text) {
        let (name, start) = (found[1].to_lowercase(), found.get_match().start());
        if let Some(last) = sections.last_mut().filter(|last| last.0 != name) {
            last.1.end = start;
            sections.push((name, start..text.len()));
        }
    }
    sections
}

/// Reads one section, with each secret that has been starred out taken from `stored`.
fn read_section(text: &str, range: Range<usize>, stored: &Table) -> Result<(Table, Vec<Range<usize>>)> {
    // Line numbers and places stay those of the whole file.
    let before = text.bytes().take(range.start).map(|byte| if byte == b'\n' { '\n' } else { ' ' });
    let own = before.collect::<String>() + &text[range].replacen('\u{feff}', "   ", 1);
    let (mut table, mut places) = (parse_table(&own)?, Vec::new());
    let written = toml::de::DeTable::parse(&own)?;
    for (section, key) in SECRETS {
        let Some(value) = table.get_mut(section).and_then(|section| section.get_mut(key)) else { continue };
        let secret = value.as_str().with_context(|| format!("put {section}.{key} in quotes"))?;
        if !secret.is_empty() && secret.chars().all(|c| c == '*') {
            let earlier = stored.get(section).and_then(|section| section.get(key));
            *value =
                earlier.with_context(|| format!("{section}.{key} is stars, but this card has none stored"))?.clone();
        } else if let Some(value) = written.get_ref().get(section).and_then(|section| section.get_ref().get(key)) {
            places.push(value.span().start + 1..value.span().end - 1);
        }
    }
    Ok((table, places))
}

impl Reading {
    /// A section with a mistake keeps its `stored` settings, so that one slip does not stop the unit.
    pub fn of(text: &str, stored: &Table) -> Self {
        let (mut reading, mut sections) = (Self::default(), sections(text));
        // Other sections depend on these.
        sections.sort_by_key(|(name, _)| name != "place" && name != "camera");
        for (name, range) in sections {
            let added = read_section(text, range, stored).and_then(|(section, secrets)| {
                reading.add(section)?;
                reading.secrets.extend(secrets);
                Ok(())
            });
            if let Err(error) = added {
                let earlier = stored.get(&name).map(|earlier| Table::from_iter([(name.clone(), earlier.clone())]));
                let instead = match earlier.map(|earlier| reading.add(earlier)) {
                    Some(Ok(())) => "Its earlier settings stay in use",
                    _ => "It is left out",
                };
                let place = if name.is_empty() { "the top of the file".into() } else { format!("[{name}]") };
                reading.mistakes.push(format!("In {place}: {error:#}. {instead}."));
            }
        }
        reading
    }

    fn add(&mut self, sections: Table) -> Result<()> {
        let mut table = self.table.clone();
        for (name, section) in sections {
            ensure!(table.insert(name.clone(), section).is_none(), "[{name}] comes twice; join the two");
        }
        Setup::checked(table.clone())?;
        self.table = table;
        Ok(())
    }
}
