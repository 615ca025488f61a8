//! Finding units, and enrolling one.

use super::forms::{Fields, action, ask_first, done, farm_choice, field, or_again, unknown_action};
use super::layout::{Page, moment, signed_in};
use super::lists::{Paging, mentions};
use super::token::Card;
use crate::app::App;
use crate::auth::Technician;
use crate::error::{Result, bad};
use crate::hub::Hub;
use crate::places::Farm;
use crate::units::Unit;
use crate::user::User;
use axum::Form;
use axum::extract::{Query, State};
use axum::response::Response;
use maud::{Markup, html};
use report::Concern;

#[derive(Clone, Copy, PartialEq)]
enum Condition {
    Reporting,
    Silent,
    New,
    Full,
    Unconfirmed,
    Revoked,
    Moved,
}

impl Condition {
    const ALL: [Self; 7] =
        [Self::Reporting, Self::Silent, Self::New, Self::Full, Self::Unconfirmed, Self::Revoked, Self::Moved];

    fn of(unit: &Unit) -> Self {
        match unit {
            Unit { moved_on: Some(_), .. } => Self::Moved,
            Unit { revoked: true, .. } => Self::Revoked,
            Unit { unconfirmed: true, .. } => Self::Unconfirmed,
            Unit { full: true, .. } => Self::Full,
            Unit { heard_at: None, .. } => Self::New,
            _ if unit.summary.warnings.iter().any(|warning| warning.kind == Concern::Silent) => Self::Silent,
            _ => Self::Reporting,
        }
    }

    /// Its name in a query, and its name for people.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Reporting => ("reporting", "Reporting"),
            Self::Silent => ("silent", "Silent"),
            Self::New => ("new", "Never heard from"),
            Self::Full => ("full", "Quota reached"),
            Self::Unconfirmed => ("unconfirmed", "Awaits confirmation"),
            Self::Revoked => ("revoked", "Revoked"),
            Self::Moved => ("moved", "Moved away"),
        }
    }

    fn is_trouble(self) -> bool {
        matches!(self, Self::Silent | Self::Full | Self::Unconfirmed)
    }
}

fn is_found(unit: &Unit, query: &Fields) -> bool {
    let farm = query.text("farm");
    let name = query.text("name");
    let state = query.text("state");
    (farm.is_empty() || unit.farm == farm)
        && mentions(&unit.block, query.text("block"))
        && (mentions(&unit.name, name) || name.parse() == Ok(unit.id))
        && (state.is_empty() || Condition::of(unit).names().0 == state)
}

pub(crate) async fn list(
    State(app): State<App>,
    Technician(user): Technician,
    Query(query): Query<Fields>,
) -> Result<Page> {
    app.work(move |app| draw(&app.hub, &user, &query, &Fields::default(), html! {})).await
}

fn draw(hub: &Hub, user: &User, query: &Fields, typed: &Fields, refusal: Markup) -> Result<Page> {
    let farms = hub.farms_for(user)?;
    let mut units = hub.bare_units_for(user)?;
    let any_unconfirmed = units.iter().any(|unit| unit.unconfirmed);
    let is_open = units.is_empty() || typed.text("action") == "enrol";
    units.retain(|unit| is_found(unit, query));
    let body = html! {
        h1 { "Units" }
        (refusal)
        @if any_unconfirmed && user.is_administrator() {
            section.card {
                h2 { "Which units remain?" }
                p { "These are as they were in the backup. Revoke, renew and move again those that you have since." }
                (action("confirm", "Confirm the rest", html! {}))
            }
        }
        details.card open[is_open] { summary { strong { "Enrol a unit" } } (enrol_form(user, &farms, typed)) }
        section.card { (filters(&farms, query)) (Paging::of(query)?.list(&units, row)) }
    };
    Ok(signed_in(user, None, "Units", body))
}

fn enrol_form(user: &User, farms: &[Farm], typed: &Fields) -> Markup {
    html! {
        (action("enrol", "Enrol", html! {
            (farm_choice(farms, typed.text("farm"), "Choose"))
            (field("Block", "block", "text", typed.text("block")))
            (field("Unit's name", "name", "text", typed.text("name")))
            (Card::fields(typed))
        }))
        @if user.is_administrator() { p.muted { "For a new farm, first " a href="/admin/farms" { "add it" } "." } }
    }
}

fn filters(farms: &[Farm], query: &Fields) -> Markup {
    html! {
        form.row.filters role="search" {
            (farm_choice(farms, query.text("farm"), "Any"))
            (field("Block", "block", "search", query.text("block")))
            (field("Name or number", "name", "search", query.text("name")))
            label { "State" select name="state" {
                option value="" { "Any" }
                @for (key, label) in Condition::ALL.map(Condition::names) {
                    option value=(key) selected[key == query.text("state")] { (label) }
                }
            } }
            button { "Search" }
        }
    }
}

fn row(unit: &Unit) -> Markup {
    let condition = Condition::of(unit);
    html! {
        div {
            a href={"/units/" (unit.id) "/manage"} { (unit.name) }
            small {
                (unit.title()) " · number " (unit.id)
                @if let Some(at) = unit.heard_at.filter(|_| unit.is_active()) { " · heard " (moment(at)) }
            }
        }
        span.(if condition.is_trouble() { "trouble" } else { "muted" }) { (condition.names().1) }
    }
}

pub(crate) async fn submit(
    State(app): State<App>,
    Technician(user): Technician,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    let answer = app.work(move |app| {
        or_again(act(app, &user, &fields), |refusal| draw(&app.hub, &user, &Fields::default(), &fields, refusal))
    });
    answer.await
}

fn act(app: &App, user: &User, fields: &Fields) -> Result<Response> {
    match fields.text("action") {
        "enrol" => enrol(app, user, fields),
        "confirm" if user.is_administrator() && fields.confirmed() => {
            Ok(done("/units", format!("Units confirmed: {}.", app.hub.confirm_units_as(user)?)))
        }
        "confirm" if user.is_administrator() => {
            let consequence = "Every token that the backup holds will work again, each unit will upload to the farm \
                               listed here, and warnings will go to the addresses that the backup holds.";
            Ok(ask_first(user, fields, "Confirm these units?", consequence, "Confirm"))
        }
        _ => Err(unknown_action()),
    }
}

fn enrol(app: &App, user: &User, fields: &Fields) -> Result<Response> {
    if fields.text("farm").is_empty() {
        return Err(bad("choose the unit's farm"));
    }
    let farm = app.hub.farm_named(user, fields.text("farm"))?;
    let card = Card::read(fields)?;
    let (id, token) = app.hub.enrol(user, &farm, fields.text("block"), fields.text("name"))?;
    app.hub.joined(id)?;
    let unit = app.hub.unit(id)?;
    let title = format!("{} is enrolled in {}", unit.name, unit.title());
    Ok(card.page(&app.options, user, &title, &unit.name, &token))
}
