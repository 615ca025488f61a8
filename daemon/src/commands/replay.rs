use super::{DetectorArgs, Skipped};
use anyhow::{Context, Result, ensure};
use growth::track::Method;
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use measure::Digest;
use regex::Regex;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use store::{Store, Time};
use unit::config::Config;
use unit::folder::{Folder, file_name};
use unit::pipeline::{Pipeline, Shot, camera_digest, photos_under, with_nir};
use vision::{Exif, Photo};

/// As the last run had them.
const ANALYSIS: store::Key<unit::config::Analysis> = store::Key::new("analysis");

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
    let files = photos_in(&args.photo_dir, &args.data)?;
    let remembered = match Folder::at(&args.data).database() {
        database if config.is_none() && database.exists() => Store::open(&database)?.get(ANALYSIS)?,
        _ => None,
    };
    let mut analysis = args
        .detector
        .apply(config.as_ref().map(|config| config.analysis.clone()).or(remembered).unwrap_or_default())?;
    analysis.tracker =
        args.tracker.map_or(analysis.tracker, |name| if name == "paper" { Method::Paper } else { Method::Joint });
    let pipeline = Pipeline::new(&analysis)?;

    let (folder, _lock) = Folder::claim(&args.data)?;
    let store = Store::open(&folder.database())?;
    if let Some(config) = &config {
        store.set(store::PROFILE, &config.profile())?;
    } else if store.photo_count()? == 0 {
        let block = growth::Block { crop: pipeline.crop(), ..Default::default() };
        store.set(store::PROFILE, &store::Profile { block, ..Default::default() })?;
    }
    store.set(ANALYSIS, &unit::config::Analysis { threads: None, ..analysis.clone() })?;
    store.use_tracker(analysis.tracker)?;
    if args.retrack {
        store.mark_stale(i64::MIN)?;
    }
    let (added, skipped) = add_all(&pipeline, &folder, &store, &files, None)?;
    println!("{added} added; {} photos are in {}", store.photo_count()?, folder.database().display());
    skipped.finish()
}

/// At any depth, but not the pictures of a data folder that lies among them.
pub(super) fn photos_in(folder: &Path, data: &Path) -> Result<Vec<PathBuf>> {
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    let own = Folder::at(data).pictures().canonicalize().ok();
    let is_own = |file: &Path| own.is_some() && file.parent().and_then(|parent| parent.canonicalize().ok()) == own;
    let files: Vec<PathBuf> = photos_under(folder).filter(|file| !is_own(file)).collect();
    ensure!(!files.is_empty(), "{} holds no JPEG or PNG photo", folder.display());
    Ok(files)
}

/// Adds the photos that are new, in the order taken. One without a date is skipped, unless `undated` gives it one.
pub(super) fn add_all(
    pipeline: &Pipeline,
    folder: &Folder,
    store: &Store,
    files: &[PathBuf],
    undated: Option<Timestamp>,
) -> Result<(usize, Skipped)> {
    let (zone, mut skipped) =
        (store.profile()?.time_zone.and_then(|name| TimeZone::get(&name).ok()), Skipped::default());
    let identify =
        |file: &Path| identify(file, zone.as_ref(), undated).with_context(|| format!("cannot use {}", file.display()));
    let mut shots: Vec<(Shot, &PathBuf)> =
        files.iter().filter_map(|file| Some((skipped.unless_ok(identify(file))?, file))).collect();
    // Of copies, the one with the shortest name is the original.
    shots.sort_by(|(a, _), (b, _)| (&a.digest, a.name.len(), &a.name).cmp(&(&b.digest, b.name.len(), &b.name)));
    shots.dedup_by(|(a, _), (b, _)| a.digest == b.digest);
    shots.sort_by(|(a, _), (b, _)| (a.time.unix, &a.name).cmp(&(b.time.unix, &b.name)));
    let mut new = Vec::new();
    for (shot, file) in shots {
        if store.photo_name(shot.digest)?.or(store.photo_name(camera_digest(shot.digest, &shot.name))?).is_none() {
            new.push((shot, file));
        }
    }

    let (progress, mut added) = (super::progress(new.len(), "photos"), Vec::new());
    for (shot, file) in new {
        if let Some(photo) = skipped.unless_ok(Photo::open(file)) {
            added.push(pipeline.add(folder, store, shot, &with_nir(&pipeline.model, photo, file))?.digest);
        }
        progress.inc(1);
    }
    progress.finish_and_clear();
    store.catch_up()?;
    for digest in &added {
        store.photo(*digest)?.iter().for_each(|photo| tracing::info!("{}", super::analyse::summary(photo)));
    }
    Ok((added.len(), skipped))
}

fn identify(file: &Path, zone: Option<&TimeZone>, undated: Option<Timestamp>) -> Result<Shot> {
    let (bytes, name) = (vision::read_photo_file(file)?, file_name(file));
    let exif = Exif::read(&bytes);
    let camera_zone = exif.offset.map(TimeZone::fixed).or(zone.cloned()).unwrap_or(TimeZone::UTC);
    // A unit's own names come first: its clock is checked, and a camera's is not.
    let own = unit::daemon::ShotName::parse(&name).filter(|shot| shot.dated).map(|shot| shot.at);
    let taken = exif
        .taken
        .filter(|taken| taken.year() >= 1990)
        .or_else(|| time_in_name(&name))
        .map(|taken| camera_zone.to_timestamp(taken))
        .transpose()?;
    let Some(at) = own.or(taken).or(undated) else {
        Photo::decode(&bytes)?;
        anyhow::bail!("it has no EXIF date and none in its name; rename it like 2026-08-01_1200.jpg");
    };
    ensure!((0..7_000_000_000).contains(&at.as_second()), "its date, {at}, cannot be right");
    Ok(Shot {
        digest: Digest::of(&bytes),
        name,
        time: Time::new(at, zone.unwrap_or(&camera_zone), true),
        stamp: None,
        focal_share: exif.focal_share,
    })
}

/// Year first, with or without separators; noon if there is no time.
fn time_in_name(name: &str) -> Option<DateTime> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:^|[^0-9])(20[0-9]{2})[-_. ]?([01][0-9])[-_. ]?([0-3][0-9])(?:(?:[-_T ]| at )?([012][0-9])[-_.:h]?([0-5][0-9])(?:[-_.:]?([0-5][0-9]))?|[^0-9]|$)").expect("a valid pattern")
    });
    PATTERN.captures_iter(name).find_map(|found| {
        let part = |index: usize, otherwise: i8| {
            found.get(index).and_then(|part| part.as_str().parse().ok()).unwrap_or(otherwise)
        };
        DateTime::new(found[1].parse().ok()?, part(2, 0), part(3, 0), part(4, 12), part(5, 0), part(6, 0), 0).ok()
    })
}
