//! LTE through ModemManager and NetworkManager, by their own command-line clients.

use super::Machine;
use crate::config::Modem;
use crate::daemon::{Recovery, World};
use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use std::time::Duration;
use tokio::process::Command;

const CONNECTION: &str = "orchardcam-lte";
const DEADLINE: Duration = Duration::from_secs(100);
/// ModemManager takes up to a minute to probe a modem that has just appeared.
const PROBES: u32 = 30;
const PROBE_PAUSE: Duration = Duration::from_secs(2);

impl Machine {
    fn mmcli(&self, arguments: &[&str]) -> Result<Value> {
        let printed = self.run(Command::new("mmcli").arg("--output-json").args(arguments), DEADLINE)?;
        // Actions print a sentence, not JSON.
        Ok(serde_json::from_str(&printed).unwrap_or_default())
    }

    fn nmcli(&self, arguments: &[&str]) -> Result<String> {
        self.run(Command::new("nmcli").args(arguments), DEADLINE)
    }

    fn modem_state(&self) -> Result<Value> {
        Ok(self.mmcli(&["--modem=any"])?["modem"]["generic"].take())
    }

    pub(super) fn connect_modem(&mut self, modem: &Modem, recovery: Recovery) -> Result<(Option<u8>, Option<i64>)> {
        if recovery == Recovery::PowerCycle {
            self.modem_power.cycle()?
        } else {
            self.modem_power.on()?
        }
        if recovery == Recovery::Reset || (recovery == Recovery::PowerCycle && modem.power_gpio.is_none()) {
            self.mmcli(&["--modem=any", "--reset"])
                .map(drop)
                .unwrap_or_else(|error| tracing::warn!("cannot reset the modem: {error:#}"));
            std::thread::sleep(PROBE_PAUSE);
        }
        let mut state = self.modem_state();
        for _ in 0..PROBES {
            if state.is_ok() || !self.progress() {
                break;
            }
            std::thread::sleep(PROBE_PAUSE);
            state = self.modem_state();
        }
        let state = state.context("none found; check its cable and power")?;
        match state["state"].as_str() {
            Some("failed") => bail!("it has failed: {}", state["state-failed-reason"]),
            Some("locked") => self.unlock(modem, &state)?,
            _ => {}
        }
        if state["state"] != "connected"
            || self
                .nmcli(&["--get-values", "GENERAL.STATE", "connection", "show", CONNECTION])
                .unwrap_or_default()
                .trim()
                != "activated"
        {
            self.nmcli(&["connection", "delete", CONNECTION]).ok();
            self.nmcli(&[
                "connection",
                "add",
                "save",
                "no",
                "type",
                "gsm",
                "con-name",
                CONNECTION,
                "autoconnect",
                "no",
                "gsm.apn",
                &modem.apn,
            ])?;
            self.nmcli(&["--wait", "90", "connection", "up", CONNECTION])?;
        }
        let signal = self.modem_state()?["signal-quality"]["value"].as_str().and_then(|percent| percent.parse().ok());
        let time = self
            .mmcli(&["--modem=any", "--time"])
            .ok()
            .and_then(|time| time["modem"]["time"]["current"].as_str()?.parse::<jiff::Timestamp>().ok());
        // A modem that the network has not told counts from 1980, which some report as 2080.
        Ok((signal, time.map(|time| time.as_second()).filter(|&unix| unix < 3_000_000_000)))
    }

    fn unlock(&self, modem: &Modem, state: &Value) -> Result<()> {
        let pin = modem.pin.as_ref().context("the SIM needs a PIN; set modem.pin")?;
        // Three wrong tries lock a SIM for good, so a wrong setting may use only the first.
        let tries = state["unlock-retries"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .find_map(|tries| tries.strip_prefix("sim-pin ("));
        ensure!(
            state["unlock-required"] == "sim-pin" && tries.is_none_or(|left| left.starts_with('3')),
            "the SIM has refused a PIN; unlock it in a phone and check modem.pin"
        );
        self.mmcli(&["--sim=any", &format!("--pin={pin}")]).map(drop)
    }
}
