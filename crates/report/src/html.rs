//! The report as a page that needs no other host.

use crate::words::{SIMULATED, short_date, status};
use crate::{Addresses, FruitRow, Report, chart};
use growth::season::Fate;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use measure::{Day, FruitId};
use serde_json::json;
use std::collections::HashMap;

const STYLE: &str = include_str!("page.css");
/// The only script, so that a server can allow it by its hash and forbid all others.
pub const SCRIPT: &str = include_str!("fruit.js");
const CURVE_POINTS: usize = 30;

pub fn page(title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (title) " · orchardcam" }
                style { (PreEscaped(STYLE)) }
            }
            body { main { (body) } }
        }
    }
}

/// A page with only the numbered photo, to pick fruit from.
pub fn numbered(photo: &crate::Shown, jpeg: Option<&[u8]>) -> String {
    let body = html! {
        h1 { (photo.taken.strftime("Fruit on %-d %B %Y")) }
        (chart::outlined(photo, jpeg.map(crate::embedded), &HashMap::new(), 900.0))
    };
    page("Numbered fruit", body).into_string()
}

pub fn report(report: &Report, address: Addresses) -> Markup {
    let fates: HashMap<FruitId, Fate> = report.fruit.iter().map(|fruit| (fruit.number, fruit.status)).collect();
    html! {
        header { h1 { (report.title) } p.muted { (report.subtitle()) } }
        @if report.simulated { p.notice { (SIMULATED) } }
        section.answer.(if report.is_stale() { "plain" } else { report.summary.tone().0 }) {
            h2 { (report.headline()) } p { (report.outlook()) }
        }
        section.figures {
            @for figure in report.figures() {
                div { span.muted { (figure.label) } strong { (figure.value) } small.muted { (figure.detail) } }
            }
        }
        @for warning in &report.summary.warnings { p.warning role="alert" { (warning.message) } }
        div.columns {
            @if let Some(chart) = chart::season(report) { section.card { h2 { "The season" } (chart) } }
            @if let Some(chart) = chart::classes(report) {
                section.card {
                    h2 { "Expected at harvest" } (chart) @if let Some(weight) = report.weight() { p { (weight) } }
                }
            }
        }
        @if let Some(photo) = &report.photo {
            section.card {
                h2 { "Latest photo" }
                (chart::outlined(photo, address(&photo.picture), &fates, 900.0))
                p.muted {
                    (photo.taken.strftime("%-d %B, %H:%M"))
                        ". Tap a fruit for its curve. Orange has stalled; grey is not counted."
                }
            }
        }
        @if !report.fruit.is_empty() { (fruit(report, address)) }
    }
}

fn fruit(report: &Report, address: Addresses) -> Markup {
    let sheets: Vec<_> = report.sheets.iter().filter_map(|sheet| Some((address(&sheet.picture)?, sheet))).collect();
    let sheets: Vec<_> = sheets
        .iter()
        .map(|(address, sheet)| json!({"address": address, "date": short_date(sheet.date), "fruit": sheet.fruit}))
        .collect();
    let (ruler, first_day) =
        (report.summary.ruler(), report.curve.first().map_or(Day::default(), |point| Day::of(point.0)));
    let curve = |fruit: &FruitRow| {
        chart::thinned(&fruit.readings, CURVE_POINTS)
            .map(|&(day, size)| format!("{},{}", day - first_day, ruler.number(size)))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let is_mixed = report.fruit.iter().any(|fruit| fruit.class != report.fruit[0].class);
    let row = |fruit: &FruitRow| {
        html! {
            tr id={"fruit-" (fruit.number)} data-fruit=(fruit.number) data-curve=(curve(fruit)) {
                td { button.link { (fruit.number) } }
                td { @if is_mixed { (fruit.class) ", " } (status(fruit.status)) }
                td {
                    (ruler.number(fruit.diameter)) @if let Some(doubt) = fruit.diameter_doubt {
                        " ± " (ruler.number(doubt))
                    }
                }
                td {
                    @if let Some(forecast) = fruit.forecast {
                        (ruler.number(forecast.low_mm)) " to " (ruler.number(forecast.high_mm))
                    }
                }
                td { (short_date(fruit.last_seen)) }
            }
        }
    };
    let table = |notable: bool| {
        html! {
            table {
                thead {
                    tr {
                        th { "Fruit" } th { "Status" } th { "Diameter, " (ruler.unit) } th { "At harvest" }
                        th { "Last seen" }
                    }
                }
                tbody {
                    @for fruit in report.fruit.iter().filter(|fruit|
                        matches!(fruit.status, Fate::Dropped | Fate::Stalled) == notable) { (row(fruit)) }
                }
            }
        }
    };
    html! {
        section.card {
            h2 { "The fruit" }
            ul { @for remark in report.remarks() { li { (remark) } } }
            @if report.count(Fate::Dropped) + report.count(Fate::Stalled) > 0 { (table(true)) }
            details { summary { "All other fruit" } (table(false)) }
        }
        dialog data-sheets=(serde_json::Value::from(sheets)) data-first-day=(first_day) data-unit=(ruler.unit)
            data-columns=(store::SHEET_COLUMNS) data-cell=(store::SHEET_CELL_PX) {
            form method="dialog" { h2 {} button { "Close" } }
            p {}
            svg viewBox="0 0 420 220" role="img" aria-label="This fruit's diameter through the season" font-size="13"
                fill=(chart::MUTED) {}
            div.closeups {}
        }
        script { (PreEscaped(SCRIPT)) }
    }
}
