//! Sends each warning once, by e-mail or webhook.

use crate::{Hub, Options, Unit, now};
use anyhow::{Context, Result};
use lettre::{Message, SmtpTransport, Transport, message::header::ContentType};
use report::Warning;
use rusqlite::params;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

/// A warning that comes back sooner than this, as a battery's does each night, is the same one.
const QUIET_SECONDS: i64 = 3 * 86_400;
const TIMEOUT: Duration = Duration::from_secs(20);

impl Hub {
    /// What cannot be sent now is tried again next time.
    pub(crate) fn send_alerts(&self, options: &Options) -> Result<()> {
        let farms: HashMap<_, _> = self.farms()?.into_iter().map(|farm| (farm.id, farm)).collect();
        let mut unreachable = HashSet::new();
        for unit in self.units_where("email != '' OR webhook != ''", [])? {
            let Some(farm) = farms.get(&unit.farm_id) else { continue };
            let channels = [("email", &farm.email), ("webhook", &farm.webhook)]
                .into_iter()
                .filter(|(_, address)| !address.is_empty());
            for ((channel, address), warning) in
                channels.flat_map(|channel| unit.summary.warnings.iter().map(move |warning| (channel, warning)))
            {
                let key = params![unit.id, format!("{:?}", warning.kind), channel, now()];
                if self.execute(
                    "UPDATE alerts SET seen_at = ?4 WHERE unit_id = ?1 AND concern = ?2 AND channel = ?3",
                    key,
                )? > 0
                    || unreachable.contains(address)
                {
                    continue;
                }
                let link = options.link(&format!("/units/{}", unit.id));
                match if channel == "email" {
                    email(options, address, &unit, warning, &link)
                } else {
                    webhook(address, &unit, warning, &link)
                } {
                    Ok(()) => drop(self.execute("INSERT INTO alerts VALUES (?, ?, ?, ?)", key)?),
                    Err(error) => {
                        tracing::warn!("cannot warn {:?} by {channel}: {error:#}", farm.name);
                        unreachable.insert(address);
                    }
                }
            }
        }
        self.execute("DELETE FROM alerts WHERE seen_at < ?", [now() - QUIET_SECONDS]).map(drop)
    }
}

fn email(options: &Options, to: &str, unit: &Unit, warning: &Warning, link: &str) -> Result<()> {
    let (server, from) = options
        .smtp
        .as_ref()
        .zip(options.mail_from.as_ref())
        .context("the hub was started without --smtp and --mail-from")?;
    let message = Message::builder()
        .from(from.parse()?)
        .to(to.parse()?)
        .subject(format!("Warning for {}", unit.title()))
        .header(ContentType::TEXT_PLAIN);
    let message = message.body(format!("{}\n\nUnit: {}\n{link}\n", warning.message, unit.name))?;
    SmtpTransport::from_url(server)?.timeout(Some(TIMEOUT)).build().send(&message)?;
    Ok(())
}

fn webhook(address: &str, unit: &Unit, warning: &Warning, link: &str) -> Result<()> {
    let client =
        reqwest::blocking::Client::builder().timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none()).build()?;
    let body = serde_json::json!({
        "farm": unit.farm, "block": unit.block, "unit": unit.name, "kind": warning.kind, "text": warning.message,
            "link": link
    });
    // A webhook's address is often its secret, so errors leave it out.
    let status = client.post(address).json(&body).send().map_err(reqwest::Error::without_url)?.status();
    anyhow::ensure!(status.is_success(), "it answered {status}");
    Ok(())
}
