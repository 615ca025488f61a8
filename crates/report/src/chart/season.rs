//! The charts of a season that a tree's report and a block's share.

use super::{DayChart, Drawing, GREEN, Line, ORANGE, Stroke};
use crate::Ruler;
use growth::Work;
use growth::farm::GrowthCurves;
use growth::forecast::Estimate;
use growth::season::TreeDay;
use jiff::civil::Date;
use measure::{Day, Mm};

const GREY: &str = "#8a96a3";
const RED: &str = "#b02a37";
/// A growth chart reaches at most this many times the fastest growth that was measured.
const GROWTH_CEILING: f32 = 1.8;
/// So that a trace of red is not drawn as a mountain.
const LEAST_BLUSH_SHOWN: f32 = 50.0;

/// The season so far, the way to harvest, the target and last year. Lengths are in the ruler's own figures.
pub(crate) struct Sizes<'a> {
    pub ruler: Ruler,
    pub curve: &'a [(Date, f32)],
    pub forecast_curve: &'a [(Date, f32)],
    pub last_year: &'a [(Date, f32)],
    pub forecast: Option<Estimate>,
    pub target: Option<f32>,
}

impl Sizes<'_> {
    pub fn chart(&self) -> Option<DayChart> {
        let shown = |size: f32| size / self.ruler.per_unit;
        let plotted =
            |curve: &[(Date, f32)]| Vec::from_iter(curve.iter().map(|&(date, size)| (Day::of(date), shown(size))));
        let measured = plotted(self.curve);
        let (first, _) = *measured.first()?;
        let (today, size_today) = *measured.last()?;
        let mut ahead = Line::new("Forecast", GREEN, Stroke::Dashed, plotted(self.forecast_curve));
        let end = ahead.points.last().map_or(today, |point| point.0).max(first + 1);
        if let Some(forecast) = self.forecast {
            ahead.range = vec![(today, size_today, size_today), (end, shown(forecast.low_mm), shown(forecast.high_mm))];
        }
        let target = self.target.into_iter().flat_map(|size| [(first, shown(size)), (end, shown(size))]);
        let mut last_year = plotted(self.last_year);
        last_year.retain(|point| (first..=end).contains(&point.0));
        Some(DayChart {
            label: "Mean diameter through the season",
            unit: self.ruler.unit.into(),
            lines: vec![
                Line::new("Measured", GREEN, Stroke::Measured, measured),
                ahead,
                Line::new("Target", ORANGE, Stroke::Dotted, target.collect()),
                Line::new("Last year", GREY, Stroke::Solid, last_year),
            ],
            ..DayChart::default()
        })
    }
}

/// From each day's growth and half its range.
fn measured_growth(days: impl Iterator<Item = (Day, f32, f32)>) -> Line {
    let mut line = Line::new("Measured", GREEN, Stroke::Measured, Vec::new());
    for (day, growth, half_range) in days {
        line.points.push((day, growth));
        line.range.push((day, (growth - half_range).max(0.0), growth + half_range));
    }
    line
}

fn growth_chart(unit: &str, lines: Vec<Line>, works: &[(Day, Work)]) -> Option<Drawing> {
    let fastest = lines.first()?.points.iter().map(|point| point.1).reduce(f32::max)?;
    let chart = DayChart {
        label: "Growth a day through the season",
        unit: format!("{unit} a day"),
        lines,
        spans: vec![0.0],
        ceiling: (fastest > 0.0).then_some(GROWTH_CEILING * fastest),
        works: works.to_vec(),
    };
    chart.draw()
}

pub(crate) fn growth(curves: &GrowthCurves, works: &[(Day, Work)], ruler: Ruler) -> Option<Drawing> {
    let shown = |growth: Mm| growth.0 / ruler.per_unit;
    let plotted = |curve: &[(Day, Mm)]| Vec::from_iter(curve.iter().map(|&(day, growth)| (day, shown(growth))));
    let measured = curves.measured.iter().map(|(day, growth)| (*day, shown(growth.value), shown(growth.half_range())));
    let today = curves.measured.last().filter(|_| !curves.expected.is_empty());
    let mut ahead = Vec::from_iter(today.map(|(day, growth)| (*day, growth.value)));
    ahead.extend(&curves.expected);
    let lines = vec![
        measured_growth(measured),
        Line::new("Forecast", GREEN, Stroke::Dashed, plotted(&ahead)),
        Line::new("Needed for target", ORANGE, Stroke::Dotted, plotted(&curves.needed)),
    ];
    growth_chart(ruler.unit, lines, works)
}

/// For a tree without millimetres.
pub(crate) fn relative_growth(days: &[TreeDay], works: &[(Day, Work)]) -> Option<Drawing> {
    let in_percent = |day: &TreeDay| day.relative_growth.map(|it| (day.day, 100.0 * it.value, 100.0 * it.half_range()));
    growth_chart("%", vec![measured_growth(days.iter().filter_map(in_percent))], works)
}

pub(crate) fn blush(shares: &[(Date, f32)]) -> Option<Drawing> {
    let points = shares.iter().map(|&(date, share)| (Day::of(date), 100.0 * share)).collect();
    let chart = DayChart {
        label: "The share of red skin through the season",
        unit: "% red".into(),
        lines: vec![Line::new("", RED, Stroke::Measured, points)],
        spans: vec![0.0, LEAST_BLUSH_SHOWN],
        ..DayChart::default()
    };
    chart.draw()
}
