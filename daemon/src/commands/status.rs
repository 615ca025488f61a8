use anyhow::Result;
use std::path::PathBuf;
use unit::config::{Config, DEFAULT_PATH};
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

pub fn run(args: Args) -> Result<()> {
    let folder =
        Folder::at(&args.data.map_or_else(|| Config::read(&args.config).map(|config| config.data().to_owned()), Ok)?);
    let store = folder.store()?;
    let (last, progress) = (store.last_photo()?, Progress::read(&store)?);
    let health =
        store.health()?.map(|health| store::Health { photos_to_analyse: folder.waiting().len() as u32, ..health });
    let (photos, unsent) = (store.photo_count()?, store.changes_after(progress.sent)?);
    if args.json {
        let last = last.map(|photo| {
            serde_json::json!({
                "image": photo.name, "taken_at": photo.time.rfc3339(), "fruit": photo.sightings.len(),
                "left_out": photo.flaw()
            })
        });
        println!(
            "{}",
            serde_json::json!({
                "photos": photos, "last_photo": last, "changes_to_upload": unsent, "month_bytes": progress.month_bytes,
                "health": health
            })
        );
        return Ok(());
    }
    let mut lines = vec![
        (
            "Last photo",
            last.map_or("none yet".into(), |photo| {
                format!("{}, {}", photo.time.zoned().strftime("%Y-%m-%d %H:%M"), super::analyse::summary(&photo))
            }),
        ),
        ("Stored", format!("{photos} photos")),
        ("To upload", format!("{unsent} changes; {:.1} MB used this month", progress.month_bytes as f64 / 1e6)),
    ];
    lines.extend(health.map_or(vec![("Daemon", "has never run here".into())], |health| {
        health.lines(&store.profile().unwrap_or_default().zone())
    }));
    lines.iter().for_each(|(name, value)| println!("{name:<12} {value}"));
    Ok(())
}
