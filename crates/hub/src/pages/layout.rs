//! The frame around every page.

use crate::error::Message;
use crate::units::Unit;
use crate::user::User;
use axum::response::{Html, IntoResponse, Response};
use growth::Units;
use jiff::Timestamp;
use maud::{Markup, PreEscaped, html};
use report::long_date;

/// Adds to the report's own style.
const STYLE: &str = include_str!("hub.css");

pub(crate) type Page = Html<String>;

pub(crate) fn page(title: &str, body: Markup) -> Page {
    Html(report::html::page(title, html! { style { (PreEscaped(STYLE)) } (body) }).into_string())
}

/// With `unit`, the page is one of that unit's.
pub(crate) fn signed_in(user: &User, unit: Option<&Unit>, title: &str, body: Markup) -> Page {
    let body = html! {
        nav.site {
            a href="/" { "All blocks" }
            @if let Some(unit) = unit { (unit_links(user, unit)) } @else { (site_links(user)) }
            (units_switch(user, unit))
            form method="post" action="/sign-out" { button.link { "Sign out" } }
        }
        @if let Some(notice) = &user.notice { p.done role="status" { (notice) } }
        @match unit {
            Some(unit) => (standing(unit)),
            None => @for alarm in &user.alarms { p.warning { a href=(alarm.path) { (alarm.message) } } },
        }
        (body)
    };
    page(title, body)
}

/// Links to the units that are not in use. Until a person has chosen, each block shows its own.
fn units_switch(user: &User, unit: Option<&Unit>) -> Markup {
    let in_use = user.units.or(unit.map(|unit| unit.summary.units));
    html! {
        @for (units, name) in [(Units::Mm, "mm"), (Units::Inches, "inches")] {
            @if in_use != Some(units) {
                a href={"?units=" (name) @if let Some(day) = user.day { "&date=" (day) }} { "In " (name) }
            }
        }
    }
}

fn site_links(user: &User) -> Markup {
    html! {
        @if user.is_technician() { a href="/units" { "Units" } }
        @if user.is_administrator() { a href="/admin" { "Administration" } }
        a href="/keys" { "API keys" }
    }
}

fn unit_links(user: &User, unit: &Unit) -> Markup {
    html! {
        a href={"/units/" (unit.id)} { "Report" }
        a href={"/units/" (unit.id) "/entries"} { "Enter" }
        a href={"/units/" (unit.id) "/technician"} { "Unit" }
        @if user.is_technician() { a href={"/units/" (unit.id) "/manage"} { "Manage" } }
    }
}

/// Says why a unit adds nothing new.
fn standing(unit: &Unit) -> Markup {
    html! {
        @if let Some(date) = unit.moved_on {
            p.notice { (unit.name) " was moved on " (long_date(date)) ". This is what it measured here before." }
        } @else if unit.revoked {
            p.notice { (unit.name) " is revoked, and sends nothing more." }
        }
    }
}

/// One of the pages under Administration.
pub(super) fn administration(user: &User, title: &str, body: Markup) -> Page {
    let body = html! {
        nav.tabs {
            a href="/admin" { "People" }
            a href="/admin/farms" { "Farms and warnings" }
            a href="/admin/changes" { "Changes" }
        }
        h1 { (title) }
        (body)
    };
    signed_in(user, None, title, body)
}

/// A secret, shown this once. `more` follows it.
pub(super) fn secret(user: &User, title: &str, explanation: &str, secret: &str, more: Markup) -> Response {
    let body = html! {
        h1 { (title) }
        section.card { p { (explanation) " It is shown only this once." } p { code #secret { (secret) } } (more) }
    };
    signed_in(user, None, title, body).into_response()
}

/// For what happens on the hub, which has no orchard's time zone.
pub(super) fn moment(at: Timestamp) -> String {
    at.strftime("%-d %b %Y, %H:%M UTC").to_string()
}

pub(crate) async fn error_as_page(response: Response) -> Response {
    let Some(Message(message)) = response.extensions().get() else { return response };
    let body = html! {
        h1 { "That did not work" }
        p.warning { (report::sentence(message)) }
        p { "Go back to try again, or see " a href="/" { "all blocks" } "." }
    };
    (response.status(), page("That did not work", body)).into_response()
}
