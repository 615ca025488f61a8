//! People, units and where warnings go.

use super::{Fields, Page, action, field, row_action, secret, signed_in};
use crate::accounts::User;
use crate::auth::Administrator;
use crate::error::{Reply, bad, not_found};
use crate::server::App;
use anyhow::Result;
use axum::Form;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect};
use maud::html;
use rusqlite::params;
use std::collections::HashMap;

pub(super) async fn show(State(app): State<App>, Administrator(admin): Administrator) -> Reply<Page> {
    let page = app.work(move |app| {
        let farms = app.hub.farms()?;
        let names: HashMap<i64, &str> = farms.iter().map(|farm| (farm.id, farm.name.as_str())).collect();
        let farm_field = html! { label { "Farm" input name="farm" list="farms"; } };
        let body = html! {
            h1 { "Administration" }
            datalist #farms { @for farm in &farms { option value=(farm.name) {} } }
            section.card {
                h2 { "People" }
                (action("invite", "Invite", html! {
                    (field("Name or e-mail", "name", "text", "")) (farm_field)
                    label { "Role" select name="role" { option { "grower" } option { "administrator" } } }
                }))
                table { @for user in app.hub.users()? {
                    tr {
                        td { (user.name) @if !user.has_password { " (invited)" } }
                        td {
                            @if user.admin { "Administrator" } @else {
                                (user.farms.iter().filter_map(|farm|
                                    names.get(farm).copied()).collect::<Vec<_>>().join(", "))
                            }
                        }
                        td {
                            @if user.id != admin.id {
                                (row_action("reset", "Reset access", user.id)) (row_action("remove", "Remove", user.id))
                            }
                        }
                    }
                } }
            }
            section.card {
                h2 { "Units" }
                (action("enrol", "Enrol", html! {
                    (farm_field) (field("Block", "block", "text", "")) (field("Unit's name", "name", "text", ""))
                }))
                (action("move", "Move to this block", html! {
                    (field("Unit number", "id", "number", "")) (field("Block", "block", "text", ""))
                }))
                table { @for unit in app.hub.units()? {
                    tr {
                        td { (unit.id) } td { (unit.title()) ", " (unit.name) }
                        td { (row_action("renew", "New token", unit.id)) }
                        td { @if unit.revoked { "Revoked" } @else { (row_action("revoke", "Revoke", unit.id)) } }
                    }
                } }
            }
            section.card {
                h2 { "Where warnings go" }
                @for farm in &farms {
                    (action("alerts", "Save", html! {
                        input type="hidden" name="id" value=(farm.id);
                        (field(&format!("{}: e-mail", farm.name), "email", "email", &farm.email))
                            (field("Webhook", "webhook", "url", &farm.webhook))
                    }))
                }
            }
        };
        Ok(signed_in(&admin, None, "Administration", body))
    });
    page.await
}

pub(super) async fn submit(
    State(app): State<App>,
    Administrator(admin): Administrator,
    Form(fields): Form<Fields>,
) -> Reply {
    let shown = app.work(move |app| act(app, &admin, &fields)).await?;
    Ok(shown.map_or_else(|| Redirect::to("/admin").into_response(), IntoResponse::into_response))
}

/// Returns a page if there is a secret to show.
fn act(app: &App, admin: &User, fields: &Fields) -> Result<Option<Page>> {
    let (hub, id) = (&app.hub, || fields.required::<i64>("id"));
    let invitation = |user| {
        Ok(Some(secret(
            admin,
            "Invitation",
            "Send this link. It works once, within a week.",
            &app.options.link(&hub.invite(user)?),
        )))
    };
    let token = |token: String| {
        Ok(Some(secret(admin, "The unit's token", "Put this in the unit's settings as hub.token.", &token)))
    };
    match fields.text("action") {
        "invite" => {
            let is_admin = fields.text("role") == "administrator";
            let user = hub.grant(
                fields.text("name"),
                Some(fields.text("farm")).filter(|farm| !is_admin || !farm.is_empty()),
                is_admin,
            )?;
            // Someone who already signs in just gains the farm.
            if !hub.users()?.iter().any(|known| known.id == user && known.has_password) {
                return invitation(user);
            }
        }
        "reset" | "remove" if id()? == admin.id => return Err(bad("another administrator has to do that")),
        "reset" => return invitation(id()?),
        "remove" => drop(hub.execute("DELETE FROM users WHERE id = ?", [id()?])?),
        "enrol" => return token(hub.add_unit(fields.text("farm"), fields.text("block"), fields.text("name"))?.1),
        "renew" => return token(hub.renew_token(id()?)?),
        "revoke" => hub.revoke_token(id()?)?,
        "move" => {
            let unit = hub.unit_for(admin, id()?)?;
            hub.execute(
                "UPDATE units SET block = ? WHERE id = ?",
                params![crate::checked_name("block", fields.text("block"))?, unit.id],
            )?;
            hub.note(&unit, growth::Note::Moved { date: hub.replica(unit.id)?.profile()?.today() })?;
        }
        "alerts" => {
            let (email, webhook) = (fields.text("email"), fields.text("webhook"));
            if !email.is_empty() && email.parse::<lettre::Address>().is_err() {
                return Err(bad(format!("{email:?} is not an e-mail address")));
            } else if !webhook.is_empty()
                && !webhook.parse::<url::Url>().is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
            {
                return Err(bad("a webhook must be an http or https address"));
            }
            hub.execute("UPDATE farms SET email = ?, webhook = ? WHERE id = ?", params![email, webhook, id()?])?;
        }
        _ => return Err(not_found()),
    }
    Ok(None)
}
