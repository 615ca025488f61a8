//! Sends each warning once on each of its farm's channels, and keeps the last failure.

use crate::app::App;
use crate::channels::{Alert, Channel};
use crate::error::Result;
use crate::hub::{Hub, now, timestamp};
use crate::ids::{FarmId, UnitId};
use crate::places::Farm;
use crate::units::Unit;
use crate::user::User;
use jiff::Timestamp;
use measure::SECONDS_A_DAY;
use parking_lot::Mutex;
use report::Warning;
use rusqlite::params;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// A warning that comes back sooner than this, as a battery's does each night, is the same one.
const QUIET_SECONDS: i64 = 3 * SECONDS_A_DAY;
/// Bounds the threads, and the connections to one mail server. Each channel has its own, so that
/// slow webhooks leave e-mail alone. The farms that are left over are served in the next round.
const MAX_WEBHOOKS_AT_ONCE: usize = 256;
const MAX_MAILS_AT_ONCE: usize = 16;

/// One farm's one channel.
type Route = (FarmId, Channel);

pub(crate) struct Failure {
    pub at: Timestamp,
    pub cause: String,
    /// Nothing has gone through since.
    pub standing: bool,
}

/// A warning that has not gone out.
struct Due {
    unit: UnitId,
    concern: String,
    alert: Alert,
}

/// Gives each route a thread of its own, so that a slow one delays no other.
#[derive(Clone, Default)]
pub(crate) struct Dispatcher {
    busy: Arc<Mutex<HashSet<Route>>>,
}

impl Dispatcher {
    /// Starts sending what is due, and returns. What cannot be sent is due again next time.
    pub fn dispatch(&self, app: &App) -> Result<()> {
        // Before looking for what is due, or a route that ends in between would send its warnings twice.
        let was_busy = self.busy.lock().clone();
        let mut routes = Vec::new();
        for (route, due) in app.due()?.into_iter().filter(|(route, _)| !was_busy.contains(route)) {
            let failed_at = app.hub.last_failure(route.0, route.1)?.map(|failure| failure.at);
            routes.push((failed_at, route, due));
        }
        routes.sort_by_key(|(failed_at, ..)| *failed_at);
        for (_, route, due) in routes {
            if self.claim(route) {
                self.start(app.clone(), route, due);
            }
        }
        Ok(())
    }

    fn claim(&self, route: Route) -> bool {
        let most = match route.1 {
            Channel::Email => MAX_MAILS_AT_ONCE,
            Channel::Webhook => MAX_WEBHOOKS_AT_ONCE,
        };
        let mut busy = self.busy.lock();
        busy.iter().filter(|other| other.1 == route.1).count() < most && busy.insert(route)
    }

    fn start(&self, app: App, route: Route, due: Vec<Due>) {
        let busy = self.busy.clone();
        std::thread::spawn(move || {
            if let Err(error) = app.send_due(route, &due) {
                tracing::error!("cannot send warnings: {error:#}");
            }
            busy.lock().remove(&route);
        });
    }
}

impl App {
    fn due(&self) -> Result<HashMap<Route, Vec<Due>>> {
        let mut due: HashMap<Route, Vec<Due>> = HashMap::new();
        for channel in Channel::ALL {
            let units = self.hub.units_where(&format!("{} != '' AND NOT unconfirmed", channel.name()), [])?;
            let warnings =
                units.iter().flat_map(|unit| unit.summary.warnings.iter().map(move |warning| (unit, warning)));
            self.hub.transaction(|| {
                for (unit, warning) in warnings {
                    let concern = format!("{:?}", warning.kind);
                    let sql = "UPDATE alerts SET seen_at = ? WHERE unit_id = ? AND concern = ? AND channel = ?";
                    if self.hub.execute(sql, params![now(), unit.id, concern, channel.name()])? == 0 {
                        let alert = self.alert(unit, warning)?;
                        due.entry((unit.farm_id, channel)).or_default().push(Due { unit: unit.id, concern, alert });
                    }
                }
                Ok(())
            })?;
        }
        self.hub.execute("DELETE FROM alerts WHERE seen_at < ?", [now() - QUIET_SECONDS])?;
        Ok(due)
    }

    fn alert(&self, unit: &Unit, warning: &Warning) -> Result<Alert> {
        Ok(Alert {
            farm: unit.farm.clone(),
            block: unit.block.clone(),
            unit: unit.name.clone(),
            kind: serde_json::to_value(warning.kind)?,
            text: warning.message.clone(),
            link: self.options.link(&format!("/units/{}", unit.id)),
            subject: format!("Warning for {}", unit.title()),
        })
    }

    /// Stops at the first failure, as the rest would fail too.
    fn send_due(&self, route: Route, due: &[Due]) -> Result<()> {
        for Due { unit, concern, alert } in due {
            if !self.send(route, alert)? {
                break;
            }
            let sql = "INSERT OR REPLACE INTO alerts VALUES (?, ?, ?, ?)";
            self.hub.execute(sql, params![unit, concern, route.1.name(), now()])?;
        }
        Ok(())
    }

    /// Returns whether it went.
    fn send(&self, (farm, channel): Route, alert: &Alert) -> Result<bool> {
        let address = self.hub.alert_address(farm, channel)?;
        if address.is_empty() {
            return Ok(false);
        }
        let Err(cause) = channel.send(&self.options, &address, alert) else {
            let sql = "UPDATE alert_failures SET standing = 0 WHERE farm_id = ? AND channel = ?";
            self.hub.execute(sql, params![farm, channel.name()])?;
            return Ok(true);
        };
        tracing::warn!("cannot warn {:?} by {}: {cause}", alert.farm, channel.name());
        let sql = "INSERT OR REPLACE INTO alert_failures VALUES (?, ?, ?, substr(?, 1, 500), 1)";
        self.hub.execute(sql, params![farm, channel.name(), now(), cause])?;
        Ok(false)
    }

    /// Returns whether it went.
    pub fn send_test(&self, farm: &Farm, channel: Channel) -> Result<bool> {
        let alert = Alert {
            farm: farm.name.clone(),
            block: String::new(),
            unit: String::new(),
            kind: "test".into(),
            text: format!("This is a test. Warnings for {} will come here.", farm.name),
            link: self.options.link("/"),
            subject: format!("A test of the warnings for {}", farm.name),
        };
        self.send((farm.id, channel), &alert)
    }
}

impl Hub {
    /// Empty if the farm does not use the channel.
    pub(crate) fn alert_address(&self, farm: FarmId, channel: Channel) -> Result<String> {
        self.value(&format!("SELECT {} FROM farms WHERE id = ?", channel.name()), [farm])
    }

    pub(crate) fn set_alert_address(&self, by: &User, farm: &Farm, channel: Channel, address: &str) -> Result<()> {
        channel.check(address)?;
        self.transaction(|| {
            let column = channel.name();
            let sql = format!("UPDATE farms SET {column} = ?1 WHERE id = ?2 AND {column} != ?1");
            if self.execute(&sql, params![address, farm.id])? == 0 {
                return Ok(());
            }
            self.execute("DELETE FROM alert_failures WHERE farm_id = ? AND channel = ?", params![farm.id, column])?;
            let what = match channel {
                _ if address.is_empty() => format!("Turned off warnings by {}", channel.label().to_lowercase()),
                Channel::Email => format!("Set the e-mail address for warnings to {address}"),
                Channel::Webhook => "Set the webhook for warnings".to_owned(),
            };
            self.record(by, Some(farm.id), what)
        })
    }

    /// Those whose last warning on some channel failed.
    pub(crate) fn farms_not_warned(&self) -> Result<HashSet<FarmId>> {
        Ok(self.rows("SELECT farm_id FROM alert_failures WHERE standing", [], |row| row.get(0))?.into_iter().collect())
    }

    pub(crate) fn last_failure(&self, farm: FarmId, channel: Channel) -> Result<Option<Failure>> {
        let sql = "SELECT failed_at, cause, standing FROM alert_failures WHERE farm_id = ? AND channel = ?";
        self.row(sql, params![farm, channel.name()], |row| {
            Ok(Failure { at: timestamp(row.get(0)?), cause: row.get(1)?, standing: row.get(2)? })
        })
    }
}
