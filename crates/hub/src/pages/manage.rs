//! Renaming, moving and revoking one unit, and giving it a new token.

use super::forms::{Fields, action, ask_first, done, farm_choice, field, or_again, unknown_action};
use super::layout::{Page, signed_in};
use super::token::Card;
use crate::app::App;
use crate::auth::{Technician, Visit};
use crate::error::Result;
use crate::moves::Move;
use crate::units::Unit;
use crate::user::User;
use axum::Form;
use axum::extract::State;
use axum::response::Response;
use maud::{Markup, html};
use report::long_date;

fn address(unit: &Unit) -> String {
    format!("/units/{}/manage", unit.id)
}

pub(crate) async fn show(State(app): State<App>, _: Technician, Visit(user, unit): Visit) -> Result<Page> {
    app.work(move |app| draw(app, &user, &unit, &Fields::default(), html! {})).await
}

fn draw(app: &App, user: &User, unit: &Unit, typed: &Fields, refusal: Markup) -> Result<Page> {
    let stays = app.hub.stays_for(user, unit.device)?;
    let body = html! {
        h1 { (unit.name) }
        p.muted { (unit.title()) " · number " (unit.id) }
        (refusal)
        @if unit.moved_on.is_none() { (forms(app, user, unit, typed)?) }
        @if stays.len() > 1 {
            section.card {
                h2 { "Where it has stood" }
                ul.items { @for stay in stays.iter().rev() {
                    li {
                        a href={"/units/" (stay.id)} { (stay.title()) }
                        span.muted {
                            @if let Some(date) = stay.since { "from " (long_date(date)) " " }
                            @if let Some(date) = stay.moved_on { "until " (long_date(date)) }
                        }
                    }
                } }
            }
        }
    };
    Ok(signed_in(user, Some(unit), &unit.name, body))
}

fn forms(app: &App, user: &User, unit: &Unit, typed: &Fields) -> Result<Markup> {
    let today = app.hub.replica(unit)?.profile()?.today().to_string();
    let kept = |name: &str, otherwise: &str| typed.0.get(name).map_or(otherwise, String::as_str).to_owned();
    let stored_mb = app.hub.stored_bytes(unit.id)?.div_ceil(1_000_000);
    Ok(html! {
        section.card {
            h2 { "Name" }
            (action("rename", "Rename", field("Unit's name", "name", "text", &kept("name", &unit.name))))
        }
        section.card {
            h2 { "Move to another block or farm" }
            p { "What it measured before that day stays here. Give the first day that it spends wholly in its new place." }
            (action("move", "Move", html! {
                (farm_choice(&app.hub.farms_for(user)?, &kept("farm", &unit.farm), "Choose"))
                (field("Block", "block", "text", typed.text("block")))
                (field("Its name there", "name", "text", &kept("name", &unit.name)))
                (field("From", "date", "date", &kept("date", &today)))
            }))
        }
        section.card {
            h2 { "Token" }
            p { "A new token is for a replacement card, which gets the season and its settings back from the hub." }
            (action("renew", "New token", Card::fields(typed)))
            @if !unit.revoked {
                p { "Revoke a unit that is lost or retired." }
                (action("revoke", "Revoke", html! {}))
            }
        }
        p.(if unit.full { "warning" } else { "muted" }) {
            "It stores " (stored_mb) " MB of its quota of " (app.options.unit_quota_mb) " MB."
            @if unit.full { " Uploads are being refused; the hub's option --unit-quota-mb raises the quota." }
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
        or_again(act(app, &user, &unit, &fields), |refusal| draw(app, &user, &unit, &fields, refusal))
    });
    answer.await
}

fn act(app: &App, user: &User, unit: &Unit, fields: &Fields) -> Result<Response> {
    app.hub.require_present(unit)?;
    let name = &unit.name;
    match fields.text("action") {
        "rename" => {
            app.hub.rename_unit(user, unit, fields.text("name"))?;
            Ok(done(&address(unit), format!("{name} is now named {}.", fields.text("name"))))
        }
        "move" => move_unit(app, user, unit, fields),
        "renew" => {
            let card = Card::read(fields)?;
            if !fields.confirmed() {
                let consequence = format!(
                    "The card in {name} at {} will stop uploading until it is given the new token.",
                    unit.title()
                );
                return Ok(ask_first(user, fields, &format!("Give {name} a new token?"), &consequence, "New token"));
            }
            let token = app.hub.renew_token_as(user, unit)?;
            Ok(card.page(&app.options, user, &format!("{name} has a new token"), name, &token))
        }
        "revoke" if fields.confirmed() => {
            app.hub.revoke_token_as(user, unit)?;
            Ok(done(&address(unit), format!("The token of {name} no longer works.")))
        }
        "revoke" => {
            let consequence = format!(
                "{name} at {} will stop uploading, leave the ranking and raise no warnings. Its reports stay readable. \
                 To bring it back, someone must put a new token on its card.",
                unit.title()
            );
            Ok(ask_first(user, fields, &format!("Revoke {name}?"), &consequence, "Revoke"))
        }
        _ => Err(unknown_action()),
    }
}

fn move_unit(app: &App, user: &User, unit: &Unit, fields: &Fields) -> Result<Response> {
    let hub = &app.hub;
    let farm = hub.farm_named(user, fields.text("farm"))?;
    let name = Some(fields.text("name")).filter(|name| !name.is_empty()).unwrap_or(&unit.name);
    let to = Move { farm: &farm, block: fields.text("block"), name, from: fields.required("date")? };
    let place = format!("{}, {}", farm.name, to.block);
    let date = long_date(to.from);
    if !fields.confirmed() {
        hub.check_move(unit, &to, hub.replica(unit)?.profile()?.today())?;
        let is_new = hub.find_block(farm.id, to.block)?.is_none();
        let consequence = format!(
            "Photos from {date} on go to {place}{}, and {} no longer shows them. Earlier ones stay there. \
             The unit starts a new season, and needs its own caliper readings.",
            if is_new { ", which is a new block" } else { "" },
            unit.title()
        );
        return Ok(ask_first(user, fields, &format!("Move {} to {place}?", unit.name), &consequence, "Move"));
    }
    hub.move_unit(user, unit, &to)?;
    Ok(done(&address(unit), format!("{name} stands in {place} from {date}.")))
}
