//! What each file of a folder is and when it was taken, before any is decoded.

use super::dates::{Clues, Dating, ZONE_SLACK, date_all};
use super::listing::Listing;
use super::names::{file_name, suggests_copy};
use crate::daemon::ShotName;
use crate::pipeline::camera_digest;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use measure::Digest;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use store::{Listed, Store, Time};
use vision::Exif;

/// What a database takes for a photo's Unix time: until 2191.
const TRUE_TIMES: std::ops::Range<i64> = 0..7_000_000_000;
const MINUTE: &str = "%Y-%m-%d %H:%M";

/// Why a photo is skipped.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error(transparent)]
    Unreadable(#[from] vision::PhotoError),
    #[error(transparent)]
    Undated(#[from] NoDate),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum NoDate {
    #[error("it has no EXIF date and none in its name; rename it like 2026-08-01_1200.jpg")]
    Unknown,
    #[error(
        "it is held back, as the camera's clock was wrong at {}; mend its EXIF date or rename it like 2026-08-01_1200.jpg",
        .0.strftime(MINUTE)
    )]
    WrongClock(DateTime),
}

impl NoDate {
    pub(super) fn is_wrong_clock(&self) -> bool {
        matches!(self, Self::WrongClock(_))
    }
}

pub(super) struct PhotoFile {
    pub path: PathBuf,
    /// Its path in the folder.
    pub name: String,
    pub digest: Digest,
    pub exif: Exif,
    pub stored_as: Option<Digest>,
    /// The daemon took and stored it, and knows its time better than its file does.
    pub is_from_the_unit: bool,
    pub time: Result<Time, NoDate>,
    pub is_timed_by_camera: bool,
    /// The camera's time, if the name's is used in its place.
    overruled: Option<DateTime>,
}

impl PhotoFile {
    fn read(path: PathBuf, name: String) -> Result<Self, vision::PhotoError> {
        let bytes = vision::read_photo_file(&path)?;
        Ok(Self {
            path,
            name,
            digest: Digest::of(&bytes),
            exif: Exif::read(&bytes),
            stored_as: None,
            is_from_the_unit: false,
            time: Err(NoDate::Unknown),
            is_timed_by_camera: false,
            overruled: None,
        })
    }

    /// Whether its time differs from the stored one by more than a changed time zone explains.
    pub fn is_redated(&self, stored: Time) -> bool {
        let differs = |time: &Time| !stored.dated || (time.unix - stored.unix).abs() > ZONE_SLACK.as_secs();
        let is_redated = self.time.as_ref().is_ok_and(differs);
        if is_redated {
            self.tell_of_conflict();
        }
        is_redated
    }

    pub fn tell_of_conflict(&self) {
        if let (Some(camera), Ok(time)) = (self.overruled, &self.time) {
            let camera = camera.strftime(MINUTE);
            tracing::warn!("{}: its EXIF date, {camera}, conflicts with its name; {} is used", self.name, time.day());
        }
    }

    fn set_time(&mut self, dating: Dating, orchard: Option<&TimeZone>, undated: Option<Timestamp>) {
        let camera_zone = self.exif.offset.map(TimeZone::fixed).or(orchard.cloned()).unwrap_or(TimeZone::UTC);
        let stated = |time: DateTime| {
            let at = camera_zone.to_timestamp(time).ok();
            at.filter(|at| TRUE_TIMES.contains(&at.as_second())).ok_or(NoDate::WrongClock(time))
        };
        // A unit's own names come first: its clock is checked, and a camera's is not.
        let own = ShotName::parse(file_name(&self.name)).filter(|shot| shot.dated);
        let at = match (own, dating) {
            (Some(shot), _) => {
                self.is_timed_by_camera = true;
                Ok(shot.at)
            }
            (None, Dating::Camera(time)) => {
                self.is_timed_by_camera = self.exif.is_time_of_exposure;
                stated(time)
            }
            (None, Dating::Name { time, against }) => {
                self.overruled = against;
                stated(time)
            }
            (None, Dating::WrongClock(time)) => Err(NoDate::WrongClock(time)),
            (None, Dating::Unknown) => undated.ok_or(NoDate::Unknown),
        };
        self.time = at.map(|at| Time::new(at, orchard.unwrap_or(&camera_zone), true));
    }

    /// The name of a photo that a unit took without knowing the time holds only a guess.
    fn clues(&self) -> Clues<'_> {
        let is_guess =
            self.exif.taken.is_some() && ShotName::parse(file_name(&self.name)).is_some_and(|shot| !shot.dated);
        Clues { name: if is_guess { "" } else { &self.name }, camera: self.exif.taken }
    }
}

type Skipped = Vec<(PathBuf, Problem)>;

/// The files in the order to take them in, and those that cannot be read.
pub(super) fn survey(
    listing: &Listing,
    store: &Store,
    stored: &[Listed],
    undated: Option<Timestamp>,
) -> store::Result<(Vec<PhotoFile>, Skipped)> {
    let mut files = Vec::new();
    let mut skipped = Vec::new();
    for path in &listing.photos {
        match PhotoFile::read(path.clone(), listing.name_of(path)) {
            Ok(file) => files.push(file),
            Err(error) => skipped.push((path.clone(), error.into())),
        }
    }
    for file in &mut files {
        let from_the_unit = store.photo_in_file(camera_digest(file.digest, file_name(&file.name)))?;
        file.is_from_the_unit = from_the_unit.is_some();
        file.stored_as = from_the_unit.or(store.photo_in_file(file.digest)?);
    }

    // Photos whose files are gone vouch for their dates, unless a file of that name has come in their place.
    let names: HashSet<&str> = files.iter().map(|file| file_name(&file.name)).collect();
    let gone = stored.iter().filter(|photo| photo.time.dated && !names.contains(file_name(&photo.name)));
    let earlier: Vec<DateTime> = gone.map(|photo| photo.time.zoned().datetime()).collect();
    let datings = date_all(&files.iter().map(PhotoFile::clues).collect::<Vec<_>>(), &earlier);
    let zone = store.profile()?.time_zone.and_then(|name| TimeZone::get(&name).ok());
    for (file, dating) in files.iter_mut().zip(datings) {
        file.set_time(dating, zone.as_ref(), undated);
    }

    // Of files with the same bytes, the one under the stored name, or else with a date and the plainest name.
    let stored_names: HashMap<Digest, &str> = stored.iter().map(|photo| (photo.digest, photo.name.as_str())).collect();
    files.sort_by_cached_key(|file| {
        let is_renamed = file.stored_as.and_then(|digest| stored_names.get(&digest)) != Some(&file.name.as_str());
        (file.digest, file.time.is_err(), is_renamed, suggests_copy(&file.name), file.name.len(), file.name.clone())
    });
    files.dedup_by_key(|file| file.digest);
    files.sort_by_cached_key(|file| {
        let unix = file.time.as_ref().map_or(i64::MAX, |time| time.unix);
        // A likely copy waits for its original, so that it is not analysed in vain.
        (file.stored_as.is_none(), suggests_copy(&file.name), unix, file.name.clone())
    });
    Ok((files, skipped))
}
