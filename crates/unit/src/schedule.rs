//! When photos are due.

use crate::config::Place;
use anyhow::{Result, ensure};
use jiff::civil::{Date, Time, time};
use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde::Deserialize;
use solar_positioning::{Location, SolarPositions, time::JulianDate};

/// With a place but no other word, an interval keeps to daylight.
const DAYLIGHT_DEGREES: f64 = 5.0;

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
    pub fn check(&self, place: &Place) -> Result<()> {
        ensure!(
            self.at.is_empty() || (self.every.is_none() && self.from.is_none() && self.until.is_none()),
            "schedule takes either at, or every with from and until"
        );
        ensure!(
            self.every.is_none_or(|every| (1..=86_400).contains(&every.as_secs())),
            "schedule.every must be from 1s to 24h"
        );
        ensure!(
            self.sun_above.is_none() || place.position().is_some(),
            "schedule.sun_above needs place.latitude and longitude"
        );
        ensure!(
            self.sun_above.is_none_or(|degrees| (-18.0..=80.0).contains(&degrees)),
            "schedule.sun_above must be from -18 to 80 degrees"
        );
        ensure!(
            self.season_start.is_some() == self.season_end.is_some(),
            "schedule needs both season_start and season_end"
        );
        ensure!(self.times().next().is_some(), "schedule.from must not be after until");
        Ok(())
    }

    /// The usual time between photos, for when the time of day is unknown.
    pub fn interval(&self) -> i64 {
        self.every.map_or(2 * 3600, |every| every.as_secs())
    }

    /// One day's clock times, in order.
    fn times(&self) -> Box<dyn Iterator<Item = Time>> {
        if !self.at.is_empty() {
            let mut times: Vec<Time> = self.at.iter().map(|at| at.0).collect();
            times.sort();
            return Box::new(times.into_iter());
        }
        let (first, last) = if self.every.is_some() || self.sun_above.is_some() {
            (Time::MIN, Time::MAX)
        } else {
            (time(7, 0, 0, 0), time(18, 0, 0, 0))
        };
        let (every, last) =
            (self.every.unwrap_or(SignedDuration::from_hours(1)), self.until.map_or(last, |until| until.0));
        let times = std::iter::successors(Some(self.from.map_or(first, |from| from.0)), move |time| {
            time.checked_add(every).ok()
        });
        Box::new(times.take_while(move |time| *time <= last))
    }

    fn in_season(&self, date: Date) -> bool {
        let day = MonthDay(date.month(), date.day());
        // A southern season runs over the new year.
        self.season_start.zip(self.season_end).is_none_or(|(start, end)| {
            if start <= end { start <= day && day <= end } else { start <= day || day <= end }
        })
    }

    /// The first photo after `after`. Missed ones are never made up for.
    pub fn next_after(&self, after: Timestamp, zone: &TimeZone, place: &Place) -> Option<Timestamp> {
        let least_sun = self.sun_above.or(self.at.is_empty().then_some(DAYLIGHT_DEGREES));
        let is_light = |at: &Timestamp| {
            place.position().zip(least_sun).is_none_or(|(position, least)| sun_height(*at, position) >= least)
        };
        let now = zone.to_datetime(after);
        let days = now.date().series(jiff::Span::new().days(1)).take(370).filter(|date| self.in_season(*date));
        let moments =
            days.flat_map(|date| self.times().map(move |time| date.to_datetime(time))).filter(|moment| *moment > now);
        moments.filter_map(|moment| zone.to_timestamp(moment).ok()).filter(|at| *at > after).find(is_light)
    }
}

/// In degrees above the horizon.
pub fn sun_height(at: Timestamp, (latitude, longitude): (f64, f64)) -> f64 {
    let utc = TimeZone::UTC.to_datetime(at);
    let date = JulianDate::from_utc_simple(
        utc.year().into(),
        utc.month() as u32,
        utc.day() as u32,
        utc.hour() as u32,
        utc.minute() as u32,
        utc.second().into(),
    );
    let position =
        date.and_then(|date| SolarPositions::new().at_from_julian(date, Location { latitude, longitude }, 0.0, None));
    position.map_or(90.0, |position| position.elevation_angle())
}
