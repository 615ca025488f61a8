use anyhow::Result;
use std::path::PathBuf;

/// Convert COCO, VIA, Label Studio, CVAT, Pascal VOC or YOLO labels to the COCO file that training reads
#[derive(clap::Args)]
pub struct Args {
    /// Label files, exports as they were unzipped, or YOLO's data.yaml
    #[arg(required = true)]
    labels: Vec<PathBuf>,
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let mut photos = Vec::new();
    for path in &args.labels {
        let set = labels::read(path)?;
        tracing::info!("{}: {set}", path.display());
        photos.extend(set.photos);
    }
    Ok(labels::write_coco(&photos, &args.out)?)
}
