//! The forms for a plan, for work and for a scale without calipers, and the notes that they make.

use super::typed::{self, Typed, unit_field};
use crate::error::{Result, bad};
use crate::pages::forms::{Fields, action};
use growth::{Block, Note, REMARK_CHARACTERS};
use jiff::civil::Date;
use maud::{Markup, html};
use measure::Mm;
use report::Ruler;

/// Each kind of work's value in the form, and its label. The last is for one unit, not for a block.
const WORK: [(&str, &str); 5] = [
    ("thinning", "Thinned"),
    ("irrigation", "Irrigated"),
    ("spray", "Sprayed"),
    ("pick", "Picked"),
    ("moved", "Moved this unit to another tree"),
];

fn shown(length: Option<Mm>, ruler: Ruler) -> String {
    length.map(|length| ruler.number(length.0)).unwrap_or_default()
}

pub(crate) fn plan_form(plan: &Block, ruler: Ruler, typed: &Typed) -> Markup {
    let form = typed.form("plan");
    let date = |date: Option<Date>| date.map(|date| date.to_string()).unwrap_or_default();
    html! {
        (form.reason())
        (action("plan", "Save plan", html! {
            (unit_field(ruler))
            (form.field(&format!("Target size, {}", ruler.unit), "target", "number", &shown(plan.target_mm, ruler)))
            (form.field("Full bloom", "bloom", "date", &date(plan.bloom)))
            (form.field("Harvest", "harvest", "date", &date(plan.harvest)))
        }))
    }
}

pub(crate) fn plan(fields: &Fields, plan: &Block, ruler: Ruler, today: Date) -> Result<Note> {
    let target_mm = typed::diameter(fields, "target", ruler, plan.target_mm)?;
    let bloom = fields.optional("bloom")?;
    let harvest = fields.optional("harvest")?;
    if target_mm.is_none() && bloom.is_none() && harvest.is_none() {
        return Err(bad("the plan is empty; to take back an earlier one, withdraw it"));
    }
    let date = harvest.or(bloom).unwrap_or(today);
    Ok(Note::Plan { date, target_mm, bloom, harvest, ball_mm: None, distance_m: None })
}

pub(super) fn scale_form(plan: &Block, ruler: Ruler, typed: &Typed) -> Markup {
    let form = typed.form("scale");
    let (distance_unit, unit_m) = ruler.distance_unit();
    let distance = plan.distance_m.map(|metres| format!("{:.2}", metres / unit_m)).unwrap_or_default();
    html! {
        p.muted {
            "Balls that hang among the fruit give sizes too, and so does the camera's distance from it. "
            "Ranges are wider than with calipers."
        }
        (form.reason())
        (action("scale", "Save scale", html! {
            (unit_field(ruler))
            (form.field(&format!("Ball size, {}", ruler.unit), "ball", "number", &shown(plan.ball_mm, ruler)))
            (form.field(&format!("Distance, {distance_unit}"), "distance", "number", &distance))
        }))
    }
}

pub(super) fn scale(fields: &Fields, plan: &Block, ruler: Ruler, today: Date) -> Result<Note> {
    let ball_mm = typed::diameter(fields, "ball", ruler, plan.ball_mm)?;
    let (_, unit_m) = typed::ruler_of(fields, ruler).distance_unit();
    let distance_m = fields.optional::<f32>("distance")?.map(|distance| distance * unit_m);
    if ball_mm.is_none() && distance_m.is_none() {
        return Err(bad("give the balls' size or the distance; to take back an earlier one, withdraw it"));
    }
    Ok(Note::Plan { date: today, target_mm: None, bloom: None, harvest: None, ball_mm, distance_m })
}

pub(crate) fn work_form(today: Date, is_for_unit: bool, typed: &Typed) -> Markup {
    let form = typed.form("work");
    let chosen = form.value("work", "");
    let kinds = if is_for_unit { &WORK[..] } else { &WORK[..WORK.len() - 1] };
    html! {
        (form.reason())
        (action("work", "Save work", html! {
            label { "What" select name="work" {
                @for (value, label) in kinds { option value=(value) selected[*value == chosen] { (label) } }
            } }
            (form.field("On", "date", "date", &today.to_string()))
            label.remark {
                "How much, or what with"
                input name="remark" maxlength=(REMARK_CHARACTERS) value=(form.value("remark", ""));
            }
        }))
    }
}

pub(crate) fn work(fields: &Fields) -> Result<Note> {
    let date = fields.required("date")?;
    let remark = fields.text("remark").to_owned();
    match fields.text("work") {
        "thinning" => Ok(Note::Thinning { date }),
        "irrigation" => Ok(Note::Irrigation { date, remark }),
        "spray" => Ok(Note::Spray { date, remark }),
        "pick" => Ok(Note::Pick { date }),
        "moved" => Ok(Note::Moved { date }),
        _ => Err(bad("choose what was done")),
    }
}
