//! What streams, revisions and orders are known by.

use crate::Error;
use measure::Digest;
use serde::{Deserialize, Serialize};

/// A place in one database's journal. The default is before its first change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, prost::Message)]
#[serde(transparent)]
pub struct Revision(#[prost(int64, tag = "1")] pub i64);

impl Revision {
    pub const START: Self = Self(0);

    pub fn previous(self) -> Self {
        Self(self.0.saturating_sub(1))
    }
}

impl std::fmt::Display for Revision {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

macro_rules! random_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq, Serialize, Deserialize, prost::Message)]
        #[serde(transparent)]
        pub struct $name(#[prost(string, tag = "1")] String);

        impl $name {
            /// 128 bits, in hex.
            pub fn random() -> Self {
                Self(format!("{:032x}", rand::random::<u128>()))
            }

            /// The default is not.
            pub fn is_well_formed(&self) -> bool {
                self.0.parse::<Digest>().is_ok()
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }
    };
}

random_id! {
    /// Names the database that revisions count in. A new or restored database has a new one.
    StreamId
}

random_id! {
    /// Lets a unit tell an order that comes again from a new one.
    OrderId
}

/// A digest travels as its 16 bytes.
pub fn read_digest(bytes: &[u8]) -> Result<Digest, Error> {
    bytes.try_into().map(Digest).map_err(|_| Error::malformed("a digest is 16 bytes"))
}
