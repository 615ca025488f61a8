//! The bodies of requests and answers. In each, tags 1 and 2 are kept for lists of messages, which `unpack` counts.

use crate::records::{self, Change};
use crate::{Answer, Body, Error, Revision, SentOrder, StreamId};

/// Asks whose a card's data is, before any of it is sent.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Hello {
    #[prost(message, repeated, tag = "1")]
    pub claims: Vec<Claim>,
    #[prost(message, required, tag = "3")]
    pub stream: StreamId,
}

/// What a card knows of the enrolment that it recorded something under.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Claim {
    /// The digest of the token that it had.
    #[prost(bytes = "vec", optional, tag = "1")]
    pub token: Option<Vec<u8>>,
    /// The stream that it uploaded.
    #[prost(message, optional, tag = "2")]
    pub stream: Option<StreamId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub enum Owner {
    /// The hub has never seen that token, nor that stream from this unit.
    Unknown = 0,
    /// The unit whose token came with the request.
    ThisUnit = 1,
    AnotherUnit = 2,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Welcome {
    /// Of the request's body. Only a hub that read this very request can know it.
    #[prost(bytes = "vec", tag = "3")]
    pub request_digest: Vec<u8>,
    /// One for each claim.
    #[prost(enumeration = "Owner", repeated, tag = "4")]
    pub owners: Vec<i32>,
    /// Another card or folder uploads as this unit, and would be cut off.
    #[prost(bool, tag = "5")]
    pub has_other_stream: bool,
    /// The unit's farm, block and name, for people.
    #[prost(string, tag = "6")]
    pub title: String,
}

/// The changes after one revision, up to and including another, and answers to orders.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Batch {
    #[prost(message, repeated, tag = "1")]
    pub changes: Vec<Change>,
    #[prost(message, repeated, tag = "2")]
    pub answers: Vec<Answer>,
    #[prost(message, required, tag = "3")]
    pub stream: StreamId,
    #[prost(message, required, tag = "4")]
    pub after: Revision,
    #[prost(message, required, tag = "5")]
    pub upto: Revision,
    /// Another page follows this one.
    #[prost(bool, tag = "6")]
    pub more: bool,
    /// The unit has read the hub's whole history, and takes over from its earlier stream.
    #[prost(bool, tag = "7")]
    pub merged: bool,
    /// The unit's health as JSON, out of turn, while its journal is held up.
    #[prost(string, optional, tag = "8")]
    pub health: Option<String>,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Ack {
    #[prost(message, repeated, tag = "1")]
    pub orders: Vec<SentOrder>,
    #[prost(message, repeated, tag = "2")]
    pub wanted: Vec<Wanted>,
    /// Of the request's body. Only a hub that read this very request can know it.
    #[prost(bytes = "vec", tag = "3")]
    pub request_digest: Vec<u8>,
    /// The revision up to which the hub has everything; None if the unit must read the history first.
    #[prost(message, optional, tag = "4")]
    pub revision: Option<Revision>,
    /// Why the change that follows `revision` could not be stored.
    #[prost(string, optional, tag = "5")]
    pub obstacle: Option<String>,
    /// How many photos the history holds.
    #[prost(uint32, tag = "6")]
    pub photo_count: u32,
    #[prost(int64, tag = "7")]
    pub unix_time: i64,
}

/// A picture that the hub lacks.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Wanted {
    #[prost(string, tag = "1")]
    pub name: String,
    /// How much of it has come.
    #[prost(uint32, tag = "2")]
    pub bytes: u32,
}

/// A page of the photos and notes that the hub holds for a unit. Its revisions count in the hub's own journal.
#[derive(Clone, PartialEq, prost::Message)]
pub struct History {
    #[prost(message, repeated, tag = "1")]
    pub changes: Vec<Change>,
    #[prost(message, required, tag = "3")]
    pub upto: Revision,
    /// Where the journal ends.
    #[prost(message, required, tag = "4")]
    pub latest: Revision,
}

/// The hub's answer to a piece of a picture.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Received {
    #[prost(string, tag = "3")]
    pub name: String,
    /// How much of it has come.
    #[prost(uint32, tag = "4")]
    pub bytes: u32,
}

impl Body for Hello {}
impl Body for Welcome {}
impl Body for Ack {}
impl Body for Received {}

impl Body for Batch {
    fn check_size(&self) -> Result<(), Error> {
        records::check_size(&self.changes)
    }
}

impl Body for History {
    fn check_size(&self) -> Result<(), Error> {
        records::check_size(&self.changes)
    }
}
