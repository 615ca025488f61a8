use anyhow::Result;
use growth::Note;
use jiff::civil::Date;
use std::path::PathBuf;
use unit::folder::Folder;

/// Record a thinning or a pick, so that it is not taken for a drop, or a move to another tree
#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum)]
    work: Work,
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// [default: today]
    #[arg(long, value_parser = super::date)]
    date: Option<Date>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Work {
    Thinning,
    Pick,
    Moved,
}

pub fn run(args: Args) -> Result<()> {
    let store = Folder::at(&args.data).store()?;
    let date = args.date.unwrap_or(store.profile()?.today());
    store.add_note(&store::StoredNote::new(match args.work {
        Work::Thinning => Note::Thinning { date },
        Work::Pick => Note::Pick { date },
        Work::Moved => Note::Moved { date },
    }))?;
    Ok(store.catch_up()?)
}
