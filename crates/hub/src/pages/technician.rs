//! A unit's health, its check-up, its settings and what it has been told. Growers read it; technicians also send.

use super::forms::{Fields, action, done, field, or_again, unknown_action};
use super::layout::{Page, signed_in};
use super::reports;
use crate::app::App;
use crate::auth::{Technician, Visit};
use crate::error::{Result, bad};
use crate::hub::Hub;
use crate::orders::{OrderState, settings_in_force};
use crate::units::Unit;
use crate::user::User;
use axum::Form;
use axum::extract::State;
use axum::response::Response;
use jiff::{Timestamp, tz::TimeZone};
use maud::{Markup, html};
use measure::Day;
use protocol::Request;
use report::{Ruler, describe_entry};
use store::{Checkup, FruitNotes, PictureKind, Store};

const ROWS_SHOWN: usize = 30;

fn local(at: Timestamp, zone: &TimeZone) -> String {
    zone.to_datetime(at).strftime("%-d %B %Y, %H:%M").to_string()
}

pub(crate) async fn show(State(app): State<App>, Visit(user, unit): Visit) -> Result<Page> {
    app.work(move |app| draw(&app.hub, &user, &unit, &Fields::default(), html! {})).await
}

fn draw(hub: &Hub, user: &User, unit: &Unit, typed: &Fields, refusal: Markup) -> Result<Page> {
    let store = hub.replica(unit)?;
    let orders = hub.orders(unit)?;
    let zone = store.profile()?.zone();
    let may_send = user.is_technician() && unit.is_active();
    let settings = typed.0.get("settings").map(String::as_str).or(settings_in_force(&orders));
    let checkup = store.get(store::CHECKUP)?;
    let originals = originals(&store, unit)?;
    let mut notes = FruitNotes::new(&store);
    let ruler = Ruler::of(user.units.unwrap_or(unit.summary.units));
    let body = html! {
        h1 { (unit.name) }
        p.muted {
            (unit.title()) ". "
            @match unit.heard_at {
                Some(at) => { "Last heard from on " (local(at, &zone)) "." },
                None => "Never heard from.",
            }
        }
        (refusal)
        @if let Some(health) = store.health()? {
            section.card {
                h2 { "Health" }
                table { @for (name, value) in health.lines(&zone) { tr { th { (name) } td { (value) } } } }
            }
        }
        @if may_send || checkup.is_some() {
            section.card {
                h2 { "Check-up" }
                @if let Some(checkup) = &checkup { (findings(checkup, &zone)) }
                @if may_send { (action("checkup", "Ask for a check-up and test shot", html! {})) }
            }
        }
        @if may_send || !originals.is_empty() {
            section.card {
                h2 { "Original photos" }
                @if may_send {
                    (action("original", "Ask for the original",
                        field("The last usable photo up to", "date", "date", typed.text("date"))))
                }
                ul { @for link in &originals { li { (link) } } }
            }
        }
        @if may_send {
            section.card {
                h2 { "Settings" }
                p { "TOML that is laid over the unit's own file. It replaces what was sent before." }
                (action("settings", "Send settings", html! {
                    textarea name="settings" rows="6" aria-label="Settings" placeholder="[schedule]\nevery = \"2h\"" {
                        (settings.unwrap_or_default())
                    }
                }))
            }
        }
        @if !orders.is_empty() {
            section.card {
                h2 { "Sent to the unit" }
                table { @for state in orders.iter().rev().take(ROWS_SHOWN) { (order_row(state, &mut notes, ruler)?) } }
            }
        }
    };
    Ok(signed_in(user, Some(unit), &unit.name, body))
}

fn findings(checkup: &Checkup, zone: &TimeZone) -> Markup {
    html! {
        p.muted { (local(checkup.at, zone)) }
        @if let Some(picture) = &checkup.picture {
            img src=(report::jpeg_address(picture)) alt="The test shot, with fruit outlined" width="100%";
        }
        table { @for finding in &checkup.findings {
            tr { th { (finding.subject) } td.(if finding.ok { "good" } else { "off" }) { (finding.message) } }
        } }
    }
}

/// A link to each of the latest.
fn originals(store: &Store, unit: &Unit) -> Result<Vec<Markup>> {
    let mut links = Vec::new();
    for picture in store.delivered_pictures(Some(PictureKind::Original))?.iter().take(ROWS_SHOWN) {
        let name = store.photo_name(picture.photo)?.unwrap_or_default();
        links.push(html! { a href=(reports::picture_address(unit, &picture.name())) { (name) } });
    }
    Ok(links)
}

fn order_row(state: &OrderState, notes: &mut FruitNotes, ruler: Ruler) -> Result<Markup> {
    Ok(html! {
        tr {
            td { @match &state.order.request {
                Request::Note(stored) => (describe_entry(&stored.note, notes.fruit_of(&stored.note)?, ruler)),
                Request::Settings(text) => { "Settings: " code { (text) } },
                Request::Original(_) => "Send an original photo",
                Request::Checkup => "Check-up",
                Request::Update(_) => "Fetch an update; Health shows the outcome",
            } }
            @match &state.refusal {
                Some(reason) => td.off { "Refused: " (reason) },
                None if state.answered => td.good { "Done" },
                None => td { "Waiting for the unit" },
            }
        }
    })
}

pub(crate) async fn submit(
    State(app): State<App>,
    _: Technician,
    Visit(user, unit): Visit,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    let answer = app.work(move |app| {
        or_again(send(&app.hub, &user, &unit, &fields), |refusal| draw(&app.hub, &user, &unit, &fields, refusal))
    });
    answer.await
}

fn send(hub: &Hub, user: &User, unit: &Unit, fields: &Fields) -> Result<Response> {
    hub.require_present(unit)?;
    if unit.revoked {
        return Err(bad("a revoked unit takes no orders"));
    }
    let name = &unit.name;
    let what = match fields.text("action") {
        "checkup" => {
            hub.order(unit.id, &Request::Checkup)?;
            format!("Asked {name} for a check-up")
        }
        "original" => {
            let photo = hub.replica(unit)?.last_usable_photo(Day::of(fields.required("date")?))?;
            let photo = photo.ok_or_else(|| bad("there is no photo up to that day"))?;
            hub.order(unit.id, &Request::Original(photo.digest))?;
            format!("Asked {name} for the original of {}", photo.name)
        }
        "settings" => {
            hub.send_settings(unit, fields.text("settings"))?;
            format!("Sent settings to {name}")
        }
        _ => return Err(unknown_action()),
    };
    let detail = Some(fields.text("settings")).filter(|text| !text.is_empty()).map(|text| format!(": {text}"));
    hub.record(user, Some(unit.farm_id), format!("{what}{}", detail.unwrap_or_default()))?;
    Ok(done(&format!("/units/{}/technician", unit.id), format!("{what}. It answers at its next contact.")))
}
