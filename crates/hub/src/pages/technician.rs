//! A unit's health, its check-up, its settings and what it has been told.

use super::{Fields, Page, action, entries, field, reports, signed_in};
use crate::auth::Visit;
use crate::error::{Reply, bad, not_found};
use crate::server::App;
use crate::units::OrderState;
use axum::Form;
use axum::extract::State;
use axum::response::Redirect;
use maud::html;
use measure::Day;
use protocol::Request;
use store::PictureKind;

pub(super) async fn show(State(app): State<App>, Visit(user, unit): Visit) -> Reply<Page> {
    let page = app.work(move |app| {
        let (store, orders) = (app.hub.replica(unit.id)?, app.hub.orders(unit.id, true)?);
        let zone = store.profile()?.zone();
        let when = |at| zone.to_datetime(at).strftime("%-d %B %Y, %H:%M").to_string();
        let settings =
            orders.iter().rev().filter(|state| state.refusal.is_none()).find_map(|state| match &state.order.request {
                Request::Settings(text) => Some(text.as_str()),
                _ => None,
            });
        let body = html! {
            h1 { (unit.name) }
            p.muted {
                (unit.title()) ". " (unit.heard_at.map_or("Never heard from.".into(), |at|
                    format!("Last heard from on {}.", when(at))))
            }
            @if let Some(health) = store.health()? {
                section.card {
                    h2 { "Health" }
                    table { @for (name, value) in health.lines(&zone) { tr { th { (name) } td { (value) } } } }
                }
            }
            section.card {
                h2 { "Check-up" }
                @if let Some(checkup) = store.get(store::CHECKUP)? {
                    p.muted { (when(checkup.at)) }
                    @if let Some(picture) = &checkup.picture {
                        img src=(report::jpeg_address(picture)) alt="The test shot, with fruit outlined" width="100%";
                    }
                    table {
                        @for finding in &checkup.findings {
                            tr {
                                th { (finding.subject) }
                                td.(if finding.ok { "good" } else { "off" }) { (finding.message) }
                            }
                        }
                    }
                }
                (action("checkup", "Ask for a check-up and test shot", html! {}))
            }
            section.card {
                h2 { "Original photos" }
                (action("original", "Ask for the original", html! {
                    (field("The last usable photo up to", "date", "date", ""))
                }))
                ul { @for picture in store.delivered_pictures(Some(PictureKind::Original))?.iter().take(30) {
                    li {
                        a href=(reports::picture_address(&unit, &picture.name())) {
                            (store.photo_name(picture.photo)?.unwrap_or_default())
                        }
                    }
                } }
            }
            section.card {
                h2 { "Settings" }
                p { "TOML that is laid over the unit's own file. It replaces what was sent before." }
                (action("settings", "Send settings", html! {
                    textarea name="settings" rows="6" aria-label="Settings" placeholder="[schedule]\nevery = \"2h\"" {
                        (settings.unwrap_or_default())
                    }
                }))
            }
            section.card {
                h2 { "Sent to the unit" }
                table { @for OrderState { order, answered, refusal } in orders.iter().rev().take(30) {
                    tr {
                        td { @match &order.request {
                            Request::Note(stored) =>
                                (entries::describe(&stored.note, report::Ruler::of(unit.summary.units))),
                            Request::Settings(text) => { "Settings: " code { (text) } },
                            Request::Original(_) => "Send an original photo",
                            Request::Checkup => "Check-up",
                            Request::Update(_) => "Fetch an update; Health shows the outcome",
                        } }
                        @if let Some(reason) = refusal {
                            td.off { "Refused: " (reason) }
                        } @else if *answered { td.good { "Done" } } @else { td { "Waiting for the unit" } }
                    }
                } }
            }
        };
        Ok(signed_in(&user, Some(&unit), &unit.name, body))
    });
    page.await
}

pub(super) async fn submit(
    State(app): State<App>,
    Visit(_, unit): Visit,
    Form(fields): Form<Fields>,
) -> Reply<Redirect> {
    let back = Redirect::to(&format!("/units/{}/technician", unit.id));
    let ordered = app.work(move |app| {
        let request = match fields.text("action") {
            "checkup" => Request::Checkup,
            "settings" => Request::Settings(fields.text("settings").to_owned()),
            "original" => {
                let photo = app.hub.replica(unit.id)?.last_usable_photo(Day::of(fields.required("date")?))?;
                Request::Original(photo.ok_or_else(|| bad("there is no photo up to that day"))?.digest)
            }
            _ => return Err(not_found()),
        };
        app.hub.order(unit.id, &request)
    });
    ordered.await.map(|()| back)
}
