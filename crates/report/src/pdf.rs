//! A document on A4 pages, laid out as SVG so that it shares the web page's charts.

use crate::chart::{GRID, MUTED};
use crate::document::{Document, Entry, KeyFigure, Section, Table};
use crate::words::SIMULATED;
use crate::{Error, Result};
use krilla::geom::Size;
use krilla::page::PageSettings;
use krilla_svg::{SurfaceExt, SvgSettings};
use maud::{Markup, html};
use std::sync::{Arc, LazyLock};
use usvg::fontdb;

// Lengths are in points.
const PAGE_WIDTH: f32 = 595.0;
const PAGE_HEIGHT: f32 = 842.0;
const MARGIN: f32 = 36.0;
const FULL_WIDTH: f32 = PAGE_WIDTH - 2.0 * MARGIN;
const GUTTER: f32 = 16.0;
const HALF_WIDTH: f32 = (FULL_WIDTH - GUTTER) / 2.0;
const TALLEST_DRAWING: f32 = 330.0;
const TALLEST_RUN: f32 = (PAGE_HEIGHT - 2.0 * MARGIN) / 2.0;
const PADDING: f32 = 6.0;
/// In font sizes.
const LINE_HEIGHT: f32 = 1.35;

const INK: &str = "#1b241e";
const TITLE: Style = Style { size: 17.0, colour: INK, bold: true };
const HEADLINE: Style = Style { size: 14.0, colour: "#fff", bold: true };
const OUTLOOK: Style = Style { size: 10.0, colour: "#fff", bold: false };
const HEADING: Style = Style { size: 11.0, colour: INK, bold: true };
const BODY: Style = Style { size: 9.0, colour: INK, bold: false };
const LABEL: Style = Style { colour: MUTED, ..BODY };
const SMALL: Style = Style { size: 7.5, ..LABEL };

/// DejaVu is built in; the system's fonts fill in other scripts.
static FONTS: LazyLock<Arc<fontdb::Database>> = LazyLock::new(|| {
    let mut fonts = fontdb::Database::new();
    fonts.load_font_data(dejavu::sans::regular().to_vec());
    fonts.load_font_data(dejavu::sans::bold().to_vec());
    fonts.load_system_fonts();
    Arc::new(fonts)
});

#[derive(Clone, Copy)]
struct Style {
    size: f32,
    colour: &'static str,
    bold: bool,
}

impl Style {
    /// A little over DejaVu's mean.
    fn letter_width(self) -> f32 {
        self.size * if self.bold { 0.66 } else { 0.56 }
    }
}

/// Something that is not split between pages, drawn with its top left corner at the origin.
struct Piece {
    height: f32,
    markup: Markup,
}

impl Piece {
    fn gap(height: f32) -> Self {
        Self { height, markup: html! {} }
    }

    fn text(words: &str, style: Style, width: f32) -> Self {
        let lines = wrapped(words, (width / style.letter_width()) as usize);
        let markup = html! {
            @for (index, line) in lines.iter().enumerate() {
                text y=(style.size * (1.0 + LINE_HEIGHT * index as f32)) font-size=(style.size) fill=(style.colour)
                    font-weight=(if style.bold { "bold" } else { "normal" }) { (line) }
            }
        };
        Self { height: LINE_HEIGHT * style.size * lines.len() as f32, markup }
    }

    fn append(&mut self, below: &Self) {
        self.markup.0 += &below.at(0.0, self.height).0;
        self.height += below.height;
    }

    fn stacked(pieces: impl IntoIterator<Item = Self>) -> Self {
        let mut stack = Self::gap(0.0);
        for piece in pieces {
            stack.append(&piece);
        }
        stack
    }

    /// Each with its left edge.
    fn abreast(pieces: impl IntoIterator<Item = (f32, Self)>) -> Self {
        let mut row = Self::gap(0.0);
        for (x, piece) in pieces {
            row.markup.0 += &piece.at(x, 0.0).0;
            row.height = row.height.max(piece.height);
        }
        row
    }

    /// Paragraphs on a coloured band, with a gap under it.
    fn banded(paragraphs: &[(&str, Style)], fill: &str) -> Self {
        let text = |&(words, style): &(&str, Style)| Self::text(words, style, FULL_WIDTH - 3.0 * PADDING);
        let inner = Self::stacked(paragraphs.iter().map(text));
        let height = inner.height + 2.0 * PADDING;
        let markup = html! {
            rect width=(FULL_WIDTH) height=(height) rx="4" fill=(fill) {} (inner.at(1.5 * PADDING, PADDING))
        };
        Self { height: height + PADDING, markup }
    }

    fn at(&self, x: f32, y: f32) -> Markup {
        html! { g transform=(format!("translate({x} {y})")) { (self.markup) } }
    }
}

fn wrapped(words: &str, letters_a_line: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in words.split_whitespace() {
        for part in word.chars().collect::<Vec<_>>().chunks(letters_a_line.max(1)) {
            match lines.last_mut().filter(|line| line.chars().count() + part.len() < letters_a_line) {
                Some(line) => line.extend([' '].iter().chain(part)),
                None => lines.push(part.iter().collect()),
            }
        }
    }
    lines
}

fn top(document: &Document) -> Vec<Piece> {
    let mut pieces = vec![
        Piece::text(&document.title, TITLE, FULL_WIDTH),
        Piece::text(&document.subtitle, LABEL, FULL_WIDTH),
        Piece::gap(PADDING),
    ];
    if document.simulated {
        pieces.push(Piece::banded(&[(SIMULATED, BODY)], "#e5eefb"));
    }
    if let Some(answer) = &document.answer {
        pieces.push(Piece::banded(&[(&answer.headline, HEADLINE), (&answer.outlook, OUTLOOK)], answer.tone.colour()));
    }
    pieces.extend([key_figures(&document.figures), Piece::gap(PADDING)]);
    pieces.extend(document.warnings.iter().map(|warning| Piece::banded(&[(warning, BODY)], "#fff1dc")));
    pieces
}

fn key_figures(figures: &[KeyFigure]) -> Piece {
    let width = FULL_WIDTH / figures.len().max(1) as f32;
    let column = |(index, figure): (usize, &KeyFigure)| {
        let lines = [(&figure.label, LABEL), (&figure.value, TITLE), (&figure.detail, LABEL)];
        (width * index as f32, Piece::stacked(lines.map(|(words, style)| Piece::text(words, style, width - PADDING))))
    };
    Piece::abreast(figures.iter().enumerate().map(column))
}

/// In runs of up to half a page, each under its own header, so that no page starts with bare figures.
fn table_rows(table: &Table, width: f32) -> Vec<Piece> {
    // The first column holds names, and is half as wide again as the others.
    let column_width = width / (table.header.len() as f32 + 0.5);
    let row = |entries: &[Entry], style: Style| {
        let cell = |(index, entry): (usize, &Entry)| {
            let left = if index == 0 { 0.0 } else { (index as f32 + 0.5) * column_width };
            let room = if index == 0 { 1.5 * column_width } else { column_width } - PADDING;
            (left, Piece::stacked([Piece::text(&entry.text, style, room), Piece::text(&entry.detail, SMALL, room)]))
        };
        let rule = Piece { height: 1.0, markup: html! { line x2=(width) stroke=(GRID) stroke-width="0.6" {} } };
        Piece::stacked([Piece::gap(2.0), Piece::abreast(entries.iter().enumerate().map(cell)), Piece::gap(2.0), rule])
    };
    let header: Vec<_> = table.header.iter().map(|name| Entry::new(name, "")).collect();
    let mut runs: Vec<Piece> = Vec::new();
    for entries in &table.rows {
        let next = row(entries, BODY);
        match runs.last_mut().filter(|run| run.height + next.height <= TALLEST_RUN) {
            Some(run) => run.append(&next),
            None => runs.push(Piece::stacked([row(&header, LABEL), next])),
        }
    }
    runs.into_iter().chain([Piece::gap(PADDING)]).collect()
}

/// The title stays with what follows it.
fn section_pieces(section: &Section, width: f32) -> Vec<Piece> {
    let mut body = Vec::new();
    if let Some(drawing) = &section.drawing {
        let scale = (width / drawing.width).min(TALLEST_DRAWING / drawing.height);
        let markup = html! { g transform=(format!("scale({scale})")) { (drawing.markup) } };
        body.push(Piece { height: drawing.height * scale + PADDING, markup });
    }
    body.extend(section.table.iter().flat_map(|table| table_rows(table, width)));
    body.extend(
        section.remarks.iter().map(|remark| Piece::stacked([Piece::text(remark, BODY, width), Piece::gap(2.0)])),
    );
    let mut body = body.into_iter();
    let title = [Piece::gap(PADDING), Piece::text(&section.title, HEADING, width), Piece::gap(3.0)];
    let first = Piece::stacked(title.into_iter().chain(body.next()));
    [first].into_iter().chain(body).collect()
}

fn laid_out(document: &Document) -> Vec<Piece> {
    let half = |section: &Section| Piece::stacked(section_pieces(section, HALF_WIDTH));
    let mut pieces = top(document);
    let mut sections = document.sections.iter().peekable();
    while let Some(section) = sections.next() {
        if section.wide {
            pieces.extend(section_pieces(section, FULL_WIDTH));
        } else {
            let right = sections.next_if(|next| !next.wide).map(|next| (HALF_WIDTH + GUTTER, half(next)));
            pieces.push(Piece::abreast([(0.0, half(section))].into_iter().chain(right)));
        }
    }
    pieces
}

fn pages(pieces: Vec<Piece>) -> Vec<Piece> {
    let mut pages: Vec<Piece> = Vec::new();
    for piece in pieces {
        match pages.last_mut().filter(|page| page.height + piece.height <= PAGE_HEIGHT - 2.0 * MARGIN) {
            Some(page) => page.append(&piece),
            None => pages.push(piece),
        }
    }
    pages
}

pub(crate) fn render(document: &Document) -> Result<Vec<u8>> {
    let options = usvg::Options { fontdb: FONTS.clone(), ..usvg::Options::default() };
    let size = Size::from_wh(PAGE_WIDTH, PAGE_HEIGHT).expect("A4 has a size");
    let mut pdf = krilla::Document::new();
    for page in pages(laid_out(document)) {
        let svg = html! {
            svg xmlns="http://www.w3.org/2000/svg" width=(PAGE_WIDTH) height=(PAGE_HEIGHT) font-family="DejaVu Sans" {
                (page.at(MARGIN, MARGIN))
            }
        };
        let tree = usvg::Tree::from_str(&svg.0.replace(is_forbidden_in_xml, " "), &options)?;
        let mut sheet = pdf.start_page_with(PageSettings::new(size));
        let mut surface = sheet.surface();
        surface.draw_svg(&tree, size, SvgSettings::default());
        surface.finish();
        sheet.finish();
    }
    pdf.finish().map_err(Error::Pdf)
}

fn is_forbidden_in_xml(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_longer_than_the_line_is_broken() {
        assert_eq!(wrapped("to be abcdefghij", 6), ["to be", "abcdef", "ghij"]);
    }

    #[test]
    fn a_long_table_runs_on_to_further_pages() {
        let rows = (0..100).map(|row| vec![Entry::new(format!("Block {row}"), "Gala")]).collect();
        let section = Section::listed("Blocks", Table { header: vec!["Block".into()], rows }, []);
        let pages = pages(laid_out(&Document { sections: vec![section], ..Document::default() }));
        assert!(pages.len() > 2 && pages.iter().all(|page| page.height <= PAGE_HEIGHT - 2.0 * MARGIN));
        assert!(pages[pages.len() - 1].markup.0.contains("Block 99"));
    }
}
