//! A card that gets another token.

use crate::card::{Card, days, photo_name};
use crate::orchard::Loopback;
use crate::replication::contents;
use growth::Note;
use hub::UnitId;
use protocol::Request;
use protocol::records::Record;
use store::{Store, StoredNote};
use unit::custody;
use unit::folder::{Folder, file_name};

struct Farms {
    hub: Loopback,
    units: [UnitId; 2],
    tokens: [String; 2],
    _scratch: tempfile::TempDir,
}

const A: usize = 0;
const B: usize = 1;

impl Farms {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let hub = Loopback::start(scratch.path());
        let [a, b] = ["A", "B"].map(|farm| hub.hub().add_unit(farm, "block", "unit").unwrap());
        Self { hub, units: [a.0, b.0], tokens: [a.1, b.1], _scratch: scratch }
    }

    fn replica(&self, farm: usize) -> Store {
        self.hub.hub().whole_replica(self.units[farm]).unwrap()
    }

    /// It has delivered days 50 and 51 to A. It has not delivered day 52 and an entry, nor analysed day 53.
    fn card_of_a(&self) -> Card {
        let mut card = Card::new(&self.hub, &self.tokens[A]);
        card.take(50..52);
        card.call(&self.hub).unwrap();
        card.take([52]);
        card.store.add_note(&StoredNote::new(Note::Thinning { date: jiff::civil::date(2026, 6, 20) })).unwrap();
        card.store.set(unit::keys::HUB_SETTINGS, &"A's".into()).unwrap();
        std::fs::write(card.folder.inbox().join(photo_name(53)), "a photo").unwrap();
        card
    }
}

fn originals(folder: &Folder) -> Vec<String> {
    vision::files_under(&folder.originals()).map(|file| file_name(&file)).collect()
}

#[test]
fn another_units_token_gets_only_what_was_recorded_under_it() {
    let farms = Farms::new();
    let mut card = farms.card_of_a();
    card.start_with(&farms.hub, &farms.tokens[B]);
    // All this happens before the new token first reaches the hub.
    std::fs::remove_file(card.folder.inbox().join(photo_name(53))).unwrap();
    card.take([53, 60, 61]);
    std::fs::write(card.folder.inbox().join(photo_name(62)), "a photo").unwrap();
    card.call(&farms.hub).unwrap();

    assert_eq!(card.records().iter().filter(|record| matches!(record, Record::Photo(_))).count(), 2);
    assert_eq!(days(&farms.replica(B)), [60, 61]);
    assert_eq!(contents(&farms.replica(B)), contents(&card.store));
    assert!(farms.replica(B).notes().unwrap().is_empty() && card.store.notes().unwrap().is_empty());
    assert_eq!(card.store.get(unit::keys::HUB_SETTINGS).unwrap(), None);
    assert_eq!(originals(&card.folder), [60, 61].map(photo_name));
    assert_eq!(card.folder.waiting(), [card.folder.inbox().join(photo_name(62))]);

    let [earlier] = &card.folder.earlier_folders()[..] else { panic!("one folder is set aside") };
    assert_eq!(days(&earlier.store().unwrap()), [50, 51, 52, 53]);
    assert_eq!(originals(earlier), [50, 51, 52, 53].map(photo_name));
    assert!(card.host.notices[0].contains("3 photos or entries of it are not delivered"), "{:?}", card.host.notices);
}

#[test]
fn the_first_token_gets_its_rest_when_it_comes_back_wherever_the_link_fails() {
    for requests in 0..7 {
        let farms = Farms::new();
        let mut card = farms.card_of_a();
        for (farm, day) in [(B, 60), (A, 70), (B, 80), (A, 90)] {
            card.start_with(&farms.hub, &farms.tokens[farm]);
            card.take([day]);
            card.requests_left = if day < 80 { requests } else { usize::MAX };
            let outcome = card.call(&farms.hub);
            assert!(outcome.is_ok() || day < 80);
        }
        assert_eq!(days(&farms.replica(A)), [50, 51, 52, 70, 90], "after {requests} requests");
        assert_eq!(days(&farms.replica(B)), [60, 80], "after {requests} requests");
        assert_eq!(contents(&farms.replica(A)), contents(&card.store));
        assert_eq!([A, B].map(|farm| farms.replica(farm).notes().unwrap().len()), [1, 0]);
        assert_eq!(card.folder.waiting(), [card.folder.inbox().join(photo_name(53))]);
        assert!(custody::kept(&card.folder).iter().all(|kept| kept.undelivered == 0));
    }
}

#[test]
fn a_renewed_token_goes_on_even_after_a_slip_or_before_any_contact() {
    let farms = Farms::new();
    let unheard = Card::new(&farms.hub, &farms.tokens[B]);
    unheard.take(50..53);
    for (farm, mut card) in [(A, farms.card_of_a()), (B, unheard)] {
        card.start_with(&farms.hub, "mistyped");
        card.take([54]);
        card.call(&farms.hub).unwrap_err();
        card.start_with(&farms.hub, &farms.hub.hub().renew_token(farms.units[farm]).unwrap());
        card.take([55]);
        card.call(&farms.hub).unwrap();
        assert_eq!(days(&farms.replica(farm)), [50, 51, 52, 54, 55]);
        assert!(card.folder.earlier_folders().is_empty() && card.host.notices.is_empty());
    }
}

#[test]
fn a_card_that_never_reached_the_hub_keeps_a_revoked_units_photos() {
    let farms = Farms::new();
    let mut card = Card::new(&farms.hub, &farms.tokens[A]);
    card.take(50..53);
    farms.hub.hub().revoke_token(farms.units[A]).unwrap();
    card.start_with(&farms.hub, &farms.tokens[B]);
    card.call(&farms.hub).unwrap();
    assert!(days(&farms.replica(B)).is_empty());
    assert_eq!(custody::kept(&card.folder)[0].undelivered, 3);
}

#[test]
fn no_backup_brings_the_first_farms_data_back() {
    let farms = Farms::new();
    let mut card = farms.card_of_a();
    card.folder.back_up(&card.store).unwrap();
    card.start_with(&farms.hub, &farms.tokens[B]);
    card.call(&farms.hub).unwrap();
    card.store = Store::open(":memory:".as_ref()).unwrap();
    std::fs::write(card.folder.database(), [7; 8192]).unwrap();
    card.store = card.folder.open_or_restore(false).unwrap().0;
    assert!(days(&card.store).is_empty() && card.folder.waiting().is_empty());
}

#[test]
fn a_replacement_card_gets_the_settings_in_force_before_any_that_wait() {
    let farms = Farms::new();
    let send = |text: &str| farms.hub.hub().order(farms.units[A], &Request::Settings(text.into())).unwrap();
    ["older", "in force", "nonsense"].into_iter().for_each(send);
    farms.hub.hub().order(farms.units[A], &Request::Checkup).unwrap();
    farms.card_of_a();
    send("waiting");
    let mut replacement = Card::new(&farms.hub, &farms.tokens[A]);
    for _ in 0..2 {
        replacement.call(&farms.hub).unwrap();
        assert_eq!(replacement.host.obeyed, ["in force", "waiting"].map(|text| Request::Settings(text.into())));
    }
}
