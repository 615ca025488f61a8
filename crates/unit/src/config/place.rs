use super::error::{Result, require};
use jiff::{Timestamp, tz::TimeZone};
use serde::Deserialize;
use solar_positioning::{Location, SolarPositions, time::JulianDate};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Place {
    pub time_zone: Option<String>,
    pub latitude: Option<f64>,
    pub longitude: Option<f64>,
}

impl Place {
    pub(super) fn check(&self) -> Result<()> {
        if let Some(name) = &self.time_zone {
            require!(TimeZone::get(name).is_ok(), "place.time_zone {name:?} is not a name such as \"Europe/Rome\"");
        }
        require!(self.latitude.is_some() == self.longitude.is_some(), "place needs both latitude and longitude");
        let is_on_earth = |(north, east): (f64, f64)| north.abs() <= 90.0 && east.abs() <= 180.0;
        require!(self.position().is_none_or(is_on_earth), "place.latitude or longitude is out of range");
        Ok(())
    }

    pub fn position(&self) -> Option<(f64, f64)> {
        self.latitude.zip(self.longitude)
    }

    /// In degrees above the horizon; None without a position.
    pub fn sun_height(&self, at: Timestamp) -> Option<f64> {
        let (latitude, longitude) = self.position()?;
        let utc = TimeZone::UTC.to_datetime(at);
        let date = JulianDate::from_utc_simple(
            utc.year().into(),
            utc.month() as u32,
            utc.day() as u32,
            utc.hour() as u32,
            utc.minute() as u32,
            utc.second().into(),
        );
        let sun = SolarPositions::new().at_from_julian(date.ok()?, Location { latitude, longitude }, 0.0, None);
        Some(sun.ok()?.elevation_angle())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_midsummer_sun_stands_at_62_degrees_over_greenwich() {
        let place = Place { time_zone: None, latitude: Some(51.5), longitude: Some(0.0) };
        assert!((place.sun_height("2026-06-21T12:02Z".parse().unwrap()).unwrap() - 61.9).abs() < 0.1);
    }
}
