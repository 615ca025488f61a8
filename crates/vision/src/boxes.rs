//! The first two stages on one tile: proposals from the trunk, then RoIAlign and the box head.

use crate::graph::Outputs;
use crate::model::{BOX_VALUES, Finder, Light};
use crate::resample::unit;
use crate::stats::sigmoid;
use crate::{Model, Photo, Result, tiles::Tile};
use image::RgbImage;
use measure::Rect;

/// A weaker peak never ends as a fruit, and is spared the box head.
const LEAST_PROPOSAL_LOGIT: f32 = -3.0;
/// The logarithm of a proposal's longest side, in cells, as in training.
const LONGEST_LOG_SIDE: f32 = 4.5;
/// The units in which the box head moves a box, as a share of it, and grows it, as a logarithm.
const SHIFT_UNIT: f32 = 0.1;
const GROWTH_UNIT: f32 = 0.2;

#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub score: f32,
    pub class: usize,
    pub bounds: Rect,
}

/// A peak of the trunk's scores, and its box. Both are in cells.
struct Proposal {
    cell: [usize; 2],
    logit: f32,
    bounds: Rect,
}

/// What one finder made of a tile.
struct View<'a> {
    finder: &'a Finder,
    outputs: Outputs,
    cells: usize,
}

/// A tile's part of a photo, at the trunk's size.
pub(crate) struct Cut {
    tile: Tile,
    frame: Rect,
    colour: RgbImage,
    nir: Option<Vec<Option<f32>>>,
}

impl Cut {
    pub fn of(model: &Model, photo: &Photo, tile: Tile) -> Result<Self> {
        let window = tile.window;
        let side = model.finders[0].trunk.input[1];
        let nir = photo.nir.as_ref().map(|nir| nir.square(window, side)).transpose()?;
        Ok(Self { tile, frame: photo.frame(), colour: photo.square(window, side)?, nir })
    }
}

/// The candidates in the tile's core, in the photo's pixels. With two finders, their proposals
/// are pooled, each scores all of them, and the scores are averaged.
pub(crate) fn find(model: &Model, cut: Cut) -> Result<Vec<Candidate>> {
    let finders = &model.finders[..if cut.nir.is_some() { model.finders.len() } else { 1 }];
    let tile = cut.tile;
    let views = finders.iter().map(|finder| View::of(finder, &cut)).collect::<Result<Vec<_>>>()?;
    let window = tile.window;
    let cell_px = tile.window.width() / views[0].cells as f32;
    let in_photo = |Rect(x0, y0, x1, y1)| {
        Rect(window.0 + x0 * cell_px, window.1 + y0 * cell_px, window.0 + x1 * cell_px, window.1 + y1 * cell_px)
    };
    // Neighbours place a fruit slightly differently, so near a seam both report it and one is suppressed later.
    let core = tile.core.padded(cell_px);
    let mut proposals = Vec::new();
    for view in &views {
        proposals.extend(view.proposals()?.filter(|proposal| core.contains(in_photo(proposal.bounds).center())));
    }
    proposals.sort_by(|a, b| b.logit.total_cmp(&a.logit));
    proposals.truncate(model.proposals);

    let opinions = views.iter().map(|view| view.refine(&proposals, model)).collect::<Result<Vec<_>>>()?;
    let agreed = |index: usize| {
        let all = opinions.iter().map(|opinion| opinion[index]);
        let score = all.clone().map(|candidate| candidate.score).sum::<f32>() / views.len() as f32;
        let surest = all.max_by(|a, b| a.score.total_cmp(&b.score))?;
        Some(Candidate { score, bounds: in_photo(surest.bounds).intersection(&cut.frame), ..surest })
    };
    Ok((0..proposals.len()).filter_map(agreed).collect())
}

impl<'a> View<'a> {
    fn of(finder: &'a Finder, Cut { colour, nir, .. }: &Cut) -> Result<Self> {
        let channels = finder.trunk.input[3];
        let outputs = finder.trunk.run(|input| {
            if finder.light == Light::Colour {
                input.iter_mut().zip(colour.as_raw()).for_each(|(value, &level)| *value = unit(level));
                return;
            }
            for (at, (values, pixel)) in input.chunks_exact_mut(channels).zip(colour.pixels()).enumerate() {
                // Red stands in where there is no near-infrared, as it did in training.
                values.fill(nir.as_ref().and_then(|nir| nir[at]).map_or(unit(pixel[0]), |level| level / 255.0));
                if finder.light == Light::Early {
                    values[..3].copy_from_slice(&pixel.0.map(unit));
                }
            }
        })?;
        Ok(Self { finder, outputs, cells: finder.trunk.outputs[0][1] })
    }

    /// The best logit in the 3×3 cells around one.
    fn best_near(&self, rows: &[[f32; BOX_VALUES]], [x, y]: [usize; 2]) -> f32 {
        let around = |i: usize| i.saturating_sub(1)..(i + 2).min(self.cells);
        around(y).flat_map(|v| around(x).map(move |u| rows[v * self.cells + u][0])).fold(f32::MIN, f32::max)
    }

    fn proposals(&self) -> Result<impl Iterator<Item = Proposal>> {
        let rows = self.outputs.get(1)?.as_chunks::<BOX_VALUES>().0;
        let side = |log_side: f32| log_side.min(LONGEST_LOG_SIDE).exp();
        let decode = move |(at, &[logit, dx, dy, width, height]): (usize, &[f32; BOX_VALUES])| {
            let cell = [at % self.cells, at / self.cells];
            (logit >= self.best_near(rows, cell)).then(|| {
                let center = [cell[0] as f32 + 0.5 + dx, cell[1] as f32 + 0.5 + dy];
                Proposal { cell, logit, bounds: Rect::centered(center, side(width), side(height)) }
            })
        };
        Ok(rows.iter().enumerate().filter(|(_, row)| row[0] > LEAST_PROPOSAL_LOGIT).filter_map(decode))
    }

    /// A candidate, in cells, for each proposal.
    fn refine(&self, proposals: &[Proposal], model: &Model) -> Result<Vec<Candidate>> {
        let head = &self.finder.box_head;
        let context = model.manifest.box_context;
        let [batch, bins, _, channels] = head.input;
        let mut candidates = Vec::new();
        let features = self.outputs.get(0)?;
        let rows = self.outputs.get(1)?.as_chunks::<BOX_VALUES>().0;
        for group in proposals.chunks(batch) {
            let refined = head.run(|input| {
                for (Proposal { bounds, .. }, pooled) in
                    group.iter().zip(input.chunks_exact_mut(bins * bins * channels))
                {
                    let region = Rect::centered(bounds.center(), bounds.width() * context, bounds.height() * context);
                    roi_align(features, self.cells, region, bins, pooled);
                }
            })?;
            for (Proposal { cell, bounds, .. }, row) in
                group.iter().zip(refined.get(0)?.chunks_exact(head.outputs[0][1]))
            {
                let [x, y] = bounds.center();
                let width = bounds.width();
                let height = bounds.height();
                let growth = |delta: f32| (GROWTH_UNIT * delta).clamp(-1.0, 1.0).exp();
                let center = [x + SHIFT_UNIT * row[1] * width, y + SHIFT_UNIT * row[2] * height];
                candidates.push(Candidate {
                    score: (sigmoid(self.best_near(rows, *cell)) * sigmoid(row[0])).sqrt(),
                    class: row[BOX_VALUES..]
                        .iter()
                        .enumerate()
                        .max_by(|a, b| a.1.total_cmp(b.1))
                        .map_or(0, |(class, _)| class),
                    bounds: Rect::centered(center, width * growth(row[3]), height * growth(row[4])),
                });
            }
        }
        Ok(candidates)
    }
}

/// torchvision's `roi_align`, aligned, with one sample a bin.
fn roi_align(features: &[f32], cells: usize, region: Rect, bins: usize, pooled: &mut [f32]) {
    let channels = pooled.len() / (bins * bins);
    let taps = |start: f32, length: f32, bin: usize| {
        let at = start + length * (bin as f32 + 0.5) / bins as f32 - 0.5;
        let inside = f32::from((-1.0..=cells as f32).contains(&at));
        let at = at.clamp(0.0, cells as f32 - 1.0);
        [(at as usize, inside * (1.0 - at.fract())), ((at as usize + 1).min(cells - 1), inside * at.fract())]
    };
    for (bin, sums) in pooled.chunks_exact_mut(channels).enumerate() {
        for (y, y_weight) in taps(region.1, region.height(), bin / bins) {
            for (x, x_weight) in taps(region.0, region.width(), bin % bins) {
                let cell = &features[(y * cells + x) * channels..];
                sums.iter_mut().zip(cell).for_each(|(sum, value)| *sum += x_weight * y_weight * value);
            }
        }
    }
}
