//! Do the 90% ranges hold? The seasons here are made up by other rules than the model's own.

use jiff::civil::date;
use measure::{Day, FruitId, Mm, Px, Rect, Similarity};
use orchardcam_growth::season::{PhotoDay, Record, Season, Size};
use orchardcam_growth::track::size_weight;
use orchardcam_growth::{Block, Crop, Figure};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use std::collections::BTreeMap;

const SEASONS: u64 = 300;
const FOCAL: Px = Px(4000.0);
const BALL: Mm = Mm(65.0);

struct Dice(ChaCha8Rng);

impl Dice {
    fn between(&mut self, low: f32, high: f32) -> f32 {
        self.0.random_range(low..high)
    }

    fn days(&mut self, low: i32, high: i32) -> i32 {
        self.0.random_range(low..=high)
    }

    fn chance(&mut self, chance: f64) -> bool {
        self.0.random_bool(chance)
    }

    /// Nearly normal.
    fn spread(&mut self, deviation: f32) -> f32 {
        (0..3).map(|_| self.between(-1.0, 1.0)).sum::<f32>() * deviation
    }
}

/// What a site and variety do every year.
#[derive(Clone, Copy)]
struct Variety {
    form: u64,
    days_to_harvest: i32,
    harvest_mm: f32,
    /// From 0 to 1: how early the growth comes.
    earliness: f32,
}

impl Variety {
    fn crop(self) -> Crop {
        Crop::from(["apple", "apple", "apple", "pear", "peach"][self.form as usize].to_owned())
    }

    /// The diameter `part` of the way from bloom to harvest, from any scale.
    fn shape(self, part: f32) -> f32 {
        let sigmoid = |middle: f32, steepness: f32| 1.0 / (1.0 + (steepness * (middle - part)).exp());
        match self.form {
            // Gompertz's curve; Hondo's logistic; weight in a straight line from a later start.
            0 => (-2.9 * (-(3.0 + self.earliness) * part).exp()).exp(),
            1 => sigmoid(0.38 - 0.08 * self.earliness, 4.6),
            2 => ((part - 0.3 + 0.08 * self.earliness) * 25.0).exp().ln_1p().cbrt(),
            // A pear's diameter rises nearly straight, and a peach's rests while its stone hardens.
            3 => 0.05 + part.powf(1.0 - 0.2 * self.earliness),
            _ => 0.1 * part + 0.5 * sigmoid(0.2, 14.0) + 0.5 * sigmoid(0.8, 12.0),
        }
    }

    /// One year's mean diameter on each day from bloom, with its weather and perhaps a drought.
    fn year(self, dice: &mut Dice) -> Vec<f32> {
        let scale = self.harvest_mm * (1.0 + dice.spread(0.04)) / self.shape(1.0);
        let normal = |age: i32| scale * self.shape(age as f32 / self.days_to_harvest as f32);
        let dry_from = if dice.chance(0.3) { dice.days(50, self.days_to_harvest) } else { i32::MAX / 2 };
        let drought = dry_from..dry_from + dice.days(10, 35);
        let dry_share = dice.between(0.3, 0.7);
        let mut spell = 1.0;
        let mut sizes = vec![normal(0)];
        for age in 1..=self.days_to_harvest {
            if dice.chance(0.1) {
                spell = 1.0 + dice.spread(0.15);
            }
            let water = if drought.contains(&age) { dry_share } else { 1.0 };
            sizes.push(sizes[sizes.len() - 1] + spell * water * (normal(age) - normal(age - 1)));
        }
        sizes
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    OneVisit,
    Visits,
    Balls,
    Distance,
}

struct Hanging {
    size: f32,
    /// Millimetres that it gains on the mean, for each that the mean grows.
    pace: f32,
    nearness: f32,
    /// The share by which it swings nearer over the season.
    swing: f32,
    visible: f32,
}

struct Year {
    bloom: Day,
    sizes: Vec<f32>,
    fruit: Vec<Hanging>,
    record: Record,
    block: Block,
}

impl Year {
    fn diameter(&self, fruit: &Hanging, age: i32) -> f32 {
        let mean = self.sizes[age as usize];
        mean * fruit.size + fruit.pace * (mean - self.sizes[60])
    }

    /// Photos from the first weeks until `today` days after bloom.
    fn new(dice: &mut Dice, variety: Variety, bloom: Day, way: Way, today: i32) -> Self {
        let size_spread = dice.between(0.04, 0.08);
        let depth = dice.between(0.04, 0.13);
        let hanging = |_| Hanging {
            size: 1.0 + dice.spread(size_spread),
            pace: dice.spread(0.07),
            nearness: dice.spread(depth).exp(),
            swing: dice.spread(0.03),
            visible: dice.between(0.55, 1.1).min(1.0),
        };
        let fruit = (0..28).map(hanging).collect();
        let block = Block {
            crop: variety.crop(),
            bloom: dice.chance(0.6).then(|| (bloom + dice.days(-7, 7)).date()),
            harvest: Some((bloom + variety.days_to_harvest).date()),
            ball_mm: (way == Way::Balls).then_some(BALL),
            distance_m: (way == Way::Distance).then(|| 2.0 + dice.spread(0.15)),
            ..Block::default()
        };
        let mut year = Self { bloom, sizes: variety.year(dice), fruit, record: Record::default(), block };
        let first = dice.days(35, 55);
        year.photograph(dice, first, today, depth);
        let first_visit = dice.days(first, (first + 30).min(today));
        match way {
            Way::OneVisit => year.measure(dice, &[first_visit]),
            Way::Visits => year.measure(dice, &Vec::from_iter((first_visit..=today).step_by(18).take(3))),
            Way::Balls | Way::Distance => {}
        }
        year
    }

    fn photograph(&mut self, dice: &mut Dice, first: i32, today: i32, depth: f32) {
        let every = [2, 3, 7][dice.days(0, 2) as usize];
        let move_chance = if dice.chance(0.25) { 1.0 } else { 0.02 };
        let noise = dice.between(0.012, 0.035);
        let sag = dice.spread(0.04);
        // From a round fruitlet to one that looks 13% too large at 25 mm.
        let tallness = if self.block.crop == Crop::Apple { dice.between(0.0, 80.0) } else { 0.0 };
        let balls = [(); 4].map(|()| dice.spread(depth).exp());
        let mut leaves = vec![0.0; self.fruit.len()];
        let mut view = Similarity::default();
        let mut misjudged = 0.0;
        for age in (first..=today).filter(|age| (today - age) % every == 0) {
            let day = self.bloom + age;
            if dice.chance(move_chance) {
                view.dx += 150.0;
                misjudged = dice.spread(0.02);
            }
            let frame = Rect(0.0, 0.0, 6000.0, 4000.0);
            self.record.days.push(PhotoDay { day, frame, view, focal: Some(FOCAL) });
            let px_a_mm = FOCAL.0 / 2000.0 * (1.0 + misjudged + dice.spread(0.005));
            let part = age as f32 / self.sizes.len() as f32;
            let tree_looks = 1.0 + sag * part + tallness / self.sizes[age as usize].max(25.0).powi(2);
            let mut seen = Vec::new();
            for (fruit, leaf) in self.fruit.iter().zip(&mut leaves) {
                if dice.chance(f64::from(every) / 20.0) {
                    *leaf = dice.spread(0.1) * (1.1 - fruit.visible);
                }
                let looks = tree_looks * fruit.nearness * (1.0 + fruit.swing * part + *leaf);
                seen.push((self.diameter(fruit, age) * looks, fruit.visible, "fruit"));
            }
            seen.extend(balls.map(|nearness| (BALL.0 * nearness, 1.0, "ball")));
            for (number, (mm, visible, class)) in (1..).zip(seen) {
                let weight = size_weight(visible);
                let blunder = if dice.chance(0.02) { dice.between(0.7, 1.3) } else { 1.0 };
                let width = Px(px_a_mm * mm * blunder * (1.0 + dice.spread(noise) / weight.sqrt()));
                let center = [170.0 * number as f32, 2000.0];
                let size = Size { center, radius: width / 2.0, width, visible, redness: 0.0, blush: None, weight };
                if dice.chance(f64::from(visible) - 0.03) {
                    self.record.add(FruitId(number), day, size, class);
                }
            }
        }
    }

    /// People measure near fruit that they see well, and now and then slip.
    fn measure(&mut self, dice: &mut Dice, ages: &[i32]) {
        let reach = |fruit: &Hanging| fruit.visible + fruit.nearness;
        let mut chosen: Vec<(u32, &Hanging)> = (1..).zip(&self.fruit).collect();
        chosen.sort_by(|a, b| reach(b.1).total_cmp(&reach(a.1)));
        chosen.truncate(dice.days(5, 12) as usize);
        let care = dice.between(0.005, 0.018);
        let mut readings = Vec::new();
        for (&age, &(number, fruit)) in ages.iter().flat_map(|age| chosen.iter().map(move |fruit| (age, fruit))) {
            let mm = self.diameter(fruit, age) * (1.0 + dice.spread(care));
            let swapped = (mm % 10.0).floor() * 10.0 + (mm / 10.0).floor();
            let slips = [mm / 10.0, mm + 30.0, mm / 25.4, swapped.max(5.0), self.diameter(&self.fruit[0], age)];
            let read = if dice.chance(0.04) { slips[dice.days(0, 4) as usize] } else { mm };
            readings.push((FruitId(number), self.bloom + age, Mm(read)));
        }
        readings.into_iter().for_each(|(fruit, day, mm)| self.record.add_reading("", fruit, day, mm));
    }

    fn season(&self, last_year: Option<&Season>) -> Season {
        Season::new(self.record.clone(), &self.block, Day::MAX, last_year)
    }
}

/// How many ranges of one kind held, and their errors and widths in mm.
#[derive(Default)]
struct Score {
    count: f32,
    held: f32,
    off: f32,
    width: f32,
}

#[test]
fn ranges_hold_nine_times_in_ten() {
    let mut scores: BTreeMap<String, Score> = BTreeMap::new();
    let mut score = |name: String, figure: Figure<Mm>, truth: f32| {
        let score = scores.entry(name).or_default();
        let off = figure.value - Mm(truth);
        score.count += 1.0;
        score.held += f32::from(off.abs() <= figure.half_range());
        score.off += off.0.abs();
        score.width += 2.0 * figure.half_range().0;
    };
    for seed in 0..SEASONS {
        let mut dice = Dice(ChaCha8Rng::seed_from_u64(seed));
        let way = [Way::OneVisit, Way::Visits, Way::Balls, Way::Distance][(seed % 4) as usize];
        let variety = Variety {
            form: seed % 5,
            days_to_harvest: dice.days(130, 180),
            harvest_mm: dice.between(66.0, 92.0),
            earliness: dice.between(0.0, 1.0),
        };
        let bloom = Day::of(date(2026, if dice.chance(0.3) { 10 } else { 4 }, 25)) + dice.days(-20, 20);
        let last_bloom = bloom - 365 + dice.days(-8, 8);
        let last_year = (variety.crop() != Crop::Apple || dice.chance(0.3))
            .then(|| Year::new(&mut dice, variety, last_bloom, Way::Visits, variety.days_to_harvest).season(None));
        let today = dice.days(75, variety.days_to_harvest - 15);
        let year = Year::new(&mut dice, variety, bloom, way, today);

        let season = year.season(last_year.as_ref());
        let harvest = season.harvest.as_ref().unwrap_or_else(|reason| panic!("season {seed}: {reason}")).mean;
        let at_harvest = year.sizes[variety.days_to_harvest as usize];
        let now = season.today().unwrap();
        let [then, week_before] = [today, today - 7].map(|age| year.sizes[age as usize]);
        score("all: harvest".into(), harvest, at_harvest);
        score("all: today".into(), now.diameter.unwrap(), then);
        score("all: growth".into(), now.growth.unwrap(), (then - week_before) / 7.0);
        score(format!("harvest by {way:?}"), harvest, at_harvest);
        score(format!("harvest of form {}", variety.form), harvest, at_harvest);
        for fruit in season.counted() {
            let truth = year.diameter(&year.fruit[fruit.number.0 as usize - 1], variety.days_to_harvest);
            score("all: one fruit at harvest".into(), fruit.harvest.unwrap(), truth);
        }
    }
    for (name, Score { count, held, off, width }) in &scores {
        println!("{name}: held {:.3}, {:.2} mm out, {:.2} mm wide", held / count, off / count, width / count);
    }
    for (name, score) in &scores {
        // A part has a quarter or a fifth of the seasons, so chance alone moves it twice as far.
        let goal = if name.starts_with("all") { 0.85..=0.95 } else { 0.78..=1.0 };
        assert!(goal.contains(&(score.held / score.count)), "{name}");
    }
}
