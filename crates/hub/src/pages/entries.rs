//! Where a grower enters plans, caliper readings, thinnings, picks and moves.

use super::forms::{Fields, action, field, row_action};
use super::layout::{Page, signed_in};
use super::reports;
use crate::app::App;
use crate::auth::Visit;
use crate::error::{Error, Result, bad};
use crate::hub::Hub;
use crate::units::Unit;
use axum::Form;
use axum::extract::{Query, State};
use axum::response::Redirect;
use growth::{Note, Spot};
use maud::html;
use measure::{Day, FruitId, Mm};
use report::{Ruler, long_date};
use store::StoredNote;

/// A reading further than this from the photo that names its fruit may be of another season's.
const READING_DAYS: i32 = 30;

pub(crate) async fn show(
    State(app): State<App>,
    Visit(user, unit): Visit,
    Query(query): Query<Fields>,
) -> Result<Page> {
    let page = app.work(move |app| {
        let (report, store) = (app.hub.unit_report(&unit, reports::asked(&user, &query)?)?, app.hub.replica(&unit)?);
        let (block, ruler, today) = (
            store.calendar()?.plan_on(Day::of(report.date)).block,
            Ruler::of(report.summary.units),
            report.date.to_string(),
        );
        let date = |date: Option<jiff::civil::Date>| date.map(|date| date.to_string()).unwrap_or_default();
        let in_units = html! { input type="hidden" name="per_unit" value=(ruler.per_unit); };
        let fates = report.fruit.iter().map(|fruit| (fruit.number, fruit.status)).collect();
        let body = html! {
            h1 { (report.title) }
            section.card {
                h2 { "This season's plan" }
                (action("plan", "Save plan", html! {
                    (in_units)
                    (field(&format!("Target size, {}", ruler.unit), "target", "number",
                        &block.target_mm.map(|mm| ruler.number(mm.0)).unwrap_or_default()))
                    (field("Full bloom", "bloom", "date", &date(block.bloom)))
                    (field("Harvest", "harvest", "date", &date(block.harvest)))
                }))
            }
            @if let Some(photo) = &report.photo {
                section.card {
                    h2 { "Caliper reading" }
                    p {
                        "Measure five or more of the numbered fruit across their widest part, near and far ones alike."
                    }
                    (report::chart::outlined(photo, Some(reports::picture_address(&unit, &photo.picture)), &fates,
                        900.0))
                    (action("caliper", "Save reading", html! {
                        (in_units)
                        input type="hidden" name="photo" value=(photo.digest);
                        (field("Fruit number", "fruit", "number", ""))
                        (field(&format!("Diameter, {}", ruler.unit), "diameter", "number", ""))
                        (field("Measured on", "date", "date", &today))
                    }))
                }
            }
            section.card {
                h2 { "Work in the block" }
                (action("work", "Save work", html! {
                    label {
                        "What" select name="work" {
                            option value="thinning" { "Thinned" } option value="pick" { "Picked" }
                            option value="moved" { "Moved this unit to another tree" }
                        }
                    }
                    (field("On", "date", "date", &today))
                }))
            }
            section.card {
                h2 { "Entered so far" }
                table {
                    @for stored in store.notes()?.iter().rev().take(200) {
                        tr {
                            td { (describe(&stored.note, ruler)) }
                            td { (row_action("withdraw", "Withdraw", &stored.id)) }
                        }
                    }
                }
            }
        };
        Ok(signed_in(&user, Some(&unit), &report.title, body))
    });
    page.await
}

pub(super) fn describe(note: &Note, ruler: Ruler) -> String {
    match note {
        Note::Caliper { date, diameter_mm, .. } => {
            format!("Caliper reading of {} on {}", ruler.length(diameter_mm.0), long_date(*date))
        }
        Note::Scale { mm_per_px, .. } => format!("Scale of {mm_per_px:.3} mm a pixel"),
        Note::Thinning { date } => format!("Thinned on {}", long_date(*date)),
        Note::Pick { date } => format!("Picked on {}", long_date(*date)),
        Note::Moved { date } => format!("Moved to another tree on {}", long_date(*date)),
        Note::Plan { target_mm, bloom, harvest, .. } => {
            let parts = [
                target_mm.map(|mm| format!("target {}", ruler.length(mm.0))),
                bloom.map(|day| format!("bloom {}", long_date(day))),
                harvest.map(|day| format!("harvest {}", long_date(day))),
            ];
            format!("Plan: {}", parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
        }
        Note::Irrigation { date, .. } => format!("Irrigated on {}", long_date(*date)),
        Note::Spray { date, .. } => format!("Sprayed on {}", long_date(*date)),
        Note::Correction { .. } => "A correction".into(),
        Note::Withdrawn { .. } => "An entry withdrawn".into(),
    }
}

pub(crate) async fn submit(
    State(app): State<App>,
    Visit(_, unit): Visit,
    Form(fields): Form<Fields>,
) -> Result<Redirect> {
    let back = Redirect::to(&format!("/units/{}/entries", unit.id));
    app.work(move |app| enter(&app.hub, &unit, &fields)).await?;
    Ok(back)
}

fn enter(hub: &Hub, unit: &Unit, fields: &Fields) -> Result<()> {
    let (store, per_unit) = (hub.replica(unit)?, fields.optional::<f32>("per_unit")?.unwrap_or(1.0));
    let note = match (fields.text("action"), fields.text("work")) {
        ("plan", _) => {
            let (bloom, harvest) = (fields.optional("bloom")?, fields.optional("harvest")?);
            let target_mm = fields.optional::<f32>("target")?.map(|size| size * per_unit);
            Note::Plan {
                ball_mm: None,
                distance_m: None,
                date: harvest.or(bloom).unwrap_or(store.profile()?.today()),
                target_mm: target_mm.map(Mm),
                bloom,
                harvest,
            }
        }
        ("caliper", _) => {
            let (photo, number, date) = (
                store.photo(fields.text("photo").parse().map_err(|_| Error::NotFound)?)?.ok_or(Error::NotFound)?,
                fields.required::<u32>("fruit")?,
                fields.required("date")?,
            );
            let point = photo
                .tracked()
                .find(|(fruit, _)| *fruit == FruitId(number))
                .ok_or_else(|| bad(format!("the photo shows no fruit {number}")))?
                .1
                .center();
            if (Day::of(date) - photo.time.day()).abs() > READING_DAYS {
                return Err(bad(format!(
                    "the photo is from {}; a reading must be within {READING_DAYS} days of it",
                    long_date(photo.time.zoned().date())
                )));
            }
            Note::Caliper {
                spot: Spot { photo: photo.digest, point },
                date,
                diameter_mm: Mm(fields.required::<f32>("diameter")? * per_unit),
            }
        }
        ("work", "thinning") => Note::Thinning { date: fields.required("date")? },
        ("work", "pick") => Note::Pick { date: fields.required("date")? },
        ("work", "moved") => Note::Moved { date: fields.required("date")? },
        ("withdraw", _) => {
            let mistake = store.notes()?.into_iter().find(|stored| stored.id == fields.text("id"));
            Note::Withdrawn { id: mistake.ok_or(Error::NotFound)?.id }
        }
        _ => return Err(bad("that is not one of this page's forms")),
    };
    let is_for_block = match &note {
        Note::Withdrawn { id } => hub.is_block_entry(unit.block_id, id)?,
        note => note.is_for_block(),
    };
    let stored = StoredNote::new(note);
    if is_for_block { hub.note_for_block(unit.block_id, &stored) } else { hub.note(unit, stored) }
}
