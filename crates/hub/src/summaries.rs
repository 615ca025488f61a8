//! Keeps each unit's latest figures in the hub's database, so that a page of many units opens no replica.

use crate::error::Result;
use crate::hub::Hub;
use crate::units::Unit;
use crate::user::User;
use jiff::Timestamp;
use measure::Day;
use report::Report;
use rusqlite::params;

/// For this long after a move, an upload may still bring photos from before it.
const BACKLOG_DAYS: i32 = 120;

impl Hub {
    pub(crate) fn summarise(&self, unit: &Unit) -> Result<()> {
        let store = self.replica(unit)?;
        let summary = Report::new(&store, unit.last_day(&store)?, None, "")?.summary;
        let json = serde_json::to_string(&summary)?;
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
        let today = Day::of(jiff::tz::TimeZone::UTC.to_datetime(Timestamp::now()).date());
        let stays = self.stays_for(&User::shell(), unit.id)?;
        let mut recent = stays.iter().filter(|stay| stay.days().end > today - BACKLOG_DAYS);
        recent.try_for_each(|stay| self.summarise(stay))
    }
}
