//! The five formats in which every report comes.

use crate::document::Document;
use crate::sheet::{self, Sheet};
use crate::{Error, Result, html, pdf};
use serde::Serialize;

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
        match self {
            Self::Html => "html",
            Self::Pdf => "pdf",
            Self::Xlsx => "xlsx",
            Self::Csv => "csv",
            Self::Json => "json",
        }
    }

    pub fn from_extension(extension: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|format| format.extension().eq_ignore_ascii_case(extension))
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Html => "text/html; charset=utf-8",
            Self::Pdf => "application/pdf",
            Self::Xlsx => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
            Self::Csv => "text/csv; charset=utf-8",
            Self::Json => "application/json",
        }
    }
}

/// A report on a block, a farm or a trial.
pub trait Printable: Serialize {
    /// What the page, the PDF and the workbook's first sheet say.
    fn document(&self) -> Document;

    /// The workbook's further sheets. The first of them is also the CSV file.
    fn sheets(&self) -> Vec<Sheet>;

    /// A file that stands alone.
    fn render(&self, format: Format) -> Result<Vec<u8>> {
        match format {
            Format::Html => {
                let document = self.document();
                Ok(html::page(&document.title, html::document(&document, html::Links::Off)).into_string().into_bytes())
            }
            Format::Pdf => pdf::render(&self.document()),
            Format::Xlsx => sheet::xlsx(&self.document(), &self.sheets()),
            Format::Csv => self.sheets().first().map_or(Ok(Vec::new()), Sheet::csv),
            Format::Json => serde_json::to_vec_pretty(self).map_err(Error::from),
        }
    }
}
