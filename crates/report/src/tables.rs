//! The report for spreadsheets.

use crate::words::{SIMULATED, status};
use crate::{Report, Ruler};
use anyhow::Result;
use growth::forecast::Estimate;
use jiff::civil::Date;
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use std::borrow::Cow;

enum Cell {
    Text(String),
    Number(f64),
    Date(Date),
    Empty,
}

type Table = Vec<Vec<Cell>>;

fn text(text: impl ToString) -> Cell {
    Cell::Text(text.to_string())
}

fn number(value: Option<f32>) -> Cell {
    value.map_or(Cell::Empty, |value| Cell::Number((f64::from(value) * 1000.0).round() / 1000.0))
}

fn length(ruler: Ruler, value: Option<f32>) -> Cell {
    value.and_then(|value| ruler.number(value).parse().ok()).map_or(Cell::Empty, Cell::Number)
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula when it opens a CSV file.
pub fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    let formula = text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    if formula { format!("'{text}").into() } else { text.into() }
}

/// The block's mean, then each fruit.
fn fruit(report: &Report) -> Table {
    let (summary, ruler) = (&report.summary, report.summary.ruler());
    let row = |fruit: Cell,
               status: &str,
               seen: Option<Date>,
               sizes: [Option<f32>; 2],
               growth: Option<f32>,
               forecast: Option<Estimate>,
               class: &str| {
        let mut row =
            vec![text(&report.title), fruit, text(status), seen.map_or(Cell::Empty, Cell::Date), text(ruler.unit)];
        row.extend(sizes.map(|size| length(ruler, size)));
        row.push(number(growth.map(|growth| growth / ruler.per_unit)));
        row.extend(
            [forecast.map(|f| f.diameter_mm), forecast.map(|f| f.low_mm), forecast.map(|f| f.high_mm)]
                .map(|size| length(ruler, size)),
        );
        row.push(text(class));
        row
    };
    let header = [
        "block",
        "fruit",
        "status",
        "measured_on",
        "unit",
        "diameter",
        "plus_minus",
        "growth_per_day",
        "forecast",
        "forecast_low",
        "forecast_high",
        "class",
    ];
    let mean = row(
        text("mean"),
        &report.headline(),
        summary.measured_on,
        [summary.diameter, report.diameter_doubt],
        summary.growth_per_day,
        summary.forecast,
        "",
    );
    let each = report.fruit.iter().map(|fruit| {
        row(
            Cell::Number(fruit.number.0.into()),
            status(fruit.status),
            Some(fruit.last_seen),
            [Some(fruit.diameter), fruit.diameter_doubt],
            None,
            fruit.forecast,
            &fruit.class,
        )
    });
    [header.map(text).into(), mean].into_iter().chain(each).collect()
}

fn overview(report: &Report) -> Table {
    let mut lines = vec![report.title.clone(), report.subtitle()];
    lines.extend(report.simulated.then(|| SIMULATED.to_owned()));
    lines.extend([report.headline(), report.outlook()]);
    lines.extend(report.figures().map(|figure| format!("{}: {} ({})", figure.label, figure.value, figure.detail)));
    lines.extend(report.summary.warnings.iter().map(|warning| warning.message.clone()));
    lines.into_iter().chain(report.weight()).chain(report.remarks()).map(|line| vec![text(line)]).collect()
}

fn season(report: &Report) -> Table {
    let ruler = report.summary.ruler();
    let curves = [("measured", &report.curve), ("forecast", &report.forecast_curve), ("last year", &report.last_year)];
    let rows = curves.into_iter().flat_map(|(name, curve)| {
        curve
            .iter()
            .map(move |&(date, size)| vec![text(name), Cell::Date(date), length(ruler, Some(size)), text(ruler.unit)])
    });
    [["curve", "date", "diameter", "unit"].map(text).into()].into_iter().chain(rows).collect()
}

fn classes(report: &Report) -> Table {
    let rows = report
        .size_classes
        .iter()
        .map(|class| vec![text(&class.name), number(Some(class.least_mm)), number(Some(class.share))]);
    [["class", "least_mm", "share"].map(text).into()].into_iter().chain(rows).collect()
}

pub(crate) fn csv(report: &Report) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in fruit(report) {
        writer.write_record(row.iter().map(|cell| match cell {
            Cell::Text(text) => spreadsheet_text(text).into_owned(),
            Cell::Number(number) => number.to_string(),
            Cell::Date(date) => date.to_string(),
            Cell::Empty => String::new(),
        }))?;
    }
    Ok(writer.into_inner()?)
}

pub(crate) fn xlsx(report: &Report) -> Result<Vec<u8>> {
    let (mut workbook, bold, iso) =
        (Workbook::new(), Format::new().set_bold(), Format::new().set_num_format("yyyy-mm-dd"));
    for (name, table) in [
        ("Summary", overview(report)),
        ("Season", season(report)),
        ("Size classes", classes(report)),
        ("Fruit", fruit(report)),
    ] {
        let sheet = workbook.add_worksheet().set_name(name)?;
        for (cells, row) in table.iter().zip(0..) {
            for (cell, column) in cells.iter().zip(0..) {
                match cell {
                    Cell::Text(text) if row == 0 => sheet.write_string_with_format(row, column, text, &bold)?,
                    Cell::Text(text) => sheet.write_string(row, column, text)?,
                    Cell::Number(number) => sheet.write_number(row, column, *number)?,
                    Cell::Date(date) => sheet.write_datetime_with_format(
                        row,
                        column,
                        ExcelDateTime::parse_from_str(&date.to_string())?,
                        &iso,
                    )?,
                    Cell::Empty => continue,
                };
            }
        }
        sheet.set_freeze_panes(1, 0)?.autofit();
    }
    Ok(workbook.save_to_buffer()?)
}
