//! The unattended unit: decides what to do next, and does it through a `World`.

mod clock;
mod contact;
mod orders;
mod shooting;
mod updating;
mod world;

pub use shooting::ShotName;
pub use world::{Analysed, Recovery, SystemTime, World};

use crate::config::Config;
use crate::folder::{Folder, file_name, move_photo};
use crate::power::Level;
use crate::update::Updates;
use anyhow::Result;
use clock::Clock;
use jiff::Timestamp;
use std::collections::HashMap;
use std::path::PathBuf;
use store::{Fault, Health, Store};
use updating::Trial;

const DAY: i64 = 86_400;
const BACKUP_EVERY: i64 = 3 * DAY;
/// How soon to look again at a low battery, a hot processor or a task that failed.
const LOOK_AGAIN: i64 = 15 * 60;
const FAULTS_KEPT: usize = 8;
/// A unit that sleeps wakes this long before its photo, and does not bother for less than SHORTEST_SLEEP.
const BOOT_SECONDS: i64 = 180;
const SHORTEST_SLEEP: i64 = 20 * 60;
const FLAT_BATTERY_SLEEP: i64 = 3 * 3600;
/// State keys. The first holds when a trial alarm is to ring; the second, that one did wake the board.
pub const WAKE_TRIAL: store::Key<i64> = store::Key::new("wake_trial");
pub const WAKE_VERIFIED: store::Key<bool> = store::Key::new("wake_verified");

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Task {
    Shoot,
    Analyse,
    Contact,
}

/// All times here are the world's uptime, which never jumps.
pub struct Unit {
    own_config: Config,
    /// With the hub's settings laid over.
    config: Config,
    folder: Folder,
    store: Store,
    clock: Clock,
    health: Health,
    level: Level,
    last_task: Option<Task>,
    next_shot: Option<i64>,
    last_shot: Option<i64>,
    next_contact: i64,
    last_contact: Option<i64>,
    failed_contacts: u32,
    modem_is_suspect: bool,
    next_backup: i64,
    /// Photos whose analysis failed: how often, and when to try again.
    troubled: HashMap<PathBuf, (u32, i64)>,
    updates: Updates,
    trial: Option<Trial>,
    /// An update is to start or to be dropped, which takes a new process.
    pub must_restart: bool,
}

impl Unit {
    /// Repairs what a crash left. The caller holds the folder's lock.
    pub fn start(own_config: &Config, folder: &Folder, world: &mut dyn World) -> Result<Self> {
        let (updates, uptime) = (Updates::of(folder), world.uptime());
        let (store, restored) = folder.open_or_restore(updates.rollback().is_some())?;
        let mut unit = Self {
            own_config: own_config.clone(),
            config: own_config.clone(),
            folder: folder.clone(),
            clock: Clock::new(&store, world)?,
            health: store.health().ok().flatten().unwrap_or_default(),
            store,
            level: Level::Normal,
            last_task: None,
            next_shot: None,
            last_shot: None,
            next_contact: uptime,
            last_contact: None,
            failed_contacts: 0,
            modem_is_suspect: false,
            next_backup: uptime,
            troubled: HashMap::new(),
            trial: updates.is_on_trial().then(|| Trial::starting(uptime)),
            updates,
            must_restart: false,
        };
        restored.into_iter().chain(unit.updates.rollback()).for_each(|message| unit.fault(world, message));
        unit.attempt(world, |unit, _| unit.updates.forget_rollback())?;
        // A full disk must not stop the unit from starting: it is what frees space.
        unit.attempt(world, |unit, world| unit.make_room(world).map(drop))?;
        if let Some(hub) = &own_config.hub {
            unit.attempt(world, |unit, _| Ok(crate::custody::note_token(&unit.store, folder, hub)?))?;
        }
        unit.attempt(world, Self::apply_settings)?;
        unit.attempt(world, Self::read_clock)?;
        unit.attempt(world, Self::conclude_wake_trial)?;
        unit.plan_shot(world);
        // A technician who has just plugged a new unit in wants to see it work, and so does a trial.
        if (unit.store.photo_count()? == 0 || unit.trial.is_some()) && folder.waiting().is_empty() {
            unit.next_shot = Some(uptime);
        }
        unit.attempt(world, Self::save_health)?;
        Ok(unit)
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Does the most urgent thing, and returns how many seconds may pass before the next step.
    /// It fails only if the database is damaged; then start again.
    pub fn step(&mut self, world: &mut dyn World) -> Result<i64> {
        self.attempt(world, Self::read_clock)?;
        self.attempt(world, Self::read_battery)?;
        let now = world.uptime();
        if self.trial.as_ref().is_some_and(|trial| trial.deadline <= now) {
            self.attempt(world, |unit, world| unit.end_trial(world, false))?;
        }
        let too_hot = world.celsius().is_some_and(|celsius| celsius > self.config.power.max_celsius);
        let waiting = self.folder.waiting();
        let ready = waiting.iter().find(|photo| self.troubled.get(*photo).is_none_or(|trouble| trouble.1 <= now));
        let may_contact = self.config.hub.is_some() && !too_hot && self.level < Level::Halt;
        // A unit that is saving power still calls once a day, so that the grower hears of it.
        let next_contact = self
            .last_contact
            .filter(|_| self.level > Level::Normal)
            .map_or(self.next_contact, |last| self.next_contact.max(last + DAY));
        let analysable = ready.filter(|_| !too_hot && self.level < Level::NoAnalysis);
        let contact_due = may_contact && next_contact <= now;

        // A task never runs twice in a row while another waits, so that none can starve the rest.
        let due = [
            (Task::Shoot, self.next_shot.is_some_and(|due| due <= now)),
            (Task::Analyse, analysable.is_some()),
            (Task::Contact, contact_due),
        ];
        let mut due = due.into_iter().filter_map(|(task, is_due)| is_due.then_some(task));
        self.last_task = due.clone().find(|task| Some(*task) > self.last_task).or(due.next());

        if self.last_task == Some(Task::Shoot) {
            self.attempt(world, Self::shoot)?;
            self.plan_shot(world);
        } else if let Some(photo) = analysable.filter(|_| self.last_task == Some(Task::Analyse)) {
            self.analyse(world, photo)?;
        } else if self.last_task == Some(Task::Contact) {
            self.contact(world)?;
        } else if self.next_backup <= now && self.level == Level::Normal && self.trial.is_none() {
            self.next_backup = now + DAY;
            self.attempt(world, Self::back_up)?;
        } else {
            let held_back = too_hot || self.level > Level::Normal || !waiting.is_empty() || self.trial.is_some();
            let due = [self.next_shot, may_contact.then_some(next_contact), held_back.then_some(now + LOOK_AGAIN)];
            let wait = due.into_iter().flatten().min().map_or(DAY, |due| due - now).clamp(1, DAY);
            self.attempt(world, |unit, world| unit.halt_if_wise(world, wait))?;
            return Ok(wait);
        }
        world.progress();
        Ok(0)
    }

    /// Turns any failure but a damaged database into a recorded fault. Returns whether all went well.
    fn attempt(
        &mut self,
        world: &mut dyn World,
        task: impl FnOnce(&mut Self, &mut dyn World) -> Result<()>,
    ) -> Result<bool> {
        match task(self, world) {
            Ok(()) => Ok(true),
            Err(error) if matches!(error.downcast_ref(), Some(store::Error::Damaged(_))) => Err(error),
            Err(error) => {
                self.fault(world, format!("{error:#}"));
                Ok(false)
            }
        }
    }

    fn fault(&mut self, world: &mut dyn World, message: String) {
        tracing::warn!("{message}");
        let (at, faults) = (self.now(world), &mut self.health.faults);
        let repeated =
            faults.iter().any(|fault| fault.message == message && at.duration_since(fault.at).as_secs().abs() < 3600);
        if !repeated {
            faults.retain(|fault| fault.message != message);
            faults.push(Fault { at, message });
            faults.drain(..faults.len().saturating_sub(FAULTS_KEPT));
            // The fault may be that nothing can be written; it is then saved with the next health.
            self.save_health(world).ok();
        }
    }

    fn now(&self, world: &dyn World) -> Timestamp {
        self.clock.at(world.uptime())
    }

    fn save_health(&mut self, world: &mut dyn World) -> Result<()> {
        self.health = Health {
            at: self.now(world),
            version: self.updates.version(),
            clock_trusted: self.clock.is_trusted(),
            next_photo: self.next_shot.map(|due| self.clock.at(due)),
            saving_power: self.level.saving().map(Into::into),
            photos_to_analyse: self.folder.waiting().len() as u32,
            ..self.health.clone()
        };
        Ok(self.store.set(store::HEALTH, &self.health)?)
    }

    fn read_battery(&mut self, world: &mut dyn World) -> Result<()> {
        let volts = world.battery_volts();
        self.health.battery_volts = volts.as_ref().ok().copied().flatten();
        let level = self.config.power.level(self.health.battery_volts, self.level);
        if std::mem::replace(&mut self.level, level) != level {
            tracing::info!("power: {}", level.saving().unwrap_or("back to normal"));
            self.save_health(world)?;
        }
        volts.map(drop)
    }

    fn analyse(&mut self, world: &mut dyn World, photo: &std::path::Path) -> Result<()> {
        let analysed = self.attempt(world, |unit, world| {
            let name = file_name(photo);
            let outcome = match ShotName::parse(&name) {
                Some(shot) => world.analyse(
                    &unit.folder,
                    &unit.config.analysis,
                    photo,
                    unit.clock.time_of(&shot, &unit.config.zone()),
                ),
                None => Ok(Analysed::Unusable("the unit's camera did not take it; use replay for other photos".into())),
            };
            match outcome.or_else(|error| unit.store.check().map_err(anyhow::Error::from).and(Err(error)))? {
                Analysed::Stored => {
                    move_photo(photo, &unit.folder.originals())?;
                    if let Some(trial) = &mut unit.trial {
                        (trial.has_measured, unit.next_contact) = (true, world.uptime());
                    }
                }
                Analysed::Unusable(reason) => {
                    move_photo(photo, &unit.folder.rejected())?;
                    unit.fault(world, format!("cannot use {name}: {reason}"));
                }
            }
            if unit.config.hub.as_ref().is_some_and(|hub| hub.originals) {
                unit.store
                    .photos_named(&name)?
                    .iter()
                    .try_for_each(|stored| orders::offer_original(&unit.store, &unit.folder, stored.digest))?;
            }
            unit.clock.correct_photos(&unit.store, &unit.config.zone())?;
            // The first photos, and the last of the day, do not wait for the next regular contact.
            let every = unit.config.hub.as_ref().map_or(0, |hub| hub.every.as_secs());
            if unit.failed_contacts == 0
                && (unit.store.photo_count()? <= 1 || unit.next_shot.is_none_or(|due| due > world.uptime() + every))
            {
                unit.next_contact = unit.next_contact.min(world.uptime());
            }
            unit.save_health(world)
        })?;
        let failures = self.troubled.remove(photo).map_or(0, |trouble| trouble.0);
        if !analysed {
            self.troubled.insert(photo.to_owned(), (failures + 1, world.uptime() + (LOOK_AGAIN << failures.min(6))));
            self.attempt(world, |unit, world| unit.end_trial(world, false))?;
        }
        Ok(())
    }

    fn back_up(&mut self, world: &mut dyn World) -> Result<()> {
        let (now, photos) = (self.now(world).as_second(), self.store.photo_count()?);
        let (last, photos_then): (i64, u32) = self.store.get(crate::keys::BACKUP)?.unwrap_or_default();
        if photos > photos_then && (now - last).abs() >= BACKUP_EVERY {
            self.folder.back_up(&self.store)?;
            self.store.set(crate::keys::BACKUP, &(now, photos))?;
        }
        Ok(())
    }

    fn conclude_wake_trial(&mut self, world: &mut dyn World) -> Result<()> {
        let Some(alarm) = self.store.get::<i64>(WAKE_TRIAL)? else { return Ok(()) };
        // Booting well before or after the alarm means that a person, not the alarm, started the board.
        let booted_at = world.system_time().unix - world.uptime();
        self.store.set(WAKE_VERIFIED, &(-5..=45).contains(&(booted_at - alarm)))?;
        Ok(self.store.remove(WAKE_TRIAL)?)
    }

    /// Without an alarm that has been seen to work, a halted Pi would never come back; it idles instead.
    fn halt_if_wise(&mut self, world: &mut dyn World, idle: i64) -> Result<()> {
        let sleep = match self.level {
            Level::Halt => FLAT_BATTERY_SLEEP,
            _ if self.trial.is_some() => return Ok(()),
            _ if self.config.power.sleep_between_photos && self.clock.is_trusted() && idle >= SHORTEST_SLEEP => {
                idle - BOOT_SECONDS
            }
            _ => return Ok(()),
        };
        if self.store.get(WAKE_VERIFIED)? == Some(true) {
            self.save_health(world)?;
            world.halt_for(sleep)?;
        }
        Ok(())
    }
}
