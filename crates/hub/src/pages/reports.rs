use super::forms::{Fields, field};
use super::layout::{Page, signed_in};
use crate::app::App;
use crate::auth::Visit;
use crate::error::{Error, Result, bad};
use crate::hub::Hub;
use crate::units::Unit;
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use growth::Units;
use maud::html;
use report::{Format, Pictures, Report};

/// The report for the query's `date` and `units`.
pub(super) fn build(hub: &Hub, unit: &Unit, query: &Fields) -> Result<Report> {
    let units = match query.text("units") {
        "" => None,
        "mm" => Some(Units::Mm),
        "inches" => Some(Units::Inches),
        _ => return Err(bad("units must be mm or inches")),
    };
    let store = hub.replica(unit)?;
    let date = query.optional("date")?.unwrap_or(unit.last_day(&store)?);
    let mut report = Report::new(&store, date, units, &unit.title())?;
    if !unit.is_active() {
        report.summary.warnings.clear();
    }
    Ok(report)
}

pub(super) fn picture_address(unit: &Unit, name: &str) -> String {
    format!("/units/{}/pictures/{name}", unit.id)
}

pub(crate) async fn show(
    State(app): State<App>,
    Visit(user, unit): Visit,
    Query(query): Query<Fields>,
) -> Result<Page> {
    let page = app.work(move |app| {
        let report = build(&app.hub, &unit, &query)?;
        let inches = report.summary.units == Units::Inches;
        let body = html! {
            (report::html::report(&report, &|name| Some(picture_address(&unit, name))))
            section.card {
                form.row {
                    (field("Another day", "date", "date", &report.date.to_string()))
                    label { "Units" select name="units" { option { "mm" } option selected[inches] { "inches" } } }
                    button { "Show" }
                }
                nav {
                    "Download"
                    @for extension in Format::ALL.map(Format::extension) {
                        a href={
                            "/units/" (unit.id) "/download/" (extension) "?date=" (report.date) "&units="
                                (if inches { "inches" } else { "mm" })
                        } { (extension.to_uppercase()) }
                    }
                }
            }
        };
        Ok(signed_in(&user, Some(&unit), &report.title, body))
    });
    page.await
}

pub(crate) async fn json(
    State(app): State<App>,
    Visit(_, unit): Visit,
    Query(query): Query<Fields>,
) -> Result<Json<Report>> {
    app.work(move |app| build(&app.hub, &unit, &query).map(Json)).await
}

pub(crate) async fn download(
    State(app): State<App>,
    Visit(_, unit): Visit,
    Path((_, extension)): Path<(String, String)>,
    Query(query): Query<Fields>,
) -> Result<Response> {
    let (format, id) = (Format::from_extension(&extension).ok_or(Error::NotFound)?, unit.id);
    let stay = unit.clone();
    let report = app.work(move |app| build(&app.hub, &stay, &query)).await?;
    let mut pictures = Pictures::new();
    for name in report.picture_names(format) {
        pictures.extend(app.picture(&unit, &name).await?.map(|jpeg| (name, jpeg)));
    }
    let disposition = format!("attachment; filename=\"orchardcam-{id}-{}.{}\"", report.date, format.extension());
    let file = app.work(move |_| Ok(report.render(format, &pictures)?)).await?;
    Ok(([(header::CONTENT_TYPE, format.media_type().to_owned()), (header::CONTENT_DISPOSITION, disposition)], file)
        .into_response())
}
