//! Times uploads, commands and hub pages on usual inputs and on ten times as much, with made-up detections.
//! With the argument `farm`, it times only a farm's pages.

mod commands;
mod farm;
mod fleet;
#[path = "../../tests/unit/orchard.rs"]
mod orchard;
mod pages;

use anyhow::{Context, Result};
use growth::{Note, Spot};
use measure::Mm;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use store::{Store, StoredNote};

/// Each data folder's name, seasons of 200 days, photos a day and fruit a photo.
const SIZES: [(&str, i64, i64, u32); 3] =
    [("one season", 1, 12, 150), ("five seasons", 5, 12, 150), ("1,500 fruit", 1, 2, 1500)];

struct Data {
    name: &'static str,
    folder: PathBuf,
    last_day: String,
}

fn median_time(rounds: usize, mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
    let mut times = Vec::new();
    for _ in 0..rounds {
        let started = Instant::now();
        work()?;
        times.push(started.elapsed());
    }
    times.sort();
    Ok(times[rounds / 2])
}

fn grow(scratch: &Path, (name, seasons, photos, fruit): (&'static str, i64, i64, u32)) -> Result<Data> {
    let folder = scratch.join(name);
    std::fs::create_dir(&folder)?;
    let store = Store::open(&folder.join(store::FILE_NAME))?;
    for (season, day) in (0..seasons).flat_map(|season| (0..200).map(move |day| (season, day))) {
        let started = Instant::now();
        (0..photos).for_each(|hour| orchard::add(&store, 24 * (365 * season + day) + 7 + hour, fruit));
        if season + 1 == seasons && (day == 1 || day == 199) {
            println!("{name}, day {}: {:.1?} to track and store a photo", day + 1, started.elapsed() / photos as u32);
        }
        if let Some(photo) = (day == 150).then(|| store.last_photo()).transpose()?.flatten() {
            let spot = Spot { photo: photo.digest, point: photo.sightings[0].center() };
            let date = photo.time.zoned().date();
            store.add_note(&StoredNote::new(Note::Caliper { spot, date, diameter_mm: Mm(80.0) }))?;
        }
    }
    let last = store.last_photo()?.context("no photo was stored")?;
    store.add_picture(&store::Picture::new(last.digest, store::PictureKind::Preview, b""))?;
    let last_day = last.time.day().to_string();
    Ok(Data { name, folder, last_day })
}

fn main() -> Result<()> {
    unit::link::cryptography().install_default().ok();
    let scratch = tempfile::tempdir()?;
    farm::time(&scratch.path().join("farm"))?;
    if std::env::args().nth(1).is_some_and(|only| only == "farm") {
        return Ok(());
    }
    fleet::deliver(&scratch.path().join("fleet"))?;
    let data = SIZES.into_iter().map(|size| grow(scratch.path(), size)).collect::<Result<Vec<_>>>()?;
    pages::time(&scratch.path().join("hub"), &data)?;
    commands::time(scratch.path(), &data)
}
