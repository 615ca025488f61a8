//! Powering off until the wake alarm, and going on from there.

use super::agenda::Agenda;
use super::error::Result;
use super::reckoning::since_boot;
use super::state::Unit;
use super::world::World;
use crate::config::Level;
use jiff::{SignedDuration, Timestamp};
use measure::Uptime;
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;
use store::Key;

/// The RTC's Unix time at which a trial alarm is to ring.
pub const WAKE_TRIAL: Key<i64> = Key::new("wake_trial");
/// Whether that alarm did wake the board.
pub const WAKE_VERIFIED: Key<bool> = Key::new("wake_verified");
const NAP: Key<Nap> = Key::new("nap");

/// A unit wakes this long before its task, and does not bother to sleep for less than SHORTEST_SLEEP.
const BOOT_TIME: SignedDuration = SignedDuration::from_mins(3);
const SHORTEST_SLEEP: SignedDuration = SignedDuration::from_mins(20);
const FLAT_BATTERY_SLEEP: SignedDuration = SignedDuration::from_hours(3);
/// From the alarm to the kernel's start. At any other time a person, not the alarm, has started the board.
const ALARM_TO_BOOT: RangeInclusive<SignedDuration> = SignedDuration::from_secs(-5)..=SignedDuration::from_secs(45);
/// The photo that a unit woke for is still taken if the boot has made it this late.
const LATEST_SHOT: SignedDuration = SignedDuration::from_mins(15);

/// What a sleeping unit must not forget.
#[derive(Serialize, Deserialize)]
struct Nap {
    /// By the RTC, and as an uptime of the boot that fell asleep.
    alarm: Timestamp,
    alarm_uptime: Uptime,
    agenda: Agenda,
}

/// How long after `alarm` this boot began, if that alarm began it.
fn woken_by(alarm: Timestamp, world: &dyn World) -> Option<SignedDuration> {
    let delay = world.system_time().rtc?.duration_since(alarm) - since_boot(world.uptime());
    ALARM_TO_BOOT.contains(&delay).then_some(delay)
}

impl Unit {
    pub(super) fn conclude_wake_trial(&mut self, world: &mut dyn World) -> Result<()> {
        let Some(alarm) = self.store.get(WAKE_TRIAL)? else { return Ok(()) };
        let has_worked = Timestamp::from_second(alarm).is_ok_and(|alarm| woken_by(alarm, world).is_some());
        self.store.set(WAKE_VERIFIED, &has_worked)?;
        Ok(self.store.remove(WAKE_TRIAL)?)
    }

    /// Without an alarm that has been seen to work, a halted Pi would never come back; it idles instead.
    pub(super) fn halt_if_wise(&mut self, world: &mut dyn World, idle: SignedDuration) -> Result<()> {
        let may_sleep = self.config.power.sleep_between_photos && self.clock.is_trusted() && self.trial.is_none();
        let sleep = match self.level {
            Level::Halt => FLAT_BATTERY_SLEEP,
            _ if may_sleep && idle >= SHORTEST_SLEEP => idle - BOOT_TIME,
            _ => return Ok(()),
        };
        let Some(rtc) = world.system_time().rtc else { return Ok(()) };
        if self.store.get(WAKE_VERIFIED)? != Some(true) {
            return Ok(());
        }
        let nap = Nap { alarm: rtc + sleep, alarm_uptime: world.uptime() + sleep, agenda: self.agenda.clone() };
        // A full disk must not keep a flat battery awake.
        let saved = self.store.set(NAP, &nap).and_then(|()| self.save_health(world));
        self.settle(world, saved)?;
        Ok(world.halt_for(sleep)?)
    }

    /// Takes up the agenda from before a sleep, and returns whether there was one.
    /// A unit that a person has started begins afresh instead, and so calls the hub at once.
    pub(super) fn wake(&mut self, world: &mut dyn World) -> Result<bool> {
        let Some(nap) = self.store.get(NAP)? else { return Ok(false) };
        self.store.remove(NAP)?;
        let Some(delay) = woken_by(nap.alarm, world) else { return Ok(false) };
        self.agenda = nap.agenda.for_boot(since_boot(nap.alarm_uptime) + delay);
        self.agenda.next_shot.take_if(|due| world.uptime() - *due > LATEST_SHOT);
        self.replan_shot(world);
        Ok(true)
    }
}
