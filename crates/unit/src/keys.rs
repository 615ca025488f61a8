//! The stored values that belong to an enrolment, and that a card forgets when it starts afresh for another.

use protocol::{Answer, Update};
use store::{Key, Store};

/// The TOML that the hub last sent.
pub const HUB_SETTINGS: Key<String> = Key::new("hub_settings");
/// How the latest orders were answered.
pub const ANSWERS: Key<Vec<Answer>> = Key::new("answers");
/// The Unix time of the last backup, and how many photos it holds.
pub const BACKUP: Key<(i64, u32)> = Key::new("backup");
/// The update that is being fetched.
pub const WANTED_UPDATE: Key<Update> = Key::new("wanted_update");

pub(crate) fn forget(store: &Store) -> store::Result<()> {
    store.remove(HUB_SETTINGS)?;
    store.remove(ANSWERS)?;
    store.remove(BACKUP)?;
    store.remove(WANTED_UPDATE)?;
    store.remove(store::PROFILE)?;
    store.remove(store::HEALTH)?;
    store.remove(store::CHECKUP)
}
