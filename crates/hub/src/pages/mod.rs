//! What people see.

mod admin;
mod entries;
mod fleet;
mod reports;
mod sign_in;
mod technician;

use crate::accounts::User;
use crate::server::App;
use axum::Router;
use axum::response::Html;
use axum::routing::{get, post};
use maud::{Markup, html};

pub(crate) type Page = Html<String>;

pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route("/", get(fleet::show))
        .route("/sign-in", get(sign_in::form).post(sign_in::submit))
        .route("/sign-out", post(sign_in::sign_out))
        .route("/invitation/{token}", get(sign_in::invitation).post(sign_in::accept))
        .route("/key", post(sign_in::new_key))
        .route("/units/{unit}", get(reports::show))
        .route("/units/{unit}/download/{extension}", get(reports::download))
        .route("/units/{unit}/entries", get(entries::show).post(entries::submit))
        .route("/units/{unit}/technician", get(technician::show).post(technician::submit))
        .route("/admin", get(admin::show).post(admin::submit))
}

pub(crate) fn api() -> Router<App> {
    Router::new().route("/api/v1/units", get(fleet::json)).route("/api/v1/units/{unit}/report", get(reports::json))
}

pub(crate) fn page(title: &str, body: Markup) -> Page {
    Html(report::html::page(title, body).into_string())
}

fn signed_in(user: &User, unit: Option<&crate::Unit>, title: &str, body: Markup) -> Page {
    let body = html! {
        nav {
            a href="/" { "All blocks" }
            @if let Some(unit) = unit {
                a href={"/units/" (unit.id)} { "Report" }
                a href={"/units/" (unit.id) "/entries"} { "Enter" }
                a href={"/units/" (unit.id) "/technician"} { "Unit" }
            } @else if user.admin {
                a href="/admin" { "Administration" }
            }
            form method="post" action="/sign-out" { button.link { "Sign out" } }
        }
        (body)
    };
    page(title, body)
}

/// A form that posts to its own page, naming what to do.
fn action(name: &str, button: &str, fields: Markup) -> Markup {
    html! { form.row method="post" { input type="hidden" name="action" value=(name); (fields) button { (button) } } }
}

/// A link-like button that does something to one listed thing.
fn row_action(name: &str, button: &str, id: impl maud::Render) -> Markup {
    html! {
        form method="post" {
            input type="hidden" name="action" value=(name); input type="hidden" name="id" value=(id);
            button.link { (button) }
        }
    }
}

fn field(label: &str, name: &str, kind: &str, value: &str) -> Markup {
    // A number field would reject a decimal comma, so numbers are text with a numeric keyboard.
    let (kind, keyboard) = if kind == "number" { ("text", Some("decimal")) } else { (kind, None) };
    html! { label { (label) input name=(name) type=(kind) inputmode=[keyboard] value=(value); } }
}

/// A secret, shown this once.
fn secret(user: &User, title: &str, explanation: &str, secret: &str) -> Page {
    signed_in(
        user,
        None,
        title,
        html! {
            h1 { (title) }
            section.card { p { (explanation) " It is shown only this once." } p { code #secret { (secret) } } }
        },
    )
}

/// A posted form.
#[derive(serde::Deserialize)]
#[serde(transparent)]
struct Fields(std::collections::HashMap<String, String>);

impl Fields {
    fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", |value| value.trim())
    }

    fn optional<T: std::str::FromStr>(&self, name: &str) -> anyhow::Result<Option<T>> {
        let parse = |text: &str| {
            text.replace(',', ".").parse().map_err(|_| crate::error::bad(format!("cannot read {text:?} as the {name}")))
        };
        Some(self.text(name)).filter(|text| !text.is_empty()).map(parse).transpose()
    }

    fn required<T: std::str::FromStr>(&self, name: &str) -> anyhow::Result<T> {
        self.optional(name)?.ok_or_else(|| crate::error::bad(format!("the {name} is missing")))
    }
}
