use crate::{FruitRow, Report, Sheet, Shown, Verdict, warnings};
use anyhow::Result;
use growth::forecast::{Question, forecast, normal_apple_mm};
use growth::season::{Fate, Season};
use growth::stats::Z90;
use growth::{Block, Crop, Note, Units, classes};
use jiff::civil::{Date, date};
use measure::{Day, FruitId, SeasonId};
use std::collections::HashMap;
use store::{PictureKind, Store};

/// A forecast within this share of the target is on it: about half a size class.
const ON_TARGET: f32 = 0.03;
const SHEETS_SHOWN: usize = 8;
/// Without a harvest date, apples are forecast this long after bloom: mid-October or mid-April.
const USUAL_DAYS_TO_HARVEST: i32 = 168;

/// The block's settings with the grower's plan laid over them, for the season that began on `first_day`.
pub fn block_for(store: &Store, first_day: Day) -> Result<Block> {
    let mut block = store.profile()?.block;
    for stored in store.notes()? {
        // A plan made for a later season must not rewrite this one's reports.
        if let Note::Plan { date, target_mm, bloom, harvest, .. } = stored.note
            && Day::of(date) < first_day + 270
        {
            (block.target_mm, block.bloom, block.harvest) =
                (target_mm.or(block.target_mm), bloom.or(block.bloom), harvest.or(block.harvest));
        }
    }
    Ok(block)
}

fn dated(points: impl IntoIterator<Item = (Day, f32)>) -> Vec<(Date, f32)> {
    points.into_iter().map(|(day, value)| (day.date(), value)).collect()
}

impl Report {
    /// The report as it stood on `date`. `fallback_title` names a block that has no name of its own.
    pub fn new(store: &Store, date: Date, units: Option<Units>, fallback_title: &str) -> Result<Self> {
        store.snapshot(|| {
            let (profile, day) = (store.profile()?, Day::of(date));
            let title = if profile.block.name.is_empty() { fallback_title } else { &profile.block.name };
            let mut report = Self {
                title: title.to_owned(),
                variety: profile.block.variety.clone(),
                date,
                simulated: profile.simulated,
                ..Self::default()
            };
            report.summary.units = units.unwrap_or(profile.block.units);
            let season = match store.last_usable_photo(day)?.and_then(|photo| photo.links) {
                Some(links) => Some(report.describe_season(store, links.season)?),
                None => None,
            };
            if report.summary.diameter.is_none() {
                report.no_forecast = Some("No fruit has been measured yet.".into());
            }
            report.summary.warnings = warnings::all(&report, season.as_ref(), store)?;
            Ok(report)
        })
    }

    fn describe_season(&mut self, store: &Store, number: SeasonId) -> Result<Season> {
        let record = store.season_record(number, Day::of(self.date))?;
        let (first, last) = (record.days[0].day, record.days[record.days.len() - 1].day);
        let block = Block { units: self.summary.units, ..block_for(store, first)? };
        let mut season = Season::new(&record, &block);
        // A caliper reading from after the report's day gives the scale through the sizes of its own day.
        if let Some(measured_on) = record.last_caliper_day().filter(|&day| day > last) {
            season.scale = Season::new(&store.season_record(number, measured_on)?, &block).scale;
        }
        let curve = season.block_curve();

        let summary = &mut self.summary;
        (summary.calibrated, summary.target_mm, summary.measured_on) =
            (season.scale.is_some(), block.target_mm.map(|mm| mm.0), Some(last.date()));
        if let Some(&(day, diameter)) = curve.last() {
            let rate = season.growth_rate(day, 7);
            (summary.measured_on, summary.diameter, summary.growth_per_day) =
                (Some(day.date()), Some(diameter), rate.map(|rate| rate * diameter));
            self.growth_percent_per_day = rate.map(|rate| 100.0 * rate);
            self.diameter_doubt = season.scale.as_ref().map(|scale| Z90 * scale.common_doubt * diameter);
        }
        summary.fruit_count = season.crop().len();
        self.measured_fruit = season.scale.as_ref().map_or(0, |scale| scale.measured_fruit());
        (self.curve, self.redness) = (dated(curve), dated(season.redness.iter().copied()));
        let row = |fruit: &growth::season::FruitHistory| {
            let last_seen = fruit.points[fruit.points.len() - 1].0;
            let diameter = season.factor(fruit.number) * season.diameter_px(fruit, last_seen);
            let diameter_doubt = season.scale.as_ref().map(|scale| Z90 * scale.doubt(fruit.number) * diameter);
            FruitRow {
                number: fruit.number,
                class: fruit.class.clone(),
                status: fruit.fate,
                last_seen: last_seen.date(),
                diameter,
                diameter_doubt,
                forecast: None,
                readings: season.readings(fruit),
            }
        };
        let listed = season
            .fruit
            .iter()
            .filter(|fruit| fruit.fate != Fate::Glimpsed || fruit.points[fruit.points.len() - 1].0 == last);
        self.fruit = listed.map(row).collect();

        match self.summary.diameter.filter(|_| self.summary.calibrated) {
            Some(mm) => {
                self.look_ahead(&season, &block, first..=last, mm, last_year(store, &block, number, first, last)?)
            }
            None => self.no_forecast = Some("A forecast needs millimetres: measure a few fruit with a caliper.".into()),
        }
        self.add_pictures(store, number, first..=Day::of(self.date))?;
        Ok(season)
    }

    fn look_ahead(
        &mut self,
        season: &Season,
        block: &Block,
        days: std::ops::RangeInclusive<Day>,
        mm: f32,
        last_year: Vec<(Day, f32)>,
    ) {
        let (first, last) = (*days.start(), *days.end());
        self.last_year = dated(last_year.iter().map(|&(day, mm)| (day + 365, mm)));
        let bloom = block.bloom.map(|bloom| (first - 250).anniversary_of(bloom));
        let usual_harvest = || {
            (block.crop == Crop::Apple).then(|| bloom.unwrap_or_else(|| likely_bloom(last, mm)) + USUAL_DAYS_TO_HARVEST)
        };
        let Some(harvest) = block.harvest.map(|harvest| (first - 30).anniversary_of(harvest)).or_else(usual_harvest)
        else {
            self.no_forecast = Some("A forecast needs the harvest date.".into());
            return;
        };
        (self.harvest, self.harvest_assumed) = (Some(harvest.date()), block.harvest.is_none());

        let (crop, Some(scale)) = (season.crop(), &season.scale) else { return };
        let readings: Vec<_> = crop.iter().map(|fruit| season.readings(fruit)).collect();
        // On or after harvest day, the fruit's size now is the answer.
        let question = Question {
            crop: &block.crop,
            bloom,
            harvest: harvest.max(last),
            reference: (!last_year.is_empty()).then_some(&last_year[..]),
        };
        let found = match forecast(&readings, &question) {
            Ok(found) => found,
            Err(reason) => return self.no_forecast = Some(crate::words::sentence(&reason.to_string())),
        };
        let estimates: HashMap<FruitId, _> = crop.iter().map(|fruit| fruit.number).zip(found.fruit).collect();
        for row in &mut self.fruit {
            row.forecast =
                estimates.get(&row.number).copied().flatten().map(|estimate| estimate.widened(scale.doubt(row.number)));
        }
        // The curve is steadier than the last few readings, so the forecast starts from it.
        let joined = mm / found.path[0].1;
        let estimate = found.block.scaled(joined).widened(scale.common_doubt);
        self.forecast_curve = dated(found.path.into_iter().map(|(day, mm)| (day, mm * joined)));
        self.summary.forecast = Some(estimate);
        self.summary.verdict = block.target_mm.map(|target| match estimate.diameter_mm / target.0 - 1.0 {
            off if off < -ON_TARGET => Verdict::Under,
            off if off > ON_TARGET => Verdict::Over,
            _ => Verdict::On,
        });
        if let Some(spread_mm) = scale.size_spread.map(|share| share * estimate.diameter_mm) {
            self.size_classes = classes::size_classes(block, estimate.diameter_mm, spread_mm);
            self.harvest_grams = classes::mean_grams(&block.crop, estimate.diameter_mm, spread_mm);
        }
    }

    fn add_pictures(&mut self, store: &Store, season: SeasonId, days: std::ops::RangeInclusive<Day>) -> Result<()> {
        if let Some((digest, ..)) = store.pictured(PictureKind::Preview, days.clone())?.pop()
            && let Some(photo) = store.photo(digest)?
        {
            let outlines = photo.tracked().map(|(number, sighting)| (number, sighting.outline())).collect();
            let (picture, size) = (PictureKind::Preview.file_name(digest), [photo.width as f32, photo.height as f32]);
            self.photo = Some(Shown { digest, picture, taken: photo.time.zoned().datetime(), size, outlines });
        }
        let sheets = store.pictured(PictureKind::Sheet, days)?;
        for (digest, day, _) in crate::chart::thinned(&sheets, SHEETS_SHOWN) {
            if let Some(links) =
                store.photo(*digest)?.and_then(|photo| photo.links).filter(|links| links.season == season)
            {
                let fruit = links.fruit.into_iter().take(store::SHEET_FRUIT).collect();
                self.sheets.push(Sheet { picture: PictureKind::Sheet.file_name(*digest), date: day.date(), fruit });
            }
        }
        Ok(())
    }
}

/// Last year's block curve in mm; empty if that season is missing or was never calibrated.
fn last_year(store: &Store, block: &Block, season: SeasonId, first: Day, last: Day) -> Result<Vec<(Day, f32)>> {
    let Some(earlier) = store.main_season(first - 365..=last - 305)?.filter(|&earlier| earlier != season) else {
        return Ok(Vec::new());
    };
    let season = Season::new(&store.season_record(earlier, first)?, block);
    Ok(if season.scale.is_some() { season.block_curve() } else { Vec::new() })
}

/// The northern or the southern bloom, whichever better explains fruit of this size on this day.
fn likely_bloom(day: Day, mm: f32) -> Day {
    let age = (0..185).find(|&age| normal_apple_mm(age as f32) >= mm).unwrap_or(185);
    let [north, south] = [4, 10].map(|month| (day - age - 182).anniversary_of(date(2000, month, 30)));
    if (north - day + age).abs() <= (south - day + age).abs() { north } else { south }
}
