//! A unit's report, and what the pages of all reports share.

use super::forms::{Fields, field};
use super::layout::{Page, signed_in};
use crate::app::App;
use crate::auth::Visit;
use crate::error::{Error, Result, bad};
use crate::standings::Asked;
use crate::units::Unit;
use crate::user::User;
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use growth::Units;
use jiff::civil::Date;
use maud::{Markup, html};
use report::{Format, Pictures, Report};

/// The query's `date` and `units`, or else the units that the person chose before.
pub(super) fn asked(user: &User, query: &Fields) -> Result<Asked> {
    let units = match query.text("units") {
        "" => user.units,
        "mm" => Some(Units::Mm),
        "inches" => Some(Units::Inches),
        _ => return Err(bad("units must be mm or inches")),
    };
    Ok(Asked { date: query.optional("date")?, units })
}

/// What keeps a link on the day that was asked for.
pub(super) fn same_day(asked: Asked) -> String {
    asked.date.map(|date| format!("?date={date}")).unwrap_or_default()
}

pub(super) fn picture_address(unit: &Unit, name: &str) -> String {
    format!("/units/{}/pictures/{name}", unit.id)
}

/// A choice of day, and the report at `path` in each format.
pub(super) fn day_and_downloads(path: &str, date: Date) -> Markup {
    html! {
        form.row { (field("Another day", "date", "date", &date.to_string())) button { "Show" } }
        nav {
            "Download"
            @for extension in Format::ALL.map(Format::extension) {
                a href={(path) "/download/" (extension) "?date=" (date)} { (extension.to_uppercase()) }
            }
        }
    }
}

pub(super) fn format_of(extension: &str) -> Result<Format> {
    Format::from_extension(extension).ok_or(Error::NotFound)
}

/// `name` must be safe in a header, so it holds ids and no user's text.
pub(super) fn attachment(name: &str, format: Format, file: impl IntoResponse) -> Response {
    let disposition = format!("attachment; filename=\"orchardcam-{name}.{}\"", format.extension());
    let headers = [(header::CONTENT_TYPE, format.media_type().to_owned()), (header::CONTENT_DISPOSITION, disposition)];
    (headers, file).into_response()
}

pub(crate) async fn show(
    State(app): State<App>,
    Visit(user, unit): Visit,
    Query(query): Query<Fields>,
) -> Result<Page> {
    let page = app.work(move |app| {
        let asked = asked(&user, &query)?;
        let report = app.hub.unit_report(&unit, asked)?;
        let body = html! {
            p.muted {
                "One tree, at " (unit.name) ". See all of "
                a href={"/blocks/" (unit.block_id) (same_day(asked))} { (unit.block) } "."
            }
            (report::html::report(&report, &|name| Some(picture_address(&unit, name))))
            section.card { (day_and_downloads(&format!("/units/{}", unit.id), report.date)) }
        };
        Ok(signed_in(&user, Some(&unit), &report.title, body))
    });
    page.await
}

pub(crate) async fn json(
    State(app): State<App>,
    Visit(user, unit): Visit,
    Query(query): Query<Fields>,
) -> Result<Json<Report>> {
    app.work(move |app| app.hub.unit_report(&unit, asked(&user, &query)?).map(Json)).await
}

pub(crate) async fn download(
    State(app): State<App>,
    Visit(user, unit): Visit,
    Path((_, extension)): Path<(String, String)>,
    Query(query): Query<Fields>,
) -> Result<Response> {
    let format = format_of(&extension)?;
    let asked = asked(&user, &query)?;
    let subject = unit.clone();
    let report = app.work(move |app| app.hub.unit_report(&subject, asked)).await?;
    let mut pictures = Pictures::new();
    for name in report.picture_names(format) {
        pictures.extend(app.picture(&unit, &name).await?.map(|jpeg| (name, jpeg)));
    }
    let name = format!("{}-{}", unit.id, report.date);
    let file = app.work(move |_| Ok(report.render(format, &pictures)?)).await?;
    Ok(attachment(&name, format, file))
}
