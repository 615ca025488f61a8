//! Enter: where a person under the tree adds readings, corrections, plans and work.

mod desk;
mod fruit;
mod list;
mod outcome;
pub(super) mod plan;
pub(super) mod typed;
mod viewer;

pub(crate) use viewer::SCRIPT;

use super::forms::{Fields, ask_first, done, field, or_again, unknown_action};
use super::layout::{Page, signed_in};
use crate::app::App;
use crate::auth::Visit;
use crate::error::{Error, Result};
use crate::standings::Asked;
use axum::Form;
use axum::extract::{Query, State};
use axum::response::Response;
use desk::Desk;
use growth::{Note, NoteId};
use maud::{PreEscaped, html};
use report::{Report, describe_entry};
use store::{Entry, FruitNotes, StoredNote};
use typed::Typed;

const STYLE: &str = include_str!("entries.css");

pub(crate) async fn show(
    State(app): State<App>,
    Visit(user, unit): Visit,
    Query(query): Query<Fields>,
) -> Result<Page> {
    app.work(move |app| Desk::open(&app.hub, &user, &unit, &query)?.page(&Typed::default())).await
}

pub(crate) async fn submit(
    State(app): State<App>,
    Visit(user, unit): Visit,
    Query(query): Query<Fields>,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    let answer = app.work(move |app| {
        let desk = Desk::open(&app.hub, &user, &unit, &query)?;
        or_again(desk.act(&fields), |reason| desk.page(&Typed::refused(&fields, reason)))
    });
    answer.await
}

impl Desk<'_> {
    fn page(&self, typed: &Typed) -> Result<Page> {
        let ruler = self.ruler();
        let body = html! {
            style { (PreEscaped(STYLE)) }
            div.entries {
                (list::undo_offer(&self.store, self.query)?)
                h1 { (self.report.title) }
                (typed.reason_unless(&["caliper", "correction", "plan", "scale", "work"]))
                (fruit::card(self, typed)?)
                section.card { h2 { "Work in the block" } (plan::work_form(self.day, true, typed)) }
                section.card {
                    h2 { @if self.day == self.report.date { "This season's plan" } @else { "Next season's plan" } }
                    (plan::plan_form(&self.plan, ruler, typed))
                }
                section.card { h2 { "Without calipers" } (plan::scale_form(&self.reported_plan, ruler, typed)) }
                (list::card(&self.store, ruler, self.query)?)
                section.card { form.row {
                    (field("Photo of another day", "date", "date", &self.report.date.to_string()))
                    button.plain { "Show" }
                } }
            }
        };
        Ok(signed_in(self.user, Some(self.unit), &self.report.title, body))
    }

    fn act(&self, fields: &Fields) -> Result<Response> {
        let ruler = self.ruler();
        let note = match fields.text("action") {
            "caliper" => fruit::reading(self, fields)?,
            "correction" => fruit::correction(self, fields)?,
            "plan" => plan::plan(fields, &self.plan, ruler, self.day)?,
            "scale" => plan::scale(fields, &self.reported_plan, ruler, self.report.date)?,
            "work" => plan::work(fields)?,
            "withdraw" => return self.withdraw(fields),
            "undo" => return self.undo(fields),
            _ => return Err(unknown_action()),
        };
        let replaced = fruit::replaced_by(self, &note)?;
        let saved = format!("Saved: {}{replaced}.", self.describe(&note)?);
        let named = FruitNotes::new(&self.store).fruit_of(&note)?;
        let is_reading = matches!(note, Note::Caliper { .. });
        let id = self.enter(note)?;
        let after = self.record(&saved)?;

        let mut next = Vec::new();
        let is_set_aside = after.set_aside.iter().any(|reading| reading.entry == id.as_str());
        if let Some(number) = named.fruit {
            next.push((if is_reading && !is_set_aside { "after" } else { "fruit" }, number.to_string()));
            next.push(("on", fields.text("date").to_owned()));
        }
        let change = if is_set_aside { outcome::SET_ASIDE.to_owned() } else { outcome::change(&self.report, &after) };
        Ok(done(&self.address(&next), format!("{saved} {change}")))
    }

    fn withdraw(&self, fields: &Fields) -> Result<Response> {
        let entry = self.entry(fields)?;
        let withdrawal = entry.withdrawal()?;
        let what = self.describe(&entry.stored.note)?;
        if !fields.confirmed() {
            let place = if entry.stored.note.is_for_block() { "at any unit of this block" } else { "in the figures" };
            let consequence =
                format!("{what}. It will no longer count {place}. You can undo this in the list of entries.");
            return Ok(ask_first(self.user, fields, "Withdraw this entry?", &consequence, "Withdraw"));
        }
        self.enter(withdrawal)?;
        self.conclude(format!("Withdrawn: {what}."), &[("withdrawn", entry.stored.id.as_str().into())])
    }

    fn undo(&self, fields: &Fields) -> Result<Response> {
        let entry = self.entry(fields)?;
        for note in entry.undoing()? {
            self.enter(note)?;
        }
        self.conclude(format!("Restored: {}.", self.describe(&entry.stored.note)?), &[])
    }

    fn entry(&self, fields: &Fields) -> Result<Entry> {
        let mut entries = self.store.entries()?.into_iter();
        entries.find(|entry| entry.stored.id.as_str() == fields.text("id")).ok_or(Error::NotFound)
    }

    fn describe(&self, note: &Note) -> Result<String> {
        Ok(describe_entry(note, FruitNotes::new(&self.store).fruit_of(note)?, self.ruler()))
    }

    /// Adds the note to this unit or to its whole block, and returns its id.
    fn enter(&self, note: Note) -> Result<NoteId> {
        let block = self.unit.block_id;
        let is_for_block = match &note {
            Note::Withdrawn { id } => self.hub.is_block_entry(block, id)?,
            note => note.is_for_block(),
        };
        let stored = StoredNote::new(note).by(&self.user.name);
        let id = stored.id.clone();
        if is_for_block {
            self.hub.note_for_block(block, &stored)?;
        } else {
            self.hub.note(self.unit, stored)?;
        }
        Ok(id)
    }

    /// Adds to the hub's list of changes, and returns the report as it now stands.
    fn record(&self, what: &str) -> Result<Report> {
        self.hub.record(
            self.user,
            Some(self.unit.farm_id),
            format!("{}, {}. {what}", self.unit.block, self.unit.name),
        )?;
        self.hub.unit_report(self.unit, Asked { date: Some(self.report.date), units: self.user.units })
    }

    fn conclude(&self, what: String, query: &[(&str, String)]) -> Result<Response> {
        let after = self.record(&what)?;
        Ok(done(&self.address(query), format!("{what} {}", outcome::change(&self.report, &after))))
    }
}
