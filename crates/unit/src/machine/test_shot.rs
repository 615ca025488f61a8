//! What a technician should change about the camera, judged from one photo.

use crate::config::Analysis;
use crate::pipeline::{Pipeline, preview};
use anyhow::{Result, anyhow};
use growth::stats::{mean, median};
use growth::track::Flaw;
use measure::Quality;
use std::path::Path;
use vision::{Nir, Photo};

/// Fewer give a mean that jumps as single fruit come and go.
const LEAST_FRUIT: usize = 15;
/// Fruit smaller than this gives radii too coarse to show a week's growth.
const LEAST_FRUIT_PX: f32 = 45.0;
/// The low end of `Quality::sharpness` for photos in focus.
const LEAST_SHARPNESS: f32 = 0.2;
/// How far the fruit's middle may lie from the photo's, as a share of its width.
const MOST_OFF_CENTRE: f32 = 0.2;
/// A camera's meter keeps the mean near mid-grey, in fog too; out of 255, this much means that it was overruled.
const OVEREXPOSED_BRIGHTNESS: f32 = 210.0;

pub(super) struct TestShot {
    /// What is seen; an error if something should be mended.
    pub verdict: Result<String>,
    /// With its outlines, as a JPEG.
    pub picture: Vec<u8>,
}

/// Adds the near-infrared photo beside `jpeg`, and says how it lies.
pub(super) fn add_nir(photo: &mut Photo, jpeg: &Path) -> Result<String> {
    let nir = Nir::open(jpeg, photo)?;
    let turn = nir.from_colour.turn().to_degrees();
    photo.nir = Some(nir);
    Ok(format!("lines up with the colour photo, turned by {turn:.1}°"))
}

pub(super) fn judge(mut photo: Photo, analysis: &Analysis) -> Result<TestShot> {
    let quality = photo.quality();
    let (_, mut fruit) = Pipeline::new(analysis)?.find_fruit(&photo, None)?;
    fruit.retain(|found| !found.ball);
    let width = photo.frame().width();
    let view = View {
        quality,
        fruit: fruit.len(),
        fruit_px: median(fruit.iter().map(|fruit| 2.0 * fruit.outline.radius())).unwrap_or(0.0),
        off_centre: mean(fruit.iter().map(|fruit| fruit.outline.centroid()[0] / width - 0.5)).unwrap_or(0.0),
    };
    let seen =
        format!("{} fruit, typically {:.0} px across; sharpness {:.2}", view.fruit, view.fruit_px, quality.sharpness);
    let verdict = match view.advice() {
        Some(advice) => Err(anyhow!("{seen}. To mend: {advice}")),
        None => Ok(seen),
    };
    vision::draw::outlines(&mut photo.pixels, fruit.iter().map(|fruit| &fruit.outline));
    Ok(TestShot { verdict, picture: preview(&photo)? })
}

struct View {
    quality: Quality,
    fruit: usize,
    fruit_px: f32,
    /// To the right, as a share of the width.
    off_centre: f32,
}

impl View {
    fn advice(&self) -> Option<String> {
        Some(if self.quality.brightness > OVEREXPOSED_BRIGHTNESS {
            "the photo is overexposed; use aperture priority, with exposure compensation at 0".into()
        } else if let Some(flaw) = Flaw::evident(self.quality) {
            format!("the photo is {}; check the lens, focus and exposure", flaw.name())
        } else if self.quality.sharpness < LEAST_SHARPNESS {
            "refocus on the fruit".into()
        } else if self.fruit < LEAST_FRUIT {
            format!("zoom out, or aim at more fruit: {LEAST_FRUIT} or more give a steady mean")
        } else if self.fruit_px < LEAST_FRUIT_PX {
            "zoom in or move closer".into()
        } else if self.off_centre.abs() > MOST_OFF_CENTRE {
            format!("turn the camera to the {}", if self.off_centre < 0.0 { "left" } else { "right" })
        } else {
            return None;
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_white_photo_is_overexposed_and_a_grey_one_fogged() {
        let advice = |brightness, contrast| {
            let quality = Quality { brightness, contrast, sharpness: 0.5, blank: 0.1 };
            View { quality, fruit: 30, fruit_px: 100.0, off_centre: 0.0 }.advice().unwrap_or_default()
        };
        assert!(advice(248.0, 20.0).contains("overexposed") && advice(140.0, 20.0).contains("fogged"));
        assert_eq!(advice(120.0, 150.0), "");
    }
}
