use anyhow::{Context, Result, bail, ensure};
use growth::{Correction, Note};
use jiff::civil::Date;
use measure::{Day, FruitId};
use std::path::PathBuf;
use store::{FruitNotes, Store, StoredNote};
use unit::folder::Folder;

/// Record work on the tree, or correct what the machine made of a fruit
#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum)]
    what: What,
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// The day of the work, or on which the fruit was seen [default: today]
    #[arg(long, value_parser = super::date)]
    date: Option<Date>,
    /// The fruit to correct, by its number in the report
    #[arg(long, value_name = "N")]
    fruit: Option<FruitId>,
    /// Its other number, for same-as
    #[arg(long, value_name = "N", required_if_eq("what", "same-as"))]
    other: Option<FruitId>,
    /// How much water, or which spray
    #[arg(long, value_name = "TEXT", default_value = "")]
    remark: String,
    /// An entry's id as `note list` prints it, for withdraw and undo
    #[arg(long, required_if_eq_any([("what", "withdraw"), ("what", "undo")]))]
    id: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum What {
    /// Fruit was thinned, and did not drop
    Thinning,
    Pick,
    Irrigation,
    Spray,
    /// The camera watches another tree from this day
    Moved,
    NotAFruit,
    NotOnThisTree,
    StillHanging,
    Dropped,
    /// --fruit and --other are one fruit
    SameAs,
    /// Print every entry, with its id
    List,
    Withdraw,
    /// Bring back an entry that was withdrawn
    Undo,
}

/// How much of an id is printed, and has to be typed.
const SHORT_ID: usize = 8;

pub fn run(args: Args) -> Result<()> {
    let store = Folder::at(&args.data).store()?;
    let today = store.profile()?.today();
    let date = args.date.unwrap_or(today);
    let remark = args.remark.trim().to_owned();
    let note = match args.what {
        What::List => return list(&store),
        What::Withdraw | What::Undo => return withdraw_or_undo(&store, &args),
        What::Thinning => Note::Thinning { date },
        What::Pick => Note::Pick { date },
        What::Irrigation => Note::Irrigation { date, remark },
        What::Spray => Note::Spray { date, remark },
        What::Moved => Note::Moved { date },
        _ => correction(&store, &args, date, Day::of(today))?,
    };
    ensure!(args.fruit.is_none() || note.spot().is_some(), "that entry is for the whole tree, and takes no --fruit");
    let described = describe(&mut FruitNotes::new(&store), &note)?;
    store.add_note(&StoredNote::new(note))?;
    store.catch_up()?;
    println!("Saved: {described}.");
    Ok(())
}

fn correction(store: &Store, args: &Args, date: Date, today: Day) -> Result<Note> {
    let fruit = args.fruit.context("say which fruit with --fruit NUMBER")?;
    let photo = store.last_usable_photo(Day::of(date))?.context("there is no usable photo up to that day")?;
    let mut notes = FruitNotes::new(store);
    let correction = match (args.what, args.other) {
        (What::SameAs, Some(other)) => Correction::SameAs(notes.spot_of(other, &photo)?),
        (What::NotAFruit, _) => Correction::NotAFruit,
        (What::NotOnThisTree, _) => Correction::NotOnThisTree,
        (What::StillHanging, _) => Correction::StillHanging,
        _ => Correction::Dropped,
    };
    let note = Note::Correction { spot: notes.spot_of(fruit, &photo)?, date, correction };
    notes.check(&note, today)?;
    Ok(note)
}

fn describe(notes: &mut FruitNotes, note: &Note) -> Result<String> {
    Ok(report::describe_entry(note, notes.fruit_of(note)?, report::Ruler::of(growth::Units::Mm)))
}

fn list(store: &Store) -> Result<()> {
    let mut notes = FruitNotes::new(store);
    for entry in store.entries()? {
        let by = entry.stored.by.as_ref().map(|name| format!(", by {name}")).unwrap_or_default();
        let withdrawn = if entry.withdrawals.is_empty() { "" } else { " (withdrawn)" };
        println!(
            "{:.SHORT_ID$}  {}{by}{withdrawn}",
            entry.stored.id.as_str(),
            describe(&mut notes, &entry.stored.note)?
        );
    }
    Ok(())
}

fn withdraw_or_undo(store: &Store, args: &Args) -> Result<()> {
    let id = args.id.as_deref().unwrap_or_default().to_lowercase();
    let mut entries = store.entries()?;
    entries.retain(|entry| id.len() >= SHORT_ID && entry.stored.id.as_str().starts_with(&id));
    let [entry] = &entries[..] else { bail!("no one entry has the id {id:?}; `note list` prints them") };
    let (notes, outcome) =
        if args.what == What::Undo { (entry.undoing()?, "Restored") } else { (vec![entry.withdrawal()?], "Withdrawn") };
    store.atomically(|| notes.into_iter().try_for_each(|note| store.add_note(&StoredNote::new(note))))?;
    store.catch_up()?;
    println!("{outcome}: {}.", describe(&mut FruitNotes::new(store), &entry.stored.note)?);
    Ok(())
}
