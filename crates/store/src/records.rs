//! Rows as the protocol's records, and back. What comes from outside is checked here.

use crate::error::require;
use crate::sighting::{HUNDREDTHS, THOUSANDTHS, in_steps};
use crate::{Error, Photo, Picture, PictureKind, Result, Sighting, StoredNote, Time};
use growth::track::{Flaw, Links};
use measure::{Digest, FruitId, Quality, SeasonId, Similarity};
use protocol::records::{self as wire, MAX_SIGHTINGS};
use protocol::{Entry, read_digest};
use std::ops::Range;

/// Stands for a value that the model did not give.
const NONE: i32 = -1;

/// Limits far beyond any real photo, which keep later arithmetic finite.
const MAX_NAME_BYTES: usize = 4096;
const VIEW_SCALES: Range<f32> = 1e-3..1e3;
const MAX_VIEW_SHIFT_PX: f32 = 1e7;
/// From 1970 to 2191.
const UNIX_TIMES: Range<i64> = -86_400..7_000_000_000;
const MAX_UTC_OFFSET_SECONDS: u32 = 25 * 3600;

/// What may change about a stored photo.
pub(crate) struct Placing {
    pub digest: Digest,
    pub time: Time,
    pub links: Option<Links>,
}

pub(crate) fn photo(photo: &Photo) -> wire::Photo {
    let Quality { brightness, contrast, sharpness, blank } = photo.quality;
    wire::Photo {
        placing: placing(photo),
        name: photo.name.clone(),
        width: photo.width,
        height: photo.height,
        fruit_px: photo.fruit_px,
        focal_px: photo.focal_px,
        brightness,
        contrast,
        sharpness,
        blank,
        sightings: sightings(&photo.sightings),
    }
}

pub(crate) fn read_photo(record: &wire::Photo) -> Result<Photo> {
    let &wire::Photo { width, height, fruit_px, focal_px, brightness, contrast, sharpness, blank, .. } = record;
    let name = &record.name;
    let numbers = [fruit_px, focal_px.unwrap_or(0.0), brightness, contrast, sharpness, blank];
    let is_sound = name.len() <= MAX_NAME_BYTES && width.min(height) > 0 && numbers.iter().all(|n| n.is_finite());
    require!(is_sound, "the photo {name:.100} is malformed");
    let Some(sightings) = read_sightings(&record.sightings) else {
        return Err(Error::Refused(format!("the fruit of the photo {name:.100} are malformed")));
    };
    let Placing { digest, time, links } = read_placing(&record.placing)?;
    let quality = Quality { brightness, contrast, sharpness, blank };
    Ok(Photo { digest, name: name.clone(), time, width, height, fruit_px, focal_px, quality, sightings, links })
}

pub(crate) fn placing(photo: &Photo) -> wire::Placing {
    let links = photo.links.as_ref().map(|links| wire::Links {
        season: links.season.0,
        flaw: links.flaw.map(|flaw| flaw.name().into()),
        view: vec![links.view.a, links.view.b, links.view.dx, links.view.dy],
        fruit: links.fruit.iter().map(|fruit| fruit.0).collect(),
    });
    let Time { unix, utc_offset, dated } = photo.time;
    wire::Placing { photo: photo.digest.0.into(), taken_at: unix, utc_offset, dated, links }
}

pub(crate) fn read_placing(record: &wire::Placing) -> Result<Placing> {
    let time = Time { unix: record.taken_at, utc_offset: record.utc_offset, dated: record.dated };
    let is_sound = UNIX_TIMES.contains(&time.unix) && time.utc_offset.unsigned_abs() < MAX_UTC_OFFSET_SECONDS;
    require!(is_sound, "a photo's time is malformed");
    let links = record.links.as_ref().map(read_links).transpose()?;
    Ok(Placing { digest: read_digest(&record.photo)?, time, links })
}

fn read_links(record: &wire::Links) -> Result<Links> {
    let [a, b, dx, dy] = record.view[..] else { return Err(Error::Refused("a photo has no view".into())) };
    let view = Similarity { a, b, dx, dy };
    require!(VIEW_SCALES.contains(&view.scale()) && dx.hypot(dy) < MAX_VIEW_SHIFT_PX, "a photo's view is malformed");
    require!(record.fruit.len() <= MAX_SIGHTINGS, "a photo has too many fruit");
    let flaw = match &record.flaw {
        Some(name) => Some(Flaw::named(name).ok_or(protocol::Error::Unknown)?),
        None => None,
    };
    let fruit = record.fruit.iter().copied().map(FruitId).collect();
    Ok(Links { season: SeasonId(record.season), flaw, view, fruit })
}

fn sightings(sightings: &[Sighting]) -> wire::Sightings {
    let mut columns = wire::Sightings::default();
    for sighting in sightings {
        columns.classes.push(sighting.class.as_bytes());
        columns.scores.push(in_steps(sighting.score, HUNDREDTHS));
        columns.xs.push(in_steps(sighting.x, HUNDREDTHS));
        columns.ys.push(in_steps(sighting.y, HUNDREDTHS));
        columns.radii.push(in_steps(sighting.radius, HUNDREDTHS));
        columns.widths.push(in_steps(sighting.width, HUNDREDTHS));
        columns.lengths.push(in_steps(sighting.length, HUNDREDTHS));
        columns.visibles.push(in_steps(sighting.visible, HUNDREDTHS));
        columns.colours.extend(sighting.colour);
        columns.shapes.push(&sighting.shape);
        columns.radius_errors.push(sighting.radius_error.map_or(NONE, |error| in_steps(error, THOUSANDTHS)));
        columns.blushes.push(sighting.blush.map_or(NONE, |blush| in_steps(blush, HUNDREDTHS)));
    }
    columns
}

/// None if a column is short, or a value cannot be right.
fn read_sightings(columns: &wire::Sightings) -> Option<Vec<Sighting>> {
    let count = columns.scores.len();
    if count > MAX_SIGHTINGS {
        return None;
    }
    let classes = columns.classes.split(count)?;
    let shapes = columns.shapes.split(count)?;
    let (colours, _) = columns.colours.as_chunks();
    let read = |index: usize| {
        let cell = |column: &[i32], steps: f32| Some(*column.get(index)? as f32 / steps);
        let sighting = Sighting {
            class: str::from_utf8(classes[index]).ok()?.into(),
            score: cell(&columns.scores, HUNDREDTHS)?,
            x: cell(&columns.xs, HUNDREDTHS)?,
            y: cell(&columns.ys, HUNDREDTHS)?,
            radius: cell(&columns.radii, HUNDREDTHS)?,
            width: cell(&columns.widths, HUNDREDTHS)?,
            length: cell(&columns.lengths, HUNDREDTHS)?,
            visible: cell(&columns.visibles, HUNDREDTHS)?,
            colour: *colours.get(index)?,
            shape: shapes[index].into(),
            radius_error: cell(&columns.radius_errors, THOUSANDTHS).filter(|error| *error >= 0.0),
            blush: cell(&columns.blushes, HUNDREDTHS).filter(|blush| *blush >= 0.0),
        };
        sighting.is_plausible().then_some(sighting)
    };
    (0..count).map(read).collect()
}

pub(crate) fn picture(picture: &Picture) -> wire::Picture {
    wire::Picture {
        photo: picture.photo.0.into(),
        kind: picture.kind.name().into(),
        bytes: picture.bytes,
        digest: picture.digest.0.into(),
    }
}

pub(crate) fn read_picture(record: &wire::Picture) -> Result<Picture> {
    Ok(Picture {
        photo: read_digest(&record.photo)?,
        kind: PictureKind::named(&record.kind).ok_or(protocol::Error::Unknown)?,
        bytes: record.bytes,
        digest: read_digest(&record.digest)?,
    })
}

pub(crate) fn note(stored: StoredNote) -> Result<String> {
    Ok(serde_json::to_string(&Entry::from(stored))?)
}

pub(crate) fn read_note(json: &str) -> Result<StoredNote> {
    let entry: Entry = serde_json::from_str(json).map_err(|_| protocol::Error::Unknown)?;
    Ok(entry.into())
}

impl From<StoredNote> for Entry {
    fn from(StoredNote { id, noted_at, by, note }: StoredNote) -> Self {
        Self { id, noted_at, by, note }
    }
}

impl From<Entry> for StoredNote {
    fn from(Entry { id, noted_at, by, note }: Entry) -> Self {
        Self { id, noted_at, by, note }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::sighting::tests::fruit;
    use proptest::prelude::*;

    /// The same five fruit, at noon on this day of July 2026.
    pub(crate) fn sample(day: i64) -> Photo {
        let centers = [[100.0, 100.0], [420.0, 130.0], [250.0, 390.0], [700.0, 500.0], [820.0, 220.0]];
        Photo {
            digest: Digest::of(&day.to_le_bytes()),
            name: format!("{day}.jpg"),
            time: Time { unix: 1_782_820_800 + day * measure::SECONDS_A_DAY, utc_offset: -3600, dated: true },
            width: 1000,
            height: 700,
            fruit_px: 60.0,
            focal_px: Some(1500.5),
            quality: Quality { brightness: 100.0, contrast: 150.0, sharpness: 0.5, blank: 0.1 },
            sightings: centers.map(|center| Sighting::new(&fruit(center, 30.0), "apple")).into(),
            links: None,
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_photo_arrives_just_as_it_is_stored(
            x in -50f32..12_000.0,
            radius in 1f32..2000.0,
            radius_error in prop::option::of(0f32..2.0),
            blush in prop::option::of(0f32..1.0),
            class in prop::sample::select(&["apple", "pêche", ""][..]),
            flaw in prop::option::of(prop::sample::select(Flaw::ALL.to_vec())),
        ) {
            let mut sent = sample(1);
            sent.sightings.push(Sighting::new(&measure::Fruit { radius_error, blush, ..fruit([x, 7.7], radius) }, class));
            let view = Similarity { a: 0.99, b: -0.01, dx: x, dy: -3.3 };
            sent.links = Some(Links { season: SeasonId(2), flaw, view, fruit: (7..13).map(FruitId).collect() });
            prop_assert_eq!(read_photo(&photo(&sent)).unwrap(), sent);
        }
    }

    #[test]
    fn what_cannot_be_right_is_refused() {
        let slips: [fn(&mut wire::Photo); 6] = [
            |record| record.sightings.xs.truncate(4),
            |record| record.sightings.blushes[0] = 101,
            |record| record.contrast = f32::NAN,
            |record| record.placing.photo.truncate(15),
            |record| record.placing.taken_at = i64::MAX,
            |record| record.placing.links = Some(wire::Links { view: vec![0.0; 4], ..Default::default() }),
        ];
        for (index, slip) in slips.iter().enumerate() {
            let mut record = photo(&sample(1));
            slip(&mut record);
            assert!(matches!(read_photo(&record), Err(Error::Refused(_))), "slip {index}");
        }
    }
}
