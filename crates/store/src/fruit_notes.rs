//! Notes name a point in a photo, and people a fruit's number. This goes from one to the other.

use crate::error::require;
use crate::{Error, Photo, Result, Store, StoredNote};
use growth::{Correction, Note, Spot};
use measure::{Day, Digest, FruitId, SeasonId};
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

/// The numbers that a note's spots have today.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Named {
    pub fruit: Option<FruitId>,
    /// The one that it is said to be the same as.
    pub other: Option<FruitId>,
}

/// Reads each photo once, however many notes name it.
pub struct FruitNotes<'a> {
    store: &'a Store,
    photos: HashMap<Digest, Option<Photo>>,
    seasons: HashMap<SeasonId, RangeInclusive<Day>>,
}

impl<'a> FruitNotes<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, photos: HashMap::new(), seasons: HashMap::new() }
    }

    fn photo(&mut self, digest: Digest) -> Result<Option<&Photo>> {
        let photo = match self.photos.entry(digest) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(self.store.photo(digest)?),
        };
        Ok(photo.as_ref())
    }

    fn fruit_at(&mut self, spot: &Spot) -> Result<Option<FruitId>> {
        Ok(self.photo(spot.photo)?.and_then(|photo| photo.fruit_at(spot.point)))
    }

    pub fn fruit_of(&mut self, note: &Note) -> Result<Named> {
        let mut named = Named::default();
        if let Some(spot) = note.spot() {
            named.fruit = self.fruit_at(spot)?;
        }
        if let Note::Correction { correction: Correction::SameAs(other), .. } = note {
            named.other = self.fruit_at(other)?;
        }
        Ok(named)
    }

    pub fn season_of(&mut self, spot: &Spot) -> Result<Option<SeasonId>> {
        Ok(self.photo(spot.photo)?.and_then(|photo| Some(photo.links.as_ref()?.season)))
    }

    /// Where `photo` shows the fruit, or else where it was last seen before.
    pub fn spot_of(&self, fruit: FruitId, photo: &Photo) -> Result<Spot> {
        let spot_in = |photo: &Photo| {
            let (_, sighting) = photo.tracked().find(|(number, _)| *number == fruit)?;
            Some(Spot { photo: photo.digest, point: sighting.center() })
        };
        if let Some(spot) = spot_in(photo) {
            return Ok(spot);
        }
        let season = |photo: &Photo| photo.links.as_ref().map(|links| links.season);
        let day = photo.time.day();
        let earlier = self.store.last_photo_of(fruit, day)?.filter(|earlier| season(earlier) == season(photo));
        let spot = earlier.as_ref().and_then(spot_in);
        spot.ok_or_else(|| Error::Refused(format!("no photo of this season up to {day} shows fruit {fruit}")))
    }

    /// Checks a new reading or correction, wherever it was entered.
    pub fn check(&mut self, note: &Note, today: Day) -> Result<()> {
        if let Named { fruit: Some(fruit), other: Some(other) } = self.fruit_of(note)? {
            require!(fruit != other, "name another fruit that fruit {fruit} is the same as");
        }
        let season = note.spot().map(|spot| self.season_of(spot)).transpose()?.flatten();
        let season = season.ok_or_else(|| Error::Refused("that photo is of no season".into()))?;
        if let Entry::Vacant(new) = self.seasons.entry(season) {
            let sql = "SELECT min(day), max(day) FROM photos WHERE season = ? AND flaw IS NULL";
            new.insert(self.store.db.query_row(sql, [season], |row| Ok(row.get(0)?..=row.get(1)?))?);
        }
        Ok(note.check_in_season(self.seasons[&season].clone(), today)?)
    }

    /// The reading that stands for each fruit and day: the one entered last.
    pub fn readings(&mut self) -> Result<BTreeMap<(FruitId, Day), StoredNote>> {
        let mut readings = BTreeMap::new();
        for stored in self.store.notes()? {
            if let Note::Caliper { spot, date, .. } = &stored.note
                && let Some(fruit) = self.fruit_at(spot)?
            {
                readings.insert((fruit, Day::of(*date)), stored);
            }
        }
        Ok(readings)
    }
}
