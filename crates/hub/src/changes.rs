//! The log of who changed what, and when.

use crate::error::Result;
use crate::hub::{Hub, now, timestamp};
use crate::ids::FarmId;
use crate::user::User;
use jiff::Timestamp;
use rusqlite::params;

pub(crate) struct Change {
    pub made_at: Timestamp,
    pub who: String,
    pub farm: Option<String>,
    pub what: String,
}

impl Hub {
    /// `what` is a sentence without its subject, such as "Revoked north-1". It never holds a secret.
    pub(crate) fn record(&self, user: &User, farm: Option<FarmId>, what: impl AsRef<str>) -> Result<()> {
        let sql = "INSERT INTO changes (made_at, who, farm_id, what) VALUES (?, ?, ?, substr(?, 1, 2000))";
        self.execute(sql, params![now(), user.name, farm, what.as_ref()])?;
        Ok(())
    }

    /// Those that mention `search`, latest first.
    pub(crate) fn changes(&self, search: &str, skip: u32, count: u32) -> Result<Vec<Change>> {
        let sql = "SELECT made_at, who, farms.name, what FROM changes LEFT JOIN farms ON farms.id = farm_id
                   WHERE instr(lower(concat_ws(' ', who, farms.name, what)), lower(?))
                   ORDER BY changes.id DESC LIMIT ? OFFSET ?";
        self.rows(sql, params![search, count, skip], |row| {
            Ok(Change { made_at: timestamp(row.get(0)?), who: row.get(1)?, farm: row.get(2)?, what: row.get(3)? })
        })
    }
}
