//! The photo to choose fruit from, with each one marked by whether it is measured or worth measuring.

use growth::measuring::{self, Candidate};
use growth::season::{Fruit, Season};
use maud::{Markup, html};
use measure::{Day, FruitId, Mm, Outline, Px, Similarity};
use report::{Ruler, Shown, long_date};
use std::collections::{BTreeMap, HashSet};

pub(crate) const SCRIPT: &str = include_str!("viewer.js");

/// A fruit that is missing from the photo is marked where it was for this many days, to be corrected.
const MISSING_SHOWN_DAYS: i32 = 21;
/// Enough for a fruit's outline on a phone.
const OUTLINE_POINTS: usize = 20;

/// Each fruit's readings in order of day, by the number that the season knows it by.
pub(super) type Readings = BTreeMap<FruitId, Vec<(Day, Mm)>>;

pub(super) struct Mark<'a> {
    /// As the photo has it, which for a track that was merged is not the fruit's own.
    pub number: FruitId,
    outline: Outline,
    fruit: Option<&'a Fruit>,
    is_in_photo: bool,
    readings: &'a [(Day, Mm)],
    is_queried: bool,
    /// It has a reading from this visit that stands.
    pub is_done: bool,
    is_suggested: bool,
}

pub(super) struct Viewer<'a> {
    photo: &'a Shown,
    pub marks: Vec<Mark<'a>>,
    /// From left to right, done or not.
    pub suggested: Vec<FruitId>,
}

impl<'a> Viewer<'a> {
    /// `to_photo` takes the season's view to the photo's pixels. `day` is that of the visit.
    pub fn new(photo: &'a Shown, to_photo: Similarity, season: &'a Season, readings: &'a Readings, day: Day) -> Self {
        let mark = |number: FruitId, outline: Outline, is_in_photo: bool| {
            let fruit = season.numbered(number);
            let own_number = fruit.map_or(number, |fruit| fruit.number);
            let readings = readings.get(&own_number).map_or(&[][..], Vec::as_slice);
            let mut set_aside = season.set_aside.iter().filter(|reading| reading.fruit == own_number);
            let is_queried = set_aside.any(|reading| measuring::is_one_visit(reading.day, day));
            let is_done = !is_queried && readings.iter().any(|(read_on, _)| measuring::is_one_visit(*read_on, day));
            Mark { number, outline, fruit, is_in_photo, readings, is_queried, is_done, is_suggested: false }
        };
        let mut marks: Vec<Mark> =
            photo.outlines.iter().map(|(number, outline)| mark(*number, outline.clone(), true)).collect();

        let in_photo: HashSet<FruitId> = marks.iter().filter_map(|mark| Some(mark.fruit?.number)).collect();
        let is_missing = |fruit: &&Fruit| {
            let is_recent = Day::of(photo.taken.date()) - fruit.last_seen <= MISSING_SHOWN_DAYS;
            fruit.fate.counts() && is_recent && !in_photo.contains(&fruit.number)
        };
        for fruit in season.fruit.iter().filter(is_missing) {
            let radius = fruit.px.0 / 2.0;
            let outline = Outline::ellipse(fruit.center, radius, radius).map(|point| to_photo.apply(point));
            marks.push(mark(fruit.number, outline, false));
        }

        let candidates: Vec<Candidate> = marks.iter().filter_map(|mark| mark.candidate(day)).collect();
        let suggested = measuring::worth_measuring(&candidates);
        marks.iter_mut().for_each(|mark| mark.is_suggested = suggested.contains(&mark.number));
        Self { photo, marks, suggested }
    }

    /// The suggested fruit that is still to be measured, starting from the one that follows `after`.
    pub fn waiting(&self, after: Option<FruitId>) -> Vec<FruitId> {
        let mut waiting = self.suggested.clone();
        let start = waiting.iter().position(|number| Some(*number) == after).map_or(0, |position| position + 1);
        waiting.rotate_left(start);
        waiting.retain(|number| self.marks.iter().any(|mark| mark.number == *number && !mark.is_done));
        waiting
    }

    pub fn photo(&self, address: &str, ruler: Ruler) -> Markup {
        let [width, height] = self.photo.size;
        html! {
            svg #orchard viewBox={"0 0 " (width) " " (height)} role="img" aria-label="The tree, with its fruit outlined" {
                image #picture href=(address) width=(width) height=(height) preserveAspectRatio="none" {}
                @for mark in &self.marks { (mark.draw(ruler)) }
            }
        }
    }
}

pub(super) fn closeup() -> Markup {
    html! { svg #closeup.empty role="img" aria-label="Close-up" { use href="#picture" {} polygon {} } }
}

impl Mark<'_> {
    fn candidate(&self, day: Day) -> Option<Candidate> {
        let fruit = self.fruit.filter(|fruit| fruit.counted && self.is_in_photo)?;
        Some(Candidate {
            number: self.number,
            diameter: fruit.px,
            visible: fruit.visible,
            across: Px(self.outline.centroid()[0]),
            measured_on_another_visit: self.readings.iter().any(|(read_on, _)| !measuring::is_one_visit(*read_on, day)),
        })
    }

    fn about(&self, ruler: Ruler) -> String {
        let status = self.fruit.map_or("only glimpsed", |fruit| report::status(fruit.fate));
        let mut about = format!("Fruit {}: {status}.", self.number);
        if !self.is_in_photo {
            about += " It is not in this photo; the ring is where it was.";
        }
        if let Some((day, diameter)) = self.readings.last() {
            about += &format!(" Measured {} on {}.", ruler.length(diameter.0), long_date(day.date()));
        }
        about
    }

    fn draw(&self, ruler: Ruler) -> Markup {
        let [x, y] = self.outline.centroid().map(f32::round);
        let radius = self.outline.radius().round().max(1.0);
        let corners = self.outline.resampled(OUTLINE_POINTS).0;
        let points: String = corners.iter().map(|[x, y]| format!("{x:.0},{y:.0} ")).collect();
        let counts = self.fruit.is_some_and(|fruit| fruit.fate.counts());
        html! {
            g.suggested[self.is_suggested].measured[self.is_done].queried[self.is_queried].left-out[!counts]
                .unseen[!self.is_in_photo]
                data-mark=(self.number) data-circle={(x) " " (y) " " (radius)} data-about=(self.about(ruler)) {
                polygon points=(points) {}
                text x=(x) y=(y) font-size=(radius) { (self.number) @if !self.readings.is_empty() { "✓" } }
            }
        }
    }
}
