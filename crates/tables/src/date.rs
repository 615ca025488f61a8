//! Dates in their usual spellings.

use crate::error::{Error, Problem, Result};
use crate::sheet::{Line, Sheet};
use jiff::civil::Date;
use measure::Day;
use std::ops::Range;

pub(crate) const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const YEARS: Range<i16> = 1900..2200;
/// A spreadsheet counts days from 1899. These are from 1982 to 2119.
const SERIALS: Range<i32> = 30_000..80_000;
const SERIAL_OF_1970: i32 = 25_569;

/// The date if the day comes before the month, and if it comes after; the same where the spelling leaves no doubt.
pub fn read_date(text: &str) -> [Option<Date>; 2] {
    let text = text.to_lowercase();
    let named_month = (1..).zip(MONTHS).find(|(_, name)| text.contains(&name[..3])).map(|(month, _)| month);
    let digits: Vec<&str> = text.split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty()).take(3).collect();
    let numbers: Vec<i32> = digits.iter().map_while(|part| part.parse().ok()).collect();
    match (named_month, &numbers[..]) {
        (Some(month), &[year, day, ..]) if year > 31 => [date(year, month, day); 2],
        (Some(month), &[day, year, ..]) => [date(year, month, day); 2],
        (None, &[compact, ..]) if digits[0].len() == 8 => {
            [date(compact / 10_000, compact / 100 % 100, compact % 100); 2]
        }
        (None, &[serial] | &[serial, _]) if SERIALS.contains(&serial) => {
            [Some(Day::from_number(serial - SERIAL_OF_1970).date()); 2]
        }
        (None, &[year, month, day]) if digits[0].len() == 4 => [date(year, month, day); 2],
        // Those who write dates with dots put the day first.
        (None, &[day, month, year]) if text.contains(&format!("{}.", digits[0])) && month <= 12 => {
            [date(year, month, day); 2]
        }
        (None, &[first, second, year]) => [date(year, second, first), date(year, first, second)],
        _ => [None; 2],
    }
}

fn date(year: i32, month: i32, day: i32) -> Option<Date> {
    let year = if year < 100 { 2000 + year } else { year };
    let date = Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    YEARS.contains(&date.year()).then_some(date)
}

/// Each cell's day if all have the day first, and if all have the month first. Where one cell settles the order, as
/// 30/06 does, the two are the same.
pub(crate) fn read_days(sheet: &Sheet, cells: &[(&Line, usize)]) -> Result<Vec<[Day; 2]>> {
    let mut readings = Vec::new();
    for &(row, column) in cells {
        match read_date(row.cell(column)) {
            [None, None] => return Err(sheet.complaint(row, column, Problem::NotADate)),
            reading => readings.push(reading.map(|date| date.map(Day::of))),
        }
    }
    let in_order = |order: usize| readings.iter().map(|reading| reading[order]).collect::<Option<Vec<Day>>>();
    match (in_order(0), in_order(1)) {
        (Some(day_first), Some(month_first)) => Ok(day_first.into_iter().zip(month_first).map(Into::into).collect()),
        (Some(days), None) | (None, Some(days)) => Ok(days.into_iter().map(|day| [day; 2]).collect()),
        (None, None) => Err(Error::MixedDates),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_in_any_spelling_is_among_its_readings() {
        for date in (11_000..30_000).step_by(37).map(|number| Day::from_number(number).date()) {
            for format in ["%Y-%m-%d", "%d.%m.%Y", "%-m/%-d/%y", "%-d %B %Y", "%Y%m%d", "%Y/%m/%d 10:30"] {
                let text = date.strftime(format).to_string();
                assert!(read_date(&text).contains(&Some(date)), "{text}");
            }
        }
    }
}
