//! Where a grower enters a block's plan, work, crop load and treatments.

use super::block::tabs;
use super::entries::plan;
use super::entries::typed::Typed;
use super::forms::{Fields, action, done, hidden, or_again, row_action, unknown_action};
use super::layout::{Page, signed_in};
use super::quantities::Quantity;
use crate::app::App;
use crate::auth::BlockVisit;
use crate::blocks::Planting;
use crate::error::{Result, bad};
use crate::hub::Hub;
use crate::places::Block;
use crate::units::Unit;
use crate::user::User;
use axum::Form;
use axum::extract::State;
use axum::response::Response;
use growth::farm::CropLoad;
use growth::{Note, Units};
use jiff::civil::Date;
use maud::{Markup, html};
use measure::Day;
use report::{BlockFacts, Ruler, describe_entry, long_date};
use store::StoredNote;

pub(crate) async fn show(State(app): State<App>, BlockVisit(user, block): BlockVisit) -> Result<Page> {
    app.work(move |app| Ok(Desk::open(&app.hub, &user, &block)?.page(&Typed::default()))).await
}

pub(crate) async fn submit(
    State(app): State<App>,
    BlockVisit(user, block): BlockVisit,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    let answer = app.work(move |app| {
        let desk = Desk::open(&app.hub, &user, &block)?;
        or_again(desk.act(&fields), |reason| Ok(desk.page(&Typed::refused(&fields, reason))))
    });
    answer.await
}

/// A person at one block's page, and what that shows before they enter anything more.
struct Desk<'a> {
    hub: &'a Hub,
    user: &'a User,
    block: &'a Block,
    facts: BlockFacts,
    /// The active ones first.
    members: Vec<Unit>,
    units: Units,
    /// The plan in force today.
    plan: growth::Block,
    today: Date,
}

impl<'a> Desk<'a> {
    fn open(hub: &'a Hub, user: &'a User, block: &'a Block) -> Result<Self> {
        let mut members = hub.units_in(block.id)?;
        members.sort_by_key(|unit| (!unit.is_active(), unit.heard_at.is_none()));
        let today = hub.block_day(&members)?;
        // Every unit has the block's plan, and knows which season it is.
        let plan = match members.first() {
            Some(unit) => hub.replica(unit)?.calendar()?.plan_on(Day::of(today)).block,
            None => growth::Block::default(),
        };
        let units = user.units.unwrap_or(plan.units);
        Ok(Self { hub, user, block, facts: hub.facts(block.id)?, members, units, plan, today })
    }

    fn page(&self, typed: &Typed) -> Page {
        let body = html! {
            (tabs(self.block))
            h1 { (self.block.name) }
            (typed.reason_unless(&["plan", "work", "planting", "load", "treatments"]))
            section.card {
                h2 { "Work in the block" }
                (plan::work_form(self.today, false, typed))
                @if let Some(unit) = self.members.first() {
                    p { a href={"/units/" (unit.id) "/entries#entered"} { "See or withdraw what has been entered" } }
                }
            }
            section.card {
                h2 { "This season's plan" }
                p.muted { "It holds for every unit in the block, also one that is added later." }
                (plan::plan_form(&self.plan, Ruler::of(self.units), typed))
            }
            (self.planting_card(typed))
            (self.load_card(typed))
            @if !self.members.is_empty() { (self.treatments_card(typed)) }
        };
        signed_in(self.user, None, &self.block.title(), body)
    }

    fn planting_card(&self, typed: &Typed) -> Markup {
        let form = typed.form("planting");
        let area = Quantity::area(self.units);
        let trees = self.facts.trees.map(|trees| trees.to_string()).unwrap_or_default();
        html! {
            section.card {
                h2 { "The block" }
                (form.reason())
                (action("planting", "Save block", html! {
                    (hidden("typed_in", Quantity::name_of(self.units)))
                    (form.field("Variety", "variety", "text", &self.facts.variety))
                    (form.field(&format!("Area, {}", area.unit), "area", "number", &area.shown(self.facts.hectares)))
                    (form.field("Trees", "trees", "number", &trees))
                }))
            }
        }
    }

    fn load_card(&self, typed: &Typed) -> Markup {
        let form = typed.form("load");
        html! {
            section.card {
                h2 { "Crop load" }
                p.muted { "Count a few typical trees after thinning. Each season's latest count gives its tonnes and bins." }
                (form.reason())
                (action("load", "Save count", html! {
                    (form.field("Fruit a tree", "fruit", "number", ""))
                    (form.field("Counted on", "date", "date", &self.today.to_string()))
                }))
                table {
                    @for load in self.facts.crop_loads.iter().rev() {
                        tr { td { (describe_load(*load)) } td { (row_action("remove_load", "Remove", load.counted_on.number())) } }
                    }
                }
            }
        }
    }

    fn treatments_card(&self, typed: &Typed) -> Markup {
        let form = typed.form("treatments");
        html! {
            section.card {
                h2 { "Trial" }
                p.muted { "Name each unit's treatment, or leave it empty. The others are compared with one called Control." }
                (form.reason())
                (action("treatments", "Save treatments", html! {
                    @for unit in &self.members { (form.field(&unit.name, &treatment_field(unit), "text", &unit.treatment)) }
                }))
            }
        }
    }

    fn act(&self, fields: &Fields) -> Result<Response> {
        let what = match fields.text("action") {
            "plan" => self.enter(plan::plan(fields, &self.plan, Ruler::of(self.units), self.today)?)?,
            "work" => self.enter(plan::work(fields)?)?,
            "planting" => self.save_planting(fields)?,
            "load" => self.save_load(fields)?,
            "remove_load" => self.remove_load(Day::from_number(fields.required("id")?))?,
            "treatments" => self.save_treatments(fields)?,
            _ => return Err(unknown_action()),
        };
        self.hub.record(self.user, Some(self.block.farm_id), format!("{}. {what}", self.block.name))?;
        Ok(done(&format!("/blocks/{}/plan", self.block.id), what))
    }

    // Each of these returns what it did.

    fn enter(&self, note: Note) -> Result<String> {
        if !note.is_for_block() {
            return Err(bad("that is entered for one unit, on its own page"));
        }
        let what = describe_entry(&note, Default::default(), Ruler::of(self.units));
        self.hub.note_for_block(self.block.id, &StoredNote::new(note).by(&self.user.name))?;
        Ok(format!("Saved for the whole block: {what}."))
    }

    fn save_planting(&self, fields: &Fields) -> Result<String> {
        let hectares = Quantity::area(Quantity::typed_in(fields)).read(fields, "area", self.facts.hectares)?;
        let planting = Planting { variety: fields.text("variety"), hectares, trees: whole_number(fields, "trees")? };
        self.hub.set_planting(self.block.id, &planting)?;
        Ok("Saved the block's variety, area and trees.".into())
    }

    fn save_load(&self, fields: &Fields) -> Result<String> {
        let fruit = whole_number(fields, "fruit")?.ok_or_else(|| bad("the count of fruit is missing"))?;
        let load = CropLoad { counted_on: Day::of(fields.required("date")?), fruit_a_tree: fruit as f32 };
        self.hub.add_crop_load(self.block.id, load)?;
        let missing =
            if self.facts.trees.is_none() { " For tonnes, also give the block's count of trees." } else { "" };
        Ok(format!("Saved: {}.{missing}", describe_load(load)))
    }

    fn remove_load(&self, counted_on: Day) -> Result<String> {
        let load = self.facts.crop_loads.iter().find(|load| load.counted_on == counted_on);
        let load = load.ok_or_else(|| bad("that count has already been removed"))?;
        self.hub.remove_crop_load(self.block.id, counted_on)?;
        Ok(format!("Removed: {}.", describe_load(*load)))
    }

    fn save_treatments(&self, fields: &Fields) -> Result<String> {
        self.hub.transaction(|| {
            // A unit that came after the form was drawn has no field in it.
            let mut typed = self.members.iter().filter_map(|unit| Some((unit, fields.0.get(&treatment_field(unit))?)));
            typed.try_for_each(|(unit, treatment)| self.hub.set_treatment(unit, treatment))
        })?;
        Ok("Saved the treatments. The farm's Trial page compares them.".into())
    }
}

fn treatment_field(unit: &Unit) -> String {
    format!("treatment_{}", unit.id)
}

fn describe_load(load: CropLoad) -> String {
    format!("{:.0} fruit a tree, counted on {}", load.fruit_a_tree, long_date(load.counted_on.date()))
}

/// "1,200" and "1.200" each mean two things, so only digits and spaces are taken.
fn whole_number(fields: &Fields, name: &str) -> Result<Option<u32>> {
    let text = fields.text(name);
    let digits: String = text.split_whitespace().collect();
    let refusal = |_| bad(format!("cannot read {text:?} as a count of {name}; type digits alone, such as 1200"));
    (!digits.is_empty()).then(|| digits.parse().map_err(refusal)).transpose()
}
