//! Tonnes and bins in each size class, for a block or a farm.
//!
//! The ranges come from many possible crops, drawn from the errors of the mean, the spread and the
//! weight of a fruit. The draws are the same every time, so a report can be made again.

use crate::Figure;
use crate::classes::{ClassTable, LEAST_SHARE, apple_grams, by_weight};
use crate::stats::normal_share_below;
use measure::{Day, Mm};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use serde::Serialize;
use std::sync::LazyLock;

/// A European apple bin holds 300 to 400 kg, and an American one a little over 400.
pub const USUAL_BIN_KG: f32 = 400.0;
/// The standard error of a fruit's weight from its diameter, as a share: the fit is within 4.7% of its chart.
const WEIGHT_ERROR: f32 = 0.03;
const DRAWS: usize = 300;
/// Beyond this many standard deviations there is no fruit to speak of.
const FAR: f32 = 6.0;
/// A count of fruit is of the crop picked up to this many days later, which reaches back before bloom.
const COUNTED_BEFORE_DAYS: i32 = 270;
/// Or of the crop planned for this many days before, when picking runs late.
const COUNTED_AFTER_DAYS: i32 = 60;

/// A grower's count of the fruit on a typical tree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CropLoad {
    pub counted_on: Day,
    pub fruit_a_tree: f32,
}

impl CropLoad {
    /// The latest count of the crop that is picked on `harvest`. Last year's says nothing of this year's.
    pub fn of_harvest(loads: &[Self], harvest: Day) -> Option<Self> {
        let season = harvest - COUNTED_BEFORE_DAYS..=harvest + COUNTED_AFTER_DAYS;
        loads.iter().copied().filter(|load| season.contains(&load.counted_on)).max_by_key(|load| load.counted_on)
    }
}

/// One block's fruit at harvest.
#[derive(Clone, Copy, Debug)]
pub struct Lot {
    pub mean: Figure<Mm>,
    /// The standard deviation of its diameters, and the standard error of that as a share of it.
    pub spread: Mm,
    pub spread_error: f32,
    /// How many apples there are, taken as exact. None if nobody said, or for a crop whose weight we do not know.
    pub fruit: Option<f32>,
}

/// A figure with its 90% range.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    pub value: f32,
    pub low: f32,
    pub high: f32,
}

impl Interval {
    fn around(value: f32, mut draws: Vec<f32>) -> Self {
        draws.sort_unstable_by(f32::total_cmp);
        let tail = draws.len() / 20;
        // The likeliest class can only lose if the mean is off, so nearly every draw may lie below it.
        Self { value, low: draws[tail].min(value), high: draws[draws.len() - 1 - tail].max(value) }
    }

    pub fn times(self, factor: f32) -> Self {
        Self { value: self.value * factor, low: self.low * factor, high: self.high * factor }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PackedClass {
    pub name: String,
    pub least_mm: Mm,
    /// Of the count of fruit.
    pub share: Interval,
    pub tonnes: Option<Interval>,
    pub bins: Option<Interval>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Packout {
    /// Smallest first, without those that hold next to nothing.
    pub classes: Vec<PackedClass>,
    pub tonnes: Option<Interval>,
    pub bins: Option<Interval>,
    pub bin_kg: f32,
}

/// One possible crop, by class.
#[derive(Clone)]
struct Tally {
    fruit: Vec<f32>,
    tonnes: Vec<f32>,
}

impl Tally {
    fn add(&mut self, table: &ClassTable, mean: Mm, spread: Mm, fruit: f32, weight_factor: f32) {
        let tonnes = fruit * weight_factor * apple_grams(mean, spread) / 1e6;
        let (heavy_mean, heavy_spread) = by_weight(mean, spread);
        for (sum, share) in self.fruit.iter_mut().zip(table.shares(mean, spread)) {
            *sum += fruit * share;
        }
        for (sum, share) in self.tonnes.iter_mut().zip(table.shares(heavy_mean, heavy_spread)) {
            *sum += tonnes * share;
        }
    }
}

impl Packout {
    /// Of one block. Without a count of fruit it has shares alone.
    pub fn of_block(lot: Lot, table: &ClassTable, bin_kg: f32) -> Self {
        Self::of(&[lot], table, bin_kg)
    }

    /// Of the blocks whose fruit has been counted, which share a season's weather. None if there is none.
    pub fn of_farm(lots: &[Lot], table: &ClassTable, bin_kg: f32) -> Option<Self> {
        let counted: Vec<Lot> = lots.iter().copied().filter(|lot| lot.fruit.is_some()).collect();
        (!counted.is_empty()).then(|| Self::of(&counted, table, bin_kg))
    }

    fn of(lots: &[Lot], table: &ClassTable, bin_kg: f32) -> Self {
        let empty = Tally { fruit: vec![0.0; table.rows().len()], tonnes: vec![0.0; table.rows().len()] };
        let mut likeliest = empty.clone();
        let mut draws = vec![empty; DRAWS];
        let mut dice = ChaCha8Rng::seed_from_u64(0);
        let weather = shuffled_normals(&mut dice);
        let weight = shuffled_normals(&mut dice);
        for lot in lots {
            let fruit = lot.fruit.unwrap_or(1.0);
            likeliest.add(table, lot.mean.value, lot.spread, fruit, 1.0);
            let own = shuffled_normals(&mut dice);
            let evenness = shuffled_normals(&mut dice);
            for (index, draw) in draws.iter_mut().enumerate() {
                let off = lot.mean.shared_error * weather[index] + lot.mean.own_error * own[index];
                let mean = Mm((lot.mean.value + off).0.max(1.0));
                let spread = lot.spread * (lot.spread_error * evenness[index]).exp();
                draw.add(table, mean, spread, fruit, 1.0 + WEIGHT_ERROR * weight[index]);
            }
        }

        let interval =
            |read: &dyn Fn(&Tally) -> f32| Interval::around(read(&likeliest), draws.iter().map(read).collect());
        let is_weighed = lots.iter().all(|lot| lot.fruit.is_some());
        let all_fruit: f32 = lots.iter().map(|lot| lot.fruit.unwrap_or(1.0)).sum();
        let in_bins = |tonnes: Interval| tonnes.times(1000.0 / bin_kg);
        let mut classes = Vec::new();
        for (index, (name, least_mm)) in table.rows().iter().enumerate() {
            if likeliest.fruit[index] >= LEAST_SHARE * all_fruit {
                let share = interval(&|tally| tally.fruit[index] / all_fruit);
                let tonnes = is_weighed.then(|| interval(&|tally| tally.tonnes[index]));
                classes.push(PackedClass {
                    name: name.clone(),
                    least_mm: *least_mm,
                    share,
                    tonnes,
                    bins: tonnes.map(in_bins),
                });
            }
        }
        let tonnes = is_weighed.then(|| interval(&|tally| tally.tonnes.iter().sum()));
        Self { classes, tonnes, bins: tonnes.map(in_bins), bin_kg }
    }
}

/// Evenly spaced quantiles of the standard normal, which give steadier ranges than as many free draws.
fn shuffled_normals(dice: &mut ChaCha8Rng) -> Vec<f32> {
    static QUANTILES: LazyLock<Vec<f32>> =
        LazyLock::new(|| (0..DRAWS).map(|index| normal_quantile((index as f32 + 0.5) / DRAWS as f32)).collect());
    let mut normals = QUANTILES.clone();
    normals.shuffle(dice);
    normals
}

fn normal_quantile(share: f32) -> f32 {
    let mut z = 0.0;
    let mut step = FAR / 2.0;
    while step > 1e-4 {
        z += if normal_share_below(z) < share { step } else { -step };
        step /= 2.0;
    }
    z
}

#[cfg(test)]
mod tests {
    use super::super::Stand;
    use super::super::simulated::{Block, FRUIT_IN_BLOCK, TODAY};
    use super::*;

    fn lot(block: &Block) -> Lot {
        let stand = Stand::of(&block.trees.iter().map(Some).collect::<Vec<_>>()).unwrap();
        stand.harvest.unwrap().lot(&crate::Crop::Apple, Some((1000, FRUIT_IN_BLOCK / 1000.0)))
    }

    fn assert_ranges_hold(farms: u64, blocks_a_farm: u64) {
        let table = ClassTable::new([65.0, 70.0, 75.0, 80.0, 85.0, 90.0].map(|mm| (format!("{mm}"), Mm(mm))));
        let holds = |range: Interval, truth: f32| f32::from((range.low..=range.high).contains(&truth));
        let mut totals = Vec::new();
        let mut classes = Vec::new();
        for farm in 0..farms {
            let in_farm = |index: u64| Block::in_season(farm, 100 * farm + index, 1 + ((farm + index) % 3) as usize);
            let blocks: Vec<_> = (0..blocks_a_farm).map(in_farm).collect();
            let packout = Packout::of_farm(&blocks.iter().map(lot).collect::<Vec<_>>(), &table, USUAL_BIN_KG).unwrap();
            let graded = |from: Mm, to: Mm| blocks.iter().map(|block| block.tonnes_between(from, to)).sum::<f32>();
            totals.push(holds(packout.tonnes.unwrap(), graded(Mm(0.0), Mm(f32::MAX))));
            for class in &packout.classes {
                let next = table.rows().iter().map(|row| row.1).find(|&least| least > class.least_mm);
                classes.push(holds(class.tonnes.unwrap(), graded(class.least_mm, next.unwrap_or(Mm(f32::MAX)))));
            }
        }
        for (name, held) in [("totals", totals), ("classes", classes)] {
            let share = crate::stats::mean(held).unwrap();
            println!("{blocks_a_farm} blocks, {name}: {share:.3} held");
            assert!((0.85..=0.95).contains(&share), "{share} of {name}");
        }
    }

    #[test]
    fn a_blocks_ranges_hold_nine_times_in_ten() {
        assert_ranges_hold(400, 1);
    }

    #[test]
    fn a_farms_ranges_hold_nine_times_in_ten() {
        assert_ranges_hold(250, 4);
    }

    #[test]
    fn tonnes_are_the_count_times_the_weight_and_bins_follow() {
        let mean = Figure { value: Mm(81.0), own_error: Mm(1.0), shared_error: Mm(1.0) };
        let lot = Lot { mean, spread: Mm(0.5), spread_error: 0.1, fruit: Some(80_000.0) };
        let packout = Packout::of_block(lot, &ClassTable::bands(), 250.0);
        // 81 mm is an 80 count: 80 to a box of 19.05 kg.
        let tonnes = packout.tonnes.unwrap().value;
        assert!((tonnes / 19.05 - 1.0).abs() < 0.047, "{tonnes}");
        assert_eq!(packout.bins.unwrap().value, 4.0 * tonnes);
    }

    #[test]
    fn without_a_crop_load_there_are_shares_and_no_tonnes() {
        let lot = Lot { fruit: None, ..lot(&Block::new(1, 2)) };
        let packout = Packout::of_block(lot, &ClassTable::bands(), USUAL_BIN_KG);
        assert!(packout.tonnes.is_none() && packout.classes.iter().all(|class| class.bins.is_none()));
        assert!(packout.classes.iter().map(|class| class.share.value).sum::<f32>() > 0.98);
        assert_eq!(Packout::of_farm(&[lot], &ClassTable::bands(), USUAL_BIN_KG), None);
    }

    #[test]
    fn last_years_crop_load_does_not_stand_this_year() {
        let loads = [-365, -30, -10].map(|days| CropLoad { counted_on: TODAY + days, fruit_a_tree: 100.0 });
        assert_eq!(CropLoad::of_harvest(&loads, TODAY + 60), Some(loads[2]));
        assert_eq!(CropLoad::of_harvest(&loads, TODAY - 305), Some(loads[0]));
        assert_eq!(CropLoad::of_harvest(&loads[..1], TODAY + 60), None);
    }
}
