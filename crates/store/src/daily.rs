//! The `daily` table: one robust size for each fruit and day.

use crate::{Result, Sighting, Store};
use growth::season::{Outlined, Size};
use growth::track::Links;
use measure::{Day, FruitId, Px, SeasonId};
use rusqlite::params;
use std::collections::BTreeMap;

/// One fruit's sightings on one day.
#[derive(Default)]
struct Seen {
    sizes: Vec<Size>,
    /// Of the clearest.
    class: String,
}

fn outlined(seen: &Sighting) -> Outlined {
    Outlined {
        center: seen.center(),
        radius: Px(seen.radius),
        width: Px(seen.width),
        visible: seen.visible,
        colour: seen.colour,
        radius_error: seen.radius_error,
        blush: seen.blush,
    }
}

impl Store {
    pub(crate) fn refresh_day(&self, day: Day) -> Result<()> {
        let mut fruit: BTreeMap<(SeasonId, FruitId), Seen> = BTreeMap::new();
        for photo in self.photos_where("day = ? AND season IS NOT NULL ORDER BY taken_at, name, digest", [day])? {
            let photo = photo?;
            let Some(Links { season, view, .. }) = photo.links else { continue };
            for (number, sighting) in photo.tracked() {
                let seen = fruit.entry((season, number)).or_default();
                if seen.sizes.iter().all(|size| size.visible < sighting.visible) {
                    seen.class.clone_from(&sighting.class);
                }
                seen.sizes.push(Size::of_sighting(view, outlined(sighting)));
            }
        }
        self.execute("DELETE FROM daily WHERE day = ?", [day])?;
        let mut insert = self.db.prepare_cached(
            "INSERT INTO daily (day, season, fruit_id, x, y, radius_px, width_px, visible, redness, blush, weight, class)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )?;
        for ((season, number), Seen { sizes, class }) in fruit {
            let Some(size) = Size::of_day(&sizes) else { continue };
            let Size { center: [x, y], radius, width, visible, redness, blush, weight } = size;
            insert
                .execute(params![day, season, number, x, y, radius, width, visible, redness, blush, weight, class])?;
        }
        Ok(())
    }
}
