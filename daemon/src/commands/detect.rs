use super::{DetectorArgs, Skipped};
use anyhow::{Context, Result};
use measure::{Fruit, Point};
use rayon::prelude::*;
use serde::Serialize;
use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use unit::config::Analysis;
use unit::folder::write_whole;
use unit::pipeline::{photos_under, warn_if_damaged, with_nir};
use vision::{Model, Photo};

/// Small photos have too few tiles to keep every core busy, so this many pixels are worked on at once.
const PIXELS_AT_ONCE: u64 = 12_000_000;

/// Find and outline the fruit in photos
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    detector: DetectorArgs,
    /// Write each photo with its outlines into this folder
    #[arg(long, value_name = "DIR")]
    draw: Option<PathBuf>,
    /// Print one JSON line a photo
    #[arg(long)]
    json: bool,
    /// JPEG or PNG files, or folders of them
    #[arg(required = true)]
    images: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Line<'a> {
    image: &'a str,
    width: u32,
    height: u32,
    fruit: Vec<Found<'a>>,
    balls: Vec<Found<'a>>,
}

#[derive(Serialize)]
struct Found<'a> {
    score: f32,
    class: &'a str,
    r#box: [f32; 4],
    center: Point,
    radius_px: f32,
    radius_error_px: Option<f32>,
    width_px: f32,
    length_px: f32,
    visible: f32,
    blush: Option<f32>,
    outline: Vec<Point>,
}

fn describe<'a>(fruit: &Fruit, model: &'a Model) -> Found<'a> {
    let round = |value: f32| (value * 100.0).round() / 100.0;
    let bounds = fruit.visible_box;
    let (width, length) = fruit.outline.width_and_length();
    Found {
        score: (fruit.score * 1e4).ceil() / 1e4,
        class: if fruit.ball { growth::BALL_CLASS } else { &model.classes()[fruit.class] },
        r#box: [bounds.0, bounds.1, bounds.2, bounds.3].map(round),
        center: fruit.outline.centroid().map(round),
        radius_px: round(fruit.outline.radius()),
        radius_error_px: fruit.radius_error.map(|share| round(share * fruit.outline.radius())),
        width_px: round(width),
        length_px: round(length),
        visible: round(fruit.visible),
        blush: fruit.blush.map(round),
        outline: fruit.outline.map(|point| point.map(round)).0,
    }
}

fn summary(fruit: &[Fruit], balls: usize) -> String {
    let fruit = match growth::stats::median(fruit.iter().map(|fruit| 2.0 * fruit.outline.radius())) {
        Some(size) => format!("{} fruit, typically {size:.0} px across", fruit.len()),
        None => "no fruit".into(),
    };
    match balls {
        0 => fruit,
        1 => format!("{fruit}; 1 ball"),
        _ => format!("{fruit}; {balls} balls"),
    }
}

/// Runs of photos that fit in memory together.
fn groups(files: &[PathBuf]) -> Vec<Vec<&Path>> {
    let mut groups = Vec::<Vec<&Path>>::new();
    let mut room = 0;
    let alone = files.len() == 1 || rayon::current_num_threads() == 1;
    for file in files {
        let size =
            Some(file).filter(|file| !alone && file.is_file()).and_then(|file| image::image_dimensions(file).ok());
        let pixels = size.map_or(PIXELS_AT_ONCE, |(width, height)| u64::from(width) * u64::from(height));
        if pixels > room || groups.is_empty() {
            groups.push(Vec::new());
            room = PIXELS_AT_ONCE;
        }
        room = room.saturating_sub(pixels);
        if let Some(group) = groups.last_mut() {
            group.push(file);
        }
    }
    groups
}

pub fn run(args: Args) -> Result<()> {
    let analysis = args.detector.apply(Analysis::default())?;
    let expand = |path: &PathBuf| {
        if path.is_dir() { photos_under(path).collect() } else { vec![path.clone()] }
    };
    let files: Vec<PathBuf> = args.images.iter().flat_map(expand).collect();
    anyhow::ensure!(!files.is_empty(), "{} holds no JPEG or PNG photo", args.images[0].display());
    args.draw.iter().try_for_each(|folder| {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))
    })?;

    let model = Model::load(&analysis.model)?;
    let mut skipped = Skipped::default();
    let mut drawn = HashSet::new();
    let fruit_px = analysis.fruit_px;
    let min_score = analysis.min_score.unwrap_or(model.min_score());
    let find = |file: &Path| {
        let bytes = vision::read_photo_file(file)?;
        if !model.uses_nir() {
            return vision::decode_and_detect(&model, &bytes, fruit_px, min_score);
        }
        let photo = with_nir(&model, Photo::decode(&bytes)?, file);
        vision::detect(&model, &photo, fruit_px, min_score).map(|fruit| (photo, fruit))
    };
    for group in groups(&files) {
        let found: Vec<_> =
            group.par_iter().map(|file| find(file).with_context(|| format!("cannot use {}", file.display()))).collect();
        for (file, found) in group.iter().zip(found) {
            let Some((mut photo, found)) = skipped.unless_ok(found) else { continue };
            let (balls, fruit): (Vec<_>, Vec<_>) = found.into_iter().partition(|one| one.ball);
            let image = file.to_string_lossy();
            warn_if_damaged(&image, &photo);
            let line = if args.json {
                let describe_all = |all: &[Fruit]| all.iter().map(|one| describe(one, &model)).collect();
                let (width, height) = photo.pixels.dimensions();
                serde_json::to_string(&Line {
                    image: &image,
                    width,
                    height,
                    fruit: describe_all(&fruit),
                    balls: describe_all(&balls),
                })?
            } else {
                format!("{image}: {}", summary(&fruit, balls.len()))
            };
            writeln!(std::io::stdout(), "{line}")?;
            if let Some(folder) = &args.draw {
                vision::draw::outlines(&mut photo.pixels, fruit.iter().map(|fruit| &fruit.outline));
                write_whole(&drawing_path(folder, file, &files, &mut drawn), &vision::draw::jpeg(&photo.pixels, 88)?)?;
            }
        }
    }
    skipped.finish()
}

/// Named after the photo, but never in place of one of the photos or of another drawing.
fn drawing_path(folder: &Path, photo: &Path, photos: &[PathBuf], taken: &mut HashSet<PathBuf>) -> PathBuf {
    if taken.is_empty() {
        taken.extend(photos.iter().flat_map(|photo| photo.canonicalize()));
    }
    let folder = folder.canonicalize().unwrap_or(folder.into());
    let stem = photo.file_stem().unwrap_or_default().to_string_lossy();
    let beside_photo = photo.canonicalize().is_ok_and(|photo| photo.parent() == Some(&folder));
    let names = (usize::from(beside_photo)..)
        .map(|copy| folder.join(if copy == 0 { format!("{stem}.jpg") } else { format!("{stem}-outlined-{copy}.jpg") }));
    names.into_iter().find(|path| taken.insert(path.clone())).unwrap_or_default()
}
