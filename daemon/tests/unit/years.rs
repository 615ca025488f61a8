//! A unit that stays up for three years: a test on the bench, then summers of fruit and winters of false finds.

use crate::orchard::{self, SPRING};
use crate::replication::contents;
use crate::world::{Board, DAY, Simulation, Trouble, day_of};
use growth::calendar::Carried;
use growth::{Note, Spot};
use jiff::civil::{Date, date};
use measure::{Day, Mm};
use rand::{RngExt, SeedableRng};
use report::Report;
use store::{Photo, Sighting, Store, StoredNote, Time};

const FRUIT: u32 = 12;
/// Days after each 1 May.
const FIRST_FRUIT: i64 = 25;
const HARVEST: i64 = 160;
const SETTINGS: &str =
    "[schedule]\nat = ['12:00']\n[storage]\noriginals_gb = 0\n[block]\nharvest = 2026-10-08\ntarget_mm = 80";

fn camera(name: &str, time: Time, true_time: i64) -> Photo {
    let on_day = |day: i64| orchard::photo(name, time, SPRING + day * DAY, FRUIT);
    if day_of(true_time) < 2 {
        let mut bench = on_day(100);
        bench.quality.sharpness = 1.5;
        bench.sightings.truncate(5);
        for (apple, place) in bench.sightings.iter_mut().zip(1u16..) {
            apple.x = f32::from(2000 + 130 * place);
            apple.y = f32::from(1700 + 110 * (place % 2));
        }
        return bench;
    }
    if (FIRST_FRUIT..=HARVEST).contains(&(day_of(true_time) % 365)) {
        return orchard::photo(name, time, true_time, FRUIT);
    }
    // The pickers missed three, and some leaves look like fruit.
    let mut winter = on_day(HARVEST);
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(true_time as u64);
    let leaf = |seen: &Sighting| {
        let mut leaf = seen.clone();
        leaf.x = rng.random_range(0..5000) as f32;
        leaf.y = rng.random_range(0..3000) as f32;
        leaf.score = rng.random_range(30..70) as f32 / 100.0;
        leaf
    };
    let leaves: Vec<Sighting> = on_day(0).sightings.iter().take(3).map(leaf).collect();
    winter.sightings.truncate(if day_of(true_time) < FIRST_FRUIT { 0 } else { 3 });
    winter.sightings.extend(leaves);
    winter
}

fn measure_every_fruit(store: &Store, on: Date) {
    let photo = store.last_usable_photo(Day::of(on)).unwrap().unwrap();
    for seen in &photo.sightings {
        let spot = Spot { photo: photo.digest, point: seen.center() };
        let note = Note::Caliper { spot, date: on, diameter_mm: Mm(1.3 * seen.radius) };
        store.add_note(&StoredNote::new(note)).unwrap();
    }
}

/// Shows only the first photo that differs.
#[track_caller]
fn assert_same(found: &[Photo], expected: &[Photo]) {
    assert_eq!(found.iter().zip(expected).find(|(found, expected)| found != expected), None);
    assert_eq!(found.len(), expected.len());
}

#[test]
fn three_years_give_three_seasons_and_quiet_winters() {
    let mut world = Simulation::new(Board { has_rtc: true, ..Board::default() }, SETTINGS);
    world.camera = camera;
    world.order_settings("hub.every = '24h'");
    world.calendar = vec![(200..230, Trouble::NoSignal), (385..400, Trouble::PowerCuts)];
    let today = |world: &Simulation| Day::of(date(2026, 5, 1)) + day_of(world.now) as i32;
    let report = |world: &Simulation| Report::new(&world.replica(), (today(world) - 1).date(), None, "").unwrap();

    for year in 0..3 {
        world.run(365 * year + 90);
        assert!(!report(&world).summary.calibrated, "last year's readings are of other fruit");
        measure_every_fruit(&world.store(), (today(&world) - 1).date());
        world.run(365 * year + 100);
        let august = report(&world);
        assert_eq!(august.summary.fruit_count, FRUIT as usize);
        assert_eq!(august.harvest, Some(date(2026 + year as i16, 10, 8)));
        assert!(august.summary.forecast.is_some());
        assert_eq!(august.last_year.is_empty(), year == 0);
        let carried = world.replica().calendar().unwrap().plan_on(today(&world)).carried;
        assert_eq!(carried, Carried { target: year > 0, bloom: false, harvest: year > 0 });

        for day in [HARVEST + 5, 260, 320, 364] {
            world.run(365 * year + day);
            let winter = report(&world).summary;
            assert!(winter.between_seasons);
            assert_eq!((winter.diameter, winter.fruit_count, winter.warnings.len()), (None, 0, 0), "day {day}");
        }
    }

    // With one call a day, the last photo would still be on the card.
    world.order_settings("hub.every = '1h'");
    world.run(3 * 365 + 1);
    let store = world.store();
    let spring = Day::of(date(2026, 5, 1));
    let calendar = store.calendar().unwrap();
    let seasons: Vec<_> = calendar.seasons().iter().map(|span| (span.first - spring, span.last - spring)).collect();
    assert_eq!(seasons, [0, 365, 730].map(|year| (year + FIRST_FRUIT as i32, year + HARVEST as i32)));
    let photos = contents(&store);
    assert!(photos.len() > 1090, "{} photos", photos.len());
    assert_same(&contents(&world.replica()), &photos);

    // Photo by photo, from a checkpoint, or from the start, tracking gives the same.
    for from in [SPRING + 800 * DAY, i64::MIN] {
        store.mark_stale(from).unwrap();
        store.catch_up().unwrap();
        assert_same(&contents(&store), &photos);
    }
}
