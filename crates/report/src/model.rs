//! What a report says. This is also the JSON API, so a field keeps its name and meaning.

use growth::classes::SizeClass;
use growth::forecast::Estimate;
use growth::season::{Fate, Season};
use growth::verdict::Judgement;
pub use growth::verdict::Verdict;
use jiff::civil::Date;
use measure::{Day, Digest, FruitId, Mm, Outline, Point};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub title: String,
    pub variety: String,
    pub date: Date,
    pub simulated: bool,
    #[serde(flatten)]
    pub summary: Summary,
    /// Half the 90% interval of `diameter`.
    pub diameter_doubt: Option<f32>,
    /// Half the 90% interval of `growth_per_day`.
    pub growth_per_day_doubt: Option<f32>,
    pub growth_percent_per_day: Option<f32>,
    /// Why `forecast` is missing.
    pub no_forecast: Option<String>,
    pub harvest: Option<Date>,
    pub harvest_assumed: bool,
    /// What nobody has stated for this season, and is taken from another year's plan.
    pub carried_over: Vec<Assumed>,
    pub harvest_grams: Option<f32>,
    pub size_classes: Vec<SizeClass>,
    pub curve: Vec<(Date, f32)>,
    pub forecast_curve: Vec<(Date, f32)>,
    /// In mm, on this year's dates.
    pub last_year: Vec<(Date, f32)>,
    /// From 0 for green skin to 1 for red.
    pub redness: Vec<(Date, f32)>,
    /// The mean share of red skin. Empty if the detector tells none.
    pub blush: Vec<(Date, f32)>,
    pub measured_fruit: usize,
    /// How many balls the scale rests on. One that was hung anew counts again.
    pub balls: usize,
    pub set_aside: Vec<SetAsideRow>,
    pub fruit: Vec<FruitRow>,
    /// What the figures were read from. None between seasons.
    #[serde(skip)]
    pub season: Option<Season>,
    #[serde(skip)]
    pub photo: Option<Shown>,
    /// On a hub: the day of a later photo, whose picture has not arrived yet.
    #[serde(skip)]
    pub photo_awaited: Option<Date>,
    /// What was done in the block this season.
    #[serde(skip)]
    pub works: Vec<(Day, growth::Work)>,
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
    /// None while it is too early or too close to tell.
    pub verdict: Option<Verdict>,
    /// The verdict, or why there is none. None without both a forecast and a target.
    pub judgement: Option<Judgement>,
    /// Last season is over and the next has not begun, so there are no figures.
    pub between_seasons: bool,
    /// How many fruit the figures rest on.
    pub fruit_count: usize,
    /// Worst first.
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Assumed {
    Target,
    Bloom,
    Harvest,
}

/// A caliper reading that disagrees with the rest, and has no part in the figures.
#[derive(Debug, Serialize)]
pub struct SetAsideRow {
    /// The id of its entry.
    pub entry: String,
    pub fruit: FruitId,
    pub date: Date,
    pub diameter_mm: Mm,
    /// None if its date is far from the season's photos.
    pub expected_mm: Option<Mm>,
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
    /// Whether today's figures rest on it.
    pub counted: bool,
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
