//! Finding units, and who may see them.

use crate::error::{Error, Result, bad};
use crate::hub::{Hub, timestamp};
use crate::ids::{BlockId, FarmId, UnitId};
use crate::user::User;
use jiff::civil::Date;
use jiff::{Timestamp, tz::TimeZone};
use measure::{Day, Digest};
use report::{Concern, Summary, Warning};
use rusqlite::{Params, Row};
use serde::Serialize;
use std::ops::Range;
use store::Store;

/// A unit's stay in one block. A unit that is moved keeps its id, and leaves its past stay behind under a new one.
#[derive(Clone, Serialize)]
pub struct Unit {
    pub id: UnitId,
    #[serde(skip)]
    pub farm_id: FarmId,
    pub farm: String,
    pub block_id: BlockId,
    pub block: String,
    pub name: String,
    /// Its name, in a trial.
    pub treatment: String,
    pub revoked: bool,
    pub heard_at: Option<Timestamp>,
    /// The day on which it was moved here.
    pub since: Option<Date>,
    /// The day from which it stands somewhere else.
    pub moved_on: Option<Date>,
    /// As of the last upload, but for a warning of silence since.
    #[serde(flatten)]
    pub summary: Summary,
    /// Whose replica and pictures it reads: its own, unless it is a past stay.
    #[serde(skip)]
    pub(crate) device: UnitId,
    /// It came back with a backup, and may have been revoked or moved since.
    #[serde(skip)]
    pub(crate) unconfirmed: bool,
    /// Its quota refused its last upload.
    #[serde(skip)]
    pub(crate) full: bool,
    /// A person sends its photos, so silence is no fault.
    #[serde(skip)]
    by_hand: bool,
}

impl Unit {
    pub(crate) fn title(&self) -> String {
        format!("{}, {}", self.farm, self.block)
    }

    /// Only an active unit is ranked, raises warnings and takes orders.
    pub fn is_active(&self) -> bool {
        !self.revoked && self.moved_on.is_none()
    }

    pub(crate) fn days(&self) -> Range<Day> {
        self.since.map_or(Day::MIN, Day::of)..self.moved_on.map_or(Day::MAX, Day::of)
    }

    /// Whether the replica also holds another stay's measurements.
    pub(crate) fn has_moved(&self) -> bool {
        self.since.is_some() || self.moved_on.is_some()
    }

    /// The day that its report is for unless another is asked: today, or the day on which it last measured here.
    pub(crate) fn last_day(&self, store: &Store) -> Result<Date> {
        let today = store.profile()?.today();
        if self.is_active() {
            return Ok(today);
        }
        let last_photo = store.last_usable_photo(Day::of(today))?;
        Ok(last_photo.map_or(today, |photo| photo.time.day().date()))
    }

    /// Replaces the stored warnings by those that stand now.
    fn refresh_warnings(&mut self) {
        if !self.is_active() {
            self.summary.warnings.clear();
            return;
        }
        let date = |at| TimeZone::UTC.to_datetime(at).date();
        let expected_since = self.heard_at.filter(|_| !self.by_hand);
        let silence = expected_since.and_then(|at| Warning::silence(date(at), date(Timestamp::now())));
        self.summary.warnings.retain(|warning| warning.kind != Concern::Silent);
        self.summary.warnings.splice(0..0, silence);
    }
}

fn read_unit(row: &Row) -> rusqlite::Result<Unit> {
    let summary = row.get_ref("summary")?.as_str_or_null()?;
    let mut unit = Unit {
        id: row.get(0)?,
        farm_id: row.get(1)?,
        farm: row.get(2)?,
        block_id: row.get(3)?,
        block: row.get(4)?,
        name: row.get(5)?,
        treatment: row.get(6)?,
        revoked: row.get(7)?,
        heard_at: row.get::<_, Option<i64>>(8)?.map(timestamp),
        since: row.get::<_, Option<Day>>(9)?.map(Day::date),
        moved_on: row.get::<_, Option<Day>>(10)?.map(Day::date),
        device: row.get(11)?,
        unconfirmed: row.get(12)?,
        full: row.get(13)?,
        by_hand: row.get(14)?,
        summary: summary.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default(),
    };
    unit.refresh_warnings();
    Ok(unit)
}

impl Hub {
    /// `summary` is that column, or NULL to save reading it. A stay of no days, left by a move that was put right
    /// at once, is never found.
    fn select_units(&self, summary: &str, condition: &str, parameters: impl Params) -> Result<Vec<Unit>> {
        let sql = format!(
            "SELECT units.id, units.farm_id, farms.name, block_id, blocks.name, units.name, treatment,
                    token IS NULL AND device_id IS NULL, heard_at, since, moved_on, coalesce(device_id, units.id),
                    unconfirmed, full_at IS NOT NULL, by_hand, {summary} AS summary
             FROM units JOIN farms ON farms.id = units.farm_id JOIN blocks ON blocks.id = block_id
             WHERE ({condition}) AND (since = moved_on) IS NOT TRUE
             ORDER BY farms.name, blocks.name, units.name, since"
        );
        self.rows(&sql, parameters, read_unit)
    }

    pub(crate) fn units_where(&self, condition: &str, parameters: impl Params) -> Result<Vec<Unit>> {
        self.select_units("units.summary", condition, parameters)
    }

    pub fn units(&self) -> Result<Vec<Unit>> {
        self.units_where("TRUE", [])
    }

    pub fn unit(&self, id: UnitId) -> Result<Unit> {
        self.units_where("units.id = ?", [id])?.pop().ok_or_else(|| bad(format!("there is no unit {id}")))
    }

    pub(crate) fn units_in(&self, block: BlockId) -> Result<Vec<Unit>> {
        self.units_where("block_id = ?", [block])
    }

    pub(crate) fn units_of(&self, farm: FarmId) -> Result<Vec<Unit>> {
        self.units_where("units.farm_id = ?", [farm])
    }

    pub(crate) fn unit_with_token(&self, token: &str) -> Result<Option<Unit>> {
        Ok(self.units_where("token = ?", [Digest::of(token.as_bytes())])?.pop())
    }

    pub(crate) fn units_for(&self, user: &User) -> Result<Vec<Unit>> {
        self.units_where(&user.sees("units.farm_id"), [])
    }

    /// The same without figures, which is much quicker.
    pub(crate) fn bare_units_for(&self, user: &User) -> Result<Vec<Unit>> {
        self.select_units("NULL", &user.sees("units.farm_id"), [])
    }

    /// The stay with this id and, if that is a unit's own, its past stays: those that the person may see, oldest first.
    pub(crate) fn stays_for(&self, user: &User, id: UnitId) -> Result<Vec<Unit>> {
        let condition = format!("(units.id = ?1 OR device_id = ?1) AND {}", user.sees("units.farm_id"));
        let mut stays = self.units_where(&condition, [id])?;
        stays.sort_by_key(|stay| stay.since);
        Ok(stays)
    }

    /// The latest of `stays_for`, so that a farm's links to a unit still lead to its own reports after a move.
    pub(crate) fn unit_for(&self, user: &User, id: UnitId) -> Result<Unit> {
        self.stays_for(user, id)?.pop().ok_or(Error::NotFound)
    }

    /// Fails if the unit has been moved since it was looked up, as its row is then another block's.
    pub(crate) fn require_unmoved(&self, unit: &Unit) -> Result<()> {
        let sql = "SELECT block_id = ? AND since IS ? FROM units WHERE id = ?";
        if self.value(sql, rusqlite::params![unit.block_id, unit.since.map(Day::of), unit.id])? {
            return Ok(());
        }
        Err(Error::Conflict("the unit has just been moved; open its page again".into()))
    }
}
