//! A table of text, by the names of its columns.

use crate::error::Result;
use crate::heading::{best, plain};
use crate::sheet::{Line, Sheet, Wanted};
use csv::StringRecord;
use std::path::Path;

pub struct Row<const N: usize> {
    pub line: u64,
    pub fields: [String; N],
}

/// The named columns of each row that has any of them. Only the first `required` columns have to be there.
pub fn read_columns<const N: usize>(path: &Path, names: [&str; N], required: usize) -> Result<Vec<Row<N>>> {
    let required = &names[..required];
    let fit = |header: &StringRecord| {
        let headings: Vec<String> = header.iter().map(plain).collect();
        usize::from(required.iter().all(|name| headings.contains(&plain(name))))
    };
    let sheet = Sheet::read(path, &Wanted { columns: &required.join(", "), fit: &fit })?;
    let mut columns = [None; N];
    for (column, name) in columns.iter_mut().zip(names) {
        *column = best(&sheet.header.cells, |heading| (plain(heading) == plain(name)).then_some(()))?;
    }
    let row = |line: &Line| Row {
        line: line.number,
        fields: columns.map(|column| column.map_or("", |column| line.cell(column)).to_owned()),
    };
    let rows: Vec<_> =
        sheet.rows.iter().map(row).filter(|row| row.fields.iter().any(|field| !field.is_empty())).collect();
    if rows.is_empty() { Err(crate::error::Error::NoRows) } else { Ok(rows) }
}
