//! One photo to one transaction. The daemon, `replay` and `demo` all come through here.

use crate::config::Analysis;
use crate::folder::{Folder, write_whole};
use anyhow::Result;
use growth::track::Flaw;
use measure::{Digest, Fruit, Rect};
use std::path::Path;
use store::{Picture, PictureKind, Sighting, Stamp, Store, Time};
use vision::{Model, Nir, Photo, StartingScale, draw};

/// A preview takes the first of these sizes and qualities that fits a day's upload.
const PREVIEWS: [(u32, u8); 4] = [(1440, 60), (1200, 45), (1024, 38), (800, 35)];
const PREVIEW_BYTES: usize = 140_000;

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

/// The photos in a folder, at any depth. A near-infrared photo belongs to its colour one and is not listed.
pub fn photos_under(folder: &Path) -> impl Iterator<Item = std::path::PathBuf> + use<> {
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
        let (quality, (width, height)) = (photo.quality(), photo.pixels.dimensions());
        let (fruit_px, fruit) = match Flaw::evident(quality) {
            Some(_) => (self.fruit_px, Vec::new()),
            None => self.find_fruit(photo, store.earlier_fruit_px(shot.time)?)?,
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
            sightings: fruit.iter().map(|fruit| self.sighting(fruit)).collect(),
            links: None,
        };
        store.transaction(|| -> Result<()> {
            store.add_photo(&mut stored)?;
            shot.stamp.iter().try_for_each(|stamp| store.add_stamp(stored.digest, stamp))?;
            for kind in store.pictures_due(&stored)? {
                let jpeg = if kind == PictureKind::Sheet { sheet(photo, &stored.sightings)? } else { preview(photo)? };
                let picture = Picture::new(stored.digest, kind, &jpeg);
                write_whole(&folder.pictures().join(picture.name()), &jpeg)?;
                store.add_picture(&picture)?;
            }
            Ok(())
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

    fn sighting(&self, fruit: &Fruit) -> Sighting {
        Sighting::new(fruit, if fruit.ball { growth::BALL_CLASS } else { &self.model.classes()[fruit.class] })
    }
}

pub fn preview(photo: &Photo) -> Result<Vec<u8>> {
    let (largest, mut jpeg) = (Photo::from(draw::reduced(photo, PREVIEWS[0].0)?), Vec::new());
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
        Rect::centered(seen.center(), store::SHEET_CONTEXT * seen.length, store::SHEET_CONTEXT * seen.length)
    };
    let windows: Vec<Rect> = sightings.iter().take(store::SHEET_FRUIT).map(window).collect();
    Ok(draw::jpeg(&draw::close_ups(photo, &windows, store::SHEET_COLUMNS, store::SHEET_CELL_PX)?, 55)?)
}
