//! A farm's table and packout, its trial, and its tidy table of fruit.

use super::block::{last_measured, offer_last_day};
use super::forms::Fields;
use super::layout::{Page, signed_in};
use super::reports::{asked, attachment, day_and_downloads, format_of, same_day};
use crate::app::App;
use crate::auth::FarmVisit;
use crate::error::Result;
use crate::hub::Hub;
use crate::places::Farm;
use crate::summaries::today;
use crate::units::Unit;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::response::Response;
use futures_util::{StreamExt, stream};
use growth::Units;
use jiff::civil::Date;
use maud::{Markup, html};
use measure::Day;
use report::html::Links;
use report::{Format, Printable, TIDY_HEADER, TidyTree};

pub(super) fn tabs(farm: &Farm) -> Markup {
    html! {
        nav.tabs {
            a href={"/farms/" (farm.id)} { "Farm report" }
            a href={"/farms/" (farm.id) "/trial"} { "Trial" }
            a href={"/farms/" (farm.id) "/packing"} { "Classes and bins" }
        }
    }
}

fn downloads(farm: &Farm, path: &str, date: Date) -> Markup {
    html! {
        section.card {
            (day_and_downloads(path, date))
            p { a href={"/farms/" (farm.id) "/fruit.csv?date=" (date)} { "Every fruit on every day of the season, as CSV" } }
        }
    }
}

pub(crate) async fn show(
    State(app): State<App>,
    FarmVisit(user, farm): FarmVisit,
    Query(query): Query<Fields>,
) -> Result<Page> {
    let page = app.work(move |app| {
        let asked = asked(&user, &query)?;
        let report = app.hub.farm_report(&farm, asked)?;
        let body = html! {
            (tabs(&farm))
            (report::html::document(&report.document(), Links::On(&same_day(asked))))
            (downloads(&farm, &format!("/farms/{}", farm.id), report.date))
        };
        Ok(signed_in(&user, None, &farm.name, body))
    });
    page.await
}

pub(crate) async fn download(
    State(app): State<App>,
    FarmVisit(user, farm): FarmVisit,
    Path((_, extension)): Path<(String, String)>,
    Query(query): Query<Fields>,
) -> Result<Response> {
    let format = format_of(&extension)?;
    let file = app.work(move |app| {
        let report = app.hub.farm_report(&farm, asked(&user, &query)?)?;
        Ok(attachment(&format!("farm-{}-{}", farm.id, report.date), format, report.render(format)?))
    });
    file.await
}

pub(crate) async fn trial(
    State(app): State<App>,
    FarmVisit(user, farm): FarmVisit,
    Query(query): Query<Fields>,
) -> Result<Page> {
    let page = app.work(move |app| {
        let report = app.hub.trial_report(&farm, asked(&user, &query)?)?;
        let date = report.date.unwrap_or_else(today);
        let mut treated = app.hub.units_of(farm.id)?;
        treated.retain(|unit| !unit.treatment.is_empty());
        let last = if report.treatments.is_empty() { last_measured(&app.hub, &treated, date)? } else { None };
        let body = html! {
            (tabs(&farm))
            (report::html::document(&report.document(), Links::Off))
            (offer_last_day(last))
            (downloads(&farm, &format!("/farms/{}/trial", farm.id), date))
        };
        Ok(signed_in(&user, None, &farm.name, body))
    });
    page.await
}

pub(crate) async fn download_trial(
    State(app): State<App>,
    FarmVisit(user, farm): FarmVisit,
    Path((_, extension)): Path<(String, String)>,
    Query(query): Query<Fields>,
) -> Result<Response> {
    let format = format_of(&extension)?;
    let file = app.work(move |app| {
        let report = app.hub.trial_report(&farm, asked(&user, &query)?)?;
        let name = format!("trial-{}-{}", farm.id, report.date.unwrap_or_else(today));
        Ok(attachment(&name, format, report.render(format)?))
    });
    file.await
}

/// Sent a unit at a time, as a large farm's runs to hundreds of megabytes.
pub(crate) async fn tidy(
    State(app): State<App>,
    FarmVisit(user, farm): FarmVisit,
    Query(query): Query<Fields>,
) -> Result<Response> {
    let asked = asked(&user, &query)?;
    let date = asked.date.unwrap_or_else(today);
    let trees = app.work(move |app| app.hub.units_of(farm.id)).await?;
    let units = asked.units.or(trees.first().map(|unit| unit.summary.units)).unwrap_or_default();
    let rows = stream::iter(trees).then(move |unit| {
        let app = app.clone();
        async move { app.work(move |app| tidy_rows(&app.hub, &unit, date, units)).await }
    });
    let file = stream::iter([Ok(TIDY_HEADER.into())]).chain(rows);
    Ok(attachment(&format!("fruit-{}-{date}", farm.id), Format::Csv, Body::from_stream(file)))
}

/// The unit's latest season up to that day, also if it has ended.
fn tidy_rows(hub: &Hub, unit: &Unit, date: Date, units: Units) -> Result<Vec<u8>> {
    let store = hub.replica(unit)?;
    let Some(links) = store.last_usable_photo(Day::of(date))?.and_then(|photo| photo.links) else {
        return Ok(Vec::new());
    };
    let season = store.snapshot(|| store.season(links.season, Day::of(date)))?;
    let tree = TidyTree { farm: &unit.farm, block: &unit.block, unit: &unit.name, treatment: &unit.treatment };
    Ok(tree.rows(&season, units)?)
}
