use super::DetectorArgs;
use crate::config::Analysis;
use anyhow::Result;
use labels::score::Tally;
use rayon::prelude::*;
use std::path::PathBuf;
use vision::{Model, Photo};

/// Low enough to trace the whole precision-recall curve.
const CURVE_SCORE: f32 = 0.05;

/// Score a model on labelled photos, and print the figures as JSON
#[derive(clap::Args)]
pub struct Args {
    /// COCO or VIA JSON, or Pascal VOC or YOLO files or a folder of them. Without --fruit-px, the labels give the size
    labels: PathBuf,
    #[command(flatten)]
    detector: DetectorArgs,
    /// How much a detection's box must overlap a label's
    #[arg(long, default_value_t = 0.4, value_parser = super::within::<f32, 0, 1>)]
    iou: f32,
    /// Write the precision-recall curve as SVG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let mut photos = labels::read(&args.labels)?;
    photos.iter_mut().for_each(|photo| photo.objects.retain(|object| object.class != "leaf"));
    let typical =
        growth::stats::median(photos.iter().flat_map(|photo| &photo.objects).map(|object| object.bounds.long_side()));
    let fruit_px = typical
        .unwrap_or(vision::DEFAULT_FRUIT_PX)
        .clamp(*vision::FRUIT_PX_RANGE.start(), *vision::FRUIT_PX_RANGE.end());
    let analysis = args.detector.apply(Analysis { fruit_px, ..Analysis::default() })?;
    let model = Model::load(&analysis.model)?;
    let (min_score, progress) =
        (analysis.min_score.unwrap_or(model.min_score()), super::progress(photos.len(), "photos"));

    let mut tally = Tally::default();
    for group in photos.chunks(2 * rayon::current_num_threads()) {
        let found = group.par_iter().map(|photo| {
            vision::detect(&model, &Photo::open(&photo.path)?, analysis.fruit_px, CURVE_SCORE.min(min_score))
        });
        for (photo, found) in group.iter().zip(found.collect::<Result<Vec<_>>>()?) {
            // A model with one class finds "fruit", whatever the labels call it.
            for (index, class) in model.classes().iter().enumerate() {
                let labels: Vec<_> = photo
                    .objects
                    .iter()
                    .filter(|object| model.classes().len() == 1 || object.class == *class)
                    .collect();
                tally.add(&labels, &found.iter().filter(|fruit| fruit.class == index).collect::<Vec<_>>(), args.iou);
            }
            progress.inc(1);
        }
    }
    progress.finish_and_clear();
    let scores = tally.scores(min_score);
    args.plot.iter().try_for_each(|file| {
        crate::folder::write_whole(file, report::chart::precision_recall(&scores.curve).as_bytes())
    })?;
    println!("{}", serde_json::to_string_pretty(&scores)?);
    Ok(())
}
