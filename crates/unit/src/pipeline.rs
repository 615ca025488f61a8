//! One photo to one transaction. The daemon, `replay` and `demo` all come through here.

use crate::config::Analysis;
use crate::folder::{self, Folder, write_whole};
use growth::track::Flaw;
use measure::{Digest, Fruit, Rect};
use std::path::{Path, PathBuf};
use store::{Picture, PictureKind, Sighting, Stamp, Store, Time};
use vision::{Model, Nir, Photo, StartingScale, draw};

/// A preview takes the first of these long sides and JPEG qualities that fits a day's upload.
const PREVIEWS: [(u32, u8); 4] = [(1440, 60), (1200, 45), (1024, 38), (800, 35)];
const PREVIEW_BYTES: usize = 140_000;
/// Enough to judge a close-up's colour and outline.
const SHEET_QUALITY: u8 = 55;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Vision(#[from] vision::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Folder(#[from] folder::Error),
}

/// Which photo this is, and when it was taken.
pub struct Shot {
    pub digest: Digest,
    pub name: String,
    pub time: Time,
    pub stamp: Option<Stamp>,
    pub focal_share: Option<f32>,
}

/// The identity of a photo from the unit's own camera. Its name holds the moment of the shot, so two
/// shots stay two even if the camera sends the same bytes.
pub fn camera_digest(file_digest: Digest, name: &str) -> Digest {
    Digest::of(format!("{file_digest}{name}").as_bytes())
}

/// Adds the near-infrared photo beside `file`, if the model uses one. Without it, a fused model goes on in colour.
pub fn with_nir(model: &Model, mut photo: Photo, file: &Path) -> Photo {
    if model.uses_nir() {
        photo.nir =
            Nir::open(file, &photo).map_err(anyhow::Error::from).inspect_err(|error| tracing::warn!("{error:#}")).ok();
    }
    photo
}

pub fn warn_if_damaged(name: &str, photo: &Photo) {
    if let Some(broken) = photo.broken {
        let percent = 100.0 * broken.area() / photo.frame().area();
        tracing::warn!("{name} is damaged, and {percent:.0}% of it is left out; copy it again, or change the card");
    }
}

/// The photos in a folder, at any depth. A near-infrared photo belongs to its colour one and is not listed.
pub fn photos_under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    vision::files_under(folder).filter(|file| vision::is_photo(file) && !Nir::is_second_of_pair(file))
}

pub struct Pipeline {
    pub model: Model,
    fruit_px: f32,
    min_score: f32,
}

impl Pipeline {
    pub fn new(analysis: &Analysis) -> Result<Self> {
        let model = Model::load(&analysis.model)?;
        Ok(Self { fruit_px: analysis.fruit_px, min_score: analysis.min_score.unwrap_or(model.min_score()), model })
    }

    /// The crop that the model is for.
    pub fn crop(&self) -> growth::Crop {
        self.model.classes()[0].clone().into()
    }

    pub fn add(&self, folder: &Folder, store: &Store, shot: Shot, photo: &Photo) -> Result<store::Photo> {
        warn_if_damaged(&shot.name, photo);
        let quality = photo.quality();
        let (width, height) = photo.pixels.dimensions();
        let (fruit_px, fruit) = match Flaw::evident(quality) {
            Some(_) => (self.fruit_px, Vec::new()),
            None => self.find_fruit(photo, store.earlier_fruit_px(shot.time, [width, height])?)?,
        };
        let mut stored = store::Photo {
            digest: shot.digest,
            name: shot.name,
            time: shot.time,
            width,
            height,
            fruit_px,
            focal_px: shot.focal_share.map(|share| share * photo.frame().long_side()),
            quality,
            sightings: fruit.iter().map(|fruit| Sighting::new(fruit, &self.model.classes()[fruit.class])).collect(),
            links: None,
        };
        store.transaction(|| {
            store.add_photo(&mut stored)?;
            if let Some(stamp) = &shot.stamp {
                store.add_stamp(stored.digest, stamp)?;
            }
            add_pictures(folder, store, &stored, photo)
        })?;
        Ok(stored)
    }

    /// Finds the scale that suits this photo's fruit. A day's first photo searches from the configured
    /// size, so that the result does not depend on the order in which days arrive; later ones start at its scale.
    pub fn find_fruit(&self, photo: &Photo, earlier_today: Option<f32>) -> Result<(f32, Vec<Fruit>)> {
        let start = earlier_today.map_or(StartingScale::Guessed(self.fruit_px), StartingScale::Recent);
        let found = vision::search(&self.model, photo, start, self.min_score)?;
        Ok((found.fruit_px, found.fruit))
    }
}

fn add_pictures(folder: &Folder, store: &Store, stored: &store::Photo, photo: &Photo) -> Result<()> {
    for kind in store.pictures_due(stored)? {
        let jpeg = if kind == PictureKind::Sheet { sheet(photo, &stored.sightings)? } else { preview(photo)? };
        let picture = Picture::new(stored.digest, kind, &jpeg);
        write_whole(&folder.pictures().join(picture.name()), &jpeg)?;
        store.add_picture(&picture)?;
    }
    Ok(())
}

pub fn preview(photo: &Photo) -> Result<Vec<u8>> {
    let (longest_side, _) = PREVIEWS[0];
    let largest = Photo::from(draw::reduced(photo, longest_side)?);
    let mut jpeg = Vec::new();
    for (long_side, quality) in PREVIEWS {
        jpeg = draw::jpeg(&draw::reduced(&largest, long_side)?, quality)?;
        if jpeg.len() <= PREVIEW_BYTES {
            break;
        }
    }
    Ok(jpeg)
}

fn sheet(photo: &Photo, sightings: &[Sighting]) -> Result<Vec<u8>> {
    let window = |seen: &Sighting| {
        let side = store::SHEET_CONTEXT * seen.length;
        Rect::centered(seen.center(), side, side)
    };
    let windows: Vec<Rect> = sightings.iter().take(store::SHEET_FRUIT).map(window).collect();
    let close_ups = draw::close_ups(photo, &windows, store::SHEET_COLUMNS, store::SHEET_CELL_PX)?;
    Ok(draw::jpeg(&close_ups, SHEET_QUALITY)?)
}
