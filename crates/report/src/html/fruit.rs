//! The list of a tree's fruit, with what the script needs to show each one's curve and close-ups.

use super::SCRIPT;
use crate::words::{short_date, status};
use crate::{Addresses, FruitRow, Report, Ruler, chart, sections};
use growth::farm::thinned;
use growth::season::Fate;
use maud::{Markup, PreEscaped, html};
use measure::Day;
use serde_json::json;

const CURVE_POINTS: usize = 30;

pub(super) fn list(report: &Report, address: Addresses) -> Markup {
    let rows = Rows {
        ruler: report.summary.ruler(),
        first_day: report.curve.first().map_or(Day::default(), |point| Day::of(point.0)),
        is_mixed: report.fruit.iter().any(|fruit| fruit.class != report.fruit[0].class),
    };
    let is_notable = |fruit: &&FruitRow| matches!(fruit.status, Fate::Dropped | Fate::Stalled);
    let (notable, others): (Vec<_>, Vec<_>) = report.fruit.iter().partition(is_notable);
    html! {
        section.card {
            h2 { "The fruit" }
            ul { @for remark in report.remarks() { li { (remark) } } }
            @if !notable.is_empty() { (rows.table(&notable)) }
            details { summary { "All other fruit" } (rows.table(&others)) }
        }
        dialog data-sheets=(sheets(report, address)) data-first-day=(rows.first_day.number()) data-unit=(rows.ruler.unit)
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

fn sheets(report: &Report, address: Addresses) -> serde_json::Value {
    let described = |sheet: &crate::Sheet| {
        Some(json!({"address": address(&sheet.picture)?, "date": short_date(sheet.date), "fruit": sheet.fruit}))
    };
    report.sheets.iter().filter_map(described).collect()
}

struct Rows {
    ruler: Ruler,
    /// A curve's days count from this one.
    first_day: Day,
    /// Whether there is fruit of more than one class.
    is_mixed: bool,
}

impl Rows {
    fn table(&self, fruit: &[&FruitRow]) -> Markup {
        let header =
            ["Fruit", "Status", &format!("Diameter, {}", self.ruler.unit), "At harvest", "Last seen"].map(String::from);
        html! {
            table {
                thead { tr { @for name in header { th { (name) } } } }
                tbody { @for one in fruit { (self.row(one)) } }
            }
        }
    }

    fn row(&self, fruit: &FruitRow) -> Markup {
        let ruler = self.ruler;
        let point = |&(day, size): &(Day, f32)| format!("{},{}", day - self.first_day, ruler.number(size));
        let curve: Vec<_> = thinned(&fruit.readings, CURVE_POINTS).map(point).collect();
        html! {
            tr id={"fruit-" (fruit.number)} data-fruit=(fruit.number) data-curve=(curve.join(" ")) {
                td { button.link { (fruit.number) } }
                td { @if self.is_mixed { (fruit.class) ", " } (status(fruit.status)) }
                td {
                    (ruler.number(fruit.diameter))
                    @if let Some(half_range) = fruit.diameter_doubt { " ± " (ruler.number(half_range)) }
                }
                td { @if let Some(forecast) = fruit.forecast { (sections::range(forecast, ruler)) } }
                td { (short_date(fruit.last_seen)) }
            }
        }
    }
}
