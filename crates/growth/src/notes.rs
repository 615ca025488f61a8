//! What people enter, and the rules that an entry must meet wherever it is made.

use crate::block::{Block, DIAMETER_MM};
use jiff::civil::Date;
use measure::{Day, Digest, Mm, Point};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::ops::RangeInclusive;

/// From a macro lens to a whole tree in a thumbnail.
const MM_PER_PX: RangeInclusive<f32> = 0.001..=100.0;
/// Any other year is a slip of the finger.
const YEARS: RangeInclusive<i16> = 1990..=2199;
/// Days before or after a season's photos from which a reading is taken. Further off, it is likely another season's.
const READING_REACH_DAYS: i32 = 30;
/// Room for a product and its dose.
pub const REMARK_CHARACTERS: usize = 200;

/// What a note is known by on every card and hub: 128 random bits, in hex.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct NoteId(String);

impl NoteId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_well_formed(&self) -> bool {
        self.0.parse::<Digest>().is_ok()
    }
}

impl From<String> for NoteId {
    fn from(text: String) -> Self {
        Self(text)
    }
}

/// A point in a stored photo. Notes name this and never a track, so they survive tracking again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spot {
    pub photo: Digest,
    pub point: Point,
}

/// Something that a person measured, did or decided. It is stored and sent as JSON, so names stay as they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    /// The fruit at `spot` had this diameter on `date`. A later reading of that fruit and date replaces it.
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
    /// On `date`, a person saw that the machine has the thing at `spot` wrong.
    Correction {
        spot: Spot,
        date: Date,
        correction: Correction,
    },
    Thinning {
        date: Date,
    },
    Pick {
        date: Date,
    },
    Irrigation {
        date: Date,
        #[serde(default)]
        remark: String,
    },
    Spray {
        date: Date,
        #[serde(default)]
        remark: String,
    },
    /// From this date the unit watches another tree.
    Moved {
        date: Date,
    },
    /// Overrides the block's settings from the season of `date` on. What is None stays as it was.
    Plan {
        date: Date,
        target_mm: Option<Mm>,
        bloom: Option<Date>,
        harvest: Option<Date>,
        #[serde(skip_serializing_if = "Option::is_none")]
        ball_mm: Option<Mm>,
        #[serde(skip_serializing_if = "Option::is_none")]
        distance_m: Option<f32>,
    },
    /// The note with this id was a mistake. If that is itself a withdrawal, this undoes it.
    Withdrawn {
        id: NoteId,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Correction {
    NotAFruit,
    NotOnThisTree,
    StillHanging,
    Dropped,
    /// It is the fruit that is at this other spot, under a second number.
    SameAs(Spot),
}

/// What was done in a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Thinning,
    Pick,
    Irrigation,
    Spray,
}

/// Why an entry cannot be right.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum BadNote {
    #[error("a diameter of {0:.1} mm is outside {least} to {most} mm", least = DIAMETER_MM.start(), most = DIAMETER_MM.end())]
    Diameter(Mm),
    #[error("a scale of {0} mm a pixel cannot be right")]
    Scale(f32),
    #[error("the date {0} cannot be right")]
    Date(Date),
    #[error(
        "a reading of {day} is over {READING_REACH_DAYS} days from this fruit's season, photographed from {first} to {last}"
    )]
    OutOfSeason { day: Day, first: Day, last: Day },
    #[error("{0} is still to come")]
    Future(Day),
    #[error("a remark can be {REMARK_CHARACTERS} characters long at most")]
    LongRemark,
    #[error("a point is outside its photo")]
    Point,
    #[error("{0}")]
    Plan(String),
}

impl Note {
    pub fn spot(&self) -> Option<&Spot> {
        match self {
            Self::Caliper { spot, .. } | Self::Scale { spot, .. } | Self::Correction { spot, .. } => Some(spot),
            _ => None,
        }
    }

    /// Every spot that it names, to move them onto another copy of their photo.
    pub fn spots_mut(&mut self) -> Vec<&mut Spot> {
        match self {
            Self::Correction { spot, correction: Correction::SameAs(other), .. } => vec![spot, other],
            Self::Caliper { spot, .. } | Self::Scale { spot, .. } | Self::Correction { spot, .. } => vec![spot],
            _ => Vec::new(),
        }
    }

    pub fn date(&self) -> Option<Date> {
        match self {
            Self::Caliper { date, .. }
            | Self::Correction { date, .. }
            | Self::Thinning { date }
            | Self::Pick { date }
            | Self::Irrigation { date, .. }
            | Self::Spray { date, .. }
            | Self::Moved { date }
            | Self::Plan { date, .. } => Some(*date),
            Self::Scale { .. } | Self::Withdrawn { .. } => None,
        }
    }

    pub fn work(&self) -> Option<(Work, Date)> {
        match *self {
            Self::Thinning { date } => Some((Work::Thinning, date)),
            Self::Pick { date } => Some((Work::Pick, date)),
            Self::Irrigation { date, .. } => Some((Work::Irrigation, date)),
            Self::Spray { date, .. } => Some((Work::Spray, date)),
            _ => None,
        }
    }

    /// Whether it holds for every tree of a block. Balls and a distance belong to one camera.
    pub fn is_for_block(&self) -> bool {
        matches!(self, Self::Plan { ball_mm: None, distance_m: None, .. }) || self.work().is_some()
    }

    /// What can be told from the note alone.
    pub fn check(&self) -> Result<(), BadNote> {
        if let Some(date) = self.date().filter(|date| !YEARS.contains(&date.year())) {
            return Err(BadNote::Date(date));
        }
        if let Some(spot) = self.spot() {
            spot.check()?;
        }
        match self {
            Self::Caliper { diameter_mm, .. } => check_diameter(*diameter_mm),
            Self::Scale { mm_per_px, .. } if !MM_PER_PX.contains(mm_per_px) => Err(BadNote::Scale(*mm_per_px)),
            Self::Correction { correction: Correction::SameAs(other), .. } => other.check(),
            Self::Irrigation { remark, .. } | Self::Spray { remark, .. }
                if remark.chars().count() > REMARK_CHARACTERS =>
            {
                Err(BadNote::LongRemark)
            }
            &Self::Plan { target_mm, bloom, harvest, ball_mm, distance_m, .. } => {
                let block = Block { target_mm, bloom, harvest, ball_mm, distance_m, ..Block::default() };
                block.check().map_err(|problem| BadNote::Plan(problem.to_string()))
            }
            _ => Ok(()),
        }
    }

    /// The check of a new entry about a fruit, from the shell or the page. `photographed` is the fruit's season so far.
    pub fn check_in_season(&self, photographed: RangeInclusive<Day>, today: Day) -> Result<(), BadNote> {
        self.check()?;
        let Some(day) = self.date().map(Day::of) else { return Ok(()) };
        let (first, last) = photographed.into_inner();
        // The person may be a day ahead of the unit's time zone.
        if day > last.max(today + 1) {
            return Err(BadNote::Future(day));
        }
        let reach = first - READING_REACH_DAYS..=last + READING_REACH_DAYS;
        if matches!(self, Self::Caliper { .. }) && !reach.contains(&day) {
            return Err(BadNote::OutOfSeason { day, first, last });
        }
        Ok(())
    }
}

impl Spot {
    /// JSON has no spelling for the rest, so such a note could not be read back.
    fn check(&self) -> Result<(), BadNote> {
        if self.point.iter().all(|axis| axis.is_finite()) { Ok(()) } else { Err(BadNote::Point) }
    }
}

pub fn check_diameter(diameter: Mm) -> Result<(), BadNote> {
    if DIAMETER_MM.contains(&diameter) { Ok(()) } else { Err(BadNote::Diameter(diameter)) }
}

/// Given all notes with their ids, in any order: each withdrawal that has not been undone, as its id and its target's.
pub fn withdrawals<'a>(notes: impl IntoIterator<Item = (&'a NoteId, &'a Note)>) -> Vec<(&'a NoteId, &'a NoteId)> {
    let mut withdrawals = Vec::new();
    for (id, note) in notes {
        if let Note::Withdrawn { id: target } = note {
            withdrawals.push((id, target));
        }
    }
    let targets: HashSet<&NoteId> = withdrawals.iter().map(|(_, target)| *target).collect();
    withdrawals.retain(|(id, _)| !targets.contains(id));
    withdrawals
}

#[cfg(test)]
mod tests {
    use super::*;
    use jiff::civil::date;

    fn reading(date: Date, mm: f32) -> Note {
        Note::Caliper { spot: Spot { photo: Digest::default(), point: [1.0, 2.0] }, date, diameter_mm: Mm(mm) }
    }

    #[test]
    fn a_reading_is_of_a_possible_size_and_of_this_season() {
        let check = |day, mm| {
            let photographed = Day::of(date(2026, 6, 1))..=Day::of(date(2026, 8, 1));
            reading(day, mm).check_in_season(photographed, Day::of(date(2026, 9, 10)))
        };
        assert_eq!(check(date(2026, 6, 15), 45.0), Ok(()));
        assert_eq!(check(date(2026, 8, 31), 70.0), Ok(()));
        assert_eq!(check(date(2026, 8, 1), 2.5), Err(BadNote::Diameter(Mm(2.5))));
        assert!(matches!(check(date(2026, 8, 1), f32::NAN), Err(BadNote::Diameter(_))));
        assert!(matches!(check(date(2025, 8, 1), 60.0), Err(BadNote::OutOfSeason { .. })));
        assert!(matches!(check(date(2026, 9, 1), 60.0), Err(BadNote::OutOfSeason { .. })));
        assert!(matches!(check(date(2026, 9, 12), 60.0), Err(BadNote::Future(_))));
    }

    #[test]
    fn a_withdrawal_is_undone_by_withdrawing_it_whatever_the_order() {
        let withdraw = |id: &str| Note::Withdrawn { id: id.to_owned().into() };
        let notes = [("undo", withdraw("first")), ("first", withdraw("reading")), ("again", withdraw("reading"))];
        let notes = notes.map(|(id, note)| (NoteId::from(id.to_owned()), note));
        let is_withdrawn = |count| {
            let standing = withdrawals(notes[..count].iter().map(|(id, note)| (id, note)));
            standing.iter().any(|(_, target)| target.as_str() == "reading")
        };
        assert!(!is_withdrawn(2));
        assert!(is_withdrawn(3));
    }

    #[test]
    fn a_released_plan_is_read_and_written_unchanged() {
        let json = r#"{"plan":{"date":"2026-10-12","target_mm":80.0,"bloom":null,"harvest":"2026-10-12"}}"#;
        let plan: Note = serde_json::from_str(json).unwrap();
        assert!(plan.is_for_block());
        assert_eq!(serde_json::to_string(&plan).unwrap(), json);
    }
}
