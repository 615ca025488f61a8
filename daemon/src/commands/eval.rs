use super::DetectorArgs;
use anyhow::Result;
use labels::score::{Scores, Tally};
use labels::{LabelledPhoto, Object};
use measure::Fruit;
use rayon::prelude::*;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Instant;
use unit::config::Analysis;
use unit::pipeline::with_nir;
use vision::{Model, Nir, Photo};

/// Low enough to trace the whole precision-recall curve.
const CURVE_SCORE: f32 = 0.05;
/// How many photos are in memory at once for each thread.
const PHOTOS_A_THREAD: usize = 2;

/// Score a model on labelled photos, and print the figures as JSON
#[derive(clap::Args)]
pub struct Args {
    /// A label file, an export as it was unzipped, or YOLO's data.yaml. Without --fruit-px, the labels give the size
    labels: PathBuf,
    #[command(flatten)]
    detector: DetectorArgs,
    /// How much a detection's box must overlap a label's
    #[arg(long, default_value_t = 0.4, value_parser = super::within::<f32, 0, 1>)]
    iou: f32,
    /// Labels of the near-infrared photos; those that overlap no colour label are added to the truth
    #[arg(long, value_name = "FILE|DIR")]
    nir_labels: Option<PathBuf>,
    /// Let only this many of each tile's best proposals reach the box head
    #[arg(long, value_name = "N")]
    proposals: Option<usize>,
    /// Write the precision-recall curve as SVG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

#[derive(serde::Serialize)]
struct Printed {
    #[serde(flatten)]
    scores: Scores,
    seconds_a_photo: f64,
}

/// The labels' median size, unless that would leave over a tenth of them too small to find.
fn suitable_fruit_px(photos: &[LabelledPhoto]) -> f32 {
    let fruit = photos.iter().flat_map(|photo| &photo.objects).filter(|object| !object.ignore);
    let mut sizes: Vec<f32> = fruit.map(|object| object.bounds.long_side()).collect();
    sizes.sort_by(f32::total_cmp);
    sizes.get(sizes.len() / 2).map_or(vision::DEFAULT_FRUIT_PX, |median| median.min(2.0 * sizes[sizes.len() / 10]))
}

pub fn run(args: Args) -> Result<()> {
    let mut set = labels::read(&args.labels)?;
    set.keep_fruit();
    let fruit_px = suitable_fruit_px(&set.photos).clamp(*vision::FRUIT_PX_RANGE.start(), *vision::FRUIT_PX_RANGE.end());
    let analysis = args.detector.apply(Analysis { fruit_px, ..Analysis::default() })?;
    let mut model = Model::load(&analysis.model)?;
    model.proposals = args.proposals.unwrap_or(model.proposals);
    if model.classes().len() > 1 {
        set.keep("the model has no such class", |object| model.classes().contains(&object.class));
    }
    tracing::info!("{set}");
    let mut photos = set.photos;
    let nir_labels = args.nir_labels.as_deref().map(labels_by_photo).transpose()?.unwrap_or_default();
    let min_score = analysis.min_score.unwrap_or(model.min_score());
    let find = |labelled: &mut LabelledPhoto| -> Result<Vec<Fruit>> {
        let photo = Photo::open(&labelled.path)?;
        let nir_file = Nir::file_beside(&labelled.path).and_then(|file| file.canonicalize().ok());
        if let Some(seen) = nir_file.and_then(|file| nir_labels.get(&file)) {
            let to_colour = Nir::open(&labelled.path, &photo)?.from_colour.inverse();
            labels::score::merge(&mut labelled.objects, seen, to_colour, args.iou);
        }
        let photo = with_nir(&model, photo, &labelled.path);
        Ok(vision::detect(&model, &photo, analysis.fruit_px, CURVE_SCORE.min(min_score))?)
    };

    let progress = super::progress(photos.len(), "photos");
    let mut tally = Tally::default();
    let started = Instant::now();
    for group in photos.chunks_mut(PHOTOS_A_THREAD * rayon::current_num_threads()) {
        let found = group.par_iter_mut().map(find).collect::<Result<Vec<_>>>()?;
        for (photo, found) in group.iter().zip(found) {
            count(&mut tally, model.classes(), photo, &found, args.iou);
            progress.inc(1);
        }
    }
    progress.finish_and_clear();
    let scores = tally.scores(min_score);
    if let Some(file) = &args.plot {
        unit::folder::write_whole(file, report::chart::precision_recall(&scores.curve).as_bytes())?;
    }
    let seconds_a_photo = started.elapsed().as_secs_f64() / photos.len() as f64;
    println!("{}", serde_json::to_string_pretty(&Printed { scores, seconds_a_photo })?);
    Ok(())
}

fn labels_by_photo(path: &Path) -> Result<HashMap<PathBuf, Vec<Object>>> {
    let photos = labels::read(path)?.photos.into_iter();
    photos.map(|photo| Ok((photo.path.canonicalize()?, photo.objects))).collect()
}

/// A model with one class finds "fruit", whatever the labels call it.
fn count(tally: &mut Tally, classes: &[String], photo: &LabelledPhoto, found: &[Fruit], iou: f32) {
    for (index, class) in classes.iter().enumerate() {
        let labels: Vec<_> =
            photo.objects.iter().filter(|object| classes.len() == 1 || object.class == *class).collect();
        let fruit: Vec<_> = found.iter().filter(|fruit| !fruit.ball && fruit.class == index).collect();
        tally.add(&labels, &fruit, iou);
    }
}
