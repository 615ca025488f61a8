//! A person's API keys.

use super::forms::{Fields, action, ask_first, done, field, or_again, row_action, unknown_action};
use super::layout::{Page, moment, secret, signed_in};
use crate::app::App;
use crate::error::Result;
use crate::hub::Hub;
use crate::ids::UserId;
use crate::passes::Key;
use crate::user::User;
use axum::Form;
use axum::extract::State;
use axum::response::Response;
use maud::{Markup, html};

pub(crate) async fn show(State(app): State<App>, user: User) -> Result<Page> {
    app.work(move |app| draw(&app.hub, &user, html! {})).await
}

fn draw(hub: &Hub, user: &User, refusal: Markup) -> Result<Page> {
    let body = html! {
        h1 { "API keys" }
        (refusal)
        section.card {
            p { "With a key, a program can read what you can read. It changes nothing." }
            (action("make", "Make a key", field("What it is for", "name", "text", "")))
            (list(&hub.keys(user.id)?))
        }
    };
    Ok(signed_in(user, None, "API keys", body))
}

pub(super) fn list(keys: &[Key]) -> Markup {
    html! {
        ul.items { @for key in keys {
            li {
                div { (key.name) small { "Made " (moment(key.made_at)) } }
                (row_action("withdraw", "Withdraw", key.id))
            }
        } }
    }
}

pub(crate) async fn submit(State(app): State<App>, user: User, Form(fields): Form<Fields>) -> Result<Response> {
    app.work(move |app| or_again(act(&app.hub, &user, &fields), |refusal| draw(&app.hub, &user, refusal))).await
}

fn act(hub: &Hub, user: &User, fields: &Fields) -> Result<Response> {
    match fields.text("action") {
        "make" => {
            let token = hub.make_key(user, fields.text("name"))?;
            let explanation = "The key is made. A program sends it as a bearer token.";
            Ok(secret(user, fields.text("name"), explanation, &token, html! { a href="/keys" { "All your keys" } }))
        }
        "withdraw" => withdraw(hub, user, user.id, fields, "/keys"),
        _ => Err(unknown_action()),
    }
}

/// Withdraws the key of `owner` that the form names, and goes `back`.
pub(super) fn withdraw(hub: &Hub, by: &User, owner: UserId, fields: &Fields, back: &str) -> Result<Response> {
    let key = hub.key(owner, fields.required("id")?)?;
    if !fields.confirmed() {
        let consequence = "Programs that use this key will stop working. Other keys go on.";
        return Ok(ask_first(by, fields, &format!("Withdraw the key {}?", key.name), consequence, "Withdraw"));
    }
    hub.withdraw_key(by, &hub.person(owner)?.name, &key)?;
    Ok(done(back, format!("The key {} is withdrawn.", key.name)))
}
