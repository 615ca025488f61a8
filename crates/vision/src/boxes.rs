//! The first two stages on one tile: proposals from the trunk, then RoIAlign and the box head.

use crate::{Model, Photo, tiles::Tile};
use anyhow::Result;
use geometry::Rect;

const LEAST_PROPOSAL_LOGIT: f32 = -3.0;

#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub score: f32,
    pub class: usize,
    pub bounds: Rect,
}

pub(crate) fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

/// The candidates in the tile's core, in the photo's pixels.
pub(crate) fn find(model: &Model, photo: &Photo, tile: &Tile) -> Result<Vec<Candidate>> {
    let (side, cells) = (model.trunk.input[3], model.trunk.outputs[0][3]);
    let outputs = model.trunk.run(|input| photo.write_planes(tile.window, side, input))?;
    let cell_px = tile.window.width() / cells as f32;
    let in_photo = |cell: Rect| {
        Rect(
            tile.window.0 + cell.0 * cell_px,
            tile.window.1 + cell.1 * cell_px,
            tile.window.0 + cell.2 * cell_px,
            tile.window.1 + cell.3 * cell_px,
        )
    };
    // Neighbours place a fruit slightly differently, so near a seam both report it and one is suppressed later.
    let core = tile.core.padded(cell_px);
    let mut proposals = proposals(outputs.get(1)?, cells);
    proposals.retain(|proposal| core.contains(in_photo(proposal.bounds).center()));

    let [batch, channels, bins, _] = model.box_head.input;
    let (features, mut candidates) = (outputs.get(0)?, Vec::new());
    for group in proposals.chunks(batch) {
        let refined = model.box_head.run(|input| {
            for (Candidate { bounds, .. }, pooled) in group.iter().zip(input.chunks_exact_mut(channels * bins * bins)) {
                let context = model.manifest.box_context;
                roi_align(
                    features,
                    cells,
                    Rect::centered(bounds.center(), bounds.width() * context, bounds.height() * context),
                    bins,
                    pooled,
                );
            }
            Ok(())
        })?;
        for (proposal, row) in group.iter().zip(refined.get(0)?.chunks_exact(model.box_head.outputs[0][1])) {
            let ([x, y], width, height) = (proposal.bounds.center(), proposal.bounds.width(), proposal.bounds.height());
            let growth = |delta: f32| (0.2 * delta).clamp(-1.0, 1.0).exp();
            let bounds = Rect::centered(
                [x + 0.1 * row[1] * width, y + 0.1 * row[2] * height],
                width * growth(row[3]),
                height * growth(row[4]),
            );
            candidates.push(Candidate {
                score: (proposal.score * sigmoid(row[0])).sqrt(),
                class: row[5..].iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |(class, _)| class),
                bounds: in_photo(bounds).intersection(&photo.frame()),
            });
        }
    }
    Ok(candidates)
}

/// The 3×3 peaks of the trunk's first plane, as boxes in cells.
fn proposals(planes: &[f32], cells: usize) -> Vec<Candidate> {
    let at = |plane: usize, x: usize, y: usize| planes[(plane * cells + y) * cells + x];
    let around = |i: usize| i.saturating_sub(1)..(i + 2).min(cells);
    let is_peak = |&(x, y): &(usize, usize)| {
        at(0, x, y) > LEAST_PROPOSAL_LOGIT && around(y).all(|v| around(x).all(|u| at(0, u, v) <= at(0, x, y)))
    };
    let decode = |(x, y): (usize, usize)| {
        let center = [x as f32 + 0.5 + at(1, x, y), y as f32 + 0.5 + at(2, x, y)];
        let [width, height] = [3, 4].map(|plane| at(plane, x, y).min(4.5).exp());
        Candidate { score: sigmoid(at(0, x, y)), class: 0, bounds: Rect::centered(center, width, height) }
    };
    (0..cells).flat_map(|y| (0..cells).map(move |x| (x, y))).filter(is_peak).map(decode).collect()
}

/// torchvision's `roi_align`, aligned, with one sample a bin.
fn roi_align(features: &[f32], cells: usize, region: Rect, bins: usize, pooled: &mut [f32]) {
    let taps = |start: f32, length: f32, bin: usize| {
        let at = start + length * (bin as f32 + 0.5) / bins as f32 - 0.5;
        let inside = f32::from((-1.0..=cells as f32).contains(&at));
        let at = at.clamp(0.0, cells as f32 - 1.0);
        [(at as usize, inside * (1.0 - at.fract())), ((at as usize + 1).min(cells - 1), inside * at.fract())]
    };
    for bin in 0..bins * bins {
        for (y, y_weight) in taps(region.1, region.height(), bin / bins) {
            for (x, x_weight) in taps(region.0, region.width(), bin % bins) {
                for (plane, out) in features.chunks_exact(cells * cells).zip(pooled.chunks_exact_mut(bins * bins)) {
                    out[bin] += x_weight * y_weight * plane[y * cells + x];
                }
            }
        }
    }
}
