//! The costliest bodies that we can think of are refused or decoded by a process that cannot have over 50 MB.

use prost::Message;
use prost::encoding::encode_varint;
use protocol::records::{Change, MAX_SIGHTINGS, Photo, Placing, Record, Sightings, State};
use protocol::{Ack, Batch, Hello, MAX_UNPACKED_BYTES, Revision, Welcome};
use std::path::Path;
use std::time::Instant;
use store::Store;

const CAP_KB: u32 = 50_000_000 / 1024;
/// Names the folder of bodies, to the process under the cap.
const BODIES: &str = "ORCHARDCAM_TEST_BODIES";
const ROOM: usize = MAX_UNPACKED_BYTES - 1000;

pub fn body_of(message: &[u8]) -> Vec<u8> {
    [&b"OC2\n"[..], &zstd::bulk::compress(message, 1).unwrap()].concat()
}

/// `bytes` as the field with the last of these tags, within the one before, and so on.
fn within(tags: &[u8], bytes: Vec<u8>) -> Vec<u8> {
    let wrap = |inner: Vec<u8>, tag: &u8| {
        let mut outer = vec![tag << 3 | 2];
        encode_varint(inner.len() as u64, &mut outer);
        [outer, inner].concat()
    };
    tags.iter().rev().fold(bytes, wrap)
}

fn batch_of(record: Record) -> Vec<u8> {
    Batch { changes: vec![Change::new(Revision(1), record)], ..Batch::default() }.encode_to_vec()
}

fn state(key: &str, json: String) -> Vec<u8> {
    batch_of(Record::State(State { key: key.into(), json }))
}

/// Its last sighting is unsound, so that all are decoded and none is stored.
fn crowded_photo(count: usize) -> Vec<u8> {
    let mut sightings = Sightings { colours: vec![0; 3 * count], ..Sightings::default() };
    for _ in 0..count {
        sightings.classes.push(b"a");
        sightings.shapes.push(&[0; 6]);
    }
    let Sightings { scores, xs, ys, radii, widths, lengths, visibles, .. } = &mut sightings;
    for column in [scores, xs, ys, radii, widths, lengths, visibles] {
        *column = vec![1; count];
    }
    sightings.radii[count - 1] = 0;
    let placing = Placing { photo: vec![0; 16], ..Placing::default() };
    batch_of(Record::Photo(Photo { placing, width: 1, height: 1, sightings, ..Photo::default() }.into()))
}

/// Each with what its outcome says.
fn costly_messages() -> Vec<(&'static str, Vec<u8>, &'static str)> {
    // A list doubles when it is full, so one more than a power of two takes the most memory.
    let doubled = [within(&[3], vec![1; (2 << 20) + 1]), within(&[4], vec![1; (1 << 19) + 1])].concat();
    vec![
        ("a bomb", vec![0; 100 << 20], "3 MiB"),
        ("empty changes", [0x0a, 0].repeat(ROOM / 2), "200 items"),
        ("empty answers", [0x12, 0].repeat(ROOM / 2), "200 items"),
        ("unknown fields", [0x78, 0].repeat(ROOM / 2), "stored"),
        ("one field again and again", within(&[1], [0x1a, 0, 0x22, 0].repeat(ROOM / 4)), "malformed"),
        ("nested groups", vec![0x7b; ROOM], "malformed"),
        ("a long column", within(&[1, 3, 11, 3], vec![1; ROOM]), "malformed"),
        ("doubled columns", within(&[1, 3, 11], doubled), "malformed"),
        ("a list of owners", within(&[4], vec![1; ROOM]), "malformed"),
        ("too many sightings", crowded_photo(150_000), "20,000 fruit"),
        ("the most sightings", crowded_photo(MAX_SIGHTINGS), "malformed"),
        (
            "a bushy profile",
            state("profile", format!(r#"{{"block":{{"a":[{}0]}}}}"#, r#"{"":0},"#.repeat(9000))),
            "stored",
        ),
        ("a long profile", state("profile", format!("[{}0]", "0,".repeat(500_000))), "64 KiB"),
        ("a deep check-up", state("checkup", "[".repeat(1 << 20)), "malformed"),
        ("a long note", batch_of(Record::Note(" ".repeat(ROOM))), "1 MiB"),
    ]
}

fn outcome(body: &[u8], store: &Store) -> String {
    let batch = match protocol::unpack::<Batch>(body) {
        Ok(batch) => batch,
        Err(error) => return error.to_string(),
    };
    store.follow(&batch.changes).unwrap().map_or("stored".into(), |obstacle| obstacle.reason)
}

fn decode_each(folder: &Path) {
    let store = Store::open(":memory:".as_ref()).unwrap();
    for file in vision::files_under(folder) {
        let body = std::fs::read(&file).unwrap();
        let started = Instant::now();
        let outcome = outcome(&body, &store);
        println!("{} ({} bytes, {:.0?}): {outcome}", unit::folder::file_name(&file), body.len(), started.elapsed());
        drop(protocol::unpack::<Hello>(&body));
        drop(protocol::unpack::<Welcome>(&body));
        drop(protocol::unpack::<Ack>(&body));
    }
}

#[test]
fn no_body_takes_over_50_mb() {
    if let Some(folder) = std::env::var_os(BODIES) {
        return decode_each(folder.as_ref());
    }
    let folder = tempfile::tempdir().unwrap();
    let messages = costly_messages();
    for (name, message, _) in &messages {
        std::fs::write(folder.path().join(name), body_of(message)).unwrap();
    }
    let capped = std::process::Command::new("sh")
        .args(["-c", &format!("ulimit -d {CAP_KB} && exec \"$0\" --exact --nocapture \"$1\"")])
        .arg(std::env::current_exe().unwrap())
        .arg("bounds::no_body_takes_over_50_mb")
        .env(BODIES, folder.path())
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&capped.stdout);
    println!("{printed}");
    assert!(capped.status.success(), "{}", String::from_utf8_lossy(&capped.stderr));
    for (name, _, expected) in messages {
        let line = printed.lines().find(|line| line.contains(&format!("{name} ("))).unwrap();
        assert!(line.contains(expected), "{line}");
    }
}
