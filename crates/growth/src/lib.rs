//! From outlines to growth: tracks, daily sizes, millimetres, forecasts and size classes.
//! Nothing here reads a file or a clock.

mod block;
pub mod classes;
pub mod forecast;
mod notes;
pub mod season;
pub mod stats;
pub mod track;

pub use block::{Block, Crop, Units};
pub use notes::{DIAMETER_MM, Note, Spot};

use jiff::civil::Date;

const EPOCH: Date = jiff::civil::date(1970, 1, 1);

/// Days since 1970.
pub fn day_number(date: Date) -> i32 {
    (date.duration_since(EPOCH).as_hours() / 24) as i32
}

pub fn date_of(day: i32) -> Date {
    EPOCH.saturating_add(jiff::SignedDuration::from_hours(24 * i64::from(day)))
}

/// The day with `date`'s month and day that lies in the year from `earliest`.
pub fn anniversary(date: Date, earliest: i32) -> i32 {
    let in_year = |year: i16| day_number(date.saturating_add(jiff::Span::new().years(year - date.year())));
    let year = date_of(earliest).year();
    Some(in_year(year)).filter(|&day| day >= earliest).unwrap_or_else(|| in_year(year + 1))
}
