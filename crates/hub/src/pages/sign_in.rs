use super::{Fields, Page, page, secret};
use crate::accounts::{LEAST_PASSWORD, Pass, User};
use crate::auth::{COOKIE, session};
use crate::error::Reply;
use crate::server::App;
use axum::Form;
use axum::extract::{ConnectInfo, Path, Query, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use std::net::SocketAddr;

pub(super) async fn form() -> Page {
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

fn with_session(app: &App, token: &str, to: &str) -> Response {
    let (seconds, secure) = (
        if token.is_empty() { 0 } else { Pass::Session.seconds() },
        if app.options.is_secure() { "; Secure" } else { "" },
    );
    (
        [(header::SET_COOKIE, format!("{COOKIE}={token}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"))],
        Redirect::to(to),
    )
        .into_response()
}

fn password(fields: &Fields) -> &str {
    fields.0.get("password").map_or("", String::as_str)
}

pub(super) async fn submit(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    Query(query): Query<Fields>,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Reply {
    let token = app.sign_in(peer, &headers, fields.text("name").into(), password(&fields).into()).await?;
    let next = Some(query.text("next")).filter(|path| {
        path.starts_with("/units/") && path.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'/')
    });
    Ok(with_session(&app, &token, next.unwrap_or("/")))
}

pub(super) async fn sign_out(State(app): State<App>, headers: HeaderMap) -> Reply {
    app.work(move |app| app.hub.revoke(&session(&headers).unwrap_or_default())).await?;
    Ok(with_session(&app, "", "/sign-in"))
}

pub(super) async fn invitation(State(app): State<App>, Path(token): Path<String>) -> Reply<Page> {
    let user = app.work(move |app| app.hub.invited(&token)).await?;
    let body = html! {
        h1 { "Welcome to orchardcam" }
        form.card.row method="post" {
            label { "You sign in as" input value=(user.name) autocomplete="username" readonly; }
            label {
                "Choose a password, " (LEAST_PASSWORD) " characters or more" input name="password" type="password"
                    autocomplete="new-password" minlength=(LEAST_PASSWORD) required;
            }
            button { "Save and sign in" }
        }
    };
    Ok(page("Welcome", body))
}

pub(super) async fn accept(State(app): State<App>, Path(token): Path<String>, Form(fields): Form<Fields>) -> Reply {
    let session = app.work(move |app| app.hub.accept_invitation(&token, password(&fields))).await?;
    Ok(with_session(&app, &session, "/"))
}

pub(super) async fn new_key(State(app): State<App>, user: User) -> Reply<Page> {
    let key = app.work(move |app| app.hub.issue(user.id, Pass::Key)).await?;
    Ok(secret(
        &user,
        "Your API key",
        "Programs can read your reports with this bearer token. Any earlier key has stopped working.",
        &key,
    ))
}
