use anyhow::{Context, Result, bail, ensure};
use growth::measuring::{self, ENOUGH_FRUIT};
use growth::{Note, Spot};
use jiff::civil::Date;
use measure::{Day, FruitId, Mm, Point, Px};
use report::Report;
use std::collections::{BTreeMap, HashMap, hash_map::Entry};
use std::path::{Path, PathBuf};
use store::{FruitNotes, Photo, Store, StoredNote};
use tables::{PhotoReading, PhotoTable};
use unit::folder::{Folder, write_whole};

/// Turn pixels into millimetres for a whole season. With no option, writes a numbered picture to pick fruit from
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("way").args(["readings", "fruit", "ball", "distance", "clear"])))]
pub struct Args {
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Caliper readings with the columns image,x,y,diameter_mm, in CSV or XLSX
    #[arg(long, value_name = "FILE")]
    readings: Option<PathBuf>,
    /// A fruit's number in the picture, with --mm
    #[arg(long, requires = "mm")]
    fruit: Option<FruitId>,
    /// What the caliper read
    #[arg(long, requires = "fruit", value_parser = diameter)]
    mm: Option<Mm>,
    /// The diameter of a ball that hangs among the fruit, with --photo and --at
    #[arg(long, value_name = "MM", requires_all = ["photo", "at"], value_parser = diameter)]
    ball: Option<Mm>,
    /// The file of a stored photo that shows the ball
    #[arg(long, value_name = "FILE", requires = "ball")]
    photo: Option<PathBuf>,
    /// The ball's middle in that photo
    #[arg(long, value_name = "X,Y", requires = "ball", value_parser = point)]
    at: Option<Point>,
    /// Metres from the camera's sensor to the fruit; the lens comes from EXIF
    #[arg(long, value_name = "M", value_parser = super::within::<f32, 0, 100>)]
    distance: Option<f32>,
    /// Withdraw every calibration of the season
    #[arg(long)]
    clear: bool,
    /// The day of the reading [default: that of the latest photo]
    #[arg(long, value_parser = super::date)]
    date: Option<Date>,
}

fn diameter(text: &str) -> Result<Mm, String> {
    let diameter = tables::read_decimal(text).map(Mm).ok_or("give a number of millimetres")?;
    growth::check_diameter(diameter).map_err(|problem| problem.to_string())?;
    Ok(diameter)
}

fn point(text: &str) -> Result<Point, &'static str> {
    text.split_once(',')
        .and_then(|(x, y)| Some([x.trim().parse().ok()?, y.trim().parse().ok()?]))
        .ok_or("give X,Y in pixels, such as 1200,840")
}

/// Checked caliper readings by fruit and day, each with its line if it is from a file.
type Readings = BTreeMap<(FruitId, Day), (Note, Option<u64>)>;

pub fn run(args: Args) -> Result<()> {
    let folder = Folder::at(&args.data);
    let store = folder.store()?;
    let latest = store.last_usable_photo(args.date.map_or(Day::MAX, Day::of))?;
    let latest = latest.context("there is no usable photo up to that day")?;
    let mut shown = latest.time.day();
    let mut readings = Readings::new();
    if let Some(file) = &args.readings {
        let read = read_readings(&store, file);
        readings = read.with_context(|| format!("cannot use the readings in {}", file.display()))?;
        let newest = readings.iter().max_by_key(|((_, day), _)| *day).and_then(|(_, (note, _))| note.spot());
        let photo = newest.map(|spot| store.photo(spot.photo)).transpose()?.flatten();
        shown = photo.map_or(shown, |photo| photo.time.day());
    } else if let Some((fruit, diameter)) = args.fruit.zip(args.mm) {
        let day = args.date.map_or(shown, Day::of);
        readings.insert((fruit, day), (reading_of(&store, &latest, fruit, day, diameter)?, None));
    } else if let (Some(diameter), Some(file), Some(point)) = (args.ball, &args.photo, args.at) {
        let photo = named(&store, &file.to_string_lossy())?;
        save_scale(&store, Spot { photo: photo.digest, point }, measure_ball(&photo, file, point, diameter)?)?;
        shown = photo.time.day();
    } else if let Some(metres) = args.distance {
        let focal_px = latest.focal_px.with_context(|| {
            format!("{} has no focal length and sensor size in its EXIF; use a caliper or a ball", latest.name)
        })?;
        let middle = Spot { photo: latest.digest, point: latest.frame().center() };
        save_scale(&store, middle, measuring::scale_at_distance(metres, Px(focal_px)))?;
    } else if args.clear {
        clear_season(&store, &latest)?;
    } else {
        return show_picture(&folder, &store, shown);
    }
    save_readings(&store, &readings)?;
    print_outcome(&store, shown, &readings)
}

fn reading_of(store: &Store, photo: &Photo, fruit: FruitId, day: Day, diameter: Mm) -> Result<Note> {
    let mut notes = FruitNotes::new(store);
    let note = Note::Caliper { spot: notes.spot_of(fruit, photo)?, date: day.date(), diameter_mm: diameter };
    notes.check(&note, Day::of(store.profile()?.today()))?;
    Ok(note)
}

fn named(store: &Store, name: &str) -> Result<Photo> {
    let mut photos = store.photos_named(name)?;
    if let [first, second, ..] = &photos[..] {
        bail!("{name:?} could be {} or {}; name it with its folder", first.name, second.name);
    }
    let photo = photos.pop().with_context(|| format!("no stored photo is named {name:?}"))?;
    match photo.flaw() {
        Some(flaw) => bail!("{name} is left out as {}; use another photo", flaw.name()),
        None => Ok(photo),
    }
}

fn read_readings(store: &Store, file: &Path) -> Result<Readings> {
    let table = PhotoTable::read(file)?;
    table.remarks.iter().for_each(|remark| tracing::warn!("{remark}"));
    let today = Day::of(store.profile()?.today());
    let mut notes = FruitNotes::new(store);
    let mut photos = HashMap::new();
    let mut readings = Readings::new();
    for reading in &table.readings {
        let PhotoReading { line, photo: name, diameter, .. } = reading;
        let photo: &Photo = match photos.entry(name) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(named(store, name).with_context(|| format!("line {line}"))?),
        };
        let point @ [x, y] = reading.point([photo.width as f32, photo.height as f32])?;
        let day = reading.day(photo.time.day())?;
        let Some(fruit) = photo.fruit_at(point) else {
            tracing::warn!("line {line}: no fruit was found at {x},{y} in {}, so this reading is not used", photo.name);
            continue;
        };
        let note =
            Note::Caliper { spot: Spot { photo: photo.digest, point }, date: day.date(), diameter_mm: *diameter };
        notes.check(&note, today).with_context(|| format!("line {line}"))?;
        if let Some((_, Some(earlier))) = readings.insert((fruit, day), (note, Some(*line))) {
            tracing::warn!("line {earlier}: fruit {fruit} is read again on {day}, so line {line} replaces it");
        }
    }
    ensure!(!readings.is_empty(), "no reading is on a fruit that was found");
    Ok(readings)
}

/// A reading that already stands is not entered again.
fn save_readings(store: &Store, readings: &Readings) -> store::Result<()> {
    store.atomically(|| {
        let standing = FruitNotes::new(store).readings()?;
        for (fruit_and_day, (note, _)) in readings {
            if standing.get(fruit_and_day).is_none_or(|stored| stored.note != *note) {
                store.add_note(&StoredNote::new(note.clone()))?;
            }
        }
        Ok(())
    })
}

fn save_scale(store: &Store, spot: Spot, mm_per_px: f32) -> store::Result<()> {
    let scale = Note::Scale { spot, mm_per_px };
    store.atomically(|| {
        for earlier in store.notes()?.into_iter().filter(|stored| measuring::is_same_scale(&stored.note, &scale)) {
            store.add_note(&StoredNote::new(Note::Withdrawn { id: earlier.id }))?;
        }
        store.add_note(&StoredNote::new(scale))
    })
}

/// Millimetres a pixel.
fn measure_ball(stored: &Photo, file: &Path, point @ [x, y]: Point, diameter: Mm) -> Result<f32> {
    let photo = vision::Photo::open(file)?;
    ensure!(photo.frame() == stored.frame(), "{} is not the stored photo's size", file.display());
    ensure!(photo.frame().contains(point), "{x},{y} is outside {}", file.display());
    let usual = growth::stats::median(stored.sightings.iter().map(|seen| 2.0 * seen.radius)).unwrap_or(stored.fruit_px);
    let ball = vision::outline_at(&vision::Model::load("apple")?, &photo, point, usual)?;
    let scale = ball.and_then(|ball| measuring::scale_of_ball(&ball, diameter));
    let mm_per_px = scale.with_context(|| format!("no unhidden ball is at {x},{y}"))?;
    tracing::info!("the ball is {:.1} px across", diameter.0 / mm_per_px);
    Ok(mm_per_px)
}

/// Withdraws every calibration in `photo`'s season.
fn clear_season(store: &Store, photo: &Photo) -> store::Result<()> {
    let season = photo.links.as_ref().map(|links| links.season);
    let mut notes = FruitNotes::new(store);
    store.atomically(|| {
        for StoredNote { id, note, .. } in store.notes()? {
            if let Note::Caliper { spot, .. } | Note::Scale { spot, .. } = note
                && notes.season_of(&spot)? == season
            {
                store.add_note(&StoredNote::new(Note::Withdrawn { id }))?;
            }
        }
        Ok(())
    })
}

fn print_outcome(store: &Store, day: Day, readings: &Readings) -> Result<()> {
    let report = Report::new(store, day.date(), None, "")?;
    let standing = FruitNotes::new(store).readings()?;
    let line_of_entry = |(fruit_and_day, (_, line)): (_, &(Note, Option<u64>))| {
        Some((standing.get(fruit_and_day)?.id.as_str(), (*line)?))
    };
    let lines: HashMap<_, _> = readings.iter().filter_map(line_of_entry).collect();
    for reading in &report.set_aside {
        let line = lines.get(reading.entry.as_str()).map(|line| format!("line {line}: ")).unwrap_or_default();
        tracing::warn!("{line}{}", report.query(reading));
    }
    match report.summary.diameter.zip(report.diameter_doubt) {
        Some((mm, half_range)) => println!(
            "Calibrated: the mean diameter on {day} is {mm:.1} ± {half_range:.1} mm, with {} fruit measured by caliper.",
            report.measured_fruit
        ),
        None => println!("Not calibrated: sizes are in pixels."),
    }
    if report.measured_fruit < ENOUGH_FRUIT {
        println!("A fruit that hangs nearer looks larger, so measure {ENOUGH_FRUIT} or more, near and far.");
    }
    Ok(())
}

fn show_picture(folder: &Folder, store: &Store, day: Day) -> Result<()> {
    let report = Report::new(store, day.date(), None, "")?;
    let photo = report.photo.as_ref().context("no picture of that season is stored")?;
    let jpeg = std::fs::read(folder.pictures().join(&photo.picture)).ok();
    let file = folder.path().join("calibrate.html");
    write_whole(&file, report::html::numbered(photo, jpeg.as_deref()).as_bytes())?;
    println!(
        "Open {} and measure {ENOUGH_FRUIT} or more of its numbered fruit, near and far. Then, for each:",
        file.display()
    );
    println!("  orchardcam calibrate --data {} --fruit NUMBER --mm DIAMETER", folder.path().display());
    Ok(())
}
