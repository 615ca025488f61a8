//! A chart's frame, and the way from values to places in it.

use super::{Drawing, GREEN, GRID, MUTED, WIDTH};
use growth::farm::thinned;
use maud::{Markup, html};
use measure::{Point, Rect};
use std::ops::RangeInclusive;

pub(super) const LEFT: f32 = 40.0;
pub(super) const RIGHT: f32 = WIDTH - 12.0;
pub(super) const PLOT_HEIGHT: f32 = 190.0;
/// Under the plot, for the ticks' names.
pub(super) const TICKS_HEIGHT: f32 = 24.0;
const MOST_GRID_LINES: f32 = 6.0;
/// Half the width of a tick's name, which must not run off the edge.
const TICK_REACH: f32 = 22.0;
const PRECISION_POINTS: usize = 500;

pub(super) struct Axes {
    pub x: RangeInclusive<f32>,
    pub y: RangeInclusive<f32>,
    /// Where they lie in the drawing.
    pub area: Rect,
}

/// The smallest round step that divides a span into few enough parts.
pub(super) fn round_step(span: f32) -> Option<f32> {
    let magnitude = 10f32.powf((span / MOST_GRID_LINES).log10().floor());
    let steps = [1.0, 2.0, 5.0, 10.0].map(|round| round * magnitude);
    steps.into_iter().find(|step| span / step <= MOST_GRID_LINES).filter(|step| step.is_normal())
}

impl Axes {
    pub fn at(&self, [x, y]: Point) -> Point {
        let along = |value: f32, range: &RangeInclusive<f32>| {
            ((value - range.start()) / (range.end() - range.start()).max(f32::EPSILON)).clamp(0.0, 1.0)
        };
        let Rect(left, top, right, bottom) = self.area;
        [left + along(x, &self.x) * (right - left), bottom - along(y, &self.y) * (bottom - top)]
    }

    /// As SVG's `points` attribute.
    pub fn points(&self, points: impl IntoIterator<Item = Point>) -> String {
        points.into_iter().map(|point| self.at(point)).map(|[x, y]| format!("{x:.1},{y:.1} ")).collect()
    }

    /// Grid lines `step` apart, with their values.
    pub fn grid(&self, step: f32) -> Markup {
        let lines = (self.y.start() / step - 1e-3).ceil() as i32..=(self.y.end() / step + 1e-3).floor() as i32;
        let decimals = (-step.log10() - 1e-3).ceil().max(0.0) as usize;
        html! {
            @for value in lines.map(|line| line as f32 * step) {
                @let [_, y] = self.at([0.0, value]);
                line x1=(LEFT) x2=(RIGHT) y1=(y) y2=(y) stroke=(GRID) {}
                text x=(LEFT - 5.0) y=(y + 4.0) text-anchor="end" { (format!("{value:.decimals$}")) }
            }
        }
    }

    pub fn ticks(&self, ticks: &[(f32, String)], top: f32) -> Markup {
        html! {
            @for (value, name) in ticks {
                @let [x, _] = self.at([*value, 0.0]);
                line x1=(x) x2=(x) y1=(top) y2=(top + 4.0) stroke=(MUTED) {}
                text x=(x.min(WIDTH - TICK_REACH)) y=(top + 18.0) text-anchor="middle" { (name) }
            }
        }
    }
}

/// A detector's precision against its recall, from (recall, precision) points.
pub fn precision_recall(curve: &[(f64, f64)]) -> String {
    let top = 30.0;
    let bottom = top + PLOT_HEIGHT;
    let axes = Axes { x: 0.0..=1.0, y: 0.0..=1.0, area: Rect(LEFT, top, RIGHT, bottom) };
    let ticks: Vec<_> = (0..=5).map(|tick| tick as f32 / 5.0).map(|value| (value, format!("{value:.1}"))).collect();
    let points = thinned(curve, PRECISION_POINTS).map(|&(recall, precision)| [recall as f32, precision as f32]);
    let content = html! {
        (axes.grid(0.2)) (axes.ticks(&ticks, bottom))
        text x=(LEFT) y="16" { "Precision (up) against recall (across)" }
        polyline points=(axes.points(points)) fill="none" stroke=(GREEN) stroke-width="2.2" {}
    };
    Drawing::new("Precision against recall", WIDTH, bottom + TICKS_HEIGHT, content).markup.into_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_round_and_a_flat_or_broken_span_has_none() {
        assert_eq!([55.0, 25.0, 11.0].map(round_step), [Some(10.0), Some(5.0), Some(2.0)]);
        assert_eq!([0.0, f32::NAN, f32::INFINITY].map(round_step), [None; 3]);
    }
}
