use super::{DetectorArgs, Skipped};
use anyhow::{Result, ensure};
use growth::track::Method;
use jiff::Timestamp;
use std::path::{Path, PathBuf};
use store::Store;
use unit::config::{Analysis, Config};
use unit::folder::Folder;
use unit::intake::{Intake, Listing};
use unit::pipeline::Pipeline;

/// As the last run had them.
const ANALYSIS: store::Key<Analysis> = store::Key::new("analysis");

/// Run a folder of one camera's photos through the daemon's pipeline. A second run adds only what is new
#[derive(clap::Args)]
pub struct Args {
    photo_dir: PathBuf,
    /// The folder for orchard.db
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Settings for the place, the block and the analysis; a later run without any keeps them
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    detector: DetectorArgs,
    /// Changing it tracks the stored outlines again [default: joint]
    #[arg(long, value_parser = ["joint", "paper"])]
    tracker: Option<String>,
    /// Track every stored outline again
    #[arg(long)]
    retrack: bool,
}

pub fn run(args: Args) -> Result<()> {
    let config = args.config.as_deref().map(Config::read).transpose()?;
    let listing = photos_in(&args.photo_dir, &args.data)?;
    let settings = match &config {
        Some(config) => config.analysis.clone(),
        None => remembered_analysis(&args.data)?,
    };
    let mut analysis = args.detector.apply(settings)?;
    if let Some(name) = args.tracker {
        analysis.tracker = if name == "paper" { Method::Paper } else { Method::Joint };
    }
    let pipeline = Pipeline::new(&analysis)?;

    let (folder, _lock) = Folder::claim(&args.data)?;
    let store = Store::open(&folder.database())?;
    if let Some(config) = &config {
        store.set(store::PROFILE, &config.profile())?;
    } else if store.photo_count()? == 0 {
        let block = growth::Block { crop: pipeline.crop(), ..Default::default() };
        store.set(store::PROFILE, &store::Profile { block, ..Default::default() })?;
    }
    store.set(ANALYSIS, &Analysis { threads: None, ..analysis.clone() })?;
    store.use_tracker(analysis.tracker)?;
    if args.retrack {
        store.mark_stale(i64::MIN)?;
    }
    let (added, skipped) = add_all(&pipeline, &folder, &store, listing, None)?;
    println!("{added} added; {} photos are in {}", store.photo_count()?, folder.database().display());
    skipped.finish()
}

fn remembered_analysis(data: &Path) -> Result<Analysis> {
    let database = Folder::at(data).database();
    let remembered = if database.exists() { Store::open(&database)?.get(ANALYSIS)? } else { None };
    Ok(remembered.unwrap_or_default())
}

/// At any depth, but not the pictures of a data folder that lies among them.
pub(super) fn photos_in(folder: &Path, data: &Path) -> Result<Listing> {
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    let listing = Listing::of(folder, &Folder::at(data).pictures());
    let others = if listing.passed_over.is_empty() { String::new() } else { format!("; {}", listing.passed_over) };
    ensure!(!listing.photos.is_empty(), "{} holds no JPEG or PNG photo{others}", folder.display());
    Ok(listing)
}

/// Adds the photos that are new, and says what became of each. Returns how many were added.
/// One without a date is skipped, unless `undated` gives it one.
pub(super) fn add_all(
    pipeline: &Pipeline,
    folder: &Folder,
    store: &Store,
    listing: Listing,
    undated: Option<Timestamp>,
) -> Result<(usize, Skipped)> {
    let progress = super::progress(listing.photos.len(), "photos");
    let outcome = Intake::new(pipeline, folder, store).run(listing, undated, || progress.inc(1))?;
    progress.finish_and_clear();
    for &digest in &outcome.added {
        if let Some(photo) = store.photo(digest)? {
            tracing::info!("{}", super::analyse::summary(&photo));
        }
    }
    let skipped = Skipped(outcome.skipped.len());
    for (file, problem) in outcome.skipped {
        tracing::error!("cannot use {}: {:#}", file.display(), anyhow::Error::from(problem));
    }
    if !outcome.passed_over.is_empty() {
        tracing::warn!("{}", outcome.passed_over);
    }
    Ok((outcome.added.len(), skipped))
}
