use anyhow::Result;
use growth::track::Flaw;
use jiff::tz::TimeZone;
use serde::Serialize;
use std::path::PathBuf;
use store::{Health, Photo, Store};
use unit::config::{Config, DEFAULT_PATH};
use unit::custody::{self, Kept};
use unit::folder::Folder;
use unit::upload::Progress;

/// Show the last and next photo, battery, link, backlog and recent faults
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_name = "FILE", default_value = DEFAULT_PATH)]
    config: PathBuf,
    /// The data folder, instead of the one in the settings
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    #[arg(long)]
    json: bool,
}

/// Its fields are the keys of `--json`.
#[derive(Serialize)]
struct Status {
    photos: u32,
    last_photo: Option<LastPhoto>,
    changes_to_upload: u32,
    month_bytes: u64,
    health: Option<Health>,
    /// What the card recorded for other units.
    set_aside: Vec<Kept>,
}

#[derive(Serialize)]
struct LastPhoto {
    image: String,
    taken_at: String,
    fruit: usize,
    left_out: Option<Flaw>,
    #[serde(skip)]
    in_words: String,
}

impl LastPhoto {
    fn of(photo: Photo) -> Self {
        Self {
            in_words: format!("{}, {}", photo.time.zoned().strftime("%Y-%m-%d %H:%M"), super::analyse::summary(&photo)),
            taken_at: photo.time.rfc3339(),
            fruit: photo.sightings.len(),
            left_out: photo.flaw(),
            image: photo.name,
        }
    }
}

impl Status {
    fn of(folder: &Folder, store: &Store) -> Result<Self> {
        let progress = Progress::read(store)?;
        let photos_to_analyse = folder.waiting().len() as u32;
        Ok(Self {
            photos: store.photo_count()?,
            last_photo: store.last_photo()?.map(LastPhoto::of),
            changes_to_upload: store.changes_after(progress.sent)?,
            month_bytes: progress.month_bytes,
            health: store.health()?.map(|health| Health { photos_to_analyse, ..health }),
            set_aside: custody::kept(folder),
        })
    }

    fn lines(self, zone: &TimeZone) -> Vec<(&'static str, String)> {
        let megabytes = self.month_bytes as f64 / 1e6;
        let mut lines = vec![
            ("Last photo", self.last_photo.map_or("none yet".into(), |photo| photo.in_words)),
            ("Stored", format!("{} photos", self.photos)),
            ("To upload", format!("{} changes; {megabytes:.1} MB used this month", self.changes_to_upload)),
        ];
        lines.extend(self.set_aside.iter().map(|kept| ("Set aside", kept.to_string())));
        match self.health {
            Some(health) => lines.extend(health.lines(zone)),
            None => lines.push(("Daemon", "has never run here".into())),
        }
        lines
    }
}

pub fn run(args: Args) -> Result<()> {
    let folder = match &args.data {
        Some(data) => Folder::at(data),
        None => Folder::at(Config::read(&args.config)?.data()),
    };
    let store = folder.store()?;
    let status = Status::of(&folder, &store)?;
    if args.json {
        println!("{}", serde_json::to_string(&status)?);
        return Ok(());
    }
    for (name, value) in status.lines(&store.profile().unwrap_or_default().zone()) {
        println!("{name:<12} {value}");
    }
    Ok(())
}
