//! Copies one database into another, a page of changes at a time.

use crate::error::require;
use crate::{Checkup, Health, Photo, Picture, Profile, Sighting, Store, StoredNote, Time};
use crate::{Error, Result};
use growth::track::Links;
use measure::Digest;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// About 100 KB once packed: half a minute on the slowest link.
const PAGE_SIGHTINGS: usize = 2000;
const PAGE_RECORDS: u32 = 200;
const MAX_SIGHTINGS: usize = 50_000;

/// A row as it is now. Applying one twice changes nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    Photo(Photo),
    /// A photo's corrected time or tracks, without its outlines.
    Links {
        digest: Digest,
        time: Time,
        links: Option<Links>,
    },
    Note(StoredNote),
    Picture(Picture),
    State {
        key: String,
        json: String,
    },
}

/// The changes after one revision, up to and including another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Page {
    pub after: i64,
    pub upto: i64,
    pub records: Vec<Record>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The unit owns times and tracks, so the hub takes them as they come.
    Unit,
    /// A unit takes back only the facts that it lacks, and tracks them itself.
    Hub,
}

impl Store {
    pub(crate) fn log(&self, kind: &str, key: &str) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO journal (kind, key) VALUES (?, ?)", [kind, key]).map(drop)
    }

    fn photo_keyed(&self, key: &str) -> Result<Option<Photo>> {
        key.parse().map_or(Ok(None), |digest| self.photo(digest))
    }

    pub fn changes_after(&self, revision: i64) -> Result<u32> {
        Ok(self.value("SELECT count(*) FROM journal WHERE revision > ?", [revision])?.unwrap_or(0))
    }

    pub fn page(&self, after: i64) -> Result<Page> {
        self.snapshot(|| {
            let sql = "SELECT revision, kind, key FROM journal WHERE revision > ? ORDER BY revision LIMIT ?";
            let (mut page, mut sightings) = (Page { after, upto: after, records: Vec::new() }, 0);
            for (revision, kind, key) in
                self.rows(sql, (after, PAGE_RECORDS), |row| <(i64, String, String)>::try_from(row))?
            {
                page.records.extend(match kind.as_str() {
                    "photo" => {
                        self.photo_keyed(&key)?.inspect(|photo| sightings += photo.sightings.len()).map(Record::Photo)
                    }
                    "links" => self.photo_keyed(&key)?.map(|Photo { digest, time, links, .. }| Record::Links {
                        digest,
                        time,
                        links,
                    }),
                    "note" => self.note(&key)?.map(Record::Note),
                    "picture" => self.picture(&key)?.map(Record::Picture),
                    _ => self.get_json(&key)?.map(|json| Record::State { key, json }),
                });
                page.upto = revision;
                if sightings >= PAGE_SIGHTINGS {
                    break;
                }
            }
            Ok(page)
        })
    }

    /// Applies all of the records or none. No record can delete or change a stored outline.
    pub fn apply(&self, records: &[Record], origin: Origin) -> Result<()> {
        records.iter().try_for_each(Record::check)?;
        self.atomically(|| {
            let mut days = BTreeSet::new();
            for record in records {
                match (record, origin) {
                    (Record::Photo(photo), Origin::Unit) if self.photo_id(photo.digest)?.is_none() => {
                        self.insert_photo(photo)?;
                        days.insert(photo.time.day());
                    }
                    (Record::Photo(photo), Origin::Hub) if self.photo_id(photo.digest)?.is_none() => {
                        self.insert_photo(&Photo { links: None, ..photo.clone() })?;
                        self.mark_stale(photo.time.unix)?;
                    }
                    (
                        Record::Photo(Photo { digest, time, links, .. }) | Record::Links { digest, time, links },
                        Origin::Unit,
                    ) => {
                        days.extend([self.revise_photo(*digest, *time, links.as_ref())?, time.day()]);
                    }
                    (Record::Photo(Photo { digest, time, .. }), Origin::Hub)
                        if time.dated && self.photo(*digest)?.is_some_and(|own| !own.time.dated) =>
                    {
                        self.revise_photo(*digest, *time, None)?;
                        self.mark_stale(time.unix)?;
                    }
                    (Record::Note(note), _) => self.add_note(note)?,
                    (Record::Picture(picture), Origin::Unit) => self.add_picture(picture)?,
                    (Record::State { key, json }, Origin::Unit) => match key.as_str() {
                        "profile" => self.set(key, &serde_json::from_str::<Profile>(json)?)?,
                        "health" => self.set(key, &serde_json::from_str::<Health>(json)?)?,
                        "checkup" => self.set(key, &serde_json::from_str::<Checkup>(json)?)?,
                        _ => return Err(Error::Refused(format!("a unit cannot set {key:?}"))),
                    },
                    (_, Origin::Hub) => {}
                }
            }
            days.into_iter().try_for_each(|day| self.refresh_day(day))
        })
    }
}

impl Record {
    fn check(&self) -> Result<()> {
        let (time, links) = match self {
            Self::Photo(Photo { name, time, links, sightings, width, height, .. }) => {
                let sound = sightings.len() <= MAX_SIGHTINGS && sightings.iter().all(Sighting::is_plausible);
                require!(sound && name.len() <= 1000 && *width.min(height) > 0, "the photo {name:.100} is malformed");
                (time, links)
            }
            Self::Links { time, links, .. } => (time, links),
            Self::State { key, json } if key == "profile" => {
                return serde_json::from_str::<Profile>(json)?.block.check().map_err(Error::Refused);
            }
            _ => return Ok(()),
        };
        let view = links.as_ref().map(|links| links.view).unwrap_or_default();
        let sound_view = (1e-3..1e3).contains(&view.scale()) && view.dx.hypot(view.dy) < 1e7;
        let sound_time = (-86_400..7_000_000_000).contains(&time.unix) && time.utc_offset.unsigned_abs() < 90_000;
        require!(sound_view && sound_time, "a photo's time or view is malformed");
        Ok(())
    }
}
