//! The unit's own time: the moment of boot plus the uptime, so that jumps of the system clock move nothing.
//! It remembers enough of earlier boots to mend their photos' dates.

use super::reckoning::{Objection, POSSIBLE, Reckoning, SLACK, Source, agree, since_boot};
use super::shot_name::ShotName;
use super::world::World;
use crate::config::Config;
use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use measure::Uptime;
use serde::{Deserialize, Serialize};
use store::{Key, Result, Store, Time};

const CLOCK: Key<Clock> = Key::new("clock");
const BOOTS: Key<Vec<Boot>> = Key::new("boots");
/// Over two weeks of sleeping between photos. Older photos that still wait go by their names.
const BOOTS_KEPT: usize = 200;

/// A boot's name, the Unix time at which it began, and from where that is known.
#[derive(Clone, Serialize, Deserialize)]
struct Boot(String, i64, Source);

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Clock {
    boot: String,
    /// When the unit first ran in this boot.
    began: Uptime,
    reckoning: Reckoning,
    /// Earlier boots whose dates rest on this one's time: through the RTC alone, or through the camera's clock.
    dependants: Vec<String>,
    /// Their photos have yet to follow.
    dependants_have_moved: bool,
    /// When the last boot with a confirmed time began.
    last_confirmed: Timestamp,
    /// The latest time at which the hub's certificate was valid.
    last_accepted: Timestamp,
    /// What to add to the RTC. Only NTP sets the chip itself.
    rtc_error: SignedDuration,
    #[serde(skip)]
    boots: Vec<Boot>,
}

/// What a source's word changed.
#[derive(PartialEq)]
pub(super) enum News {
    None,
    /// The time, or the trust in it.
    Time,
}

impl Clock {
    pub fn start(store: &Store, world: &dyn World) -> Result<Self> {
        let mut clock = store.get(CLOCK)?.unwrap_or_default();
        clock.boots = store.get(BOOTS)?.unwrap_or_default();
        if clock.boot != world.boot() {
            let latest_known = store.latest_dated_time()?.and_then(|unix| Timestamp::from_second(unix).ok());
            clock.begin_boot(world, latest_known.unwrap_or_default());
        }
        Ok(clock)
    }

    fn begin_boot(&mut self, world: &dyn World, latest_known: Timestamp) {
        let system = world.system_time();
        let guess = Reckoning::guess(system.now, latest_known, world.uptime());
        let before = std::mem::replace(&mut self.reckoning, guess);
        self.dependants.push(std::mem::replace(&mut self.boot, world.boot()));
        self.began = world.uptime();
        if let Some(rtc) = system.rtc.and_then(|rtc| rtc.checked_add(self.rtc_error).ok()) {
            self.reckoning.hear(Source::Rtc, rtc, self.began);
        }
        if before.is_confirmed {
            self.last_confirmed = before.booted_at;
        }
        if before.is_confirmed || !before.is_backed_by(Source::Rtc) || !self.is_trusted() {
            self.dependants.clear();
        }
        self.dependants.drain(..self.dependants.len().saturating_sub(BOOTS_KEPT));
    }

    pub fn save(&mut self, store: &Store) -> Result<()> {
        if self.is_trusted() {
            self.remember(Boot(self.boot.clone(), self.reckoning.booted_at.as_second(), self.reckoning.source));
        }
        store.atomically(|| {
            store.set(BOOTS, &self.boots)?;
            store.set(CLOCK, self)
        })
    }

    fn remember(&mut self, boot: Boot) {
        self.boots.retain(|known| known.0 != boot.0);
        self.boots.push(boot);
        self.boots.drain(..self.boots.len().saturating_sub(BOOTS_KEPT));
    }

    pub fn is_trusted(&self) -> bool {
        self.reckoning.is_trusted()
    }

    pub fn at(&self, uptime: Uptime) -> Timestamp {
        self.reckoning.booted_at.checked_add(since_boot(uptime)).unwrap_or_default()
    }

    pub fn uptime_at(&self, time: Timestamp) -> Uptime {
        Uptime::default() + time.duration_since(self.reckoning.booted_at)
    }

    pub fn name_shot(&self, uptime: Uptime) -> ShotName {
        ShotName { at: self.at(uptime), boot: self.boot.clone(), uptime, dated: self.is_trusted() }
    }

    pub fn time_of(&self, shot: &ShotName, zone: &TimeZone) -> Time {
        let Some(&Boot(_, booted_at, source)) = self.boots.iter().find(|known| known.0 == shot.boot) else {
            return Time::new(shot.at, zone, shot.dated);
        };
        let at = Timestamp::from_second(booted_at + shot.uptime.seconds()).unwrap_or(shot.at);
        Time::new(at, zone, source > Source::Guess)
    }

    /// How far the hub's clock is ahead of the unit's, if they disagree.
    pub fn hub_is_ahead_by(&self) -> Option<SignedDuration> {
        let (_, booted_at) = self.reckoning.dissent().into_iter().find(|(source, _)| *source == Source::Hub)?;
        Some(booted_at.duration_since(self.reckoning.booted_at))
    }

    /// Whether NTP could settle a doubt, or set the RTC.
    pub fn would_gain_from_ntp(&self, world: &dyn World) -> bool {
        let system = world.system_time();
        let is_disputed = !self.reckoning.is_backed_twice() && !self.reckoning.dissent().is_empty();
        let rtc_is_wrong = system.rtc.is_some_and(|rtc| !agree(rtc, self.at(world.uptime())));
        !system.synchronised && (is_disputed || rtc_is_wrong)
    }

    /// The hub's certificate was valid at `time`.
    pub fn note_accepted(&mut self, time: Timestamp) {
        self.last_accepted = time;
    }

    /// Another time at which to check the certificate. It is never before one at which a certificate has
    /// passed, so one that had run out by then stays refused.
    pub fn second_opinion(&self, objections: &[Objection], world: &dyn World) -> Option<Timestamp> {
        let elapsed = since_boot(world.uptime());
        let mut times: Vec<Timestamp> = self.reckoning.dissent().iter().map(|&(_, at)| at + elapsed).collect();
        if !self.reckoning.is_backed_twice() {
            times.push(self.last_accepted);
            times.push(world.system_time().now.max(POSSIBLE.start));
            times.extend(objections.iter().filter_map(Objection::first_valid));
        }
        times.retain(|time| POSSIBLE.contains(time) && *time >= self.last_accepted);
        times.into_iter().find(|&time| !objections.iter().any(|objection| objection.rules_out(time)))
    }

    /// `source` says that it is `now`. `objection` is what the hub's certificate said of the unit's time just before.
    pub fn learn(&mut self, world: &dyn World, source: Source, now: Timestamp, objection: Option<Objection>) -> News {
        let uptime = world.uptime();
        let rtc = world.system_time().rtc;
        let before = self.reckoning.clone();
        // The RTC has been set since the boot, or since its error was noted.
        if let Some(rtc) = rtc.filter(|&rtc| agree(rtc, now) && !agree(rtc, self.at(uptime))) {
            self.reckoning.hear(Source::Rtc, rtc, uptime);
        }
        let by_certificate =
            objection.is_some_and(|objection| self.reckoning.hear_with_certificate(now, uptime, objection));
        if !by_certificate {
            self.reckoning.hear(source, now, uptime);
        }
        let rtc_error = self.rtc_error;
        if self.reckoning.is_backed_by(Source::Ntp) {
            self.rtc_error = SignedDuration::ZERO;
        } else if let Some(rtc) = rtc.filter(|_| by_certificate || self.reckoning.is_backed_twice()) {
            let error = self.at(uptime).duration_since(rtc);
            if (error - self.rtc_error).abs() > SLACK {
                self.rtc_error = error;
            }
        }
        if before.is_trusted() && !agree(before.booted_at, self.reckoning.booted_at) {
            self.move_dependants(self.reckoning.booted_at.duration_since(before.booted_at));
        }
        let summary = |reckoning: &Reckoning| (reckoning.booted_at, reckoning.is_trusted(), reckoning.is_confirmed);
        if summary(&before) == summary(&self.reckoning) && rtc_error == self.rtc_error {
            News::None
        } else {
            News::Time
        }
    }

    fn move_dependants(&mut self, jump: SignedDuration) {
        self.dependants_have_moved = true;
        // One that would land before the last confirmed boot is from before the RTC went wrong.
        let earliest = if self.last_confirmed < self.reckoning.booted_at { self.last_confirmed.as_second() } else { 0 };
        for Boot(name, booted_at, _) in &mut self.boots {
            if self.dependants.contains(name) && *booted_at + jump.as_secs() >= earliest {
                *booted_at += jump.as_secs();
            } else {
                self.dependants.retain(|other| other != name);
            }
        }
    }

    /// Brings the stored photos' dates into line with what is known now.
    pub fn mend_dates(&mut self, store: &Store, config: &Config) -> Result<()> {
        let zone = &config.zone();
        if self.is_trusted() {
            if self.dependants_have_moved {
                for Boot(name, booted_at, _) in self.boots.iter().filter(|boot| self.dependants.contains(&boot.0)) {
                    store.date_boot(name, *booted_at, zone)?;
                }
                self.dependants_have_moved = false;
            }
            store.date_boot(&self.boot, self.reckoning.booted_at.as_second(), zone)?;
            if self.reckoning.is_confirmed {
                // No earlier boot can have run on into this one.
                for (name, booted_at) in store.undate_boots_after(self.at(self.began), &self.boot, zone)? {
                    self.dependants.retain(|other| *other != name);
                    self.remember(Boot(name, booted_at, Source::Guess));
                }
            }
            // A program's photos bear the system's time, which is no clock of their own.
            if config.camera.command.is_none() {
                for (name, booted_at) in store.date_by_camera(zone)? {
                    self.dependants.push(name.clone());
                    self.remember(Boot(name, booted_at, Source::Rtc));
                }
            }
        }
        self.save(store)?;
        store.catch_up()
    }
}
