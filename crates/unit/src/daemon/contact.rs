//! Calling the hub, and what to do when that fails.

use super::error::{Error, Result};
use super::reckoning::{Objection, Source};
use super::state::{DAY, Unit};
use super::world::{Recovery, World};
use crate::config::{Hub, Level};
use crate::link::Error::CertificateTime;
use crate::upload::{self, Contact, Host, Outcome};
use jiff::{SignedDuration, Timestamp};
use measure::Uptime;
use protocol::Order;
use store::Store;

const FIRST_RETRY: SignedDuration = SignedDuration::from_mins(1);
const LONGEST_RETRY: SignedDuration = SignedDuration::from_hours(4);
/// Nor is a retry put off by more than this many regular intervals.
const MOST_INTERVALS: i32 = 8;
/// What is done to a suspect modem, by the count of failed contacts, round and round.
const CURES: [Recovery; 4] = [Recovery::None, Recovery::None, Recovery::Reset, Recovery::PowerCycle];
/// The unit's own time, then one from the other side of the certificate's bound, then one from between its two.
const CERTIFICATE_TRIES: usize = 3;
/// A contact gives way to a photo that is due, but not before it has had this long.
const LEAST_TIME: SignedDuration = SignedDuration::from_secs(20);
const OVER_BUDGET: &str =
    "this month's data budget is spent, so the unit calls once a day and measurements wait; raise hub.monthly_mb";

struct Caller<'a> {
    unit: &'a mut Unit,
    world: &'a mut dyn World,
    began: Uptime,
    /// What the hub's certificate said of the unit's own time, until the hub has given its.
    objection: Option<Objection>,
}

impl Host for Caller<'_> {
    fn hub_time(&mut self, time: Timestamp) -> store::Result<()> {
        self.unit.learn_time(self.world, Source::Hub, time, self.objection.take())
    }

    fn obey(&mut self, order: &Order) -> store::Result<Option<String>> {
        self.unit.obey(self.world, order)
    }

    fn may_go_on(&mut self) -> bool {
        let now = self.world.uptime();
        let photo_is_due = self.unit.agenda.next_shot.is_some_and(|due| due <= now);
        self.world.progress() && (!photo_is_due || now - self.began < LEAST_TIME)
    }

    fn monthly_mb(&self) -> Option<f64> {
        self.unit.config.hub.as_ref().map(|hub| hub.monthly_mb)
    }

    fn is_card(&self) -> bool {
        true
    }

    fn start_afresh(&mut self, notice: &str) -> store::Result<()> {
        self.unit.health.faults.clear();
        self.unit.health.last_upload = None;
        self.unit.apply_settings(self.world)?;
        self.unit.fault(self.world, notice.to_owned());
        Ok(())
    }
}

fn is_certificate_time(error: &Error) -> bool {
    matches!(error, Error::Upload(upload::Error::Link(CertificateTime { .. })))
}

/// Doubles with each failure. The jitter keeps a fleet that lost its hub together from coming back together.
fn backoff(failures: u32, every: SignedDuration) -> SignedDuration {
    let doubled = FIRST_RETRY.min(every).saturating_mul(2i32.saturating_pow(failures.saturating_sub(1)));
    let longest = doubled.min(LONGEST_RETRY).min(every * MOST_INTERVALS).as_secs();
    SignedDuration::from_secs(rand::random_range(longest / 2..=longest).max(1))
}

impl Unit {
    /// None while the unit may not call at all.
    pub(super) fn next_contact(&self, world: &dyn World) -> Option<Uptime> {
        let hub = self.config.hub.as_ref().filter(|_| self.level < Level::Halt)?;
        let mut next = self.agenda.next_contact;
        // A unit that is saving power or data still calls once a day, so that the grower hears of it.
        if let Some(last) = self.agenda.last_contact.filter(|_| self.level > Level::Normal) {
            next = next.max(last + DAY);
        }
        // Neither a trial nor a technician who has just started the unit can wait for that.
        if self.trial.is_none()
            && self.agenda.last_contact.is_some()
            && let Ok(Some(held)) = upload::held_until(&self.store, hub, self.now(world))
        {
            next = next.max(self.clock.uptime_at(held));
        }
        Some(next)
    }

    pub(super) fn contact(&mut self, world: &mut dyn World) -> Result<()> {
        let Some(hub) = self.config.hub.clone() else { return Ok(()) };
        // Wi-Fi may reach the hub where the modem cannot, so the call is tried either way.
        let is_connected = self.attempt(world, Self::connect)?;
        self.attempt(world, Self::read_clock)?;
        self.attempt(world, |unit, world| Ok(unit.save_health(world)?))?;
        let outcome = self.call_hub(world, &hub);
        let reached = outcome.is_ok();
        let time_is_refused = outcome.as_ref().is_err_and(is_certificate_time);
        self.plan_contact(world, &outcome);
        match outcome {
            Ok(outcome) => self.note_upload(world, outcome),
            // The modem's own fault has been recorded, and says more.
            Err(Error::Upload(error)) if !is_connected && !error.hub_answered() => tracing::info!("{error}"),
            Err(error) => {
                self.settle(world, Err(error))?;
            }
        }
        if is_connected && self.config.modem.is_some() {
            self.attempt(world, |unit, world| unit.wait_for_ntp(world, time_is_refused))?;
        }
        self.attempt(world, |_, world| Ok(world.disconnect()?))?;
        self.attempt(world, |unit, _| Ok(unit.clock.save(&unit.store)?))?;
        self.report_disagreement(world);

        if reached && self.trial.as_ref().is_some_and(|trial| trial.has_measured) {
            self.attempt(world, Self::pass_trial)?;
        } else if !self.attempt(world, Self::install_update)? && reached {
            // The hub should hear of a refusal before the next regular contact.
            self.agenda.contact_by(world.uptime() + FIRST_RETRY);
        }
        Ok(())
    }

    fn connect(&mut self, world: &mut dyn World) -> Result<()> {
        let cure = CURES[self.agenda.failed_contacts as usize % CURES.len()];
        let connection = world.connect(if self.agenda.modem_is_suspect { cure } else { Recovery::None })?;
        self.health.signal_percent = connection.signal_percent;
        if let Some(time) = connection.network_time {
            self.learn_time(world, Source::Modem, time, None)?;
        }
        Ok(())
    }

    /// A wrong clock fails the hub's certificate, and then no right time could arrive; so other times are tried.
    fn call_hub(&mut self, world: &mut dyn World, hub: &Hub) -> Result<Outcome> {
        let mut tried = self.now(world);
        let mut objections = Vec::new();
        loop {
            let outcome = self.exchange(world, hub, tried, objections.first().copied());
            let Err(Error::Upload(upload::Error::Link(CertificateTime { bound }))) = outcome else {
                if outcome.is_ok() {
                    self.clock.note_accepted(tried.min(self.now(world)));
                }
                return outcome;
            };
            objections.push(Objection { tried, bound });
            match self.clock.second_opinion(&objections, world) {
                Some(other) if objections.len() < CERTIFICATE_TRIES => tried = other,
                _ => return outcome,
            }
        }
    }

    fn exchange(
        &mut self,
        world: &mut dyn World,
        hub: &Hub,
        certificate_time: Timestamp,
        objection: Option<Objection>,
    ) -> Result<Outcome> {
        // A connection of its own, since orders change the unit while this is in use.
        let store = Store::open(&self.folder.database())?;
        let folder = self.folder.clone();
        let mut link = world.link(hub, certificate_time)?;
        let contact = Contact {
            store: &store,
            folder: &folder,
            link: link.as_mut(),
            hub,
            now: self.now(world),
            with_pictures: self.level == Level::Normal,
        };
        Ok(contact.run(&mut Caller { began: world.uptime(), unit: self, world, objection })?)
    }

    fn plan_contact(&mut self, world: &dyn World, outcome: &Result<Outcome>) {
        // An order may just have changed it.
        let every = self.config.hub.as_ref().map_or(LONGEST_RETRY, |hub| hub.every);
        let agenda = &mut self.agenda;
        agenda.failed_contacts = if outcome.is_ok() { 0 } else { agenda.failed_contacts + 1 };
        agenda.modem_is_suspect = match outcome {
            Err(error) if is_certificate_time(error) => false,
            Err(Error::Upload(error)) => !error.hub_answered(),
            _ => false,
        };
        let wait = match outcome {
            Ok(Outcome::More) => SignedDuration::ZERO,
            Ok(Outcome::Done | Outcome::OverBudget) => every,
            Err(_) => backoff(agenda.failed_contacts, every),
        };
        agenda.last_contact = Some(world.uptime());
        agenda.next_contact = world.uptime() + wait;
    }

    fn note_upload(&mut self, world: &mut dyn World, outcome: Outcome) {
        if outcome == Outcome::OverBudget {
            self.fault(world, OVER_BUDGET.into());
        } else {
            self.health.last_upload = Some(self.now(world));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_double_from_a_minute_to_four_hours() {
        for (failures, longest_minutes) in [(1, 1), (2, 2), (5, 16), (9, 240), (5000, 240)] {
            let longest = SignedDuration::from_mins(longest_minutes);
            assert!((longest / 2..=longest).contains(&backoff(failures, DAY)), "{failures}");
        }
    }
}
