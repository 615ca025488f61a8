//! Tables of caliper readings: of named fruit, for a forecast, and of points in photos, for calibration.

use crate::error::{Error, Problem, Remark, Result, excerpt};
use crate::heading::{self, plain};
use crate::identity::{Identities, Occurrence};
use crate::layout::{self, Layout, Measured};
use crate::number::read_number;
use crate::sheet::{Line, Sheet, Wanted};
use csv::StringRecord;
use measure::{Day, Mm, Point};
use std::collections::BTreeMap;
use std::path::Path;

const FRUIT_NAMES: [&str; 14] = [
    "fruit", "fruitlet", "apple", "pear", "frutto", "fruto", "frucht", "tag", "sample", "id", "number", "no", "nr", "n",
];
const PHOTO_NAMES: [&str; 5] = ["image", "photo", "picture", "file", "path"];
/// Rows that a spreadsheet works out from the others.
const SUMMARIES: [&str; 16] = [
    "mean", "average", "avg", "media", "median", "total", "sum", "count", "min", "max", "minimum", "maximum", "sd",
    "std", "stdev", "stddev",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    pub line: u64,
    pub day: Day,
    pub diameter: Mm,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FruitReadings {
    /// A value for each of the table's `columns`.
    pub name: Vec<String>,
    /// One a day, in order.
    pub readings: Vec<Reading>,
}

/// Readings by fruit, in the order of first mention.
#[derive(Debug)]
pub struct FruitTable {
    /// The columns that tell fruit apart, such as `tree`, and then `fruit`.
    pub columns: Vec<String>,
    pub fruit: Vec<FruitReadings>,
    pub remarks: Vec<Remark>,
}

impl FruitTable {
    const WANTED: Wanted<'static> = Wanted {
        columns: "fruit, date and diameter_mm, or fruit and a date for each column",
        fit: &|header| if Self::names_fruit(header) { layout::fit(header, true) } else { 0 },
    };

    pub fn read(path: &Path) -> Result<Self> {
        Self::of(&Sheet::read(path, &Self::WANTED)?)
    }

    pub fn parse(csv: &str) -> Result<Self> {
        Self::of(&Sheet::of_text(csv, &Self::WANTED)?)
    }

    /// What a heading has in brackets or after a slash, such as the unit, is no part of its name.
    fn fruit_rank(heading: &str) -> Option<usize> {
        heading::rank(heading.split(['(', '[', '/', '\\']).next()?, &FRUIT_NAMES)
    }

    fn names_fruit(header: &StringRecord) -> bool {
        header.iter().any(|heading| Self::fruit_rank(heading).is_some())
    }

    fn of(sheet: &Sheet) -> Result<Self> {
        let mut remarks = Vec::new();
        let layout = Layout::of(sheet, &mut remarks)?;
        let fruit_column = heading::best(&sheet.header.cells, Self::fruit_rank)?.unwrap_or_default();
        let rows = without_summaries(sheet, fruit_column, &mut remarks);
        let measurements = layout.measurements(sheet, &rows, &mut remarks)?;

        let mut occurrences = Vec::new();
        for measured in &measurements {
            if measured.row.cell(fruit_column).is_empty() {
                return Err(Error::NoFruit(measured.row.number));
            }
            let row = rows.partition_point(|row| row.number < measured.row.number);
            occurrences.push(Occurrence { row, day: sure_day(sheet, measured)?, diameter: measured.diameter });
        }
        let is_other = |column: &usize| *column != fruit_column && !layout.uses(*column);
        let others: Vec<usize> = (0..sheet.header.cells.len()).filter(is_other).collect();
        let identities = Identities::find(sheet, &rows, fruit_column, &others, &occurrences)?;

        let fruit = by_fruit(&identities, &rows, &occurrences, &mut remarks);
        let heading_of = |position: usize| if position == fruit_column { "fruit" } else { sheet.header.cell(position) };
        let columns = identities.columns.iter().map(|column| heading_of(column.position).to_lowercase()).collect();
        remarks.sort_by_key(|remark| remark.line);
        Ok(Self { columns, fruit, remarks })
    }
}

/// The rows that are about one fruit.
fn without_summaries<'a>(sheet: &'a Sheet, name_column: usize, remarks: &mut Vec<Remark>) -> Vec<&'a Line> {
    let mut rows = Vec::new();
    for row in &sheet.rows {
        let name = row.cell(name_column);
        let label = if name.is_empty() { row.cells.iter().find(|cell| !cell.is_empty()).unwrap_or(name) } else { name };
        if SUMMARIES.contains(&plain(label).as_str()) {
            remarks
                .push(Remark { line: row.number, text: format!("{:?} is no fruit, and is skipped", excerpt(label)) });
        } else {
            rows.push(row);
        }
    }
    rows
}

fn sure_day(sheet: &Sheet, measured: &Measured) -> Result<Day> {
    match measured.days.zip(measured.date_cell) {
        Some(([day, other], _)) if day == other => Ok(day),
        Some((_, (row, column))) => Err(sheet.complaint(row, column, Problem::TwoDates)),
        None => Err(Error::NoHeader(FruitTable::WANTED.columns.to_owned())),
    }
}

/// A second reading of a fruit on one day replaces the first.
fn by_fruit(
    identities: &Identities,
    rows: &[&Line],
    occurrences: &[Occurrence],
    remarks: &mut Vec<Remark>,
) -> Vec<FruitReadings> {
    let mut first_rows = BTreeMap::new();
    let mut readings = BTreeMap::<usize, BTreeMap<Day, Reading>>::new();
    for &Occurrence { row, day, diameter } in occurrences {
        let fruit = identities.of_row[row];
        let line = rows[row].number;
        first_rows.entry(fruit).or_insert(row);
        let replaced = readings.entry(fruit).or_default().insert(day, Reading { line, day, diameter });
        if let Some(replaced) = replaced.filter(|replaced| replaced.diameter != diameter) {
            let text = format!("this fruit is read again on {day}, so line {line} replaces it");
            remarks.push(Remark { line: replaced.line, text });
        }
    }
    let named = |(fruit, days): (usize, BTreeMap<Day, Reading>)| FruitReadings {
        name: identities.columns.iter().map(|column| column.values[first_rows[&fruit]].to_owned()).collect(),
        readings: days.into_values().collect(),
    };
    readings.into_iter().map(named).collect()
}

/// A reading of the fruit at a point of a photo.
#[derive(Clone, Debug, PartialEq)]
pub struct PhotoReading {
    pub line: u64,
    pub photo: String,
    pub diameter: Mm,
    coordinates: [String; 2],
    point_is_decimal: bool,
    /// With the day first, and with the month first.
    days: Option<[Day; 2]>,
}

impl PhotoReading {
    /// The photo's size settles whether a mark in a coordinate is decimal.
    pub fn point(&self, photo_size: Point) -> Result<Point> {
        let read = |axis: usize| {
            let text = &self.coordinates[axis];
            let range = 0.0..=photo_size[axis];
            read_number(text, self.point_is_decimal, range)
                .map_err(|problem| self.complaint(["x", "y"][axis], text, problem))
        };
        Ok([read(0)?, read(1)?])
    }

    /// The photo's day, unless the table gives another. It also settles whether 01/08 has the day first.
    pub fn day(&self, photo_day: Day) -> Result<Day> {
        match self.days {
            Some([day, other]) if day == other => Ok(day),
            Some(days) if !days.contains(&photo_day) => {
                Err(self.complaint("the date", &days[0].date().strftime("%d/%m/%Y").to_string(), Problem::TwoDates))
            }
            _ => Ok(photo_day),
        }
    }

    fn complaint(&self, column: &str, text: &str, problem: Problem) -> Error {
        Error::Cell { line: self.line, column: column.to_owned(), text: excerpt(text), problem }
    }
}

#[derive(Debug)]
pub struct PhotoTable {
    pub readings: Vec<PhotoReading>,
    pub remarks: Vec<Remark>,
}

impl PhotoTable {
    const COLUMNS: [&[&str]; 3] = [&PHOTO_NAMES, &["x", "xpx"], &["y", "ypx"]];
    const WANTED: Wanted<'static> = Wanted {
        columns: "image, x, y and diameter_mm, or image, x, y and a date for each column",
        fit: &|header| {
            let names_points = Self::COLUMNS.iter().all(|names| heading::has(header, names));
            if names_points { layout::fit(header, false) } else { 0 }
        },
    };

    pub fn read(path: &Path) -> Result<Self> {
        Self::of(&Sheet::read(path, &Self::WANTED)?)
    }

    pub fn parse(csv: &str) -> Result<Self> {
        Self::of(&Sheet::of_text(csv, &Self::WANTED)?)
    }

    fn of(sheet: &Sheet) -> Result<Self> {
        let mut remarks = Vec::new();
        let layout = Layout::of(sheet, &mut remarks)?;
        let mut columns = [0; 3];
        for (column, names) in columns.iter_mut().zip(Self::COLUMNS) {
            *column = heading::named(&sheet.header.cells, names)?.unwrap_or_default();
        }
        let [photo, x, y] = columns;
        let rows = without_summaries(sheet, photo, &mut remarks);
        let reading = |Measured { row, days, diameter, .. }| PhotoReading {
            line: row.number,
            photo: row.cell(photo).to_owned(),
            diameter,
            coordinates: [x, y].map(|column| row.cell(column).to_owned()),
            point_is_decimal: sheet.point_is_decimal,
            days,
        };
        let readings = layout.measurements(sheet, &rows, &mut remarks)?.into_iter().map(reading).collect();
        remarks.sort_by_key(|remark| remark.line);
        Ok(Self { readings, remarks })
    }
}

#[cfg(test)]
mod tests;
