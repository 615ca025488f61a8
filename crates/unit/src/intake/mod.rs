//! Takes in a folder of photos as people keep them: with copies, other formats and a camera's wrong dates among them.

mod copies;
mod dates;
mod listing;
mod names;
mod survey;

pub use listing::{Listing, PassedOver};
pub use survey::Problem;

use crate::folder::Folder;
use crate::pipeline::{Pipeline, Result, Shot, with_nir};
use copies::Picture;
use growth::Note;
use jiff::Timestamp;
use listing::Unused;
use measure::Digest;
use names::file_name;
use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use store::{Appearance, Listed, Store, StoredNote, Time};
use survey::{PhotoFile, survey};
use vision::{Fingerprint, Photo};

/// A reduced copy's sides are rounded, so its aspect may differ by this share.
const SAME_ASPECT: f32 = 0.02;
/// Saving a photo again changes its brightness by less than this many grey levels, and its contrast.
const SAME_BRIGHTNESS: f32 = 0.1;
const SAME_CONTRAST: f32 = 1.5;

#[derive(Default)]
pub struct Outcome {
    pub added: Vec<Digest>,
    /// Photos that could not be used. None of them stops the rest.
    pub skipped: Vec<(PathBuf, Problem)>,
    pub passed_over: PassedOver,
}

pub struct Intake<'a> {
    pipeline: &'a Pipeline,
    folder: &'a Folder,
    store: &'a Store,
    /// The name of the folder that is taken in.
    source: String,
    /// The stored photos whose look is known.
    pictures: BTreeMap<Digest, Picture>,
    /// The stored photos that the folder has no file for, and whether it has one for any.
    missing: Vec<Listed>,
    is_known_folder: bool,
    outcome: Outcome,
}

impl<'a> Intake<'a> {
    pub fn new(pipeline: &'a Pipeline, folder: &'a Folder, store: &'a Store) -> Self {
        Self {
            pipeline,
            folder,
            store,
            source: String::new(),
            pictures: BTreeMap::new(),
            missing: Vec::new(),
            is_known_folder: false,
            outcome: Outcome::default(),
        }
    }

    /// Adds the photos that are new, in the order taken. One without a date is skipped, unless `undated` gives it one.
    /// `on_file` is called as each file is done.
    pub fn run(mut self, listing: Listing, undated: Option<Timestamp>, on_file: impl Fn()) -> Result<Outcome> {
        let stored = self.store.list_photos()?;
        let (files, skipped) = survey(&listing, self.store, &stored, undated)?;
        let source = listing.folder.canonicalize().unwrap_or(listing.folder);
        self.source = source.file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.outcome = Outcome { added: Vec::new(), skipped, passed_over: listing.passed_over };
        self.take_stock(stored, &files);
        for file in &files {
            self.take(file)?;
            on_file();
        }
        self.store.catch_up()?;
        Ok(self.outcome)
    }

    fn take_stock(&mut self, stored: Vec<Listed>, files: &[PhotoFile]) {
        let present: HashSet<Digest> = files.iter().filter_map(|file| file.stored_as).collect();
        self.is_known_folder = !present.is_empty();
        for photo in stored {
            self.pictures.extend(picture_of(&photo).map(|picture| (photo.digest, picture)));
            if !present.contains(&photo.digest) {
                self.missing.push(photo);
            }
        }
    }

    fn take(&mut self, file: &PhotoFile) -> Result<()> {
        if let Some(digest) = file.stored_as {
            return self.take_again(file, digest);
        }
        let Some((photo, picture)) = self.open(file)? else { return Ok(()) };
        if let Some(time) = picture.time
            && let Some(digest) = self.mended(&photo, &picture)?
        {
            return self.mend(digest, file, time, picture);
        }
        let twin = self.twin_of(&picture);
        let is_copy = twin.is_some_and(|twin| self.is_copy_of(&picture, twin));
        match &file.time {
            _ if is_copy => self.outcome.passed_over.add(Unused::Copy, file.name.clone()),
            Ok(time) => self.add(file, *time, photo, picture, twin)?,
            Err(problem) => self.outcome.skipped.push((file.path.clone(), problem.clone().into())),
        }
        Ok(())
    }

    /// A stored photo may have moved, or been given a date. One that an earlier release stored has no look yet.
    fn take_again(&mut self, file: &PhotoFile, digest: Digest) -> Result<()> {
        let Some(stored) = self.store.photo(digest)? else { return Ok(()) };
        if stored.flaw() == Some(growth::track::Flaw::Copy) {
            self.outcome.passed_over.add(Unused::Copy, file.name.clone());
            return Ok(());
        }
        if file.is_from_the_unit {
            return Ok(());
        }
        if stored.name != file.name && !self.store.is_name_taken(&file.name, digest)? {
            self.store.rename_photo(digest, &file.name)?;
        }
        if !self.pictures.contains_key(&digest)
            && let Some((_, picture)) = self.open(file)?
        {
            let twin = self.twin_of(&picture);
            if let Some(original) = twin.filter(|&twin| self.is_copy_of(&picture, twin)) {
                return self.replace(digest, original);
            }
            self.remember(digest, picture)?;
            if let Some(copy) = twin {
                self.replace(copy, digest)?;
            }
        }
        let time = match &file.time {
            Ok(time) if file.is_redated(stored.time) => *time,
            Err(problem) if problem.is_wrong_clock() => {
                self.outcome.skipped.push((file.path.clone(), problem.clone().into()));
                Time { dated: false, ..stored.time }
            }
            _ => stored.time,
        };
        if time != stored.time {
            self.store.retime_photo(&stored, time)?;
            self.pictures.entry(digest).and_modify(|picture| picture.time = time.dated.then_some(time));
        }
        Ok(())
    }

    /// None for a file that cannot be decoded, which is then skipped.
    fn open(&mut self, file: &PhotoFile) -> Result<Option<(Photo, Picture)>> {
        let photo = match vision::read_photo_file(&file.path).and_then(|bytes| Photo::decode(&bytes)) {
            Ok(photo) => photo,
            Err(error) => {
                self.outcome.skipped.push((file.path.clone(), Problem::Unreadable(error)));
                return Ok(None);
            }
        };
        let picture = Picture {
            name: file.name.clone(),
            size: photo.pixels.dimensions().into(),
            time: file.time.as_ref().ok().copied(),
            is_timed_by_camera: file.is_timed_by_camera,
            is_edited: file.exif.is_edited,
            look: photo.fingerprint()?,
        };
        Ok(Some((photo, picture)))
    }

    /// The stored photo that this one is with other EXIF: it looks the same, and its own file is gone.
    fn mended(&self, photo: &Photo, picture: &Picture) -> Result<Option<Digest>> {
        for stored in self.missing.iter().filter(|stored| stored.size == picture.size) {
            let is_same_name = file_name(&stored.name) == file_name(&picture.name);
            let is_same = match self.pictures.get(&stored.digest) {
                Some(known) => (is_same_name || self.is_known_folder) && known.look.is_same(&picture.look),
                None => is_same_name && self.is_lit_alike(stored.digest, photo)?,
            };
            if is_same {
                return Ok(Some(stored.digest));
            }
        }
        Ok(None)
    }

    fn is_lit_alike(&self, stored: Digest, photo: &Photo) -> Result<bool> {
        let quality = photo.quality();
        Ok(self.store.photo(stored)?.is_some_and(|stored| {
            (stored.quality.brightness - quality.brightness).abs() < SAME_BRIGHTNESS
                && (stored.quality.contrast - quality.contrast).abs() < SAME_CONTRAST
        }))
    }

    fn mend(&mut self, digest: Digest, file: &PhotoFile, time: Time, picture: Picture) -> Result<()> {
        self.missing.retain(|stored| stored.digest != digest);
        let store = self.store;
        store.transaction(|| {
            store.add_alias(file.digest, digest)?;
            store.rename_photo(digest, &self.free_name(file, time, digest)?)?;
            if let Some(stored) = store.photo(digest)?.filter(|stored| stored.time != time) {
                tracing::info!("{}: now dated {}", file.name, time.rfc3339());
                store.retime_photo(&stored, time)?;
            }
            self.remember(digest, picture)
        })
    }

    /// The best stored picture of the same photo.
    fn twin_of(&self, picture: &Picture) -> Option<Digest> {
        let twins = self.pictures.iter().filter(|(_, stored)| stored.is_same_photo(picture));
        twins.max_by_key(|(_, stored)| stored.originality()).map(|(&digest, _)| digest)
    }

    fn is_copy_of(&self, picture: &Picture, twin: Digest) -> bool {
        let original = &self.pictures[&twin];
        // Without a date, a full-size file is dropped in silence only beside its original.
        let is_alone = picture.time.is_none()
            && picture.size == original.size
            && self.missing.iter().any(|stored| stored.digest == twin);
        picture.originality() <= original.originality() && !is_alone
    }

    fn add(
        &mut self,
        file: &PhotoFile,
        time: Time,
        photo: Photo,
        picture: Picture,
        copy: Option<Digest>,
    ) -> Result<()> {
        file.tell_of_conflict();
        let name = self.free_name(file, time, copy.unwrap_or(file.digest))?;
        let shot = Shot { digest: file.digest, name, time, stamp: None, focal_share: file.exif.focal_share };
        let photo = with_nir(&self.pipeline.model, photo, &file.path);
        self.pipeline.add(self.folder, self.store, shot, &photo)?;
        self.outcome.added.push(file.digest);
        // If the power fails here, the next run finds a stored photo without a look, and does the rest.
        let store = self.store;
        store.transaction(|| {
            self.remember(file.digest, picture)?;
            copy.map_or(Ok(()), |copy| self.replace(copy, file.digest))
        })
    }

    /// The file's path, with its folder's name or its day before it if another photo has that name already.
    fn free_name(&self, file: &PhotoFile, time: Time, except: Digest) -> Result<String> {
        for name in [file.name.clone(), format!("{}/{}", self.source, file.name)] {
            if !self.store.is_name_taken(&name, except)? {
                return Ok(name);
            }
        }
        Ok(format!("{}/{}", time.day(), file.name))
    }

    fn remember(&mut self, digest: Digest, picture: Picture) -> Result<()> {
        let Picture { is_timed_by_camera, is_edited, .. } = picture;
        self.store
            .set_appearance(digest, &Appearance { look: picture.look.0.into(), is_timed_by_camera, is_edited })?;
        self.pictures.insert(digest, picture);
        Ok(())
    }

    /// Leaves out a stored copy, and moves what people entered on it to its original.
    fn replace(&mut self, copy: Digest, original: Digest) -> Result<()> {
        let Some((copy, original)) = self.store.photo(copy)?.zip(self.store.photo(original)?) else { return Ok(()) };
        self.pictures.remove(&copy.digest);
        self.outcome.added.retain(|&added| added != copy.digest);
        self.outcome.passed_over.add(Unused::Copy, copy.name.clone());
        self.store.transaction(|| {
            self.store.mark_as_copy(&copy)?;
            self.move_notes(&copy, &original)
        })
    }

    fn move_notes(&self, copy: &store::Photo, original: &store::Photo) -> Result<()> {
        let scale = original.width as f32 / copy.width as f32;
        let is_cropped = (scale * copy.height as f32 / original.height as f32 - 1.0).abs() > SAME_ASPECT;
        for stored in self.store.notes()? {
            let mut note = stored.note.clone();
            let mut spots = note.spots_mut();
            spots.retain(|spot| spot.photo == copy.digest);
            if spots.is_empty() {
                continue;
            }
            if is_cropped {
                tracing::warn!("a reading on {} no longer counts: enter it again on {}", copy.name, original.name);
                continue;
            }
            for spot in spots {
                spot.photo = original.digest;
                spot.point = spot.point.map(|at| at * scale);
            }
            if let Note::Scale { mm_per_px, .. } = &mut note {
                *mm_per_px /= scale;
            }
            self.store.add_note(&StoredNote::new(Note::Withdrawn { id: stored.id.clone() }))?;
            self.store.add_note(&StoredNote { id: store::random_id().into(), note, ..stored })?;
        }
        Ok(())
    }
}

fn picture_of(photo: &Listed) -> Option<Picture> {
    let Appearance { look, is_timed_by_camera, is_edited } = photo.appearance.clone()?;
    Some(Picture {
        name: photo.name.clone(),
        size: photo.size,
        time: photo.time.dated.then_some(photo.time),
        is_timed_by_camera,
        is_edited,
        look: Fingerprint(look.try_into().ok()?),
    })
}
