//! Limits attempts to sign in.

use crate::error::{Error, Result};
use crate::hub::now;
use measure::Digest;
use parking_lot::Mutex;
use std::collections::HashMap;

const WINDOW_SECONDS: i64 = 15 * 60;
/// Failures allowed in that time.
const FOR_A_NAME: u32 = 8;
const FROM_AN_ADDRESS: u32 = 40;

/// Each attempt counts before its password is checked, so a burst cannot outrun the limit.
#[derive(Default)]
pub(crate) struct Attempts(Mutex<HashMap<Digest, Tally>>);

struct Tally {
    since: i64,
    count: u32,
}

/// What an attempt counts against, and the limit of each.
fn limits(address: &str, name: &str) -> [(Digest, u32); 2] {
    let address = format!("address {address}");
    let name = format!("name {}", name.trim().to_lowercase());
    [(Digest::of(address.as_bytes()), FROM_AN_ADDRESS), (Digest::of(name.as_bytes()), FOR_A_NAME)]
}

impl Attempts {
    pub fn begin(&self, address: &str, name: &str) -> Result<()> {
        let mut tallies = self.0.lock();
        let now = now();
        tallies.retain(|_, tally| now - tally.since < WINDOW_SECONDS);
        for (key, allowed) in limits(address, name) {
            let tally = tallies.entry(key).or_insert(Tally { since: now, count: 0 });
            if tally.count >= allowed {
                return Err(Error::TooManyAttempts);
            }
            tally.count += 1;
        }
        Ok(())
    }

    pub fn succeeded(&self, address: &str, name: &str) {
        let mut tallies = self.0.lock();
        for (key, _) in limits(address, name) {
            tallies.entry(key).and_modify(|tally| tally.count = tally.count.saturating_sub(1));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_failures_count_and_one_address_cannot_try_many_names() {
        let attempts = Attempts::default();
        for _ in 0..2 * FROM_AN_ADDRESS {
            attempts.begin("here", "grower").unwrap();
            attempts.succeeded("here", "grower");
        }
        for number in 0..FROM_AN_ADDRESS {
            attempts.begin("here", &number.to_string()).unwrap();
        }
        assert!(matches!(attempts.begin("here", "grower"), Err(Error::TooManyAttempts)));
        assert!(attempts.begin("there", "grower").is_ok());
    }
}
