//! Units, their tokens, their orders and their latest summaries.

use crate::error::{bad, not_found, rejected};
use crate::{Hub, checked_name};
use anyhow::Result;
use jiff::Timestamp;
use measure::Digest;
use protocol::{Answer, Order, Request};
use report::{Concern, Report, Summary, Warning};
use rusqlite::params;
use serde::Serialize;
use store::{Store, StoredNote};

#[derive(Clone, Serialize)]
pub struct Unit {
    pub id: i64,
    #[serde(skip)]
    pub farm_id: i64,
    pub farm: String,
    pub block: String,
    pub name: String,
    pub revoked: bool,
    pub heard_at: Option<Timestamp>,
    /// As of the last upload, but for a warning of silence since.
    #[serde(flatten)]
    pub summary: Summary,
}

impl Unit {
    pub(crate) fn title(&self) -> String {
        format!("{}, {}", self.farm, self.block)
    }

    /// Sorts the worst news first.
    pub(crate) fn urgency(&self) -> (bool, Option<Concern>, u8) {
        let worst = self.summary.warnings.first().map(|warning| warning.kind);
        let verdict = match self.summary.verdict {
            Some(report::Verdict::Under) => 0,
            Some(report::Verdict::Over) => 1,
            None => 2,
            Some(report::Verdict::On) => 3,
        };
        (worst.is_none(), worst, verdict)
    }
}

pub(crate) struct OrderState {
    pub order: Order,
    pub answered: bool,
    pub refusal: Option<String>,
}

impl Hub {
    /// Enrols a unit and returns its id and token. The token is shown this once.
    pub fn add_unit(&self, farm: &str, block: &str, name: &str) -> Result<(i64, String)> {
        let values = params![checked_name("block", block)?, checked_name("unit's name", name)?, self.farm_id(farm)?];
        let added = self
            .rows("INSERT OR IGNORE INTO units (block, name, farm_id) VALUES (?, ?, ?) RETURNING id", values, |row| {
                row.get(0)
            })?
            .pop();
        let id = added.ok_or_else(|| bad(format!("{farm} already has a unit named {name}")))?;
        Ok((id, self.renew_token(id)?))
    }

    /// The old token stops working.
    pub fn renew_token(&self, unit: i64) -> Result<String> {
        let token = store::random_id();
        self.set_token(unit, Some(Digest::of(token.as_bytes()).to_string()))?;
        Ok(token)
    }

    pub fn revoke_token(&self, unit: i64) -> Result<()> {
        self.set_token(unit, None)
    }

    fn set_token(&self, unit: i64, digest: Option<String>) -> Result<()> {
        match self.execute("UPDATE units SET token = ? WHERE id = ?", params![digest, unit])? {
            0 => Err(bad(format!("there is no unit {unit}"))),
            _ => Ok(()),
        }
    }

    pub(crate) fn units_where(&self, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<Unit>> {
        let sql = format!(
            "SELECT units.id, farm_id, farms.name, block, units.name, token IS NULL, heard_at, summary FROM units
             JOIN farms ON farms.id = farm_id WHERE {condition}"
        );
        let date = |at| jiff::tz::TimeZone::UTC.to_datetime(at).date();
        self.rows(&sql, parameters, |row| {
            let (revoked, heard_at): (bool, _) =
                (row.get(5)?, row.get::<_, Option<i64>>(6)?.and_then(|at| Timestamp::from_second(at).ok()));
            let mut summary: Summary =
                row.get::<_, Option<String>>(7)?.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
            summary.warnings.retain(|warning| warning.kind != Concern::Silent);
            summary.warnings.splice(
                0..0,
                heard_at.filter(|_| !revoked).and_then(|at| Warning::silence(date(at), date(Timestamp::now()))),
            );
            Ok(Unit {
                id: row.get(0)?,
                farm_id: row.get(1)?,
                farm: row.get(2)?,
                block: row.get(3)?,
                name: row.get(4)?,
                revoked,
                heard_at,
                summary,
            })
        })
    }

    pub fn units(&self) -> Result<Vec<Unit>> {
        self.units_where("1 ORDER BY farms.name, block, units.name", [])
    }

    /// The only way from a signed-in person to a unit.
    pub(crate) fn units_for(&self, user: &crate::accounts::User, only: Option<i64>) -> Result<Vec<Unit>> {
        let which = if only.is_some() { "units.id = ?3" } else { "?3 IS NULL" };
        self.units_where(
            &format!("(?1 OR farm_id IN (SELECT farm_id FROM access WHERE user_id = ?2)) AND {which}"),
            params![user.admin, user.id, only],
        )
    }

    pub(crate) fn unit_for(&self, user: &crate::accounts::User, id: i64) -> Result<Unit> {
        self.units_for(user, Some(id))?.pop().ok_or_else(not_found)
    }

    pub(crate) fn summarise(&self, unit: &Unit, store: &Store) -> Result<()> {
        let summary = Report::new(store, store.profile()?.today(), None, "")?.summary;
        self.execute("UPDATE units SET summary = ? WHERE id = ?", params![serde_json::to_string(&summary)?, unit.id])
            .map(drop)
    }

    pub fn order(&self, unit: i64, request: &Request) -> Result<()> {
        self.execute(
            "INSERT INTO orders (id, unit_id, request) VALUES (?, ?, ?)",
            params![store::random_id(), unit, serde_json::to_string(request)?],
        )
        .map(drop)
    }

    /// Counts in the hub's report at once, and in the unit's from its next contact.
    pub(crate) fn note(&self, unit: &Unit, note: growth::Note) -> Result<()> {
        let (store, note) = (self.replica(unit.id)?, StoredNote::new(note));
        store.transaction(|| {
            store.add_note(&note).map_err(rejected)?;
            self.order(unit.id, &Request::Note(note.into()))
        })?;
        self.summarise(unit, &store)
    }

    /// Oldest first.
    pub(crate) fn orders(&self, unit: i64, with_answered: bool) -> Result<Vec<OrderState>> {
        let sql =
            "SELECT id, request, answered, refusal FROM orders WHERE unit_id = ? AND answered <= ? ORDER BY rowid";
        let rows = self
            .rows(sql, params![unit, with_answered], |row| <(String, String, bool, Option<String>)>::try_from(row))?;
        rows.into_iter()
            .map(|(id, request, answered, refusal)| {
                Ok(OrderState {
                    order: Order { id: id.into(), request: serde_json::from_str(&request)? },
                    answered,
                    refusal,
                })
            })
            .collect()
    }

    pub(crate) fn record_answer(&self, unit: i64, answer: &Answer) -> Result<()> {
        let sql = "UPDATE orders SET answered = 1, refusal = substr(?, 1, 2000) WHERE id = ? AND unit_id = ?";
        self.execute(sql, params![answer.refusal, answer.order.as_str(), unit]).map(drop)
    }
}
