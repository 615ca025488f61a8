//! Applies the set-up file at each boot. Everything goes to /var or /run, as the root is read-only.

use super::reading::{Reading, Stored};
use super::sections::{Setup, Wifi};
use super::template::{FILE_NAME, RESULT_NAME};
use crate::config::{Battery, Config};
use crate::folder::{write_whole, write_with_mode};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use toml::{Table, Value};

/// Under the root: what outlasts a boot, and what the image's services read during one.
const STATE: &str = "var/lib/orchardcam-setup";
const RUNTIME: &str = "run/orchardcam-setup";
const WIFI: &str = "run/NetworkManager/system-connections/orchardcam.nmconnection";
const LAST_GOOD: &str = "stored.toml";
const SECRETS: &str = "secrets.toml";
const MAX_BYTES: u64 = 64 << 10;
const FOR_ROOT: u32 = 0o600;
const FOR_THE_DAEMON: u32 = 0o640;
const FOR_ALL: u32 = 0o644;

/// Returns the mistakes, which are also left beside the file for a technician with only a laptop.
pub fn apply(boot: &Path, root: &Path) -> Result<Vec<String>> {
    let file = boot.join(FILE_NAME);
    let state = root.join(STATE);
    let before = Stored { table: read_stored(&state.join(LAST_GOOD)), secrets: read_stored(&state.join(SECRETS)) };
    let reading = match read_text(&file) {
        Ok(text) => Reading::of(&text, &before),
        Err(error) => Reading::without_file(format!("{error:#}."), &before),
    };
    let verdict = verdict(&reading, &before);
    let stored = before.with(reading.table);
    keep(&state.join(SECRETS), &stored.secrets.to_string(), FOR_ROOT)?;
    keep(&state.join(LAST_GOOD), &stored.table.to_string(), FOR_ROOT)?;
    configure(Setup::checked(stored.table)?, boot, root)?;
    star_out(&file, &reading.secrets)?;
    if !holds(&boot.join(RESULT_NAME), &verdict) {
        write_whole(&boot.join(RESULT_NAME), verdict.as_bytes())?;
    }
    Ok(reading.mistakes)
}

fn read_stored(file: &Path) -> Table {
    fs::read_to_string(file).unwrap_or_default().parse().unwrap_or_default()
}

fn read_text(file: &Path) -> Result<String> {
    ensure!(file.exists(), "there is no {FILE_NAME} here; `orchardcam provision` writes one");
    ensure!(file.metadata()?.len() <= MAX_BYTES, "{FILE_NAME} is larger than 64 KiB");
    fs::read_to_string(file).with_context(|| format!("cannot read {FILE_NAME}; save it with the encoding UTF-8"))
}

fn holds(file: &Path, text: &str) -> bool {
    fs::read_to_string(file).is_ok_and(|held| held == text)
}

/// Writes only what has changed, to spare the card. The file takes its folder's group.
fn keep(file: &Path, text: &str, mode: u32) -> Result<()> {
    if !holds(file, text) {
        let folder = file.parent().context("a file has no folder")?;
        fs::create_dir_all(folder)?;
        write_with_mode(file, text.as_bytes(), mode)?;
        std::os::unix::fs::chown(file, None, Some(folder.metadata()?.gid()))?;
    }
    Ok(())
}

fn configure(setup: Setup, boot: &Path, root: &Path) -> Result<()> {
    let Setup { unit, wifi, ssh, mut settings } = setup;
    let runtime = root.join(RUNTIME);
    point_at_card(&mut settings, boot);
    keep(&root.join(STATE).join("orchardcam.toml"), &settings.to_string(), FOR_THE_DAEMON)?;
    if let Some(wifi) = wifi {
        keep(&root.join(WIFI), &connection(&wifi), FOR_ROOT)?;
    }
    if let Some(ssh) = ssh {
        keep(&runtime.join("authorized_keys"), &ssh.key, FOR_ALL)?;
    }
    if let Some(Battery::Sensor(name)) = Config::from_table(settings, boot)?.power.battery {
        keep(&runtime.join("battery-sensor"), &name, FOR_ALL)?;
    }
    keep(&runtime.join("hostname"), &host_name(&unit.unwrap_or_default().name), FOR_ALL)
}

/// Files that the set-up names lie beside it, not beside the settings that are made from it.
fn point_at_card(settings: &mut Table, boot: &Path) {
    let on_card = |name: &str| boot.join(name).to_string_lossy().into_owned();
    if let Some(Value::String(name)) = settings.get_mut("hub").and_then(|hub| hub.get_mut("ca_file")) {
        *name = on_card(name);
    }
    for section in ["camera", "nir_camera"] {
        let program = settings.get_mut(section).and_then(|camera| camera.get_mut("command")?.get_mut(0));
        if let Some(Value::String(name)) = program
            && name.contains('/')
        {
            *name = on_card(name);
        }
    }
}

/// In place, once they are safely stored: replacing the file would leave them in its old sectors.
fn star_out(file: &Path, places: &[Range<usize>]) -> Result<()> {
    for place in places {
        let file = fs::File::options().write(true).open(file)?;
        file.write_all_at(&vec![b'*'; place.len()], place.start as u64)?;
        file.sync_all()?;
    }
    Ok(())
}

fn verdict(reading: &Reading, before: &Stored) -> String {
    let mut lines = Vec::new();
    if reading.mistakes.is_empty() {
        lines.push("The set-up file is sound, and the unit is using it.".to_owned());
        let deleted = before.table.keys().filter(|name| !reading.table.contains_key(*name));
        lines.extend(deleted.map(|name| format!("It no longer has [{name}], which is now off.")));
    } else {
        lines.push(format!("The unit is running, but {FILE_NAME} needs mending. Then start the unit again.\r\n"));
        lines.extend_from_slice(&reading.mistakes);
    }
    lines.join("\r\n") + "\r\n"
}

/// One label of a DNS name: at most 63 letters, digits and inner hyphens.
fn host_name(unit: &str) -> String {
    let words = unit.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = ["orchardcam"].into_iter().chain(words).collect::<Vec<_>>().join("-");
    format!("{name:.63}").trim_end_matches('-').to_lowercase()
}

/// NetworkManager's key file. The network's name goes as a list of bytes, so that any name stays a name.
fn connection(wifi: &Wifi) -> String {
    let ssid: String = wifi.name.bytes().map(|byte| format!("{byte};")).collect();
    let mut text = format!("[connection]\nid=orchardcam-wifi\ntype=wifi\nautoconnect-retries=0\n[wifi]\nssid={ssid}\n");
    if let Some(password) = &wifi.password {
        let escaped = password.replace('\\', "\\\\").replace(' ', "\\s");
        text += &format!("[wifi-security]\nkey-mgmt=wpa-psk\npsk={escaped}\n");
    }
    text
}
