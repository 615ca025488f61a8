use anyhow::{Context, Result};
use labels::LabelledPhoto;
use rayon::prelude::*;
use std::path::PathBuf;

/// Paste fruit and leaves into training scenes, with exact whole and visible masks
#[derive(clap::Args)]
pub struct Args {
    /// Labelled photos to take fruit, leaves (class "leaf") and backgrounds from
    #[arg(long, value_name = "FILE|DIR")]
    labels: Vec<PathBuf>,
    /// A folder of transparent PNGs in subfolders by class, and photos in background/
    #[arg(long, value_name = "DIR")]
    cutouts: Vec<PathBuf>,
    /// Where images/ and labels.json go
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[arg(long, default_value_t = 3000, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    count: u32,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[arg(long, value_enum, default_value = "orchard")]
    preset: Preset,
    /// Also write a simulated near-infrared photo of each scene
    #[arg(long)]
    nir: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Preset {
    /// Fruitlets, clusters, branches, hard light, poor lenses, tape, poles and balls
    Orchard,
    /// Table 1 of Hondo et al. 2022
    Paper,
}

pub fn run(args: Args) -> Result<()> {
    let mut library = scene::Library::default();
    for path in &args.labels {
        let set = labels::read(path)?;
        tracing::info!("{}: {set}", path.display());
        library.add_labelled(&set.photos)?;
    }
    for folder in &args.cutouts {
        library.add_folder(folder)?;
    }
    let [fruit, leaves, backgrounds] = library.counts();
    tracing::info!(
        "pasting from {fruit} fruit, {leaves} leaves and {backgrounds} backgrounds; a kind with none is drawn"
    );
    let preset = match args.preset {
        Preset::Orchard => scene::Preset::Orchard,
        Preset::Paper => scene::Preset::Paper,
    };
    let folder = args.out.join("images");
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let progress = super::progress(args.count as usize, "scenes");
    let write = |index: u32| {
        let (canvas, objects) = scene::compose(&library, preset, args.seed, index.into());
        let path = folder.join(format!("{index:06}.jpg"));
        std::fs::write(&path, canvas.to_jpeg()?).with_context(|| format!("cannot write {}", path.display()))?;
        if args.nir {
            std::fs::write(folder.join(format!("{index:06}_nir.jpg")), canvas.near_infrared().to_jpeg()?)?;
        }
        progress.inc(1);
        Ok(LabelledPhoto { path, objects })
    };
    let photos = (0..args.count).into_par_iter().map(write).collect::<Result<Vec<_>>>()?;
    let file = args.out.join("labels.json");
    labels::write_coco(&photos, &file)?;
    println!("{}", file.display());
    Ok(())
}
