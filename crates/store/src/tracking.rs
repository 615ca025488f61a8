//! Keeps the derived columns and tables in step with the facts.

use crate::{Key, Photo, Result, Sighting, Store, Time};
use growth::Note;
use growth::track::{Flaw, Links, Method, Observation, Step, Tracker};
use measure::{Day, Digest, SECONDS_A_DAY};
use rusqlite::params;
use std::collections::{BTreeSet, HashMap};

const METHOD: Key<Method> = Key::new("tracker");
/// Photos from this Unix time on need tracking again.
const STALE_FROM: Key<i64> = Key::new("stale_from");
/// Set by a migration.
const OLDER_RULES: Key<bool> = Key::new("tracked_by_older_rules");
/// A late photo costs this long a stretch of photos tracked again, and a year costs about a megabyte.
const CHECKPOINT_SECONDS: i64 = 10 * SECONDS_A_DAY;
/// The photos that a tracker is shown.
const TRACKABLE: &str = "dated AND flaw IS NOT 'copy'";

impl Store {
    /// Stores a photo and tracks it. One that is older than the latest waits for `catch_up`.
    pub fn add_photo(&self, photo: &mut Photo) -> Result<()> {
        photo.sightings.retain(Sighting::is_plausible);
        // A photo that no hub would take would hold up all that follows it.
        photo.sightings.truncate(protocol::records::MAX_SIGHTINGS);
        self.atomically(|| {
            if photo.time.dated {
                match self.tracker_ready_for(photo)? {
                    Some(tracker) => photo.links = Some(self.track_next(tracker, photo)?),
                    None => self.mark_stale(photo.time.unix)?,
                }
            }
            self.insert_photo(photo)?;
            if photo.links.is_some() { self.refresh_day(photo.time.day()) } else { Ok(()) }
        })
    }

    /// None if the tracks are stale, or the photo is late.
    fn tracker_ready_for(&self, photo: &Photo) -> Result<Option<Tracker>> {
        let sql = "SELECT 1 FROM photos WHERE dated AND taken_at >= ?1 AND (taken_at, name, digest) > (?1, ?2, ?3)";
        let is_late = self.value::<bool>(sql, params![photo.time.unix, photo.name, photo.digest])?.is_some();
        if is_late || self.get(STALE_FROM)?.is_some() {
            return Ok(None);
        }
        Ok(match self.value::<Vec<u8>>("SELECT state FROM tracker", [])? {
            Some(state) => postcard::from_bytes(&state).ok(),
            None if self.latest_dated_time()?.is_none() => Some(Tracker::new(self.method()?)),
            None => None,
        })
    }

    fn track_next(&self, mut tracker: Tracker, photo: &Photo) -> Result<Links> {
        let Step { links, revised } = self.step(&mut tracker, photo, &self.moves()?)?;
        let mut changed_days = BTreeSet::new();
        for (digest, links) in revised {
            if let Some(earlier) = self.photo(digest)? {
                changed_days.insert(self.revise_photo(digest, earlier.time, Some(&links))?);
            }
        }
        self.finish_tracking(&tracker, changed_days)?;
        Ok(links)
    }

    fn step(&self, tracker: &mut Tracker, photo: &Photo, moves: &[Day]) -> Result<Step> {
        let observation = Observation {
            photo: photo.digest,
            taken: photo.time.timestamp(),
            day: photo.time.day(),
            frame: photo.frame(),
            quality: photo.quality,
            sightings: photo.sightings.iter().map(Sighting::for_tracking).collect(),
        };
        let last_checkpoint: Option<i64> = self.value("SELECT max(before) FROM checkpoints", [])?;
        let is_due = last_checkpoint.is_none_or(|last| photo.time.unix - last >= CHECKPOINT_SECONDS);
        if is_due && tracker.is_settled_before(observation.taken) {
            self.execute("INSERT INTO checkpoints VALUES (?, ?)", params![photo.time.unix, packed(tracker)?])?;
        }
        Ok(tracker.step(&observation, moves))
    }

    fn finish_tracking(&self, tracker: &Tracker, changed_days: BTreeSet<Day>) -> Result<()> {
        for day in changed_days {
            self.refresh_day(day)?;
        }
        self.execute("INSERT OR REPLACE INTO tracker VALUES (1, ?)", [packed(tracker)?])?;
        Ok(())
    }

    fn method(&self) -> Result<Method> {
        Ok(self.get(METHOD)?.unwrap_or_default())
    }

    pub fn use_tracker(&self, method: Method) -> Result<()> {
        if self.method()? == method {
            return Ok(());
        }
        self.atomically(|| {
            self.set(METHOD, &method)?;
            self.mark_stale(i64::MIN)
        })
    }

    /// The photos from this Unix time on are tracked again at the next `catch_up`.
    pub fn mark_stale(&self, from: i64) -> Result<()> {
        self.set(STALE_FROM, &self.get(STALE_FROM)?.map_or(from, |earlier| earlier.min(from)))
    }

    /// Gives a photo another time, or takes its time away.
    pub fn retime_photo(&self, photo: &Photo, time: Time) -> Result<()> {
        self.atomically(|| {
            let old_day = self.revise_photo(photo.digest, time, None)?;
            self.refresh_day(old_day)?;
            self.mark_stale(photo.time.unix.min(time.unix))
        })
    }

    /// Leaves a photo out from now on, since its original has come.
    pub fn mark_as_copy(&self, copy: &Photo) -> Result<()> {
        let season = copy.links.as_ref().map(|links| links.season).unwrap_or_default();
        self.atomically(|| {
            let day = self.revise_photo(copy.digest, copy.time, Some(&Links::left_out(season, Flaw::Copy)))?;
            self.refresh_day(day)?;
            self.mark_stale(copy.time.unix)
        })
    }

    /// For a replica, which otherwise takes its tracks from the unit: that unit may never call again.
    pub fn catch_up_with_new_rules(&self) -> Result<()> {
        if self.get(OLDER_RULES)?.is_some() { self.catch_up() } else { Ok(()) }
    }

    /// Tracks again what has changed, if anything has.
    pub fn catch_up(&self) -> Result<()> {
        if self.get(STALE_FROM)?.is_none() {
            return Ok(());
        }
        self.atomically(|| {
            // Another process may have done it while this one waited for the lock.
            let Some(from) = self.get(STALE_FROM)? else { return Ok(()) };
            self.track_again(from)?;
            self.remove(OLDER_RULES)?;
            self.remove(STALE_FROM)
        })
    }

    fn track_again(&self, from: i64) -> Result<()> {
        let (start, mut tracker) = self.rewind(from)?;
        let moves = self.moves()?;
        let mut stored = Vec::new();
        let mut verdicts: HashMap<Digest, Links> = HashMap::new();
        for photo in
            self.photos_where(&format!("{TRACKABLE} AND taken_at >= ? ORDER BY taken_at, name, digest"), [start])?
        {
            let photo = photo?;
            let Step { links, revised } = self.step(&mut tracker, &photo, &moves)?;
            verdicts.extend(revised);
            verdicts.insert(photo.digest, links);
            stored.push((photo.digest, photo.time, photo.links));
        }
        // Only what has changed is written, and so uploaded.
        let write_all = self.get(OLDER_RULES)?.is_some();
        let mut changed_days = BTreeSet::new();
        for (digest, time, old_links) in stored {
            let links = verdicts.get(&digest);
            if write_all || links != old_links.as_ref() {
                changed_days.insert(self.revise_photo(digest, time, links)?);
            }
        }
        self.finish_tracking(&tracker, changed_days)
    }

    /// The latest tracker that has seen no photo from this time on, and the time from which it goes on.
    fn rewind(&self, to: i64) -> Result<(i64, Tracker)> {
        self.execute("DELETE FROM checkpoints WHERE before > ?", [to])?;
        let sql = "SELECT before, state FROM checkpoints ORDER BY before DESC LIMIT 1";
        let latest = self.rows(sql, [], |row| <(i64, Vec<u8>)>::try_from(row))?.pop();
        if let Some((before, state)) = latest
            && let Ok(tracker) = postcard::from_bytes(&state)
        {
            return Ok((before, tracker));
        }
        self.execute("DELETE FROM checkpoints", [])?;
        Ok((i64::MIN, Tracker::new(self.method()?)))
    }

    fn moves(&self) -> Result<Vec<Day>> {
        let day = |note: Note| if let Note::Moved { date } = note { Some(Day::of(date)) } else { None };
        Ok(self.notes()?.into_iter().filter_map(|stored| day(stored.note)).collect())
    }
}

fn packed(tracker: &Tracker) -> Result<Vec<u8>> {
    Ok(postcard::to_stdvec(tracker).map_err(std::io::Error::other)?)
}
