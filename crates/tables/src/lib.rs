//! Tables as people and spreadsheets save them, in CSV or XLSX.
//!
//! What could mean two things is refused with its line. A slip in one cell is passed over with a `Remark`.

mod columns;
mod date;
mod diameter;
mod error;
mod heading;
mod identity;
mod layout;
mod number;
mod readings;
mod sheet;
mod workbook;

pub use columns::{Row, read_columns};
pub use date::read_date;
pub use error::{Error, Problem, Remark, Result};
pub use number::read_decimal;
pub use readings::{FruitReadings, FruitTable, PhotoReading, PhotoTable, Reading};
