//! Lines through a season, with their ranges and the work that was done.

use super::axes::{Axes, LEFT, PLOT_HEIGHT, RIGHT, TICKS_HEIGHT, round_step};
use super::{Drawing, FONT_SIZE, WIDTH, shortened};
use crate::words::short_date;
use growth::Work;
use maud::{Markup, html};
use measure::{Day, Point, Rect};
use std::ops::RangeInclusive;

const LEGEND_ROW: f32 = 19.0;
/// The room that a key takes before its name, and the room after the name.
const KEY_WIDTH: f32 = 20.0;
const KEY_GAP: f32 = 10.0;
const LETTER_WIDTH: f32 = 0.62 * FONT_SIZE;
const LONGEST_NAME: usize = 36;
/// Each kind of work has a lane of this height under the plot.
const LANE: f32 = 12.0;
const MOST_TICKS: usize = 6;
/// Of the span of the values, above and below them.
const HEADROOM: f32 = 0.05;
const THUMBNAIL: Rect = Rect(3.0, 4.0, 107.0, 52.0);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stroke {
    /// With a dot at its end.
    Measured,
    Solid,
    Dashed,
    Dotted,
}

pub(crate) struct Line {
    pub name: String,
    pub colour: &'static str,
    pub stroke: Stroke,
    pub points: Vec<(Day, f32)>,
    /// The low and high ends of its range.
    pub range: Vec<(Day, f32, f32)>,
}

impl Line {
    pub fn new(name: &str, colour: &'static str, stroke: Stroke, points: Vec<(Day, f32)>) -> Self {
        Self { name: shortened(name, LONGEST_NAME), colour, stroke, points, range: Vec::new() }
    }

    fn dashes(&self) -> &'static str {
        match self.stroke {
            Stroke::Measured | Stroke::Solid => "none",
            Stroke::Dashed => "5 4",
            Stroke::Dotted => "2 3",
        }
    }

    fn key(&self) -> Markup {
        html! { line x2="16" stroke=(self.colour) stroke-width="2.2" stroke-dasharray=(self.dashes()) {} }
    }
}

#[derive(Default)]
pub(crate) struct DayChart {
    pub label: &'static str,
    pub unit: String,
    pub lines: Vec<Line>,
    /// Values that the chart spans, whatever its lines do.
    pub spans: Vec<f32>,
    /// Whatever lies above this is drawn at the top edge.
    pub ceiling: Option<f32>,
    pub works: Vec<(Day, Work)>,
}

impl DayChart {
    fn days(&self) -> Option<RangeInclusive<Day>> {
        let days = || self.lines.iter().flat_map(|line| &line.points).map(|point| point.0);
        let first = days().min()?;
        Some(first..=days().chain(self.works.iter().map(|work| work.0)).max()?.max(first + 1))
    }

    fn axes(&self, area: Rect) -> Option<Axes> {
        let values = || {
            let points = self.lines.iter().flat_map(|line| &line.points).map(|point| point.1);
            let ranges = self.lines.iter().flat_map(|line| &line.range).flat_map(|range| [range.1, range.2]);
            points.chain(ranges).chain(self.spans.iter().copied())
        };
        let low = values().reduce(f32::min)?;
        let high = values().reduce(f32::max)?.min(self.ceiling.unwrap_or(f32::MAX));
        let room = HEADROOM * if high > low { high - low } else { high };
        let days = self.days()?;
        let y = (low - room).max(0.0)..=high + room;
        Some(Axes { x: 0.0..=(*days.end() - *days.start()) as f32, y, area })
    }

    /// None if it has no point.
    pub fn draw(mut self) -> Option<Drawing> {
        self.lines.retain(|line| !line.points.is_empty());
        let mut kinds: Vec<Work> = self.works.iter().map(|work| work.1).collect();
        kinds.sort();
        kinds.dedup();
        let (legend, legend_height) = self.legend(&kinds);
        let top = legend_height + 22.0;
        let bottom = top + PLOT_HEIGHT;
        let lanes_bottom = bottom + LANE * kinds.len() as f32;
        let axes = self.axes(Rect(LEFT, top, RIGHT, bottom))?;
        let days = self.days()?;
        let first = *days.start();
        let content = html! {
            (legend)
            text x="2" y=(top - 9.0) { (self.unit) }
            (axes.grid(round_step(axes.y.end() - axes.y.start())?))
            (axes.ticks(&month_ticks(days), lanes_bottom))
            @for &(day, work) in &self.works {
                @let [x, _] = axes.at([(day - first) as f32, 0.0]);
                @let y = bottom + LANE * (0.6 + kinds.partition_point(|&kind| kind < work) as f32);
                line x1=(x) x2=(x) y1=(top) y2=(y) stroke=(work_colour(work)) stroke-opacity="0.18" {}
                g.work transform=(format!("translate({x:.1} {y:.1})")) {
                    title { (work_name(work)) ", " (short_date(day.date())) } (work_mark(work))
                }
            }
            (self.plotted(&axes, first, 4.0))
        };
        Some(Drawing::new(self.label, WIDTH, lanes_bottom + TICKS_HEIGHT, content))
    }

    /// The lines alone, small.
    pub fn thumbnail(self) -> Option<Drawing> {
        let content = self.plotted(&self.axes(THUMBNAIL)?, *self.days()?.start(), 3.0);
        Some(Drawing::new(self.label, THUMBNAIL.0 + THUMBNAIL.2, THUMBNAIL.1 + THUMBNAIL.3, content))
    }

    fn plotted(&self, axes: &Axes, first: Day, dot_radius: f32) -> Markup {
        let place = |day: Day, value: f32| -> Point { [(day - first) as f32, value] };
        html! {
            @for line in self.lines.iter().filter(|line| !line.range.is_empty()) {
                @let lows = line.range.iter().map(|&(day, low, _)| place(day, low));
                @let highs = line.range.iter().rev().map(|&(day, _, high)| place(day, high));
                polygon points=(axes.points(lows.chain(highs))) fill=(line.colour) fill-opacity="0.14" {}
            }
            // The first line is drawn last, to lie on top.
            @for line in self.lines.iter().rev().filter(|line| !line.points.is_empty()) {
                polyline points=(axes.points(line.points.iter().map(|&(day, value)| place(day, value)))) fill="none"
                    stroke=(line.colour) stroke-width="2.2" stroke-dasharray=(line.dashes()) stroke-linejoin="round" {}
                @if let (Stroke::Measured, Some(&(day, value))) = (line.stroke, line.points.last()) {
                    @let [x, y] = axes.at(place(day, value));
                    circle cx=(format!("{x:.1}")) cy=(format!("{y:.1}")) r=(dot_radius) fill=(line.colour) {}
                }
            }
        }
    }

    /// With its height. A lone line needs none.
    fn legend(&self, works: &[Work]) -> (Markup, f32) {
        let mut keys: Vec<(Markup, &str)> = self.lines.iter().map(|line| (line.key(), line.name.as_str())).collect();
        keys.extend(
            works.iter().map(|&work| (html! { g transform="translate(9)" { (work_mark(work)) } }, work_name(work))),
        );
        keys.retain(|(_, name)| !name.is_empty());
        let mut markup = html! {};
        let mut x = WIDTH;
        let mut height = 0.0;
        for (key, name) in keys {
            let width = KEY_WIDTH + LETTER_WIDTH * name.chars().count() as f32;
            if x + width > WIDTH {
                x = 2.0;
                height += LEGEND_ROW;
            }
            let y = height - LEGEND_ROW / 2.0;
            markup.0 +=
                &html! { g transform=(format!("translate({x} {y})")) { (key) text x=(KEY_WIDTH) y="4" { (name) } } }.0;
            x += width + KEY_GAP;
        }
        (markup, height)
    }
}

/// The first of each month, or the two ends if there are not two such days.
fn month_ticks(days: RangeInclusive<Day>) -> Vec<(f32, String)> {
    let first = *days.start();
    let mut ticks: Vec<Day> = first.through(*days.end()).filter(|day| day.date().day() == 1).collect();
    if ticks.len() < 2 {
        ticks = vec![first, *days.end()];
    }
    let shown = ticks.iter().step_by(ticks.len().div_ceil(MOST_TICKS));
    shown.map(|&day| ((day - first) as f32, short_date(day.date()))).collect()
}

pub(crate) fn work_name(work: Work) -> &'static str {
    match work {
        Work::Irrigation => "Irrigated",
        Work::Thinning => "Thinned",
        Work::Spray => "Sprayed",
        Work::Pick => "Picked",
    }
}

fn work_colour(work: Work) -> &'static str {
    match work {
        Work::Irrigation => "#1f6fc0",
        Work::Thinning => "#6d4c2f",
        Work::Spray => "#8a3fb0",
        Work::Pick => "#b02a37",
    }
}

/// Each has its own shape, for a page that is printed in grey.
fn work_mark(work: Work) -> Markup {
    let outline = match work {
        Work::Irrigation => "M0-5.5L3.4 0A3.8 3.8 0 1 1-3.4 0Z",
        Work::Thinning => "M0-5L5 0L0 5L-5 0Z",
        Work::Spray => "M-4.5 4H4.5L0-4.5Z",
        Work::Pick => "M-4-4H4V4H-4Z",
    };
    html! { path d=(outline) fill=(work_colour(work)) {} }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chart(points: &[(i32, f32)]) -> DayChart {
        let points = points.iter().map(|&(day, value)| (Day::from_number(day), value)).collect();
        DayChart { lines: vec![Line::new("<b>", "red", Stroke::Measured, points)], ..DayChart::default() }
    }

    #[test]
    fn one_point_is_drawn_and_none_is_not() {
        let drawn = chart(&[(0, 50.0)]).draw().unwrap().markup.0;
        assert!(drawn.contains("<circle") && drawn.contains("&lt;b&gt;") && !drawn.contains("NaN"));
        assert!(chart(&[]).draw().is_none());
    }

    #[test]
    fn work_is_marked_with_its_day() {
        let works = vec![(Day::from_number(4), Work::Irrigation)];
        let drawn = DayChart { works, ..chart(&[(0, 0.5), (9, 0.4)]) }.draw().unwrap().markup.0;
        assert!(drawn.contains("Irrigated, 5 Jan"));
    }
}
