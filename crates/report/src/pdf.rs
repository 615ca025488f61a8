//! The report on one A4 page, laid out as SVG so that it shares the web page's charts.

use crate::chart::{self, MUTED};
use crate::words::SIMULATED;
use crate::{Addresses, Report};
use anyhow::{Context, Result, anyhow};
use krilla::page::PageSettings;
use krilla_svg::{SurfaceExt, SvgSettings};
use maud::{Markup, html};
use std::sync::{Arc, LazyLock};
use usvg::fontdb;

const PAGE: [f32; 2] = [595.0, 842.0];
const MARGIN: f32 = 36.0;
const INNER: f32 = PAGE[0] - 2.0 * MARGIN;
const INK: &str = "#1b241e";

/// DejaVu is built in; the system's fonts fill in other scripts.
static FONTS: LazyLock<Arc<fontdb::Database>> = LazyLock::new(|| {
    let mut fonts = fontdb::Database::new();
    fonts.load_font_data(dejavu::sans::regular().to_vec());
    fonts.load_font_data(dejavu::sans::bold().to_vec());
    fonts.load_system_fonts();
    Arc::new(fonts)
});

struct Page {
    parts: Vec<Markup>,
    y: f32,
}

fn text(x: f32, y: f32, size: f32, colour: &str, bold: bool, words: &str) -> Markup {
    // XML cannot hold control characters.
    let words = words.replace(char::is_control, " ");
    html! {
        text x=(x) y=(y) font-size=(size) fill=(colour) font-weight=(if bold { "bold" } else { "normal" }) { (words) }
    }
}

impl Page {
    /// Wrapped text, on a coloured band if `band` is given.
    fn paragraph(&mut self, words: &str, size: f32, colour: &str, bold: bool, band: Option<&str>) {
        let (padding, mut lines) = (if band.is_some() { 6.0 } else { 0.0 }, Vec::<String>::new());
        let per_line = ((INNER - 3.0 * padding) / (size * if bold { 0.66 } else { 0.56 })) as usize;
        for word in words.split_whitespace() {
            match lines.last_mut().filter(|line| line.chars().count() + word.chars().count() < per_line) {
                Some(line) => *line += &format!(" {word}"),
                None => lines.push(word.to_owned()),
            }
        }
        let height = 1.35 * size * lines.len() as f32 + 2.0 * padding;
        self.parts.extend(
            band.map(|fill| html! { rect x=(MARGIN) y=(self.y) width=(INNER) height=(height + 0.5) fill=(fill) {} }),
        );
        for (index, line) in lines.iter().enumerate() {
            self.parts.push(text(
                MARGIN + 1.5 * padding,
                self.y + padding + size * (1.0 + 1.35 * index as f32),
                size,
                colour,
                bold,
                line,
            ));
        }
        self.y += height;
    }

    fn place(&mut self, x: f32, scale: f32, drawing: Markup) {
        self.parts.push(html! { g transform=(format!("translate({x} {}) scale({scale})", self.y)) { (drawing) } });
    }
}

pub(crate) fn render(report: &Report, address: Addresses) -> Result<Vec<u8>> {
    let mut page = Page { parts: Vec::new(), y: MARGIN - 8.0 };
    page.paragraph(&report.title, 17.0, INK, true, None);
    page.paragraph(&report.subtitle(), 10.0, MUTED, false, None);
    page.y += 6.0;
    if report.simulated {
        page.paragraph(SIMULATED, 9.0, INK, false, Some("#e5eefb"));
        page.y += 6.0;
    }
    let tone = Some(if report.is_stale() { MUTED } else { report.summary.tone().1 });
    page.paragraph(&report.headline(), 14.0, "#fff", true, tone);
    page.y -= 5.0;
    page.paragraph(&report.outlook(), 10.0, "#fff", false, tone);
    for (index, figure) in report.figures().iter().enumerate() {
        let (x, y) = (MARGIN + INNER / 3.0 * index as f32, page.y);
        page.parts.extend([
            text(x, y + 18.0, 9.0, MUTED, false, &figure.label),
            text(x, y + 38.0, 17.0, INK, true, &figure.value),
            text(x, y + 52.0, 9.0, MUTED, false, &figure.detail),
        ]);
    }
    page.y += 62.0;
    for warning in &report.summary.warnings {
        page.paragraph(&warning.message, 9.5, INK, false, Some("#fff1dc"));
        page.y += 4.0;
    }

    let scale = (INNER / 2.0 - 4.0) / chart::WIDTH;
    let charts = [("The season", chart::season(report)), ("Expected at harvest", chart::classes(report))];
    page.y += 20.0;
    for (index, (title, chart)) in charts.into_iter().filter_map(|(title, chart)| Some((title, chart?))).enumerate() {
        let x = MARGIN + (INNER / 2.0 + 4.0) * index as f32;
        page.parts.push(text(x, page.y - 6.0, 11.0, INK, true, title));
        page.place(x, scale, chart);
    }
    page.y += chart::HEIGHT * scale + 6.0;
    for remark in report.weight().into_iter().chain(report.remarks()) {
        page.paragraph(&remark, 9.0, INK, false, None);
    }
    if let Some(photo) = &report.photo {
        page.y += 8.0;
        page.paragraph(&photo.taken.strftime("Latest photo, %-d %B, %H:%M").to_string(), 11.0, INK, true, None);
        page.y += 3.0;
        let width = INNER.min((PAGE[1] - MARGIN - page.y).max(60.0) * photo.size[0] / photo.size[1]);
        let fates = report.fruit.iter().map(|fruit| (fruit.number, fruit.status)).collect();
        page.place(MARGIN, 1.0, chart::outlined(photo, address(&photo.picture), &fates, width));
    }

    let svg = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(PAGE[0]) height=(PAGE[1]) font-family="DejaVu Sans" {
            @for part in &page.parts { (part) }
        }
    };
    let tree =
        usvg::Tree::from_str(&svg.into_string(), &usvg::Options { fontdb: FONTS.clone(), ..usvg::Options::default() })?;
    let size =
        krilla::geom::Size::from_wh(tree.size().width(), tree.size().height()).context("the page has no size")?;
    let mut document = krilla::Document::new();
    let mut sheet = document.start_page_with(PageSettings::new(size));
    let mut surface = sheet.surface();
    surface.draw_svg(&tree, size, SvgSettings::default());
    surface.finish();
    sheet.finish();
    document.finish().map_err(|error| anyhow!("cannot draw the PDF: {error:?}"))
}
