//! Areas, weights and lengths in forms, in the units of the person who types them.

use super::forms::Fields;
use crate::error::Result;
use growth::Units;
use measure::Mm;
use report::{HECTARES_AN_ACRE, KG_A_POUND};

const DECIMALS: i32 = 3;

#[derive(Clone, Copy)]
pub(super) struct Quantity {
    pub unit: &'static str,
    /// What one of them is in hectares, kilograms or millimetres.
    metric: f32,
}

impl Quantity {
    pub fn area(units: Units) -> Self {
        match units {
            Units::Mm => Self { unit: "hectares", metric: 1.0 },
            Units::Inches => Self { unit: "acres", metric: HECTARES_AN_ACRE },
        }
    }

    pub fn weight(units: Units) -> Self {
        match units {
            Units::Mm => Self { unit: "kg", metric: 1.0 },
            Units::Inches => Self { unit: "lb", metric: KG_A_POUND },
        }
    }

    pub fn length(units: Units) -> Self {
        match units {
            Units::Mm => Self { unit: "mm", metric: 1.0 },
            Units::Inches => Self { unit: "in", metric: Mm::INCH.0 },
        }
    }

    /// For the hidden field `typed_in`: the person may change units elsewhere while the form is open.
    pub fn name_of(units: Units) -> &'static str {
        if units == Units::Inches { "inches" } else { "mm" }
    }

    pub fn typed_in(fields: &Fields) -> Units {
        if fields.text("typed_in") == "inches" { Units::Inches } else { Units::Mm }
    }

    /// To a few figures, without trailing zeros.
    pub fn shown(self, metric: Option<f32>) -> String {
        let Some(value) = metric.map(|metric| metric / self.metric) else { return String::new() };
        let scale = 10f32.powi((DECIMALS - value.log10().max(0.0) as i32).max(0));
        ((value * scale).round() / scale).to_string()
    }

    /// What was typed, in metric units. A field left as it was shown keeps its exact value.
    pub fn read(self, fields: &Fields, name: &str, before: Option<f32>) -> Result<Option<f32>> {
        if fields.text(name) == self.shown(before) {
            return Ok(before);
        }
        Ok(fields.optional::<f32>(name)?.map(|value| value * self.metric))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saving_a_form_in_acres_does_not_change_its_hectares() {
        let acres = Quantity::area(Units::Inches);
        let typed = |text: &str| Fields([("area".to_owned(), text.to_owned())].into());
        assert_eq!(acres.shown(Some(2.5)), "6.178");
        assert_eq!(acres.read(&typed("6.178"), "area", Some(2.5)).unwrap(), Some(2.5));
        assert_eq!(acres.read(&typed("2,0"), "area", Some(2.5)).unwrap(), Some(2.0 * HECTARES_AN_ACRE));
        assert_eq!(acres.read(&typed(""), "area", Some(2.5)).unwrap(), None);
    }
}
