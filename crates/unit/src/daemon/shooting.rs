//! Planning and taking photos.

use super::error::Result;
use super::state::Unit;
use super::world::{Recovery, World};
use crate::config::Level;
use crate::folder::{file_name, nir_path};
use anyhow::anyhow;
use jiff::SignedDuration;
use measure::Uptime;
use std::path::Path;

const ATTEMPTS: [Recovery; 4] = [Recovery::None, Recovery::None, Recovery::Reset, Recovery::PowerCycle];
/// Two or three photos a day, which still give each day its size.
const LOW_BATTERY_INTERVAL: SignedDuration = SignedDuration::from_hours(5);
/// After a start without the time, this is long enough to ask the network for it.
const FIRST_BLIND_SHOT: SignedDuration = SignedDuration::from_mins(5);

impl Unit {
    /// The first moment from `now` on at which the battery allows a photo.
    fn earliest_shot(&self, now: Uptime) -> Option<Uptime> {
        match (self.level, self.agenda.last_shot) {
            (Level::Halt, _) => None,
            (Level::FewPhotos, Some(last)) => Some(now.max(last + LOW_BATTERY_INTERVAL)),
            _ => Some(now),
        }
    }

    pub(super) fn plan_shot(&mut self, world: &mut dyn World) {
        self.agenda.next_shot = self.next_shot_after(world.uptime());
    }

    /// As `plan_shot`, but a photo that is already due is still taken.
    pub(super) fn replan_shot(&mut self, world: &mut dyn World) {
        if self.agenda.next_shot.is_none_or(|due| due > world.uptime()) {
            self.plan_shot(world);
        }
    }

    fn next_shot_after(&self, now: Uptime) -> Option<Uptime> {
        let schedule = &self.config.schedule;
        let earliest = self.earliest_shot(now)?;
        if self.clock.is_trusted() {
            let next = schedule.next_after(self.clock.at(earliest), &self.config.zone(), &self.config.place)?;
            return Some(self.clock.uptime_at(next));
        }
        // Without the time of day, shoot round the clock; the dark ones are marked and cost little.
        let wait = match self.agenda.last_shot {
            Some(_) => schedule.interval(),
            None => schedule.interval().min(FIRST_BLIND_SHOT),
        };
        Some(earliest.max(now + wait))
    }

    /// Returns whether there is room for another photo.
    pub(super) fn make_room(&mut self, world: &mut dyn World) -> Result<bool> {
        let storage = &self.config.storage;
        let shortfall = storage.keep_free_bytes().saturating_sub(world.free_bytes(&self.folder)?);
        Ok(self.folder.make_room(storage.originals_bytes(), shortfall)?)
    }

    pub(super) fn shoot(&mut self, world: &mut dyn World) -> Result<()> {
        let now = world.uptime();
        // The battery may have fallen since the photo was planned.
        if self.earliest_shot(now) != Some(now) {
            return Ok(());
        }
        self.agenda.last_shot = Some(now);
        if !self.make_room(world)? {
            return Err(anyhow!("the disk is full and nothing more can be deleted, so no photo was taken").into());
        }
        let taken = self.fire(world);
        let rested = world.rest_camera();
        for warning in taken.map_err(|error| error.context("no photo"))? {
            self.fault(world, warning);
        }
        Ok(rested?)
    }

    /// Tries ever stronger cures until there is a photo. Returns its warnings.
    fn fire(&self, world: &mut dyn World) -> anyhow::Result<Vec<String>> {
        let mut failure = anyhow!("stopped before the photo");
        for recovery in ATTEMPTS {
            if !world.progress() {
                break;
            }
            let jpeg = self.folder.inbox().join(self.clock.name_shot(world.uptime()).file_name());
            let mut warnings = match world.shoot(&self.config.camera, recovery, &jpeg, &self.folder.originals()) {
                Ok(warnings) => warnings,
                // The helper may hang or fail after the photo is safe.
                Err(error) if jpeg.exists() => vec![format!("{error:#}")],
                Err(error) => {
                    tracing::warn!("camera: {error:#}");
                    failure = error;
                    continue;
                }
            };
            tracing::info!("took {}", file_name(&jpeg));
            warnings.extend(self.fire_nir(world, &jpeg));
            return Ok(warnings);
        }
        Err(failure)
    }

    /// Returns its warnings. Leaves move, so one quick retry is all that is worth making.
    fn fire_nir(&self, world: &mut dyn World, colour: &Path) -> Vec<String> {
        let Some(camera) = &self.config.nir_camera else { return Vec::new() };
        let jpeg = nir_path(colour);
        let mut outcome = world.shoot(camera, Recovery::None, &jpeg, &self.folder.originals());
        if outcome.is_err() && !jpeg.exists() {
            outcome = world.shoot(camera, Recovery::Reset, &jpeg, &self.folder.originals());
        }
        outcome.unwrap_or_else(|error| vec![format!("near-infrared camera: {error:#}; going on in colour")])
    }
}
