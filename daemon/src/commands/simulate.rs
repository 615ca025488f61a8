use anyhow::{Context, Result};
use jiff::civil::{Date, date};
use measure::Day;
use rayon::prelude::*;
use scene::season::{Orchard, Truth};
use std::fmt::Write;
use std::path::{Path, PathBuf};

const FIRST_DAY: Date = date(2026, 6, 4);
/// Less than this of a fruit is not a sighting that anyone would label.
const LEAST_VISIBLE: f32 = 0.25;

/// Draw a fixed camera's season, with truth.csv and drops.csv, to try the tracker on
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[arg(long, value_name = "PX", default_value_t = 5184, value_parser = super::within::<u32, 600, 9000>)]
    width: u32,
    #[arg(long, default_value_t = 80, value_parser = super::within::<usize, 1, 2000>)]
    fruit: usize,
    /// Days between photos
    #[arg(long, value_name = "DAYS", default_value_t = 1, value_parser = super::within::<usize, 1, 60>)]
    every: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn date_of(day: u32) -> Date {
    (Day::of(FIRST_DAY) + day as i32).date()
}

/// Writes a photo for each day on which the camera worked, and returns each with its truth.
fn draw(orchard: &Orchard, days: impl Iterator<Item = u32>, folder: &Path) -> Result<Vec<(PathBuf, Vec<Truth>)>> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let days: Vec<u32> = days.filter(|&day| !Orchard::is_gap(day)).collect();
    let progress = super::progress(days.len(), "photos drawn");
    let write = |&day: &u32| {
        let ((canvas, truth), file) = (orchard.photo(day), folder.join(format!("simulated_{}.jpg", date_of(day))));
        std::fs::write(&file, canvas.to_jpeg()?).with_context(|| format!("cannot write {}", file.display()))?;
        progress.inc(1);
        Ok((file, truth))
    };
    days.par_iter().map(write).collect()
}

pub fn run(args: Args) -> Result<()> {
    let orchard = Orchard::new(args.seed, args.width, args.fruit);
    let (mut truth, mut drops) =
        (String::from("image,fruit,x0,y0,x1,y1,diameter_mm,visible\n"), String::from("fruit,date\n"));
    for (file, fruit) in draw(&orchard, (0..=Orchard::DAYS).step_by(args.every), &args.out)? {
        for Truth { fruit, bounds, diameter_mm, visible } in fruit.iter().filter(|fruit| fruit.visible >= LEAST_VISIBLE)
        {
            writeln!(
                truth,
                "{},{fruit},{:.1},{:.1},{:.1},{:.1},{diameter_mm:.2},{visible:.2}",
                unit::folder::file_name(&file),
                bounds.0,
                bounds.1,
                bounds.2,
                bounds.3
            )?;
        }
    }
    orchard.drops().try_for_each(|(fruit, day)| writeln!(drops, "{fruit},{}", date_of(day)))?;
    [("truth.csv", truth), ("drops.csv", drops)]
        .iter()
        .try_for_each(|(name, text)| Ok(unit::folder::write_whole(&args.out.join(name), text.as_bytes())?))
}
