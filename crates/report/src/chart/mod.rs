//! Charts as SVG, used as they are in both the page and the PDF.

mod axes;
mod classes;
mod days;
mod photo;
mod season;

pub use axes::precision_recall;
pub(crate) use classes::{Bar, bars};
pub(crate) use days::{DayChart, Line, Stroke, work_name};
pub use photo::outlined;
pub(crate) use season::{Sizes, blush, growth, relative_growth};

use maud::{Markup, html};

/// A chart's own width. A phone shows it at about nine tenths of this.
const WIDTH: f32 = 400.0;
const FONT_SIZE: f32 = 13.0;

pub(crate) const GREEN: &str = "#1f6b3a";
pub(crate) const ORANGE: &str = "#b3560b";
pub(crate) const MUTED: &str = "#5b6660";
pub(crate) const GRID: &str = "#e0e5e1";

pub(crate) struct Drawing {
    pub width: f32,
    pub height: f32,
    pub markup: Markup,
}

impl Drawing {
    /// `label` says what it shows, to someone who cannot see it.
    fn new(label: &str, width: f32, height: f32, content: Markup) -> Self {
        let markup = html! {
            svg xmlns="http://www.w3.org/2000/svg" viewBox={"0 0 " (width) " " (height)} width=(width) height=(height)
                role="img" aria-label=(label) font-size=(FONT_SIZE) fill=(MUTED) { (content) }
        };
        Self { width, height, markup }
    }
}

/// For a label that has only so much room.
fn shortened(name: &str, letters: usize) -> String {
    if name.chars().count() <= letters {
        name.to_owned()
    } else {
        name.chars().take(letters - 1).chain(['…']).collect()
    }
}
