//! Rows as they travel. Each is a row as it is now, so applying one twice changes nothing.
//!
//! A list of messages or of strings takes far more memory than its bytes, so a record holds only lists of numbers.

use crate::{Error, Revision};
use prost::Message;

/// Goes up with each release that adds a field which a reader must not pass over. See `Change::needs`.
pub const LEVEL: u32 = 1;
/// In one photo. A tree shows some hundreds, and a whole row some thousands.
pub const MAX_SIGHTINGS: usize = 20_000;
/// A page ends with the record that takes it past this. It packs to about half: 40 seconds on the slowest link.
const PAGE_BYTES: usize = 150_000;
/// A sighting takes 20 bytes at the very least, so a page that is not yet full has fewer than this.
const PAGE_SIGHTINGS: usize = PAGE_BYTES / 20;
/// A check-up with its test shot is the largest.
const MAX_JSON_BYTES: usize = 1 << 20;

#[derive(Clone, PartialEq, Message)]
pub struct Change {
    #[prost(message, required, tag = "1")]
    pub revision: Revision,
    /// The least `LEVEL` that can store this record whole.
    #[prost(uint32, tag = "2")]
    pub needs: u32,
    /// None if its kind is unknown here.
    #[prost(oneof = "Record", tags = "3, 4, 5, 6, 7")]
    pub record: Option<Record>,
}

impl Change {
    pub fn new(revision: Revision, record: Record) -> Self {
        Self { revision, needs: 1, record: Some(record) }
    }

    /// The record, if this program can store it whole.
    pub fn read(&self) -> Result<&Record, Error> {
        match &self.record {
            Some(Record::Note(json) | Record::State(State { json, .. })) if json.len() > MAX_JSON_BYTES => {
                Err(Error::TooLarge("1 MiB of JSON"))
            }
            Some(record) if self.needs <= LEVEL => Ok(record),
            _ => Err(Error::Unknown),
        }
    }
}

#[derive(Clone, PartialEq, prost::Oneof)]
pub enum Record {
    #[prost(message, boxed, tag = "3")]
    Photo(Box<Photo>),
    /// A photo's corrected time or tracks, without its outlines.
    #[prost(message, tag = "4")]
    Placing(Placing),
    /// An `Entry` as JSON.
    #[prost(string, tag = "5")]
    Note(String),
    #[prost(message, tag = "6")]
    Picture(Picture),
    #[prost(message, tag = "7")]
    State(State),
}

#[derive(Clone, PartialEq, Message)]
pub struct Photo {
    #[prost(message, required, tag = "1")]
    pub placing: Placing,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(uint32, tag = "3")]
    pub width: u32,
    #[prost(uint32, tag = "4")]
    pub height: u32,
    #[prost(float, tag = "5")]
    pub fruit_px: f32,
    #[prost(float, optional, tag = "6")]
    pub focal_px: Option<f32>,
    #[prost(float, tag = "7")]
    pub brightness: f32,
    #[prost(float, tag = "8")]
    pub contrast: f32,
    #[prost(float, tag = "9")]
    pub sharpness: f32,
    #[prost(float, tag = "10")]
    pub blank: f32,
    #[prost(message, required, tag = "11")]
    pub sightings: Sightings,
}

/// What may change about a stored photo.
#[derive(Clone, PartialEq, Message)]
pub struct Placing {
    #[prost(bytes = "vec", tag = "1")]
    pub photo: Vec<u8>,
    /// Unix seconds.
    #[prost(int64, tag = "2")]
    pub taken_at: i64,
    #[prost(sint32, tag = "3")]
    pub utc_offset: i32,
    #[prost(bool, tag = "4")]
    pub dated: bool,
    /// None until tracked.
    #[prost(message, optional, tag = "5")]
    pub links: Option<Links>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Links {
    #[prost(uint32, tag = "1")]
    pub season: u32,
    /// Its name.
    #[prost(string, optional, tag = "2")]
    pub flaw: Option<String>,
    /// a, b, dx and dy.
    #[prost(float, repeated, tag = "3")]
    pub view: Vec<f32>,
    #[prost(uint32, repeated, tag = "4")]
    pub fruit: Vec<u32>,
}

/// A photo's sightings by column, which packs far better than by row. Pixels and shares are in hundredths.
#[derive(Clone, PartialEq, Message)]
pub struct Sightings {
    #[prost(message, required, tag = "1")]
    pub classes: Blobs,
    #[prost(sint32, repeated, tag = "2")]
    pub scores: Vec<i32>,
    #[prost(sint32, repeated, tag = "3")]
    pub xs: Vec<i32>,
    #[prost(sint32, repeated, tag = "4")]
    pub ys: Vec<i32>,
    #[prost(sint32, repeated, tag = "5")]
    pub radii: Vec<i32>,
    #[prost(sint32, repeated, tag = "6")]
    pub widths: Vec<i32>,
    #[prost(sint32, repeated, tag = "7")]
    pub lengths: Vec<i32>,
    #[prost(sint32, repeated, tag = "8")]
    pub visibles: Vec<i32>,
    /// Red, green and blue for each.
    #[prost(bytes = "vec", tag = "9")]
    pub colours: Vec<u8>,
    #[prost(message, required, tag = "10")]
    pub shapes: Blobs,
    /// In thousandths; −1 for none.
    #[prost(sint32, repeated, tag = "11")]
    pub radius_errors: Vec<i32>,
    /// −1 for none.
    #[prost(sint32, repeated, tag = "12")]
    pub blushes: Vec<i32>,
}

/// Byte strings, laid end to end.
#[derive(Clone, PartialEq, Message)]
pub struct Blobs {
    #[prost(uint32, repeated, tag = "1")]
    lengths: Vec<u32>,
    #[prost(bytes = "vec", tag = "2")]
    bytes: Vec<u8>,
}

impl Blobs {
    pub fn push(&mut self, blob: &[u8]) {
        self.lengths.push(blob.len() as u32);
        self.bytes.extend(blob);
    }

    /// None unless there are just `count`.
    pub fn split(&self, count: usize) -> Option<Vec<&[u8]>> {
        if self.lengths.len() != count {
            return None;
        }
        let mut rest = self.bytes.as_slice();
        self.lengths.iter().map(|&length| rest.split_off(..length as usize)).collect()
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct Picture {
    #[prost(bytes = "vec", tag = "1")]
    pub photo: Vec<u8>,
    /// Its name.
    #[prost(string, tag = "2")]
    pub kind: String,
    #[prost(uint32, tag = "3")]
    pub bytes: u32,
    #[prost(bytes = "vec", tag = "4")]
    pub digest: Vec<u8>,
}

/// The profile, health or check-up.
#[derive(Clone, PartialEq, Message)]
pub struct State {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub json: String,
}

/// Whether these are enough for one request.
pub fn fill_a_page(changes: &[Change]) -> bool {
    changes.len() >= crate::MAX_LIST || changes.iter().map(Message::encoded_len).sum::<usize>() >= PAGE_BYTES
}

/// Refuses more sightings than a page can have, before any is made into a row.
pub(crate) fn check_size(changes: &[Change]) -> Result<(), Error> {
    let count = |change: &Change| match &change.record {
        Some(Record::Photo(photo)) => photo.sightings.scores.len(),
        _ => 0,
    };
    if changes.iter().map(count).sum::<usize>() > PAGE_SIGHTINGS + MAX_SIGHTINGS {
        return Err(Error::TooLarge("20,000 fruit in a photo"));
    }
    Ok(())
}
