//! Asking for the time, and acting on the answer.

use super::clock::News;
use super::error::Result;
use super::reckoning::{Objection, Source};
use super::state::{DAY, Unit};
use super::world::World;
use jiff::{SignedDuration, Timestamp};

/// timesyncd tries again every 30 s, so this gives it three tries.
const NTP_WAIT: SignedDuration = SignedDuration::from_secs(90);
const NTP_LOOK: SignedDuration = SignedDuration::from_secs(2);

impl Unit {
    pub(super) fn read_clock(&mut self, world: &mut dyn World) -> Result<()> {
        let system = world.system_time();
        if system.synchronised {
            self.learn_time(world, Source::Ntp, system.now, None)?;
        }
        Ok(())
    }

    pub(super) fn learn_time(
        &mut self,
        world: &mut dyn World,
        source: Source,
        now: Timestamp,
        objection: Option<Objection>,
    ) -> store::Result<()> {
        if self.clock.learn(world, source, now, objection) == News::None {
            return Ok(());
        }
        tracing::info!("the time is {} ({source:?})", self.now(world));
        self.replan_shot(world);
        self.clock.mend_dates(&self.store, &self.config)?;
        self.save_health(world)
    }

    /// Keeps a modem's link up for NTP: whenever the time is unknown, and once a day while it is only in doubt.
    pub(super) fn wait_for_ntp(&mut self, world: &mut dyn World, time_is_refused: bool) -> Result<()> {
        let began = world.uptime();
        let waited_today = self.agenda.last_ntp_wait.is_some_and(|last| began - last < DAY);
        let is_in_doubt = time_is_refused || self.clock.would_gain_from_ntp(world);
        if self.clock.is_trusted() && (waited_today || !is_in_doubt) {
            return Ok(());
        }
        self.agenda.last_ntp_wait = Some(began);
        while !world.system_time().synchronised && world.uptime() - began < NTP_WAIT && world.progress() {
            world.pause(NTP_LOOK);
        }
        self.read_clock(world)
    }

    /// Only a person can tell which of the two is wrong.
    pub(super) fn report_disagreement(&mut self, world: &mut dyn World) {
        let Some(ahead) = self.clock.hub_is_ahead_by().filter(|_| self.clock.is_trusted()) else { return };
        let hours = ahead.abs().as_secs_f64() / 3600.0;
        let side = if ahead.is_positive() { "ahead of" } else { "behind" };
        let message = format!(
            "the hub's clock is {hours:.1} hours {side} this unit's, which keeps its own until a second source agrees"
        );
        self.fault(world, message);
    }
}
