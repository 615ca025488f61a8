//! What the SD image runs at each boot.

use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value = "/boot/firmware")]
    boot: PathBuf,
    #[arg(long, default_value = "/")]
    root: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    for mistake in unit::setup::system::apply(&args.boot, &args.root)? {
        tracing::warn!("{mistake}");
    }
    Ok(())
}
