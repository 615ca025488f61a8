//! Taking photos from the inbox to the database.

use super::agenda::Trouble;
use super::error::Result;
use super::shot_name::ShotName;
use super::state::{LOOK_AGAIN, Unit};
use super::world::{Analysed, World};
use crate::config::Level;
use crate::folder::{file_name, move_photo};
use measure::Uptime;
use std::path::{Path, PathBuf};

/// The wait before a failed photo is tried again doubles this often, to 16 hours.
const MOST_DOUBLINGS: u32 = 6;

impl Unit {
    pub(super) fn photo_to_analyse(&self, now: Uptime) -> Option<PathBuf> {
        if self.level >= Level::NoAnalysis {
            return None;
        }
        let troubled = &self.agenda.troubled;
        self.folder.waiting().into_iter().find(|photo| troubled.get(&file_name(photo)).is_none_or(|it| it.retry <= now))
    }

    pub(super) fn analyse(&mut self, world: &mut dyn World, photo: &Path) -> Result<()> {
        let name = file_name(photo);
        let failures = self.agenda.troubled.remove(&name).map_or(0, |trouble| trouble.failures);
        if !self.attempt(world, |unit, world| unit.measure(world, photo))? {
            let retry = world.uptime() + LOOK_AGAIN * (1 << failures.min(MOST_DOUBLINGS));
            self.agenda.troubled.insert(name, Trouble { failures: failures + 1, retry });
            self.attempt(world, Self::fail_trial)?;
        }
        Ok(())
    }

    fn measure(&mut self, world: &mut dyn World, photo: &Path) -> Result<()> {
        let name = file_name(photo);
        let zone = self.config.zone();
        let outcome = match ShotName::parse(&name) {
            Some(shot) => world.analyse(&self.folder, &self.config.analysis, photo, self.clock.time_of(&shot, &zone)),
            None => Ok(Analysed::Unusable("the unit's camera did not take it; use replay for other photos".into())),
        };
        if outcome.is_err() {
            // Damage is the one cause that the unit can mend.
            self.store.check()?;
        }
        match outcome? {
            Analysed::Stored => {
                move_photo(photo, &self.folder.originals())?;
                if let Some(trial) = &mut self.trial {
                    trial.has_measured = true;
                    self.agenda.contact_by(world.uptime());
                }
            }
            Analysed::Unusable(reason) => {
                move_photo(photo, &self.folder.rejected())?;
                self.fault(world, format!("cannot use {name}: {reason}"));
            }
        }
        if self.config.hub.as_ref().is_some_and(|hub| hub.originals) {
            for stored in self.store.photos_named(&name)? {
                self.offer_original(stored.digest)?;
            }
        }
        self.clock.mend_dates(&self.store, &self.config)?;
        self.hasten_contact(world.uptime())?;
        Ok(self.save_health(world)?)
    }

    /// The first photo, and the last of the day, do not wait for the next regular contact.
    fn hasten_contact(&mut self, now: Uptime) -> Result<()> {
        let Some(hub) = &self.config.hub else { return Ok(()) };
        let is_last = self.agenda.next_shot.is_none_or(|due| due > now + hub.every);
        if self.agenda.failed_contacts == 0 && (is_last || self.store.photo_count()? <= 1) {
            self.agenda.contact_by(now);
        }
        Ok(())
    }
}
