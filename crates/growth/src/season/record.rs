//! What is stored about a season: the photos' days, each fruit's daily sizes, and what people entered.

use super::Size;
use crate::{BALL_CLASS, Correction, Note, Spot};
use measure::{Day, FruitId, Mm, Px, Rect, Similarity};
use std::collections::BTreeMap;

/// A day with a usable photo, as the last of them showed it.
#[derive(Clone, Copy, Debug)]
pub struct PhotoDay {
    pub day: Day,
    pub frame: Rect,
    pub view: Similarity,
    /// The lens's focal length, in that photo's pixels.
    pub focal: Option<Px>,
}

/// What a spot in one of the season's photos shows.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub fruit: Option<FruitId>,
    pub view: Similarity,
}

#[derive(Clone, Debug)]
pub struct Reading {
    /// The id of its note.
    pub entry: String,
    pub fruit: FruitId,
    pub day: Day,
    pub diameter: Mm,
    /// Its standard error as a share, if it is not a caliper's own.
    pub(super) error: Option<f32>,
}

/// What a person said that a track is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ruling {
    NotAFruit,
    NotOnThisTree,
    Hanging(Day),
    Dropped(Day),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Sightings {
    /// In order of day, each with whether the detector took it for a ball.
    pub days: Vec<(Day, Size, bool)>,
    /// The class that most days agree on, and its lead.
    pub class: String,
    lead: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Record {
    /// In order.
    pub days: Vec<PhotoDay>,
    pub(super) tracks: BTreeMap<FruitId, Sightings>,
    /// These three are in the order entered.
    pub(super) readings: Vec<Reading>,
    pub(super) rulings: Vec<(FruitId, Ruling)>,
    pub(super) same_fruit: Vec<(FruitId, FruitId)>,
    /// Millimetres to one of the view's pixels, from a ball that was pointed at or a distance.
    pub(super) stated_scales: Vec<f32>,
    /// The days of thinnings and picks.
    pub(super) removals: Vec<Day>,
}

impl Record {
    /// A fruit's size on a day after its others.
    pub fn add(&mut self, fruit: FruitId, day: Day, size: Size, class: &str) {
        let track = self.tracks.entry(fruit).or_default();
        track.days.push((day, size, class == BALL_CLASS));
        // Boyer and Moore's majority vote.
        if track.lead == 0 {
            class.clone_into(&mut track.class);
        }
        track.lead = if track.class == class { track.lead + 1 } else { track.lead - 1 };
    }

    /// A reading after those entered before it.
    pub fn add_reading(&mut self, entry: &str, fruit: FruitId, day: Day, diameter: Mm) {
        self.readings.push(Reading { entry: entry.to_owned(), fruit, day, diameter, error: None });
    }

    /// The spots that `enter` will ask about.
    pub fn spots(note: &Note) -> impl Iterator<Item = &Spot> {
        let other =
            if let Note::Correction { correction: Correction::SameAs(other), .. } = note { Some(other) } else { None };
        note.spot().into_iter().chain(other)
    }

    /// Takes in a note after those entered before it. `find` gives None for a spot outside this season.
    pub fn enter(&mut self, id: &str, note: &Note, find: impl Fn(&Spot) -> Option<Place>) {
        let fruit_at = |spot: &Spot| find(spot)?.fruit;
        match note {
            Note::Caliper { spot, date, diameter_mm } => {
                if let Some(fruit) = fruit_at(spot) {
                    self.add_reading(id, fruit, Day::of(*date), *diameter_mm);
                }
            }
            Note::Scale { spot, mm_per_px } => {
                self.stated_scales.extend(find(spot).map(|place| mm_per_px / place.view.scale()));
            }
            Note::Thinning { date } | Note::Pick { date } => self.removals.push(Day::of(*date)),
            Note::Correction { spot, date, correction } => {
                let Some(fruit) = fruit_at(spot) else { return };
                let ruling = match correction {
                    Correction::NotAFruit => Ruling::NotAFruit,
                    Correction::NotOnThisTree => Ruling::NotOnThisTree,
                    Correction::StillHanging => Ruling::Hanging(Day::of(*date)),
                    Correction::Dropped => Ruling::Dropped(Day::of(*date)),
                    Correction::SameAs(other) => {
                        return self.same_fruit.extend(fruit_at(other).map(|other| (fruit, other)));
                    }
                };
                self.rulings.push((fruit, ruling));
            }
            _ => {}
        }
    }

    pub fn last_reading_day(&self) -> Option<Day> {
        self.readings.iter().map(|reading| reading.day).max()
    }

    /// Makes one track, under the lower number, of any two that a person said are one fruit, and keeps the last
    /// reading of each fruit and day. Returns the number that each merged track now has.
    pub(super) fn tidy(&mut self) -> BTreeMap<FruitId, FruitId> {
        let mut merged: BTreeMap<FruitId, FruitId> = BTreeMap::new();
        for (one, other) in std::mem::take(&mut self.same_fruit) {
            let [one, other] = [one, other].map(|fruit| merged.get(&fruit).copied().unwrap_or(fruit));
            if one == other {
                continue;
            }
            let [kept, gone] = [one.min(other), one.max(other)];
            merged.values_mut().filter(|now| **now == gone).for_each(|now| *now = kept);
            merged.insert(gone, kept);
            let Some(later) = self.tracks.remove(&gone) else { continue };
            let track = self.tracks.entry(kept).or_insert_with(|| Sightings { days: Vec::new(), ..later.clone() });
            track.days.extend(later.days);
            track.days.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.weight.total_cmp(&a.1.weight)));
            track.days.dedup_by_key(|seen| seen.0);
        }
        let renumber = |fruit: &mut FruitId| *fruit = merged.get(fruit).copied().unwrap_or(*fruit);
        self.rulings.iter_mut().for_each(|(fruit, _)| renumber(fruit));
        self.readings.iter_mut().for_each(|reading| renumber(&mut reading.fruit));
        let keyed = self.readings.drain(..).map(|reading| ((reading.fruit, reading.day), reading));
        self.readings = keyed.collect::<BTreeMap<_, _>>().into_values().collect();
        merged
    }

    /// Forgets what was seen or measured after `day`.
    pub(super) fn cut_after(&mut self, day: Day) {
        self.days.retain(|photo| photo.day <= day);
        self.tracks.values_mut().for_each(|track| track.days.retain(|seen| seen.0 <= day));
        self.tracks.retain(|_, track| !track.days.is_empty());
        self.readings.retain(|reading| reading.day <= day);
        self.rulings.retain(|(_, ruling)| !matches!(ruling, Ruling::Dropped(gone) if *gone > day));
    }
}
