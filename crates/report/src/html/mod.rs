//! Reports as pages that need no other host.

mod blocks;
mod fruit;

pub use blocks::where_to_go;

use crate::document::{Document, Entry, KeyFigure, Section, Table};
use crate::words::SIMULATED;
use crate::{Addresses, Report, chart};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use std::collections::HashMap;

const STYLE: &str = include_str!("../page.css");
/// A report's only script, so that a server can allow it by its hash and forbid all others.
pub const SCRIPT: &str = include_str!("../fruit.js");

/// Whether names lead to their pages on the hub, which a file that stands alone cannot reach.
#[derive(Clone, Copy)]
pub enum Links<'a> {
    Off,
    /// With this after each address, such as a query for the day.
    On(&'a str),
}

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
        (chart::outlined(photo, jpeg.map(crate::embedded), &HashMap::new(), crate::tree::PHOTO_WIDTH))
    };
    page("Numbered fruit", body).into_string()
}

/// A unit's report, in which each fruit can be tapped.
pub fn report(report: &Report, address: Addresses) -> Markup {
    html! {
        (document(&report.document(address, crate::Format::Html), Links::Off))
        @if !report.fruit.is_empty() { (fruit::list(report, address)) }
    }
}

pub fn document(document: &Document, links: Links) -> Markup {
    html! {
        header { h1 { (document.title) } p.muted { (document.subtitle) } }
        @if document.simulated { p.notice { (SIMULATED) } }
        @if let Some(answer) = &document.answer {
            section.answer.(answer.tone.class()) { h2 { (answer.headline) } p { (answer.outlook) } }
        }
        @if !document.figures.is_empty() { section.figures { @for figure in &document.figures { (key_figure(figure)) } } }
        @for warning in &document.warnings { p.warning role="alert" { (warning) } }
        @for alike in document.sections.chunk_by(|a, b| a.wide == b.wide) {
            div.columns[!alike[0].wide] { @for one in alike { (section(one, links)) } }
        }
    }
}

fn key_figure(figure: &KeyFigure) -> Markup {
    html! { div { span.muted { (figure.label) } strong { (figure.value) } small.muted { (figure.detail) } } }
}

fn section(section: &Section, links: Links) -> Markup {
    html! {
        section.card {
            h2 { (section.title) }
            @if let Some(drawing) = &section.drawing { (drawing.markup) }
            @if let Some(listed) = &section.table { (table(listed, links)) }
            @for remark in &section.remarks { p.finding { (remark) } }
        }
    }
}

fn table(table: &Table, links: Links) -> Markup {
    html! {
        table.numbers {
            thead { tr { @for name in &table.header { th { (name) } } } }
            tbody { @for row in &table.rows { tr { @for entry in row { (cell(entry, links)) } } } }
        }
    }
}

fn cell(entry: &Entry, links: Links) -> Markup {
    html! {
        td {
            @if let (Some(link), Links::On(suffix)) = (&entry.link, links) {
                a href={(link) (suffix)} { (entry.text) }
            } @else {
                (entry.text)
            }
            @if !entry.detail.is_empty() { " " small { (entry.detail) } }
        }
    }
}
