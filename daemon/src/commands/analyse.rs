//! The daemon's child process: analyses one photo from the inbox.

use anyhow::Result;
use jiff::tz::TimeZone;
use measure::Digest;
use std::path::PathBuf;
use store::{Stamp, Store, Time};
use unit::config::Analysis;
use unit::daemon::ShotName;
use unit::folder::{Folder, file_name};
use unit::pipeline::{Pipeline, Shot, camera_digest, with_nir};
use vision::{Exif, Photo};

#[derive(clap::Args)]
pub struct Args {
    /// The analysis settings and the photo's time, as JSON
    job: String,
    data: PathBuf,
    photo: PathBuf,
}

pub(super) fn summary(photo: &store::Photo) -> String {
    let left_out = photo.flaw().map(|flaw| format!("; left out as {}", flaw.name())).unwrap_or_default();
    format!("{}: {} fruit{left_out}", photo.name, photo.sightings.len())
}

/// Prints Ok with a summary, or Err with why the file is no photo. Any other failure may pass, and is an exit status.
pub fn run(args: Args) -> Result<()> {
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    let (analysis, time): (Analysis, Time) = serde_json::from_str(&args.job)?;
    super::start_threads(analysis.threads)?;
    let folder = Folder::at(&args.data);
    let store = Store::open(&folder.database())?;
    let name = file_name(&args.photo);
    let bytes = vision::read_photo_file(&args.photo)?;
    let digest = camera_digest(Digest::of(&bytes), &name);
    let exif = Exif::read(&bytes);
    let outcome = if let Some(stored) = store.photo(digest)? {
        Ok(summary(&stored))
    } else {
        let camera_time = exif.taken.and_then(|taken| TimeZone::UTC.to_timestamp(taken).ok()).map(|at| at.as_second());
        let stamp = ShotName::parse(&name).map(|shot| Stamp { boot: shot.boot, uptime: shot.uptime, camera_time });
        match rayon::join(|| Pipeline::new(&analysis), || Photo::decode(&bytes)) {
            (pipeline, Ok(photo)) => {
                let pipeline = pipeline?;
                let shot = Shot { digest, name, time, stamp, focal_share: exif.focal_share };
                Ok(summary(&pipeline.add(&folder, &store, shot, &with_nir(&pipeline.model, photo, &args.photo))?))
            }
            (_, Err(error)) => Err(format!("{:#}", anyhow::Error::from(error))),
        }
    };
    println!("{}", serde_json::to_string(&outcome)?);
    Ok(())
}
