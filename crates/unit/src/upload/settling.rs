//! Asks the hub whose the card's data is, once its token has changed.

use super::contact::Host;
use super::error::{Error, Result};
use super::line::Line;
use crate::config::Hub;
use crate::custody::{self, Division, Kept};
use crate::folder::Folder;
use store::Store;

/// Once this succeeds, all that is in the database may be sent.
pub(super) fn settle(line: &mut Line, store: &Store, folder: &Folder, hub: &Hub, host: &mut dyn Host) -> Result<()> {
    if custody::is_settled(store)? {
        return Ok(());
    }
    if divide(line, store, folder, hub)?.has_others() {
        if !host.is_card() {
            return Err(Error::AnotherUnit);
        }
        let earlier = custody::set_aside(store, folder, hub)?;
        let reclaimed = reclaim_all(line, store, folder, hub);
        let kept = Kept::of(&earlier).map_or_else(|error| error.to_string(), |kept| kept.to_string());
        host.start_afresh(&format!("this card has a new unit's token, and has started afresh: {kept}"))?;
        reclaimed?;
    } else if host.is_card() {
        reclaim_all(line, store, folder, hub)?;
    }
    store.catch_up()?;
    Ok(custody::settle(store, hub)?)
}

fn divide(line: &mut Line, store: &Store, folder: &Folder, hub: &Hub) -> Result<Division> {
    let owners = line.owners(&custody::claims(store)?)?;
    Ok(Division::of(store, folder, &owners, hub)?)
}

fn reclaim_all(line: &mut Line, store: &Store, folder: &Folder, hub: &Hub) -> Result<()> {
    for earlier in folder.earlier_folders() {
        // One that is damaged must not cut the unit off, nor pass for damage to its own database.
        let Some(earlier_store) = earlier.store_as_it_is().ok().filter(|store| store.check().is_ok()) else {
            tracing::warn!("cannot read {}", earlier.database().display());
            continue;
        };
        let division = divide(line, &earlier_store, &earlier, hub)?;
        custody::reclaim((&earlier_store, &earlier), (store, folder), division)?;
    }
    Ok(())
}
