//! A season's daily sizes and people's entries, turned into the tree's figures and a fate for each fruit.

mod balls;
mod choice;
mod evidence;
mod fate;
mod index;
mod losses;
mod record;
mod size;
mod survey;
#[cfg(test)]
mod tests;
mod trouble;
mod working;

pub use fate::Fate;
pub use record::{PhotoDay, Place, Record};
pub use size::{Outlined, Size};
pub use trouble::{Drop, STALE_DAYS, Slowing, lens_trouble};

use crate::forecast::NoForecast;
use crate::model::{Habit, Model};
use crate::verdict::{Judgement, judge};
use crate::{Block, Figure};
use measure::{Day, FruitId, Mm, Point, Px};
use std::collections::BTreeMap;

/// A season as it stood on some day. Lengths in pixels are in the season's view.
#[derive(Clone, Debug)]
pub struct Season {
    /// The plan in force.
    pub block: Block,
    /// One for each day with photos; none if there is no fruit.
    pub days: Vec<TreeDay>,
    /// In order of number.
    pub fruit: Vec<Fruit>,
    pub harvest: Result<Harvest, NoForecast>,
    /// The standard deviation of diameters at harvest, or else today, as a share of their mean.
    pub size_spread: Option<f32>,
    pub slowing: Option<Slowing>,
    pub drop: Option<Drop>,
    pub set_aside: Vec<SetAside>,
    /// How many balls the scale rests on. One that was hung anew counts again.
    pub balls: usize,
    /// The mean share of red skin on the counted fruit. Empty if the detector tells none.
    pub blush: Vec<(Day, f32)>,
    /// Their mean colour, from 0 for green skin to 1 for red.
    pub redness: Vec<(Day, f32)>,
    /// Last season's mean, on this season's dates.
    pub last_year: Vec<(Day, Mm)>,
    /// Only if there are millimetres.
    fitted: Option<(Model, Habit)>,
    /// The number that each track has been merged into.
    merged: BTreeMap<FruitId, FruitId>,
}

/// The mean of today's counted fruit, as it was on one day.
#[derive(Clone, Copy, Debug)]
pub struct TreeDay {
    pub day: Day,
    pub px: Px,
    pub diameter: Option<Figure<Mm>>,
    /// A day, over the week up to this one. None until the photos span a few days.
    pub growth: Option<Figure<Mm>>,
    /// The same, as a share of the diameter.
    pub relative_growth: Option<Figure<f32>>,
}

/// One track, which may be no fruit at all.
#[derive(Clone, Debug)]
pub struct Fruit {
    pub number: FruitId,
    pub class: String,
    pub fate: Fate,
    /// Whether today's figures rest on it.
    pub counted: bool,
    /// Whether it has a caliper reading that stands.
    pub measured: bool,
    /// The next five describe it on this day.
    pub last_seen: Day,
    pub center: Point,
    pub visible: f32,
    pub blush: Option<f32>,
    pub px: Px,
    pub diameter: Option<Figure<Mm>>,
    pub harvest: Option<Figure<Mm>>,
    /// What the photos show, without each day's error that all fruit share.
    pub sizes: Vec<(Day, Px)>,
    /// On `last_seen`. Only the tree's fruit has a scale of its own.
    pub mm_per_px: Option<f32>,
}

#[derive(Clone, Debug)]
pub struct Harvest {
    pub day: Day,
    /// Whether the plan gives no date.
    pub assumed: bool,
    pub mean: Figure<Mm>,
    /// The mean's way from the last photo to harvest.
    pub path: Vec<(Day, Mm)>,
    /// The typical fruit on each day from the first photo to harvest, had the weather been normal.
    pub usual: Vec<(Day, Mm)>,
    /// By how much one more caliper visit would lower the mean's standard error.
    pub gain_from_calipers: Mm,
}

/// A caliper reading that disagrees with the rest of the evidence, and has no part in the figures.
#[derive(Clone, Debug, PartialEq)]
pub struct SetAside {
    /// The id of its note.
    pub entry: String,
    pub fruit: FruitId,
    pub day: Day,
    pub diameter: Mm,
    /// None if there is nothing to go by.
    pub expected: Option<Mm>,
}

impl Season {
    /// The season as it stood on `day`. The record may reach further, to the last caliper reading: a reading gives
    /// millimetres to the whole season, but a later one is used for nothing else.
    pub fn new(mut record: Record, block: &Block, day: Day, last_year: Option<&Season>) -> Self {
        let merged = record.tidy();
        let misdated = working::take_misdated(&mut record);
        let carried_back = working::carried_back(&record, block, day, last_year);
        record.cut_after(day);
        record.readings.extend(carried_back);
        let mut season = Self { merged, ..working::work_out(&record, block, day, last_year) };
        season.set_aside.extend(misdated);
        season
    }

    pub fn today(&self) -> Option<&TreeDay> {
        self.days.last()
    }

    pub fn is_calibrated(&self) -> bool {
        self.fitted.is_some()
    }

    pub fn counted(&self) -> impl Iterator<Item = &Fruit> {
        self.fruit.iter().filter(|fruit| fruit.counted)
    }

    fn position(&self, number: FruitId) -> Option<usize> {
        let number = self.merged.get(&number).unwrap_or(&number);
        self.fruit.binary_search_by_key(number, |fruit| fruit.number).ok()
    }

    /// The fruit that a track is, or is a part of.
    pub fn numbered(&self, number: FruitId) -> Option<&Fruit> {
        self.position(number).map(|index| &self.fruit[index])
    }

    /// From the fruit's own curve. None without millimetres, and for what is not the tree's fruit.
    pub fn diameter_on(&self, fruit: &Fruit, day: Day) -> Option<Mm> {
        let (model, _) = self.fitted.as_ref().filter(|_| fruit.fate.counts())?;
        Some(model.diameter(&[self.position(fruit.number)?], day))
    }

    /// A fruit's `sizes` in millimetres; empty without them.
    pub fn sizes_in_mm(&self, fruit: &Fruit) -> Vec<(Day, Mm)> {
        // The photos drift against the calipers, so the scale is that of each day.
        let scale_on = |day: Day| {
            let tree = self.days.get(self.days.partition_point(|tree| tree.day < day))?;
            Some(tree.diameter?.value.0 / tree.px.0)
        };
        let in_mm = |&(day, px): &(Day, Px)| {
            Some((day, Mm(px.0 * fruit.mm_per_px? * scale_on(day)? / scale_on(fruit.last_seen)?)))
        };
        fruit.sizes.iter().filter_map(in_mm).collect()
    }

    /// None without both a forecast and a target.
    pub fn judgement(&self) -> Option<Judgement> {
        Some(judge(self.harvest.as_ref().ok()?.mean, self.block.target_mm?))
    }
}
