//! Checks each part of a unit, and says how to mend what fails.

use super::board::{self, SYS};
use super::parts::Machine;
use super::test_shot;
use crate::config::{Camera, Config, Level};
use crate::daemon::{Examined, Recovery, WAKE_VERIFIED, World};
use crate::folder::{Folder, nir_path};
use crate::upload;
use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use std::collections::HashMap;
use store::{Checkup, Finding};

/// Room for a few RAW+JPEG pairs; the unit deletes each photo once it has it.
const LEAST_CARD_BYTES: u64 = 100_000_000;
/// These list their card whenever they have one. Most Sony bodies, and some others, never do.
const MAKERS_THAT_LIST_CARDS: [&str; 2] = ["Canon", "Nikon"];

struct Findings(Vec<Finding>);

impl Findings {
    fn note(&mut self, subject: &str, outcome: Result<String>) {
        let ok = outcome.is_ok();
        let message = outcome.unwrap_or_else(|error| format!("{error:#}"));
        self.0.push(Finding { subject: subject.into(), ok, message });
    }
}

pub(super) fn examine(machine: &mut Machine, unit: &Examined) -> Checkup {
    let began = machine.uptime();
    let mut found = Findings(Vec::new());
    let picture = cameras(machine, unit.config, &mut found).unwrap_or_else(|error| {
        found.note("Camera", Err(error));
        None
    });
    machine.rest_camera().ok();
    machine.progress();
    found.note("Clock", clock(unit));
    found.note("Disk", disk(machine, unit));
    found.note("Battery", battery(machine, unit.config));
    found.note("Supply", supply(board::supply_has_sagged(SYS.as_ref())));
    found.note("Wake alarm", wake_alarm(unit));
    if unit.with_link {
        if unit.config.modem.is_some() {
            found.note("Modem", modem(machine));
        }
        let now = unit.now + (machine.uptime() - began);
        found.note("Hub", hub(machine, &Examined { now, ..*unit }));
        machine.disconnect().ok();
    }
    Checkup { at: unit.now, findings: found.0, picture: picture.map(|jpeg| BASE64_STANDARD.encode(jpeg)) }
}

/// Returns the test shot with its outlines. It fails if the camera does not answer at all.
fn cameras(machine: &mut Machine, config: &Config, found: &mut Findings) -> Result<Option<Vec<u8>>> {
    machine.cameras.wake(&config.camera, Recovery::None)?;
    if let Some(command) = &config.camera.command {
        found.note("Camera", Ok(format!("through {}", command[0])));
    } else {
        let info = Info(machine.cameras.info(&config.camera)?);
        found.note("Camera", Ok(info.identity()));
        found.note("Focus mode", info.focus());
        found.note("Exposure", info.exposure());
        found.note("Camera's card", info.card());
    }
    if let Some(nir @ Camera { command: None, .. }) = &config.nir_camera {
        found.note("NIR camera", machine.cameras.info(nir).map(|info| Info(info).identity()));
    }
    Ok(shoot(machine, config, found).unwrap_or_else(|error| {
        found.note("Test shot", Err(error));
        None
    }))
}

fn shoot(machine: &mut Machine, config: &Config, found: &mut Findings) -> Result<Option<Vec<u8>>> {
    let folder = tempfile::tempdir()?;
    let jpeg = folder.path().join("test.jpg");
    for warning in machine.cameras.take_photo(&config.camera, &jpeg, folder.path())? {
        found.note("Camera setting", Err(anyhow!(warning)));
    }
    let mut photo = vision::Photo::open(&jpeg)?;
    if let Some(nir) = &config.nir_camera {
        let taken = machine.cameras.take_photo(nir, &nir_path(&jpeg), folder.path());
        found.note("NIR shot", taken.and_then(|_| test_shot::add_nir(&mut photo, &jpeg)));
    }
    machine.progress();
    let shot = test_shot::judge(photo, &config.analysis)?;
    found.note("Test shot", shot.verdict);
    Ok(Some(shot.picture))
}

/// What the camera helper has printed, by name.
struct Info(HashMap<String, String>);

impl Info {
    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn identity(&self) -> String {
        let [model, serial] = ["model", "serialnumber"].map(|name| self.get(name).unwrap_or("unknown"));
        format!("{model}, serial number {serial}")
    }

    fn focus(&self) -> Result<String> {
        let Some(mode) = self.get("focusmode") else {
            return Ok("not reported; make sure that the lens is on MF".into());
        };
        ensure!(
            mode.to_lowercase().contains("manual") || mode.starts_with("MF"),
            "{mode}; switch the lens to MF, or a failed autofocus will stop the shutter"
        );
        Ok(mode.into())
    }

    fn exposure(&self) -> Result<String> {
        match self.get("expprogram") {
            Some(mode @ ("M" | "Manual" | "Bulb")) => {
                bail!("{mode}: a manual exposure suits only one light; set the dial to aperture priority (A or Av)")
            }
            Some(mode) => Ok(mode.into()),
            None => Ok("not reported; make sure that the dial is on aperture priority".into()),
        }
    }

    fn card(&self) -> Result<String> {
        let lists_cards = MAKERS_THAT_LIST_CARDS.iter().any(|maker| self.identity().starts_with(maker));
        match self.get("free_bytes").and_then(|free| free.parse::<u64>().ok()) {
            Some(free) if free >= LEAST_CARD_BYTES => Ok(format!("{} MB free", free / 1_000_000)),
            Some(free) => bail!("only {} MB free; put in an empty card", free / 1_000_000),
            None if lists_cards => bail!("missing; put in an empty card"),
            None => Ok("not reported, as by most Sony bodies; the test shot shows whether it has room".into()),
        }
    }
}

fn clock(unit: &Examined) -> Result<String> {
    ensure!(unit.clock_is_trusted, "not set yet; it will be at the first contact with the network or the hub");
    Ok(format!("{:.0}", unit.now))
}

fn disk(machine: &Machine, unit: &Examined) -> Result<String> {
    let free = machine.free_bytes(&Folder::at(unit.config.data()))?;
    ensure!(free >= unit.config.storage.keep_free_bytes(), "only {} MB free; use a larger card", free / 1_000_000);
    if let Some(store) = unit.store {
        store.check().context("restart orchardcam, which restores the database")?;
    }
    Ok(format!("{:.1} GB free", free as f64 / 1e9))
}

fn battery(machine: &mut Machine, config: &Config) -> Result<String> {
    let Some(volts) = machine.battery_volts()? else {
        return Ok("not measured; set power.battery to let the unit save power in dark weeks".into());
    };
    if let Some(saving) = config.power.level(Some(volts), Level::Normal).saving() {
        bail!("{volts:.2} V, so the unit is {saving}; check the panel and the battery");
    }
    Ok(format!("{volts:.2} V"))
}

fn supply(has_sagged: Option<bool>) -> Result<String> {
    match has_sagged {
        Some(true) => bail!("the Pi's 5 V has sagged; use a stronger converter and a shorter cable"),
        Some(false) => Ok("steady".into()),
        None => Ok("cannot be measured with this kernel; check with a meter for 4.9 V or more during a photo".into()),
    }
}

fn wake_alarm(unit: &Examined) -> Result<String> {
    let is_verified = unit.store.and_then(|store| store.get(WAKE_VERIFIED).ok()?) == Some(true);
    let state = match (board::has_wake_alarm(SYS.as_ref()), is_verified) {
        (true, true) => return Ok("has woken this board".into()),
        (true, false) => "not verified by doctor --test-wake",
        (false, _) => "none is fitted",
    };
    ensure!(!unit.config.power.sleep_between_photos, "{state}, so the unit will not sleep");
    Ok(format!("{state}, so the unit idles instead of halting"))
}

fn modem(machine: &mut Machine) -> Result<String> {
    let connected = machine.connect(Recovery::None);
    let connection =
        connected.map_err(|error| anyhow!("{error:#}. To mend: check the SIM, modem.apn and the aerial"))?;
    Ok(connection.signal_percent.map_or("connected".into(), |percent| format!("connected, signal {percent}%")))
}

fn hub(machine: &mut Machine, unit: &Examined) -> Result<String> {
    let Some(hub) = &unit.config.hub else { return Ok("none is set, so measurements stay on this unit".into()) };
    let mut link = machine.link(hub, unit.now)?;
    let welcome = upload::greet(link.as_mut(), unit.store)
        .map_err(|error| anyhow!("{error}. To mend: check hub.url, hub.token, the clock and the SIM's credit"))?;
    Ok(format!("{} knows this unit as {}", hub.url, welcome.title))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn info(pairs: &[(&str, &str)]) -> Info {
        Info(pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect())
    }

    #[test]
    fn a_card_is_given_in_megabytes_and_a_sony_need_not_list_one() {
        assert_eq!(info(&[("free_bytes", "32000000000")]).card().unwrap(), "32000 MB free");
        assert!(info(&[("free_bytes", "5000000")]).card().is_err());
        assert!(info(&[("model", "Sony Alpha-A6000 (Control)")]).card().is_ok());
        assert!(info(&[("model", "Canon EOS 2000D")]).card().is_err());
    }

    #[test]
    fn manual_exposure_is_a_fault_in_each_makers_words() {
        let passes = |mode| info(&[("expprogram", mode)]).exposure().is_ok();
        assert_eq!(["Manual", "M", "AV", "A", "P"].map(passes), [false, false, true, true, true]);
    }

    #[test]
    fn a_supply_that_cannot_be_measured_is_not_called_steady() {
        assert!(supply(None).unwrap().starts_with("cannot be measured"));
    }
}
