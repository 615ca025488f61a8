use jiff::civil::Date;
use measure::{Digest, Mm, Point};
use serde::{Deserialize, Serialize};

/// The sizes that a fruit or ball can have.
pub const DIAMETER_MM: std::ops::RangeInclusive<Mm> = Mm(5.0)..=Mm(300.0);

/// A point in a stored photo. Notes name this and never a track, so they survive tracking again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spot {
    /// The photo's digest.
    pub photo: Digest,
    pub point: Point,
}

/// Something that a person measured, did or decided.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    /// The fruit at `spot` had this diameter on `date`.
    Caliper {
        spot: Spot,
        date: Date,
        diameter_mm: Mm,
    },
    /// Things at `spot`'s distance have this scale in its photo: from a ball, or a distance and the lens.
    Scale {
        spot: Spot,
        mm_per_px: f32,
    },
    Thinning {
        date: Date,
    },
    Pick {
        date: Date,
    },
    /// From this date the unit watches another tree.
    Moved {
        date: Date,
    },
    /// Overrides the block's settings from the season of `date` on.
    Plan {
        date: Date,
        target_mm: Option<Mm>,
        bloom: Option<Date>,
        harvest: Option<Date>,
    },
    /// The note with this id was a mistake.
    Withdrawn {
        id: String,
    },
}
