//! The last stage: the mask head says whether a candidate is a fruit, a ball or neither, and outlines it.

use crate::boxes::Candidate;
use crate::look::{Look, Verdict};
use crate::skin::{self, Foliage};
use crate::{Model, Photo, Result};
use measure::{Fruit, Point, Rect, distance};

/// The power of the second look's chance in a score. It shares much of its evidence with the detector.
const VERDICT_WEIGHT: f32 = 0.25;
/// Balls are rarer among real fruit than in training, so one needs these log odds.
const BALL_LOG_ODDS: f32 = 0.5;
/// Two looks hold a radius steadier than one. The third is for a fruit that was cramped in the second.
const MOST_LOOKS: usize = 3;
/// A whole outline this much larger than its frame was cramped in the crop.
const CRAMPED: f32 = 1.15;
/// A guess at a thing's size may be far off, and takes this many looks to settle.
const LOOKS_FROM_A_GUESS: usize = 6;
/// A detection is a part of another if this share of what shows of it also shows as the other.
const SAME_FRUIT: f32 = 0.6;
/// That share is taken at about this many places, each of which may miss by a fruit's width over this.
const PART_SAMPLES: usize = 16;

/// A radius's standard error, as a share of it, when the whole rim is seen and sharp. This and the next two are the
/// likeliest values for Latvian validation apples under pasted leaves.
const LEAST_RADIUS_ERROR: f32 = 0.01;
/// What a wholly hidden rim adds to that, in quadrature.
const HIDDEN_RIM_ERROR: f32 = 0.14;
/// What the edge's blur adds, for each share of the radius that it is smeared over.
const BLUR_ERROR: f32 = 1.3;

pub(crate) struct Outlined {
    pub fruit: Fruit,
    /// The places at which the fruit shows.
    shown: Vec<Point>,
}

impl Outlined {
    /// A leaf across a fruit can make each side a detection. A fruit behind another is not part of it.
    pub fn includes(&self, part: &Self) -> bool {
        let reach = self.fruit.outline.bounds().long_side() / PART_SAMPLES as f32;
        let shows = |point: &&Point| {
            self.fruit.outline.contains(**point) && self.shown.iter().any(|own| distance(*own, **point) < reach)
        };
        let sample = part.shown.iter().step_by(part.shown.len() / PART_SAMPLES + 1);
        sample.clone().filter(shows).count() as f32 > SAME_FRUIT * sample.count() as f32
    }
}

/// The mask head at work on one photo.
pub(crate) struct Outliner<'a> {
    model: &'a Model,
    photo: &'a Photo,
    foliage: Foliage,
}

impl<'a> Outliner<'a> {
    pub fn new(model: &'a Model, photo: &'a Photo) -> Self {
        Self { model, photo, foliage: Foliage::of(photo) }
    }

    /// None if the first look leaves the candidate no hope of `min_score`.
    pub fn outline(&self, candidate: Candidate, min_score: f32) -> Result<Option<Outlined>> {
        let Some(first) = Look::at(self.model, self.photo, candidate.bounds, candidate.bounds)? else {
            return Ok(None);
        };
        let Verdict { fruit, ball } = first.verdict;
        let score = candidate.score * (fruit + ball).powf(VERDICT_WEIGHT);
        if score < min_score {
            return Ok(None);
        }
        let look = self.settled(first, candidate.bounds)?;
        let mut fruit = self.describe(&look, Candidate { score: score * look.sureness(), ..candidate });
        // The detector learned its labellers' loose margins, and the mask can miss a dim part, so meet halfway.
        fruit.visible_box = halfway(candidate.bounds, fruit.visible_box);
        Ok(Some(Outlined { fruit, shown: look.shown().collect() }))
    }

    /// The head takes a fruit's size partly from its box, so it looks again with the box moved onto what shows.
    fn settled(&self, mut look: Look, mut marked: Rect) -> Result<Look> {
        for _ in 1..MOST_LOOKS {
            marked = self.shown_box(&look, marked);
            let framed = look.outline.bounds();
            let Some(next) = Look::at(self.model, self.photo, marked, framed)? else { break };
            look = next;
            if look.outline.bounds().long_side() < CRAMPED * framed.long_side() {
                break;
            }
        }
        Ok(look)
    }

    fn shown_box(&self, look: &Look, otherwise: Rect) -> Rect {
        look.shown_box().map_or(otherwise, |shown| shown.intersection(&self.photo.frame()))
    }

    fn describe(&self, look: &Look, candidate: Candidate) -> Fruit {
        let colour = skin::mean_colour(&look.spots);
        let ball = (look.verdict.ball / look.verdict.fruit).ln() + self.foliage.ball_evidence(colour) > BALL_LOG_ODDS;
        Fruit {
            score: candidate.score,
            class: candidate.class,
            visible_box: self.shown_box(look, candidate.bounds),
            outline: look.outline.clone(),
            visible: look.visible,
            colour,
            ball,
            radius_error: Some(radius_error(look)),
            blush: if ball { None } else { self.foliage.blush(&look.spots) },
        }
    }
}

fn radius_error(look: &Look) -> f32 {
    LEAST_RADIUS_ERROR.hypot(HIDDEN_RIM_ERROR * (1.0 - look.rim_seen)).hypot(BLUR_ERROR * look.blur)
}

fn halfway(a: Rect, b: Rect) -> Rect {
    Rect(a.0.midpoint(b.0), a.1.midpoint(b.1), a.2.midpoint(b.2), a.3.midpoint(b.3))
}

/// Outlines the round thing at `point`, fruit or not, starting from a guess at its diameter.
pub fn outline_at(model: &Model, photo: &Photo, point: Point, diameter: f32) -> Result<Option<Fruit>> {
    let mut bounds = Rect::centered(point, diameter, diameter);
    let mut last = None;
    for _ in 0..LOOKS_FROM_A_GUESS {
        let Some(look) = Look::at(model, photo, bounds, bounds)? else { return Ok(None) };
        bounds = look.outline.bounds();
        last = Some(look);
    }
    let outliner = Outliner::new(model, photo);
    let around_point = last.filter(|look| look.outline.contains(point));
    Ok(around_point.map(|look| outliner.describe(&look, Candidate { score: look.sureness(), class: 0, bounds })))
}
