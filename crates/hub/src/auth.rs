//! Who is calling. A handler gets nothing without naming one of these extractors.

use crate::app::App;
use crate::cookies;
use crate::error::{Error, Result};
use crate::hub::Hub;
use crate::passes::Pass;
use crate::places::{Block, Farm};
use crate::units::Unit;
use crate::user::Role;
pub(crate) use crate::user::User;
use axum::extract::{FromRequestParts, Path};
use axum::http::{HeaderMap, header, request::Parts};
use axum::response::{IntoResponse, Redirect, Response};
use growth::Units;
use jiff::civil::Date;
use measure::Day;
use std::collections::HashMap;
use std::net::SocketAddr;
use std::str::FromStr;

/// Why a caller gets no further.
pub(crate) enum Rejection {
    /// They come back to this path afterwards.
    SignIn(String),
    Refused(Error),
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        match self {
            Self::SignIn(path) => {
                let next: String = url::form_urlencoded::byte_serialize(path.as_bytes()).collect();
                Redirect::to(&format!("/sign-in?next={next}")).into_response()
            }
            Self::Refused(error) => error.into_response(),
        }
    }
}

fn bearer(headers: &HeaderMap) -> Option<String> {
    Some(headers.get(header::AUTHORIZATION)?.to_str().ok()?.strip_prefix("Bearer ")?.trim().to_owned())
}

fn pass(parts: &Parts) -> Option<(String, Pass)> {
    // A key reads; only a signed-in person changes anything.
    match bearer(&parts.headers).filter(|_| parts.method.is_safe()) {
        Some(key) => Some((key, Pass::Key)),
        None => Some((cookies::session(&parts.headers)?, Pass::Session)),
    }
}

fn identify(hub: &Hub, token: &str, pass: Pass, units: Option<Units>) -> Result<Option<User>> {
    let Some(mut user) = hub.holder(token, pass)? else { return Ok(None) };
    // A person who asks for other units on one page gets them on every page from then on. A script does not.
    if let Some(units) = units.filter(|units| matches!(pass, Pass::Session) && user.units != Some(*units)) {
        hub.set_units(&user, units)?;
        user.units = Some(units);
    }
    if user.is_administrator() {
        user.alarms = hub.alarms()?;
    }
    Ok(Some(user))
}

impl FromRequestParts<App> for User {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Rejection> {
        let units = units_in_query(parts);
        let user = match pass(parts) {
            Some((token, pass)) => app.work(move |app| identify(&app.hub, &token, pass, units)).await?,
            None => None,
        };
        match user {
            Some(user) => Ok(Self { day: day_in_query(parts), notice: cookies::notice(&parts.headers), ..user }),
            None if parts.uri.path().starts_with("/api/") => {
                Err(Error::Unauthorised("sign in, or send an API key as a bearer token".into()).into())
            }
            None => Err(Rejection::SignIn(parts.uri.path().to_owned())),
        }
    }
}

async fn user_with(role: Role, parts: &mut Parts, app: &App) -> Result<User, Rejection> {
    let user = User::from_request_parts(parts, app).await?;
    if user.role >= role { Ok(user) } else { Err(Error::NotFound.into()) }
}

/// A technician or an administrator.
pub(crate) struct Technician(pub User);

impl FromRequestParts<App> for Technician {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Rejection> {
        user_with(Role::Technician, parts, app).await.map(Self)
    }
}

pub(crate) struct Administrator(pub User);

impl FromRequestParts<App> for Administrator {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Rejection> {
        user_with(Role::Administrator, parts, app).await.map(Self)
    }
}

async fn id_in_path<T: FromStr>(name: &str, parts: &mut Parts) -> Result<T> {
    let path = Path::<HashMap<String, String>>::from_request_parts(parts, &()).await;
    path.ok().and_then(|path| path.get(name)?.parse().ok()).ok_or(Error::NotFound)
}

fn in_query(name: &str, parts: &Parts) -> Option<String> {
    let (_, value) = url::form_urlencoded::parse(parts.uri.query()?.as_bytes()).find(|(key, _)| key == name)?;
    Some(value.into_owned())
}

fn day_in_query(parts: &Parts) -> Option<Day> {
    in_query("date", parts)?.parse::<Date>().ok().map(Day::of)
}

fn units_in_query(parts: &Parts) -> Option<Units> {
    match in_query("units", parts)?.as_str() {
        "mm" => Some(Units::Mm),
        "inches" => Some(Units::Inches),
        _ => None,
    }
}

/// The `{unit}` of the path, and a person who may see it. Of a moved unit's stays that they may see,
/// it is the one that holds the query's `date`, or else the latest.
pub(crate) struct Visit(pub User, pub Unit);

impl FromRequestParts<App> for Visit {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Rejection> {
        let user = User::from_request_parts(parts, app).await?;
        let id = id_in_path("unit", parts).await?;
        let day = day_in_query(parts);
        let visit = app.work(move |app| {
            let stays = app.hub.stays_for(&user, id)?;
            let on_that_day = stays.into_iter().find(|stay| day.is_some_and(|day| stay.days().contains(&day)));
            let unit = on_that_day.map_or_else(|| app.hub.unit_for(&user, id), Ok)?;
            Ok(Self(user, unit))
        });
        Ok(visit.await?)
    }
}

/// The `{block}` of the path, and a person who may see it.
pub(crate) struct BlockVisit(pub User, pub Block);

impl FromRequestParts<App> for BlockVisit {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Rejection> {
        let user = User::from_request_parts(parts, app).await?;
        let id = id_in_path("block", parts).await?;
        Ok(app.work(move |app| app.hub.block_for(&user, id).map(|block| Self(user, block))).await?)
    }
}

/// The `{farm}` of the path, and a person who may see it.
pub(crate) struct FarmVisit(pub User, pub Farm);

impl FromRequestParts<App> for FarmVisit {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Rejection> {
        let user = User::from_request_parts(parts, app).await?;
        let id = id_in_path("farm", parts).await?;
        Ok(app.work(move |app| app.hub.farm_for(&user, id).map(|farm| Self(user, farm))).await?)
    }
}

/// The unit whose token came with the request. No request names a unit, so none can write as another.
pub(crate) struct Sender(pub Unit);

impl FromRequestParts<App> for Sender {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let token = bearer(&parts.headers).unwrap_or_default();
        match app.work(move |app| app.hub.unit_with_token(&token)).await? {
            Some(unit) if unit.unconfirmed => Err(Error::Unconfirmed),
            Some(unit) => Ok(Self(unit)),
            None => Err(Error::Unauthorised("this token is unknown or revoked".into())),
        }
    }
}

/// The last address is the one that our own proxy added.
fn forwarded_for(headers: &HeaderMap) -> Option<String> {
    let list = headers.get_all("x-forwarded-for").iter().next_back()?.to_str().ok()?;
    Some(list.rsplit(',').next()?.trim().to_owned())
}

impl App {
    /// A new session's token.
    pub async fn sign_in(
        &self,
        peer: SocketAddr,
        headers: &HeaderMap,
        name: String,
        password: String,
    ) -> Result<String> {
        let forwarded = forwarded_for(headers).filter(|_| self.options.behind_proxy);
        let address = forwarded.unwrap_or_else(|| peer.ip().to_string());
        self.attempts.begin(&address, &name)?;
        let signed_in = self.work(move |app| {
            let session = app.hub.sign_in(&name, &password)?;
            let session = session.ok_or_else(|| Error::Unauthorised("that name and password do not match".into()))?;
            app.attempts.succeeded(&address, &name);
            Ok(session)
        });
        signed_in.await
    }
}
