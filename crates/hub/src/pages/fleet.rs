use super::layout::{Page, signed_in};
use crate::app::App;
use crate::error::Result;
use crate::units::Unit;
use crate::user::User;
use axum::Json;
use axum::extract::State;
use growth::stats::weighted_mean;
use maud::{Markup, html};
use measure::Day;
use std::collections::BTreeMap;

pub(crate) async fn json(State(app): State<App>, user: User) -> Result<Json<Vec<Unit>>> {
    app.work(move |app| app.hub.units_for(&user).map(Json)).await
}

pub(crate) async fn show(State(app): State<App>, user: User) -> Result<Page> {
    let page = app.work(move |app| {
        let mut blocks: BTreeMap<(String, String), Vec<Unit>> = BTreeMap::new();
        for unit in app.hub.units_for(&user)? {
            blocks.entry((unit.farm.clone(), unit.block.clone())).or_default().push(unit);
        }
        let mut blocks: Vec<Vec<Unit>> = blocks.into_values().collect();
        blocks.iter_mut().for_each(|units| units.sort_by_key(urgency));
        blocks.sort_by_key(|units| urgency(&units[0]));
        let body = html! {
            h1 { "Your blocks" }
            @if blocks.is_empty() { p.card { "No unit is enrolled for you yet." } }
            @for units in &blocks { (block(units)) }
        };
        Ok(signed_in(&user, None, "Your blocks", body))
    });
    page.await
}

/// Sorts the worst news first.
fn urgency(unit: &Unit) -> (bool, bool, Option<report::Concern>, u8) {
    let worst = unit.summary.warnings.first().map(|warning| warning.kind);
    let verdict = match unit.summary.verdict {
        Some(report::Verdict::Under) => 0,
        Some(report::Verdict::Over) => 1,
        None => 2,
        Some(report::Verdict::On) => 3,
    };
    (!unit.is_active(), worst.is_none(), worst, verdict)
}

fn block(units: &[Unit]) -> Markup {
    // Only units that are still measuring speak for the block.
    let latest = units.iter().filter_map(|unit| unit.summary.measured_on).max().map_or(Day::MIN, Day::of);
    let current = units
        .iter()
        .map(|unit| &unit.summary)
        .filter(|summary| summary.measured_on.is_some_and(|day| latest - Day::of(day) < 7));
    let forecasts: Vec<_> =
        current.filter_map(|summary| Some((summary.forecast?.diameter_mm, summary.fruit_count as f32))).collect();
    let pooled = weighted_mean(forecasts.iter().copied()).filter(|_| forecasts.len() > 1);
    html! {
        section.card {
            h2 { (units[0].title()) }
            @if let Some(mm) = pooled {
                p {
                    "Together, " (forecasts.len()) " units forecast "
                        (report::Ruler::of(units[0].summary.units).length(mm)) "."
                }
            }
            table {
                @for Unit { id, name, summary, revoked, .. } in units {
                    tr {
                        td { a href={"/units/" (id)} { (name) } @if *revoked { " (revoked)" } }
                        td.(summary.tone().0) {
                            (summary.headline()) @for warning in &summary.warnings { div.trouble { (warning.message) } }
                        }
                        td {
                            @if let Some((size, day)) = summary.diameter.zip(summary.measured_on) {
                                (summary.ruler().length(size)) " on " (report::long_date(day))
                            }
                            @if let Some(forecast) = summary.forecast {
                                div { (summary.ruler().length(forecast.diameter_mm)) " at harvest" }
                            }
                        }
                    }
                }
            }
        }
    }
}
