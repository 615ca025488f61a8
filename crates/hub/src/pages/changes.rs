//! Who changed what, and when.

use super::forms::Fields;
use super::layout::{Page, administration, moment};
use super::lists::{PAGE_ROWS, Paging, search_form};
use crate::app::App;
use crate::auth::Administrator;
use crate::error::Result;
use axum::extract::{Query, State};
use maud::html;

pub(crate) async fn show(
    State(app): State<App>,
    Administrator(admin): Administrator,
    Query(query): Query<Fields>,
) -> Result<Page> {
    let page = app.work(move |app| {
        let paging = Paging::of(&query)?;
        // One more than is shown tells whether another page follows.
        let changes = app.hub.changes(query.text("search"), paging.skipped() as u32, PAGE_ROWS as u32 + 1)?;
        let body = html! {
            section.card {
                (search_form(&query, "Person, farm or unit"))
                @if changes.is_empty() { p.muted { "None found." } }
                ul.items { @for change in changes.iter().take(PAGE_ROWS) {
                    li { div {
                        (change.what)
                        small {
                            (change.who) " · " (moment(change.made_at))
                            @if let Some(farm) = &change.farm { " · " (farm) }
                        }
                    } }
                } }
                (paging.links(changes.len() > PAGE_ROWS))
            }
        };
        Ok(administration(&admin, "Changes", body))
    });
    page.await
}
