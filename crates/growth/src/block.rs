use crate::DIAMETER_MM;
use jiff::civil::Date;
use measure::{Mm, Px};
use serde::{Deserialize, Serialize};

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

impl Block {
    /// Names the first setting that cannot be right.
    pub fn check(&self) -> Result<(), String> {
        let problem = if self.name.len().max(self.variety.len()) > 200 {
            "name and variety can be 200 bytes long at most"
        } else if self.target_mm.is_some_and(|mm| !DIAMETER_MM.contains(&mm)) {
            "target_mm must be from 5 to 300"
        } else if self.ball_mm.is_some_and(|mm| !DIAMETER_MM.contains(&mm)) {
            "ball_mm must be from 5 to 300"
        } else if self.distance_m.is_some_and(|metres| !(0.1..=100.0).contains(&metres)) {
            "distance_m must be from 0.1 to 100"
        } else if self.size_classes.len() > 40
            || self.size_classes.iter().any(|class| !DIAMETER_MM.contains(&Mm(class.1)))
        {
            "size_classes can hold 40 classes, each from 5 to 300 mm"
        } else if self.region.is_some_and(|[left, top, right, bottom]| {
            !(0.0 <= left && left < right && right <= 1.0 && 0.0 <= top && top < bottom && bottom <= 1.0)
        }) {
            "region must be [left, top, right, bottom], each a share from 0 to 1"
        } else if [self.bloom, self.harvest].iter().flatten().any(|date| !(2000..2200).contains(&date.year())) {
            "bloom and harvest need a year from 2000 to 2199"
        } else if self.bloom.zip(self.harvest).is_some_and(|(bloom, harvest)| harvest <= bloom) {
            "harvest must come after bloom"
        } else {
            return Ok(());
        };
        Err(problem.to_owned())
    }
}
