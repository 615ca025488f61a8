//! Signing in and out, and taking up an invitation.

use super::forms::Fields;
use super::layout::{Page, page};
use crate::app::App;
use crate::cookies;
use crate::error::Result;
use crate::passes::{LEAST_PASSWORD, Pass};
use axum::Form;
use axum::extract::{ConnectInfo, Path, Query, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use std::net::SocketAddr;

pub(crate) async fn form() -> Page {
    let body = html! {
        h1 { "Sign in to orchardcam" }
        form.card.row method="post" {
            label { "Name" input name="name" autocomplete="username" autocapitalize="none" required; }
            label { "Password" input name="password" type="password" autocomplete="current-password" required; }
            button { "Sign in" }
        }
        p.muted { "Forgotten your password? Ask your administrator for a new invitation." }
    };
    page("Sign in", body)
}

fn with_session(app: &App, token: String, to: &str) -> Response {
    ([(header::SET_COOKIE, cookies::set_session(token, app.options.is_secure()))], Redirect::to(to)).into_response()
}

/// Whether a browser would stay on this site.
fn is_own_path(path: &str) -> bool {
    let is_plain = path.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'/');
    is_plain && path.starts_with('/') && !path.starts_with("//")
}

pub(crate) async fn submit(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    Query(query): Query<Fields>,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    let token = app.sign_in(peer, &headers, fields.text("name").into(), fields.raw("password").into()).await?;
    let next = query.text("next");
    Ok(with_session(&app, token, if is_own_path(next) { next } else { "/" }))
}

pub(crate) async fn sign_out(State(app): State<App>, headers: HeaderMap) -> Result<Response> {
    let session = cookies::session(&headers).unwrap_or_default();
    app.work(move |app| app.hub.end_pass(&session, Pass::Session)).await?;
    Ok(([(header::SET_COOKIE, cookies::clear_session())], Redirect::to("/sign-in")).into_response())
}

pub(crate) async fn invitation(State(app): State<App>, Path(token): Path<String>) -> Result<Page> {
    let user = app.work(move |app| app.hub.invited(&token)).await?;
    let body = html! {
        h1 { "Welcome to orchardcam" }
        form.card.row method="post" {
            label { "You sign in as" input value=(user.name) autocomplete="username" readonly; }
            label {
                "Choose a password, " (LEAST_PASSWORD) " characters or more"
                input name="password" type="password" autocomplete="new-password" minlength=(LEAST_PASSWORD) required;
            }
            button { "Save and sign in" }
        }
    };
    Ok(page("Welcome", body))
}

pub(crate) async fn accept(
    State(app): State<App>,
    Path(token): Path<String>,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    let session = app.work(move |app| app.hub.accept_invitation(&token, fields.raw("password"))).await?;
    Ok(with_session(&app, session, "/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signing_in_leads_only_to_this_site() {
        assert!(is_own_path("/blocks/3") && is_own_path("/admin"));
        for path in ["", "//elsewhere", "/\\elsewhere", "https://elsewhere.example", "elsewhere"] {
            assert!(!is_own_path(path), "{path}");
        }
    }
}
