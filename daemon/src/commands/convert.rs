use anyhow::Result;
use std::path::PathBuf;

/// Convert COCO, VIA, Pascal VOC or YOLO labels to the COCO file that training reads
#[derive(clap::Args)]
pub struct Args {
    /// Label files, or folders of them
    #[arg(required = true)]
    labels: Vec<PathBuf>,
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let sets = args.labels.iter().map(|path| labels::read(path)).collect::<Result<Vec<_>>>()?;
    labels::write_coco(&sets.concat(), &args.out)
}
