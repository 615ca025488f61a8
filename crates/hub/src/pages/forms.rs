//! Drawing forms, reading what they post, and answering them.

use super::layout::{Page, signed_in};
use crate::cookies;
use crate::error::{Error, Result, bad};
use crate::places::Farm;
use crate::user::User;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use std::collections::BTreeMap;
use std::str::FromStr;

const CONFIRMED: &str = "confirmed";

/// A posted form, or a query.
#[derive(Clone, Default, serde::Deserialize)]
#[serde(transparent)]
pub(crate) struct Fields(pub BTreeMap<String, String>);

impl Fields {
    /// Exactly as typed.
    pub fn raw(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub fn text(&self, name: &str) -> &str {
        self.raw(name).trim()
    }

    /// A number may have a decimal comma.
    pub fn optional<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let text = self.text(name);
        if text.is_empty() {
            return Ok(None);
        }
        text.replace(',', ".").parse().map(Some).map_err(|_| bad(format!("cannot read {text:?} as the {name}")))
    }

    pub fn required<T: FromStr>(&self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| bad(format!("the {name} is missing")))
    }

    /// Whether the form has come by way of `ask_first`.
    pub fn confirmed(&self) -> bool {
        self.text(CONFIRMED) == "yes"
    }
}

pub(super) fn hidden(name: &str, value: impl maud::Render) -> Markup {
    html! { input type="hidden" name=(name) value=(value); }
}

/// A form that posts to its own page, naming what to do.
pub(super) fn action(name: &str, button: &str, fields: Markup) -> Markup {
    html! { form.row method="post" { (hidden("action", name)) (fields) button { (button) } } }
}

/// A link-like button that does something to one listed thing.
pub(super) fn row_action(name: &str, button: &str, id: impl maud::Render) -> Markup {
    html! { form method="post" { (hidden("action", name)) (hidden("id", id)) button.link { (button) } } }
}

pub(super) fn field(label: &str, name: &str, kind: &str, value: &str) -> Markup {
    // A number field would reject a decimal comma, so numbers are text with a numeric keyboard.
    let keyboard = (kind == "number").then_some("decimal");
    let kind = if keyboard.is_some() { "text" } else { kind };
    html! { label { (label) input name=(name) type=(kind) inputmode=[keyboard] value=(value); } }
}

/// A choice of the field `farm`, by name. `none` labels the choice of no farm.
pub(super) fn farm_choice(farms: &[Farm], chosen: &str, none: &str) -> Markup {
    html! {
        label { "Farm" select name="farm" {
            option value="" { (none) }
            @for farm in farms { option value=(farm.name) selected[farm.name == chosen] { (farm.name) } }
        } }
    }
}

pub(super) fn unknown_action() -> Error {
    bad("that is not one of this page's forms")
}

/// Goes to `path`, which says once that the action worked.
pub(super) fn done(path: &str, message: impl AsRef<str>) -> Response {
    ([(header::SET_COOKIE, cookies::set_notice(message.as_ref()))], Redirect::to(path)).into_response()
}

/// A page that posts the same fields again, now `confirmed`. `consequence` names what will stop working.
pub(super) fn ask_first(user: &User, fields: &Fields, question: &str, consequence: &str, button: &str) -> Response {
    let body = html! {
        h1 { (question) }
        section.card {
            p { (consequence) }
            form.row method="post" {
                @for (name, value) in fields.0.iter().filter(|(name, _)| *name != CONFIRMED) { (hidden(name, value)) }
                (hidden(CONFIRMED, "yes"))
                button.grave { (button) }
                a href="?" { "Cancel" }
            }
        }
    };
    signed_in(user, None, question, body).into_response()
}

/// Answers a refused form with its own page again. `draw` gets the reason to show, and keeps what was typed.
pub(super) fn or_again(outcome: Result<Response>, draw: impl FnOnce(Markup) -> Result<Page>) -> Result<Response> {
    let Err(Error::Invalid(reason)) = outcome else { return outcome };
    let reason = html! { p.warning role="alert" { (report::sentence(&reason)) } };
    Ok((StatusCode::BAD_REQUEST, draw(reason)?).into_response())
}
