//! What the hub asks of a unit.

use super::{Unit, World};
use crate::folder::Folder;
use crate::keys::{ANSWERS, HUB_SETTINGS};
use anyhow::{Context, Result};
use measure::Digest;
use protocol::{Answer, Order, Request};
use store::{Picture, PictureKind, Store};

const ANSWERS_KEPT: usize = 200;

/// Lists a photo's original, so that the hub asks for it.
pub(super) fn offer_original(store: &Store, folder: &Folder, digest: Digest) -> Result<()> {
    let name = store.photo_name(digest)?.context("this unit has no such photo")?;
    let bytes = std::fs::read(folder.originals().join(name.replace('/', "")))
        .context("the original is no longer on the card")?;
    Ok(store.add_picture(&Picture::new(digest, PictureKind::Original, &bytes))?)
}

impl Unit {
    /// An order that comes twice is answered as before and not carried out again, so an old one cannot undo a newer.
    pub(super) fn obey(&mut self, world: &mut dyn World, order: &Order) -> Result<Option<String>> {
        let mut answers: Vec<Answer> = self.store.get(ANSWERS)?.unwrap_or_default();
        if let Some(earlier) = answers.iter().find(|answer| answer.order == order.id) {
            return Ok(earlier.refusal.clone());
        }
        let outcome = match &order.request {
            Request::Note(note) => self.store.add_note(&note.clone().into()).map_err(Into::into),
            Request::Original(digest) => offer_original(&self.store, &self.folder, *digest),
            Request::Checkup => {
                self.store.set(store::CHECKUP, &world.check_up(&self.config, &self.store)).map_err(Into::into)
            }
            Request::Update(update) => self.accept_update(update),
            Request::Settings(text) => self
                .own_config
                .overlaid(text)
                .and_then(|_| Ok(self.store.set(HUB_SETTINGS, text)?))
                .and_then(|()| self.apply_settings(world)),
        };
        let refusal = match outcome {
            // That is the unit's trouble, not the order's; the order comes again.
            Err(error) if matches!(error.downcast_ref(), Some(store::Error::Sqlite(_) | store::Error::Damaged(_))) => {
                return Err(error);
            }
            outcome => outcome.err().map(|error| format!("{error:#}")),
        };
        answers.push(Answer { order: order.id.clone(), refusal: refusal.clone() });
        answers.drain(..answers.len().saturating_sub(ANSWERS_KEPT));
        self.store.set(ANSWERS, &answers)?;
        Ok(refusal)
    }

    pub(super) fn apply_settings(&mut self, world: &mut dyn World) -> Result<()> {
        let overlaid = self.own_config.overlaid(&self.store.get::<String>(HUB_SETTINGS)?.unwrap_or_default());
        self.config = overlaid.unwrap_or_else(|error| {
            self.fault(world, format!("the hub's settings no longer fit the unit's own and are not used: {error:#}"));
            self.own_config.clone()
        });
        self.plan_shot(world);
        self.store.set(store::PROFILE, &self.config.profile())?;
        self.store.use_tracker(self.config.analysis.tracker)?;
        Ok(self.store.catch_up()?)
    }
}
