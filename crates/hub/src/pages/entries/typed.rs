//! What a person typed: lengths in their own unit, and a refused form that is shown again.

use crate::error::{Result, bad};
use crate::pages::forms::{Fields, field, hidden};
use growth::Units;
use maud::{Markup, html};
use measure::Mm;
use report::Ruler;

/// The form that was just refused, if any, and why.
#[derive(Default)]
pub(crate) struct Typed<'a>(Option<(&'a Fields, Markup)>);

impl<'a> Typed<'a> {
    pub fn refused(fields: &'a Fields, reason: Markup) -> Self {
        Self(Some((fields, reason)))
    }

    /// One of the page's forms.
    pub fn form(&self, action: &str) -> TypedForm<'a> {
        TypedForm(self.0.clone().filter(|(fields, _)| fields.text("action") == action))
    }

    /// The reason for a refusal that none of these forms will show.
    pub fn reason_unless(&self, actions: &[&str]) -> Markup {
        let other = self.0.as_ref().filter(|(fields, _)| !actions.contains(&fields.text("action")));
        html! { @if let Some((_, reason)) = other { (reason) } }
    }
}

pub(crate) struct TypedForm<'a>(Option<(&'a Fields, Markup)>);

impl TypedForm<'_> {
    pub fn was_refused(&self) -> bool {
        self.0.is_some()
    }

    /// It takes the focus, so that a phone scrolls to it.
    pub fn reason(&self) -> Markup {
        html! { @if let Some((_, reason)) = &self.0 { div.refusal tabindex="-1" autofocus { (reason) } } }
    }

    pub fn value(&self, name: &str, usual: &str) -> String {
        self.0.as_ref().map_or(usual, |(fields, _)| fields.raw(name)).to_owned()
    }

    pub fn field(&self, label: &str, name: &str, kind: &str, usual: &str) -> Markup {
        field(label, name, kind, &self.value(name, usual))
    }
}

/// Goes in each form with a length, in case the person switches units in another tab.
pub(super) fn unit_field(ruler: Ruler) -> Markup {
    hidden("unit", ruler.unit)
}

/// The unit that the form was drawn in.
pub(super) fn ruler_of(fields: &Fields, usual: Ruler) -> Ruler {
    let rulers = [Units::Mm, Units::Inches].map(Ruler::of);
    rulers.into_iter().find(|ruler| ruler.unit == fields.text("unit")).unwrap_or(usual)
}

/// The size of a fruit or ball. `shown` is what the field held, which keeps its exact value if it was left alone.
pub(super) fn diameter(fields: &Fields, name: &str, usual: Ruler, shown: Option<Mm>) -> Result<Option<Mm>> {
    let ruler = ruler_of(fields, usual);
    let Some(number) = fields.optional::<f32>(name)? else { return Ok(None) };
    if shown.is_some_and(|shown| ruler.number(shown.0) == fields.text(name)) {
        return Ok(shown);
    }
    let diameter = Mm(number * ruler.per_unit);
    if growth::check_diameter(diameter).is_err() {
        let [least, most] = [growth::DIAMETER_MM.start(), growth::DIAMETER_MM.end()].map(|limit| limit.0);
        return Err(bad(format!(
            "the {name} of {number} {} is outside {} to {}; to type in another unit, choose it at the top of the page",
            ruler.unit,
            ruler.number(least),
            ruler.length(most)
        )));
    }
    Ok(Some(diameter))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(unit: &str, text: &str, shown: Option<Mm>) -> Result<Option<Mm>> {
        let fields = Fields([("unit".into(), unit.into()), ("target".into(), text.into())].into());
        diameter(&fields, "target", Ruler::of(Units::Mm), shown)
    }

    #[test]
    fn a_length_is_read_in_the_forms_own_unit() {
        assert_eq!(read("mm", " 64,5", None).unwrap(), Some(Mm(64.5)));
        assert_eq!(read("in", "2,5", None).unwrap(), Some(Mm(63.5)));
        assert_eq!(read("in", "3.15", Some(Mm(80.0))).unwrap(), Some(Mm(80.0)));
        assert_eq!(read("in", "", None).unwrap(), None);
        assert!(read("in", "64.5", None).unwrap_err().to_string().contains("0.20 to 11.81 in"));
        assert!(read("mm", "NaN", None).is_err());
    }
}
