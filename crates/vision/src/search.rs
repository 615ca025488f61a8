//! The search for the scale at which the detector sees a photo's fruit best.

use crate::stats::percentile;
use crate::{FRUIT_PX_RANGE, Model, Photo, Result, detect};
use measure::Fruit;

/// The scale stays while typical fruit is within these shares of it, and otherwise moves by whole steps.
const COMFORTABLE: std::ops::Range<f32> = 0.6..1.5;
const SCALE_STEP: f32 = 1.6;
/// Where a guess shows too little, scales this many steps from it are tried. Small fruit is the likelier cause.
const OTHER_STEPS: [i32; 2] = [-2, 2];
/// Leaves seldom score this much.
const SURE_SCORE: f32 = 0.58;
/// It takes this many sure fruit to move the scale.
const ENOUGH_FRUIT: usize = 3;

/// Where a search starts.
#[derive(Clone, Copy, Debug)]
pub enum StartingScale {
    /// A fruit size that may be far off.
    Guessed(f32),
    /// The fruit size at which a search ended a few hours ago.
    Recent(f32),
}

/// Fruit and balls, and the fruit size that the detector was set to.
#[derive(Debug)]
pub struct Found {
    pub fruit_px: f32,
    pub fruit: Vec<Fruit>,
}

impl Found {
    fn sure_diameters(&self) -> Vec<f32> {
        let sure = self.fruit.iter().filter(|fruit| !fruit.ball && fruit.score > SURE_SCORE);
        sure.map(|fruit| 2.0 * fruit.outline.radius()).collect()
    }

    fn typical_diameter(&self) -> Option<f32> {
        let mut diameters = self.sure_diameters();
        percentile(&mut diameters, 0.5).filter(|_| diameters.len() >= ENOUGH_FRUIT)
    }
}

/// Finds a photo's fruit at the scale that suits it. A photo with no sure fruit has none.
pub fn search(model: &Model, photo: &Photo, start: StartingScale, min_score: f32) -> Result<Found> {
    search_with(start, |fruit_px| detect(model, photo, fruit_px, min_score))
}

fn search_with(start: StartingScale, mut detect: impl FnMut(f32) -> Result<Vec<Fruit>>) -> Result<Found> {
    let mut look = |fruit_px: f32| -> Result<Found> {
        let fruit_px = fruit_px.clamp(*FRUIT_PX_RANGE.start(), *FRUIT_PX_RANGE.end());
        Ok(Found { fruit_px, fruit: detect(fruit_px)? })
    };
    let (StartingScale::Guessed(first_px) | StartingScale::Recent(first_px)) = start;
    let mut found = look(first_px)?;
    if matches!(start, StartingScale::Guessed(_)) && found.typical_diameter().is_none() {
        for steps in OTHER_STEPS {
            let other = look(first_px * SCALE_STEP.powi(steps))?;
            if other.typical_diameter().is_some() {
                found = other;
                break;
            }
        }
    }
    if let Some(typical) = found.typical_diameter()
        && !COMFORTABLE.contains(&(typical / found.fruit_px))
    {
        let steps = (typical / found.fruit_px).log(SCALE_STEP).round();
        let fitted = look(found.fruit_px * SCALE_STEP.powf(steps))?;
        // Real fruit only grows surer at its own scale. Specks of foliage do not.
        if fitted.typical_diameter().is_some() {
            found = fitted;
        }
    }
    if found.sure_diameters().is_empty() {
        found.fruit.retain(|fruit| fruit.ball && fruit.score > SURE_SCORE);
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;
    use measure::{Outline, Rect};

    fn fruit(count: usize, diameter: f32, score: f32) -> Vec<Fruit> {
        let one = Fruit {
            score,
            class: 0,
            visible_box: Rect::default(),
            outline: Outline::ellipse([0.0; 2], diameter / 2.0, diameter / 2.0),
            visible: 1.0,
            colour: [0; 3],
            ball: false,
            radius_error: None,
            blush: None,
        };
        vec![one; count]
    }

    /// The scales that were tried, the one chosen, and how many things were found there.
    fn searched(start: StartingScale, finds: impl Fn(f32) -> Vec<Fruit>) -> (Vec<u32>, u32, usize) {
        let mut tried = Vec::new();
        let found = search_with(start, |fruit_px| {
            tried.push(fruit_px.round() as u32);
            Ok(finds(fruit_px))
        });
        let found = found.unwrap();
        (tried, found.fruit_px.round() as u32, found.fruit.len())
    }

    #[test]
    fn fruitlets_are_followed_down_to_their_scale() {
        let finds = |fruit_px: f32| fruit(if fruit_px < 50.0 { 8 } else { 0 }, 19.0, 0.7);
        assert_eq!(searched(StartingScale::Guessed(120.0), finds), (vec![120, 47, 18], 18, 8));
    }

    #[test]
    fn fruit_four_times_the_guess_is_found() {
        let finds = |fruit_px: f32| fruit(if fruit_px > 250.0 { 8 } else { 0 }, 480.0, 0.7);
        assert_eq!(searched(StartingScale::Guessed(120.0), finds), (vec![120, 47, 307, 492], 492, 8));
    }

    #[test]
    fn a_tree_with_nothing_sure_has_no_fruit() {
        let finds = |_| fruit(40, 19.0, 0.4);
        assert_eq!(searched(StartingScale::Guessed(120.0), finds), (vec![120, 47, 307], 120, 0));
        assert_eq!(searched(StartingScale::Recent(120.0), finds), (vec![120], 120, 0));
    }

    #[test]
    fn a_closer_scale_with_nothing_sure_is_not_taken() {
        let finds = |fruit_px: f32| if fruit_px > 40.0 { fruit(3, 19.0, 0.6) } else { fruit(300, 19.0, 0.4) };
        assert_eq!(searched(StartingScale::Recent(47.0), finds), (vec![47, 18], 47, 3));
    }

    #[test]
    fn balls_are_kept_but_set_no_scale() {
        let balls = |_| fruit(4, 300.0, 0.9).into_iter().map(|one| Fruit { ball: true, ..one }).collect();
        assert_eq!(searched(StartingScale::Recent(120.0), balls), (vec![120], 120, 4));
    }
}
