//! The unit's start, and its choice of what to do next.

use super::agenda::Agenda;
use super::clock::Clock;
use super::error::Result;
use super::state::{DAY, LOOK_AGAIN, Task, Trial, Unit};
use super::world::World;
use crate::config::{Config, Level};
use crate::folder::Folder;
use crate::keys::BACKUP;
use crate::update::Updates;
use jiff::SignedDuration;
use measure::Uptime;
use store::Key;

/// Kept on the card, since a level is left at a higher voltage than it is entered.
const LEVEL: Key<Level> = Key::new("power_level");
const BACKUP_EVERY: SignedDuration = SignedDuration::from_hours(3 * 24);
/// Long enough for a few tries at the camera and the hub.
const TRIAL: SignedDuration = SignedDuration::from_hours(3);
const SHORTEST_WAIT: SignedDuration = SignedDuration::from_secs(1);

impl Unit {
    /// Repairs what a crash left. The caller holds the folder's lock.
    pub fn start(own_config: &Config, folder: &Folder, world: &mut dyn World) -> Result<Self> {
        let updates = Updates::of(folder);
        let (store, restored) = folder.open_or_restore(updates.rollback().is_some())?;
        let mut unit = Self {
            own_config: own_config.clone(),
            config: own_config.clone(),
            folder: folder.clone(),
            clock: Clock::start(&store, world)?,
            health: store.health().ok().flatten().unwrap_or_default(),
            level: store.get(LEVEL).ok().flatten().unwrap_or_default(),
            store,
            agenda: Agenda::default(),
            last_task: None,
            trial: updates.is_on_trial().then(|| Trial { deadline: world.uptime() + TRIAL, has_measured: false }),
            updates,
            must_restart: false,
        };
        for message in restored.into_iter().chain(unit.updates.rollback()) {
            unit.fault(world, message);
        }
        unit.prepare(world)?;
        Ok(unit)
    }

    /// Each part may fail alone. A full disk must not stop the unit from starting: it is what frees space.
    fn prepare(&mut self, world: &mut dyn World) -> Result<()> {
        self.attempt(world, |unit, _| Ok(unit.updates.forget_rollback()?))?;
        if let Err(error) = self.make_room(world) {
            self.fault(world, error.to_string());
        }
        if let Some(hub) = &self.config.hub {
            let noted = crate::custody::note_token(&self.store, &self.folder, hub);
            self.settle(world, noted)?;
        }
        self.attempt(world, |unit, _| Ok(unit.clock.save(&unit.store)?))?;
        self.attempt(world, |unit, world| Ok(unit.apply_settings(world)?))?;
        self.attempt(world, Self::read_clock)?;
        self.attempt(world, Self::conclude_wake_trial)?;
        self.plan_shot(world);
        let mut has_slept = false;
        self.attempt(world, |unit, world| unit.wake(world).map(|woke| has_slept = woke))?;
        // A technician who has just plugged a new unit in wants to see it work, and so does a trial.
        let is_new = !has_slept && self.store.photo_count()? == 0;
        if (is_new || self.trial.is_some()) && self.folder.waiting().is_empty() {
            self.agenda.next_shot = Some(world.uptime());
        }
        let saved = self.save_health(world);
        self.settle(world, saved)?;
        Ok(())
    }

    /// Does the most urgent thing, and returns how long may pass before the next step.
    /// It fails only if the database is damaged; then start again.
    pub fn step(&mut self, world: &mut dyn World) -> Result<SignedDuration> {
        self.attempt(world, Self::read_clock)?;
        self.attempt(world, Self::read_battery)?;
        let now = world.uptime();
        if self.trial.as_ref().is_some_and(|trial| trial.deadline <= now) {
            self.attempt(world, Self::fail_trial)?;
        }
        let too_hot = world.celsius().is_some_and(|celsius| celsius > self.config.power.max_celsius);
        let next_contact = if too_hot { None } else { self.next_contact(world) };
        let photo = if too_hot { None } else { self.photo_to_analyse(now) };
        let is_due = |task: &Task| match task {
            Task::Shoot => self.agenda.next_shot.is_some_and(|due| due <= now),
            Task::Analyse => photo.is_some(),
            Task::Contact => next_contact.is_some_and(|due| due <= now),
        };
        let due: Vec<Task> = [Task::Shoot, Task::Analyse, Task::Contact].into_iter().filter(is_due).collect();
        // A task never runs twice in a row while another waits, so that none can starve the rest.
        self.last_task = due.iter().find(|&&task| Some(task) > self.last_task).or(due.first()).copied();

        match (self.last_task, photo) {
            (Some(Task::Shoot), _) => {
                self.attempt(world, Self::shoot)?;
                self.plan_shot(world);
            }
            (Some(Task::Analyse), Some(photo)) => self.analyse(world, &photo)?,
            (Some(Task::Contact), _) => self.contact(world)?,
            _ if self.agenda.next_backup <= now && self.level == Level::Normal && self.trial.is_none() => {
                self.agenda.next_backup = now + DAY;
                self.attempt(world, Self::back_up)?;
            }
            _ => return self.rest(world, next_contact, too_hot),
        }
        world.progress();
        Ok(SignedDuration::ZERO)
    }

    fn rest(&mut self, world: &mut dyn World, next_contact: Option<Uptime>, too_hot: bool) -> Result<SignedDuration> {
        let next_task = [self.agenda.next_shot, next_contact].into_iter().flatten().min();
        let idle = next_task.map_or(DAY, |due| due - world.uptime()).clamp(SHORTEST_WAIT, DAY);
        // What is only held back can wait for the next wake, so it never shortens a sleep.
        self.attempt(world, |unit, world| unit.halt_if_wise(world, idle))?;
        let is_held_back =
            too_hot || self.level > Level::Normal || self.trial.is_some() || !self.folder.waiting().is_empty();
        Ok(if is_held_back { idle.min(LOOK_AGAIN) } else { idle })
    }

    fn read_battery(&mut self, world: &mut dyn World) -> Result<()> {
        let reading = world.battery_volts();
        self.health.battery_volts = reading.as_ref().ok().copied().flatten();
        let level = self.config.power.level(self.health.battery_volts, self.level);
        if level != self.level {
            tracing::info!("power: {}", level.saving().unwrap_or("back to normal"));
            self.level = level;
            self.replan_shot(world);
            self.store.set(LEVEL, &level)?;
            self.save_health(world)?;
        }
        reading?;
        Ok(())
    }

    fn back_up(&mut self, world: &mut dyn World) -> Result<()> {
        let now = self.now(world).as_second();
        let photos = self.store.photo_count()?;
        let (then, photos_then) = self.store.get(BACKUP)?.unwrap_or_default();
        if photos > photos_then && (now - then).abs() >= BACKUP_EVERY.as_secs() {
            self.folder.back_up(&self.store)?;
            self.store.set(BACKUP, &(now, photos))?;
        }
        Ok(())
    }
}
