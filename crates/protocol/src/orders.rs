//! What a hub asks of a unit. A request is JSON, both on the way and in the hub's `orders` table.

use crate::{Error, OrderId};
use measure::Digest;
use serde::{Deserialize, Serialize};

/// Settings are the longest request, and a browser's form holds 64 KiB, which JSON's escapes can make six times that.
const MAX_REQUEST_BYTES: usize = 512 << 10;
const MAX_UPDATE_BYTES: u64 = 200 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    pub id: OrderId,
    pub request: Request,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Note(Entry),
    /// TOML to lay over the unit's own file, in place of the last such.
    Settings(String),
    /// Upload the original of the photo with this digest.
    Original(Digest),
    /// Run `doctor` and upload what it finds.
    Checkup,
    Update(Update),
}

/// Something that a person entered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub id: growth::NoteId,
    /// Unix seconds.
    pub noted_at: i64,
    pub by: Option<String>,
    pub note: growth::Note,
}

/// A file to fetch from the hub.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Update {
    pub digest: Digest,
    pub bytes: u64,
}

impl Update {
    pub fn is_well_formed(&self) -> bool {
        (1..MAX_UPDATE_BYTES).contains(&self.bytes)
    }
}

/// An order on its way. Its request is read apart, so that one of an unknown kind spoils no other.
#[derive(Clone, PartialEq, prost::Message)]
pub struct SentOrder {
    #[prost(message, required, tag = "1")]
    pub id: OrderId,
    #[prost(string, tag = "2")]
    pub request: String,
}

impl SentOrder {
    pub fn of(order: &Order) -> Self {
        let request = serde_json::to_string(&order.request).expect("a request has no map whose keys could fail");
        Self { id: order.id.clone(), request }
    }

    pub fn read(&self) -> Result<Order, Error> {
        if self.request.len() > MAX_REQUEST_BYTES {
            return Err(Error::TooLarge("512 KiB for an order"));
        }
        let request = serde_json::from_str(&self.request).map_err(|_| Error::Unknown)?;
        Ok(Order { id: self.id.clone(), request })
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize, prost::Message)]
pub struct Answer {
    #[prost(message, required, tag = "1")]
    pub order: OrderId,
    /// Why the unit did not do it.
    #[prost(string, optional, tag = "2")]
    pub refusal: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(request: &str) -> Result<Request, Error> {
        let sent = SentOrder { id: OrderId::random(), request: request.into() };
        sent.read().map(|order| order.request)
    }

    #[test]
    fn an_unknown_field_is_passed_over_and_an_unknown_kind_is_not() {
        let digest = Digest::of(b"update");
        let later = format!(r#"{{"update":{{"digest":"{digest}","bytes":7,"urgent":true}}}}"#);
        assert_eq!(read(&later), Ok(Request::Update(Update { digest, bytes: 7 })));
        assert_eq!(read(r#"{"wipe_lens":{"times":2}}"#), Err(Error::Unknown));
    }
}
