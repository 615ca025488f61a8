//! What a report says. This is also the JSON API, so a field keeps its name and meaning.

use growth::classes::SizeClass;
use growth::forecast::Estimate;
use growth::season::Fate;
use jiff::civil::Date;
use measure::{Day, Digest, FruitId, Outline, Point};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub title: String,
    pub variety: String,
    pub date: Date,
    pub simulated: bool,
    #[serde(flatten)]
    pub summary: Summary,
    /// Half the 90% interval of `diameter` that comes from calibration.
    pub diameter_doubt: Option<f32>,
    pub growth_percent_per_day: Option<f32>,
    /// Why `forecast` is missing.
    pub no_forecast: Option<String>,
    pub harvest: Option<Date>,
    pub harvest_assumed: bool,
    pub harvest_grams: Option<f32>,
    pub size_classes: Vec<SizeClass>,
    pub curve: Vec<(Date, f32)>,
    pub forecast_curve: Vec<(Date, f32)>,
    /// In mm, on this year's dates.
    pub last_year: Vec<(Date, f32)>,
    /// From 0 for green skin to 1 for red.
    pub redness: Vec<(Date, f32)>,
    pub measured_fruit: usize,
    pub fruit: Vec<FruitRow>,
    #[serde(skip)]
    pub photo: Option<Shown>,
    #[serde(skip)]
    pub sheets: Vec<Sheet>,
}

/// The answer, small enough to keep for every unit of a fleet.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    /// Diameters are in mm if this is true, and otherwise in the pixels of the season's first photo.
    pub calibrated: bool,
    /// How the grower likes to read them.
    pub units: growth::Units,
    /// The day of the last usable photo, which the figures describe.
    pub measured_on: Option<Date>,
    pub diameter: Option<f32>,
    pub growth_per_day: Option<f32>,
    pub forecast: Option<Estimate>,
    pub target_mm: Option<f32>,
    pub verdict: Option<Verdict>,
    /// How many fruit the figures rest on.
    pub fruit_count: usize,
    /// Worst first.
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Under,
    On,
    Over,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    pub kind: Concern,
    pub message: String,
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Concern {
    Silent,
    Drop,
    Lens,
    Stale,
    Battery,
    Clock,
    SlowGrowth,
}

#[derive(Debug, Serialize)]
pub struct FruitRow {
    pub number: FruitId,
    pub class: String,
    pub status: Fate,
    pub last_seen: Date,
    /// On `last_seen`.
    pub diameter: f32,
    /// Half its 90% interval.
    pub diameter_doubt: Option<f32>,
    pub forecast: Option<Estimate>,
    /// Day number and diameter.
    #[serde(skip)]
    pub readings: Vec<(Day, f32)>,
}

#[derive(Debug)]
pub struct Shown {
    pub digest: Digest,
    pub picture: String,
    pub taken: jiff::civil::DateTime,
    pub size: Point,
    pub outlines: Vec<(FruitId, Outline)>,
}

#[derive(Debug)]
pub struct Sheet {
    pub picture: String,
    pub date: Date,
    /// The fruit in each cell.
    pub fruit: Vec<FruitId>,
}

impl Report {
    pub fn count(&self, fate: Fate) -> usize {
        self.fruit.iter().filter(|fruit| fruit.status == fate).count()
    }
}
