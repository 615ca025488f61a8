//! Keeps each unit's latest figures in the hub's database, so that a page of many units opens no replica.

use crate::error::Result;
use crate::hub::Hub;
use crate::ids::{BlockId, UnitId};
use crate::units::Unit;
use crate::user::User;
use jiff::{Timestamp, civil::Date, tz::TimeZone};
use measure::Day;
use report::{Contribution, Report, Summary};
use rusqlite::params;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// For this long after a move, an upload may still bring photos from before it.
const BACKLOG_DAYS: i32 = 120;
/// A summary this many days old is made again, as a season ends and a warning lapses without any upload.
const FRESH_DAYS: i32 = 2;

/// The column `summary`. Those who need only the summary or only the contribution read just that.
#[derive(Serialize)]
struct Stored {
    #[serde(flatten)]
    summary: Summary,
    date: Date,
    contribution: Contribution,
}

#[derive(Default, Deserialize)]
struct StoredContribution {
    contribution: Contribution,
}

/// In UTC, for what spans farms.
pub(crate) fn today() -> Date {
    TimeZone::UTC.to_datetime(Timestamp::now()).date()
}

impl Hub {
    pub(crate) fn summarise(&self, unit: &Unit) -> Result<()> {
        let store = self.replica(unit)?;
        let report = Report::new(&store, unit.last_day(&store)?, None, "")?;
        let contribution = Contribution::of(&report, &store.profile()?.block).brief();
        let json = serde_json::to_string(&Stored { summary: report.summary, date: report.date, contribution })?;
        self.transaction(|| {
            self.require_unmoved(unit)?;
            self.execute("UPDATE units SET summary = ? WHERE id = ?", params![json, unit.id])?;
            Ok(())
        })
    }

    /// Summarises each stay that an upload from this unit may have added to.
    pub(crate) fn summarise_upload(&self, unit: &Unit) -> Result<()> {
        // Only a daemon reports its health.
        let by_hand = self.whole_replica(unit.id)?.health()?.is_none();
        self.execute("UPDATE units SET by_hand = ?1 WHERE id = ?2 AND by_hand != ?1", params![by_hand, unit.id])?;
        let stays = self.stays_for(&User::shell(), unit.id)?;
        let mut recent = stays.iter().filter(|stay| stay.days().end > Day::of(today()) - BACKLOG_DAYS);
        recent.try_for_each(|stay| self.summarise(stay))
    }

    /// Brings up to date those that an earlier release made, and those of units that have fallen silent in season.
    pub(crate) fn refresh_summaries(&self) -> Result<()> {
        let condition = "summary ->> '$.date' IS NULL AND (summary IS NOT NULL OR block_id IN (SELECT block_id FROM block_entries))
                         OR token IS NOT NULL AND summary ->> '$.date' <= ? AND summary ->> '$.measured_on' IS NOT NULL";
        for unit in self.units_where(condition, [(Day::of(today()) - FRESH_DAYS).to_string()])? {
            if let Err(error) = self.give_block_entries(&unit).and_then(|()| self.summarise(&unit)) {
                tracing::error!("cannot summarise unit {}: {error:#}", unit.id);
            }
        }
        Ok(())
    }

    /// `condition` is on the table `blocks`.
    pub(crate) fn contributions_where(&self, condition: &str) -> Result<HashMap<(BlockId, UnitId), Contribution>> {
        let sql = format!(
            "SELECT block_id, units.id, summary FROM units JOIN blocks ON blocks.id = block_id
             WHERE summary IS NOT NULL AND {condition}"
        );
        let rows = self.rows(&sql, [], |row| {
            let stored: StoredContribution = serde_json::from_str(row.get_ref(2)?.as_str()?).unwrap_or_default();
            Ok(((row.get(0)?, row.get(1)?), stored.contribution))
        })?;
        Ok(rows.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_unit_that_reports_its_health_can_fall_silent() {
        let (hub, _folder) = Hub::for_test();
        let (id, _) = hub.add_unit("Hill", "North", "one").unwrap();
        hub.execute("UPDATE units SET heard_at = 1", []).unwrap();
        let is_silent = || {
            hub.summarise_upload(&hub.unit(id).unwrap()).unwrap();
            hub.unit(id).unwrap().summary.warnings.iter().any(|warning| warning.kind == report::Concern::Silent)
        };
        assert!(!is_silent());
        hub.whole_replica(id).unwrap().set(store::HEALTH, &store::Health::default()).unwrap();
        assert!(is_silent());
    }
}
