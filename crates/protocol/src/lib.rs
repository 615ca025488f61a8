//! What a unit and its hub say to each other; docs/protocol.md gives the rules.

use anyhow::{Context, Result};
use measure::Digest;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::io::Read;
use store::{Page, StoredNote};

pub const MAX_BODY_BYTES: usize = 8 << 20;
const MAX_UNPACKED_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Batch {
    /// Names the database that the revisions count in. A new or restored database has a new one.
    pub stream: String,
    /// The unit has read everything that the hub holds, and takes over from its earlier stream.
    pub merged: bool,
    pub page: Page,
    /// Another page follows this one.
    pub more: bool,
    pub answers: Vec<Answer>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ack {
    /// Of the request's body. Only a hub that read this very batch can know it.
    pub batch_digest: Digest,
    /// The revision up to which the hub has everything; None if the unit must merge first.
    pub revision: Option<i64>,
    pub photo_count: u32,
    pub unix_time: i64,
    pub orders: Vec<Order>,
    /// Names of pictures that the hub lacks, and how many bytes of each it has.
    pub wanted: Vec<(String, u32)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub id: String,
    pub request: Request,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Note(StoredNote),
    /// TOML to lay over the unit's own file, in place of the last such.
    Settings(String),
    /// Upload the original of the photo with this digest.
    Original(Digest),
    /// Run `doctor` and upload what it finds.
    Checkup,
    Update(Update),
}

/// A file to fetch from the hub.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Update {
    pub digest: String,
    pub bytes: u64,
}

impl Update {
    /// Its digest is then safe as a file's name.
    pub fn is_well_formed(&self) -> bool {
        self.digest.len() >= 16
            && self.digest.bytes().all(|byte| byte.is_ascii_hexdigit())
            && (1..200 << 20).contains(&self.bytes)
    }
}

/// What `provision` sends, as JSON. The answer is a list of tokens.
#[derive(Serialize, Deserialize)]
pub struct Enrolment {
    pub admin: String,
    pub password: String,
    pub renew: bool,
    pub units: Vec<NewUnit>,
}

#[derive(Serialize, Deserialize)]
pub struct NewUnit {
    pub farm: String,
    pub block: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub order: String,
    /// Why the unit did not do it.
    pub refusal: Option<String>,
}

/// The hub's answer to a piece of a picture.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Received {
    pub name: String,
    pub bytes: u32,
}

pub fn pack(message: &impl Serialize) -> Result<Vec<u8>> {
    Ok(zstd::bulk::compress(&postcard::to_stdvec(message)?, 6)?)
}

pub fn unpack<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    let mut bytes = Vec::new();
    let mut decoder = zstd::Decoder::new(body)?;
    decoder.window_log_max(24)?;
    decoder.take(MAX_UNPACKED_BYTES).read_to_end(&mut bytes).context("it is not an orchardcam message")?;
    postcard::from_bytes(&bytes).context("the message is damaged, too large or from another version")
}
