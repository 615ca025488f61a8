//! Days of the calendar, and time since a boot. Neither can be mistaken for the other, or for a count.

use jiff::civil::{Date, date};
use jiff::{SignedDuration, Span};
use serde::{Deserialize, Serialize};
use std::ops::{Add, Sub};

pub const SECONDS_A_DAY: i64 = 86_400;
const EPOCH: Date = date(1970, 1, 1);

/// A day in the orchard's own calendar. One day less another is a count of days.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Day(pub(crate) i32);

impl Day {
    /// Before and after every real day, and still safe to count from.
    pub const MIN: Self = Self(-1_000_000);
    pub const MAX: Self = Self(1_000_000);

    pub fn of(date: Date) -> Self {
        Self((date.duration_since(EPOCH).as_secs() / SECONDS_A_DAY) as i32)
    }

    pub const fn from_number(days_since_1970: i32) -> Self {
        Self(days_since_1970)
    }

    /// Days since 1970, as databases hold them.
    pub const fn number(self) -> i32 {
        self.0
    }

    pub fn date(self) -> Date {
        EPOCH.saturating_add(SignedDuration::from_secs(SECONDS_A_DAY * i64::from(self.0)))
    }

    /// The first day from this one on that has `date`'s month and day.
    pub fn anniversary_of(self, date: Date) -> Self {
        let in_year = |year: i16| Self::of(date.saturating_add(Span::new().years(year - date.year())));
        let year = self.date().year();
        if in_year(year) >= self { in_year(year) } else { in_year(year + 1) }
    }

    /// Every day from this one to `last`, both included.
    pub fn through(self, last: Self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        (self.0..=last.0).map(Self)
    }
}

impl std::fmt::Display for Day {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.date().fmt(formatter)
    }
}

impl Add<i32> for Day {
    type Output = Self;

    fn add(self, days: i32) -> Self {
        Self(self.0 + days)
    }
}

impl Sub<i32> for Day {
    type Output = Self;

    fn sub(self, days: i32) -> Self {
        Self(self.0 - days)
    }
}

impl Sub for Day {
    type Output = i32;

    fn sub(self, earlier: Self) -> i32 {
        self.0 - earlier.0
    }
}

/// Whole seconds since the kernel started. It never jumps, but means nothing in another boot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Uptime(pub(crate) i64);

impl Uptime {
    pub const fn from_seconds(seconds: i64) -> Self {
        Self(seconds)
    }

    pub const fn seconds(self) -> i64 {
        self.0
    }
}

impl Add<SignedDuration> for Uptime {
    type Output = Self;

    fn add(self, wait: SignedDuration) -> Self {
        Self(self.0.saturating_add(wait.as_secs()))
    }
}

impl Sub for Uptime {
    type Output = SignedDuration;

    fn sub(self, earlier: Self) -> SignedDuration {
        SignedDuration::from_secs(self.0.saturating_sub(earlier.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_count_across_a_leap_day() {
        let day = Day::of(date(2028, 2, 28));
        assert_eq!((day + 2).date(), date(2028, 3, 1));
        assert_eq!(Day::of(date(2029, 2, 28)) - day, 366);
    }

    #[test]
    fn an_anniversary_is_never_before_the_day_asked() {
        let harvest = date(2020, 4, 15);
        assert_eq!(Day::of(date(2026, 11, 1)).anniversary_of(harvest).date(), date(2027, 4, 15));
        assert_eq!(Day::of(date(2026, 4, 15)).anniversary_of(harvest).date(), date(2026, 4, 15));
    }
}
