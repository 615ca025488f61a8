use super::Skipped;
use anyhow::Result;
use rayon::prelude::*;
use std::io::Write;
use std::path::{Path, PathBuf};
use vision::{Nir, Photo};

/// Print how each colour photo's near-infrared partner, NAME_nir.jpg, is shifted and turned, as JSON lines
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true)]
    images: Vec<PathBuf>,
}

fn describe(image: &Path) -> Result<serde_json::Value> {
    let fit = Nir::open(image, &Photo::open(image)?)?.from_colour;
    Ok(serde_json::json!({
        "image": image.to_string_lossy(),
        "nir": Nir::file_beside(image).unwrap_or_default().to_string_lossy(),
        "turn_degrees": fit.turn().to_degrees(),
        "scale": fit.scale(),
        "matrix": [[fit.a, -fit.b, fit.dx], [fit.b, fit.a, fit.dy]],
    }))
}

pub fn run(args: Args) -> Result<()> {
    let mut skipped = Skipped::default();
    for line in args.images.par_iter().map(|image| describe(image)).collect::<Vec<_>>() {
        skipped.unless_ok(line).iter().try_for_each(|line| writeln!(std::io::stdout(), "{line}"))?;
    }
    skipped.finish()
}
