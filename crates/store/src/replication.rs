//! Applies another database's changes. None can delete or change a stored outline.

use crate::error::require;
use crate::journal::Subject;
use crate::records::{self, Placing};
use crate::{CHECKUP, Error, HEALTH, Key, PROFILE, Photo, Result, Store};
use measure::Day;
use protocol::Revision;
use protocol::records::{Change, Record, State};
use serde::de::DeserializeOwned;
use std::collections::BTreeSet;

/// A profile is read into a tree, at up to 100 times its size, to pass over what a later unit has added.
const MAX_PROFILE_BYTES: usize = 64 << 10;

const MAX_HEALTH_BYTES: usize = 1 << 20;

/// A change that could not be stored whole. Those before it were, and none after it.
#[derive(Debug, PartialEq)]
pub struct Obstacle {
    pub revision: Revision,
    pub reason: String,
}

impl Store {
    /// On a hub: takes a unit's changes as they come, since the unit owns times and tracks.
    pub fn follow(&self, changes: &[Change]) -> Result<Option<Obstacle>> {
        self.atomically(|| {
            let mut days = BTreeSet::new();
            let mut obstacle = None;
            for change in changes {
                match self.follow_one(change, &mut days) {
                    Err(Error::Refused(reason)) => {
                        obstacle = Some(Obstacle { revision: change.revision, reason });
                        break;
                    }
                    outcome => outcome?,
                }
            }
            self.refresh_days(days)?;
            Ok(obstacle)
        })
    }

    fn follow_one(&self, change: &Change, days: &mut BTreeSet<Day>) -> Result<()> {
        let Placing { digest, time, links } = match change.read()? {
            Record::Photo(record) => {
                let photo = records::read_photo(record)?;
                if self.photo_id(photo.digest)?.is_none() {
                    days.insert(photo.time.day());
                    return self.insert_photo(&photo);
                }
                Placing { digest: photo.digest, time: photo.time, links: photo.links }
            }
            Record::Placing(record) => records::read_placing(record)?,
            Record::Note(json) => return self.add_note(&records::read_note(json)?),
            Record::Picture(record) => return self.add_picture(&records::read_picture(record)?),
            Record::State(state) => return self.follow_state(state),
        };
        let old_day = self.revise_photo(digest, time, links.as_ref())?;
        days.extend([old_day, time.day()]);
        Ok(())
    }

    /// Keeps the JSON as it came, with any fields that only a later hub will read.
    fn follow_state(&self, State { key, json }: &State) -> Result<()> {
        if key == PROFILE.name() {
            require!(json.len() <= MAX_PROFILE_BYTES, "the profile is over 64 KiB");
            let profile = parse(PROFILE, json)?;
            profile.block.check().map_err(|problem| Error::Refused(problem.to_string()))?;
            self.set_json(PROFILE, json)
        } else if key == HEALTH.name() {
            self.follow_health(json)
        } else if key == CHECKUP.name() {
            parse(CHECKUP, json)?;
            self.set_json(CHECKUP, json)
        } else {
            Err(protocol::Error::Unknown.into())
        }
    }

    /// On a hub: takes a unit's health, which may come out of turn.
    pub fn follow_health(&self, json: &str) -> Result<()> {
        require!(json.len() <= MAX_HEALTH_BYTES, "the health is over 1 MiB");
        parse(HEALTH, json)?;
        self.set_json(HEALTH, json)
    }

    /// On a unit: takes back the photos and notes that it lacks, and marks what need not be sent.
    /// What it cannot read stays safe on the hub, and is passed over.
    pub fn merge(&self, changes: &[Change]) -> Result<()> {
        self.atomically(|| {
            let mut days = BTreeSet::new();
            for change in changes {
                match self.merge_one(change, &mut days) {
                    Err(Error::Refused(_)) => {}
                    outcome => outcome?,
                }
            }
            self.refresh_days(days)
        })
    }

    fn merge_one(&self, change: &Change, days: &mut BTreeSet<Day>) -> Result<()> {
        match change.read()? {
            Record::Photo(record) => self.merge_photo(&records::read_photo(record)?, days),
            Record::Note(json) => {
                let stored = records::read_note(json)?;
                self.add_note(&stored)?;
                self.mark_on_hub(Subject::Note(stored.id))
            }
            Record::Placing(_) | Record::Picture(_) | Record::State(_) => Ok(()),
        }
    }

    /// The hub's tracks are kept until tracking again finds others, so that only those are sent.
    fn merge_photo(&self, theirs: &Photo, days: &mut BTreeSet<Day>) -> Result<()> {
        let digest = theirs.digest;
        match self.photo(digest)? {
            None => {
                self.insert_photo(theirs)?;
                days.insert(theirs.time.day());
                self.mark_stale(theirs.time.unix)?;
            }
            Some(own) if theirs.time.dated && !own.time.dated => {
                self.revise_photo(digest, theirs.time, None)?;
                self.mark_stale(theirs.time.unix)?;
            }
            Some(own) if own.time == theirs.time && own.links == theirs.links => {
                self.mark_on_hub(Subject::Links(digest))?;
            }
            Some(_) => self.log(Subject::Links(digest))?,
        }
        self.mark_on_hub(Subject::Photo(digest))
    }

    pub(crate) fn refresh_days(&self, days: BTreeSet<Day>) -> Result<()> {
        days.into_iter().try_for_each(|day| self.refresh_day(day))
    }
}

fn parse<T: DeserializeOwned>(key: Key<T>, json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| Error::Refused(format!("the {} is malformed: {error:.200}", key.name())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::records::tests::sample;

    fn with_days(days: impl IntoIterator<Item = i64>) -> Store {
        let store = Store::in_memory();
        days.into_iter().for_each(|day| store.add_photo(&mut sample(day)).unwrap());
        store
    }

    fn all_changes(store: &Store) -> Vec<Change> {
        store.page(Revision::START).unwrap().changes
    }

    #[test]
    fn no_record_changes_a_stored_outline() {
        let replica = with_days([1]);
        let mut other = sample(1);
        other.sightings.truncate(2);
        let change = Change::new(Revision(1), Record::Photo(records::photo(&other).into()));
        assert_eq!(replica.follow(&[change]).unwrap(), None);
        assert_eq!(replica.photo(other.digest).unwrap().unwrap().sightings, sample(1).sightings);
    }

    #[test]
    fn a_unit_sets_no_state_but_its_own() {
        let replica = Store::in_memory();
        let change = Change::new(Revision(4), Record::State(State { key: "cursor".into(), json: "{}".into() }));
        assert_eq!(replica.follow(&[change]).unwrap().map(|obstacle| obstacle.revision), Some(Revision(4)));
        assert_eq!(replica.get_json("cursor").unwrap(), None);
    }

    #[test]
    fn a_restored_database_has_only_its_own_later_photo_left_to_send() {
        let replica = Store::in_memory();
        replica.follow(&all_changes(&with_days(1..=4))).unwrap();
        let restored = with_days([1, 2, 5]);
        restored.merge(&replica.history(Revision::START).unwrap().changes).unwrap();
        restored.catch_up().unwrap();
        assert_eq!(restored.photo_count().unwrap(), 5);
        assert_eq!(restored.facts_after(Revision::START).unwrap(), 1);

        assert_eq!(replica.follow(&all_changes(&restored)).unwrap(), None);
        let photos = |store: &Store| store.photos().unwrap().collect::<Result<Vec<_>>>().unwrap();
        assert_eq!(photos(&replica), photos(&restored));
    }
}
