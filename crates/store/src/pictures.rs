use crate::Result;
use crate::error::require;
use crate::{Photo, Store};
use measure::{Day, Digest};
use rusqlite::params;
use serde::{Deserialize, Serialize};

/// A sheet is a grid of close-ups, one for each of a photo's first sightings, in their order.
pub const SHEET_FRUIT: usize = 256;
pub const SHEET_COLUMNS: u32 = 16;
pub const SHEET_CELL_PX: u32 = 64;
/// A close-up is this many of the fruit's diameters wide.
pub const SHEET_CONTEXT: f32 = 1.3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
            match self.execute("INSERT OR IGNORE INTO pictures VALUES (?, ?, ?, ?, ?, NULL)", values)? {
                0 => Ok(()),
                _ => self.log(crate::Subject::Picture(picture.name())),
            }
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

    pub fn mark_picture(&self, name: &str, delivered: bool) -> Result<()> {
        self.execute(
            "UPDATE pictures SET delivered = ? WHERE name = ? AND delivered IS NOT 1",
            params![delivered, name],
        )
        .map(drop)
    }

    pub fn delivered_pictures(&self, kind: Option<PictureKind>) -> Result<Vec<Picture>> {
        self.pictures_where("delivered AND kind = coalesce(?, kind) ORDER BY rowid DESC", [kind.map(PictureKind::name)])
    }

    fn pictures_where(&self, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<Picture>> {
        self.rows(&format!("SELECT photo, kind, bytes, digest FROM pictures WHERE {condition}"), parameters, |row| {
            let name: String = row.get(1)?;
            let kind = PictureKind::ALL.into_iter().find(|kind| kind.name() == name).unwrap_or(PictureKind::Original);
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
        let (day, usable) = (photo.time.day(), photo.flaw().is_none());
        let preview = self.pictured(PictureKind::Preview, day..=day)?.iter().all(|other| usable && !other.2);
        let sheet =
            usable && !photo.sightings.is_empty() && self.pictured(PictureKind::Sheet, day - 6..=day + 6)?.is_empty();
        Ok([(preview, PictureKind::Preview), (sheet, PictureKind::Sheet)]
            .into_iter()
            .filter_map(|(due, kind)| due.then_some(kind))
            .collect())
    }
}
