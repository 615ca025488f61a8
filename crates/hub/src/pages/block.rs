//! A block's report.

use super::forms::Fields;
use super::layout::{Page, signed_in};
use super::reports::{asked, attachment, day_and_downloads, format_of, same_day};
use crate::app::App;
use crate::auth::BlockVisit;
use crate::error::Result;
use crate::hub::Hub;
use crate::places::Block;
use crate::units::Unit;
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::response::Response;
use jiff::civil::Date;
use maud::{Markup, html};
use measure::Day;
use report::html::Links;
use report::{BlockReport, Printable, long_date};

pub(super) fn tabs(block: &Block) -> Markup {
    html! {
        nav.tabs {
            a href={"/blocks/" (block.id)} { "Block report" }
            a href={"/blocks/" (block.id) "/plan"} { "Plan" }
            a href={"/farms/" (block.farm_id)} { "Farm" }
        }
    }
}

/// The last day before `date` on which any of the units measured fruit.
pub(super) fn last_measured(hub: &Hub, units: &[Unit], date: Date) -> Result<Option<Date>> {
    let mut last = None;
    for unit in units {
        last = last.max(hub.replica(unit)?.last_usable_photo(Day::of(date) - 1)?.map(|photo| photo.time.day()));
    }
    Ok(last.map(Day::date))
}

pub(super) fn offer_last_day(last: Option<Date>) -> Markup {
    html! {
        @if let Some(date) = last {
            p.card { "Fruit was last measured on " a href={"?date=" (date)} { (long_date(date)) } "." }
        }
    }
}

pub(crate) async fn show(
    State(app): State<App>,
    BlockVisit(user, block): BlockVisit,
    Query(query): Query<Fields>,
) -> Result<Page> {
    let page = app.work(move |app| {
        let asked = asked(&user, &query)?;
        let report = app.hub.block_report(block.id, asked)?;
        let summary = &report.summary;
        let units = app.hub.units_in(block.id)?;
        let is_idle = summary.members.iter().all(|member| member.summary.diameter.is_none());
        let last = if is_idle { last_measured(&app.hub, &units, summary.date)? } else { None };
        let is_listed = |unit: &Unit| summary.members.iter().any(|member| member.id == unit.id.0);
        let others: Vec<_> = units.iter().filter(|unit| !is_listed(unit)).collect();
        let body = html! {
            (tabs(&block))
            (report::html::document(&report.document(), Links::On(&same_day(asked))))
            (offer_last_day(last))
            section.card {
                @if !others.is_empty() {
                    nav { "Here on other days:" @for unit in others { a href={"/units/" (unit.id)} { (unit.name) } } }
                }
                (day_and_downloads(&format!("/blocks/{}", block.id), summary.date))
            }
        };
        Ok(signed_in(&user, None, &block.title(), body))
    });
    page.await
}

pub(crate) async fn json(
    State(app): State<App>,
    BlockVisit(user, block): BlockVisit,
    Query(query): Query<Fields>,
) -> Result<Json<BlockReport>> {
    app.work(move |app| app.hub.block_report(block.id, asked(&user, &query)?).map(Json)).await
}

pub(crate) async fn download(
    State(app): State<App>,
    BlockVisit(user, block): BlockVisit,
    Path((_, extension)): Path<(String, String)>,
    Query(query): Query<Fields>,
) -> Result<Response> {
    let format = format_of(&extension)?;
    let file = app.work(move |app| {
        let report = app.hub.block_report(block.id, asked(&user, &query)?)?;
        Ok(attachment(&format!("block-{}-{}", block.id, report.summary.date), format, report.render(format)?))
    });
    file.await
}
