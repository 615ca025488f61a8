//! The first page: where to go today.

use super::forms::Fields;
use super::layout::{Page, signed_in};
use super::reports::asked;
use crate::app::App;
use crate::error::Result;
use crate::places::Farm;
use crate::units::Unit;
use crate::user::User;
use axum::Json;
use axum::extract::{Query, State};
use growth::farm::Call;
use maud::{Markup, html};
use report::BlockSummary;

const TITLE: &str = "Where to go today";
/// More would only slow a phone down: the blocks that need a visit come first.
const BLOCKS_A_PAGE: usize = 100;
/// With more farms than this, their list is folded away.
const FARMS_SHOWN: usize = 12;

pub(crate) async fn units_json(State(app): State<App>, user: User) -> Result<Json<Vec<Unit>>> {
    app.work(move |app| app.hub.units_for(&user).map(Json)).await
}

pub(crate) async fn blocks_json(State(app): State<App>, user: User) -> Result<Json<Vec<BlockSummary>>> {
    let blocks = app.work(move |app| {
        let mut blocks = app.hub.standings_for(&user, None)?;
        BlockSummary::rank(&mut blocks);
        Ok(Json(blocks))
    });
    blocks.await
}

pub(crate) async fn show(State(app): State<App>, user: User, Query(query): Query<Fields>) -> Result<Page> {
    let page = app.work(move |app| {
        let mut blocks = app.hub.standings_for(&user, asked(&user, &query)?.units)?;
        blocks.retain(|block| !block.members.is_empty());
        BlockSummary::rank(&mut blocks);
        let farms = app.hub.farms_for(&user)?;
        let number = query.optional::<usize>("page")?.unwrap_or(1).max(1);
        let mut pages = blocks.chunks(BLOCKS_A_PAGE).skip(number - 1);
        let shown = pages.next().unwrap_or_default();
        let body = html! {
            h1 { (TITLE) }
            @if blocks.is_empty() {
                p.card { "No unit is enrolled for you yet." }
            } @else {
                p.muted { (tally(&blocks)) }
            }
            (farm_links(&farms))
            (report::html::where_to_go(shown, &blocks, farms.len() > 1))
            nav {
                @if number > 1 { a href={"/?page=" (number - 1)} { "More pressing blocks" } }
                @if pages.next().is_some() { a href={"/?page=" (number + 1)} { "More blocks" } }
            }
        };
        Ok(signed_in(&user, None, TITLE, body))
    });
    page.await
}

fn tally(blocks: &[BlockSummary]) -> String {
    match (blocks.iter().filter(|block| block.call == Call::Go).count(), blocks.len()) {
        (0, _) => "No block is known to need a visit.".into(),
        (1, 1) => "Your block needs a visit.".into(),
        (1, all) => format!("1 of {all} blocks needs a visit."),
        (pressing, all) => format!("{pressing} of {all} blocks need a visit."),
    }
}

fn farm_links(farms: &[Farm]) -> Markup {
    let links = html! { @for farm in farms { a href={"/farms/" (farm.id)} { (farm.name) } } };
    html! {
        @if farms.len() > FARMS_SHOWN {
            details { summary { "Each farm's table and packout" } nav { (links) } }
        } @else if !farms.is_empty() {
            nav { span.muted { "Table and packout:" } (links) }
        }
    }
}
