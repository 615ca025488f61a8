//! Inviting people, and changing what they may do and see.

use super::forms::{Fields, action, ask_first, done, farm_choice, field, or_again, row_action, unknown_action};
use super::keys;
use super::layout::{Page, administration, secret};
use super::lists::{Paging, mentions, search_form};
use crate::app::App;
use crate::auth::Administrator;
use crate::error::{Result, bad};
use crate::hub::Hub;
use crate::ids::{FarmId, UserId};
use crate::people::Person;
use crate::user::{Role, User};
use axum::Form;
use axum::extract::{Path, Query, State};
use axum::response::Response;
use maud::{Markup, html};
use std::collections::HashMap;

const ROLES: &str = "A grower reads and enters, on their farms. A technician also enrols, moves and sets up units there. \
                     An administrator does everything, on every farm.";

fn address(person: &Person) -> String {
    format!("/admin/people/{}", person.id)
}

fn role_choice(chosen: &str) -> Markup {
    html! {
        label { "Role" select name="role" {
            @for role in Role::ALL { option selected[role.name() == chosen] { (role.name()) } }
        } }
    }
}

pub(crate) async fn list(
    State(app): State<App>,
    Administrator(admin): Administrator,
    Query(query): Query<Fields>,
) -> Result<Page> {
    app.work(move |app| draw_list(&app.hub, &admin, &query, html! {})).await
}

fn draw_list(hub: &Hub, admin: &User, typed: &Fields, refusal: Markup) -> Result<Page> {
    let farms = hub.farms_for(admin)?;
    let farm_names: HashMap<FarmId, &str> = farms.iter().map(|farm| (farm.id, farm.name.as_str())).collect();
    let search = typed.text("search");
    let mut people: Vec<_> = hub.people()?.into_iter().map(|person| (access(&person, &farm_names), person)).collect();
    people.retain(|(access, person)| mentions(&person.name, search) || mentions(access, search));
    people.sort_by_key(|(_, person)| !person.unconfirmed);
    let row = |(access, person): &(String, Person)| {
        html! {
            div { a href=(address(person)) { (person.name) } small { (access) } }
            @if person.unconfirmed {
                span.trouble { "Awaits confirmation" }
            } @else if !person.has_password {
                span.muted { "Invited" }
            }
        }
    };
    let body = html! {
        (refusal)
        section.card {
            h2 { "Invite someone" }
            (action("invite", "Invite", html! {
                (field("Name or e-mail", "name", "text", typed.text("name")))
                (farm_choice(&farms, typed.text("farm"), "Choose"))
                (role_choice(typed.text("role")))
            }))
            p.muted { (ROLES) }
        }
        section.card { (search_form(typed, "Name, role or farm")) (Paging::of(typed)?.list(&people, row)) }
    };
    Ok(administration(admin, "People", body))
}

/// Their role and farms, in words.
fn access(person: &Person, farm_names: &HashMap<FarmId, &str>) -> String {
    let farms: Vec<&str> = person.farms.iter().filter_map(|farm| farm_names.get(farm).copied()).collect();
    match person.role {
        Role::Administrator => "administrator".into(),
        role if farms.is_empty() => format!("{}, with no farm", role.name()),
        role => format!("{} at {}", role.name(), farms.join(", ")),
    }
}

pub(crate) async fn invite(
    State(app): State<App>,
    Administrator(admin): Administrator,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    app.work(move |app| or_again(add(app, &admin, &fields), |refusal| draw_list(&app.hub, &admin, &fields, refusal)))
        .await
}

fn add(app: &App, admin: &User, fields: &Fields) -> Result<Response> {
    let role = fields.optional("role")?.unwrap_or(Role::Grower);
    let farm = match fields.text("farm") {
        "" if role == Role::Administrator => None,
        "" => return Err(bad(format!("choose the {}'s farm", role.name()))),
        name => Some(app.hub.farm_named(admin, name)?),
    };
    let person = app.hub.grant_as(admin, fields.text("name"), farm.as_ref(), role)?;
    if person.has_password {
        return Ok(done(&address(&person), format!("{} already signs in, and now has this access.", person.name)));
    }
    invitation(app, admin, &person)
}

fn invitation(app: &App, admin: &User, person: &Person) -> Result<Response> {
    let link = app.options.link(&app.hub.invite_as(admin, person.id)?);
    let explanation = format!("Send this link to {}. It works once, within a week.", person.name);
    let back = html! { a href="/admin" { "All people" } };
    Ok(secret(admin, &format!("{} is invited", person.name), &explanation, &link, back))
}

pub(crate) async fn show(
    State(app): State<App>,
    Administrator(admin): Administrator,
    Path(id): Path<UserId>,
) -> Result<Page> {
    app.work(move |app| draw(&app.hub, &admin, &app.hub.person(id)?, html! {})).await
}

fn draw(hub: &Hub, admin: &User, person: &Person, refusal: Markup) -> Result<Page> {
    let (own, others): (Vec<_>, Vec<_>) =
        hub.farms_for(admin)?.into_iter().partition(|farm| person.farms.contains(&farm.id));
    let keys = hub.keys(person.id)?;
    let body = html! {
        (refusal)
        @if person.unconfirmed {
            section.card {
                h2 { "Do they remain?" }
                p {
                    "They came back with a backup, and cannot sign in. If they should remain, see that their role and "
                    "farms below are still right, and send them a new invitation. If not, remove them."
                }
                (action("reset", "Confirm and invite", html! {}))
            }
        }
        section.card {
            h2 { "Role" }
            (action("role", "Save role", role_choice(person.role.name())))
            p.muted { (ROLES) }
        }
        @if person.role != Role::Administrator {
            section.card {
                h2 { "Farms" }
                ul.items { @for farm in &own { li { span { (farm.name) } (row_action("take", "Take away", farm.id)) } } }
                @if !others.is_empty() { (action("give", "Give access", farm_choice(&others, "", "Choose"))) }
            }
        }
        @if !keys.is_empty() { section.card { h2 { "API keys" } (keys::list(&keys)) } }
        @if person.id != admin.id {
            section.card {
                h2 { "Access" }
                nav {
                    @if !person.unconfirmed { (action("reset", "Reset access", html! {})) }
                    (action("remove", "Remove", html! {}))
                }
            }
        }
    };
    Ok(administration(admin, &person.name, body))
}

pub(crate) async fn submit(
    State(app): State<App>,
    Administrator(admin): Administrator,
    Path(id): Path<UserId>,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    let answer = app.work(move |app| {
        let person = app.hub.person(id)?;
        or_again(act(app, &admin, &person, &fields), |refusal| draw(&app.hub, &admin, &person, refusal))
    });
    answer.await
}

fn act(app: &App, admin: &User, person: &Person, fields: &Fields) -> Result<Response> {
    let hub = &app.hub;
    let name = &person.name;
    match fields.text("action") {
        // So a hub always keeps an administrator.
        "role" | "reset" | "remove" if person.id == admin.id => Err(bad("another administrator has to do that")),
        "role" => {
            let role: Role = fields.required("role")?;
            hub.set_role(admin, person, role)?;
            Ok(done(&address(person), format!("The role of {name} is now {}.", role.name())))
        }
        "give" => {
            let farm = hub.farm_named(admin, fields.text("farm"))?;
            hub.give_farm(admin, person, &farm)?;
            Ok(done(&address(person), format!("{name} now sees {}.", farm.name)))
        }
        "take" => {
            let farm = hub.farm_for(admin, fields.required("id")?)?;
            if !fields.confirmed() {
                let consequence = format!("{name} and their API keys will no longer see {}.", farm.name);
                return Ok(ask_first(admin, fields, &format!("Take {} away?", farm.name), &consequence, "Take away"));
            }
            hub.take_farm(admin, person, &farm)?;
            Ok(done(&address(person), format!("{name} no longer sees {}.", farm.name)))
        }
        "withdraw" => keys::withdraw(hub, admin, person.id, fields, &address(person)),
        "reset" if person.unconfirmed || fields.confirmed() => invitation(app, admin, person),
        "reset" => {
            let consequence = format!("{} You get a new invitation to send them.", what_stops(hub, person)?);
            Ok(ask_first(admin, fields, &format!("Reset the access of {name}?"), &consequence, "Reset access"))
        }
        "remove" if fields.confirmed() => {
            hub.remove_person(admin, person)?;
            Ok(done("/admin", format!("{name} is removed.")))
        }
        "remove" => {
            let consequence = format!(
                "{} What they entered stays, and so does any farm's address for warnings.",
                what_stops(hub, person)?
            );
            Ok(ask_first(admin, fields, &format!("Remove {name}?"), &consequence, "Remove"))
        }
        _ => Err(unknown_action()),
    }
}

fn what_stops(hub: &Hub, person: &Person) -> Result<String> {
    let keys: Vec<String> = hub.keys(person.id)?.into_iter().map(|key| key.name).collect();
    let keys = if keys.is_empty() { String::new() } else { format!(" So will their API keys: {}.", keys.join(", ")) };
    Ok(format!(
        "{} will be signed out everywhere, and their password or invitation will stop working.{keys}",
        person.name
    ))
}
