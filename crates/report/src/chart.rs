//! Charts as SVG, used as they are in both the page and the PDF.

use crate::words::{ink, short_date};
use crate::{Report, Shown};
use growth::season::Fate;
use jiff::civil::Date;
use maud::{Markup, html};
use measure::{Day, FruitId};
use std::collections::HashMap;

pub(crate) const WIDTH: f32 = 420.0;
pub(crate) const HEIGHT: f32 = 250.0;
const LEFT: f32 = 38.0;
const RIGHT: f32 = WIDTH - 14.0;
const TOP: f32 = 30.0;
const BOTTOM: f32 = HEIGHT - 24.0;
const GREEN: &str = "#1f6b3a";
pub(crate) const MUTED: &str = "#5b6660";

/// At most `count` items, evenly spread, with the first and last.
pub(crate) fn thinned<T>(items: &[T], count: usize) -> impl Iterator<Item = &T> {
    let count = count.min(items.len());
    (0..count).map(move |index| &items[index * (items.len() - 1) / (count - 1).max(1)])
}

struct Axes {
    x: (f32, f32),
    y: (f32, f32),
}

impl Axes {
    fn at(&self, (x, y): (f32, f32)) -> (f32, f32) {
        let share = |value: f32, (low, high): (f32, f32)| (value - low) / (high - low).max(1e-6);
        (LEFT + share(x, self.x) * (RIGHT - LEFT), BOTTOM - share(y, self.y) * (BOTTOM - TOP))
    }

    fn points(&self, points: impl IntoIterator<Item = (f32, f32)>) -> String {
        points.into_iter().map(|point| self.at(point)).map(|(x, y)| format!("{x:.1},{y:.1} ")).collect()
    }

    fn line(&self, points: impl IntoIterator<Item = (f32, f32)>, colour: &str, dashes: &str) -> Markup {
        html! {
            polyline points=(self.points(points)) fill="none" stroke=(colour) stroke-width="2.2"
                stroke-dasharray=(dashes) stroke-linejoin="round" {}
        }
    }

    /// The frame with its labelled ticks, around `content`.
    fn draw(&self, label: &str, x_ticks: &[(f32, String)], y_step: f32, content: Markup) -> Markup {
        let y_ticks = ((self.y.0 / y_step).ceil() as i32..=(self.y.1 / y_step + 1e-3).floor() as i32)
            .map(|tick| tick as f32 * y_step);
        html! {
            svg xmlns="http://www.w3.org/2000/svg" viewBox={"0 0 " (WIDTH) " " (HEIGHT)}
                width=(WIDTH) height=(HEIGHT) role="img" aria-label=(label) font-size="12" fill=(MUTED) {
                @for value in y_ticks {
                    @let y = self.at((0.0, value)).1;
                    line x1=(LEFT) x2=(RIGHT) y1=(y) y2=(y) stroke="#e0e5e1" {}
                    text x=(LEFT - 6.0) y=(y + 4.0) text-anchor="end" { ((value * 1000.0).round() / 1000.0) }
                }
                @for (value, name) in x_ticks {
                    @let x = self.at((*value, 0.0)).0;
                    line x1=(x) x2=(x) y1=(BOTTOM) y2=(BOTTOM + 4.0) stroke=(MUTED) {}
                    text x=(x.min(RIGHT - 6.0)) y=(HEIGHT - 6.0) text-anchor="middle" { (name) }
                }
                (content)
            }
        }
    }
}

/// The season so far, the way to harvest, the target and last year.
pub(crate) fn season(report: &Report) -> Option<Markup> {
    let (summary, per_unit) = (&report.summary, report.summary.ruler().per_unit);
    let plotted = |curve: &[(Date, f32)]| {
        curve.iter().map(|&(date, size)| (Day::of(date).number() as f32, size / per_unit)).collect::<Vec<_>>()
    };
    let (curve, ahead, mut last_year) =
        (plotted(&report.curve), plotted(&report.forecast_curve), plotted(&report.last_year));
    let (first, today) = (*curve.first()?, *curve.last()?);
    let end = ahead.last().unwrap_or(&today).0.max(first.0 + 1.0);
    last_year.retain(|point| (first.0..=end).contains(&point.0));
    let range =
        summary.forecast.map(|forecast| [today, (end, forecast.high_mm / per_unit), (end, forecast.low_mm / per_unit)]);
    let target = summary.target_mm.filter(|_| summary.calibrated).map(|mm| mm / per_unit);

    let sizes = || curve.iter().chain(&last_year).chain(range.iter().flatten()).map(|point| point.1).chain(target);
    let (low, high) = (0.97 * sizes().fold(f32::MAX, f32::min), 1.02 * sizes().fold(f32::MIN, f32::max));
    let magnitude = 10f32.powf(((high - low) / 6.0).log10().floor());
    let step = [1.0, 2.0, 5.0, 10.0]
        .map(|round| round * magnitude)
        .into_iter()
        .find(|step| (high - low) / step <= 7.0)
        .filter(|step| step.is_normal())?;
    let axes = Axes { x: (first.0, end), y: ((low / step).floor() * step, high) };
    let mut ticks: Vec<Day> = Day::from_number(first.0 as i32)
        .through(Day::from_number(end as i32))
        .filter(|&day| day.date().day() == 1)
        .collect();
    if ticks.len() < 2 {
        ticks = vec![Day::from_number(first.0 as i32), Day::from_number(end as i32)];
    }
    let ticks: Vec<_> = ticks
        .iter()
        .step_by(ticks.len().div_ceil(7))
        .map(|&day| (day.number() as f32, short_date(day.date())))
        .collect();

    let lines = [
        ("Measured", GREEN, "none", curve.clone()),
        ("Forecast", GREEN, "5 4", ahead),
        ("Target", "#b3560b", "2 3", target.map_or(Vec::new(), |size| vec![(first.0, size), (end, size)])),
        ("Last year", "#8a96a3", "none", last_year.clone()),
    ];
    let content = html! {
        text x=(LEFT - 6.0) y="14" text-anchor="end" { (summary.ruler().unit) }
        @if let Some(range) = range { polygon points=(axes.points(range)) fill=(GREEN) fill-opacity="0.13" {} }
        @for (index, (name, colour, dashes, points)) in
            lines.into_iter().filter(|line| !line.3.is_empty()).enumerate() {
            @let x = LEFT + 8.0 + 92.0 * index as f32;
            line x1=(x) x2=(x + 16.0) y1="10" y2="10" stroke=(colour) stroke-width="2.2" stroke-dasharray=(dashes) {}
            text x=(x + 20.0) y="14" { (name) }
            (axes.line(points, colour, dashes))
        }
        circle cx=(axes.at(today).0) cy=(axes.at(today).1) r="4" fill=(GREEN) {}
    };
    Some(axes.draw("Mean diameter through the season", &ticks, step, content))
}

/// A bar for each size class.
pub(crate) fn classes(report: &Report) -> Option<Markup> {
    let largest = report.size_classes.iter().map(|class| class.share).reduce(f32::max)?;
    let row = ((HEIGHT - 4.0) / report.size_classes.len() as f32).min(28.0);
    let height = row * report.size_classes.len() as f32;
    Some(html! {
        svg xmlns="http://www.w3.org/2000/svg" viewBox={"0 0 " (WIDTH) " " (height)}
            width=(WIDTH) height=(height) role="img" aria-label="Share of fruit in each size class"
            font-size=((row - 3.0).min(13.0)) fill=(MUTED) {
            @for (index, class) in report.size_classes.iter().enumerate() {
                @let (y, length) = (row * index as f32, 270.0 * class.share / largest);
                text x="96" y=(y + row / 2.0 + 4.0) text-anchor="end" { (class.name) }
                rect x="104" y=(y + 0.15 * row) width=(length) height=(0.7 * row) rx="2" fill="#4c9a68" {}
                text x=(110.0 + length) y=(y + row / 2.0 + 4.0) { (format!("{:.0}%", 100.0 * class.share)) }
            }
        }
    })
}

/// The photo with each fruit outlined and numbered, `width` wide.
pub fn outlined(photo: &Shown, address: Option<String>, fates: &HashMap<FruitId, Fate>, width: f32) -> Markup {
    // Whole numbers on this grid are precise enough, and half the bytes.
    let scale = 3000.0 / photo.size[0];
    let height = photo.size[1] * scale;
    html! {
        svg.photo xmlns="http://www.w3.org/2000/svg" viewBox={"0 0 3000 " (height)} width=(width)
            height=(width * height / 3000.0) text-anchor="middle" font-weight="bold" {
            rect width="3000" height=(height) fill="#26332b" {}
            @if let Some(address) = address {
                image href=(address) width="3000" height=(height) preserveAspectRatio="none" {}
            }
            @for (number, outline) in &photo.outlines {
                @let outline = outline.map(|point| point.map(|value| value * scale));
                @let ([x, y], size) = (outline.centroid(), (0.7 * outline.radius()).clamp(22.0, 48.0).round());
                @let corners = outline.0.iter().step_by(if photo.outlines.len() > 300 { 2 } else { 1 });
                @let points: String = corners.map(|[x, y]| format!("{x:.0},{y:.0} ")).collect();
                g data-fruit=(number) {
                    polygon points=(points) fill="none" stroke=(ink(fates.get(number).copied())) stroke-width="6" {}
                    text x=(x.round()) y=((y + 0.35 * size).round()) font-size=(size) fill="#fff" stroke="#000"
                        stroke-width="6" paint-order="stroke" { (number) }
                }
            }
        }
    }
}

/// A detector's precision against its recall, from (recall, precision) points.
pub fn precision_recall(curve: &[(f64, f64)]) -> String {
    let axes = Axes { x: (0.0, 1.0), y: (0.0, 1.0) };
    let ticks: Vec<_> = (0..=5).map(|tick| tick as f32 / 5.0).map(|value| (value, format!("{value:.1}"))).collect();
    let content = html! {
        text x=(LEFT) y="16" { "Precision (up) against recall (across)" }
        (axes.line(thinned(curve, 500).map(|&(recall, precision)| (recall as f32, precision as f32)), GREEN, "none"))
    };
    axes.draw("Precision against recall", &ticks, 0.2, content).into_string()
}
