//! Everything that was entered, by whom, and the way to take it back.

use crate::error::Result;
use crate::pages::forms::{Fields, row_action};
use growth::Note;
use jiff::{Timestamp, tz::TimeZone};
use maud::{Markup, html};
use report::{Ruler, describe_entry, long_date};
use std::collections::HashSet;
use store::{Entry, FruitNotes, Store, StoredNote};

/// About two caliper visits. The rest are a tap away.
const SHOWN_AT_FIRST: usize = 20;

pub(super) fn card(store: &Store, ruler: Ruler, query: &Fields) -> Result<Markup> {
    let entries = store.entries()?;
    let shown = if query.text("entries") == "all" { entries.len() } else { SHOWN_AT_FIRST };
    let zone = store.profile()?.zone();
    let mut notes = FruitNotes::new(store);
    let in_force: HashSet<_> = notes.readings()?.into_values().map(|stored| stored.id).collect();
    let mut rows = Vec::new();
    for entry in entries.iter().rev().take(shown) {
        let named = notes.fruit_of(&entry.stored.note)?;
        let is_reading = matches!(entry.stored.note, Note::Caliper { .. }) && named.fruit.is_some();
        let is_replaced = is_reading && entry.withdrawals.is_empty() && !in_force.contains(&entry.stored.id);
        rows.push(row(entry, &describe_entry(&entry.stored.note, named, ruler), is_replaced, &zone));
    }
    Ok(html! {
        section.card #entered {
            h2 { "Entered so far" }
            @if rows.is_empty() { p.muted { "Nothing yet." } }
            ul.items { @for row in rows { (row) } }
            @if entries.len() > shown { a href="?entries=all#entered" { "Show all " (entries.len()) } }
        }
    })
}

/// For the top of the page, just after a withdrawal.
pub(super) fn undo_offer(store: &Store, query: &Fields) -> Result<Markup> {
    let id = query.text("withdrawn");
    let is_that = |entry: &Entry| entry.stored.id.as_str() == id && !entry.withdrawals.is_empty();
    let is_offered = !id.is_empty() && store.entries()?.iter().any(is_that);
    Ok(html! { @if is_offered { (row_action("undo", "Undo that withdrawal", id)) } })
}

fn row(entry: &Entry, what: &str, is_replaced: bool, zone: &TimeZone) -> Markup {
    let id = entry.stored.id.as_str();
    html! {
        li {
            div {
                @if entry.withdrawals.is_empty() && !is_replaced { (what) } @else { s { (what) } }
                small {
                    "Entered " (by_and_when(&entry.stored, zone)) "."
                    @if is_replaced { " Replaced by a later reading." }
                    @if let Some(withdrawal) = entry.withdrawals.last() { " Withdrawn " (by_and_when(withdrawal, zone)) "." }
                }
            }
            @if entry.withdrawals.is_empty() { (row_action("withdraw", "Withdraw", id)) }
            @else { (row_action("undo", "Undo", id)) }
        }
    }
}

fn by_and_when(stored: &StoredNote, zone: &TimeZone) -> String {
    let date = zone.to_datetime(Timestamp::from_second(stored.noted_at).unwrap_or_default()).date();
    let by = stored.by.as_ref().map(|name| format!("by {name} ")).unwrap_or_default();
    format!("{by}on {}", long_date(date))
}
