//! What a report says, in the order that it says it. The page and the PDF each lay this out, so they agree.

use crate::chart::Drawing;
use growth::verdict::Verdict;

#[derive(Default)]
pub struct Document {
    pub(crate) title: String,
    pub(crate) subtitle: String,
    pub(crate) simulated: bool,
    pub(crate) answer: Option<Answer>,
    pub(crate) figures: Vec<KeyFigure>,
    pub(crate) warnings: Vec<String>,
    pub(crate) sections: Vec<Section>,
}

pub(crate) struct Answer {
    pub tone: Tone,
    pub headline: String,
    pub outlook: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Tone {
    Good,
    Off,
    Plain,
}

impl Tone {
    pub fn of(verdict: Option<Verdict>) -> Self {
        match verdict {
            Some(Verdict::On) => Self::Good,
            Some(Verdict::Under | Verdict::Over) => Self::Off,
            None => Self::Plain,
        }
    }

    pub fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Off => "off",
            Self::Plain => "plain",
        }
    }

    pub(crate) fn colour(self) -> &'static str {
        match self {
            Self::Good => "#1f6b3a",
            Self::Off => "#9a4a00",
            Self::Plain => "#44524a",
        }
    }
}

/// One of the three figures at the top.
pub(crate) struct KeyFigure {
    pub label: String,
    pub value: String,
    pub detail: String,
}

#[derive(Default)]
pub(crate) struct Section {
    pub title: String,
    pub drawing: Option<Drawing>,
    pub table: Option<Table>,
    pub remarks: Vec<String>,
    /// Whether it takes the page's whole width, where others stand two abreast.
    pub wide: bool,
}

impl Section {
    pub fn drawn(title: &str, drawing: Drawing, remarks: impl IntoIterator<Item = String>) -> Self {
        Self { title: title.into(), drawing: Some(drawing), remarks: Vec::from_iter(remarks), ..Self::default() }
    }

    pub fn listed(title: &str, table: Table, remarks: impl IntoIterator<Item = String>) -> Self {
        Self { title: title.into(), drawing: None, table: Some(table), remarks: Vec::from_iter(remarks), wide: true }
    }
}

pub(crate) struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<Entry>>,
}

/// A table's cell.
#[derive(Default)]
pub(crate) struct Entry {
    pub text: String,
    /// In small print, under the text.
    pub detail: String,
    /// Its page on the hub.
    pub link: Option<String>,
}

impl Entry {
    pub fn new(text: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { text: text.into(), detail: detail.into(), link: None }
    }

    pub fn unknown() -> Self {
        Self::new(UNKNOWN, "")
    }

    pub fn linked(self, link: String) -> Self {
        Self { link: Some(link), ..self }
    }
}

/// Stands for a figure that there is not.
pub(crate) const UNKNOWN: &str = "–";
