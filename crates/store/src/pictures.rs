//! The files that go with a photo: which are made, and which have reached the hub.

use crate::error::require;
use crate::{Photo, Result, Store, Subject};
use measure::{Day, Digest};
use rusqlite::params;

/// A sheet is a grid of close-ups, one for each of a photo's first sightings, in their order.
pub const SHEET_FRUIT: usize = 256;
pub const SHEET_COLUMNS: u32 = 16;
pub const SHEET_CELL_PX: u32 = 64;
/// A close-up is this many of the fruit's diameters wide.
pub const SHEET_CONTEXT: f32 = 1.3;
/// A photo gets a sheet only if none within this many days of it has one, which makes one a week.
const SHEET_DAYS_APART: i32 = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PictureKind {
    /// A small copy, made daily.
    Preview,
    /// Made weekly.
    Sheet,
    Original,
}

impl PictureKind {
    pub const ALL: [Self; 3] = [Self::Preview, Self::Sheet, Self::Original];

    pub(crate) fn name(self) -> &'static str {
        ["preview", "sheet", "original"][self as usize]
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    pub fn file_name(self, photo: Digest) -> String {
        format!("{photo}-{}.jpg", self.name())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    pub photo: Digest,
    pub kind: PictureKind,
    pub bytes: u32,
    pub digest: Digest,
}

impl Picture {
    pub const MAX_BYTES: u32 = 100 << 20;

    pub fn new(photo: Digest, kind: PictureKind, contents: &[u8]) -> Self {
        Self { photo, kind, bytes: contents.len() as u32, digest: Digest::of(contents) }
    }

    pub fn name(&self) -> String {
        self.kind.file_name(self.photo)
    }
}

impl Store {
    /// A picture that is already listed stays as it is.
    pub fn add_picture(&self, picture: &Picture) -> Result<()> {
        require!(picture.bytes <= Picture::MAX_BYTES, "a picture is over 100 MiB");
        let values = params![picture.name(), picture.photo, picture.kind.name(), picture.bytes, picture.digest];
        self.atomically(|| {
            let added = self.execute("INSERT OR IGNORE INTO pictures VALUES (?, ?, ?, ?, ?, NULL)", values)?;
            if added > 0 {
                self.log(Subject::Picture(picture.name()))?;
            }
            Ok(())
        })
    }

    pub fn picture(&self, name: &str) -> Result<Option<Picture>> {
        Ok(self.pictures_where("name = ?", [name])?.pop())
    }

    pub(crate) fn pictures_of(&self, photo: Digest) -> Result<Vec<Picture>> {
        self.pictures_where("photo = ?", [photo])
    }

    /// On a hub: pictures not yet delivered, small kinds and newest first.
    pub fn wanted_pictures(&self, count: u32) -> Result<Vec<Picture>> {
        self.pictures_where("delivered IS NULL ORDER BY kind = 'original', rowid DESC LIMIT ?", [count])
    }

    /// On a hub: it has arrived, or else the unit no longer has it.
    pub fn mark_picture(&self, name: &str, delivered: bool) -> Result<()> {
        let sql = "UPDATE pictures SET delivered = ? WHERE name = ? AND delivered IS NOT 1";
        self.execute(sql, params![delivered, name])?;
        Ok(())
    }

    pub fn delivered_pictures(&self, kind: Option<PictureKind>) -> Result<Vec<Picture>> {
        self.pictures_where("delivered AND kind = coalesce(?, kind) ORDER BY rowid DESC", [kind.map(PictureKind::name)])
    }

    fn pictures_where(&self, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<Picture>> {
        self.rows(&format!("SELECT photo, kind, bytes, digest FROM pictures WHERE {condition}"), parameters, |row| {
            let name: String = row.get(1)?;
            let kind = PictureKind::named(&name).unwrap_or(PictureKind::Original);
            Ok(Picture { photo: row.get(0)?, kind, bytes: row.get(2)?, digest: row.get(3)? })
        })
    }

    /// The photos from these days that have a picture of this kind, in order: digest, day and whether it is flawless.
    pub fn pictured(&self, kind: PictureKind, days: std::ops::RangeInclusive<Day>) -> Result<Vec<(Digest, Day, bool)>> {
        let sql = "SELECT photos.digest, day, flaw IS NULL FROM photos CROSS JOIN pictures ON photo = photos.digest
                   WHERE kind = ? AND day BETWEEN ? AND ? ORDER BY taken_at";
        self.rows(sql, params![kind.name(), days.start(), days.end()], |row| row.try_into())
    }

    /// The pictures that a photo just added should get: the day's first usable photo a preview
    /// (or its very first, to show what is wrong), and one a week a sheet.
    pub fn pictures_due(&self, photo: &Photo) -> Result<Vec<PictureKind>> {
        let day = photo.time.day();
        let is_usable = photo.flaw().is_none();
        let mut due = Vec::new();
        let previews = self.pictured(PictureKind::Preview, day..=day)?;
        let has_usable_preview = previews.iter().any(|&(_, _, is_flawless)| is_flawless);
        if previews.is_empty() || (is_usable && !has_usable_preview) {
            due.push(PictureKind::Preview);
        }
        let sheets = self.pictured(PictureKind::Sheet, day - SHEET_DAYS_APART..=day + SHEET_DAYS_APART)?;
        if is_usable && !photo.sightings.is_empty() && sheets.is_empty() {
            due.push(PictureKind::Sheet);
        }
        Ok(due)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::records::tests::sample;

    #[test]
    fn each_day_gets_a_preview_and_each_week_a_sheet() {
        let store = Store::in_memory();
        let mut days_with_sheets = Vec::new();
        for day in 1..=15 {
            let mut photo = sample(day);
            store.add_photo(&mut photo).unwrap();
            let due = store.pictures_due(&photo).unwrap();
            assert!(due.contains(&PictureKind::Preview));
            days_with_sheets.extend(due.contains(&PictureKind::Sheet).then_some(day));
            due.iter().for_each(|&kind| store.add_picture(&Picture::new(photo.digest, kind, b"")).unwrap());
            assert_eq!(store.pictures_due(&photo).unwrap(), []);
        }
        assert_eq!(days_with_sheets, [1, 8, 15]);
    }

    #[test]
    fn a_picture_that_has_arrived_is_not_given_up_by_a_card_that_lacks_it() {
        let store = Store::in_memory();
        let picture = Picture::new(Digest::of(b"photo"), PictureKind::Sheet, b"sheet");
        store.add_picture(&picture).unwrap();
        store.mark_picture(&picture.name(), true).unwrap();
        store.mark_picture(&picture.name(), false).unwrap();
        assert_eq!(store.delivered_pictures(None).unwrap(), [picture]);
    }
}
