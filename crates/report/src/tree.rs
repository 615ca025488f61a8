//! A unit's report on its tree, in each format.

use crate::chart::{self, Bar, Drawing, Sizes};
use crate::document::{Answer, Document, Section, Tone};
use crate::sheet::{self, Cell, Sheet};
use crate::words::status;
use crate::{Addresses, Format, Pictures, Report, Result, embedded, html, long_date, pdf, sections};
use growth::classes::ClassTable;
use growth::farm::{GrowthCurves, Tree};

pub(crate) const PHOTO_WIDTH: f32 = 900.0;
const FRUIT_COLUMNS: &[&str] = &[
    "block",
    "fruit",
    "status",
    "measured_on",
    "unit",
    "diameter",
    "plus_minus",
    "growth_per_day",
    "forecast",
    "forecast_low",
    "forecast_high",
    "class",
    "counted",
];

impl Report {
    /// None without millimetres.
    pub(crate) fn tree(&self) -> Option<Tree> {
        Tree::of(self.season.as_ref()?)
    }

    /// Sorts the harvest into a farm's classes, in place of the unit's own.
    pub fn grade(&mut self, table: &ClassTable) {
        let Some(season) = &self.season else { return };
        if let (Ok(harvest), Some(spread)) = (&season.harvest, season.size_spread) {
            self.size_classes = table.filled(harvest.mean.value, harvest.mean.value * spread);
        }
    }

    /// A file that stands alone.
    pub fn render(&self, format: Format, pictures: &Pictures) -> Result<Vec<u8>> {
        let address = |name: &str| pictures.get(name).map(|jpeg| embedded(jpeg));
        match format {
            Format::Html => Ok(html::page(&self.title, html::report(self, &address)).into_string().into_bytes()),
            Format::Pdf => pdf::render(&self.document(&address, format)),
            Format::Xlsx => sheet::xlsx(&self.document(&address, format), &self.sheets_for_workbook()),
            Format::Csv => self.fruit_sheet().csv(),
            Format::Json => Ok(serde_json::to_vec_pretty(self)?),
        }
    }

    pub(crate) fn document(&self, address: Addresses, format: Format) -> Document {
        let mut all = self.charts();
        // The page has these remarks above its list of fruit.
        if format != Format::Html && !self.fruit.is_empty() {
            all.push(Section { title: "The fruit".into(), remarks: self.remarks(), wide: true, ..Section::default() });
        }
        if format != Format::Xlsx {
            all.extend(self.photo_section(address, format));
        }
        let tone = if self.is_stale() { Tone::Plain } else { Tone::of(self.summary.verdict) };
        Document {
            title: self.title.clone(),
            subtitle: self.subtitle(),
            simulated: self.simulated,
            answer: Some(Answer { tone, headline: self.headline(), outlook: self.outlook() }),
            figures: self.figures().into(),
            warnings: self.summary.warnings.iter().map(|warning| warning.message.clone()).collect(),
            sections: all,
        }
    }

    fn charts(&self) -> Vec<Section> {
        let ruler = self.summary.ruler();
        let mut charts = Vec::from_iter(sections::season(&Sizes {
            ruler,
            curve: &self.curve,
            forecast_curve: &self.forecast_curve,
            last_year: &self.last_year,
            forecast: self.summary.forecast,
            target: self.summary.target_mm.filter(|_| self.summary.calibrated),
        }));
        charts.extend(match self.tree() {
            Some(tree) => sections::growth(&GrowthCurves::of(&tree), &self.works, ruler),
            None => self.relative_growth(),
        });
        let classes = self.size_classes.iter();
        let bars: Vec<_> = classes.map(|class| Bar { name: &class.name, share: class.share, range: None }).collect();
        let weight = self.harvest_grams.map(|grams| sections::weight(grams, self.summary.units));
        charts.extend(chart::bars(&bars).map(|bars| Section::drawn("Expected at harvest", bars, weight)));
        charts.extend(sections::blush(&self.blush));
        charts
    }

    fn relative_growth(&self) -> Option<Section> {
        Some(Section::drawn("Growth a day", chart::relative_growth(&self.season.as_ref()?.days, &self.works)?, []))
    }

    fn photo_section(&self, address: Addresses, format: Format) -> Option<Section> {
        let mut section = Section { title: "Latest photo".into(), wide: true, ..Section::default() };
        if let Some(date) = self.photo_awaited {
            section.remarks.push(format!("Waiting for the picture of {}, which has not arrived yet.", long_date(date)));
        }
        if let Some(photo) = &self.photo {
            let fates = self.fruit.iter().map(|fruit| (fruit.number, fruit.status)).collect();
            let markup = chart::outlined(photo, address(&photo.picture), &fates, PHOTO_WIDTH);
            let height = PHOTO_WIDTH * photo.size[1] / photo.size[0];
            section.drawing = Some(Drawing { width: PHOTO_WIDTH, height, markup });
            let taken = photo.taken.strftime("%-d %B, %H:%M");
            let tap = if format == Format::Html { " Tap a fruit for its curve." } else { "" };
            section.remarks.insert(0, format!("{taken}.{tap} Orange has stalled; grey is not counted."));
        }
        (!section.remarks.is_empty()).then_some(section)
    }

    fn sheets_for_workbook(&self) -> Vec<Sheet> {
        let ruler = self.summary.ruler();
        let mut classes = Sheet::new("Size classes", &["class", "least_mm", "share"]);
        for class in &self.size_classes {
            classes.push([Cell::text(&class.name), Cell::number(class.least_mm.0), Cell::number(class.share)]);
        }
        let season = sections::season_sheet(ruler, [&self.curve, &self.forecast_curve, &self.last_year]);
        let mut sheets = vec![season, classes, self.fruit_sheet()];
        sheets.extend(self.tree().map(|tree| sections::growth_sheet(&GrowthCurves::of(&tree), &self.works, ruler)));
        sheets.extend(sections::blush_sheet(&self.blush));
        sheets
    }

    /// The mean, then each fruit.
    fn fruit_sheet(&self) -> Sheet {
        let summary = &self.summary;
        let ruler = summary.ruler();
        let mut sheet = Sheet::new("Fruit", FRUIT_COLUMNS);
        let mean = [
            Cell::text(&self.title),
            Cell::text("mean"),
            Cell::text(self.headline()),
            Cell::date(summary.measured_on),
            Cell::text(ruler.unit),
            Cell::length(ruler, summary.diameter),
            Cell::length(ruler, self.diameter_doubt),
            Cell::growth(ruler, summary.growth_per_day),
        ];
        sheet.push(mean.into_iter().chain(sections::forecast_cells(summary.forecast, ruler)));
        for fruit in &self.fruit {
            let start = [
                Cell::text(&self.title),
                Cell::Number(fruit.number.0.into()),
                Cell::text(status(fruit.status)),
                Cell::Date(fruit.last_seen),
                Cell::text(ruler.unit),
                Cell::length(ruler, fruit.diameter),
                Cell::length(ruler, fruit.diameter_doubt),
                Cell::Empty,
            ];
            let end = [Cell::text(&fruit.class), Cell::text(fruit.counted)];
            sheet.push(start.into_iter().chain(sections::forecast_cells(fruit.forecast, ruler)).chain(end));
        }
        sheet
    }
}
