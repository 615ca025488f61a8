use jiff::civil::Date;
use measure::{Mm, Px};
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;

/// The sizes that a fruit or ball can have.
pub const DIAMETER_MM: RangeInclusive<Mm> = Mm(5.0)..=Mm(300.0);
/// In bytes.
const LONGEST_NAME: usize = 200;
const MOST_CLASSES: usize = 40;
const YEARS: RangeInclusive<i16> = 2000..=2199;
/// From a lens's nearest focus to where a fruit is a few pixels.
const DISTANCE_M: RangeInclusive<f32> = 0.1..=100.0;

/// What is known of the trees in view: the `[block]` settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Block {
    pub name: String,
    pub crop: Crop,
    pub variety: String,
    /// Full bloom and harvest. Their month and day apply to every season.
    pub bloom: Option<Date>,
    pub harvest: Option<Date>,
    pub target_mm: Option<Mm>,
    pub units: Units,
    /// Each size class's name and least diameter in mm. Empty for the crop's usual classes.
    pub size_classes: Vec<(String, f32)>,
    /// Left, top, right and bottom of the part of the view that counts, as shares of the season's first photo.
    pub region: Option<[f32; 4]>,
    /// The diameter of the balls that hang among the fruit.
    pub ball_mm: Option<Mm>,
    /// From the camera to the fruit.
    pub distance_m: Option<f32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Units {
    #[default]
    Mm,
    Inches,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Crop {
    #[default]
    Apple,
    Other(String),
}

impl From<String> for Crop {
    fn from(name: String) -> Self {
        match name.trim().to_lowercase().as_str() {
            "apple" | "apples" => Self::Apple,
            other => Self::Other(other.to_owned()),
        }
    }
}

impl From<Crop> for String {
    fn from(crop: Crop) -> Self {
        match crop {
            Crop::Apple => "apple".into(),
            Crop::Other(name) => name,
        }
    }
}

impl Crop {
    /// What a caliper would read. An apple is round, so its area gives the steadiest figure;
    /// other fruit is measured across its long axis.
    pub fn diameter(&self, radius: Px, width: Px) -> Px {
        if *self == Self::Apple { radius * 2.0 } else { width }
    }
}

/// A setting that cannot be right.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum BadBlock {
    #[error("name and variety can be {LONGEST_NAME} bytes long at most")]
    LongName,
    #[error("target_mm must be from {} to {}", DIAMETER_MM.start(), DIAMETER_MM.end())]
    Target,
    #[error("ball_mm must be from {} to {}", DIAMETER_MM.start(), DIAMETER_MM.end())]
    Ball,
    #[error("distance_m must be from {} to {}", DISTANCE_M.start(), DISTANCE_M.end())]
    Distance,
    #[error("size_classes can hold {MOST_CLASSES} classes, each from {} to {} mm", DIAMETER_MM.start(), DIAMETER_MM.end())]
    SizeClasses,
    #[error("region must be [left, top, right, bottom], each a share from 0 to 1")]
    Region,
    #[error("bloom and harvest need a year from {} to {}", YEARS.start(), YEARS.end())]
    Year,
    #[error("harvest must come after bloom")]
    HarvestBeforeBloom,
}

impl Block {
    /// Names the first setting that cannot be right.
    pub fn check(&self) -> Result<(), BadBlock> {
        let is_no_diameter = |mm: Mm| !DIAMETER_MM.contains(&mm);
        let is_no_span = |from: f32, to: f32| !(0.0 <= from && from < to && to <= 1.0);
        let classes = &self.size_classes;
        let problem = if self.name.len().max(self.variety.len()) > LONGEST_NAME {
            BadBlock::LongName
        } else if self.target_mm.is_some_and(is_no_diameter) {
            BadBlock::Target
        } else if self.ball_mm.is_some_and(is_no_diameter) {
            BadBlock::Ball
        } else if self.distance_m.is_some_and(|metres| !DISTANCE_M.contains(&metres)) {
            BadBlock::Distance
        } else if classes.len() > MOST_CLASSES || classes.iter().any(|class| is_no_diameter(Mm(class.1))) {
            BadBlock::SizeClasses
        } else if self
            .region
            .is_some_and(|[left, top, right, bottom]| is_no_span(left, right) || is_no_span(top, bottom))
        {
            BadBlock::Region
        } else if [self.bloom, self.harvest].iter().flatten().any(|date| !YEARS.contains(&date.year())) {
            BadBlock::Year
        } else if self.bloom.zip(self.harvest).is_some_and(|(bloom, harvest)| harvest <= bloom) {
            BadBlock::HarvestBeforeBloom
        } else {
            return Ok(());
        };
        Err(problem)
    }
}
