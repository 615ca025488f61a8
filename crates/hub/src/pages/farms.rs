//! Adding and renaming farms and blocks, and where each farm's warnings go.

use super::forms::{Fields, action, done, field, hidden, or_again, unknown_action};
use super::layout::{Page, administration, moment};
use super::lists::{Paging, mentions, search_form};
use crate::app::App;
use crate::auth::{Administrator, FarmVisit};
use crate::channels::Channel;
use crate::error::{Error, Result, bad};
use crate::hub::Hub;
use crate::places::Farm;
use crate::user::User;
use axum::Form;
use axum::extract::{Query, State};
use axum::response::Response;
use maud::{Markup, html};

fn address(farm: &Farm) -> String {
    format!("/admin/farms/{}", farm.id)
}

pub(crate) async fn list(
    State(app): State<App>,
    Administrator(admin): Administrator,
    Query(query): Query<Fields>,
) -> Result<Page> {
    app.work(move |app| draw_list(&app.hub, &admin, &query, html! {})).await
}

fn draw_list(hub: &Hub, admin: &User, typed: &Fields, refusal: Markup) -> Result<Page> {
    let failing = hub.farms_not_warned()?;
    let mut farms = hub.farms_for(admin)?;
    farms.retain(|farm| mentions(&farm.name, typed.text("search")));
    farms.sort_by_key(|farm| !failing.contains(&farm.id));
    let row = |farm: &Farm| {
        html! {
            a href=(address(farm)) { (farm.name) }
            @if failing.contains(&farm.id) { span.trouble { "Warnings cannot be sent" } }
        }
    };
    let body = html! {
        (refusal)
        section.card { (action("add", "Add farm", field("New farm's name", "name", "text", typed.text("name")))) }
        section.card { (search_form(typed, "Farm")) (Paging::of(typed)?.list(&farms, row)) }
    };
    Ok(administration(admin, "Farms", body))
}

pub(crate) async fn add(
    State(app): State<App>,
    Administrator(admin): Administrator,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    let answer = app.work(move |app| {
        let farm = app.hub.add_farm_as(&admin, fields.text("name"));
        let outcome = farm.map(|farm| done(&address(&farm), format!("{} is added.", farm.name)));
        or_again(outcome, |refusal| draw_list(&app.hub, &admin, &fields, refusal))
    });
    answer.await
}

pub(crate) async fn show(State(app): State<App>, _: Administrator, FarmVisit(admin, farm): FarmVisit) -> Result<Page> {
    app.work(move |app| draw(&app.hub, &admin, &farm, &Fields::default(), html! {})).await
}

fn draw(hub: &Hub, admin: &User, farm: &Farm, typed: &Fields, refusal: Markup) -> Result<Page> {
    let address_field = |channel: Channel, kind: &str| -> Result<Markup> {
        let saved = hub.alert_address(farm.id, channel)?;
        Ok(field(channel.label(), channel.name(), kind, typed.0.get(channel.name()).unwrap_or(&saved)))
    };
    let body = html! {
        (refusal)
        section.card {
            h2 { "Where warnings go" }
            (action("alerts", "Save", html! {
                (address_field(Channel::Email, "email")?) (address_field(Channel::Webhook, "url")?)
            }))
            @for channel in Channel::ALL {
                @if let Some(failure) = hub.last_failure(farm.id, channel)? {
                    p.(if failure.standing { "warning" } else { "muted" }) {
                        (channel.label()) " last failed on " (moment(failure.at)) ": " (failure.cause) "."
                        @if !failure.standing { " It has worked since." }
                    }
                }
            }
            (action("test", "Send a test", html! {}))
        }
        section.card {
            h2 { "Names" }
            (action("rename", "Rename farm", field("Farm", "name", "text", &farm.name)))
            @for block in hub.blocks_of(farm.id)? {
                (action("rename-block", "Rename block", html! {
                    (hidden("id", block.id)) (field("Block", "name", "text", &block.name))
                }))
            }
        }
    };
    Ok(administration(admin, &farm.name, body))
}

pub(crate) async fn submit(
    State(app): State<App>,
    _: Administrator,
    FarmVisit(admin, farm): FarmVisit,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    let answer = app.work(move |app| {
        or_again(act(app, &admin, &farm, &fields), |refusal| draw(&app.hub, &admin, &farm, &fields, refusal))
    });
    answer.await
}

fn act(app: &App, admin: &User, farm: &Farm, fields: &Fields) -> Result<Response> {
    let hub = &app.hub;
    let name = fields.text("name");
    let message = match fields.text("action") {
        "rename" => {
            hub.rename_farm(admin, farm, name)?;
            format!("{} is now named {name}.", farm.name)
        }
        "rename-block" => {
            let block = hub.block_for(admin, fields.required("id")?)?;
            if block.farm_id != farm.id {
                return Err(Error::NotFound);
            }
            hub.rename_block(admin, &block, name)?;
            format!("{} is now named {name}.", block.name)
        }
        "alerts" => {
            let save = |channel: Channel| hub.set_alert_address(admin, farm, channel, fields.text(channel.name()));
            hub.transaction(|| Channel::ALL.into_iter().try_for_each(save))?;
            "Saved where warnings go. Send a test to be sure of it.".to_owned()
        }
        "test" => send_tests(app, farm)?,
        _ => return Err(unknown_action()),
    };
    Ok(done(&address(farm), message))
}

fn send_tests(app: &App, farm: &Farm) -> Result<String> {
    let mut outcomes = Vec::new();
    let mut all_went = true;
    for channel in Channel::ALL {
        if app.hub.alert_address(farm.id, channel)?.is_empty() {
            continue;
        }
        let went = app.send_test(farm, channel)?;
        outcomes.push(format!("{}: the test {}.", channel.label(), if went { "was sent" } else { "failed" }));
        all_went &= went;
    }
    if outcomes.is_empty() {
        return Err(bad("save an e-mail address or a webhook first"));
    }
    if all_went { Ok(outcomes.join(" ")) } else { Err(bad(outcomes.join(" ").trim_end_matches('.'))) }
}
