//! A photo to its rows in `photos` and `sightings`, and back.

use crate::{Error, Photo, Result, Sighting, Store, Subject, Time};
use growth::track::{Flaw, Links};
use measure::{Day, Digest, FruitId, Quality, Similarity};
use rusqlite::{Row, params};

/// From four columns, of which this is the first.
pub(crate) fn read_view(row: &Row, first: usize) -> rusqlite::Result<Similarity> {
    Ok(Similarity { a: row.get(first)?, b: row.get(first + 1)?, dx: row.get(first + 2)?, dy: row.get(first + 3)? })
}

pub(super) fn read_flaw(name: Option<String>) -> Option<Flaw> {
    Flaw::named(&name?)
}

fn read_sighting(row: &Row) -> rusqlite::Result<Sighting> {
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
}

fn read_photo(row: &Row, sightings: Vec<Sighting>, fruit: Vec<FruitId>) -> rusqlite::Result<Photo> {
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
}

impl Store {
    pub(super) fn photo_by_id(&self, id: i64) -> Result<Photo> {
        let sql = "SELECT fruit_id, class, score, x, y, radius_px, width_px, length_px, visible, colour, outline,
                   radius_error, blush FROM sightings WHERE photo_id = ? ORDER BY position";
        let mut fruit = Vec::new();
        let sightings = self.rows(sql, [id], |row| {
            fruit.extend(row.get::<_, Option<FruitId>>(0)?);
            read_sighting(row)
        })?;
        let sql = "SELECT digest, name, taken_at, utc_offset, dated, width, height, fruit_px, focal_px, brightness,
                   contrast, sharpness, blank, season, flaw, view_a, view_b, view_dx, view_dy FROM photos WHERE id = ?";
        Ok(self.db.prepare_cached(sql)?.query_row([id], |row| read_photo(row, sightings, fruit))?)
    }

    pub(crate) fn insert_photo(&self, photo: &Photo) -> Result<()> {
        let Photo { digest, name, width, height, fruit_px, focal_px, .. } = photo;
        let Time { unix, utc_offset, dated } = photo.time;
        let Quality { brightness, contrast, sharpness, blank } = photo.quality;
        let sql = "INSERT INTO photos (digest, name, taken_at, utc_offset, dated, width, height, fruit_px, focal_px,
                   brightness, contrast, sharpness, blank) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let values = params![
            digest, name, unix, utc_offset, dated, width, height, fruit_px, focal_px, brightness, contrast, sharpness,
            blank
        ];
        self.execute(sql, values)?;
        let id = self.db.last_insert_rowid();
        let links = photo.links.as_ref();
        for (position, sighting) in photo.sightings.iter().enumerate() {
            let fruit = links.and_then(|links| links.fruit.get(position));
            self.insert_sighting(id, position as u32, fruit.copied(), sighting)?;
        }
        self.write_view(id, links)?;
        self.log(Subject::Photo(*digest))
    }

    fn insert_sighting(&self, photo: i64, position: u32, fruit: Option<FruitId>, seen: &Sighting) -> Result<()> {
        let Sighting { class, score, x, y, radius, width, length, visible, shape, radius_error, blush, .. } = seen;
        let [red, green, blue] = seen.colour;
        let colour = u32::from_be_bytes([0, red, green, blue]);
        let values = params![
            photo,
            position,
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
        ];
        self.execute("INSERT INTO sightings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)?;
        Ok(())
    }

    fn write_view(&self, id: i64, links: Option<&Links>) -> Result<()> {
        let season = links.map(|links| links.season);
        let flaw = links.and_then(|links| links.flaw).map(Flaw::name);
        let view = links.map(|links| links.view).unwrap_or_default();
        let sql =
            "UPDATE photos SET season = ?, flaw = ?, view_a = ?, view_b = ?, view_dx = ?, view_dy = ? WHERE id = ?";
        self.execute(sql, params![season, flaw, view.a, view.b, view.dx, view.dy, id])?;
        Ok(())
    }

    /// Rewrites what may change about a stored photo, and returns the day that it had before.
    pub(crate) fn revise_photo(&self, digest: Digest, time: Time, links: Option<&Links>) -> Result<Day> {
        let id = self.photo_id(digest)?.ok_or_else(|| Error::Refused("no such photo".into()))?;
        let old_day = self.value("SELECT day FROM photos WHERE id = ?", [id])?.unwrap_or_default();
        let sql = "UPDATE photos SET taken_at = ?, utc_offset = ?, dated = ? WHERE id = ?";
        self.execute(sql, params![time.unix, time.utc_offset, time.dated, id])?;
        self.write_view(id, links)?;
        let fruit = links.map_or(&[][..], |links| &links.fruit);
        let sql = "UPDATE sightings SET fruit_id = NULL WHERE photo_id = ? AND position >= ?";
        self.execute(sql, params![id, fruit.len() as u32])?;
        for (position, number) in (0u32..).zip(fruit) {
            let sql = "UPDATE sightings SET fruit_id = ? WHERE photo_id = ? AND position = ?";
            self.execute(sql, params![number, id, position])?;
        }
        self.log(Subject::Links(digest))?;
        Ok(old_day)
    }
}
