//! Reads and sets a camera's settings, under whichever name its maker has for them.

use crate::failure::Explain;
use anyhow::{Context, Result, anyhow, bail};
use gphoto2::{Camera, widget::Widget};

/// One setting's names. In libgphoto2's dumps (camlibs/ptp2/cameras), the Canon EOS 2000D has the first of each;
/// the Nikon D3400 and the Sony A6000 have the second.
const SYNONYMS: [[&str; 2]; 5] = [
    ["aperture", "f-number"],
    ["autoexposuremode", "expprogram"],
    // A Canon has both, and the first is on its label.
    ["eosserialnumber", "serialnumber"],
    ["imageformat", "imagequality"],
    // A Nikon has both, and the second is in fractions as on a Canon.
    ["shutterspeed", "shutterspeed2"],
];

fn names(name: &str) -> Vec<&str> {
    SYNONYMS.iter().find(|names| names.contains(&name)).map_or(vec![name], |names| names.to_vec())
}

fn widget(camera: &Camera, name: &str) -> Option<Widget> {
    camera.config_key::<Widget>(name).wait().ok()
}

/// The setting's value under each name that the camera has for it.
pub fn read_all(camera: &Camera, name: &str) -> Vec<String> {
    let value = |name| match widget(camera, name)? {
        Widget::Text(text) => Some(text.value()),
        Widget::Radio(radio) => Some(radio.choice()),
        _ => None,
    };
    names(name).into_iter().filter_map(value).filter(|value| !value.is_empty()).collect()
}

pub fn read(camera: &Camera, name: &str) -> Option<String> {
    read_all(camera, name).into_iter().next()
}

pub fn apply(camera: &Camera, setting: &str) -> Result<()> {
    let (name, value) = setting.split_once('=').context("it is not NAME=VALUE")?;
    let mut names = names(name);
    names.sort_by_key(|other| *other != name);
    let mut refusal = None;
    for widget in names.into_iter().filter_map(|name| widget(camera, name)) {
        match fill_in(&widget, value) {
            Ok(()) => return camera.set_config(&widget).explained("").map_err(|failure| anyhow!(failure.cause)),
            Err(error) => refusal = refusal.or(Some(error)),
        }
    }
    Err(refusal.unwrap_or_else(|| anyhow!("it has no such setting")))
}

fn fill_in(widget: &Widget, value: &str) -> Result<()> {
    match widget {
        Widget::Radio(radio) => {
            let choices: Vec<String> = radio.choices_iter().collect();
            let choice = choices.iter().find(|choice| is_same_value(choice, value));
            radio.set_choice(choice.with_context(|| format!("its choices are {}", choices.join(", ")))?)?;
        }
        Widget::Text(text) => text.set_value(value)?,
        Widget::Toggle(toggle) => toggle.set_toggled(matches!(value, "1" | "true" | "on")),
        Widget::Range(range) => range.set_value(without_f(value).parse()?),
        _ => bail!("that kind of setting cannot be set"),
    }
    Ok(())
}

/// A Canon calls the aperture "8", and a Nikon or Sony "f/8".
fn without_f(value: &str) -> &str {
    value.trim_start_matches("f/")
}

fn is_same_value(choice: &str, wanted: &str) -> bool {
    let [choice, wanted] = [choice, wanted].map(without_f);
    choice.eq_ignore_ascii_case(wanted) || choice.parse::<f64>().is_ok_and(|number| wanted.parse() == Ok(number))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The names that matter here, out of each body's dump.
    const CANON_EOS_2000D: &str = "serialnumber eosserialnumber imageformat iso whitebalance exposurecompensation \
        focusmode autoexposuremode aperture shutterspeed";
    const NIKON_D3400: &str = "serialnumber iso whitebalance exposurecompensation f-number imagequality focusmode \
        expprogram shutterspeed shutterspeed2";
    const SONY_A6000: &str =
        "serialnumber iso whitebalance exposurecompensation f-number imagequality focusmode expprogram";

    #[test]
    fn each_name_that_we_use_or_document_is_found_on_a_canon_a_nikon_and_a_sony() {
        for body in [CANON_EOS_2000D, NIKON_D3400, SONY_A6000] {
            for name in ["serialnumber", "focusmode", "expprogram", "aperture", "f-number", "iso", "imagequality"] {
                assert!(body.split(' ').any(|own| names(name).contains(&own)), "{name} in {body}");
            }
        }
    }

    #[test]
    fn an_aperture_is_the_same_in_each_makers_spelling() {
        assert!(is_same_value("f/8", "8") && is_same_value("8", "f/8") && is_same_value("f/8", "8.0"));
        assert!(!is_same_value("f/18", "8") && !is_same_value("Auto", "8"));
    }
}
