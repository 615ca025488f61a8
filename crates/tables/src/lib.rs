//! CSV files as people and spreadsheets save them.

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::civil::Date;
use std::ops::RangeInclusive;
use std::path::Path;

const MAX_BYTES: u64 = 64 << 20;
/// The header may follow this many lines of titles.
const MAX_TITLE_LINES: usize = 30;

/// The named columns of each row that is not empty.
pub struct Table<const N: usize> {
    names: [&'static str; N],
    /// Where fields are not split by commas, 1.234 may mean a thousand and more.
    commas: bool,
    pub rows: Vec<Row<N>>,
}

pub struct Row<const N: usize> {
    pub line: u64,
    pub fields: [String; N],
}

fn plain(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

/// The reader places a record before the line ends and empty lines that lead up to it.
fn line_of(text: &str, position: &csv::Position) -> u64 {
    let skipped = text.as_bytes()[position.byte() as usize..].iter().take_while(|byte| b"\r\n".contains(byte));
    position.line() + skipped.filter(|&&byte| byte == b'\n').count() as u64
}

impl<const N: usize> Table<N> {
    pub fn read(path: &Path, names: [&'static str; N]) -> Result<Self> {
        Self::read_some(path, names, N)
    }

    /// Only the first `required` columns have to be there; the fields of one that is not are empty.
    pub fn read_some(path: &Path, names: [&'static str; N], required: usize) -> Result<Self> {
        ensure!(path.metadata()?.len() <= MAX_BYTES, "it is larger than 64 MiB");
        Self::parse(
            &String::from_utf8(std::fs::read(path)?)
                .map_err(|_| anyhow!("it is not UTF-8 text; save it as \"CSV UTF-8\""))?,
            names,
            required,
        )
    }

    pub fn parse(text: &str, names: [&'static str; N], required: usize) -> Result<Self> {
        for delimiter in *b",;\t|" {
            let mut records = csv::ReaderBuilder::new()
                .delimiter(delimiter)
                .has_headers(false)
                .flexible(true)
                .trim(csv::Trim::All)
                .from_reader(text.as_bytes())
                .into_records();
            let header = records.by_ref().take(MAX_TITLE_LINES).flatten().find(|record| {
                names[..required].iter().all(|name| record.iter().any(|field| plain(field) == plain(name)))
            });
            let Some(header) = header else { continue };
            let columns = names.map(|name| {
                (0..header.len()).filter(|&column| plain(&header[column]) == plain(name)).collect::<Vec<_>>()
            });
            if let Some(twice) = columns.iter().position(|found| found.len() > 1) {
                bail!("two columns are named {}", names[twice]);
            }
            let mut rows = Vec::new();
            for record in records {
                let record = record?;
                let (line, fields) = (
                    record.position().map_or(0, |position| line_of(text, position)),
                    columns
                        .each_ref()
                        .map(|found| found.first().and_then(|&at| record.get(at)).unwrap_or("").to_owned()),
                );
                ensure!(
                    record.iter().skip(header.len()).all(str::is_empty),
                    "line {line} has more fields than the header; put a number with a decimal comma in quotes"
                );
                if fields.iter().any(|field| !field.is_empty()) && record != header {
                    rows.push(Row { line, fields });
                }
            }
            ensure!(!rows.is_empty(), "it has a header but no rows");
            return Ok(Self { names, commas: delimiter == b',', rows });
        }
        bail!("no line names the columns {}", names[..required].join(", "))
    }

    fn complain(&self, row: &Row<N>, column: usize, problem: impl std::fmt::Display) -> anyhow::Error {
        anyhow!("line {}: {} {:?} {problem}", row.line, self.names[column], format!("{:.60}", row.fields[column]))
    }

    /// A number with a decimal point or comma, and perhaps thousands marks. If it can be read in two
    /// ways, `range` has to settle which.
    pub fn number(&self, row: &Row<N>, column: usize, range: RangeInclusive<f32>) -> Result<f32> {
        let text: String = row.fields[column]
            .trim_end_matches("mm")
            .chars()
            .filter(|c| !c.is_whitespace() && !"'’".contains(*c))
            .collect();
        let reading = |decimal: char, thousands: char| {
            let (whole, fraction) = text.split_once(decimal).unwrap_or((&text, "0"));
            let mut groups = whole.split(thousands);
            let grouped = !whole.contains(thousands)
                || (groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && first != "0")
                    && groups.all(|group| group.len() == 3));
            let plain = if text.contains(decimal) {
                format!("{}.{fraction}", whole.replace(thousands, ""))
            } else {
                whole.replace(thousands, "")
            };
            plain.parse::<f32>().ok().filter(|number| grouped && range.contains(number))
        };
        match (reading('.', ','), reading(',', '.')) {
            (Some(point), Some(_)) if self.commas && !text.contains(',') => Ok(point),
            (Some(a), Some(b)) if a != b => Err(self.complain(
                row,
                column,
                format!("could be {a} or {b}; write it without a thousands mark, or with fewer decimals"),
            )),
            (a, b) => a.or(b).ok_or_else(|| {
                self.complain(row, column, format!("is not a number from {} to {}", range.start(), range.end()))
            }),
        }
    }

    /// The column's dates. Whether 01/02 has the day or the month first is settled by the other rows.
    pub fn dates(&self, column: usize) -> Result<Vec<Date>> {
        let readings: Vec<_> = self.rows.iter().map(|row| read_date(&row.fields[column])).collect();
        let rows = || self.rows.iter().zip(&readings);
        if let Some((row, _)) = rows().find(|(_, reading)| **reading == [None, None]) {
            return Err(self.complain(row, column, "is not a date such as 2026-08-01"));
        }
        match [0, 1].map(|order| readings.iter().map(|reading| reading[order]).collect::<Option<Vec<Date>>>()) {
            [Some(day_first), Some(month_first)] if day_first != month_first => {
                let row = rows().find(|(_, reading)| reading[0] != reading[1]).context("no row differs")?.0;
                Err(self.complain(row, column, "could have the day or the month first; write dates as 2026-08-01"))
            }
            [day_first, month_first] => day_first
                .or(month_first)
                .context("some dates have the day first and some the month; write them as 2026-08-01"),
        }
    }
}

/// The date if the day comes before the month, and if it comes after; the same where the spelling leaves no doubt.
pub fn read_date(text: &str) -> [Option<Date>; 2] {
    const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let text = text.to_lowercase();
    let month = MONTHS.iter().position(|name| text.contains(name)).map(|index| index as i32 + 1);
    let digits: Vec<&str> = text.split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty()).take(3).collect();
    let numbers: Vec<i32> = digits.iter().map_while(|part| part.parse().ok()).collect();
    let date = |year: i32, month: i32, day: i32| {
        let year = if year < 100 { 2000 + year } else { year };
        Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?)
            .ok()
            .filter(|date| (1900..2200).contains(&date.year()))
    };
    match (month, &numbers[..]) {
        (Some(month), &[year, day, ..]) if year > 31 => [date(year, month, day); 2],
        (Some(month), &[day, year, ..]) => [date(year, month, day); 2],
        (None, &[compact, ..]) if digits[0].len() == 8 => {
            [date(compact / 10_000, compact / 100 % 100, compact % 100); 2]
        }
        // A spreadsheet's count of days since 1899.
        (None, &[serial] | &[serial, _]) if (30_000..80_000).contains(&serial) => {
            [Some(measure::Day::from_number(serial - 25_569).date()); 2]
        }
        (None, &[year, month, day]) if digits[0].len() == 4 => [date(year, month, day); 2],
        (None, &[day, month, year]) if text.contains(&format!("{}.", digits[0])) && month <= 12 => {
            [date(year, month, day); 2]
        }
        (None, &[first, second, year]) => [date(year, second, first), date(year, first, second)],
        _ => [None; 2],
    }
}
