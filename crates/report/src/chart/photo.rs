//! A photo with each fruit outlined and numbered.

use crate::Shown;
use crate::words::ink;
use growth::season::Fate;
use maud::{Markup, html};
use measure::FruitId;
use std::collections::HashMap;

/// The drawing's own width. Whole numbers on this grid are precise enough, and half the bytes.
const GRID: f32 = 3000.0;
/// With more fruit than this, an outline keeps every second corner.
const CROWDED: usize = 300;
/// A number's height as a share of its fruit's radius, and its limits on the grid.
const NUMBER_SHARE: f32 = 0.7;
const SMALLEST_NUMBER: f32 = 22.0;
const LARGEST_NUMBER: f32 = 48.0;

pub fn outlined(photo: &Shown, address: Option<String>, fates: &HashMap<FruitId, Fate>, width: f32) -> Markup {
    let scale = GRID / photo.size[0];
    let height = photo.size[1] * scale;
    let corner_step = if photo.outlines.len() > CROWDED { 2 } else { 1 };
    html! {
        svg.photo xmlns="http://www.w3.org/2000/svg" viewBox={"0 0 " (GRID) " " (height)} width=(width)
            height=(width * height / GRID) text-anchor="middle" font-weight="bold" {
            rect width=(GRID) height=(height) fill="#26332b" {}
            @if let Some(address) = address {
                image href=(address) width=(GRID) height=(height) preserveAspectRatio="none" {}
            }
            @for (number, outline) in &photo.outlines {
                @let outline = outline.map(|point| point.map(|value| value * scale));
                @let [x, y] = outline.centroid();
                @let size = (NUMBER_SHARE * outline.radius()).clamp(SMALLEST_NUMBER, LARGEST_NUMBER).round();
                @let corners = outline.0.iter().step_by(corner_step);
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
