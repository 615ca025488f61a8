//! When photos are due.

use super::error::{Result, require};
use super::place::Place;
use jiff::civil::{Date, Time, time};
use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde::Deserialize;
use std::ops::RangeInclusive;

/// With a place but no other word, an interval keeps to daylight.
const DAYLIGHT_DEGREES: f64 = 5.0;
/// With nothing set: hourly, through the hours that are light all season in most orchards.
const USUAL_INTERVAL: SignedDuration = SignedDuration::from_hours(1);
const USUAL_HOURS: RangeInclusive<Time> = time(7, 0, 0, 0)..=time(18, 0, 0, 0);
/// Round the clock, this gives as many photos as the usual hours do.
const BLIND_INTERVAL: SignedDuration = SignedDuration::from_hours(2);
/// Every season comes round within this.
const DAYS_SEARCHED: usize = 370;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Schedule {
    at: Vec<ClockTime>,
    every: Option<SignedDuration>,
    from: Option<ClockTime>,
    until: Option<ClockTime>,
    sun_above: Option<f64>,
    season_start: Option<MonthDay>,
    season_end: Option<MonthDay>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
struct ClockTime(Time);

impl TryFrom<String> for ClockTime {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let time = ["%H:%M", "%H:%M:%S"].iter().find_map(|format| Time::strptime(format, &text).ok());
        time.map(Self).ok_or(format!("{text:?} is not a time such as \"09:30\""))
    }
}

#[derive(Clone, Copy, Deserialize, PartialEq, PartialOrd)]
#[serde(try_from = "String")]
struct MonthDay(i8, i8);

impl TryFrom<String> for MonthDay {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let date: Option<Date> = Date::strptime("%Y-%m-%d", format!("2000-{text}")).ok().or(text.parse().ok());
        date.map(|date| Self(date.month(), date.day()))
            .ok_or(format!("{text:?} is not a month and day such as \"05-31\""))
    }
}

impl Schedule {
    pub(super) fn check(&self, place: &Place) -> Result<()> {
        require!(
            self.at.is_empty() || (self.every.is_none() && self.from.is_none() && self.until.is_none()),
            "schedule takes either at, or every with from and until"
        );
        require!(
            self.every.is_none_or(|every| (1..=measure::SECONDS_A_DAY).contains(&every.as_secs())),
            "schedule.every must be from 1s to 24h"
        );
        if let Some(degrees) = self.sun_above {
            require!(place.position().is_some(), "schedule.sun_above needs place.latitude and longitude");
            require!((-18.0..=80.0).contains(&degrees), "schedule.sun_above must be from -18 to 80 degrees");
        }
        require!(
            self.season_start.is_some() == self.season_end.is_some(),
            "schedule needs both season_start and season_end"
        );
        require!(self.times().next().is_some(), "schedule.from must not be after until");
        Ok(())
    }

    /// The time between photos while the time of day is unknown.
    pub fn interval(&self) -> SignedDuration {
        self.every.unwrap_or(BLIND_INTERVAL)
    }

    /// One day's clock times, in order.
    fn times(&self) -> Box<dyn Iterator<Item = Time>> {
        if !self.at.is_empty() {
            let mut times: Vec<Time> = self.at.iter().map(|at| at.0).collect();
            times.sort();
            return Box::new(times.into_iter());
        }
        let is_all_day = self.every.is_some() || self.sun_above.is_some();
        let hours = if is_all_day { Time::MIN..=Time::MAX } else { USUAL_HOURS };
        let first = self.from.map_or(*hours.start(), |from| from.0);
        let last = self.until.map_or(*hours.end(), |until| until.0);
        let every = self.every.unwrap_or(USUAL_INTERVAL);
        let times = std::iter::successors(Some(first), move |time| time.checked_add(every).ok());
        Box::new(times.take_while(move |time| *time <= last))
    }

    fn in_season(&self, date: Date) -> bool {
        let Some((start, end)) = self.season_start.zip(self.season_end) else { return true };
        let day = MonthDay(date.month(), date.day());
        // A southern season runs over the new year.
        if start <= end { start <= day && day <= end } else { start <= day || day <= end }
    }

    fn is_light(&self, at: Timestamp, place: &Place) -> bool {
        let Some(least) = self.sun_above.or(self.at.is_empty().then_some(DAYLIGHT_DEGREES)) else { return true };
        place.sun_height(at).is_none_or(|height| height >= least)
    }

    /// The first photo after `after`. Missed ones are never made up for.
    pub fn next_after(&self, after: Timestamp, zone: &TimeZone, place: &Place) -> Option<Timestamp> {
        let now = zone.to_datetime(after);
        let days = now.date().series(jiff::Span::new().days(1)).take(DAYS_SEARCHED);
        days.filter(|date| self.in_season(*date))
            .flat_map(|date| self.times().map(move |time| date.to_datetime(time)))
            .filter(|moment| *moment > now)
            .filter_map(|moment| zone.to_timestamp(moment).ok())
            .find(|at| *at > after && self.is_light(*at, place))
    }
}

#[cfg(test)]
mod tests {
    use crate::config::Config;

    fn next_photos(settings: &str, after: &str, count: usize) -> Vec<String> {
        let config = Config::parse(settings, "".as_ref()).unwrap();
        let next = |&at: &_| config.schedule.next_after(at, &config.zone(), &config.place);
        let times = std::iter::successors(after.parse().ok(), next);
        times.skip(1).take(count).map(|at| at.strftime("%m-%d %H:%M").to_string()).collect()
    }

    #[test]
    fn schedules_follow_the_orchards_clock_sun_and_season() {
        assert_eq!(next_photos("", "2026-06-01T17:30Z", 2), ["06-01 18:00", "06-02 07:00"]);
        // Summer time ends between these two.
        let roman = "place.time_zone = 'Europe/Rome'\nschedule.at = [09:00:00]";
        assert_eq!(next_photos(roman, "2026-10-24T00:00Z", 2), ["10-24 07:00", "10-25 08:00"]);
        let southern = "[schedule]\nat = ['12:00']\nseason_start = '12-31'\nseason_end = '01-01'";
        assert_eq!(next_photos(southern, "2026-06-01T00:00Z", 3), ["12-31 12:00", "01-01 12:00", "12-31 12:00"]);
        let sunny = "[place]\nlatitude = 51.5\nlongitude = 0\n[schedule]\nevery = '1h'\nsun_above = 58";
        assert_eq!(
            next_photos(sunny, "2026-06-21T00:00Z", 4),
            ["06-21 11:00", "06-21 12:00", "06-21 13:00", "06-22 11:00"]
        );
    }
}
