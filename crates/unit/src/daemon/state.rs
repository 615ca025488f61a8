//! What a running unit holds, and how it keeps account of its own health.

use super::agenda::Agenda;
use super::clock::Clock;
use super::error::{Error, Result};
use super::world::World;
use crate::config::{Config, Level};
use crate::folder::Folder;
use crate::update::Updates;
use jiff::{SignedDuration, Timestamp};
use measure::Uptime;
use store::{Fault, HEALTH, Health, Store};

pub(super) const DAY: SignedDuration = SignedDuration::from_hours(24);
/// How soon to look again at a low battery, a hot processor or a task that failed.
pub(super) const LOOK_AGAIN: SignedDuration = SignedDuration::from_mins(15);
const FAULTS_KEPT: usize = 8;
/// A fault that comes again within this is not written again, to spare the card.
const SAME_FAULT: SignedDuration = SignedDuration::from_hours(1);

/// In the order in which they take turns.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Task {
    Shoot,
    Analyse,
    Contact,
}

/// An update that has yet to measure a photo and reach the hub.
pub(super) struct Trial {
    pub deadline: Uptime,
    pub has_measured: bool,
}

pub struct Unit {
    pub(super) own_config: Config,
    /// With the hub's settings laid over.
    pub(super) config: Config,
    pub(super) folder: Folder,
    pub(super) store: Store,
    pub(super) clock: Clock,
    pub(super) health: Health,
    pub(super) level: Level,
    pub(super) agenda: Agenda,
    pub(super) last_task: Option<Task>,
    pub(super) updates: Updates,
    pub(super) trial: Option<Trial>,
    /// An update is to start or to be dropped, which takes a new process.
    pub must_restart: bool,
}

impl Unit {
    pub fn store(&self) -> &Store {
        &self.store
    }

    pub(super) fn now(&self, world: &dyn World) -> Timestamp {
        self.clock.at(world.uptime())
    }

    /// Turns any failure but a damaged database into a recorded fault. Returns whether all went well.
    pub(super) fn attempt(
        &mut self,
        world: &mut dyn World,
        task: impl FnOnce(&mut Self, &mut dyn World) -> Result<()>,
    ) -> Result<bool> {
        let outcome = task(self, world);
        self.settle(world, outcome)
    }

    /// As `attempt`, for a task that has been done.
    pub(super) fn settle(&mut self, world: &mut dyn World, outcome: Result<(), impl Into<Error>>) -> Result<bool> {
        match outcome.map_err(Into::into) {
            Ok(()) => Ok(true),
            Err(damage @ Error::Store(store::Error::Damaged(_))) => Err(damage),
            Err(error) => {
                self.fault(world, error.to_string());
                Ok(false)
            }
        }
    }

    pub(super) fn fault(&mut self, world: &mut dyn World, message: String) {
        tracing::warn!("{message}");
        let at = self.now(world);
        let faults = &mut self.health.faults;
        if faults.iter().any(|fault| fault.message == message && at.duration_since(fault.at).abs() < SAME_FAULT) {
            return;
        }
        faults.retain(|fault| fault.message != message);
        faults.push(Fault { at, message });
        faults.drain(..faults.len().saturating_sub(FAULTS_KEPT));
        // The fault may be that nothing can be written; it is then saved with the next health.
        self.save_health(world).ok();
    }

    pub(super) fn save_health(&mut self, world: &mut dyn World) -> store::Result<()> {
        self.health.at = self.now(world);
        self.health.version = self.updates.version();
        self.health.clock_trusted = self.clock.is_trusted();
        self.health.next_photo = self.agenda.next_shot.map(|due| self.clock.at(due));
        self.health.saving_power = self.level.saving().map(Into::into);
        self.health.photos_to_analyse = self.folder.waiting().len() as u32;
        self.store.set(HEALTH, &self.health)
    }
}
