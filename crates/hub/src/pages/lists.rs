//! Searching long lists, and showing them a page at a time.

use super::forms::Fields;
use crate::error::Result;
use maud::{Markup, html};

pub(super) const PAGE_ROWS: usize = 50;

/// Whether the text holds what was searched for, in any letter case.
pub(super) fn mentions(text: &str, search: &str) -> bool {
    search.is_empty() || text.to_lowercase().contains(&search.to_lowercase())
}

pub(super) fn search_form(query: &Fields, label: &str) -> Markup {
    html! {
        form.row role="search" {
            label { (label) input type="search" name="search" value=(query.text("search")); }
            button { "Search" }
        }
    }
}

/// The page of a list that the query asks for.
pub(super) struct Paging<'a> {
    query: &'a Fields,
    /// From 1.
    number: usize,
}

impl<'a> Paging<'a> {
    pub fn of(query: &'a Fields) -> Result<Self> {
        let number: u16 = query.optional("page")?.unwrap_or(1);
        Ok(Self { query, number: number.max(1).into() })
    }

    pub fn skipped(&self) -> usize {
        (self.number - 1) * PAGE_ROWS
    }

    /// This page's rows as a list, with links to the others.
    pub fn list<T>(&self, all: &[T], draw: impl Fn(&T) -> Markup) -> Markup {
        let rest = all.get(self.skipped()..).unwrap_or_default();
        let shown = &rest[..rest.len().min(PAGE_ROWS)];
        html! {
            @if shown.is_empty() {
                p.muted { "None found." }
            } @else if shown.len() < all.len() {
                p.muted { (self.skipped() + 1) " to " (self.skipped() + shown.len()) " of " (all.len()) }
            }
            ul.items { @for row in shown { li { (draw(row)) } } }
            (self.links(rest.len() > PAGE_ROWS))
        }
    }

    pub fn links(&self, has_more: bool) -> Markup {
        html! {
            nav {
                @if self.number > 1 { a href=(self.address(self.number - 1)) { "Previous" } }
                @if has_more { a href=(self.address(self.number + 1)) { "Next" } }
            }
        }
    }

    fn address(&self, number: usize) -> String {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.query.0.iter().filter(|(name, _)| *name != "page"));
        format!("?{}", query.append_pair("page", &number.to_string()).finish())
    }
}
