//! Installing a downloaded update, and judging the one that is on trial.

use super::{Unit, World};
use crate::keys::WANTED_UPDATE;
use anyhow::{Context, Result};
use measure::Digest;
use protocol::Update;

/// Long enough for a few tries at the camera and the hub.
const TRIAL_SECONDS: i64 = 3 * 3600;

pub(super) struct Trial {
    pub deadline: i64,
    pub has_measured: bool,
}

impl Trial {
    pub fn starting(uptime: i64) -> Self {
        Self { deadline: uptime + TRIAL_SECONDS, has_measured: false }
    }
}

impl Unit {
    pub(super) fn accept_update(&mut self, update: &Update) -> Result<()> {
        self.update_key()?;
        anyhow::ensure!(update.is_well_formed(), "that is no update");
        self.updates.tidy(&update.digest.to_string())?;
        Ok(self.store.set(WANTED_UPDATE, update)?)
    }

    fn update_key(&self) -> Result<String> {
        self.config.hub.as_ref().and_then(|hub| hub.update_key.clone()).context("this unit has no hub.update_key")
    }

    pub(super) fn install_update(&mut self, _: &mut dyn World) -> Result<()> {
        let Some(update) = self.store.get::<Update>(WANTED_UPDATE)?.filter(|_| self.trial.is_none()) else {
            return Ok(());
        };
        let download = self.folder.updates().join(update.digest.to_string());
        if download.metadata().map_or(0, |file| file.len()) < update.bytes {
            return Ok(());
        }
        let file = std::fs::read(&download)?;
        std::fs::remove_file(download)?;
        anyhow::ensure!(Digest::of(&file) == update.digest, "an update arrived damaged, and will be fetched again");
        self.store.remove(WANTED_UPDATE)?;
        // If the update changes the database and then fails, this copy is what the old program goes back to.
        self.folder.back_up(&self.store)?;
        self.updates.install(&file, &self.update_key()?).context("an update was refused")?;
        self.must_restart = true;
        Ok(())
    }

    pub(super) fn end_trial(&mut self, world: &mut dyn World, healthy: bool) -> Result<()> {
        if self.trial.is_some() {
            self.updates.end_trial(healthy)?;
            (self.trial, self.must_restart, self.next_contact) = (None, !healthy, world.uptime());
            if healthy {
                self.updates.tidy(&self.store.get::<Update>(WANTED_UPDATE)?.unwrap_or_default().digest.to_string())?;
            }
        }
        Ok(())
    }
}
