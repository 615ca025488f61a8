//! What the hub asks of a unit.

use super::error::{Error, Result};
use super::state::Unit;
use super::world::{Examined, World};
use crate::keys::{ANSWERS, HUB_SETTINGS};
use anyhow::Context;
use measure::Digest;
use protocol::{Answer, Order, Request};
use store::{CHECKUP, Checkup, PROFILE, Picture, PictureKind};

const ANSWERS_KEPT: usize = 200;

impl Unit {
    /// Returns why it was refused, if it was.
    /// An order that comes twice is answered as before and not carried out again, so an old one cannot undo a newer.
    pub(super) fn obey(&mut self, world: &mut dyn World, order: &Order) -> store::Result<Option<String>> {
        let mut answers = self.store.get(ANSWERS)?.unwrap_or_default();
        if let Some(earlier) = answers.iter().find(|answer| answer.order == order.id) {
            return Ok(earlier.refusal.clone());
        }
        let refusal = match self.carry_out(world, &order.request) {
            Ok(()) => None,
            // That is the unit's trouble, not the order's; the order comes again.
            Err(Error::Store(error @ (store::Error::Sqlite(_) | store::Error::Damaged(_)))) => return Err(error),
            Err(error) => Some(error.to_string()),
        };
        answers.push(Answer { order: order.id.clone(), refusal: refusal.clone() });
        answers.drain(..answers.len().saturating_sub(ANSWERS_KEPT));
        self.store.set(ANSWERS, &answers)?;
        Ok(refusal)
    }

    fn carry_out(&mut self, world: &mut dyn World, request: &Request) -> Result<()> {
        match request {
            Request::Note(note) => self.store.add_note(&note.clone().into())?,
            Request::Original(digest) => self.offer_original(*digest)?,
            Request::Checkup => self.store.set(CHECKUP, &world.check_up(&self.as_examined(world.uptime())))?,
            Request::Update(update) => self.accept_update(update)?,
            Request::Settings(text) => {
                self.own_config.overlaid(text)?;
                self.store.set(HUB_SETTINGS, text)?;
                self.apply_settings(world)?;
            }
        }
        Ok(())
    }

    fn as_examined(&self, now: measure::Uptime) -> Examined<'_> {
        Examined {
            config: &self.config,
            store: Some(&self.store),
            now: self.clock.at(now),
            clock_is_trusted: self.clock.is_trusted(),
            with_link: false,
        }
    }

    /// For `doctor`, as the devices are the daemon's. The hub gets it too, at the next contact.
    pub fn check_up(&mut self, world: &mut dyn World) -> Checkup {
        let checkup = world.check_up(&Examined { with_link: true, ..self.as_examined(world.uptime()) });
        if let Err(error) = self.store.set(CHECKUP, &checkup) {
            self.fault(world, error.to_string());
        }
        checkup
    }

    /// Lists a photo's original, so that the hub asks for it.
    pub(super) fn offer_original(&self, digest: Digest) -> Result<()> {
        let name = self.store.photo_name(digest)?.context("this unit has no such photo")?;
        let bytes = std::fs::read(self.folder.original(&name)).context("the original is no longer on the card")?;
        Ok(self.store.add_picture(&Picture::new(digest, PictureKind::Original, &bytes))?)
    }

    pub(super) fn apply_settings(&mut self, world: &mut dyn World) -> store::Result<()> {
        let text = self.store.get(HUB_SETTINGS)?.unwrap_or_default();
        self.config = self.own_config.overlaid(&text).unwrap_or_else(|error| {
            self.fault(world, format!("the hub's settings no longer fit the unit's own and are not used: {error}"));
            self.own_config.clone()
        });
        self.plan_shot(world);
        self.store.set(PROFILE, &self.config.profile())?;
        self.store.use_tracker(self.config.analysis.tracker)?;
        self.store.catch_up()
    }
}
