//! The `daily` table: one robust size for each fruit and day.

use crate::{Result, Store};
use growth::season::Size;
use growth::track::Links;
use measure::{Day, FruitId, SeasonId};
use rusqlite::params;
use std::collections::BTreeMap;

impl Store {
    pub(crate) fn refresh_day(&self, day: Day) -> Result<()> {
        let mut sizes: BTreeMap<(SeasonId, FruitId), (Vec<Size>, String)> = BTreeMap::new();
        for photo in self.photos_where("day = ? AND season IS NOT NULL ORDER BY taken_at, name, digest", [day])? {
            let photo = photo?;
            let Some(Links { season, view, .. }) = photo.links else { continue };
            for (fruit, seen) in photo.tracked() {
                let (sizes, class) = sizes.entry((season, fruit)).or_default();
                if sizes.iter().all(|size| size.visible < seen.visible) {
                    class.clone_from(&seen.class);
                }
                sizes.push(Size::of_sighting(view, seen.center(), seen.radius, seen.width, seen.visible, seen.colour));
            }
        }
        self.execute("DELETE FROM daily WHERE day = ?", [day])?;
        let mut insert = self.db.prepare_cached("INSERT INTO daily VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        for ((season, fruit), (sightings, class)) in sizes {
            let Size { center: [x, y], radius, width, visible, redness, weight } = Size::of_day(&sightings);
            insert.execute(params![day, season, fruit, x, y, radius, width, visible, redness, weight, class])?;
        }
        Ok(())
    }
}
