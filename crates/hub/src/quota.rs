//! Keeps one unit from filling the hub's disk.

use crate::app::App;
use crate::error::{Error, Result};
use crate::folder::{database_files, names_in};
use crate::hub::{Hub, now};
use crate::ids::UnitId;
use crate::units::Unit;
use rusqlite::params;
use std::path::PathBuf;

const BYTES_A_MB: u64 = 1_000_000;
/// Pictures stop at this share of the quota, which keeps the rest for measurements.
const PICTURE_PERCENT: u64 = 80;

#[derive(Clone, Copy)]
pub(crate) enum Upload {
    Measurements,
    /// This many more bytes of a picture.
    Picture(u64),
}

fn size(file: PathBuf) -> u64 {
    file.metadata().map_or(0, |file| file.len())
}

impl Hub {
    /// What a unit takes up, over all of its stays.
    pub(crate) fn stored_bytes(&self, unit: UnitId) -> Result<u64> {
        let [database, log, _] = database_files(&self.folder.replica(unit));
        let measurements = size(database) + size(log);
        let pictures = self.whole_replica(unit)?.delivered_bytes()?;
        let own = format!("{unit}-");
        let pieces = names_in(&self.folder.partial())?.into_iter().filter(|name| name.starts_with(&own));
        Ok(measurements + pictures + pieces.map(|name| size(self.folder.partial().join(name))).sum::<u64>())
    }
}

impl App {
    /// Refuses an upload that the unit's quota has no room for, and notes that for the administrator.
    pub fn require_room(&self, unit: &Unit, upload: Upload) -> Result<()> {
        let quota_mb = self.options.unit_quota_mb;
        let quota = quota_mb.saturating_mul(BYTES_A_MB);
        let for_pictures = quota / 100 * PICTURE_PERCENT;
        let stored = self.hub.stored_bytes(unit.id)?;
        let (what, fits) = match upload {
            Upload::Measurements => ("measurements", stored < quota),
            Upload::Picture(bytes) => ("pictures", stored + bytes <= for_pictures),
        };
        if !fits {
            tracing::warn!("unit {} has reached its quota of {quota_mb} MB; its {what} are refused", unit.id);
            self.hub.execute("UPDATE units SET full_at = ? WHERE id = ?", params![now(), unit.id])?;
            return Err(Error::OverQuota(format!(
                "this unit's quota of {quota_mb} MB on the hub has no room for more {what}; \
                 its administrator can raise --unit-quota-mb"
            )));
        }
        // A picture that is still too large raises the alarm again later in the same contact.
        if unit.full && stored < for_pictures {
            self.hub.execute("UPDATE units SET full_at = NULL WHERE id = ?", [unit.id])?;
        }
        Ok(())
    }
}
