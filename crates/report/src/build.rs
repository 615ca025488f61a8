//! Fills a report from what `growth` worked out.

use crate::{Assumed, FruitRow, Report, Result, SetAsideRow, sentence, warnings};
use growth::calendar::{Carried, Phase};
use growth::farm::works_in_season;
use growth::forecast::NoForecast;
use growth::season::{Fate, Fruit, Harvest, Season, SetAside, TreeDay};
use growth::{Block, Units, classes};
use jiff::civil::Date;
use measure::{Day, Mm};
use store::Store;

fn dated(points: impl IntoIterator<Item = (Day, f32)>) -> Vec<(Date, f32)> {
    points.into_iter().map(|(day, value)| (day.date(), value)).collect()
}

pub(crate) fn dated_mm(points: &[(Day, Mm)]) -> Vec<(Date, f32)> {
    dated(points.iter().map(|&(day, mm)| (day, mm.0)))
}

/// In the report's unit: millimetres if there are any, and otherwise pixels.
fn diameter(tree: &TreeDay) -> f32 {
    tree.diameter.map_or(tree.px.0, |diameter| diameter.value.0)
}

impl Report {
    /// The report as it stood on `date`. `fallback_title` names a block that has no name of its own.
    pub fn new(store: &Store, date: Date, units: Option<Units>, fallback_title: &str) -> Result<Self> {
        store.snapshot(|| {
            let profile = store.profile()?;
            let calendar = store.calendar()?;
            let day = Day::of(date);
            let title = if profile.block.name.is_empty() { fallback_title } else { &profile.block.name };
            let mut report = Self {
                title: title.to_owned(),
                variety: profile.block.variety.clone(),
                date,
                simulated: profile.simulated,
                no_forecast: Some(sentence(&NoForecast::NoFruit.to_string())),
                ..Self::default()
            };
            report.summary.units = units.unwrap_or(profile.block.units);
            match calendar.phase(day) {
                Phase::InSeason(span) => {
                    let season = store.season_in(&calendar, span, day)?;
                    report.describe(&season, calendar.plan(span).carried);
                    report.season = Some(season);
                    report.add_pictures(store)?;
                    let notes = store.notes()?;
                    report.works = works_in_season(notes.iter().map(|stored| &stored.note), span.first..=day);
                }
                Phase::Between { last: Some(span) } => {
                    report.summary.between_seasons = true;
                    report.no_forecast = Some(crate::words::between_seasons(span.last.date()));
                }
                Phase::Between { last: None } => {}
            }
            report.summary.warnings = warnings::all(&report, store)?;
            Ok(report)
        })
    }

    fn describe(&mut self, season: &Season, carried: Carried) {
        let summary = &mut self.summary;
        summary.calibrated = season.is_calibrated();
        summary.target_mm = season.block.target_mm.map(|target| target.0);
        summary.fruit_count = season.counted().count();
        summary.judgement = season.judgement();
        summary.verdict = summary.judgement.and_then(|judgement| judgement.verdict());
        if let Some(today) = season.today() {
            self.describe_today(today);
        }

        self.curve = dated(season.days.iter().map(|tree| (tree.day, diameter(tree))));
        self.last_year = dated_mm(&season.last_year);
        self.redness = dated(season.redness.iter().copied());
        self.blush = dated(season.blush.iter().copied());
        self.measured_fruit = season.fruit.iter().filter(|fruit| fruit.measured).count();
        self.balls = season.balls;
        self.set_aside = season.set_aside.iter().map(set_aside_row).collect();
        let is_listed =
            |fruit: &&Fruit| fruit.fate != Fate::Glimpsed || Some(fruit.last_seen.date()) >= self.summary.measured_on;
        self.fruit = season.fruit.iter().filter(is_listed).map(|fruit| fruit_row(season, fruit)).collect();

        let assumed =
            [(carried.target, Assumed::Target), (carried.bloom, Assumed::Bloom), (carried.harvest, Assumed::Harvest)];
        self.carried_over = assumed.into_iter().filter_map(|(is_carried, what)| is_carried.then_some(what)).collect();
        self.harvest = season.block.harvest.filter(|_| season.is_calibrated());
        self.harvest_assumed = carried.harvest;
        match &season.harvest {
            Ok(harvest) => self.describe_harvest(season, harvest),
            Err(reason) => self.no_forecast = Some(sentence(&reason.to_string())),
        }
    }

    fn describe_today(&mut self, today: &TreeDay) {
        let in_pixels = |share: f32| share * today.px.0;
        let relative = today.relative_growth;
        self.summary.measured_on = Some(today.day.date());
        self.summary.diameter = Some(diameter(today));
        self.diameter_doubt = today.diameter.map(|diameter| diameter.half_range().0);
        self.summary.growth_per_day =
            today.growth.map(|growth| growth.value.0).or(relative.map(|share| in_pixels(share.value)));
        self.growth_per_day_doubt =
            today.growth.map(|growth| growth.half_range().0).or(relative.map(|share| in_pixels(share.half_range())));
        self.growth_percent_per_day = relative.map(|share| 100.0 * share.value);
    }

    fn describe_harvest(&mut self, season: &Season, harvest: &Harvest) {
        self.no_forecast = None;
        self.harvest = Some(harvest.day.date());
        self.harvest_assumed |= harvest.assumed;
        self.summary.forecast = Some(harvest.mean.into());
        self.forecast_curve = dated_mm(&harvest.path);
        if let Some(share) = season.size_spread {
            let block = Block { units: self.summary.units, ..season.block.clone() };
            let mean = harvest.mean.value;
            self.size_classes = classes::size_classes(&block, mean, mean * share);
            self.harvest_grams = classes::mean_grams(&block.crop, mean, mean * share);
        }
    }
}

fn fruit_row(season: &Season, fruit: &Fruit) -> FruitRow {
    let readings = match season.is_calibrated() {
        true => season.sizes_in_mm(fruit).into_iter().map(|(day, mm)| (day, mm.0)).collect(),
        false => fruit.sizes.iter().map(|&(day, px)| (day, px.0)).collect(),
    };
    FruitRow {
        number: fruit.number,
        class: fruit.class.clone(),
        status: fruit.fate,
        counted: fruit.counted,
        last_seen: fruit.last_seen.date(),
        diameter: fruit.diameter.map_or(fruit.px.0, |diameter| diameter.value.0),
        diameter_doubt: fruit.diameter.map(|diameter| diameter.half_range().0),
        forecast: fruit.harvest.map(Into::into),
        readings,
    }
}

fn set_aside_row(reading: &SetAside) -> SetAsideRow {
    SetAsideRow {
        entry: reading.entry.clone(),
        fruit: reading.fruit,
        date: reading.day.date(),
        diameter_mm: reading.diameter,
        expected_mm: reading.expected,
    }
}
