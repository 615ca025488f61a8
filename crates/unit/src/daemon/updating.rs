//! Installing a downloaded update, and judging the one that is on trial.

use super::error::Result;
use super::state::Unit;
use super::world::World;
use crate::keys::WANTED_UPDATE;
use anyhow::{Context, anyhow};
use measure::Digest;
use protocol::Update;

impl Unit {
    pub(super) fn accept_update(&mut self, update: &Update) -> Result<()> {
        self.update_key()?;
        if !update.is_well_formed() {
            return Err(anyhow!("that is no update").into());
        }
        self.updates.tidy(Some(update.digest))?;
        Ok(self.store.set(WANTED_UPDATE, update)?)
    }

    fn update_key(&self) -> anyhow::Result<String> {
        self.config.hub.as_ref().and_then(|hub| hub.update_key.clone()).context("this unit has no hub.update_key")
    }

    pub(super) fn install_update(&mut self, _: &mut dyn World) -> Result<()> {
        let Some(update) = self.store.get(WANTED_UPDATE)?.filter(|_| self.trial.is_none()) else { return Ok(()) };
        let download = self.folder.updates().join(update.digest.to_string());
        if download.metadata().map_or(0, |file| file.len()) < update.bytes {
            return Ok(());
        }
        let file = std::fs::read(&download).context("cannot read an update")?;
        std::fs::remove_file(download).context("cannot delete an update's download")?;
        if Digest::of(&file) != update.digest {
            return Err(anyhow!("an update arrived damaged, and will be fetched again").into());
        }
        self.store.remove(WANTED_UPDATE)?;
        // If the update changes the database and then fails, this copy is what the old program goes back to.
        self.folder.back_up(&self.store)?;
        self.updates.install(&file, &self.update_key()?).context("an update was refused")?;
        self.must_restart = true;
        Ok(())
    }

    pub(super) fn pass_trial(&mut self, world: &mut dyn World) -> Result<()> {
        self.updates.end_trial(true)?;
        self.trial = None;
        self.agenda.contact_by(world.uptime());
        let wanted = self.store.get(WANTED_UPDATE)?;
        Ok(self.updates.tidy(wanted.map(|update| update.digest))?)
    }

    /// Does nothing unless an update is on trial.
    pub(super) fn fail_trial(&mut self, _: &mut dyn World) -> Result<()> {
        if self.trial.is_some() {
            self.updates.end_trial(false)?;
            self.trial = None;
            self.must_restart = true;
        }
        Ok(())
    }
}
