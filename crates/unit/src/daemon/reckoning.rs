//! Decides when this boot began, from sources of which any one may be wrong.

use jiff::{SignedDuration, Timestamp};
use measure::Uptime;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// 2026 to 2079: no true time is earlier, and a modem that the network has not told may call 1980 2080.
pub(super) const POSSIBLE: Range<Timestamp> =
    Timestamp::constant(1_767_225_600, 0)..Timestamp::constant(3_471_292_800, 0);
/// Sources differ by this much through delay alone.
pub(super) const SLACK: SignedDuration = SignedDuration::from_secs(30);
/// More than a clock drifts between contacts, and less than the least mistake of time zone.
const LARGE_JUMP: SignedDuration = SignedDuration::from_mins(10);
/// A hub that keeps to its time for this long is its own second source. A source silent for this long is outdated.
const LASTING: SignedDuration = SignedDuration::from_hours(24);

/// Worst first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Source {
    #[default]
    Guess,
    Rtc,
    Modem,
    Hub,
    Ntp,
}

pub(super) fn agree(one: Timestamp, other: Timestamp) -> bool {
    one.duration_since(other).abs() <= LARGE_JUMP
}

pub(super) fn since_boot(uptime: Uptime) -> SignedDuration {
    uptime - Uptime::default()
}

/// The hub's certificate was not valid at `tried`. `bound` is its first or last valid moment.
#[derive(Clone, Copy)]
pub(super) struct Objection {
    pub tried: Timestamp,
    pub bound: Option<Timestamp>,
}

impl Objection {
    pub fn first_valid(&self) -> Option<Timestamp> {
        self.bound.filter(|&bound| bound > self.tried)
    }

    pub fn rules_out(&self, time: Timestamp) -> bool {
        match self.bound {
            Some(last) if last < self.tried => time > last,
            Some(first) => time < first,
            None => agree(time, self.tried),
        }
    }
}

/// A source's last word.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Witness {
    source: Source,
    booted_at: Timestamp,
    /// It has said the same since then.
    since: Uptime,
    heard: Uptime,
    /// The hub and its certificate have both spoken against it.
    refuted: bool,
}

impl Witness {
    fn is_steady_hub(&self) -> bool {
        self.source == Source::Hub && self.heard - self.since >= LASTING
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Reckoning {
    pub booted_at: Timestamp,
    /// The best source that has been for it.
    pub source: Source,
    /// More than one word speaks for it.
    pub is_confirmed: bool,
    /// The time of the last dated photo. To go back before it is a large jump too.
    latest_known: Timestamp,
    witnesses: Vec<Witness>,
}

impl Reckoning {
    pub fn guess(system: Timestamp, latest_known: Timestamp, uptime: Uptime) -> Self {
        let booted_at = system.max(latest_known).clamp(POSSIBLE.start, POSSIBLE.end) - since_boot(uptime);
        Self { booted_at, latest_known, ..Self::default() }
    }

    pub fn is_trusted(&self) -> bool {
        self.source > Source::Guess
    }

    fn backers(&self, booted_at: Timestamp) -> impl Iterator<Item = &Witness> {
        self.witnesses.iter().filter(move |witness| !witness.refuted && agree(witness.booted_at, booted_at))
    }

    /// How many sources are for this time, and the best of them.
    fn backing(&self, booted_at: Timestamp) -> (usize, Option<Source>) {
        (self.backers(booted_at).count(), self.backers(booted_at).map(|witness| witness.source).max())
    }

    pub fn is_backed_by(&self, source: Source) -> bool {
        self.is_trusted() && self.backers(self.booted_at).any(|witness| witness.source == source)
    }

    pub fn is_backed_twice(&self) -> bool {
        self.is_trusted() && self.backers(self.booted_at).count() >= 2
    }

    /// The other times of boot that sources give, best source first.
    pub fn dissent(&self) -> Vec<(Source, Timestamp)> {
        let others = self.witnesses.iter().filter(|witness| !agree(witness.booted_at, self.booted_at));
        others.rev().map(|witness| (witness.source, witness.booted_at)).collect()
    }

    /// `source` says that it is `now`.
    pub fn hear(&mut self, source: Source, now: Timestamp, uptime: Uptime) {
        let Some(claim) = self.note(source, now, uptime).filter(|claim| !claim.refuted) else { return };
        if self.is_trusted() && agree(claim.booted_at, self.booted_at) {
            let is_better = |other: &Witness| other.source > source && uptime - other.heard < LASTING;
            let is_outranked = self.backers(self.booted_at).any(is_better);
            if !is_outranked && claim.booted_at.duration_since(self.booted_at).abs() > SLACK {
                self.booted_at = claim.booted_at;
            }
            self.source = self.source.max(source);
        } else if self.is_convincing(&claim, now) {
            self.adopt(&claim);
        } else {
            return;
        }
        self.is_confirmed |= self.has_second(&claim);
    }

    /// The hub says that it is `now`, after its certificate objected to the unit's time. That makes two sources.
    /// Returns false, and does nothing, if the certificate objects to the hub's time as well.
    pub fn hear_with_certificate(&mut self, now: Timestamp, uptime: Uptime, objection: Objection) -> bool {
        if objection.rules_out(now) || agree(now, objection.tried) {
            return false;
        }
        let Some(claim) = self.note(Source::Hub, now, uptime) else { return false };
        for witness in &mut self.witnesses {
            witness.refuted |= objection.rules_out(witness.booted_at + since_boot(uptime));
        }
        self.adopt(&claim);
        self.is_confirmed = true;
        true
    }

    fn adopt(&mut self, claim: &Witness) {
        self.booted_at = claim.booted_at;
        self.source = claim.source;
        self.is_confirmed = false;
    }

    /// Records a source's word, unless that is impossible.
    fn note(&mut self, source: Source, now: Timestamp, uptime: Uptime) -> Option<Witness> {
        if !POSSIBLE.contains(&now) {
            return None;
        }
        let booted_at = Timestamp::from_second(now.as_second() - uptime.seconds()).ok()?;
        if source == Source::Hub {
            for witness in self.witnesses.iter_mut().filter(|witness| agree(witness.booted_at, booted_at)) {
                witness.refuted = false;
            }
        }
        let same =
            self.witnesses.iter().find(|earlier| earlier.source == source && agree(earlier.booted_at, booted_at));
        let since = same.map_or(uptime, |earlier| earlier.since);
        let refuted = same.is_some_and(|earlier| earlier.refuted);
        let witness = Witness { source, booted_at, since, heard: uptime, refuted };
        self.witnesses.retain(|earlier| earlier.source != source);
        self.witnesses.push(witness);
        self.witnesses.sort_by_key(|witness| witness.source);
        Some(witness)
    }

    /// NTP has asked several servers already.
    fn has_second(&self, claim: &Witness) -> bool {
        self.backers(claim.booted_at).count() >= 2
            || claim.source == Source::Ntp
            || (claim.is_steady_hub() && !self.is_backed_by(Source::Rtc))
    }

    fn is_convincing(&self, claim: &Witness, now: Timestamp) -> bool {
        if !self.is_trusted() {
            return now >= self.latest_known || agree(now, self.latest_known) || self.has_second(claim);
        }
        self.has_second(claim) && self.backing(claim.booted_at) > self.backing(self.booted_at)
    }
}

#[cfg(test)]
mod tests {
    use super::Source::{Hub, Modem, Ntp, Rtc};
    use super::*;

    const BOOT: Timestamp = Timestamp::constant(1_780_000_000, 0);

    fn hours(count: i64) -> SignedDuration {
        SignedDuration::from_hours(count)
    }

    /// Each word is a source, the hour after boot, and how many hours it is wrong by. Returns the hours wrong after all.
    fn error_after(words: &[(Source, i64, i64)]) -> Option<i64> {
        let mut reckoning = Reckoning::guess(Timestamp::UNIX_EPOCH, BOOT - hours(12), Uptime::default());
        for &(source, hour, error) in words {
            reckoning.hear(source, BOOT + hours(hour + error), Uptime::default() + hours(hour));
        }
        reckoning.is_trusted().then(|| reckoning.booted_at.duration_since(BOOT).as_hours())
    }

    #[test]
    fn one_wrong_source_never_outranks_a_good_rtc() {
        for source in [Modem, Hub] {
            for error in [-900, -1, 1, 9000] {
                assert_eq!(error_after(&[(Rtc, 0, 0), (source, 1, error), (source, 99, error)]), Some(0));
            }
        }
    }

    #[test]
    fn two_sources_or_ntp_mend_a_wrong_one() {
        assert_eq!(error_after(&[(Rtc, 0, 900), (Modem, 1, 0)]), Some(900));
        assert_eq!(error_after(&[(Rtc, 0, 900), (Modem, 1, 0), (Hub, 1, 0)]), Some(0));
        assert_eq!(error_after(&[(Rtc, 0, 900), (Ntp, 1, 0)]), Some(0));
        assert_eq!(error_after(&[(Rtc, 0, 0), (Hub, 1, 0), (Ntp, 2, 900)]), Some(0));
    }

    #[test]
    fn without_an_rtc_the_hub_needs_a_day_to_move_the_time() {
        assert_eq!(error_after(&[(Hub, 0, 0), (Hub, 4, 900), (Hub, 8, 0), (Hub, 40, 900)]), Some(0));
        assert_eq!(error_after(&[(Modem, 0, 2), (Hub, 0, 0), (Hub, 20, 0)]), Some(2));
        assert_eq!(error_after(&[(Modem, 0, 2), (Hub, 0, 0), (Hub, 24, 0), (Modem, 28, 2)]), Some(0));
    }

    #[test]
    fn a_first_word_is_not_believed_if_it_is_impossible_or_before_the_last_photo() {
        assert_eq!(error_after(&[(Rtc, 0, -200_000), (Modem, 0, 480_000)]), None);
        assert_eq!(error_after(&[(Hub, 0, -100)]), None);
        assert_eq!(error_after(&[(Hub, 0, -100), (Modem, 0, -100)]), Some(-100));
    }

    #[test]
    fn a_certificate_sides_with_the_hub_unless_it_has_simply_run_out() {
        let boot = Uptime::default();
        let mut reckoning = Reckoning::guess(Timestamp::UNIX_EPOCH, Timestamp::UNIX_EPOCH, boot);
        let wrong = BOOT + hours(9000);
        reckoning.hear(Ntp, wrong, boot);
        assert!(!reckoning.hear_with_certificate(BOOT, boot, Objection { tried: wrong, bound: Some(BOOT - hours(1)) }));
        assert!(reckoning.hear_with_certificate(BOOT, boot, Objection { tried: wrong, bound: Some(BOOT + hours(1)) }));
        reckoning.hear(Ntp, wrong, boot);
        assert_eq!(reckoning.booted_at, BOOT);
    }
}
