//! The last stage: the mask head outlines one fruit from the full-size photo.

use crate::boxes::{Candidate, sigmoid};
use crate::resample::unit;
use crate::{Model, Photo};
use anyhow::Result;
use measure::{Fruit, Point, Rect, distance};

const OUTLINE_CORNERS: usize = 32;
const MOST_LOOKS: usize = 4;
const SETTLED_IOU: f32 = 0.85;
/// A whole outline this much larger than its frame was cramped in the crop.
const CRAMPED: f32 = 1.15;
/// A detection is a part of another if this share of what shows of it also shows as the other.
const SAME_FRUIT: f32 = 0.6;

pub(crate) struct Outlined {
    pub fruit: Fruit,
    /// The centres of the mask's cells in which the fruit shows.
    pub shown: Vec<Point>,
}

impl Outlined {
    /// A leaf across a fruit can make each side a detection. A fruit behind another is not part of it.
    pub fn includes(&self, part: &Self) -> bool {
        let cell = self.fruit.outline.bounds().long_side() / 16.0;
        let shows = |point: &&Point| {
            self.fruit.outline.contains(**point) && self.shown.iter().any(|own| distance(*own, **point) < cell)
        };
        let sample = part.shown.iter().step_by(part.shown.len() / 16 + 1);
        sample.clone().filter(shows).count() as f32 > SAME_FRUIT * sample.count() as f32
    }
}

/// The head takes a fruit's size partly from its box, so it looks again with the box moved onto what shows.
pub(crate) fn outline(model: &Model, photo: &Photo, candidate: Candidate) -> Result<Option<Outlined>> {
    let (mut marked, mut framed) = (candidate.bounds, candidate.bounds);
    let Some(mut found) = look(model, photo, candidate, framed)? else { return Ok(None) };
    for _ in 1..MOST_LOOKS {
        let (shows, whole) = (found.fruit.visible_box, found.fruit.outline.bounds());
        if shows.iou(&marked) > SETTLED_IOU && whole.long_side() < CRAMPED * framed.long_side() {
            break;
        }
        (marked, framed) = (shows, whole);
        found = look(model, photo, Candidate { bounds: marked, ..candidate }, framed)?.unwrap_or(found);
    }
    // The detector learned its labellers' loose margins, and the mask can miss a dim part, so meet halfway.
    let (a, b) = (candidate.bounds, found.fruit.visible_box);
    found.fruit.visible_box = Rect(a.0.midpoint(b.0), a.1.midpoint(b.1), a.2.midpoint(b.2), a.3.midpoint(b.3));
    Ok(Some(found))
}

/// Outlines the round thing at `point`, fruit or not, starting from a guess at its diameter.
pub fn outline_at(model: &Model, photo: &Photo, point: Point, diameter: f32) -> Result<Option<Fruit>> {
    let (mut bounds, mut found) = (Rect::centered(point, diameter, diameter), None);
    for _ in 0..6 {
        found = look(model, photo, Candidate { score: 1.0, class: 0, bounds }, bounds)?.map(|found| found.fruit);
        bounds = found.as_ref().map_or(bounds, |fruit| fruit.outline.bounds());
    }
    Ok(found.filter(|fruit| fruit.outline.contains(point)))
}

fn look(model: &Model, photo: &Photo, candidate: Candidate, framed: Rect) -> Result<Option<Outlined>> {
    let (side, cells) = (model.mask_head.input[1], 2 * model.mask_head.outputs[0][1]);
    let window_px = model.manifest.crop_context * framed.long_side();
    let window = Rect::centered(framed.center(), window_px, window_px);
    let in_photo =
        |[x, y]: Point, of: usize| [window.0 + x * window_px / of as f32, window.1 + y * window_px / of as f32];
    let center_of = |x: usize, y: usize, of: usize| in_photo([x as f32 + 0.5, y as f32 + 0.5], of);
    let outputs = model.mask_head.run(|input| {
        let (crop, Rect(left, top, right, bottom)) = (photo.square(window, side)?, candidate.bounds);
        let marked = |axis: usize, range: std::ops::Range<f32>| -> Vec<f32> {
            (0..side).map(|at| f32::from(range.contains(&center_of(at, at, side)[axis]))).collect()
        };
        let (columns, rows) = (marked(0, left..right), marked(1, top..bottom));
        for ((values, pixels), row) in input.chunks_exact_mut(4 * side).zip(crop.chunks_exact(3 * side)).zip(rows) {
            for ((value, pixel), column) in
                values.as_chunks_mut().0.iter_mut().zip(pixels.as_chunks::<3>().0).zip(&columns)
            {
                *value = [unit(pixel[0]), unit(pixel[1]), unit(pixel[2]), row * column];
            }
        }
        Ok(())
    })?;
    // Each 2×2 square of cells is four channels of the whole mask, then four of the visible one.
    let packed = outputs.get(0)?;
    let logit =
        |x: usize, y: usize, mask: usize| packed[(y / 2 * (cells / 2) + x / 2) * 8 + mask * 4 + y % 2 * 2 + x % 2];
    let all_cells = || (0..cells).flat_map(|y| (0..cells).map(move |x| (x, y)));
    let whole: Vec<f32> = all_cells().map(|(x, y)| logit(x, y, 0)).collect();
    let Some(contour) = measure::largest_contour(&whole, cells).filter(|contour| contour.area() > 4.0) else {
        return Ok(None);
    };

    let (mut points, mut doubted) = (Vec::new(), 0.0);
    let (mut inside, mut shown, mut colour) = (0.0, 1e-6, [0.0; 3]);
    for (column, row) in all_cells().filter(|&(x, y)| logit(x, y, 0) > 0.0) {
        let [x, y] = center_of(column, row, cells);
        inside += sigmoid(logit(column, row, 0));
        if let Some(pixel) = photo.pixels.get_pixel_checked(x as u32, y as u32).filter(|_| x >= 0.0 && y >= 0.0) {
            let share = sigmoid(logit(column, row, 1));
            shown += share;
            if share > 0.5 {
                points.push([x, y]);
            } else {
                doubted += share;
            }
            colour.iter_mut().zip(pixel.0).for_each(|(sum, value)| *sum += share * f32::from(value));
        }
    }
    let corners = contour.resampled(OUTLINE_CORNERS);
    // Fewer corners cut a little off a round shape; give that area back.
    let outline = corners
        .scaled_about_centroid(contour.radius() / corners.radius().max(1e-3))
        .map(|point| in_photo(point, cells));
    let shows = Rect::around(points.iter().copied()).padded(window_px / cells as f32 / 2.0);
    let visible_box = if points.len() > 3 { shows.intersection(&photo.frame()) } else { candidate.bounds };
    // The visible mask's IoU with its own hard edge. It is vague on things that are not fruit.
    let sureness = ((shown - doubted) / (points.len() as f32 + doubted + 1e-3)).min(1.0);
    Ok(Some(Outlined {
        shown: points,
        fruit: Fruit {
            score: candidate.score * sureness,
            class: candidate.class,
            visible_box,
            outline,
            visible: (shown / inside).min(1.0),
            colour: colour.map(|sum| (sum / shown) as u8),
            ball: false,
            radius_error: None,
            blush: None,
        },
    }))
}
