//! Reads a season for analysis.

use crate::Result;
use crate::{Store, photos::read_view};
use growth::Note;
use growth::season::{Calibration, PhotoDay, Record, Size};
use measure::{Day, Rect, SeasonId};
use rusqlite::params;
use std::collections::{HashMap, hash_map::Entry};

impl Store {
    /// The season with the most usable photos in these days.
    pub fn main_season(&self, days: std::ops::RangeInclusive<Day>) -> Result<Option<SeasonId>> {
        let sql = "SELECT season FROM photos WHERE day BETWEEN ? AND ? AND season IS NOT NULL AND flaw IS NULL
                   GROUP BY season ORDER BY count(*) DESC LIMIT 1";
        self.value(sql, [days.start(), days.end()])
    }

    /// What was measured in a season up to the day `until`. A calibration from any day applies to all of it.
    pub fn season_record(&self, season: SeasonId, until: Day) -> Result<Record> {
        let sql = "SELECT day, width, height, view_a, view_b, view_dx, view_dy, max(taken_at) FROM photos
                   WHERE season = ? AND day <= ? AND flaw IS NULL GROUP BY day ORDER BY day";
        let days = self.rows(sql, params![season, until], |row| {
            Ok(PhotoDay { day: row.get(0)?, frame: Rect(0.0, 0.0, row.get(1)?, row.get(2)?), view: read_view(row, 3)? })
        })?;
        let mut record = Record { days, ..Record::default() };
        let Some((first, last)) = record.days.first().copied().zip(record.days.last().copied()) else {
            return Ok(record);
        };

        let sql = "SELECT fruit_id, day, x, y, radius_px, width_px, visible, redness, weight, class FROM daily
                   WHERE day BETWEEN ? AND ? AND season = ? ORDER BY day";
        self.rows(sql, params![first.day, last.day, season], |row| {
            let size = Size {
                center: [row.get(2)?, row.get(3)?],
                radius: row.get(4)?,
                width: row.get(5)?,
                visible: row.get(6)?,
                redness: row.get(7)?,
                weight: row.get(8)?,
            };
            record.add(row.get(0)?, row.get(1)?, size, row.get_ref(9)?.as_str()?);
            Ok(())
        })?;

        let mut photos = HashMap::new();
        for note in self.notes()?.into_iter().map(|stored| stored.note) {
            let spot = match &note {
                Note::Caliper { spot, .. } | Note::Scale { spot, .. } => spot,
                Note::Thinning { date } | Note::Pick { date } => {
                    record.removals.push(Day::of(*date));
                    continue;
                }
                _ => continue,
            };
            let photo = match photos.entry(spot.photo) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(self.photo(spot.photo)?),
            };
            let Some((photo, links)) = photo
                .as_ref()
                .and_then(|photo| Some((photo, photo.links.as_ref().filter(|links| links.season == season)?)))
            else {
                continue;
            };
            record.calibrations.extend(match note {
                Note::Caliper { date, diameter_mm, .. } => photo
                    .fruit_at(spot.point)
                    .map(|fruit| Calibration::Caliper { fruit, day: Day::of(date), diameter_mm }),
                Note::Scale { mm_per_px, .. } => Some(Calibration::Plane { mm_per_px: mm_per_px / links.view.scale() }),
                _ => None,
            });
        }
        Ok(record)
    }
}
