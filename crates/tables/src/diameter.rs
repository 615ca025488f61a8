//! Diameters, and the units that headings and cells give them.

use crate::error::Problem;
use crate::heading::plain;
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
/// Fruitlets pass this within days of being large enough to measure, so some reading of a real table does.
const SMALLEST_CROP: Mm = Mm(10.0);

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

    /// The unit that a title such as "Fruit diameter in inches" gives. "Planted in 2010, 90 cm apart" gives none.
    pub fn of_title(title: &str) -> Option<Self> {
        let title = title.to_lowercase().replace("(in)", " in inches ").replace("[in]", " in inches ");
        let tokens = title.split(|letter: char| !letter.is_alphanumeric()).filter(|token| !token.is_empty());
        let tokens: Vec<&str> = tokens.collect();
        let is_about_sizes = |token: &&str| NAMES.contains(token) || ["unit", "units", "in"].contains(token);
        if tokens.len() > 1 && !tokens.iter().any(is_about_sizes) {
            return None;
        }
        (0..tokens.len()).find_map(|at| {
            let follows_number = at > 0 && tokens[at - 1].ends_with(char::is_numeric);
            let is_preposition = tokens[at] == "in" && at + 1 < tokens.len();
            Self::named(tokens[at]).filter(|_| !follows_number && !is_preposition)
        })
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
    column_unit: Option<Unit>,
    /// What the cell itself says goes before the column's.
    own_unit: Option<Unit>,
}

impl Content {
    pub fn read(text: &str, column_unit: Option<Unit>) -> Result<Self, Problem> {
        if !text.contains(char::is_numeric) {
            return Ok(if NOT_MEASURED.contains(&plain(text).as_str()) { Self::NotMeasured } else { Self::Word });
        }
        let digits = text.trim_end_matches(|letter: char| !letter.is_numeric());
        let own_unit = match text[digits.len()..].trim() {
            "" | "." => None,
            after => Some(Unit::named(after).ok_or(Problem::NotANumber)?),
        };
        Ok(Self::Size(Size { number: read_decimal(digits).ok_or(Problem::NotANumber)?, column_unit, own_unit }))
    }
}

impl Size {
    pub fn diameter(self) -> Mm {
        self.own_unit.or(self.column_unit).unwrap_or(Unit::Millimetre).length(self.number)
    }

    pub fn is_possible(self) -> bool {
        DIAMETER_MM.contains(&self.diameter())
    }

    /// Whether a table of such sizes is unlikely to be in the unit that it is read in.
    pub fn is_suspect(self) -> bool {
        let lacks_unit = self.own_unit.or(self.column_unit).is_none();
        !self.is_possible() || (lacks_unit && self.number < LARGEST_CENTIMETRES)
    }

    /// Whether it could be centimetres under a heading that was copied from the manual.
    pub fn is_tiny(self) -> bool {
        self.own_unit.is_none() && self.column_unit == Some(Unit::Millimetre) && self.diameter() < SMALLEST_CROP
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
