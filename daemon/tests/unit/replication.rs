use crate::orchard::{Loopback, add};
use growth::{Note, Spot};
use measure::{Mm, SeasonId};
use proptest::prelude::*;
use std::path::Path;
use store::{Photo, Store, StoredNote};

pub fn contents(store: &Store) -> Vec<Photo> {
    store.photos().unwrap().map(Result::unwrap).collect()
}

fn with_days(days: impl IntoIterator<Item = i64>) -> Store {
    let store = Store::open(Path::new(":memory:")).unwrap();
    add_days(&store, days);
    store
}

fn add_days(store: &Store, days: impl IntoIterator<Item = i64>) {
    for day in days {
        add(store, 24 * day + 12, 12);
        store.catch_up().unwrap();
    }
}

fn report(store: &Store, day: i8) -> serde_json::Value {
    serde_json::to_value(report::Report::new(store, jiff::civil::date(2026, 7, day), None, "").unwrap()).unwrap()
}

fn calibrate(store: &Store, photo: usize) {
    let photo = &contents(store)[photo];
    // The same fruit in every photo that shows it.
    let first = photo.sightings.iter().min_by(|a, b| (a.x + a.y).total_cmp(&(b.x + b.y))).unwrap();
    let spot = Spot { photo: photo.digest, point: first.center() };
    store
        .add_note(&StoredNote::new(Note::Caliper { spot, date: photo.time.zoned().date(), diameter_mm: Mm(50.0) }))
        .unwrap();
}

proptest! {
    #![proptest_config(crate::seeded(12))]
    #[test]
    fn any_order_gives_the_same_seasons(days in Just(vec![50, 51, 53, 60, 61, 75, 415, 416, 420]).prop_shuffle()) {
        let (shuffled, mut sorted) = (with_days(days.clone()), days);
        sorted.sort();
        let in_order = with_days(sorted);
        prop_assert_eq!(contents(&shuffled), contents(&in_order));
        prop_assert_eq!(report(&shuffled, 20), report(&in_order, 20));
        prop_assert_eq!(contents(&shuffled).pop().unwrap().links.unwrap().season, SeasonId(2));
    }
}

#[test]
fn the_hub_follows_retracking_and_its_own_restore() {
    let folder = tempfile::tempdir().unwrap();
    let (hub, unit) = (Loopback::start(&folder.path().join("hub")), with_days(55..65));
    let (id, token) = hub.hub().add_unit("farm", "block", "unit").unwrap();
    calibrate(&unit, 4);
    hub.upload(&unit, &token).unwrap();
    hub.hub().back_up(&folder.path().join("backup")).unwrap();

    add_days(&unit, (45..55).chain(65..80));
    let restored = Loopback::start(&folder.path().join("backup"));
    restored.hub().confirm_units().unwrap();
    for hub in [hub, restored] {
        assert!(hub.upload(&unit, &token).unwrap());
        let replica = hub.hub().whole_replica(id).unwrap();
        assert_eq!(contents(&replica), contents(&unit));
        assert_eq!(report(&replica, 19), report(&unit, 19));
        assert!(report(&replica, 19)["forecast"]["diameter_mm"].is_number());
    }
}

#[test]
fn a_reflashed_unit_carries_on_its_season_and_the_old_card_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (hub, old_card, new_card) = (Loopback::start(folder.path()), with_days(50..60), with_days(62..64));
    let (id, token) = hub.hub().add_unit("farm", "block", "unit").unwrap();
    hub.upload(&old_card, &token).unwrap();
    hub.upload(&new_card, &token).unwrap();
    let whole = contents(&with_days((50..60).chain(62..64)));
    assert_eq!(contents(&hub.hub().whole_replica(id).unwrap()), whole);
    assert_eq!(contents(&new_card), whole);
    assert!(hub.upload(&old_card, &token).unwrap_err().to_string().contains("another card"));
}

#[test]
fn a_database_put_back_by_hand_gets_its_later_photos_again() {
    let folder = tempfile::tempdir().unwrap();
    let (hub, unit, copy) = (Loopback::start(folder.path()), with_days(50..55), folder.path().join("copy.db"));
    let token = hub.hub().add_unit("farm", "block", "unit").unwrap().1;
    hub.upload(&unit, &token).unwrap();
    unit.copy_to(&copy).unwrap();
    add_days(&unit, 55..58);
    hub.upload(&unit, &token).unwrap();
    let older = Store::open(&copy).unwrap();
    hub.upload(&older, &token).unwrap();
    assert_eq!(contents(&older), contents(&unit));
}

#[test]
fn a_token_writes_only_its_own_unit_until_revoked() {
    let folder = tempfile::tempdir().unwrap();
    let (hub, unit) = (Loopback::start(folder.path()), with_days(50..53));
    let [(own, token), (other, other_token)] =
        ["a", "b"].map(|name| hub.hub().add_unit("farm", "block", name).unwrap());
    hub.upload(&unit, &token).unwrap();
    // The other unit claims the same photos, with other measurements and tracks.
    let forged = with_days([]);
    (50..53).for_each(|day| add(&forged, 24 * day + 12, 5));
    hub.upload(&forged, &other_token).unwrap();
    assert_eq!(contents(&hub.hub().whole_replica(own).unwrap()), contents(&unit));
    assert_eq!(contents(&hub.hub().whole_replica(other).unwrap()), contents(&forged));
    hub.hub().revoke_token(own).unwrap();
    for token in [&token, "guess"] {
        assert!(hub.upload(&unit, token).unwrap_err().to_string().contains("401"));
    }
}

#[test]
fn last_year_is_shown_once_both_are_calibrated() {
    let store = with_days((40..170).step_by(5).chain((405..440).step_by(5)));
    calibrate(&store, 4);
    let this_year = || report::Report::new(&store, jiff::civil::date(2027, 7, 10), None, "").unwrap();
    assert!(!this_year().summary.calibrated);
    calibrate(&store, 30);
    let report = this_year();
    let then = report.last_year.iter().rfind(|point| point.0 <= report.harvest.unwrap()).unwrap().1;
    let (forecast, &(today, now)) = (report.summary.forecast.unwrap(), report.curve.last().unwrap());
    let a_year_ago = report.last_year.iter().find(|point| point.0 == today).unwrap().1;
    assert!((now / a_year_ago - 1.0).abs() < 0.03, "both seasons were the same: {now} against {a_year_ago}");
    assert!((forecast.diameter_mm / then - 1.0).abs() < 0.06, "{forecast:?} against {then}");
}
