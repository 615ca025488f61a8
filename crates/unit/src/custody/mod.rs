//! What a card recorded under one enrolment goes only to that one.
//!
//! A card cannot tell a renewed token from another unit's. So it notes when its token changes and goes on recording,
//! and sends nothing until the hub has said whose each earlier token is. If any is another's, everything moves to a
//! folder under `earlier/`, and what is this unit's comes back from there. A power cut may interrupt any step.

mod periods;

use crate::config::Hub;
use crate::folder::{Folder, Result, cannot, file_name, move_files, nir_path};
use crate::progress::{Progress, start_new_stream};
use periods::{End, Period, judge, period_of};
use protocol::{Claim, Owner};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use store::{Key, PictureKind, Store, Subject};

const CUSTODY: Key<Custody> = Key::new("custody");

#[derive(Default, Serialize, Deserialize)]
struct Custody {
    /// Oldest first.
    periods: Vec<Period>,
    /// The hub has said that all in this database is its present token's.
    is_settled: bool,
}

/// Call it before anything is recorded under `hub`'s token.
pub fn note_token(store: &Store, folder: &Folder, hub: &Hub) -> store::Result<()> {
    let mut periods = store.get(CUSTODY)?.unwrap_or_default().periods;
    if periods.last().is_some_and(|last| last.is_under(hub) && last.end.is_none()) {
        return Ok(());
    }
    store.atomically(|| {
        let mut last = periods.pop().map_or_else(|| untracked_period(store), Ok)?;
        let waiting = folder.waiting().iter().map(|file| file_name(file)).collect();
        last.end.get_or_insert(End { revision: store.latest_revision()?, waiting, profile: store.profile()? });
        periods.extend([last, Period::under(hub)]);
        if !Progress::read(store)?.stream.is_well_formed() {
            start_new_stream(store)?;
        }
        store.set(CUSTODY, &Custody { periods, is_settled: false })
    })
}

fn untracked_period(store: &Store) -> store::Result<Period> {
    let progress = Progress::read(store)?;
    let has_uploaded = store.health()?.is_some_and(|health| health.last_upload.is_some());
    let stream = progress.acknowledged_stream().or(has_uploaded.then_some(progress.stream));
    Ok(Period::untracked(stream))
}

pub(crate) fn is_settled(store: &Store) -> store::Result<bool> {
    Ok(store.get(CUSTODY)?.is_some_and(|custody| custody.is_settled))
}

/// Makes all that is in the database the present token's.
pub(crate) fn settle(store: &Store, hub: &Hub) -> store::Result<()> {
    let mut period = Period::under(hub);
    period.stream = Some(Progress::read(store)?.stream);
    store.set(CUSTODY, &Custody { periods: vec![period], is_settled: true })
}

/// A person has said that all in the database is for `hub`'s token, whatever it was recorded under.
pub fn reassign(store: &Store, hub: &Hub) -> store::Result<()> {
    store.atomically(|| {
        start_new_stream(store)?;
        settle(store, hub)
    })
}

/// What to ask the hub of a database.
pub(crate) fn claims(store: &Store) -> store::Result<Vec<Claim>> {
    Ok(store.get(CUSTODY)?.unwrap_or_default().periods.iter().map(Period::claim).collect())
}

/// Photos and notes, and the photos that wait for analysis.
#[derive(Default)]
struct Share {
    facts: Vec<Subject>,
    waiting: Vec<PathBuf>,
    /// Whether a hub knows the card by these, so that it may have sent settings.
    was_accepted: bool,
}

impl Share {
    fn is_empty(&self) -> bool {
        self.facts.is_empty() && self.waiting.is_empty() && !self.was_accepted
    }
}

/// A data folder's contents, parted by whose they are.
pub(crate) struct Division {
    own: Share,
    others: Share,
    others_periods: Vec<Period>,
}

impl Division {
    /// `owners` is the hub's answer to `claims`.
    pub fn of(store: &Store, folder: &Folder, owners: &[Owner], hub: &Hub) -> store::Result<Self> {
        let periods = store.get(CUSTODY)?.unwrap_or_default().periods;
        let verdicts = judge(&periods, owners, hub);
        let is_own = |index: usize| verdicts.get(index) == Some(&true);
        let mut division = Self { own: Share::default(), others: Share::default(), others_periods: Vec::new() };
        for (revision, fact) in store.facts()? {
            let name = if let Subject::Photo(digest) = fact { store.photo_name(digest)? } else { None };
            let period = period_of(&periods, Some(revision), name.as_deref());
            division.share(is_own(period)).facts.push(fact);
        }
        for file in folder.waiting() {
            let period = period_of(&periods, None, Some(&file_name(&file)));
            division.share(is_own(period)).waiting.push(file);
        }
        for (index, period) in periods.into_iter().enumerate() {
            division.share(is_own(index)).was_accepted |= period.stream.is_some();
            if !is_own(index) {
                division.others_periods.push(period);
            }
        }
        Ok(division)
    }

    fn share(&mut self, is_own: bool) -> &mut Share {
        if is_own { &mut self.own } else { &mut self.others }
    }

    pub fn has_others(&self) -> bool {
        !self.others.is_empty()
    }
}

/// The stream changes only with the last step of `set_aside`, so a second try finds the same folder.
fn earlier_folder(store: &Store, folder: &Folder) -> Result<Folder> {
    let name = format!("{:.8}", Progress::read(store)?.stream.as_str());
    Ok(Folder::at(&folder.earlier().join(name)))
}

/// Moves everything to an earlier folder, which it returns, and leaves the database empty for `hub`'s token.
pub(crate) fn set_aside(store: &Store, folder: &Folder, hub: &Hub) -> Result<Folder> {
    let earlier = earlier_folder(store, folder)?;
    earlier.take_copy(store)?;
    folder.move_photos_to(&earlier)?;
    folder.delete_backups()?;
    rustix::fs::syncfs(std::fs::File::open(folder.path()).map_err(cannot("open", folder.path()))?)
        .map_err(|error| cannot("write", earlier.path())(error.into()))?;
    store.atomically(|| {
        store.clear()?;
        crate::keys::forget(store)?;
        start_new_stream(store)?;
        store.set(CUSTODY, &Custody { periods: vec![Period::under(hub)], is_settled: false })
    })?;
    Ok(earlier)
}

/// Moves what is this unit's from an earlier folder and its database into the present ones.
pub(crate) fn reclaim(from: (&Store, &Folder), to: (&Store, &Folder), division: Division) -> Result<()> {
    let (earlier_store, earlier) = from;
    let (store, folder) = to;
    if division.own.is_empty() && division.has_others() {
        return keep_only(earlier_store, &division);
    }
    store.copy_from(earlier_store, &division.own.facts)?;
    if !division.has_others() {
        earlier.move_photos_to(folder)?;
        return std::fs::remove_dir_all(earlier.path()).map_err(cannot("delete", earlier.path()));
    }
    let mut originals = Vec::new();
    let mut pictures = Vec::new();
    for fact in &division.own.facts {
        let Subject::Photo(digest) = *fact else { continue };
        originals.extend(earlier_store.photo_name(digest)?.map(|name| earlier.original(&name)));
        pictures.extend(PictureKind::ALL.map(|kind| earlier.pictures().join(kind.file_name(digest))));
    }
    move_files(with_nir(&originals), &folder.originals())?;
    move_files(pictures, &folder.pictures())?;
    move_files(with_nir(&division.own.waiting), &folder.inbox())?;
    keep_only(earlier_store, &division)
}

fn with_nir(photos: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    photos.iter().flat_map(|photo| [nir_path(photo), photo.clone()])
}

/// Leaves an earlier database as it was for its own enrolment, since it may yet be sent there.
fn keep_only(store: &Store, division: &Division) -> Result<()> {
    let periods = division.others_periods.clone();
    let profile = periods.last().and_then(|last| last.end.as_ref()).map(|end| end.profile.clone());
    Ok(store.atomically(|| {
        store.forget(&division.own.facts)?;
        profile.iter().try_for_each(|profile| store.set(store::PROFILE, profile))?;
        store.remove(store::HEALTH)?;
        store.remove(store::CHECKUP)?;
        store.set(CUSTODY, &Custody { periods, is_settled: false })
    })?)
}

/// A folder that was set aside for another enrolment.
#[derive(Serialize)]
pub struct Kept {
    pub path: PathBuf,
    /// Photos and notes that its hub lacks, and photos not yet analysed.
    pub undelivered: u32,
}

impl Kept {
    pub(crate) fn of(earlier: &Folder) -> Result<Self> {
        let store = earlier.store_as_it_is()?;
        let sent = Progress::read(&store)?.sent;
        let undelivered = store.facts_after(sent)? + earlier.waiting().len() as u32;
        Ok(Self { path: earlier.path().to_owned(), undelivered })
    }
}

impl std::fmt::Display for Kept {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "another unit's data is kept in {}; ", self.path.display())?;
        match self.undelivered {
            0 => write!(formatter, "all of it was delivered"),
            1 => write!(formatter, "1 photo or entry of it is not delivered"),
            count => write!(formatter, "{count} photos or entries of it are not delivered"),
        }
    }
}

/// The folders under `earlier/` that can be read.
pub fn kept(folder: &Folder) -> Vec<Kept> {
    folder.earlier_folders().iter().filter_map(|earlier| Kept::of(earlier).ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use growth::Note;
    use store::StoredNote;

    #[test]
    fn a_power_cut_before_the_database_is_emptied_loses_and_mixes_nothing() {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, _lock) = Folder::claim(scratch.path()).unwrap();
        let store = Store::open(&folder.database()).unwrap();
        let [a, b] = ["a", "b"].map(|token| Hub::new("https://hub.example".parse().unwrap(), token.into()));
        let record = |hub: &Hub, photo: &str| {
            note_token(&store, &folder, hub).unwrap();
            std::fs::write(folder.inbox().join(photo), "a photo").unwrap();
            let note = StoredNote::new(Note::Pick { date: jiff::civil::date(2026, 9, 1) });
            store.add_note(&note).unwrap();
            note
        };
        let of_a = record(&a, "1.jpg");
        let before_the_cut = record(&b, "2.jpg");
        let earlier = earlier_folder(&store, &folder).unwrap();
        earlier.take_copy(&store).unwrap();
        folder.move_photos_to(&earlier).unwrap();
        let after_the_cut = record(&b, "3.jpg");

        assert_eq!(set_aside(&store, &folder, &b).unwrap().path(), earlier.path());
        let earlier_store = earlier.store().unwrap();
        let owners = [Owner::Unknown, Owner::AnotherUnit, Owner::ThisUnit];
        let division = Division::of(&earlier_store, &earlier, &owners, &b).unwrap();
        reclaim((&earlier_store, &earlier), (&store, &folder), division).unwrap();
        assert_eq!(earlier_store.notes().unwrap(), [of_a]);
        assert_eq!(earlier.waiting(), [earlier.inbox().join("1.jpg")]);
        assert_eq!(store.notes().unwrap(), [before_the_cut, after_the_cut]);
        assert_eq!(folder.waiting(), ["2.jpg", "3.jpg"].map(|photo| folder.inbox().join(photo)));
    }
}
