//! Who is calling. A handler gets nothing without naming one of these extractors.

use crate::accounts::{Pass, User};
use crate::error::{Failure, Reply, not_found, refusal};
use crate::server::App;
use crate::{Unit, now};
use anyhow::Result;
use axum::extract::{FromRequestParts, Path};
use axum::http::{HeaderMap, StatusCode, header, request::Parts};
use axum::response::{IntoResponse, Redirect, Response};
use measure::Digest;
use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Mutex, PoisonError};

pub(crate) const COOKIE: &str = "orchardcam";

fn bearer(headers: &HeaderMap) -> Option<String> {
    Some(headers.get(header::AUTHORIZATION)?.to_str().ok()?.strip_prefix("Bearer ")?.trim().to_owned())
}

pub(crate) fn session(headers: &HeaderMap) -> Option<String> {
    let mut cookies =
        headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok()).flat_map(|line| line.split(';'));
    cookies.find_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('=')).map(str::to_owned)
}

impl FromRequestParts<App> for User {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Response> {
        // A key reads; only a signed-in person changes anything.
        let key = bearer(&parts.headers).filter(|_| parts.method.is_safe()).map(|key| (key, Pass::Key));
        let pass = key.or_else(|| Some((session(&parts.headers)?, Pass::Session)));
        let user = app
            .work(move |app| pass.map_or(Ok(None), |(token, pass)| app.hub.holder(&token, pass)))
            .await
            .map_err(IntoResponse::into_response)?;
        user.ok_or_else(|| match parts.uri.path() {
            path if path.starts_with("/api/") => {
                (StatusCode::UNAUTHORIZED, "sign in, or send an API key as a bearer token").into_response()
            }
            path => Redirect::to(&format!(
                "/sign-in?next={}",
                url::form_urlencoded::byte_serialize(path.as_bytes()).collect::<String>()
            ))
            .into_response(),
        })
    }
}

pub(crate) struct Administrator(pub User);

impl FromRequestParts<App> for Administrator {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Response> {
        let user = User::from_request_parts(parts, app).await?;
        if user.admin { Ok(Self(user)) } else { Err(Failure::from(not_found()).into_response()) }
    }
}

/// The `{unit}` of the path, and a person who may see it.
pub(crate) struct Visit(pub User, pub Unit);

impl FromRequestParts<App> for Visit {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Response> {
        let user = User::from_request_parts(parts, app).await?;
        let path = Path::<HashMap<String, String>>::from_request_parts(parts, app)
            .await
            .map_err(IntoResponse::into_response)?;
        let id = path.get("unit").and_then(|id| id.parse().ok());
        let visit =
            app.work(move |app| app.hub.unit_for(&user, id.ok_or_else(not_found)?).map(|unit| Self(user, unit)));
        visit.await.map_err(IntoResponse::into_response)
    }
}

/// The unit whose token came with the request. No request names a unit, so none can write as another.
pub(crate) struct Sender(pub Unit);

impl FromRequestParts<App> for Sender {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        let digest = Digest::of(bearer(&parts.headers).unwrap_or_default().as_bytes());
        let unit = app.work(move |app| Ok(app.hub.units_where("token = ?", [digest])?.pop())).await?;
        Ok(Self(unit.ok_or_else(|| refusal(StatusCode::UNAUTHORIZED, "this token is unknown or revoked"))?))
    }
}

const ATTEMPT_WINDOW_SECONDS: i64 = 15 * 60;
/// Failed attempts allowed in that time.
const FOR_A_NAME: u32 = 8;
const FROM_AN_ADDRESS: u32 = 40;

impl App {
    /// A new session's token.
    pub async fn sign_in(
        &self,
        peer: SocketAddr,
        headers: &HeaderMap,
        name: String,
        password: String,
    ) -> Reply<String> {
        let forwarded = headers
            .get_all("x-forwarded-for")
            .iter()
            .next_back()
            .filter(|_| self.options.behind_proxy)
            .and_then(|list| list.to_str().ok()?.rsplit(',').next());
        let keys = [
            format!("address {}", forwarded.map_or(peer.ip().to_string(), str::to_owned)),
            format!("name {}", name.trim().to_lowercase()),
        ];
        self.attempts.take(&keys[0], FROM_AN_ADDRESS)?;
        self.attempts.take(&keys[1], FOR_A_NAME)?;
        let token = self.work(move |app| app.hub.sign_in(name.trim(), &password)).await?;
        let token = token.ok_or_else(|| refusal(StatusCode::UNAUTHORIZED, "that name and password do not match"))?;
        keys.iter().for_each(|key| self.attempts.give_back(key));
        Ok(token)
    }
}

/// Counts sign-in attempts. Each counts before its password is checked, so a burst cannot outrun the limit.
#[derive(Default)]
pub(crate) struct Attempts(Mutex<HashMap<String, (i64, u32)>>);

impl Attempts {
    pub fn take(&self, key: &str, allowed: u32) -> Result<()> {
        let mut attempts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let now = now();
        attempts.retain(|_, (since, _)| now - *since < ATTEMPT_WINDOW_SECONDS);
        let (_, count) = attempts.entry(Digest::of(key.as_bytes()).to_string()).or_insert((now, 0));
        if *count >= allowed {
            return Err(refusal(StatusCode::TOO_MANY_REQUESTS, "too many attempts to sign in; wait 15 minutes"));
        }
        *count += 1;
        Ok(())
    }

    pub fn give_back(&self, key: &str) {
        if let Some((_, count)) =
            self.0.lock().unwrap_or_else(PoisonError::into_inner).get_mut(&Digest::of(key.as_bytes()).to_string())
        {
            *count = count.saturating_sub(1);
        }
    }
}
