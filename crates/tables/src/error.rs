use std::ops::RangeInclusive;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it is larger than {} MiB", crate::error::MAX_BYTES >> 20)]
    TooLarge,
    #[error("it is not UTF-8 text; save it as \"CSV UTF-8\" or .xlsx")]
    NotText,
    #[error("it is empty")]
    Empty,
    #[error(transparent)]
    Csv(#[from] csv::Error),
    #[error("it is not a sound .xlsx workbook: {0}")]
    Workbook(String),
    #[error("no line names the columns {0}")]
    NoHeader(String),
    #[error("the sheets {} could each be meant; save the one that is as a file of its own", .0.join(", "))]
    SeveralSheets(Vec<String>),
    #[error("two columns could be meant, {0:?} and {1:?}; rename one")]
    TwoColumns(String, String),
    #[error("it has a header but no rows")]
    NoRows,
    #[error("it has no diameters")]
    NoReadings,
    #[error("line {0} has more fields than the header; put a number with a decimal comma in quotes")]
    TooManyFields(u64),
    #[error("line {0} names no fruit")]
    NoFruit(u64),
    #[error("line {line}: {column} {text:?} {problem}")]
    Cell { line: u64, column: String, text: String, problem: Problem },
    #[error("some dates have the day first and some the month; write them as 2026-08-01")]
    MixedDates,
    #[error(
        "most fruit have several readings a day, as on lines {0} and {1}; \
         if they are different fruit, add a column such as tree that tells them apart"
    )]
    SharedNumbers(u64, u64),
}

/// What is wrong with one cell.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Problem {
    #[error("is not a number")]
    NotANumber,
    #[error("is not a number from {} to {}", .0.start(), .0.end())]
    OutOfRange(RangeInclusive<f32>),
    #[error("could be {0} or {1}; write it without a thousands mark, or with fewer decimals")]
    TwoNumbers(f32, f32),
    #[error("is not a date with its year, such as 2026-08-01")]
    NotADate,
    #[error("could have the day or the month first; write dates as 2026-08-01")]
    TwoDates,
    #[error("is not from 5 to 300 mm, and nor are most others")]
    ImpossibleSizes,
    #[error(
        "and most others look like {0}; name the unit in the header, as diameter_cm or diameter_in, or after each number"
    )]
    OtherUnit(&'static str),
}

/// Something in a table that was passed over, which its author should hear of.
#[derive(Clone, Debug, PartialEq)]
pub struct Remark {
    pub line: u64,
    pub text: String,
}

impl std::fmt::Display for Remark {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "line {}: {}", self.line, self.text)
    }
}

/// The limit on a file, and on a workbook once unpacked.
pub(crate) const MAX_BYTES: u64 = 64 << 20;

/// As much of a cell as a message quotes.
pub(crate) fn excerpt(text: &str) -> String {
    format!("{text:.60}")
}
