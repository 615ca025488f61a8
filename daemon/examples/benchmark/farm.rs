//! A farm's pages, at 50 blocks of three units and at ten times that.

use crate::orchard::{Loopback, SPRING, photo};
use crate::pages::Browser;
use anyhow::{Context, Result, ensure};
use growth::farm::CropLoad;
use growth::{Note, Spot};
use hub::Planting;
use measure::{Day, Mm, SECONDS_A_DAY};
use std::path::Path;
use store::{Store, StoredNote, Time};

const UNITS_A_BLOCK: usize = 3;
const FRUIT: u32 = 150;
/// The first and last day after spring. The last is today, as only a season in progress has figures.
const DAYS: std::ops::RangeInclusive<i64> = 30..=130;
const CALIPER_FRUIT: usize = 8;

fn season(mm_per_px: f32) -> Result<Store> {
    let store = Store::open(":memory:".as_ref())?;
    let now = jiff::Timestamp::now().as_second();
    for day in DAYS {
        let time = Time { unix: now - (DAYS.end() - day) * SECONDS_A_DAY, utc_offset: 0, dated: true };
        store.add_photo(&mut photo(&format!("{day}.jpg"), time, SPRING + day * SECONDS_A_DAY, FRUIT))?;
    }
    let last = store.last_photo()?.context("no photo was stored")?;
    for seen in last.sightings.iter().take(CALIPER_FRUIT) {
        let spot = Spot { photo: last.digest, point: seen.center() };
        let diameter_mm = Mm(2.0 * seen.radius * mm_per_px);
        store.add_note(&StoredNote::new(Note::Caliper { spot, date: last.time.day().date(), diameter_mm }))?;
    }
    Ok(store)
}

pub fn time(folder: &Path) -> Result<()> {
    let server = Loopback::start(folder);
    let hub = server.hub();
    let enrol = |unit: usize| hub.add_unit("Farm", &format!("Block {}", unit / UNITS_A_BLOCK), &format!("Unit {unit}"));
    let today = Day::of(store::Profile::default().today());
    for unit in 0..UNITS_A_BLOCK {
        server.upload(&season(0.58 + 0.01 * unit as f32)?, &enrol(unit)?.1)?;
    }
    let harvest = Some((today + 40).date());
    let plan = Note::Plan {
        date: today.date(),
        target_mm: Some(Mm(85.0)),
        bloom: None,
        harvest,
        ball_mm: None,
        distance_m: None,
    };
    hub.note_for_block(hub.units()?[0].block_id, &StoredNote::new(plan))?;
    ensure!(hub.units()?.iter().all(|unit| unit.summary.forecast.is_some()), "a unit has no forecast");

    let browser = Browser::sign_in(&server)?;
    for page in ["/blocks/1", "/blocks/1/download/pdf", "/farms/1/fruit.csv"] {
        browser.time(page, "three units of 100 days and 150 fruit")?;
    }
    for blocks in [50, 500] {
        for unit in hub.units()?.len()..UNITS_A_BLOCK * blocks {
            enrol(unit)?;
        }
        for unit in hub.units()?.iter().step_by(UNITS_A_BLOCK) {
            hub.set_planting(unit.block_id, &Planting { trees: Some(5000), ..Planting::default() })?;
            hub.add_crop_load(unit.block_id, CropLoad { counted_on: today, fruit_a_tree: 100.0 })?;
        }
        // Every block gets the first one's figures, as these pages read nothing else.
        let sql = "UPDATE units SET (summary, heard_at) =
                   (SELECT summary, heard_at FROM units AS first WHERE first.id = 1 + (units.id - 1) % 3)";
        rusqlite::Connection::open(folder.join("hub.db"))?.execute(sql, [])?;
        for page in ["/", "/farms/1", "/farms/1/download/xlsx", "/api/v1/blocks"] {
            browser.time(page, &format!("{blocks} blocks"))?;
        }
    }
    Ok(())
}
