use anyhow::{Context, Result};
use growth::Units;
use jiff::civil::Date;
use report::{Format, Pictures, Report};
use std::path::{Path, PathBuf};
use unit::folder::{Folder, write_whole};

/// Write the grower's daily report
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// [default: today, in the orchard's time zone]
    #[arg(long, value_parser = super::date)]
    date: Option<Date>,
    /// [default: block.units]
    #[arg(long, value_parser = ["mm", "inches"])]
    units: Option<String>,
    /// The extension picks the format: .html, .pdf, .xlsx, .csv or .json
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let folder = Folder::at(&args.data);
    let store = folder.store()?;
    let date = args.date.unwrap_or(store.profile()?.today());
    let units = args.units.map(|units| if units == "mm" { Units::Mm } else { Units::Inches });
    write(&folder, &Report::new(&store, date, units, "Orchard")?, &args.out)
}

pub(super) fn write(folder: &Folder, report: &Report, file: &Path) -> Result<()> {
    let format = Format::from_extension(&vision::extension(file))
        .with_context(|| format!("{} must end in .html, .pdf, .xlsx, .csv or .json", file.display()))?;
    let read = |name: String| std::fs::read(folder.pictures().join(&name)).ok().map(|jpeg| (name, jpeg));
    let pictures: Pictures = report.picture_names(format).into_iter().filter_map(read).collect();
    Ok(write_whole(file, &report.render(format, &pictures)?)?)
}
