//! Sends the journal, takes the history back when the hub asks, and keeps to the month's budget.

use super::contact::{Contact, Host, Outcome};
use super::error::{Error, Result};
use super::files::{Files, Transfer};
use super::line::Line;
use super::settling::settle;
use crate::config::Hub;
use crate::folder::Folder;
use crate::progress::Progress;
use jiff::{SignedDuration, Timestamp};
use protocol::{Ack, Answer, Batch, History, Revision, Wanted};
use reqwest::Method;
use store::Store;

/// Pictures and updates stop at this share of the month's budget, which keeps the rest for measurements.
const PICTURE_SHARE: f64 = 0.7;
const BYTES_A_MB: f64 = 1e6;
/// About 8 KB a call, so a quarter of a megabyte a month.
const BRIEF_CALL_EVERY: SignedDuration = SignedDuration::from_hours(24);
/// One to get orders, one to answer them, and one to spare.
const BRIEF_CALL_REQUESTS: usize = 3;

/// While the budget is spent and the day's brief call is made: when the next is due.
pub fn held_until(store: &Store, hub: &Hub, now: Timestamp) -> store::Result<Option<Timestamp>> {
    let progress = Progress::read(store)?.in_month_of(now);
    let is_spent = progress.month_bytes as f64 >= hub.monthly_mb * BYTES_A_MB;
    // A call that seems to lie ahead was timed by a wrong clock.
    let last_call = progress.brief_call.filter(|last| is_spent && *last <= now);
    Ok(last_call.and_then(|last| last.checked_add(BRIEF_CALL_EVERY).ok()).filter(|next| *next > now))
}

impl Contact<'_> {
    pub fn run(self, host: &mut dyn Host) -> Result<Outcome> {
        let Self { store, folder, link, hub, now, with_pictures } = self;
        crate::custody::note_token(store, folder, hub)?;
        let mut line = Line::new(link);
        let settled = settle(&mut line, store, folder, hub, host);
        let mut exchange = Exchange {
            store,
            folder,
            hub,
            with_pictures,
            line,
            host,
            progress: Progress::read(store)?.in_month_of(now),
            answers: Vec::new(),
            standing: Standing::Unknown,
            has_merged: false,
            pictures_tried: Vec::new(),
        };
        let outcome = settled.and_then(|()| exchange.run());
        let was_brief = match &outcome {
            Ok(outcome) => *outcome == Outcome::OverBudget,
            Err(error) => error.hub_answered() && exchange.is_over_budget(),
        };
        let Exchange { mut progress, line, .. } = exchange;
        progress.month_bytes += line.bytes;
        if was_brief {
            progress.brief_call = Some(now);
        }
        // Saved once a contact, to spare the card. If this is lost, rows are sent again and change nothing.
        progress.save(store)?;
        outcome
    }
}

/// How the hub takes the unit's stream, as far as this contact has shown.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Unknown,
    /// The history has been read, and the next batch takes over.
    Merged,
    Accepted,
}

struct Exchange<'a> {
    store: &'a Store,
    folder: &'a Folder,
    hub: &'a Hub,
    with_pictures: bool,
    line: Line<'a>,
    host: &'a mut dyn Host,
    progress: Progress,
    /// For the next batch.
    answers: Vec<Answer>,
    standing: Standing,
    has_merged: bool,
    pictures_tried: Vec<String>,
}

impl<'a> Exchange<'a> {
    fn run(&mut self) -> Result<Outcome> {
        loop {
            if self.is_over_budget() {
                self.call_briefly()?;
                if self.is_over_budget() {
                    return Ok(Outcome::OverBudget);
                }
            }
            if let Some(outcome) = self.step()? {
                return Ok(outcome);
            }
            if self.standing != Standing::Merged && !self.host.may_go_on() {
                return Ok(Outcome::More);
            }
        }
    }

    /// One batch and what its answer calls for. Returns an outcome if that ends the contact.
    fn step(&mut self) -> Result<Option<Outcome>> {
        let batch = self.next_batch()?;
        let upto = batch.upto;
        let ack = self.sync(batch)?;
        let Some(revision) = ack.revision else {
            self.merge()?;
            return Ok(None);
        };
        self.standing = Standing::Accepted;
        self.progress.sent = revision.min(upto);
        self.progress.merged = Revision::START;
        if let Some(reason) = ack.obstacle {
            // The hub still hears how the unit is, and an update may be the cure.
            self.call_briefly()?;
            self.files().fetch_update()?;
            return Err(Error::Rejected(format!("{reason:.200}")));
        }
        if !self.answers.is_empty() || self.store.changes_after(self.progress.sent)? > 0 {
            return Ok(None);
        }
        if self.is_old_copy(&ack)? {
            self.progress.begin_stream();
            self.progress.save(self.store)?;
            self.standing = Standing::Unknown;
            return Ok(None);
        }
        self.transfer_files(&ack.wanted)
    }

    fn next_batch(&self) -> Result<Batch> {
        // A new stream must read the history first, and most of a page sent before that would be in it.
        if self.standing == Standing::Unknown && self.progress.sent == Revision::START {
            return Ok(self.empty_batch());
        }
        let page = self.store.page(self.progress.sent)?;
        Ok(Batch {
            changes: page.changes,
            upto: page.upto,
            more: self.store.changes_after(page.upto)? > 0,
            merged: self.standing == Standing::Merged,
            ..self.empty_batch()
        })
    }

    fn empty_batch(&self) -> Batch {
        let sent = self.progress.sent;
        Batch { stream: self.progress.stream.clone(), after: sent, upto: sent, ..Batch::default() }
    }

    /// Sends the batch with the answers so far, and obeys the orders that come back.
    fn sync(&mut self, mut batch: Batch) -> Result<Ack> {
        batch.answers = std::mem::take(&mut self.answers);
        let ack = self.line.sync(&batch)?;
        if let Ok(time) = Timestamp::from_second(ack.unix_time) {
            self.host.hub_time(time)?;
        }
        for sent in &ack.orders {
            let refusal = match sent.read() {
                Ok(order) => self.host.obey(&order)?,
                Err(error) => Some(error.to_string()),
            };
            self.answers.push(Answer { order: sent.id.clone(), refusal });
        }
        self.store.catch_up()?;
        Ok(ack)
    }

    /// Health, orders and their answers, and nothing of the journal.
    fn call_briefly(&mut self) -> Result<()> {
        for _ in 0..BRIEF_CALL_REQUESTS {
            let health = self.store.health()?.and_then(|health| serde_json::to_string(&health).ok());
            self.sync(Batch { health, ..self.empty_batch() })?;
            if self.answers.is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// Takes back what the hub has from this unit's earlier database, or as much as time and budget allow.
    fn merge(&mut self) -> Result<()> {
        self.standing = Standing::Unknown;
        self.progress.sent = Revision::START;
        while !self.is_over_budget() && self.host.may_go_on() {
            let after = self.progress.merged;
            if after == Revision::START {
                self.store.unmark_on_hub()?;
            }
            let history: History = self.line.ask(Method::GET, &format!("journal/{after}"), Vec::new())?;
            if history.latest < after {
                // The hub has been restored since the last page.
                self.progress.merged = Revision::START;
                continue;
            }
            self.store.merge(&history.changes)?;
            self.progress.merged = history.upto;
            if history.upto >= history.latest {
                self.standing = Standing::Merged;
                self.has_merged = true;
                self.store.catch_up()?;
                break;
            }
        }
        Ok(())
    }

    /// Whether the hub has photos that this database could take back, as when an old copy was put in its place.
    fn is_old_copy(&mut self, ack: &Ack) -> Result<bool> {
        let lacking = ack.photo_count.saturating_sub(self.store.photo_count()?);
        if self.has_merged {
            self.progress.photos_passed_over = lacking;
        }
        Ok(lacking > self.progress.photos_passed_over)
    }

    /// Sends the pictures that the hub wants or, once it wants no more, fetches an update.
    fn transfer_files(&mut self, wanted: &[Wanted]) -> Result<Option<Outcome>> {
        let untried: Vec<&Wanted> =
            wanted.iter().filter(|wanted| !self.pictures_tried.contains(&wanted.name)).collect();
        self.pictures_tried.extend(untried.iter().map(|wanted| wanted.name.clone()));
        let mut files = self.files();
        let transfer = if untried.is_empty() { files.fetch_update()? } else { files.send_pictures(&untried)? };
        Ok(match transfer {
            Transfer::Whole if !untried.is_empty() => None,
            Transfer::Whole | Transfer::OutOfBudget => Some(Outcome::Done),
            Transfer::OutOfTime => Some(Outcome::More),
        })
    }

    /// What this contact may cost, if it is to stay within a share of the month's budget.
    fn allowance(&self, share: f64) -> u64 {
        let monthly_mb = self.host.monthly_mb().unwrap_or(self.hub.monthly_mb);
        ((share * monthly_mb * BYTES_A_MB) as u64).saturating_sub(self.progress.month_bytes)
    }

    fn is_over_budget(&self) -> bool {
        self.line.bytes >= self.allowance(1.0)
    }

    fn files(&mut self) -> Files<'_, 'a> {
        let allowance = if self.with_pictures { self.allowance(PICTURE_SHARE) } else { 0 };
        Files { store: self.store, folder: self.folder, line: &mut self.line, host: self.host, allowance }
    }
}
