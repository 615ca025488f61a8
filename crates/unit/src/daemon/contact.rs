//! Calling the hub, and what to do when that fails.

use super::clock::Source;
use super::{Recovery, Unit, World};
use crate::power::Level;
use crate::upload::{self, Contact, Host, Outcome};
use anyhow::Result;
use protocol::Order;
use store::Store;

const FIRST_RETRY: i64 = 60;
const LONGEST_RETRY: i64 = 4 * 3600;
/// A contact gives way to a photo that is due, but not before it has had this long.
const LEAST_SECONDS: i64 = 20;

struct Caller<'a> {
    unit: &'a mut Unit,
    world: &'a mut dyn World,
    began: i64,
}

fn of_store(error: anyhow::Error) -> store::Error {
    error.downcast().unwrap_or_else(|error| store::Error::Unreadable(error.to_string()))
}

impl Host for Caller<'_> {
    fn hub_time(&mut self, time: jiff::Timestamp) -> store::Result<()> {
        self.unit.learn_time(self.world, Source::Hub, time.as_second()).map_err(of_store)
    }

    fn obey(&mut self, order: &Order) -> store::Result<Option<String>> {
        self.unit.obey(self.world, order).map_err(of_store)
    }

    fn monthly_mb(&self) -> Option<f64> {
        self.unit.config.hub.as_ref().map(|hub| hub.monthly_mb)
    }

    fn is_card(&self) -> bool {
        true
    }

    fn start_afresh(&mut self, notice: &str) -> store::Result<()> {
        self.unit.health.faults.clear();
        self.unit.health.last_upload = None;
        self.unit.fault(self.world, notice.into());
        self.unit.apply_settings(self.world).map_err(of_store)
    }

    fn may_go_on(&mut self) -> bool {
        let now = self.world.uptime();
        self.world.progress() && (now < self.began + LEAST_SECONDS || self.unit.next_shot.is_none_or(|due| now < due))
    }
}

impl Unit {
    pub(super) fn contact(&mut self, world: &mut dyn World) -> Result<()> {
        let every = self.config.hub.as_ref().map_or(LONGEST_RETRY, |hub| hub.every.as_secs());
        let (mut finished, mut refused) = (false, false);
        let reached = self.attempt(world, |unit, world| {
            finished = unit
                .call_hub(world)
                .inspect_err(|error| refused = error.downcast_ref().is_some_and(upload::Error::hub_answered))?;
            unit.health.last_upload = Some(unit.now(world));
            Ok(())
        })?;
        self.attempt(world, |_, world| world.disconnect())?;
        self.failed_contacts = if reached { 0 } else { self.failed_contacts + 1 };
        self.modem_is_suspect = !reached && !refused;
        // The jitter keeps a fleet that lost its hub together from coming back together.
        let backoff = (FIRST_RETRY.min(every) << self.failed_contacts.saturating_sub(1).min(16))
            .min(LONGEST_RETRY)
            .min(8 * every);
        let wait = if !reached {
            rand::random_range(backoff / 2..=backoff).max(1)
        } else if finished {
            every
        } else {
            0
        };
        (self.last_contact, self.next_contact) = (Some(world.uptime()), world.uptime() + wait);
        if reached && self.trial.as_ref().is_some_and(|trial| trial.has_measured) {
            self.attempt(world, |unit, world| unit.end_trial(world, true))?;
        } else if !self.attempt(world, Self::install_update)? && reached {
            // The hub should hear of a refusal before the next regular contact.
            self.next_contact = self.next_contact.min(world.uptime() + FIRST_RETRY);
        }
        Ok(())
    }

    fn call_hub(&mut self, world: &mut dyn World) -> Result<bool> {
        let Some(hub) = self.config.hub.clone() else { return Ok(true) };
        let recovery = match self.failed_contacts % 4 {
            2 if self.modem_is_suspect => Recovery::Reset,
            3 if self.modem_is_suspect => Recovery::PowerCycle,
            _ => Recovery::None,
        };
        let (signal, network_time) = world.connect(recovery)?;
        self.health.signal_percent = signal;
        network_time.into_iter().try_for_each(|unix| self.learn_time(world, Source::Modem, unix))?;
        self.read_clock(world)?;
        self.save_health(world)?;

        let now = self.now(world);
        // A connection of its own, since orders change the unit while this is in use.
        let (store, folder, mut link) =
            (Store::open(&self.folder.database())?, self.folder.clone(), world.link(&hub, now.as_second())?);
        let contact = Contact {
            store: &store,
            folder: &folder,
            link: link.as_mut(),
            hub: &hub,
            now,
            with_pictures: self.level == Level::Normal,
        };
        match contact.run(&mut Caller { began: world.uptime(), unit: self, world }) {
            Err(upload::Error::Store(error)) => Err(error.into()),
            outcome => Ok(outcome? != Outcome::More),
        }
    }
}
