//! Tables for spreadsheets, as CSV or XLSX.

use crate::document::Document;
use crate::words::SIMULATED;
use crate::{Result, Ruler};
use growth::farm::Interval;
use jiff::civil::Date;
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, Worksheet};
use std::borrow::Cow;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Cell {
    Text(String),
    Number(f64),
    Date(Date),
    #[default]
    Empty,
}

impl Cell {
    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    /// To three decimals.
    pub fn number(value: impl Into<Option<f32>>) -> Self {
        value.into().map_or(Self::Empty, |value| Self::Number((f64::from(value) * 1000.0).round() / 1000.0))
    }

    pub fn count(count: usize) -> Self {
        Self::Number(count as f64)
    }

    /// In the reader's unit, and rounded as the page has it.
    pub fn length(ruler: Ruler, length: impl Into<Option<f32>>) -> Self {
        length.into().and_then(|length| ruler.number(length).parse().ok()).map_or(Self::Empty, Self::Number)
    }

    pub fn growth(ruler: Ruler, a_day: impl Into<Option<f32>>) -> Self {
        Self::number(a_day.into().map(|a_day| a_day / ruler.per_unit))
    }

    pub fn date(date: impl Into<Option<Date>>) -> Self {
        date.into().map_or(Self::Empty, Self::Date)
    }

    /// The figure, then the low and the high end of its range.
    pub fn interval(interval: Option<Interval>) -> [Self; 3] {
        interval.map(|it| [it.value, it.low, it.high].map(Self::number)).unwrap_or_default()
    }
}

/// The word that JSON has for one of an enum's values.
pub(crate) fn json_word(value: impl serde::Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|word| word.as_str().map(str::to_owned)).unwrap_or_default()
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula when it opens a CSV file.
pub fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    let formula = text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    if formula { format!("'{text}").into() } else { text.into() }
}

pub struct Sheet {
    name: &'static str,
    columns: &'static [&'static str],
    rows: Vec<Vec<Cell>>,
}

impl Sheet {
    pub(crate) fn new(name: &'static str, columns: &'static [&'static str]) -> Self {
        Self { name, columns, rows: Vec::new() }
    }

    /// Adds a row of cells in the columns' order.
    pub(crate) fn push(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.push_named(self.columns.iter().copied().zip(cells));
    }

    /// Adds a row, in which the columns that are not named stay empty.
    pub(crate) fn push_named(&mut self, cells: impl IntoIterator<Item = (&'static str, Cell)>) {
        let mut row = vec![Cell::Empty; self.columns.len()];
        for (name, cell) in cells {
            row[self.columns.iter().position(|column| *column == name).expect("a column of this sheet")] = cell;
        }
        self.rows.push(row);
    }

    pub(crate) fn csv(&self) -> Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(self.columns)?;
        for row in &self.rows {
            writer.write_record(row.iter().map(|cell| match cell {
                Cell::Text(text) => spreadsheet_text(text).into_owned(),
                Cell::Number(number) => number.to_string(),
                Cell::Date(date) => date.to_string(),
                Cell::Empty => String::new(),
            }))?;
        }
        written(writer)
    }

    fn fill(&self, worksheet: &mut Worksheet) -> Result<()> {
        let iso_date = Format::new().set_num_format("yyyy-mm-dd");
        worksheet.set_name(self.name)?;
        worksheet.write_row_with_format(0, 0, self.columns.iter().copied(), &Format::new().set_bold())?;
        for (cells, row) in self.rows.iter().zip(1..) {
            for (cell, column) in cells.iter().zip(0..) {
                match cell {
                    Cell::Text(text) => worksheet.write_string(row, column, text)?,
                    Cell::Number(number) => worksheet.write_number(row, column, *number)?,
                    Cell::Date(date) => {
                        let date = ExcelDateTime::parse_from_str(&date.to_string())?;
                        worksheet.write_datetime_with_format(row, column, date, &iso_date)?
                    }
                    Cell::Empty => continue,
                };
            }
        }
        worksheet.set_freeze_panes(1, 0)?.autofit();
        Ok(())
    }
}

pub(crate) fn written(writer: csv::Writer<Vec<u8>>) -> Result<Vec<u8>> {
    Ok(writer.into_inner().map_err(|error| csv::Error::from(error.into_error()))?)
}

/// The document's sentences, then each sheet.
pub(crate) fn xlsx(document: &Document, sheets: &[Sheet]) -> Result<Vec<u8>> {
    let mut workbook = Workbook::new();
    let summary = workbook.add_worksheet().set_name("Summary")?;
    summary.write_string_with_format(0, 0, &document.title, &Format::new().set_bold())?;
    summary.write_column(1, 0, sentences(document))?.autofit();
    for sheet in sheets {
        sheet.fill(workbook.add_worksheet())?;
    }
    Ok(workbook.save_to_buffer()?)
}

fn sentences(document: &Document) -> Vec<String> {
    let mut lines = vec![document.subtitle.clone()];
    lines.extend(document.simulated.then(|| SIMULATED.to_owned()));
    lines.extend(document.answer.iter().flat_map(|answer| [answer.headline.clone(), answer.outlook.clone()]));
    lines.extend(document.figures.iter().map(|it| format!("{}: {} ({})", it.label, it.value, it.detail)));
    lines.extend(document.warnings.iter().cloned());
    lines.extend(document.sections.iter().flat_map(|section| section.remarks.iter().cloned()));
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_text_and_a_negative_number_stays_a_number() {
        let mut sheet = Sheet::new("Test", &["name", "left_empty", "difference"]);
        sheet.push_named([("difference", Cell::number(-1.5)), ("name", Cell::text(" =1+1"))]);
        assert_eq!(sheet.csv().unwrap(), b"name,left_empty,difference\n' =1+1,,-1.5\n");
    }
}
