//! Entries about one fruit: caliper readings and corrections.

use super::desk::Desk;
use super::typed::{self, Typed, TypedForm, unit_field};
use super::viewer::{self, Readings, SCRIPT, Viewer};
use crate::error::{Error, Result, bad};
use crate::pages::forms::{Fields, hidden, row_action};
use crate::pages::reports::picture_address;
use growth::measuring::ENOUGH_FRUIT;
use growth::season::Season;
use growth::{Correction, Note};
use jiff::civil::Date;
use maud::{Markup, PreEscaped, html};
use measure::{Day, FruitId};
use report::{Shown, long_date};
use store::{FruitNotes, Photo};

/// Each correction's value in the form, and its label.
const CORRECTIONS: [(&str, &str); 5] = [
    ("not-a-fruit", "Not a fruit"),
    ("not-on-this-tree", "Not on this tree"),
    ("still-hanging", "Still hanging"),
    ("dropped", "Has dropped"),
    ("same-as", "The same fruit as another"),
];

pub(super) fn card(desk: &Desk, typed: &Typed) -> Result<Markup> {
    let Some((photo, season)) = desk.report.photo.as_ref().zip(desk.report.season.as_ref()) else {
        return Ok(html! { section.card {
            h2 { "Measure fruit" }
            (typed.form("caliper").reason())
            (typed.form("correction").reason())
            @match desk.report.photo_awaited {
                Some(date) => p { "Waiting for the photo of " (long_date(date)) ", to choose fruit from." },
                None => p { "There is no photo of fruit to choose from yet." },
            }
        } });
    };
    let visit: Date = desk.query.optional("on")?.unwrap_or(desk.report.date);
    let view =
        desk.store.photo(photo.digest)?.and_then(|photo| photo.links).map(|links| links.view).unwrap_or_default();
    let readings = readings_by_fruit(desk, season)?;
    let viewer = Viewer::new(photo, view.inverse(), season, &readings, Day::of(visit));
    let waiting = viewer.waiting(desk.query.optional("after")?);
    let chosen = desk.query.optional::<FruitId>("fruit")?.or(waiting.first().copied());
    let correction = typed.form("correction");
    let chosen = correction.value("fruit", &chosen.map(|number| number.to_string()).unwrap_or_default());
    let done = viewer.marks.iter().filter(|mark| mark.is_done).count();
    Ok(html! {
        (queries(desk))
        section.card #measure {
            h2 { "Measure fruit" }
            p.muted {
                @if done == 0 { "Measure " (ENOUGH_FRUIT) " or more at their widest. The yellow ones tell most." }
                @else if waiting.is_empty() { (done) " measured, which is enough for this visit." }
                @else { (done) " measured, in green. " (waiting.len()) " more in yellow would help." }
            }
            div.bench {
                div {
                    (viewer.photo(&picture_address(desk.unit, &photo.picture), desk.ruler()))
                    (zoom_bar(desk, photo))
                }
                div {
                    (reading_form(desk, photo, &typed.form("caliper"), &chosen, visit, &waiting))
                    (correction_form(photo, &correction, &chosen, visit))
                }
            }
            script { (PreEscaped(SCRIPT)) }
        }
    })
}

fn readings_by_fruit(desk: &Desk, season: &Season) -> Result<Readings> {
    let mut by_fruit = Readings::new();
    for ((number, day), stored) in FruitNotes::new(&desk.store).readings()? {
        if let (Some(fruit), Note::Caliper { diameter_mm, .. }) = (season.numbered(number), stored.note) {
            by_fruit.entry(fruit.number).or_default().push((day, diameter_mm));
        }
    }
    by_fruit.values_mut().for_each(|readings| readings.sort_by_key(|(day, _)| *day));
    Ok(by_fruit)
}

/// The readings that the model has set aside, each with the ways to settle it.
fn queries(desk: &Desk) -> Markup {
    html! {
        @for reading in &desk.report.set_aside {
            @let again = [("fruit", reading.fruit.to_string()), ("on", reading.date.to_string())];
            div.warning.query {
                p { (desk.report.query(reading)) " Is it a slip, or another fruit's?" }
                a href=(desk.address(&again)) { "Type it again" }
                (row_action("withdraw", "Withdraw it", &reading.entry))
            }
        }
    }
}

fn zoom_bar(desk: &Desk, photo: &Shown) -> Markup {
    html! {
        div.zoom {
            p.muted {
                "Photo of " (long_date(photo.taken.date())) "."
                @if desk.report.photo_awaited.is_some() { " Waiting for a newer one." }
            }
            button.plain #zoom-out type="button" aria-label="Zoom out" { "−" }
            button.plain #zoom-in type="button" aria-label="Zoom in" { "+" }
            button.plain #zoom-all type="button" { "All" }
        }
    }
}

fn reading_form(
    desk: &Desk,
    photo: &Shown,
    form: &TypedForm,
    chosen: &str,
    visit: Date,
    waiting: &[FruitId],
) -> Markup {
    let ruler = desk.ruler();
    let waiting: Vec<String> = waiting.iter().map(FruitId::to_string).collect();
    html! {
        (form.reason())
        form #reading method="post" autocomplete="off" {
            (hidden("action", "caliper"))
            (hidden("photo", photo.digest.to_string()))
            (unit_field(ruler))
            (viewer::closeup())
            (form.field("Fruit number", "fruit", "number", chosen))
            (form.field(&format!("Diameter, {}", ruler.unit), "diameter", "number", ""))
            div.buttons {
                button { "Save reading" }
                button.plain #skip type="button" data-waiting=(waiting.join(" ")) disabled[waiting.is_empty()] { "Skip" }
            }
            p #about aria-live="polite" {}
            div.wide { (form.field("Measured on", "date", "date", &visit.to_string())) }
        }
    }
}

fn correction_form(photo: &Shown, form: &TypedForm, chosen: &str, visit: Date) -> Markup {
    let picked = form.value("correction", "");
    html! {
        details #wrong open[form.was_refused()] {
            summary { "Correct this fruit" }
            (form.reason())
            form #correction method="post" autocomplete="off" {
                (hidden("action", "correction"))
                (hidden("photo", photo.digest.to_string()))
                (hidden("fruit", chosen))
                (hidden("date", visit.to_string()))
                @for (value, label) in CORRECTIONS {
                    label.choice { input type="radio" name="correction" value=(value) checked[value == picked]; (label) }
                }
                div.twin { (form.field("Tap the other, or type its number", "twin", "number", "")) }
                button { "Save correction" }
            }
        }
    }
}

fn photo_of(desk: &Desk, fields: &Fields) -> Result<Photo> {
    desk.store.photo(fields.required("photo")?)?.ok_or(Error::NotFound)
}

fn checked(desk: &Desk, mut notes: FruitNotes, note: Note) -> Result<Note> {
    notes.check(&note, Day::of(desk.store.profile()?.today()))?;
    Ok(note)
}

pub(super) fn reading(desk: &Desk, fields: &Fields) -> Result<Note> {
    let notes = FruitNotes::new(&desk.store);
    let spot = notes.spot_of(fields.required("fruit")?, &photo_of(desk, fields)?)?;
    let diameter = typed::diameter(fields, "diameter", desk.ruler(), None)?;
    let diameter_mm = diameter.ok_or_else(|| bad("the diameter is missing"))?;
    checked(desk, notes, Note::Caliper { spot, date: fields.required("date")?, diameter_mm })
}

pub(super) fn correction(desk: &Desk, fields: &Fields) -> Result<Note> {
    let notes = FruitNotes::new(&desk.store);
    let photo = photo_of(desk, fields)?;
    let spot = notes.spot_of(fields.required("fruit")?, &photo)?;
    let correction = match fields.text("correction") {
        "not-a-fruit" => Correction::NotAFruit,
        "not-on-this-tree" => Correction::NotOnThisTree,
        "still-hanging" => Correction::StillHanging,
        "dropped" => Correction::Dropped,
        "same-as" => {
            let twin = fields.optional("twin")?.ok_or_else(|| bad("say which fruit it is the same as"))?;
            Correction::SameAs(notes.spot_of(twin, &photo)?)
        }
        _ => return Err(bad("choose what is wrong")),
    };
    checked(desk, notes, Note::Correction { spot, date: fields.required("date")?, correction })
}

/// The words for the reading that a new note will replace; empty if there is none.
pub(super) fn replaced_by(desk: &Desk, note: &Note) -> Result<String> {
    let mut notes = FruitNotes::new(&desk.store);
    let (Note::Caliper { date, .. }, Some(fruit)) = (note, notes.fruit_of(note)?.fruit) else {
        return Ok(String::new());
    };
    Ok(match notes.readings()?.remove(&(fruit, Day::of(*date))).map(|stored| stored.note) {
        Some(Note::Caliper { diameter_mm, .. }) => format!(", in place of {}", desk.ruler().length(diameter_mm.0)),
        _ => String::new(),
    })
}
