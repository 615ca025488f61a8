//! The three stages over a whole photo, and the merging of what they find twice.

use crate::boxes::{self, Candidate, Cut};
use crate::masks::{Outlined, Outliner};
use crate::model::Light;
use crate::tiles::{Tile, tiles};
use crate::{Error, Model, Photo, Result};
use measure::{Fruit, Grid, Rect};
use rayon::prelude::*;

pub const DEFAULT_FRUIT_PX: f32 = 120.0;
pub const FRUIT_PX_RANGE: std::ops::RangeInclusive<f32> = 10.0..=2000.0;
/// Tiles overlap by the largest fruit: this many times the typical one.
const LARGEST_FRUIT: f32 = 220.0 / 120.0;
/// No more tiles than this wait in memory while a photo is decoded.
const EARLY_TILES: usize = 16;
/// Resampling reads past a tile's edge by up to this share of its side, and these few rows.
const RESAMPLING_REACH: f32 = 0.02;
const RESAMPLING_ROWS: u32 = 4;
/// A thinner box holds nothing to outline.
const THINNEST_BOX_PX: f32 = 2.0;
const SAME_BOX_IOU: f32 = 0.5;
/// Two parts of one fruit, either side of a leaf, have different boxes but the same whole outline.
const SAME_OUTLINE_IOU: f32 = 0.7;

/// Every fruit and ball that scores at least `min_score`, best first. Runs on rayon's current pool.
pub fn detect(model: &Model, photo: &Photo, fruit_px: f32, min_score: f32) -> Result<Vec<Fruit>> {
    finish(model, photo, fruit_px, min_score, Vec::new())
}

/// The same from a file's bytes. While one thread decodes, the others start on the top row of tiles.
pub fn decode_and_detect(model: &Model, bytes: &[u8], fruit_px: f32, min_score: f32) -> Result<(Photo, Vec<Fruit>)> {
    let side = tile_side(model, fruit_px)?;
    let rows = ((1.0 + RESAMPLING_REACH) * side) as u32 + RESAMPLING_ROWS;
    let mut early = Ok(Vec::new());
    let photo = rayon::scope(|scope| {
        let early = &mut early;
        Photo::decode_top_first(bytes, rows, move |top| {
            let top_row = tiles_of(top, side, fruit_px).into_iter().take_while(|tile| tile.window.1 == 0.0);
            let cuts: Vec<_> = top_row.take(EARLY_TILES).map(|tile| Cut::of(model, top, tile)).collect();
            scope.spawn(move |_| *early = cuts.into_par_iter().map(|cut| boxes::find(model, cut?)).collect());
        })
    })?;
    let fruit = finish(model, &photo, fruit_px, min_score, early?)?;
    Ok((photo, fruit))
}

fn tile_side(model: &Model, fruit_px: f32) -> Result<f32> {
    if !FRUIT_PX_RANGE.contains(&fruit_px) {
        return Err(Error::FruitSize { px: fruit_px, range: FRUIT_PX_RANGE });
    }
    Ok(model.manifest.tile_px * fruit_px / model.manifest.tile_fruit_px)
}

fn tiles_of(photo: &Photo, side: f32, fruit_px: f32) -> Vec<Tile> {
    tiles(photo.frame(), side, (LARGEST_FRUIT * fruit_px).min(side / 2.0))
}

/// `done` holds the candidates of the first tiles.
fn finish(
    model: &Model,
    photo: &Photo,
    fruit_px: f32,
    min_score: f32,
    done: Vec<Vec<Candidate>>,
) -> Result<Vec<Fruit>> {
    if photo.nir.is_none() && model.manifest.light == Light::Nir {
        return Err(Error::NeedsNir);
    }
    let find = |&tile: &Tile| boxes::find(model, Cut::of(model, photo, tile)?);
    let tiles = tiles_of(photo, tile_side(model, fruit_px)?, fruit_px);
    let found = tiles[done.len()..].par_iter().with_max_len(1).map(find).collect::<Result<Vec<_>>>()?;

    let mut candidates: Vec<_> = done.into_iter().chain(found).flatten().collect();
    candidates.retain(|candidate| candidate.score >= min_score);
    candidates.retain(|candidate| candidate.bounds.width().min(candidate.bounds.height()) >= THINNEST_BOX_PX);
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    suppress(&mut candidates, |candidate| candidate.bounds, SAME_BOX_IOU, fruit_px);

    let outliner = Outliner::new(model, photo);
    let outlined = candidates.into_par_iter().map(|candidate| outliner.outline(candidate, min_score));
    let outlined = outlined.collect::<Result<Vec<_>>>()?;
    let mut fruit = join_parts(outlined.into_iter().flatten().collect(), fruit_px);
    fruit.retain(|fruit| fruit.score >= min_score);
    if let Some(broken) = photo.broken {
        fruit.retain(|fruit| fruit.outline.bounds().intersection(&broken).area() == 0.0);
    }
    suppress(&mut fruit, |fruit| fruit.outline.bounds(), SAME_OUTLINE_IOU, fruit_px);
    Ok(fruit)
}

/// Best first. A fruit takes the best score of its parts.
fn join_parts(mut found: Vec<Outlined>, usual_size: f32) -> Vec<Fruit> {
    let shown_area = |found: &Outlined| found.fruit.visible * found.fruit.outline.area();
    found.sort_by(|a, b| shown_area(b).total_cmp(&shown_area(a)));
    let mut kept = Vec::<Outlined>::new();
    let mut grid = Grid::new(usual_size, []);
    for part in found {
        let center = part.fruit.outline.centroid();
        let whole = grid.near(center, usual_size).find(|&other| kept[other].includes(&part));
        if let Some(Outlined { fruit, .. }) = whole.map(|whole| &mut kept[whole]) {
            fruit.score = fruit.score.max(part.fruit.score);
        } else {
            grid.insert(kept.len(), center);
            kept.push(part);
        }
    }
    kept.sort_by(|a, b| b.fruit.score.total_cmp(&a.fruit.score));
    kept.into_iter().map(|found| found.fruit).collect()
}

/// Drops each item whose box overlaps an earlier one's by more than `iou`.
fn suppress<T>(items: &mut Vec<T>, bounds: impl Fn(&T) -> Rect, iou: f32, usual_size: f32) {
    let mut kept = Vec::<Rect>::new();
    let mut grid = Grid::new(usual_size, []);
    items.retain(|item| {
        let own = bounds(item);
        let is_new = grid.near(own.center(), own.long_side()).all(|other| kept[other].iou(&own) <= iou);
        if is_new {
            grid.insert(kept.len(), own.center());
            kept.push(own);
        }
        is_new
    });
}
