//! Where a table keeps its diameters: in one column beside the dates, or in a column for each date.

use crate::date::{MONTHS, read_date, read_days};
use crate::diameter::{self, Content, Heading, Size, Unit};
use crate::error::{Error, Remark, Result, excerpt};
use crate::heading::{self, words};
use crate::sheet::{Line, Sheet};
use csv::StringRecord;
use measure::{Day, Mm};

const DATE_NAMES: [&str; 8] =
    ["date", "measuredon", "measurementdate", "datemeasured", "datum", "fecha", "data", "day"];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// Other letters that a date's heading may have, as in `d_30th June 2026`, `X2026.06.30` or `2026-06-30T09:00Z`.
const FILLERS: [&str; 13] = ["d", "x", "t", "z", "st", "nd", "rd", "th", "am", "pm", "on", "of", "fruit"];

/// One cell with a diameter.
pub(crate) struct Measured<'a> {
    pub row: &'a Line,
    /// The cell that has its date, which is the header's where each date has a column.
    pub date_cell: Option<(&'a Line, usize)>,
    /// With the day first, and with the month first. None in a table without dates.
    pub days: Option<[Day; 2]>,
    pub diameter: Mm,
}

pub(crate) struct Layout {
    /// The columns of diameters, and the unit of each if it is given.
    diameters: Vec<(usize, Option<Unit>)>,
    dates: Dates,
    /// A column that gives each row's unit.
    units: Option<usize>,
}

#[derive(PartialEq)]
enum Dates {
    InColumn(usize),
    InHeader,
    Absent,
}

/// How well a line serves as the header of readings; zero for not at all.
pub(crate) fn fit(header: &StringRecord, needs_dates: bool) -> usize {
    let has_diameters = header.iter().any(|heading| Heading::read(heading).is_some());
    let has_dates = heading::has(header, &DATE_NAMES);
    // A title may well have one date in it.
    let dated_columns = header.iter().filter(|heading| is_a_date(heading)).take(2).count();
    if has_diameters && (has_dates || !needs_dates) { 3 } else { dated_columns }
}

/// Whether the heading is a date and nothing else but a unit, even a mistyped date: that must not be passed over.
fn is_a_date(heading: &str) -> bool {
    let is_short_for = |word: &str, names: &[&str]| word.len() >= 3 && names.iter().any(|name| name.starts_with(word));
    let words = words(heading);
    let belongs = |word: &str| {
        let is_of_date = is_short_for(word, &MONTHS) || is_short_for(word, &WEEKDAYS) || FILLERS.contains(&word);
        is_of_date || diameter::NAMES.contains(&word) || Unit::named(word).is_some()
    };
    let numbers = heading.split(|letter: char| !letter.is_ascii_digit()).filter(|part| !part.is_empty()).count();
    let months = words.iter().filter(|word| is_short_for(word, &MONTHS)).count();
    let has_date = (numbers >= 1 && numbers + months >= 2) || read_date(heading) != [None; 2];
    has_date && words.iter().all(|word| belongs(word))
}

impl Layout {
    pub fn of(sheet: &Sheet, remarks: &mut Vec<Remark>) -> Result<Self> {
        let header = &sheet.header.cells;
        let titled_unit = sheet.titles.iter().rev().flat_map(|title| &title.cells).find_map(Unit::of_title);
        // A row of units may lie under the header.
        let other_unit = |column: usize| Unit::named(sheet.rows[0].cell(column)).or(titled_unit);
        let units = header.iter().position(|heading| heading::rank(heading, &["unit", "units"]).is_some());

        let dated: Vec<usize> = (0..header.len()).filter(|&column| is_a_date(&header[column])).collect();
        let is_long = dated.is_empty() || fit(header, true) > dated.len().min(2);
        if is_long && let Some(column) = heading::best(header, Heading::read)? {
            let unit = Heading::read(&header[column]).and_then(|heading| heading.unit);
            let dates = heading::named(header, &DATE_NAMES)?.map_or(Dates::Absent, Dates::InColumn);
            return Ok(Self { diameters: vec![(column, unit.or(other_unit(column)))], dates, units });
        }

        for heading in header.iter().filter(|heading| !is_a_date(heading) && read_date(heading) != [None; 2]) {
            let text = format!("the column {:?} is not taken for diameters", excerpt(heading));
            remarks.push(Remark { line: sheet.header.number, text });
        }
        let own_unit = |column: usize| words(&header[column]).iter().rev().find_map(|word| Unit::named(word));
        // The corner of the table may say what it holds, as in "Fruit (diameter in cm)".
        let others = (0..header.len()).filter(|column| !dated.contains(column));
        let corner_unit = others.take(1).find_map(|column| Unit::of_title(&header[column]));
        let diameters = dated.iter().map(|&column| (column, own_unit(column).or(other_unit(column)).or(corner_unit)));
        Ok(Self { diameters: diameters.collect(), dates: Dates::InHeader, units })
    }

    pub fn has_a_column_for_each_date(&self) -> bool {
        self.dates == Dates::InHeader
    }

    /// Whether the column holds diameters, their dates or their units.
    pub fn uses(&self, column: usize) -> bool {
        let has_diameters = self.diameters.iter().any(|(used, _)| *used == column);
        has_diameters || self.dates == Dates::InColumn(column) || self.units == Some(column)
    }

    /// Every diameter in `rows` that a fruit can have, in the table's order.
    pub fn measurements<'a>(
        &self,
        sheet: &'a Sheet,
        rows: &[&'a Line],
        remarks: &mut Vec<Remark>,
    ) -> Result<Vec<Measured<'a>>> {
        let sizes = self.sizes(sheet, rows, remarks)?;
        check_unit(sheet, &sizes)?;
        let mut measurements = Vec::new();
        for SizeCell { row, column, size } in sizes {
            if !size.is_possible() {
                let text = format!("{:?} is no fruit's diameter, and is set aside", excerpt(row.cell(column)));
                remarks.push(Remark { line: row.number, text });
                continue;
            }
            let date_cell = match self.dates {
                Dates::InColumn(dates) => Some((row, dates)),
                Dates::InHeader => Some((&sheet.header, column)),
                Dates::Absent => None,
            };
            measurements.push(Measured { row, date_cell, days: None, diameter: size.diameter() });
        }
        self.add_days(sheet, &mut measurements)?;
        Ok(measurements)
    }

    fn sizes<'a>(&self, sheet: &Sheet, rows: &[&'a Line], remarks: &mut Vec<Remark>) -> Result<Vec<SizeCell<'a>>> {
        let mut sizes = Vec::new();
        for &row in rows {
            let row_unit = self.units.and_then(|column| Unit::named(row.cell(column)));
            for &(column, unit) in self.diameters.iter().take_while(|(column, _)| *column < row.cells.len()) {
                let cell = row.cell(column);
                match Content::read(cell, unit.or(row_unit)).map_err(|problem| sheet.complaint(row, column, problem))? {
                    Content::Size(size) => sizes.push(SizeCell { row, column, size }),
                    Content::Word if Unit::named(cell).is_none() => {
                        let text = format!("{:?} is no number, and is skipped", excerpt(cell));
                        remarks.push(Remark { line: row.number, text });
                    }
                    Content::Word | Content::NotMeasured => {}
                }
            }
        }
        Ok(sizes)
    }

    fn add_days(&self, sheet: &Sheet, measurements: &mut [Measured]) -> Result<()> {
        let mut cells: Vec<_> = measurements.iter().filter_map(|measured| measured.date_cell).collect();
        if self.has_a_column_for_each_date() {
            // The heading of a day that is still to be measured also tells whether days or months come first.
            cells.extend(self.diameters.iter().map(|(column, _)| (&sheet.header, *column)));
        }
        for (measured, days) in measurements.iter_mut().zip(read_days(sheet, &cells)?) {
            measured.days = Some(days);
        }
        Ok(())
    }
}

struct SizeCell<'a> {
    row: &'a Line,
    column: usize,
    size: Size,
}

/// A few impossible sizes are slips. When most are, the table is in another unit.
fn check_unit(sheet: &Sheet, sizes: &[SizeCell]) -> Result<()> {
    if sizes.is_empty() {
        return Err(Error::NoReadings);
    }
    let all_are_tiny = sizes.iter().all(|cell| cell.size.is_tiny());
    let mut suspects: Vec<&SizeCell> = sizes.iter().filter(|cell| all_are_tiny || cell.size.is_suspect()).collect();
    if 2 * suspects.len() <= sizes.len() {
        return Ok(());
    }
    suspects.sort_by(|a, b| a.size.diameter().0.total_cmp(&b.size.diameter().0));
    let typical = suspects[suspects.len() / 2];
    Err(sheet.complaint(typical.row, typical.column, typical.size.suspicion()))
}
