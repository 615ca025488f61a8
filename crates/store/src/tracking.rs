//! Keeps the derived columns and tables in step with the facts.

use crate::Result;
use crate::{Photo, Store};
use growth::Note;
use growth::track::{Links, Method, Tracker};
use measure::{Day, FruitId, SeasonId};
use rusqlite::params;
use std::collections::BTreeSet;

const METHOD: crate::Key<Method> = crate::Key::new("tracker");
/// Photos from this Unix time on need tracking again.
const STALE_FROM: crate::Key<i64> = crate::Key::new("stale_from");

impl Store {
    /// Stores a photo and tracks it. One that is older than the latest waits for `catch_up`.
    pub fn add_photo(&self, photo: &mut Photo) -> Result<()> {
        photo.sightings.retain(crate::Sighting::is_plausible);
        self.atomically(|| {
            if photo.time.dated {
                let sql =
                    "SELECT 1 FROM photos WHERE dated AND taken_at >= ?1 AND (taken_at, name, digest) > (?1, ?2, ?3)";
                let is_late = self.value::<bool>(sql, params![photo.time.unix, photo.name, photo.digest])?.is_some();
                match self.saved_tracker()?.filter(|_| !is_late) {
                    Some(mut tracker) => {
                        photo.links = Some(step(&mut tracker, photo, &self.moves()?));
                        self.save_tracker(&tracker)?;
                    }
                    None => self.mark_stale(photo.time.unix)?,
                }
            }
            self.insert_photo(photo)?;
            if photo.links.is_some() { self.refresh_day(photo.time.day()) } else { Ok(()) }
        })
    }

    /// None if the tracks are stale.
    fn saved_tracker(&self) -> Result<Option<Tracker>> {
        Ok(match self.value::<Vec<u8>>("SELECT state FROM tracker", [])? {
            _ if self.get::<i64>(STALE_FROM)?.is_some() => None,
            Some(state) => postcard::from_bytes(&state).ok(),
            None if self.latest_dated_time()?.is_none() => {
                Some(Tracker::new(self.method()?, SeasonId::FIRST, FruitId::FIRST))
            }
            None => None,
        })
    }

    fn save_tracker(&self, tracker: &Tracker) -> Result<()> {
        let state = postcard::to_stdvec(tracker).map_err(std::io::Error::other)?;
        self.execute("INSERT OR REPLACE INTO tracker VALUES (1, ?)", [state])?;
        Ok(())
    }

    fn method(&self) -> Result<Method> {
        Ok(self.get(METHOD)?.unwrap_or_default())
    }

    pub fn use_tracker(&self, method: Method) -> Result<()> {
        if self.method()? == method {
            return Ok(());
        }
        self.atomically(|| self.set(METHOD, &method).and_then(|()| self.mark_stale(i64::MIN)))
    }

    pub fn mark_stale(&self, from: i64) -> Result<()> {
        self.set(STALE_FROM, &self.get::<i64>(STALE_FROM)?.map_or(from, |earlier| earlier.min(from)))
    }

    /// Tracks again from the start of the first season that has changed, if any has.
    pub fn catch_up(&self) -> Result<()> {
        if self.get::<i64>(STALE_FROM)?.is_none() {
            return Ok(());
        }
        self.atomically(|| {
            let Some(from) = self.get::<i64>(STALE_FROM)? else { return Ok(()) };
            let season: Option<SeasonId> = self.value(
                "SELECT season FROM photos WHERE taken_at < ? AND season IS NOT NULL ORDER BY taken_at DESC LIMIT 1",
                [from],
            )?;
            let start: Option<i64> = self.value("SELECT min(taken_at) FROM photos WHERE season = ?", [season])?;
            let last_fruit: Option<FruitId> =
                self.value("SELECT max(fruit_id) FROM daily WHERE season < ?", [season])?;
            let mut tracker = Tracker::new(
                self.method()?,
                season.unwrap_or(SeasonId::FIRST),
                last_fruit.map_or(FruitId::FIRST, FruitId::next),
            );
            let (moves, mut changed_days) = (self.moves()?, BTreeSet::new());
            for photo in self
                .photos_where("dated AND taken_at >= ? ORDER BY taken_at, name, digest", [start.unwrap_or(i64::MIN)])?
            {
                let photo = photo?;
                let links = step(&mut tracker, &photo, &moves);
                if photo.links.as_ref() != Some(&links) {
                    changed_days.insert(self.revise_photo(photo.digest, photo.time, Some(&links))?);
                }
            }
            changed_days.into_iter().try_for_each(|day| self.refresh_day(day))?;
            self.save_tracker(&tracker)?;
            self.remove(STALE_FROM)
        })
    }

    fn moves(&self) -> Result<Vec<Day>> {
        let day = |note: Note| if let Note::Moved { date } = note { Some(Day::of(date)) } else { None };
        Ok(self.notes()?.into_iter().filter_map(|stored| day(stored.note)).collect())
    }
}

fn step(tracker: &mut Tracker, photo: &Photo, moves: &[Day]) -> Links {
    let in_days = |seconds: i64| seconds as f64 / 86_400.0;
    let moved = moves
        .iter()
        .filter(|&&day| day <= photo.time.day())
        .max()
        .map(|&day| f64::from(day.number()) - in_days(photo.time.utc_offset.into()));
    let sightings: Vec<_> = photo.sightings.iter().map(crate::Sighting::for_tracking).collect();
    tracker.step(in_days(photo.time.unix), photo.quality, &sightings, moved)
}
