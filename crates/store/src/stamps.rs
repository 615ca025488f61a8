//! Gives photos taken under a wrong clock their true time.

use crate::{Result, Store, Time};
use jiff::{Timestamp, tz::TimeZone};
use measure::{Digest, Uptime};
use rusqlite::params;
use std::collections::BTreeMap;

/// A time that is off by less than this is left alone.
const TOLERANCE_SECONDS: i64 = 120;

/// The clocks that do not jump, at a shot.
#[derive(Clone, Debug, PartialEq)]
pub struct Stamp {
    pub boot: String,
    pub uptime: Uptime,
    pub camera_time: Option<i64>,
}

impl Store {
    pub fn add_stamp(&self, photo: Digest, stamp: &Stamp) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO stamps SELECT id, ?, ?, ? FROM photos WHERE digest = ?";
        self.execute(sql, params![stamp.boot, stamp.uptime, stamp.camera_time, photo])?;
        Ok(())
    }

    pub(crate) fn stamp(&self, photo: Digest) -> Result<Option<Stamp>> {
        let sql = "SELECT boot, uptime, camera_time FROM stamps JOIN photos ON id = photo_id WHERE digest = ?";
        let read = |row: &rusqlite::Row| Ok(Stamp { boot: row.get(0)?, uptime: row.get(1)?, camera_time: row.get(2)? });
        Ok(self.rows(sql, [photo], read)?.pop())
    }

    /// Dates the photos of `boot`, now known to have begun at the Unix time `booted_at`.
    pub fn date_boot(&self, boot: &str, booted_at: i64, zone: &TimeZone) -> Result<()> {
        let sql = "SELECT digest, uptime + ?2 FROM stamps JOIN photos ON id = photo_id WHERE boot = ?1
                   AND (NOT dated OR abs(uptime + ?2 - taken_at) > ?3)";
        let photos = self.rows(sql, params![boot, booted_at, TOLERANCE_SECONDS], |row| row.try_into())?;
        self.retime(photos, zone, true)
    }

    /// Takes the dates from each boot but `present` that has a photo after `time`.
    /// Returns those boots, and when each was thought to have begun.
    pub fn undate_boots_after(&self, time: Timestamp, present: &str, zone: &TimeZone) -> Result<Vec<(String, i64)>> {
        let sql = "SELECT boot, min(taken_at - uptime) FROM photos JOIN stamps ON id = photo_id
                   WHERE dated AND taken_at > ? AND boot != ? GROUP BY boot";
        let latest = time.as_second() + TOLERANCE_SECONDS;
        let boots: Vec<(String, i64)> = self.rows(sql, params![latest, present], |row| row.try_into())?;
        for (boot, _) in &boots {
            let sql = "SELECT digest, taken_at FROM stamps JOIN photos ON id = photo_id WHERE boot = ? AND dated";
            self.retime(self.rows(sql, [boot], |row| row.try_into())?, zone, false)?;
        }
        Ok(boots)
    }

    /// Dates each undated boot by the camera's own clock, if that ran on and puts one of its photos between
    /// their dated neighbours. Returns those boots, and when each began.
    pub fn date_by_camera(&self, zone: &TimeZone) -> Result<BTreeMap<String, i64>> {
        let sql = "WITH shots AS NOT MATERIALIZED (SELECT * FROM photos JOIN stamps ON id = photo_id),
                   guesses AS (
                       SELECT lost.id, lost.boot, lost.uptime,
                              lost.camera_time + next.taken_at - next.camera_time AS time,
                              next.taken_at AS latest,
                              (SELECT taken_at FROM shots WHERE dated AND id < lost.id ORDER BY id DESC LIMIT 1)
                                  AS earliest
                       FROM shots AS lost JOIN shots AS next
                           ON next.id = (SELECT id FROM shots WHERE dated AND id > lost.id ORDER BY id LIMIT 1)
                       WHERE NOT lost.dated)
                   SELECT boot, time - uptime FROM guesses
                   WHERE time < latest AND time > coalesce(earliest, latest - 366 * 86400) ORDER BY id";
        let guesses: Vec<(String, i64)> = self.rows(sql, [], |row| row.try_into())?;
        // A boot's last photo wins, as the camera's clock has had least time to drift or be reset since.
        let boots = BTreeMap::from_iter(guesses);
        for (boot, &booted_at) in &boots {
            self.date_boot(boot, booted_at, zone)?;
        }
        Ok(boots)
    }

    fn retime(&self, corrections: Vec<(Digest, i64)>, zone: &TimeZone, dated: bool) -> Result<()> {
        if corrections.is_empty() {
            return Ok(());
        }
        self.atomically(|| {
            for (digest, unix) in corrections {
                let was: Option<i64> =
                    self.value("SELECT taken_at FROM photos WHERE dated AND digest = ?", [&digest])?;
                let at = Timestamp::from_second(unix).map_err(|error| crate::Error::Refused(error.to_string()))?;
                let old_day = self.revise_photo(digest, Time::new(at, zone, dated), None)?;
                self.refresh_day(old_day)?;
                self.mark_stale(was.map_or(unix, |was| was.min(unix)))?;
            }
            Ok(())
        })
    }
}
