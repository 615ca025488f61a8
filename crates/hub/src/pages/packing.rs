//! Where a farm sets its size classes and the weight of a bin.

use super::farm::tabs;
use super::forms::{Fields, done, field, hidden, or_again};
use super::layout::{Page, signed_in};
use super::quantities::Quantity;
use crate::app::App;
use crate::auth::FarmVisit;
use crate::blocks::{Classes, MOST_CLASSES, Packing};
use crate::error::{Result, bad};
use crate::hub::Hub;
use crate::places::Farm;
use crate::user::User;
use axum::Form;
use axum::extract::State;
use axum::response::Response;
use maud::{Markup, html};
use measure::Mm;

const CHOICES: [(&str, &str); 4] =
    [("", "As the units are set"), ("bands", "5 mm bands"), ("counts", "US box counts"), ("own", "My own, below")];
const LEAST_ROWS: usize = 6;
const SPARE_ROWS: usize = 2;

fn own_rows(packing: &Packing) -> &[(String, Mm)] {
    if let Some(Classes::Own(rows)) = &packing.classes { rows } else { &[] }
}

pub(crate) async fn show(State(app): State<App>, FarmVisit(user, farm): FarmVisit) -> Result<Page> {
    let page = app.work(move |app| {
        let set_on_card = app.hub.units_of(farm.id)?.first().map(|unit| unit.summary.units);
        let units = user.units.or(set_on_card).unwrap_or_default();
        let packing = app.hub.packing(farm.id)?;
        let choice = match packing.classes {
            None => "",
            Some(Classes::Bands) => "bands",
            Some(Classes::BoxCounts) => "counts",
            Some(Classes::Own(_)) => "own",
        };
        let mut fields = Fields::default();
        let mut fill = |name: &str, text: &str| fields.0.insert(name.into(), text.into());
        fill("typed_in", Quantity::name_of(units));
        fill("classes", choice);
        fill("bin", &Quantity::weight(units).shown(Some(packing.grading().bin_kg())));
        for (row, (name, least)) in own_rows(&packing).iter().enumerate() {
            fill(&format!("name_{row}"), name);
            fill(&format!("size_{row}"), &Quantity::length(units).shown(Some(least.0)));
        }
        Ok(page(&user, &farm, &fields, html! {}))
    });
    page.await
}

fn page(user: &User, farm: &Farm, fields: &Fields, refusal: Markup) -> Page {
    let units = Quantity::typed_in(fields);
    let filled =
        (0..MOST_CLASSES).rfind(|row| !fields.text(&format!("name_{row}")).is_empty()).map_or(0, |row| row + 1);
    let typed = |label: &str, name: &str, kind: &str| field(label, name, kind, fields.raw(name));
    let body = html! {
        (tabs(farm))
        h1 { (farm.name) }
        (refusal)
        form.card method="post" {
            h2 { "Classes and bins" }
            (hidden("typed_in", Quantity::name_of(units)))
            div.pair {
                label { "Size classes" select name="classes" {
                    @for (value, name) in CHOICES { option value=(value) selected[fields.text("classes") == value] { (name) } }
                } }
                (typed(&format!("Fruit in a bin, {}", Quantity::weight(units).unit), "bin", "number"))
            }
            p.muted { "Your own classes, each with the least diameter that it takes. Saving adds more rows." }
            @for row in 0..(filled + SPARE_ROWS).clamp(LEAST_ROWS, MOST_CLASSES) {
                div.pair {
                    (typed(&format!("Class {}", row + 1), &format!("name_{row}"), "text"))
                    (typed(&format!("From, {}", Quantity::length(units).unit), &format!("size_{row}"), "number"))
                }
            }
            p { button { "Save" } }
        }
    };
    signed_in(user, None, &farm.name, body)
}

pub(crate) async fn submit(
    State(app): State<App>,
    FarmVisit(user, farm): FarmVisit,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    let answer = app.work(move |app| {
        or_again(save(&app.hub, &user, &farm, &fields), |refusal| Ok(page(&user, &farm, &fields, refusal)))
    });
    answer.await
}

fn save(hub: &Hub, user: &User, farm: &Farm, fields: &Fields) -> Result<Response> {
    let before = hub.packing(farm.id)?;
    let rows = typed_rows(fields, own_rows(&before))?;
    let classes = match fields.text("classes") {
        // Somebody who types classes means to use them, whether or not they also chose so.
        _ if !rows.is_empty() && rows != own_rows(&before) => Some(Classes::Own(rows)),
        "own" => Some(Classes::Own(rows)),
        "bands" => Some(Classes::Bands),
        "counts" => Some(Classes::BoxCounts),
        "" => None,
        _ => return Err(bad("that is not one of the choices of size classes")),
    };
    let bin_kg = Quantity::weight(Quantity::typed_in(fields)).read(fields, "bin", Some(before.grading().bin_kg()))?;
    hub.set_packing(farm.id, &Packing { classes, bin_kg })?;
    hub.record(user, Some(farm.id), "Set the size classes and the weight of a bin")?;
    Ok(done(
        &format!("/farms/{}/packing", farm.id),
        "Saved the classes and bins. Every report of the farm now uses them.",
    ))
}

fn typed_rows(fields: &Fields, before: &[(String, Mm)]) -> Result<Vec<(String, Mm)>> {
    let length = Quantity::length(Quantity::typed_in(fields));
    let mut rows = Vec::new();
    for row in 0..MOST_CLASSES {
        let least = length.read(fields, &format!("size_{row}"), before.get(row).map(|(_, least)| least.0))?;
        match (fields.text(&format!("name_{row}")), least) {
            ("", None) => {}
            ("", Some(_)) | (_, None) => return Err(bad(format!("class {} needs both a name and a size", row + 1))),
            (name, Some(least)) => rows.push((name.to_owned(), Mm(least))),
        }
    }
    Ok(rows)
}
