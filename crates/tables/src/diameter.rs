//! Diameters, and the units that headings and cells give them.

use crate::error::Problem;
use crate::heading::{plain, words};
use crate::number::read_decimal;
use growth::DIAMETER_MM;
use measure::Mm;

/// What the column is called, likeliest first.
pub(crate) const NAMES: [&str; 13] = [
    "diameter",
    "diameters",
    "diam",
    "dia",
    "diametro",
    "diámetro",
    "diamètre",
    "durchmesser",
    "size",
    "sizes",
    "calibre",
    "caliber",
    "caliper",
];
/// How people write that a fruit was not measured, in plain form. A dash or a dot is plain nothing.
const NOT_MEASURED: [&str; 8] = ["", "na", "nd", "nan", "null", "none", "missing", "x"];
/// The largest fruit in inches and in centimetres. Sizes below these, with no unit, are hardly millimetres.
const LARGEST_INCHES: f32 = 4.5;
const LARGEST_CENTIMETRES: f32 = 12.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Unit {
    Millimetre,
    Centimetre,
    Inch,
}

impl Unit {
    /// The unit that is all of `text`, such as `(mm)`.
    pub fn named(text: &str) -> Option<Self> {
        match plain(text).as_str() {
            "mm" | "millimetre" | "millimetres" | "millimeter" | "millimeters" => Some(Self::Millimetre),
            "cm" | "centimetre" | "centimetres" | "centimeter" | "centimeters" => Some(Self::Centimetre),
            "in" | "ins" | "inch" | "inches" => Some(Self::Inch),
            "" if text.contains(['"', '″', '”']) => Some(Self::Inch),
            _ => None,
        }
    }

    /// The unit that a title such as "Fruit diameter in inches" gives. "Trees 90 cm apart" gives none.
    pub fn of_title(title: &str) -> Option<Self> {
        let words = words(title);
        let is_about_sizes = |word: &String| NAMES.contains(&word.as_str()) || word.starts_with("unit") || word == "in";
        if words.len() > 1 && !words.iter().any(is_about_sizes) {
            return None;
        }
        let is_mere_word = |word: &&String| *word == "in" && !title.contains("(in)") && words.last() != Some(word);
        words.iter().filter(|word| !is_mere_word(word)).find_map(|word| Self::named(word))
    }

    fn length(self, number: f32) -> Mm {
        match self {
            Self::Millimetre => Mm(number),
            Self::Centimetre => Mm(10.0) * number,
            Self::Inch => Mm::INCH * number,
        }
    }
}

/// A heading such as `diameter_mm` or `Fruit size (in)`. The likelier sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Heading {
    name: usize,
    lacks_unit: bool,
    pub unit: Option<Unit>,
}

impl Heading {
    pub fn read(text: &str) -> Option<Self> {
        let plain = plain(text);
        let plain = plain.strip_prefix("fruit").unwrap_or(&plain);
        NAMES.iter().enumerate().find_map(|(name, start)| {
            let unit = match plain.strip_prefix(start)? {
                "" => text.contains(['"', '″', '”']).then_some(Unit::Inch),
                rest => Some(Unit::named(rest).or_else(|| Unit::named(rest.strip_prefix("in")?))?),
            };
            Some(Self { name, lacks_unit: unit.is_none(), unit })
        })
    }
}

/// What stands in a cell for a diameter.
pub(crate) enum Content {
    NotMeasured,
    /// Such as "dropped".
    Word,
    Size(Size),
}

#[derive(Clone, Copy)]
pub(crate) struct Size {
    number: f32,
    unit: Option<Unit>,
}

impl Content {
    /// A unit in the cell goes before the column's.
    pub fn read(text: &str, column_unit: Option<Unit>) -> Result<Self, Problem> {
        if !text.contains(char::is_numeric) {
            return Ok(if NOT_MEASURED.contains(&plain(text).as_str()) { Self::NotMeasured } else { Self::Word });
        }
        let digits = text.trim_end_matches(|letter: char| !letter.is_numeric());
        let unit = match text[digits.len()..].trim() {
            "" | "." => column_unit,
            after => Some(Unit::named(after).ok_or(Problem::NotANumber)?),
        };
        Ok(Self::Size(Size { number: read_decimal(digits).ok_or(Problem::NotANumber)?, unit }))
    }
}

impl Size {
    pub fn diameter(self) -> Mm {
        self.unit.unwrap_or(Unit::Millimetre).length(self.number)
    }

    pub fn is_possible(self) -> bool {
        DIAMETER_MM.contains(&self.diameter())
    }

    /// Whether a table of such sizes is unlikely to be in the unit that it is read in.
    pub fn is_suspect(self) -> bool {
        !self.is_possible() || (self.unit.is_none() && self.number < LARGEST_CENTIMETRES)
    }

    /// What is likely wrong with a table in which this size is typical.
    pub fn suspicion(self) -> Problem {
        let is_too_large = self.diameter() > *DIAMETER_MM.end();
        if is_too_large && DIAMETER_MM.contains(&Mm(self.number)) {
            Problem::OtherUnit("millimetres")
        } else if is_too_large || !DIAMETER_MM.contains(&Unit::Inch.length(self.number)) {
            Problem::ImpossibleSizes
        } else if self.number < LARGEST_INCHES {
            Problem::OtherUnit("inches or centimetres")
        } else {
            Problem::OtherUnit("centimetres")
        }
    }
}
