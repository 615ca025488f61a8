use crate::Result;
use crate::{Sighting, Store};
use growth::track::{Flaw, Links};
use jiff::{Timestamp, ZonedDateTime, tz::Offset, tz::TimeZone};
use measure::{Day, Digest, FruitId, Point, Quality, Rect, Similarity};
use rusqlite::{Row, params};

/// When a photo was taken.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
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
            offset(sighting) < 1.1 || (offset(sighting) < 3.0 && sighting.outline().contains(point))
        });
        under.min_by(|a, b| offset(a.1).total_cmp(&offset(b.1))).map(|(number, _)| number)
    }
}

pub(crate) fn read_view(row: &Row, first: usize) -> rusqlite::Result<Similarity> {
    Ok(Similarity { a: row.get(first)?, b: row.get(first + 1)?, dx: row.get(first + 2)?, dy: row.get(first + 3)? })
}

fn read_flaw(name: Option<String>) -> Option<Flaw> {
    Flaw::named(&name?)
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
        self.rows(sql, params![day, count], |row| Ok((row.get(0)?, read_flaw(row.get(1)?))))
    }

    pub(crate) fn photos_where<P: rusqlite::Params>(
        &self,
        condition: &str,
        parameters: P,
    ) -> Result<impl Iterator<Item = Result<Photo>> + use<'_, P>> {
        let ids = self.rows(&format!("SELECT id FROM photos WHERE {condition}"), parameters, |row| row.get(0))?;
        Ok(ids.into_iter().map(|id| self.photo_by_id(id)))
    }

    fn photo_by_id(&self, id: i64) -> Result<Photo> {
        let sql = "SELECT fruit_id, class, score, x, y, radius_px, width_px, length_px, visible, colour, outline,
                   radius_error, blush FROM sightings WHERE photo_id = ? ORDER BY position";
        let mut fruit = Vec::new();
        let sightings = self.rows(sql, [id], |row| {
            fruit.extend(row.get::<_, Option<FruitId>>(0)?);
            let [_, red, green, blue] = row.get::<_, u32>(9)?.to_be_bytes();
            Ok(Sighting {
                class: row.get(1)?,
                score: row.get(2)?,
                x: row.get(3)?,
                y: row.get(4)?,
                radius: row.get(5)?,
                width: row.get(6)?,
                length: row.get(7)?,
                visible: row.get(8)?,
                colour: [red, green, blue],
                shape: row.get(10)?,
                radius_error: row.get(11)?,
                blush: row.get(12)?,
            })
        })?;
        let sql =
            "SELECT digest, name, taken_at, utc_offset, dated, width, height, fruit_px, focal_px, brightness, contrast,
                          sharpness, blank, season, flaw, view_a, view_b, view_dx, view_dy FROM photos WHERE id = ?";
        Ok(self.db.prepare_cached(sql)?.query_row([id], |row| {
            let links = match row.get(13)? {
                Some(season) => Some(Links { season, flaw: read_flaw(row.get(14)?), view: read_view(row, 15)?, fruit }),
                None => None,
            };
            Ok(Photo {
                digest: row.get(0)?,
                name: row.get(1)?,
                time: Time { unix: row.get(2)?, utc_offset: row.get(3)?, dated: row.get(4)? },
                width: row.get(5)?,
                height: row.get(6)?,
                fruit_px: row.get(7)?,
                focal_px: row.get(8)?,
                quality: Quality {
                    brightness: row.get(9)?,
                    contrast: row.get(10)?,
                    sharpness: row.get(11)?,
                    blank: row.get(12)?,
                },
                sightings,
                links,
            })
        })?)
    }

    pub(crate) fn insert_photo(&self, photo: &Photo) -> Result<()> {
        let (Photo { digest, name, time, width, height, fruit_px, focal_px, quality, .. }, links) =
            (photo, photo.links.as_ref());
        let sql = "INSERT INTO photos (digest, name, taken_at, utc_offset, dated, width, height, fruit_px, focal_px,
                   brightness, contrast, sharpness, blank)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        self.execute(
            sql,
            params![
                digest,
                name,
                time.unix,
                time.utc_offset,
                time.dated,
                width,
                height,
                fruit_px,
                focal_px,
                quality.brightness,
                quality.contrast,
                quality.sharpness,
                quality.blank
            ],
        )?;
        let id = self.db.last_insert_rowid();
        let mut insert =
            self.db.prepare_cached("INSERT INTO sightings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        for (
            position,
            Sighting {
                class,
                score,
                x,
                y,
                radius,
                width,
                length,
                visible,
                colour: [red, green, blue],
                shape,
                radius_error,
                blush,
            },
        ) in photo.sightings.iter().enumerate()
        {
            let (fruit, colour) =
                (links.and_then(|links| links.fruit.get(position)), u32::from_be_bytes([0, *red, *green, *blue]));
            insert.execute(params![
                id,
                position as u32,
                fruit,
                class,
                score,
                x,
                y,
                radius,
                width,
                length,
                visible,
                colour,
                shape,
                radius_error,
                blush
            ])?;
        }
        self.write_view(id, links)?;
        self.log(crate::Subject::Photo(*digest))
    }

    fn write_view(&self, id: i64, links: Option<&Links>) -> Result<()> {
        let (view, flaw) = (links.map(|links| links.view).unwrap_or_default(), links.and_then(|links| links.flaw));
        let sql =
            "UPDATE photos SET season = ?, flaw = ?, view_a = ?, view_b = ?, view_dx = ?, view_dy = ? WHERE id = ?";
        self.execute(
            sql,
            params![links.map(|links| links.season), flaw.map(Flaw::name), view.a, view.b, view.dx, view.dy, id],
        )
        .map(drop)
    }

    /// Rewrites what may change about a stored photo, and returns the day that it had before.
    pub(crate) fn revise_photo(&self, digest: Digest, time: Time, links: Option<&Links>) -> Result<Day> {
        let id = self.photo_id(digest)?.ok_or_else(|| crate::Error::Refused("no such photo".into()))?;
        let old_day = self.value("SELECT day FROM photos WHERE id = ?", [id])?.unwrap_or_default();
        self.execute(
            "UPDATE photos SET taken_at = ?, utc_offset = ?, dated = ? WHERE id = ?",
            params![time.unix, time.utc_offset, time.dated, id],
        )?;
        self.write_view(id, links)?;
        let fruit = links.map_or(&[][..], |links| &links.fruit);
        self.execute(
            "UPDATE sightings SET fruit_id = NULL WHERE photo_id = ? AND position >= ?",
            params![id, fruit.len() as u32],
        )?;
        let mut update =
            self.db.prepare_cached("UPDATE sightings SET fruit_id = ? WHERE photo_id = ? AND position = ?")?;
        for (number, position) in fruit.iter().zip(0u32..) {
            update.execute(params![number, id, position])?;
        }
        self.log(crate::Subject::Links(digest))?;
        Ok(old_day)
    }
}
