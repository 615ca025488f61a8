//! An XLSX workbook's sheets, as the text that their cells would have in CSV.

use crate::error::{Error, MAX_BYTES, Result};
use calamine::{DataRef, Dimensions, Reader, SheetType, SheetVisible, Xlsx};
use csv::StringRecord;
use std::collections::BTreeMap;
use std::io::{Cursor, Read};

/// Each row that is not empty, with its number.
type Rows = Vec<(u64, StringRecord)>;
/// Text by row and column.
type Cells = BTreeMap<(u32, u32), String>;

fn damaged(error: impl ToString) -> Error {
    Error::Workbook(error.to_string())
}

/// What is left of the limit. A small file can unpack, share strings or merge cells into a huge table.
struct Allowance(u64);

impl Allowance {
    /// What a cell takes in memory besides its text.
    const CELL_BYTES: u64 = 8;

    fn spend(&mut self, bytes: u64) -> Result<()> {
        self.0 = self.0.checked_sub(bytes).ok_or(Error::TooLarge)?;
        Ok(())
    }

    fn spend_on(&mut self, text: &str) -> Result<()> {
        self.spend(Self::CELL_BYTES + text.len() as u64)
    }
}

/// The sheets that a person sees, by name.
pub(crate) fn sheets(bytes: &[u8]) -> Result<Vec<(String, Rows)>> {
    check_unpacked_size(bytes)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut allowance = Allowance(MAX_BYTES);
    let mut sheets = Vec::new();
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.typ != SheetType::WorkSheet || sheet.visible != SheetVisible::Visible {
            continue;
        }
        let mut cells = read_cells(&mut workbook, &sheet.name, &mut allowance)?;
        for merged in workbook.merge_cells_by_sheet_name(&sheet.name).map_err(damaged)? {
            repeat_down(&mut cells, merged, &mut allowance)?;
        }
        sheets.push((sheet.name, into_rows(cells, &mut allowance)?));
    }
    Ok(sheets)
}

fn check_unpacked_size(bytes: &[u8]) -> Result<()> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut allowance = Allowance(MAX_BYTES);
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(damaged)?.take(allowance.0 + 1);
        allowance.spend(std::io::copy(&mut part, &mut std::io::sink()).map_err(damaged)?)?;
    }
    Ok(())
}

fn read_cells(workbook: &mut Xlsx<Cursor<&[u8]>>, sheet: &str, allowance: &mut Allowance) -> Result<Cells> {
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    let mut cells = Cells::new();
    while let Some(cell) = reader.next_cell().map_err(damaged)? {
        let text = text_of(cell.get_value());
        allowance.spend_on(&text)?;
        if !text.is_empty() {
            cells.insert(cell.get_position(), text);
        }
    }
    Ok(cells)
}

fn text_of(value: &DataRef) -> String {
    match value {
        DataRef::DateTime(time) => {
            let (year, month, day, ..) = time.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02}")
        }
        other => calamine::Data::from(other.clone()).to_string().trim().to_owned(),
    }
}

/// A tree's number is often merged across the rows of its fruit.
fn repeat_down(cells: &mut Cells, merged: Dimensions, allowance: &mut Allowance) -> Result<()> {
    let Some(text) = cells.get(&merged.start).cloned() else { return Ok(()) };
    let (top, column) = merged.start;
    for row in top..=merged.end.0 {
        allowance.spend_on(&text)?;
        cells.insert((row, column), text.clone());
    }
    Ok(())
}

fn into_rows(cells: Cells, allowance: &mut Allowance) -> Result<Rows> {
    let mut rows = BTreeMap::<u64, StringRecord>::new();
    for ((row, column), text) in cells {
        let record = rows.entry(u64::from(row) + 1).or_default();
        while record.len() < column as usize {
            allowance.spend_on("")?;
            record.push_field("");
        }
        record.push_field(&text);
    }
    Ok(rows.into_iter().collect())
}
