//! One run of the mask head, on a crop of the full-size photo.

use crate::model::VISIBLE_SPLIT;
use crate::resample::unit;
use crate::stats::sigmoid;
use crate::{Model, Photo, Result};
use image::RgbImage;
use measure::{Outline, Point, Rect};

const OUTLINE_CORNERS: usize = 32;
/// A whole mask smaller than this share of the crop is noise.
const LEAST_AREA: f32 = 0.004;
/// Beyond this logit a mask's cell is as good as certain, and its exponential is spared.
const CERTAIN_LOGIT: f32 = 7.0;
/// The rim is tested for showing this share of the radius from the centre, as the visible mask fades at the edge.
const RIM_REACH: f32 = 0.88;

/// The second look's chances that a crop shows a fruit, and a ball. The rest is the chance of neither.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Verdict {
    pub fruit: f32,
    pub ball: f32,
}

impl Verdict {
    /// What a model with no second look says of everything.
    pub const FRUIT: Self = Self { fruit: 1.0, ball: 0.0 };

    fn from_logits(logits: &[f32]) -> Self {
        let chance = |own: f32| 1.0 / logits.iter().map(|other| (other - own).exp()).sum::<f32>();
        Self { fruit: chance(logits[0]), ball: chance(logits[1]) }
    }
}

/// A square grid of logits over the crop, row by row.
struct Mask {
    logits: Vec<f32>,
    side: usize,
}

impl Mask {
    /// Spreads `split`² channels of each cell, from `first` on, over a square.
    fn unpacked(packed: &[f32], cells: usize, first: usize, split: usize) -> Self {
        let channels = packed.len() / (cells * cells);
        let side = cells * split;
        let mut logits = Vec::with_capacity(side * side);
        for row in packed.chunks_exact(cells * channels) {
            for start in (first..).step_by(split).take(split) {
                for cell in row.chunks_exact(channels) {
                    logits.extend_from_slice(&cell[start..start + split]);
                }
            }
        }
        Self { logits, side }
    }

    /// The logit at a place, given in shares of the crop's side.
    fn at(&self, place: Point) -> f32 {
        let [column, row] = place.map(|share| ((share * self.side as f32) as usize).min(self.side - 1));
        self.logits[row * self.side + column]
    }

    /// The line at which the mask is even odds, in shares of the crop's side.
    fn outline(&self) -> Option<Outline> {
        let contour = measure::largest_contour(&self.logits, self.side)?;
        let contour = contour.map(|point| point.map(|cells| cells / self.side as f32));
        if contour.area() < LEAST_AREA {
            return None;
        }
        // Fewer corners cut a little off a round shape; give that area back.
        let corners = contour.resampled(OUTLINE_CORNERS);
        Some(corners.scaled_about_centroid(contour.radius() / corners.radius().max(f32::EPSILON)))
    }

    /// How far the edge is smeared, as a share of the radius of a round mask with this share of the crop's area.
    fn blur(&self, area: f32) -> f32 {
        let unsure = self.logits.iter().filter(|logit| logit.abs() < CERTAIN_LOGIT);
        let variance: f32 = unsure.map(|&logit| sigmoid(logit)).map(|chance| chance * (1.0 - chance)).sum();
        variance / (2.0 * area * self.logits.len() as f32)
    }
}

/// A cell of the visible mask that lies on the fruit and in the photo.
#[derive(Clone, Copy)]
pub(crate) struct Spot {
    pub center: Point,
    /// The chance that the fruit shows here.
    pub chance: f32,
    pub colour: [u8; 3],
}

impl Spot {
    pub fn shows(&self) -> bool {
        self.chance > 0.5
    }
}

/// What the head made of one crop, in the photo's pixels.
pub(crate) struct Look {
    pub verdict: Verdict,
    pub outline: Outline,
    pub spots: Vec<Spot>,
    /// The side of a spot.
    pub spot_px: f32,
    /// The share of the outline's area that can be seen.
    pub visible: f32,
    /// The share of its rim that can be seen.
    pub rim_seen: f32,
    /// How far its edge is smeared, as a share of its radius.
    pub blur: f32,
}

impl Look {
    /// Looks at the thing in the box `marked`, in a crop around `framed`. None if the head draws nothing.
    pub fn at(model: &Model, photo: &Photo, marked: Rect, framed: Rect) -> Result<Option<Self>> {
        let head = &model.mask_head;
        let window_px = model.manifest.crop_context * framed.long_side();
        let window = Rect::centered(framed.center(), window_px, window_px);
        let in_photo = |[x, y]: Point| [window.0 + x * window_px, window.1 + y * window_px];
        let crop = photo.square(window, head.input[1])?;
        let outputs = head.run(|input| fill(input, &crop, window, marked))?;

        let packed = outputs.get(0)?;
        let cells = head.outputs[0][1];
        let whole_channels = head.outputs[0][3] - VISIBLE_SPLIT.pow(2);
        let whole = Mask::unpacked(packed, cells, 0, whole_channels.isqrt());
        let visible = Mask::unpacked(packed, cells, whole_channels, VISIBLE_SPLIT);
        let Some(outline) = whole.outline() else { return Ok(None) };

        let frame = photo.frame();
        let mut spots = Vec::new();
        let mut on_fruit = 0;
        for (index, &logit) in visible.logits.iter().enumerate() {
            let place = [index % visible.side, index / visible.side].map(|at| (at as f32 + 0.5) / visible.side as f32);
            if whole.at(place) <= 0.0 {
                continue;
            }
            on_fruit += 1;
            if frame.contains(in_photo(place)) {
                let [x, y] = place.map(|share| (share * crop.width() as f32) as u32);
                spots.push(Spot { center: in_photo(place), chance: sigmoid(logit), colour: crop[(x, y)].0 });
            }
        }
        let rim = outline.scaled_about_centroid(RIM_REACH).0;
        let rim_in_photo = rim.iter().filter(|&&place| frame.contains(in_photo(place)));
        let has_verdict = model.manifest.second_look;
        Ok(Some(Self {
            verdict: if has_verdict { Verdict::from_logits(outputs.get(1)?) } else { Verdict::FRUIT },
            outline: outline.map(in_photo),
            spot_px: window_px / visible.side as f32,
            visible: spots.iter().map(|spot| spot.chance).sum::<f32>() / on_fruit.max(1) as f32,
            rim_seen: rim_in_photo.map(|&place| sigmoid(visible.at(place))).sum::<f32>() / rim.len() as f32,
            blur: whole.blur(outline.area()),
            spots,
        }))
    }

    /// The centres of the spots in which the fruit shows.
    pub fn shown(&self) -> impl Iterator<Item = Point> + Clone {
        self.spots.iter().filter(|spot| spot.shows()).map(|spot| spot.center)
    }

    /// The box around what shows, if that is more than a speck.
    pub fn shown_box(&self) -> Option<Rect> {
        const SPECK_SPOTS: usize = 3;
        (self.shown().count() > SPECK_SPOTS).then(|| Rect::around(self.shown()).padded(self.spot_px / 2.0))
    }

    /// The visible mask's IoU with its own hard edge. It is vague on things that are not fruit.
    pub fn sureness(&self) -> f32 {
        let shared: f32 = self.spots.iter().filter(|spot| spot.shows()).map(|spot| spot.chance).sum();
        let either: f32 = self.spots.iter().map(|spot| if spot.shows() { 1.0 } else { spot.chance }).sum();
        shared / either.max(f32::EPSILON)
    }
}

/// Red, green, blue, and how much of each pixel lies in the box.
fn fill(input: &mut [f32], crop: &RgbImage, window: Rect, marked: Rect) {
    let side = crop.width() as usize;
    let step = window.width() / side as f32;
    let covered = |origin: f32, low: f32, high: f32| -> Vec<f32> {
        let starts = (0..side).map(|index| origin + index as f32 * step);
        starts.map(|start| ((high.min(start + step) - low.max(start)) / step).max(0.0)).collect()
    };
    let columns = covered(window.0, marked.0, marked.2);
    let rows = covered(window.1, marked.1, marked.3);
    let input_rows = input.as_chunks_mut::<4>().0.chunks_exact_mut(side);
    let crop_rows = crop.as_chunks::<3>().0.chunks_exact(side);
    for ((values, pixels), row) in input_rows.zip(crop_rows).zip(rows) {
        for ((value, &[red, green, blue]), column) in values.iter_mut().zip(pixels).zip(&columns) {
            *value = [unit(red), unit(green), unit(blue), row * column];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A disc of radius 0.3 whose logit falls by one every `softness`.
    fn disc(softness: f32) -> Mask {
        let side = 64;
        let logit = |index: usize| {
            let place = [index % side, index / side].map(|at| (at as f32 + 0.5) / side as f32);
            (0.3 - measure::distance(place, [0.5; 2])) / softness
        };
        Mask { logits: (0..side * side).map(logit).collect(), side }
    }

    #[test]
    fn a_mask_gives_its_radius_and_its_blur() {
        for softness in [0.006, 0.02] {
            let mask = disc(softness);
            let outline = mask.outline().unwrap();
            assert!((outline.radius() / 0.3 - 1.0).abs() < 0.001);
            assert!((mask.blur(outline.area()) / (softness / 0.3) - 1.0).abs() < 0.02);
        }
    }

    #[test]
    fn channels_spread_over_squares() {
        let packed: Vec<f32> = (0..20u8).map(f32::from).collect();
        let spread = [1, 2, 6, 7, 3, 4, 8, 9, 11, 12, 16, 17, 13, 14, 18, 19].map(|level: u8| f32::from(level));
        assert_eq!(Mask::unpacked(&packed, 2, 1, 2).logits, spread);
    }
}
