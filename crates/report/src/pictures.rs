//! Which of a unit's pictures its report shows.

use crate::{Format, Report, Result, Sheet, Shown};
use growth::farm::thinned;
use measure::{Day, Digest};
use std::collections::HashSet;
use std::ops::RangeInclusive;
use store::{Picture, PictureKind, Store};

const SHEETS_SHOWN: usize = 8;

impl Report {
    /// The pictures that `render` can use in this format.
    pub fn picture_names(&self, format: Format) -> Vec<String> {
        let photo = self.photo.iter().map(|photo| photo.picture.clone());
        match format {
            Format::Html => photo.chain(self.sheets.iter().map(|sheet| sheet.picture.clone())).collect(),
            Format::Pdf => photo.collect(),
            Format::Xlsx | Format::Csv | Format::Json => Vec::new(),
        }
    }

    /// On a unit, which has every picture that it lists.
    pub(crate) fn add_pictures(&mut self, store: &Store) -> Result<()> {
        self.choose_pictures(store, |_| true)
    }

    /// On a hub, where pictures come after their measurements: shows only those that have arrived.
    pub fn await_pictures(&mut self, store: &Store) -> Result<()> {
        let Some(latest) = self.photo.take() else { return Ok(()) };
        let arrived: HashSet<String> = store.delivered_pictures(None)?.iter().map(Picture::name).collect();
        self.choose_pictures(store, |name| arrived.contains(name))?;
        if !arrived.contains(&latest.picture) {
            let is_coming = store.wanted_pictures(u32::MAX)?.iter().any(|picture| picture.name() == latest.picture);
            self.photo_awaited = is_coming.then(|| latest.taken.date());
        }
        Ok(())
    }

    fn days_shown(&self) -> Option<RangeInclusive<Day>> {
        Some(self.season.as_ref()?.days.first()?.day..=Day::of(self.date))
    }

    fn choose_pictures(&mut self, store: &Store, is_here: impl Fn(&str) -> bool) -> Result<()> {
        let Some(days) = self.days_shown() else { return Ok(()) };
        let photos_with = |kind: PictureKind| -> Result<Vec<Digest>> {
            let listed = store.pictured(kind, days.clone())?.into_iter().map(|(digest, ..)| digest);
            Ok(listed.filter(|&digest| is_here(&kind.file_name(digest))).collect())
        };
        if let Some(&digest) = photos_with(PictureKind::Preview)?.last() {
            self.photo = store.photo(digest)?.map(|photo| Shown {
                digest,
                picture: PictureKind::Preview.file_name(digest),
                taken: photo.time.zoned().datetime(),
                size: [photo.width as f32, photo.height as f32],
                outlines: photo.tracked().map(|(number, sighting)| (number, sighting.outline())).collect(),
            });
        }
        self.sheets.clear();
        for &digest in thinned(&photos_with(PictureKind::Sheet)?, SHEETS_SHOWN) {
            self.sheets.extend(store.photo(digest)?.map(|photo| Sheet {
                picture: PictureKind::Sheet.file_name(digest),
                date: photo.time.day().date(),
                fruit: photo.tracked().map(|(number, _)| number).take(store::SHEET_FRUIT).collect(),
            }));
        }
        Ok(())
    }
}
