//! LTE through ModemManager and NetworkManager, by their own command-line clients.

use super::program::{self, Runner};
use super::sim::{PinTries, REFUSED};
use super::switch::Switch;
use crate::config;
use crate::daemon::{Connection, Recovery};
use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;
use tokio::process::Command;

const CONNECTION: &str = "orchardcam-lte";
const DEADLINE: Duration = Duration::from_secs(100);
const CONNECT_SECONDS: &str = "90";
/// ModemManager takes up to a minute to probe a modem that has just appeared.
const PROBES: u32 = 30;
const PROBE_PAUSE: Duration = Duration::from_secs(2);
/// In mmcli's message, these mean that the SIM may never have seen the PIN. A wrong one has no single name,
/// as some modems answer a bare ERROR.
const NO_ANSWER: [&str; 7] =
    ["SimBusy", "SimNotInserted", "Timeout", "NoReply", "Error.Serial", "Error.Core", "couldn't find"];

pub(super) struct Modem {
    pub settings: config::Modem,
    pub runner: Runner,
    pub power: Switch,
    /// The unit's data folder.
    pub data: PathBuf,
}

impl Modem {
    fn mmcli(&self, arguments: &[&str]) -> Result<Value, program::Error> {
        let printed = self.runner.run(Command::new("mmcli").arg("--output-json").args(arguments), DEADLINE)?;
        // Actions print a sentence, not JSON.
        Ok(serde_json::from_str(&printed).unwrap_or_default())
    }

    fn nmcli(&self, arguments: &[&str]) -> Result<String, program::Error> {
        self.runner.run(Command::new("nmcli").args(arguments), DEADLINE)
    }

    fn state(&self) -> Result<Value> {
        Ok(self.mmcli(&["--modem=any"])?["modem"]["generic"].take())
    }

    /// `progress` is called while waiting, and returns false to give up.
    pub fn connect(&mut self, recovery: Recovery, progress: impl Fn() -> bool) -> Result<Connection> {
        self.power_up(recovery)?;
        let mut state = self.state();
        for _ in 0..PROBES {
            if state.is_ok() || !progress() {
                break;
            }
            std::thread::sleep(PROBE_PAUSE);
            state = self.state();
        }
        let state = state.context("none found; check its cable and power")?;
        match state["state"].as_str() {
            Some("failed") => bail!("it has failed: {}", state["state-failed-reason"]),
            Some("locked") => self.unlock(&state)?,
            _ => {}
        }
        if state["state"] != "connected" || !self.is_activated() {
            self.activate()?;
        }
        PinTries::read(&self.data).forget()?;
        let signal = self.state()?["signal-quality"]["value"].take();
        let time = self.mmcli(&["--modem=any", "--time"]).unwrap_or_default();
        Ok(Connection {
            signal_percent: signal.as_str().and_then(|percent| percent.parse().ok()),
            network_time: time["modem"]["time"]["current"].as_str().and_then(|time| time.parse().ok()),
        })
    }

    fn power_up(&mut self, recovery: Recovery) -> Result<()> {
        if recovery == Recovery::PowerCycle && self.settings.power_gpio.is_some() {
            return self.power.cycle();
        }
        self.power.on()?;
        if recovery != Recovery::None {
            if let Err(error) = self.mmcli(&["--modem=any", "--reset"]) {
                tracing::warn!("cannot reset the modem: {error}");
            }
            std::thread::sleep(PROBE_PAUSE);
        }
        Ok(())
    }

    fn unlock(&self, state: &Value) -> Result<()> {
        ensure!(state["unlock-required"] == "sim-pin", "the SIM is blocked; unlock it in a phone, with its PUK");
        let pin = self.settings.pin.as_ref().context("the SIM needs a PIN; set modem.pin")?;
        let sim = self.mmcli(&["--sim=any"]).unwrap_or_default();
        // mmcli prints "--" for what it does not know.
        let sim = sim["sim"]["properties"]["iccid"].as_str().unwrap_or_default().trim_matches('-');
        let mut tries = PinTries::read(&self.data);
        tries.begin(sim, pin, pin_tries_left(state))?;
        match self.mmcli(&["--sim=any", &format!("--pin={pin}")]) {
            Ok(_) => tries.forget(),
            Err(program::Error::Failed(reason)) if !NO_ANSWER.iter().any(|name| reason.contains(name)) => {
                tries.note_refusal()?;
                bail!(REFUSED)
            }
            Err(error) => Err(error.into()),
        }
    }

    fn is_activated(&self) -> bool {
        let state = self.nmcli(&["--get-values", "GENERAL.STATE", "connection", "show", CONNECTION]);
        state.is_ok_and(|state| state.trim() == "activated")
    }

    fn activate(&self) -> Result<()> {
        let config::Modem { apn, user, password, .. } = &self.settings;
        self.nmcli(&["connection", "delete", CONNECTION]).ok();
        let mut add = vec!["connection", "add", "save", "no", "type", "gsm", "con-name", CONNECTION];
        if let Some(user) = user {
            // Given a name, NetworkManager asks for a password unless it is told that there is none.
            let flags = if password.is_some() { "not-saved" } else { "not-required" };
            add.extend(["gsm.username", user, "gsm.password-flags", flags]);
        }
        add.extend(["autoconnect", "no", "gsm.apn", apn]);
        self.nmcli(&add)?;

        let mut up = Command::new("nmcli");
        up.args(["--wait", CONNECT_SECONDS, "connection", "up", CONNECTION]);
        // In a file that only this user can read, as anyone can read a command line.
        let secrets = password.as_deref().map(password_file).transpose().context("cannot hand over modem.password")?;
        if let Some(file) = &secrets {
            up.arg("passwd-file").arg(file.path());
        }
        self.runner.run(&mut up, DEADLINE)?;
        Ok(())
    }
}

/// From a list such as ["sim-pin (3)", "sim-puk (10)"].
fn pin_tries_left(state: &Value) -> Option<u32> {
    let counts = state["unlock-retries"].as_array()?;
    counts.iter().find_map(|count| count.as_str()?.strip_prefix("sim-pin (")?.strip_suffix(')')?.parse().ok())
}

fn password_file(password: &str) -> std::io::Result<tempfile::NamedTempFile> {
    // nmcli trims blanks and reads backslashes as C does.
    let escape = |byte: u8| match byte.is_ascii_graphic() && byte != b'\\' {
        true => char::from(byte).to_string(),
        false => format!("\\{byte:03o}"),
    };
    let mut file = tempfile::NamedTempFile::new()?;
    writeln!(file, "gsm.password:{}", password.bytes().map(escape).collect::<String>())?;
    Ok(file)
}
