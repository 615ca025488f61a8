//! The tree's growth curve: a daily gain in weight, which is never negative, summed into a diameter.

use super::assumptions::*;
use super::unknowns::Unknown;
use crate::classes::WEIGHT_POWER;
use crate::stats::interpolate;
use jiff::civil::date;
use measure::Day;
use nalgebra::{DMatrix, DVector};

pub const POWER: f64 = WEIGHT_POWER as f64;

// The curve's unknowns come first among the model's, in this order.
/// See VIGOUR_DAYS.
pub const VIGOUR: usize = 0;
/// Days by which the crop is younger than its bloom date says.
pub const DELAY: usize = 1;
const EARLY_WEIGHT: usize = 2;
/// See USUAL_AUTUMN.
pub const AUTUMN: usize = 3;
/// See USUAL_RIPENING.
pub const RIPENING: usize = 4;
/// From here on, what each week adds to what is left of the weather before it.
const WEATHER: usize = 5;

/// Gain is counted from this many days before bloom, which leaves room for a crop that is older than stated.
const DAYS_BEFORE_BLOOM: i32 = 90;
/// Days; the step of a numerical derivative.
const NUDGE: f64 = 0.01;

/// What is known of a curve before this season's evidence.
#[derive(Clone, Debug)]
pub struct Expectation {
    pub bloom: Day,
    pub bloom_is_stated: bool,
    /// If it is stated.
    pub harvest: Option<Day>,
    /// Whether the built-in curve applies.
    pub is_apple: bool,
    pub habit: Option<Habit>,
}

/// How a finished season grew.
#[derive(Clone, Debug)]
pub struct Habit {
    /// The first and last day of its evidence.
    pub days: (Day, Day),
    pub bloom: Day,
    pub bloom_is_stated: bool,
    vigour: f64,
    delay: f64,
    autumn: f64,
    ripening: f64,
    /// The log gain above the normal curve's, by age.
    swings: Vec<(f64, f64)>,
}

/// The usual bloom nearest to a day: 30 April in the north, 30 October in the south.
pub fn usual_bloom_near(day: Day) -> Day {
    let [north, south] = [4, 10].map(|month| (day - 182).anniversary_of(date(2000, month, 30)));
    if (north - day).abs() <= (south - day).abs() { north } else { south }
}

#[derive(Clone, Debug)]
pub struct Curve {
    expectation: Expectation,
    /// The curve is known from here to the end of its last week.
    start: Day,
    weeks: usize,
    /// Which week ends today.
    this_week: usize,
    /// The share of last season's swings that come again.
    swings_recur: f64,
    /// The log of a cool autumn's gain, for each day from `start`.
    cooling: Vec<f64>,
    /// What ripening takes from it besides.
    ripening: Vec<f64>,
}

/// The log diameter on each day, for one value of the unknowns.
#[derive(Clone, Debug)]
pub struct Trace {
    start: Day,
    log_sizes: Vec<f64>,
    /// A column a day, and a row for each of the curve's unknowns.
    gradient: DMatrix<f64>,
}

impl Curve {
    /// Reaches from a week before `first` to `last` at least.
    pub fn new(expectation: Expectation, first: Day, today: Day, last: Day) -> Self {
        let weeks_in = |days: i32| (days.max(0) + WEEK - 1) / WEEK;
        let weeks_before = weeks_in(today - first) + 1;
        let weeks = weeks_before + weeks_in(last - today);
        let start = today - WEEK * weeks_before;

        let bloom = expectation.bloom;
        let cold_from =
            usual_bloom_near(bloom).clamp(bloom - AUTUMN_KEEPS_ITS_DATE_DAYS, bloom + AUTUMN_KEEPS_ITS_DATE_DAYS);
        let ripe_from = |harvest: Day| cold_from.min(harvest - RIPENING_DAYS - COOL_AUTUMN[0].0 as i32);
        let ripe_from = expectation.harvest.map_or(cold_from, ripe_from);
        let slowing = |day: Day, from: Day| {
            if expectation.is_apple { interpolate(&COOL_AUTUMN, f64::from(day - from)).ln() } else { 0.0 }
        };
        let days = || start.through(start + WEEK * weeks);
        Self {
            cooling: days().map(|day| slowing(day, cold_from)).collect(),
            ripening: days().map(|day| slowing(day, ripe_from) - slowing(day, cold_from)).collect(),
            swings_recur: if expectation.is_apple { SWINGS_RECUR } else { 1.0 },
            expectation,
            start,
            weeks: weeks as usize,
            this_week: weeks_before as usize,
        }
    }

    pub fn is_apple(&self) -> bool {
        self.expectation.is_apple
    }

    pub fn unknowns(&self) -> Vec<Unknown> {
        let Expectation { bloom_is_stated, is_apple, ref habit, .. } = self.expectation;
        let bloom_spread = if bloom_is_stated { STATED_BLOOM_SPREAD } else { ASSUMED_BLOOM_SPREAD };
        let mut vigour = Unknown::heavy_tailed(USUAL_VIGOUR_MM.ln(), VIGOUR_SPREAD);
        let mut delay = Unknown::heavy_tailed(0.0, bloom_spread);
        let mut early_weight = Unknown::normal(0.0, EARLY_WEIGHT_SPREAD);
        let mut autumn = Unknown::normal(USUAL_AUTUMN, AUTUMN_SPREAD);
        let mut ripening = Unknown::normal(USUAL_RIPENING, RIPENING_SPREAD);
        let mut weather_spread = WEATHER_SPREAD;
        match habit {
            Some(habit) if is_apple => {
                vigour = vigour.after(habit.vigour, HABIT_RECURS);
                if habit.bloom_is_stated == bloom_is_stated {
                    delay = delay.after(habit.delay, HABIT_RECURS);
                }
                autumn = autumn.after(habit.autumn, HABIT_RECURS);
                ripening = ripening.after(habit.ripening, HABIT_RECURS);
            }
            Some(habit) => {
                vigour = Unknown::heavy_tailed(habit.vigour, VIGOUR_SPREAD);
                delay = Unknown::heavy_tailed(habit.delay, STATED_BLOOM_SPREAD);
                weather_spread = KNOWN_CROP_WEATHER_SPREAD;
            }
            None if is_apple => {}
            None => {
                vigour.spread = UNKNOWN_CROP_VIGOUR_SPREAD;
                early_weight.spread = UNKNOWN_CROP_EARLY_WEIGHT_SPREAD;
                weather_spread = UNKNOWN_CROP_WEATHER_SPREAD;
            }
        }
        let mut unknowns = vec![vigour, delay, early_weight, autumn, ripening];
        unknowns.push(Unknown::heavy_tailed(0.0, weather_spread));
        let news = Unknown::heavy_tailed(0.0, weather_spread * weekly_news());
        unknowns.extend(std::iter::repeat_n(news, self.weeks));
        unknowns
    }

    /// The unknowns of the weeks after today.
    pub fn weeks_to_come(&self) -> std::ops::RangeInclusive<usize> {
        WEATHER + self.this_week + 1..=WEATHER + self.weeks
    }

    /// What today's spell adds to the spread of each week to come.
    pub fn unsettled(&self, values: &[f64]) -> f64 {
        SPELL_MAY_LAST * weekly_news() * self.weather(values)[self.this_week].abs()
    }

    /// The log gain above the normal one, at `start` and at the end of each week.
    fn weather(&self, values: &[f64]) -> Vec<f64> {
        let fade = |spell: &mut f64, news: &f64| {
            *spell = weekly_memory() * *spell + news;
            Some(*spell)
        };
        values[WEATHER..=WEATHER + self.weeks].iter().scan(0.0, fade).collect()
    }

    /// In days of full gain.
    fn normal_gain(&self, age: f64) -> f64 {
        let swing = self.expectation.habit.as_ref().map_or(0.0, |habit| interpolate(&habit.swings, age));
        (self.swings_recur * swing).exp() / (1.0 + (EARLY_RATE * (HALF_GAIN_AGE - age)).exp())
    }

    fn age_at_start(&self, values: &[f64]) -> f64 {
        f64::from(self.start - self.expectation.bloom) - values[DELAY]
    }

    /// The weight at `start`, then each day's gain. `age` is the crop's at `start`.
    fn gains(&self, values: &[f64], age: f64) -> Vec<f64> {
        let days_before = (self.start - self.expectation.bloom).max(0) + DAYS_BEFORE_BLOOM;
        let before: f64 = (0..days_before).map(|day| self.normal_gain(age - f64::from(day) - 0.5)).sum();
        let weather = self.weather(values);
        let gain = |day: usize| {
            let (week, into_week) = week_of(day);
            let spell = weather[week] + into_week * (weather[week + 1] - weather[week]);
            let slowing = values[AUTUMN] * self.cooling[day] + values[RIPENING] * self.ripening[day];
            self.normal_gain(age + day as f64 + 0.5) * (spell + slowing).exp()
        };
        let days = 0..self.weeks * WEEK as usize;
        std::iter::once(before * values[EARLY_WEIGHT].exp()).chain(days.map(gain)).collect()
    }

    pub fn trace(&self, values: &[f64]) -> Trace {
        let age = self.age_at_start(values);
        let gains = self.gains(values, age);
        let delayed_gains = self.gains(values, age - NUDGE);

        let count = WEATHER + self.weeks + 1;
        let mut log_sizes = Vec::with_capacity(gains.len());
        let mut gradient = DMatrix::zeros(count, gains.len());
        let mut weight = 0.0;
        let mut weight_gradient = DVector::zeros(count);
        weight_gradient[EARLY_WEIGHT] = gains[0];
        for (index, (gain, delayed)) in gains.iter().zip(delayed_gains).enumerate() {
            weight += gain;
            weight_gradient[DELAY] += (delayed - gain) / NUDGE;
            if let Some(day) = index.checked_sub(1) {
                let (week, into_week) = week_of(day);
                weight_gradient[AUTUMN] += gain * self.cooling[day];
                weight_gradient[RIPENING] += gain * self.ripening[day];
                add_weather(&mut weight_gradient, week, gain * (1.0 - into_week));
                add_weather(&mut weight_gradient, week + 1, gain * into_week);
            }
            log_sizes.push(values[VIGOUR] + (weight / VIGOUR_DAYS).ln() / POWER);
            gradient.column_mut(index).axpy(1.0 / (POWER * weight), &weight_gradient, 0.0);
            gradient[(VIGOUR, index)] = 1.0;
        }
        Trace { start: self.start, log_sizes, gradient }
    }

    /// The same curve in normal weather.
    pub fn usual_trace(&self, values: &[f64]) -> Trace {
        let mut usual = values.to_vec();
        usual[WEATHER..=WEATHER + self.weeks].fill(0.0);
        self.trace(&usual)
    }

    /// The mean log gain over whole weeks that end on `until`, above that of normal weather at its slowest.
    /// Returns it with its gradient.
    pub fn thriving(&self, values: &[f64], until: Day, weeks: usize) -> (f64, DVector<f64>) {
        let last = ((until - self.start) / WEEK) as usize;
        let share = 0.5 / weeks as f64;
        let mut gradient = DVector::zeros(WEATHER + self.weeks + 1);
        for week_end in (last - weeks..last).flat_map(|week| [week, week + 1]) {
            add_weather(&mut gradient, week_end, share);
            gradient[AUTUMN] += share * self.cooling[week_end * WEEK as usize];
            gradient[RIPENING] += share * self.ripening[week_end * WEEK as usize];
        }
        let fitted: f64 = gradient.iter().zip(values).map(|(slope, value)| slope * value).sum();
        (fitted - gradient[AUTUMN] - gradient[RIPENING], gradient)
    }

    pub fn habit(&self, values: &[f64], days: (Day, Day)) -> Habit {
        let age = self.age_at_start(values);
        let swing = |(week, spell): (usize, f64)| (age + f64::from(WEEK) * week as f64, spell);
        let mut swings = vec![(age - NUDGE, values[EARLY_WEIGHT])];
        swings.extend(self.weather(values).into_iter().enumerate().take(self.this_week + 1).map(swing));
        Habit {
            days,
            bloom: self.expectation.bloom,
            bloom_is_stated: self.expectation.bloom_is_stated,
            vigour: values[VIGOUR],
            delay: values[DELAY],
            autumn: values[AUTUMN],
            ripening: values[RIPENING],
            swings,
        }
    }
}

/// The share of a spell that is left after a week.
fn weekly_memory() -> f64 {
    (-f64::from(WEEK) / WEATHER_MEMORY_DAYS).exp()
}

/// The share of the weather's spread that is new each week.
fn weekly_news() -> f64 {
    (1.0 - weekly_memory().powi(2)).sqrt()
}

/// The week that a day from the start is in, and the share of it that has passed at the day's middle.
fn week_of(day: usize) -> (usize, f64) {
    let week = WEEK as usize;
    (day / week, ((day % week) as f64 + 0.5) / f64::from(WEEK))
}

/// Adds `slope` times the gradient of the weather at the end of `week`.
fn add_weather(gradient: &mut DVector<f64>, week: usize, mut slope: f64) {
    let memory = weekly_memory();
    for earlier in gradient.as_mut_slice()[WEATHER..=WEATHER + week].iter_mut().rev() {
        *earlier += slope;
        slope *= memory;
    }
}

impl Trace {
    /// The days before and after `time`, and the share of the way between them. Level beyond the ends.
    fn between(&self, time: f64) -> (usize, f64) {
        let last = self.log_sizes.len() - 1;
        let since = (time - f64::from(self.start.number())).clamp(0.0, last as f64);
        let before = (since as usize).min(last - 1);
        (before, since - before as f64)
    }

    /// `time` is in days since 1970.
    pub fn at(&self, time: f64) -> f64 {
        let (before, share) = self.between(time);
        self.log_sizes[before] + share * (self.log_sizes[before + 1] - self.log_sizes[before])
    }

    pub fn gradient_at(&self, time: f64) -> DVector<f64> {
        let (before, share) = self.between(time);
        self.gradient.column(before).lerp(&self.gradient.column(before + 1), share)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nagano() -> (Curve, Vec<f64>, Day) {
        let bloom = Day::of(date(2026, 4, 30));
        let expectation = Expectation { bloom, bloom_is_stated: true, harvest: None, is_apple: true, habit: None };
        let curve = Curve::new(expectation, bloom + 32, bloom + 90, bloom + 185);
        let mut values: Vec<f64> = curve.unknowns().iter().map(|unknown| unknown.expected).collect();
        values[VIGOUR] = 88f64.ln();
        values[AUTUMN] = 1.0;
        (curve, values, bloom)
    }

    #[test]
    fn with_a_cool_autumn_the_curve_is_naganos() {
        let (curve, values, bloom) = nagano();
        let trace = curve.trace(&values);
        for (age, mm) in [(32, 23.0), (46, 35.2), (62, 47.2), (93, 66.4), (124, 79.5), (154, 86.2), (185, 90.5)] {
            let traced = trace.at((bloom + age).number().into()).exp();
            assert!((traced - mm).abs() < 1.5, "{traced} for {mm}");
        }
    }

    #[test]
    fn the_gradient_is_the_curves_slope_in_every_unknown() {
        let (curve, values, bloom) = nagano();
        let time = f64::from((bloom + 150).number()) + 0.3;
        let trace = curve.trace(&values);
        for (index, slope) in trace.gradient_at(time).iter().enumerate() {
            let mut nudged = values.clone();
            nudged[index] += 1e-4;
            assert!(((curve.trace(&nudged).at(time) - trace.at(time)) / 1e-4 - slope).abs() < 1e-4, "{index}");
        }
    }
}
