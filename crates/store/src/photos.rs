//! Photos, and the ways to look one up.

mod rows;

pub(crate) use rows::read_view;

use crate::{Result, Sighting, Store};
use growth::track::{Flaw, Links};
use jiff::{Timestamp, ZonedDateTime, tz::Offset, tz::TimeZone};
use measure::{Day, Digest, FruitId, Point, Quality, Rect};
use rusqlite::params;
use serde::{Deserialize, Serialize};

/// In a fruit's radii from its centre: a point this near is on it, and one that far is on no long fruit's outline.
const ON_FRUIT: f32 = 1.1;
const LONGEST_FRUIT: f32 = 3.0;

/// When a photo was taken.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Time {
    pub unix: i64,
    pub utc_offset: i32,
    /// False while the time is a guess.
    pub dated: bool,
}

impl Time {
    pub fn new(at: Timestamp, zone: &TimeZone, dated: bool) -> Self {
        Self { unix: at.as_second(), utc_offset: zone.to_offset(at).seconds(), dated }
    }

    pub fn day(&self) -> Day {
        Day::from_number(((self.unix + i64::from(self.utc_offset)) / measure::SECONDS_A_DAY) as i32)
    }

    pub fn zoned(&self) -> ZonedDateTime {
        let zone = TimeZone::fixed(Offset::from_seconds(self.utc_offset).unwrap_or(Offset::UTC));
        self.timestamp().to_zoned_datetime(zone)
    }

    pub fn timestamp(&self) -> Timestamp {
        Timestamp::from_second(self.unix).unwrap_or_default()
    }

    pub fn rfc3339(&self) -> String {
        self.zoned().strftime("%Y-%m-%dT%H:%M:%S%:z").to_string()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Photo {
    pub digest: Digest,
    /// Its file name, or its path in a replayed folder.
    pub name: String,
    pub time: Time,
    pub width: u32,
    pub height: u32,
    pub fruit_px: f32,
    pub focal_px: Option<f32>,
    pub quality: Quality,
    pub sightings: Vec<Sighting>,
    /// None until tracked.
    pub links: Option<Links>,
}

impl Photo {
    pub fn frame(&self) -> Rect {
        Rect(0.0, 0.0, self.width as f32, self.height as f32)
    }

    pub fn flaw(&self) -> Option<Flaw> {
        self.links.as_ref()?.flaw
    }

    /// Each sighting with its fruit's number; nothing for a flawed or undated photo.
    pub fn tracked(&self) -> impl Iterator<Item = (FruitId, &Sighting)> {
        self.links.iter().flat_map(|links| links.fruit.iter().copied()).zip(&self.sightings)
    }

    /// The tracked fruit at a point; of several, the one whose centre is nearest.
    pub fn fruit_at(&self, point: Point) -> Option<FruitId> {
        let offset = |sighting: &Sighting| measure::distance(sighting.center(), point) / sighting.radius;
        let under = self.tracked().filter(|(_, sighting)| {
            offset(sighting) < ON_FRUIT || (offset(sighting) < LONGEST_FRUIT && sighting.outline().contains(point))
        });
        under.min_by(|a, b| offset(a.1).total_cmp(&offset(b.1))).map(|(number, _)| number)
    }
}

impl Store {
    pub(crate) fn photo_id(&self, digest: Digest) -> Result<Option<i64>> {
        self.value("SELECT id FROM photos WHERE digest = ?", [digest])
    }

    /// The file name under which a photo is stored, if it is.
    pub fn photo_name(&self, digest: Digest) -> Result<Option<String>> {
        self.value("SELECT name FROM photos WHERE digest = ?", [digest])
    }

    pub fn photo_count(&self) -> Result<u32> {
        Ok(self.value("SELECT count(*) FROM photos WHERE flaw IS NOT 'copy'", [])?.unwrap_or(0))
    }

    pub fn photo(&self, digest: Digest) -> Result<Option<Photo>> {
        self.photo_id(digest)?.map(|id| self.photo_by_id(id)).transpose()
    }

    /// Every photo but the copies, in the order taken, read one at a time.
    pub fn photos(&self) -> Result<impl Iterator<Item = Result<Photo>>> {
        self.photos_where("flaw IS NOT 'copy' ORDER BY taken_at, name, digest", [])
    }

    /// The latest photo up to `day` that tracking could use.
    pub fn last_usable_photo(&self, day: Day) -> Result<Option<Photo>> {
        self.photos_where(
            "season IS NOT NULL AND flaw IS NULL AND day <= ? ORDER BY day DESC, taken_at DESC LIMIT 1",
            [day],
        )?
        .next()
        .transpose()
    }

    /// The latest photo up to `day` that shows this fruit.
    pub fn last_photo_of(&self, fruit: FruitId, day: Day) -> Result<Option<Photo>> {
        let condition = "day <= ? AND EXISTS (SELECT 1 FROM sightings WHERE photo_id = id AND fruit_id = ?)
                         ORDER BY taken_at DESC LIMIT 1";
        self.photos_where(condition, (day, fruit))?.next().transpose()
    }

    pub fn last_photo(&self) -> Result<Option<Photo>> {
        self.photos_where("1 ORDER BY id DESC LIMIT 1", [])?.next().transpose()
    }

    pub fn latest_dated_time(&self) -> Result<Option<i64>> {
        self.value("SELECT taken_at FROM photos WHERE dated ORDER BY taken_at DESC LIMIT 1", [])
    }

    /// The detector's scale in the first photo of `time`'s day that came before it, at this size, and had fruit.
    pub fn earlier_fruit_px(&self, time: Time, [width, height]: [u32; 2]) -> Result<Option<f32>> {
        let sql = "SELECT fruit_px FROM photos WHERE day = ? AND taken_at < ? AND width = ? AND height = ?
                   AND EXISTS (SELECT 1 FROM sightings WHERE photo_id = id AND position = 2) ORDER BY taken_at LIMIT 1";
        self.value(sql, params![time.day(), time.unix, width, height])
    }

    /// Day and flaw of the last `count` tracked photos up to `day`, latest first.
    pub fn recent_flaws(&self, day: Day, count: u32) -> Result<Vec<(Day, Option<Flaw>)>> {
        let sql = "SELECT day, flaw FROM photos WHERE season IS NOT NULL AND flaw IS NOT 'copy' AND day <= ?
                   ORDER BY day DESC, taken_at DESC LIMIT ?";
        self.rows(sql, params![day, count], |row| Ok((row.get(0)?, rows::read_flaw(row.get(1)?))))
    }

    pub(crate) fn photos_where<P: rusqlite::Params>(
        &self,
        condition: &str,
        parameters: P,
    ) -> Result<impl Iterator<Item = Result<Photo>> + use<'_, P>> {
        let ids = self.rows(&format!("SELECT id FROM photos WHERE {condition}"), parameters, |row| row.get(0))?;
        Ok(ids.into_iter().map(|id| self.photo_by_id(id)))
    }
}
