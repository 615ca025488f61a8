//! Times the hub and the store at the size of a large fleet, on loopback, with made-up detections.

#[path = "../tests/unit/orchard.rs"]
mod orchard;

use anyhow::{Result, ensure};
use growth::{Note, Spot};
use orchard::{Loopback, add};
use orchardcam::upload::{Progress, start_new_stream};
use std::time::Instant;
use store::{Store, StoredNote};

const UNITS: usize = 1000;
const FRUIT: u32 = 150;
const AT_ONCE: usize = 8;

fn add_day(store: &Store, day: i64) {
    (7..19).for_each(|hour| add(store, 24 * day + hour, FRUIT));
}

fn main() -> Result<()> {
    orchardcam::link::cryptography().install_default().ok();
    let scratch = tempfile::tempdir()?;
    let server = Loopback::start(scratch.path());
    let hub = server.hub();
    let enrol = |unit: usize| {
        hub.add_unit(&format!("Farm {}", unit / 10), &format!("Block {}", unit / 2), &format!("Unit {unit}"))
    };
    let units = (0..=UNITS).map(enrol).collect::<Result<Vec<_>>>()?;
    let ((long_id, long_token), units) = (&units[0], &units[1..]);

    let started = Instant::now();
    std::thread::scope(|scope| {
        for share in units.chunks(UNITS / AT_ONCE) {
            scope.spawn(|| {
                let store = Store::open(":memory:".as_ref()).unwrap();
                add_day(&store, 60);
                for (_, token) in share.iter() {
                    start_new_stream(&store).and_then(|()| server.upload(&store, token)).unwrap();
                }
            });
        }
    });
    println!("{UNITS} units delivered a day each in {:.1?}, the senders' work included", started.elapsed());
    let day = Store::open(":memory:".as_ref())?;
    add_day(&day, 60);
    let sent = day.photos()?.collect::<Result<Vec<_>>>()?;
    for (id, _) in units {
        ensure!(
            hub.replica(*id)?.photos()?.collect::<Result<Vec<_>>>()? == sent,
            "unit {id} differs from what was sent"
        );
    }
    day.set("upload", &Progress::default()).and_then(|()| server.upload(&day, &enrol(UNITS + 1)?.1))?;
    println!(
        "no row was lost or doubled; a day's measurements are {} KB, framing included",
        Progress::read(&day)?.month_bytes / 1000
    );

    let season = Store::open(&scratch.path().join("season.db"))?;
    for day in 0..200 {
        let started = Instant::now();
        add_day(&season, day);
        if day == 1 || day == 199 {
            println!("day {}: {:.1?} to track and store a photo", day + 1, started.elapsed() / 12);
        }
    }
    let last = season.last_photo()?.expect("photos were added");
    let spot = Spot { photo: last.digest.clone(), point: last.sightings[0].center() };
    season.add_note(&StoredNote::new(Note::Caliper { spot, date: last.time.zoned().date(), diameter_mm: 85.0 }))?;
    season.add_picture(&store::Picture::new(&last.digest, store::PictureKind::Preview, b""))?;
    server.upload(&season, long_token)?;

    let client = reqwest::blocking::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build()?;
    let invitation = server.url.join(&hub.invite(hub.grant("admin", None, true)?)?)?;
    let cookie =
        client.post(invitation).form(&[("password", store::random_id())]).send()?.headers()["set-cookie"].clone();
    for (name, path) in [
        ("a 200-day report", format!("/units/{long_id}?date={}", last.time.zoned().date())),
        ("the fleet page", "/".into()),
    ] {
        let mut runs = Vec::new();
        for _ in 0..9 {
            let started = Instant::now();
            let page =
                client.get(server.url.join(&path)?).header("cookie", &cookie).send()?.error_for_status()?.bytes()?;
            runs.push((started.elapsed(), page.len()));
        }
        runs.sort();
        println!("{name}: {:.0?} (median of 9), {} KB before compression and pictures", runs[4].0, runs[4].1 / 1000);
    }
    Ok(())
}
