//! Applies the set-up file at each boot. Everything goes to /var or /run, as the root is read-only.

use super::{FILE_NAME, RESULT_NAME, Reading, Setup, Wifi};
use crate::folder::{write_whole, write_with_mode};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use toml::Table;

const STATE: &str = "var/lib/orchardcam-setup";
const MAX_BYTES: u64 = 64 << 10;

fn read_text(file: &Path) -> Result<String> {
    ensure!(file.exists(), "there is no {FILE_NAME} here; `orchardcam provision` writes one");
    ensure!(file.metadata()?.len() <= MAX_BYTES, "{FILE_NAME} is larger than 64 KiB");
    fs::read_to_string(file).with_context(|| format!("cannot read {FILE_NAME}; save it with the encoding UTF-8"))
}

/// Writes only what has changed, to spare the card. The file takes its folder's group.
fn keep(file: &Path, text: &str, mode: u32) -> Result<()> {
    if fs::read_to_string(file).ok().as_deref() != Some(text) {
        let folder = file.parent().context("a file has no folder")?;
        fs::create_dir_all(folder)?;
        write_with_mode(file, text.as_bytes(), mode)?;
        std::os::unix::fs::chown(file, None, Some(folder.metadata()?.gid()))?;
    }
    Ok(())
}

/// Returns the mistakes, which are also left beside the file for a technician with only a laptop.
pub fn apply(boot: &Path, root: &Path) -> Result<Vec<String>> {
    let (file, state) = (boot.join(FILE_NAME), root.join(STATE));
    let stored: Table = fs::read_to_string(state.join("stored.toml")).unwrap_or_default().parse().unwrap_or_default();
    let Reading { table, mistakes, secrets } = match read_text(&file) {
        Ok(text) => Reading::of(&text, &stored),
        Err(error) => Reading { table: stored, mistakes: vec![format!("{error:#}.")], secrets: Vec::new() },
    };
    keep(&state.join("stored.toml"), &table.to_string(), 0o600)?;
    let Setup { unit, wifi, ssh, mut settings } = Setup::checked(table)?;
    if let Some(name) = settings.get_mut("hub").and_then(|hub| hub.get_mut("ca_file")) {
        *name = boot.join(name.as_str().unwrap_or_default()).to_string_lossy().as_ref().into();
    }
    keep(&state.join("orchardcam.toml"), &settings.to_string(), 0o640)?;
    wifi.iter().try_for_each(|wifi| {
        keep(&root.join("run/NetworkManager/system-connections/orchardcam.nmconnection"), &connection(wifi), 0o600)
    })?;
    ssh.iter().try_for_each(|ssh| keep(&root.join("run/orchardcam-setup/authorized_keys"), &ssh.key, 0o644))?;
    let name = unit.unwrap_or_default().name;
    keep(&root.join("run/orchardcam-setup/hostname"), &host_name(&name), 0o644)?;

    // In place, once they are safely stored: replacing the file would leave them in its old sectors.
    for place in secrets {
        let file = fs::File::options().write(true).open(&file)?;
        file.write_all_at(&vec![b'*'; place.len()], place.start as u64)?;
        file.sync_all()?;
    }
    let verdict = match &mistakes[..] {
        [] => "The set-up file is sound, and the unit is using it.".to_owned(),
        _ => format!(
            "The unit is running, but {FILE_NAME} needs mending. Then start the unit again.\r\n\r\n{}",
            mistakes.join("\r\n")
        ),
    } + "\r\n";
    if fs::read_to_string(boot.join(RESULT_NAME)).ok().as_ref() != Some(&verdict) {
        write_whole(&boot.join(RESULT_NAME), verdict.as_bytes())?;
    }
    Ok(mistakes)
}

fn host_name(unit: &str) -> String {
    let words = unit.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    format!("{:.63}", ["orchardcam"].into_iter().chain(words).collect::<Vec<_>>().join("-").to_lowercase())
}

/// NetworkManager's key file. The network's name goes as a list of bytes, so that any name stays a name.
fn connection(Wifi { name, password }: &Wifi) -> String {
    let ssid: String = name.bytes().map(|byte| format!("{byte};")).collect();
    let security = password.as_ref().map(|password| {
        format!("[wifi-security]\nkey-mgmt=wpa-psk\npsk={}\n", password.replace('\\', "\\\\").replace(' ', "\\s"))
    });
    format!(
        "[connection]\nid=orchardcam-wifi\ntype=wifi\nautoconnect-retries=0\n[wifi]\nssid={ssid}\n{}",
        security.unwrap_or_default()
    )
}
