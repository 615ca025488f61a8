//! The grower's daily report: one model, built from a store, drawn as HTML, PDF, XLSX, CSV and JSON.

mod build;
pub mod chart;
pub mod html;
mod model;
mod pdf;
mod tables;
mod warnings;
mod words;

pub use model::*;
pub use tables::spreadsheet_text;
pub use words::{MM_PER_INCH, Ruler, headline, long_date, sentence, status};

use anyhow::Result;
use base64::Engine;
use std::collections::HashMap;

/// JPEG files by name. A picture that is missing is left out of the report.
pub type Pictures = HashMap<String, Vec<u8>>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Html,
    Pdf,
    Xlsx,
    Csv,
    Json,
}

impl Format {
    pub const ALL: [Self; 5] = [Self::Html, Self::Pdf, Self::Xlsx, Self::Csv, Self::Json];

    pub fn extension(self) -> &'static str {
        ["html", "pdf", "xlsx", "csv", "json"][self as usize]
    }

    pub fn from_extension(extension: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|format| format.extension().eq_ignore_ascii_case(extension))
    }

    pub fn media_type(self) -> &'static str {
        const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
        ["text/html; charset=utf-8", "application/pdf", XLSX, "text/csv; charset=utf-8", "application/json"]
            [self as usize]
    }
}

impl Report {
    /// The pictures that `render` can use in this format.
    pub fn picture_names(&self, format: Format) -> Vec<String> {
        let photo =
            self.photo.iter().filter(|_| matches!(format, Format::Html | Format::Pdf)).map(|photo| &photo.picture);
        photo
            .chain(self.sheets.iter().filter(|_| format == Format::Html).map(|sheet| &sheet.picture))
            .cloned()
            .collect()
    }

    /// A file that stands alone.
    pub fn render(&self, format: Format, pictures: &Pictures) -> Result<Vec<u8>> {
        let address = |name: &str| pictures.get(name).map(|jpeg| embedded(jpeg));
        match format {
            Format::Html => Ok(html::page(&self.title, html::report(self, &address)).into_string().into_bytes()),
            Format::Pdf => pdf::render(self, &address),
            Format::Xlsx => tables::xlsx(self),
            Format::Csv => tables::csv(self),
            Format::Json => Ok(serde_json::to_vec_pretty(self)?),
        }
    }
}

fn embedded(jpeg: &[u8]) -> String {
    jpeg_address(&base64::prelude::BASE64_STANDARD.encode(jpeg))
}

pub fn jpeg_address(base64: &str) -> String {
    format!("data:image/jpeg;base64,{base64}")
}

/// Gives the address of a picture, if it is to be had.
pub type Addresses<'a> = &'a dyn Fn(&str) -> Option<String>;
