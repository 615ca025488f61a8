//! Finds the table in a file: its separator or sheet, its header and its rows.

use crate::error::{Error, MAX_BYTES, Problem, Result, excerpt};
use crate::workbook;
use csv::StringRecord;
use std::io::Read;
use std::path::Path;

/// The header may follow this many lines of titles.
const MAX_TITLE_LINES: usize = 30;
/// Room for a reading every day of a season, and more.
const MAX_COLUMNS: usize = 1000;
const SEPARATORS: [u8; 4] = *b",;\t|";

/// A row that is not empty, with its cells trimmed.
#[derive(Clone, Debug)]
pub(crate) struct Line {
    pub number: u64,
    pub cells: StringRecord,
}

impl Line {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default()
    }
}

pub(crate) struct Sheet {
    pub titles: Vec<Line>,
    pub header: Line,
    pub rows: Vec<Line>,
    /// Where it is not, 1.234 may mean a thousand and more.
    pub point_is_decimal: bool,
}

/// How to know the header among the titles.
pub(crate) struct Wanted<'a> {
    /// For a message.
    pub columns: &'a str,
    /// How well a line serves as the header; zero for not at all.
    pub fit: &'a dyn Fn(&StringRecord) -> usize,
}

impl Sheet {
    pub fn read(path: &Path, wanted: &Wanted) -> Result<Self> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if (extension == "xlsx" || extension == "xlsm") && !bytes.is_empty() {
            Self::of_workbook(&bytes, wanted)
        } else {
            Self::of_text(str::from_utf8(&bytes).map_err(|_| Error::NotText)?, wanted)
        }
    }

    pub fn of_text(text: &str, wanted: &Wanted) -> Result<Self> {
        if text.trim().is_empty() {
            return Err(Error::Empty);
        }
        // The reader counts only line feeds as lines.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        for separator in SEPARATORS {
            let top: Vec<Line> = lines(&text, separator).take(MAX_TITLE_LINES).flatten().collect();
            let Some((position, header)) = find_header(&top, wanted) else { continue };
            let all = lines(&text, separator).collect::<Result<_>>()?;
            let sheet = Self::new(all, position, header, separator == b',')?;
            let overflows = |row: &&Line| row.cells.iter().skip(sheet.header.cells.len()).any(|cell| !cell.is_empty());
            return match sheet.rows.iter().find(overflows) {
                Some(row) => Err(Error::TooManyFields(row.number)),
                None => Ok(sheet),
            };
        }
        Err(Error::NoHeader(wanted.columns.to_owned()))
    }

    fn of_workbook(bytes: &[u8], wanted: &Wanted) -> Result<Self> {
        let mut tables = Vec::new();
        let mut problem = Error::NoHeader(wanted.columns.to_owned());
        for (name, rows) in workbook::sheets(bytes)? {
            let all: Vec<Line> = rows.into_iter().map(|(number, cells)| Line { number, cells }).collect();
            let Some((position, header)) = find_header(&all, wanted) else { continue };
            match Self::new(all, position, header, true) {
                Ok(sheet) => tables.push((name, sheet)),
                // A blank form beside the filled one.
                Err(error) => problem = error,
            }
        }
        if tables.len() > 1 {
            return Err(Error::SeveralSheets(tables.iter().map(|(name, _)| format!("{name:?}")).collect()));
        }
        tables.pop().map(|(_, sheet)| sheet).ok_or(problem)
    }

    fn new(mut lines: Vec<Line>, position: usize, header: Line, point_is_decimal: bool) -> Result<Self> {
        let mut rows = lines.split_off(position + 1);
        lines.truncate(position);
        // Files that were joined repeat their header.
        rows.retain(|row| row.cells != header.cells);
        if rows.is_empty() {
            return Err(Error::NoRows);
        }
        Ok(Self { titles: lines, header, rows, point_is_decimal })
    }

    pub fn complaint(&self, row: &Line, column: usize, problem: Problem) -> Error {
        let is_header = row.number == self.header.number;
        let heading = if is_header { "the heading" } else { self.header.cell(column) };
        Error::Cell { line: row.number, column: excerpt(heading), text: excerpt(row.cell(column)), problem }
    }
}

fn lines(text: &str, separator: u8) -> impl Iterator<Item = Result<Line>> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    let records = builder.from_reader(text.as_bytes()).into_records();
    let filled = records.filter(|record| !record.as_ref().is_ok_and(|cells| cells.as_slice().is_empty()));
    filled.map(|record| {
        let cells = record?;
        Ok(Line { number: cells.position().map_or(0, |position| line_of(text, position)), cells })
    })
}

/// The reader places a record before the empty lines that lead up to it.
fn line_of(text: &str, position: &csv::Position) -> u64 {
    let rest = &text.as_bytes()[position.byte() as usize..];
    position.line() + rest.iter().take_while(|&&byte| byte == b'\n').count() as u64
}

/// The first of the lines that fit best, and its position.
fn find_header(lines: &[Line], wanted: &Wanted) -> Option<(usize, Line)> {
    let top = &lines[..lines.len().min(MAX_TITLE_LINES)];
    let alone = top.iter().cloned().enumerate();
    let on_two_lines = (1..).zip(top.array_windows().map(|[upper, lower]| filled_from(upper, lower)));
    let mut best = None;
    let mut best_fit = 0;
    for (position, line) in alone.chain(on_two_lines).filter(|(_, line)| line.cells.len() <= MAX_COLUMNS) {
        let fit = (wanted.fit)(&line.cells);
        if fit > best_fit {
            best_fit = fit;
            best = Some((position, line));
        }
    }
    best
}

/// A header's lower line, with the upper line's words where it has none.
fn filled_from(upper: &Line, lower: &Line) -> Line {
    let cells = lower.cells.iter().enumerate();
    let cells = cells.map(|(column, cell)| if cell.is_empty() { upper.cell(column) } else { cell });
    Line { number: lower.number, cells: cells.collect() }
}
