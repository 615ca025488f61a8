//! A season's daily sizes, turned into a curve for the block and a fate for each fruit.

mod fate;
mod index;
mod scale;

pub use fate::Fate;
pub use index::shared_growth;
pub use scale::{Calibration, Scale};

use crate::stats::{Line, mean, median, robust_mean};
use crate::track::size_weight;
use crate::{Block, Crop};
use measure::{Day, FruitId, Point, Rect, Similarity};
use std::collections::BTreeMap;

/// One fruit on one day, or in one photo, in the season's view.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size {
    pub center: Point,
    pub radius: f32,
    pub width: f32,
    pub visible: f32,
    /// From 0 for green skin to 1 for red.
    pub redness: f32,
    pub weight: f32,
}

impl Size {
    pub fn of_sighting(
        view: Similarity,
        center: Point,
        radius: f32,
        width: f32,
        visible: f32,
        [red, green, _]: [u8; 3],
    ) -> Self {
        let balance = (f32::from(red) - f32::from(green)) / (f32::from(red) + f32::from(green)).max(1.0);
        let (radius, width) = (radius * view.scale(), width * view.scale());
        Self {
            center: view.apply(center),
            radius,
            width,
            visible,
            redness: ((balance + 0.08) / 0.45).clamp(0.0, 1.0),
            weight: size_weight(visible),
        }
    }

    /// One robust size from a day's sightings of a fruit, of which there must be one at least.
    pub fn of_day(sightings: &[Self]) -> Self {
        let robust = |value: fn(&Self) -> f32, usual: f32| {
            robust_mean(sightings.iter().map(|size| (value(size), size.weight)), usual).unwrap_or(0.0)
        };
        let usual = 0.05 * sightings[0].radius;
        Self {
            center: [robust(|size| size.center[0], 10.0 * usual), robust(|size| size.center[1], 10.0 * usual)],
            radius: robust(|size| size.radius, usual),
            width: robust(|size| size.width, 2.0 * usual),
            visible: robust(|size| size.visible, 1.0),
            redness: robust(|size| size.redness, 1.0),
            // The same leaf hides a fruit all day, so more photos help less than independent ones would.
            weight: crate::stats::mean(sightings.iter().map(|size| size.weight)).unwrap_or(0.0)
                * (sightings.len() as f32).sqrt(),
        }
    }
}

/// A day with a usable photo, and what the last of them covered.
#[derive(Clone, Copy, Debug)]
pub struct PhotoDay {
    pub day: Day,
    pub frame: Rect,
    pub view: Similarity,
}

/// Everything stored about a season, up to some day.
#[derive(Default)]
pub struct Record {
    pub days: Vec<PhotoDay>,
    /// By fruit number, in order of day.
    pub sizes: BTreeMap<FruitId, Vec<(Day, Size)>>,
    pub calibrations: Vec<Calibration>,
    /// The days of recorded thinnings and picks.
    pub removals: Vec<Day>,
    /// By fruit number: the class that most days agree on, and its lead.
    pub classes: BTreeMap<FruitId, (String, u32)>,
}

impl Record {
    pub fn last_caliper_day(&self) -> Option<Day> {
        let day = |one: &Calibration| if let Calibration::Caliper { day, .. } = one { Some(*day) } else { None };
        self.calibrations.iter().filter_map(day).max()
    }

    /// A fruit's size on a day after its others.
    pub fn add(&mut self, fruit: FruitId, day: Day, size: Size, class: &str) {
        self.sizes.entry(fruit).or_default().push((day, size));
        // Boyer and Moore's majority vote.
        let (leader, lead) = self.classes.entry(fruit).or_default();
        if *lead == 0 {
            class.clone_into(leader);
        }
        *lead = if leader == class { *lead + 1 } else { *lead - 1 };
    }
}

pub struct FruitHistory {
    pub number: FruitId,
    pub class: String,
    pub fate: Fate,
    /// PhotoDay, log diameter in the view's pixels, and weight.
    pub points: Vec<(Day, f32, f32)>,
    pub last: Size,
}

pub struct Season {
    pub fruit: Vec<FruitHistory>,
    /// The block's log size by day, from an arbitrary zero.
    index: BTreeMap<Day, f32>,
    /// The same, smoothed over a few days.
    trend: Vec<(f32, f32)>,
    pub scale: Option<Scale>,
    /// The block's mean redness by day.
    pub redness: Vec<(Day, f32)>,
}

impl Season {
    pub fn new(record: &Record, block: &Block) -> Self {
        let is_crop = |class: &str| Crop::from(class.to_owned()) == block.crop;
        let names_the_crop = record.classes.values().any(|(class, _)| is_crop(class));
        let history = |(&number, sizes): (&FruitId, &Vec<(Day, Size)>)| {
            let points = sizes
                .iter()
                .map(|(day, size)| (*day, block.crop.diameter(size.radius, size.width).max(0.1).ln(), size.weight))
                .collect();
            let class = record.classes.get(&number).map(|(class, _)| class.clone()).unwrap_or_default();
            Some(FruitHistory {
                number,
                fate: match fate::at_first_sight(sizes, &record.days, block) {
                    fate if fate.counts() && names_the_crop && !is_crop(&class) => Fate::OtherCrop,
                    fate => fate,
                },
                class,
                points,
                last: sizes.last()?.1,
            })
        };
        let fruit = record.sizes.iter().filter_map(history).collect();
        let mut season = Self { fruit, index: BTreeMap::new(), trend: Vec::new(), scale: None, redness: Vec::new() };
        // What is not fruit only shows against the block's growth, and then no longer counts toward it.
        season.fit_index();
        if fate::exclude_strangers(&mut season, record) {
            season.fit_index();
        }
        fate::settle(&mut season, record);
        season.scale = Scale::new(&season, &record.calibrations);

        let mut redness: BTreeMap<Day, Vec<(f32, f32)>> = BTreeMap::new();
        for (day, size) in season.counted().flat_map(|fruit| &record.sizes[&fruit.number]) {
            redness.entry(*day).or_default().push((size.redness, size.visible));
        }
        season.redness =
            redness.into_iter().filter_map(|(day, values)| Some((day, crate::stats::weighted_mean(values)?))).collect();
        season
    }

    fn fit_index(&mut self) {
        self.index = shared_growth(&self.counted().map(|fruit| fruit.points.as_slice()).collect::<Vec<_>>());
        self.trend = index::smoothed(&self.index);
    }

    /// The fruit that belongs to the tree, now or earlier.
    pub fn counted(&self) -> impl Iterator<Item = &FruitHistory> {
        self.fruit.iter().filter(|fruit| fruit.fate.counts())
    }

    pub fn counted_as(&self, number: FruitId) -> Option<&FruitHistory> {
        self.numbered(number).filter(|fruit| fruit.fate.counts())
    }

    fn numbered(&self, number: FruitId) -> Option<&FruitHistory> {
        self.fruit.binary_search_by_key(&number, |fruit| fruit.number).ok().map(|index| &self.fruit[index])
    }

    /// The fruit that today's figures rest on: what still hangs, or everything once the tree is bare.
    pub fn crop(&self) -> Vec<&FruitHistory> {
        let hanging: Vec<_> = self.counted().filter(|fruit| fruit.fate.hangs()).collect();
        if 5 * hanging.len() > self.counted().count() { hanging } else { self.counted().collect() }
    }

    pub fn days(&self) -> impl DoubleEndedIterator<Item = Day> + '_ {
        self.index.keys().copied()
    }

    fn trend_on(&self, day: Day) -> f32 {
        if self.trend.is_empty() { 0.0 } else { crate::stats::interpolate(&self.trend, day.number() as f32) }
    }

    /// A fruit's points relative to the block on the same day, which takes out growth and whatever
    /// the whole photo got wrong.
    fn relative<'a>(&'a self, fruit: &'a FruitHistory) -> impl Iterator<Item = (Day, f32, f32)> + Clone + 'a {
        fruit.points.iter().filter_map(|&(day, log, weight)| Some((day, log - self.index.get(&day)?, weight)))
    }

    /// A fruit's diameter in the view's pixels on any day: the block's trend and its own place near that day.
    pub fn diameter_px(&self, fruit: &FruitHistory, day: Day) -> f32 {
        let nearness = |other: Day| 1.0 / (1.0 + ((other - day) as f32 / 14.0).powi(2)).powi(2);
        let own = robust_mean(self.relative(fruit).map(|(other, log, weight)| (log, weight * nearness(other))), 0.04);
        own.map_or(fruit.points[fruit.points.len() - 1].1, |own| own + self.trend_on(day)).exp()
    }

    /// Millimetres for each of the view's pixels of this fruit; 1 when uncalibrated.
    pub fn factor(&self, fruit: FruitId) -> f32 {
        self.scale.as_ref().map_or(1.0, |scale| scale.of(fruit))
    }

    /// A fruit's daily sizes, in mm when calibrated, without each day's error that all fruit share.
    pub fn readings(&self, fruit: &FruitHistory) -> Vec<(Day, f32)> {
        let factor = self.factor(fruit.number);
        fruit.points.iter().map(|&(day, log, _)| (day, factor * log.exp() * self.correction(day))).collect()
    }

    /// The factor that puts a day's sizes on the block's trend. Fruit does not all swell and shrink
    /// by percents from one day to the next; light and a slightly misjudged view do that.
    fn correction(&self, day: Day) -> f32 {
        self.index.get(&day).map_or(1.0, |index| (self.trend_on(day) - index).exp())
    }

    /// The crop's mean diameter by day: today's fruit, carried back by the growth of the same fruit.
    pub fn block_curve(&self) -> Vec<(Day, f32)> {
        let Some(last) = self.days().next_back() else { return Vec::new() };
        let today = mean(self.crop().iter().map(|fruit| self.factor(fruit.number) * self.diameter_px(fruit, last)))
            .unwrap_or(0.0);
        self.days().map(|day| (day, today * (self.trend_on(day) - self.trend_on(last)).exp())).collect()
    }

    /// Relative growth a day over the `days` up to `until`, reaching further back if photos are sparse.
    pub fn growth_rate(&self, until: Day, days: i32) -> Option<f32> {
        let start =
            self.index.range(..=until - days).next_back().map_or(until - days, |(&day, _)| day).max(until - 3 * days);
        let line = Line::fit(self.index.range(start..=until).map(|(&day, &log)| ((day - until) as f32, log, 1.0)))?;
        (line.spread >= 4.0).then_some(line.slope)
    }

    fn typical_level(&self) -> Option<f32> {
        median(self.counted().filter_map(|fruit| self.level(fruit)))
    }

    fn level(&self, fruit: &FruitHistory) -> Option<f32> {
        crate::stats::weighted_mean(self.relative(fruit).map(|(_, log, weight)| (log, weight)))
    }
}
