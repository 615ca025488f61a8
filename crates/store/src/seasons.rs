//! Reads a season, for `growth` to work out.

use crate::photos::read_view;
use crate::{Photo, Result, Store};
use growth::Spot;
use growth::calendar::{Calendar, Span};
use growth::season::{PhotoDay, Place, Record, Season, Size};
use measure::{Day, Digest, Rect, SeasonId};
use rusqlite::params;
use std::collections::{BTreeSet, HashMap};

impl Store {
    /// The season in progress, as it stood on `day`. None between seasons.
    pub fn season_on(&self, day: Day) -> Result<Option<Season>> {
        let calendar = self.calendar()?;
        calendar.season_of(day).map(|span| self.season_in(&calendar, span, day)).transpose()
    }

    /// A season as it stood on `until`.
    pub fn season(&self, id: SeasonId, until: Day) -> Result<Season> {
        let calendar = self.calendar()?;
        match calendar.span(id) {
            Some(span) => self.season_in(&calendar, span, until),
            None => Ok(Season::new(Record::default(), &self.profile()?.block, until, None)),
        }
    }

    /// The same, for a caller that has the calendar.
    pub fn season_in(&self, calendar: &Calendar, span: Span, until: Day) -> Result<Season> {
        let work_out = |span: Span, until: Day, last_year: Option<&Season>| -> Result<Season> {
            Ok(Season::new(self.season_record(span, until)?, &calendar.plan(span).block, until, last_year))
        };
        let last_year = calendar.year_before(span).map(|earlier| work_out(earlier, Day::MAX, None)).transpose()?;
        work_out(span, until, last_year.as_ref())
    }

    /// What was entered about a season, and what was seen up to `until` or the last caliper reading, if that is later.
    fn season_record(&self, span: Span, until: Day) -> Result<Record> {
        let mut record = self.entered_about(span.id)?;
        let until = record.last_reading_day().map_or(until, |day| day.max(until));

        let sql = "SELECT day, width, height, focal_px, view_a, view_b, view_dx, view_dy, max(taken_at) FROM photos
                   WHERE season = ? AND day <= ? AND flaw IS NULL GROUP BY day ORDER BY day";
        record.days = self.rows(sql, params![span.id, until], |row| {
            let frame = Rect(0.0, 0.0, row.get(1)?, row.get(2)?);
            Ok(PhotoDay { day: row.get(0)?, frame, focal: row.get(3)?, view: read_view(row, 4)? })
        })?;

        let sql = "SELECT fruit_id, day, x, y, radius_px, width_px, visible, redness, blush, weight, class FROM daily
                   WHERE day BETWEEN ? AND ? AND season = ? ORDER BY day";
        self.rows(sql, params![span.first, span.last.min(until), span.id], |row| {
            let size = Size {
                center: [row.get(2)?, row.get(3)?],
                radius: row.get(4)?,
                width: row.get(5)?,
                visible: row.get(6)?,
                redness: row.get(7)?,
                blush: row.get(8)?,
                weight: row.get(9)?,
            };
            record.add(row.get(0)?, row.get(1)?, size, row.get_ref(10)?.as_str()?);
            Ok(())
        })?;
        Ok(record)
    }

    /// A record of the notes alone.
    fn entered_about(&self, season: SeasonId) -> Result<Record> {
        let notes = self.notes()?;
        let named: BTreeSet<Digest> =
            notes.iter().flat_map(|stored| Record::spots(&stored.note)).map(|spot| spot.photo).collect();
        let mut photos: HashMap<Digest, Photo> = HashMap::new();
        for digest in named {
            photos.extend(self.photo(digest)?.map(|photo| (digest, photo)));
        }
        let find = |spot: &Spot| {
            let photo = photos.get(&spot.photo)?;
            let links = photo.links.as_ref().filter(|links| links.season == season && links.flaw.is_none())?;
            Some(Place { fruit: photo.fruit_at(spot.point), view: links.view })
        };
        let mut record = Record::default();
        notes.iter().for_each(|stored| record.enter(stored.id.as_str(), &stored.note, find));
        Ok(record)
    }
}
