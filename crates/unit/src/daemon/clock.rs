//! The unit's own time: the moment of boot, from the best source so far, plus the uptime.
//! Jumps of the system clock therefore move nothing.

use super::{ShotName, Unit, World};
use anyhow::Result;
use jiff::{Timestamp, tz::TimeZone};
use store::{Store, Time};

const BOOTS: store::Key<Vec<(String, i64, Source)>> = store::Key::new("boots");
const BOOTS_KEPT: usize = 200;
/// 1 January 2026: no true time is earlier.
const EARLIEST: i64 = 1_767_225_600;
/// Sources differ by this much through delay alone.
const SLACK_SECONDS: i64 = 30;

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, serde::Serialize, serde::Deserialize)]
pub(super) enum Source {
    Guess,
    Rtc,
    Modem,
    Hub,
    Ntp,
}

pub(super) struct Clock {
    boot: String,
    booted_at: i64,
    source: Source,
    /// When recent boots began, for their photos that still wait for analysis.
    boots: Vec<(String, i64, Source)>,
}

impl Clock {
    pub fn new(store: &Store, world: &dyn World) -> Result<Self> {
        let (system, boot, boots) =
            (world.system_time(), world.boot(), store.get::<Vec<(String, i64, Source)>>(BOOTS)?.unwrap_or_default());
        let earliest = store.latest_dated_time()?.unwrap_or(0).max(EARLIEST);
        let (booted_at, source) = match boots.iter().find(|known| known.0 == boot) {
            Some(&(_, booted_at, source)) => (booted_at, source),
            // An RTC with a flat battery starts in the past.
            None if system.has_rtc && system.unix >= earliest => (system.unix - world.uptime(), Source::Rtc),
            None => (system.unix.max(earliest) - world.uptime(), Source::Guess),
        };
        Ok(Self { boot, booted_at, source, boots })
    }

    pub fn is_trusted(&self) -> bool {
        self.source > Source::Guess
    }

    pub fn at(&self, uptime: i64) -> Timestamp {
        Timestamp::from_second(self.booted_at + uptime).unwrap_or_default()
    }

    pub fn uptime_at(&self, time: Timestamp) -> i64 {
        time.as_second() - self.booted_at
    }

    pub fn name_shot(&self, uptime: i64) -> ShotName {
        ShotName { at: self.at(uptime), boot: self.boot.clone(), uptime, dated: self.is_trusted() }
    }

    pub fn time_of(&self, shot: &ShotName, zone: &TimeZone) -> Time {
        let known = self
            .boots
            .iter()
            .find(|known| known.0 == shot.boot)
            .and_then(|known| Timestamp::from_second(known.1 + shot.uptime).ok());
        Time::new(known.unwrap_or(shot.at), zone, known.is_some() || shot.dated)
    }

    /// Returns whether that changed the time, or the trust in it.
    fn learn(&mut self, store: &Store, source: Source, booted_at: i64, now: i64) -> Result<bool> {
        let news = !self.is_trusted() || (booted_at - self.booted_at).abs() > SLACK_SECONDS;
        if source < self.source || !(EARLIEST..EARLIEST + (1 << 32)).contains(&now) || (!news && source == self.source)
        {
            return Ok(false);
        }
        (self.booted_at, self.source) = (if news { booted_at } else { self.booted_at }, source);
        self.boots.retain(|known| known.0 != self.boot);
        self.boots.push((self.boot.clone(), self.booted_at, source));
        self.boots.drain(..self.boots.len().saturating_sub(BOOTS_KEPT));
        Ok(store.set(BOOTS, &self.boots).map(|()| news)?)
    }

    pub fn correct_photos(&self, store: &Store, zone: &TimeZone) -> Result<()> {
        if self.is_trusted() {
            store.correct_times(&self.boot, self.booted_at, zone)?;
        }
        Ok(store.catch_up()?)
    }
}

impl Unit {
    pub(super) fn read_clock(&mut self, world: &mut dyn World) -> Result<()> {
        let system = world.system_time();
        if system.synchronised { self.learn_time(world, Source::Ntp, system.unix) } else { Ok(()) }
    }

    pub(super) fn learn_time(&mut self, world: &mut dyn World, source: Source, now: i64) -> Result<()> {
        if self.clock.learn(&self.store, source, now.saturating_sub(world.uptime()), now)? {
            tracing::info!("the time is {} ({source:?})", self.now(world));
            // A photo that is already due is still taken.
            if self.next_shot.is_none_or(|due| due > world.uptime()) {
                self.plan_shot(world);
            }
            self.clock.correct_photos(&self.store, &self.config.zone())?;
            self.save_health(world)?;
        }
        Ok(())
    }
}
