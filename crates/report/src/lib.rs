//! Growers' reports on a tree, a block, a farm or a trial, as HTML, PDF, XLSX, CSV and JSON.
//! They show what `growth` worked out, and work nothing out themselves.

mod block;
mod build;
pub mod chart;
mod document;
mod entry_words;
mod error;
mod farm;
mod format;
pub mod html;
mod model;
mod pdf;
mod pictures;
mod sections;
mod sheet;
mod tidy;
mod tree;
mod trial;
mod warnings;
mod words;

pub use block::{BlockFacts, BlockReport, BlockSummary, Contribution, Grading, Member, UnitWarning};
pub use entry_words::describe_entry;
pub use error::{Error, Result};
pub use farm::FarmReport;
pub use format::{Format, Printable};
pub use model::*;
pub use sections::{HECTARES_AN_ACRE, KG_A_POUND};
pub use sheet::spreadsheet_text;
pub use tidy::{TIDY_HEADER, TidyTree, status_key};
pub use trial::TrialReport;
pub use words::{MM_PER_INCH, Ruler, headline, long_date, sentence, status};

use base64::Engine;
use std::collections::HashMap;

/// JPEG files by name. A picture that is missing is left out of the report.
pub type Pictures = HashMap<String, Vec<u8>>;

/// Gives the address of a picture, if it is to be had.
pub type Addresses<'a> = &'a dyn Fn(&str) -> Option<String>;

fn embedded(jpeg: &[u8]) -> String {
    jpeg_address(&base64::prelude::BASE64_STANDARD.encode(jpeg))
}

pub fn jpeg_address(base64: &str) -> String {
    format!("data:image/jpeg;base64,{base64}")
}
