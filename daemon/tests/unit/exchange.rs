//! What crosses the link: with a later peer, from a new card, and over budget.

use crate::card::{Card, days};
use crate::orchard::{self, Loopback};
use crate::replication::contents;
use growth::Note;
use hub::UnitId;
use jiff::SignedDuration;
use protocol::records::{LEVEL, Record, State};
use protocol::{Ack, Batch, OrderId, Request, SentOrder};
use rand::{RngExt, SeedableRng};
use store::{Health, Store, StoredNote, Time};
use unit::upload::{self, Outcome, Progress};

struct Enrolled {
    hub: Loopback,
    unit: UnitId,
    card: Card,
    scratch: tempfile::TempDir,
}

impl Enrolled {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let hub = Loopback::start(&scratch.path().join("hub"));
        let (unit, token) = hub.hub().add_unit("farm", "block", "unit").unwrap();
        Self { card: Card::new(&hub, &token), hub, unit, scratch }
    }

    fn call(&mut self) -> Result<Outcome, upload::Error> {
        self.card.call(&self.hub)
    }

    fn replica(&self) -> Store {
        self.hub.hub().whole_replica(self.unit).unwrap()
    }

    fn order(&self, request: Request) {
        self.hub.hub().order(self.unit, &request).unwrap();
    }

    fn progress(&self) -> Progress {
        Progress::read(&self.card.store).unwrap()
    }

    fn report_health(&self, version: &str) {
        self.card.store.set(store::HEALTH, &Health { version: version.into(), ..Health::default() }).unwrap();
    }

    fn health_on_hub(&self) -> String {
        self.replica().health().unwrap().unwrap().version
    }
}

/// A message as a later program has it: with one more field, under a tag that nothing uses today.
#[derive(prost::Message)]
struct OneMore {
    #[prost(string, tag = "99")]
    field: String,
}

/// Protobuf messages that follow one another read as one.
fn with_one_more_field(message: &impl prost::Message) -> Vec<u8> {
    let more = OneMore { field: "from a later version".into() };
    [message.encode_to_vec(), prost::Message::encode_to_vec(&more)].concat()
}

/// A batch whose changes are left as bytes.
#[derive(prost::Message)]
struct RawChanges {
    #[prost(bytes = "vec", repeated, tag = "1")]
    changes: Vec<Vec<u8>>,
}

fn packed(message: &[u8]) -> Vec<u8> {
    crate::bounds::body_of(message)
}

/// Each change gets one more field. That is a new kind of record where `rewrite` has taken the known one away.
fn as_a_later_unit_sends(body: &[u8], rewrite: fn(&mut protocol::records::Change)) -> Vec<u8> {
    let mut batch: Batch = protocol::unpack(body).unwrap();
    let mut changes = std::mem::take(&mut batch.changes);
    changes.iter_mut().for_each(rewrite);
    let changes = RawChanges { changes: changes.iter().map(with_one_more_field).collect() };
    packed(&[prost::Message::encode_to_vec(&changes), with_one_more_field(&batch)].concat())
}

fn thinning() -> StoredNote {
    StoredNote::new(Note::Thinning { date: jiff::civil::date(2026, 6, 20) })
}

#[test]
fn one_more_field_is_passed_over_in_both_directions() {
    let mut unit = Enrolled::new();
    unit.card.take(50..53);
    unit.card.store.set(store::PROFILE, &Default::default()).unwrap();
    unit.card.tamper_with_requests = |body| {
        as_a_later_unit_sends(&body, |change| {
            if let Some(Record::State(State { json, .. })) = &mut change.record {
                *json = r#"{"block":{"name":"North","rootstock":"M9"},"soil":"loam"}"#.into();
            }
        })
    };
    unit.card.tamper_with_answers = |body| packed(&with_one_more_field(&protocol::unpack::<Ack>(&body).unwrap()));
    assert_eq!(unit.call().unwrap(), Outcome::Done);
    assert_eq!(contents(&unit.replica()), contents(&unit.card.store));
    assert_eq!(unit.replica().profile().unwrap().block.name, "North");
}

#[test]
fn a_record_that_the_hub_cannot_store_whole_is_not_acknowledged_and_comes_again() {
    let later_units: [crate::card::Tamper; 3] = [
        |body| as_a_later_unit_sends(&body, |change| _ = change.record.take_if(|it| matches!(it, Record::Note(_)))),
        |body| {
            as_a_later_unit_sends(&body, |change| {
                if let Some(Record::Note(json)) = &mut change.record {
                    *json = json.replace("thinning", "hail");
                }
            })
        },
        |body| {
            as_a_later_unit_sends(&body, |change| {
                change.needs = LEVEL + u32::from(matches!(change.record, Some(Record::Note(_))));
            })
        },
    ];
    for later_unit in later_units {
        let mut unit = Enrolled::new();
        unit.card.take([50]);
        unit.card.store.add_note(&thinning()).unwrap();
        unit.card.take([51]);
        unit.report_health("held up");
        unit.order(Request::Checkup);
        unit.card.tamper_with_requests = later_unit;
        let error = unit.call().unwrap_err();
        assert!(matches!(&error, upload::Error::Rejected(why) if why.contains("later version")), "{error}");
        assert_eq!(days(&unit.replica()), [50]);
        assert_eq!(unit.card.store.facts_after(unit.progress().sent).unwrap(), 2);
        assert_eq!(unit.health_on_hub(), "held up");
        assert_eq!(unit.card.host.obeyed, [Request::Checkup]);

        // As after the hub's upgrade.
        unit.card.tamper_with_requests = |body| body;
        unit.call().unwrap();
        assert_eq!(contents(&unit.replica()), contents(&unit.card.store));
        assert_eq!(unit.replica().notes().unwrap(), unit.card.store.notes().unwrap());
    }
}

#[test]
fn an_unknown_order_is_refused_alone() {
    let mut unit = Enrolled::new();
    unit.order(Request::Checkup);
    unit.order(Request::Settings("after it".into()));
    unit.card.tamper_with_answers = |body| {
        let mut ack: Ack = protocol::unpack(&body).unwrap();
        if !ack.orders.is_empty() {
            ack.orders.insert(1, SentOrder { id: OrderId::random(), request: r#"{"wipe_lens":2}"#.into() });
        }
        protocol::pack(&ack)
    };
    unit.call().unwrap();
    assert_eq!(unit.card.host.obeyed, [Request::Checkup, Request::Settings("after it".into())]);
    let answers = unit.card.batches.iter().flat_map(|batch| &batch.answers);
    let refusals: Vec<_> = answers.map(|answer| answer.refusal.as_deref()).collect();
    assert_eq!(refusals, [None, Some("it needs a later version of orchardcam"), None]);
}

#[test]
fn a_new_card_sends_only_what_is_new_and_all_of_it_to_a_hub_that_has_lost_it() {
    let mut unit = Enrolled::new();
    unit.card.take(50..55);
    unit.call().unwrap();
    let backup = unit.scratch.path().join("backup.db");
    unit.replica().copy_to(&backup).unwrap();
    unit.card.take(55..60);
    unit.card.store.add_note(&thinning()).unwrap();
    unit.call().unwrap();

    unit.card = Card::new(&unit.hub, &unit.card.token);
    unit.card.take([61]);
    unit.call().unwrap();
    let own = contents(&unit.card.store).pop().unwrap().digest;
    for record in unit.card.records() {
        match record {
            Record::Photo(photo) => assert_eq!(photo.placing.photo, own.0),
            Record::Placing(placing) => assert_eq!(placing.photo, own.0),
            other => panic!("{other:?} was sent again"),
        }
    }
    assert_eq!(contents(&unit.replica()), contents(&unit.card.store));

    std::fs::rename(backup, unit.hub.folder.join(format!("units/{}.db", unit.unit))).unwrap();
    unit.call().unwrap();
    assert_eq!(unit.card.records().iter().filter(|record| matches!(record, Record::Photo(_))).count(), 6);
    assert_eq!(contents(&unit.replica()), contents(&unit.card.store));
    assert_eq!(unit.replica().notes().unwrap().len(), 1);
}

#[test]
fn over_budget_one_small_call_a_day_brings_health_and_the_order_that_ends_it() {
    const DAY: SignedDuration = SignedDuration::from_hours(24);
    let mut unit = Enrolled::new();
    unit.call().unwrap();
    unit.card.host.monthly_mb = 0.005;
    let settings = unit::config::Hub { monthly_mb: 0.005, ..unit.hub.settings(&unit.card.token) };
    let held_until = |card: &Card, now| upload::held_until(&card.store, &settings, now).unwrap();
    assert_eq!(held_until(&unit.card, unit.card.now), None);

    unit.card.take(50..53);
    unit.report_health("still here");
    let before = unit.progress().month_bytes;
    assert_eq!(unit.call().unwrap(), Outcome::OverBudget);
    assert!(unit.progress().month_bytes - before < 8000);
    assert_eq!(unit.health_on_hub(), "still here");
    assert!(days(&unit.replica()).is_empty());
    let now = unit.card.now;
    assert_eq!(held_until(&unit.card, now + DAY / 2), Some(now + DAY));
    assert_eq!(held_until(&unit.card, now + DAY), None);

    unit.order(Request::Settings("100".into()));
    assert_eq!(unit.call().unwrap(), Outcome::Done);
    assert_eq!(days(&unit.replica()), [50, 51, 52]);
}

#[test]
fn a_day_costs_at_most_a_fifth_more_than_under_0_1_0() {
    /// The body in which 0.1.0 sent these photos, which had no standard error or blush then.
    const RELEASED_BYTES: usize = 82_099;
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let store = Store::open(":memory:".as_ref()).unwrap();
    for hour in (7..19).map(|hour| 24 * 60 + hour) {
        let unix = orchard::SPRING + 3600 * hour;
        let mut photo = orchard::photo(&format!("{hour}.jpg"), Time { unix, utc_offset: 0, dated: true }, unix, 150);
        for sighting in &mut photo.sightings {
            sighting.radius_error = Some(rng.random_range(0.005..0.1));
            sighting.blush = Some(rng.random());
        }
        store.add_photo(&mut photo).unwrap();
    }
    let mut after = protocol::Revision::START;
    let mut bytes = 0;
    while store.changes_after(after).unwrap() > 0 {
        let page = store.page(after).unwrap();
        after = page.upto;
        bytes += protocol::pack(&Batch { changes: page.changes, ..Batch::default() }).len();
    }
    println!("{bytes} bytes");
    assert!(bytes <= RELEASED_BYTES * 6 / 5, "{bytes} bytes");
}
