use anyhow::{Context, Result, bail, ensure};
use growth::{DIAMETER_MM, Note, Spot};
use jiff::civil::Date;
use measure::{Day, FruitId, Mm, Point};
use report::Report;
use std::collections::{HashMap, hash_map::Entry};
use std::path::{Path, PathBuf};
use store::{Photo, Store, StoredNote};
use tables::Table;
use unit::folder::{Folder, write_whole};

const ENOUGH_FRUIT: usize = 5;
/// Two readings this near each other in one photo are of one fruit, and the later replaces the earlier.
const SAME_SPOT_PX: f32 = 3.0;

/// Turn pixels into millimetres for a whole season. With no option, writes a numbered picture to pick fruit from
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("way").args(["readings", "fruit", "ball", "distance", "clear"])))]
pub struct Args {
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Caliper readings with the columns image,x,y,diameter_mm
    #[arg(long, value_name = "FILE.csv")]
    readings: Option<PathBuf>,
    /// A fruit's number in the picture, with --mm
    #[arg(long, requires = "mm")]
    fruit: Option<FruitId>,
    /// What the caliper read
    #[arg(long, requires = "fruit", value_parser = super::within::<f32, 5, 300>)]
    mm: Option<f32>,
    /// The diameter of a ball that hangs among the fruit, with --photo and --at
    #[arg(long, value_name = "MM", requires_all = ["photo", "at"], value_parser = super::within::<f32, 5, 300>)]
    ball: Option<f32>,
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

fn point(text: &str) -> Result<Point, &'static str> {
    text.split_once(',')
        .and_then(|(x, y)| Some([x.trim().parse().ok()?, y.trim().parse().ok()?]))
        .ok_or("give X,Y in pixels, such as 1200,840")
}

pub fn run(args: Args) -> Result<()> {
    let folder = Folder::at(&args.data);
    let store = folder.store()?;
    let latest = store
        .last_usable_photo(args.date.map_or(Day::MAX, Day::of))?
        .context("there is no usable photo up to that day")?;
    let (mut shown, spot) = (latest.time.zoned().date(), |photo: &Photo, point| Spot { photo: photo.digest, point });
    let notes = if let Some(file) = &args.readings {
        read_readings(&store, file).with_context(|| format!("cannot use the readings in {}", file.display()))?
    } else if let Some((number, diameter_mm)) = args.fruit.zip(args.mm) {
        let photo = store
            .last_photo_of(number, latest.time.day())?
            .with_context(|| format!("no photo up to {shown} shows fruit {number}"))?;
        let point =
            photo.tracked().find(|(fruit, _)| *fruit == number).context("the fruit is not in its photo")?.1.center();
        vec![Note::Caliper {
            spot: spot(&photo, point),
            date: args.date.unwrap_or(shown),
            diameter_mm: Mm(diameter_mm),
        }]
    } else if let (Some(ball_mm), Some(file), Some(point)) = (args.ball, &args.photo, args.at) {
        let photo = named(&store, &file.to_string_lossy())?;
        let ball_px = measure_ball(&photo, file, point)?;
        tracing::info!("the ball is {ball_px:.1} px across");
        vec![Note::Scale { spot: spot(&photo, point), mm_per_px: ball_mm / ball_px }]
    } else if let Some(metres) = args.distance {
        let focal_px = latest.focal_px.with_context(|| {
            format!("{} has no focal length and sensor size in its EXIF; use a caliper or a ball", latest.name)
        })?;
        vec![Note::Scale { spot: spot(&latest, latest.frame().center()), mm_per_px: 1000.0 * metres / focal_px }]
    } else if args.clear {
        calibrations_of_season(&store, &latest)?
    } else {
        return show_picture(&folder, &store, shown);
    };

    let earlier = store.notes()?;
    store.atomically(|| {
        for note in notes.iter().filter(|note| earlier.iter().all(|stored| stored.note != **note)) {
            for stored in earlier.iter().filter(|stored| replaces(note, &stored.note)) {
                store.add_note(&StoredNote::new(Note::Withdrawn { id: stored.id.clone() }))?;
            }
            store.add_note(&StoredNote::new(note.clone()))?;
        }
        Ok(())
    })?;
    if let Some(photo) = notes.last().and_then(spot_of).map(|spot| store.photo(spot.photo)).transpose()?.flatten() {
        shown = photo.time.zoned().date();
    }
    let report = Report::new(&store, shown, None, "")?;
    match report.summary.diameter.zip(report.diameter_doubt) {
        Some((mm, doubt)) => println!(
            "Calibrated: the mean diameter on {shown} is {mm:.1} ± {doubt:.1} mm, with {} fruit measured by caliper.",
            report.measured_fruit
        ),
        None => println!("Not calibrated: sizes are in pixels."),
    }
    if report.measured_fruit < ENOUGH_FRUIT {
        println!("A fruit that hangs nearer looks larger, so measure {ENOUGH_FRUIT} or more, near and far.");
    }
    Ok(())
}

fn spot_of(note: &Note) -> Option<&Spot> {
    if let Note::Caliper { spot, .. } | Note::Scale { spot, .. } = note { Some(spot) } else { None }
}

fn replaces(new: &Note, old: &Note) -> bool {
    let is_near = |(a, b): (&Spot, &Spot)| a.photo == b.photo && measure::distance(a.point, b.point) < SAME_SPOT_PX;
    let other_day = matches!((new, old), (Note::Caliper { date: a, .. }, Note::Caliper { date: b, .. }) if a != b);
    spot_of(new).zip(spot_of(old)).is_some_and(is_near) && !other_day
}

fn named(store: &Store, path: &str) -> Result<Photo> {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let mut photos = store.photos_named(name)?;
    ensure!(
        photos.len() < 2,
        "{} stored photos are named {name}; calibrate on one with a name of its own",
        photos.len()
    );
    let photo = photos.pop().with_context(|| format!("no stored photo is named {name:?}"))?;
    match photo.flaw() {
        Some(flaw) => bail!("{name} is left out as {}; use another photo", flaw.name()),
        None => Ok(photo),
    }
}

fn read_readings(store: &Store, file: &Path) -> Result<Vec<Note>> {
    let (table, mut photos, mut notes) =
        (Table::read(file, ["image", "x", "y", "diameter_mm"])?, HashMap::new(), Vec::new());
    for row in table.rows.iter().filter(|row| !row.fields[3].is_empty()) {
        let photo: &Photo = match photos.entry(&row.fields[0]) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(named(store, &row.fields[0]).with_context(|| format!("line {}", row.line))?)
            }
        };
        let point = [table.number(row, 1, 0.0..=photo.width as f32)?, table.number(row, 2, 0.0..=photo.height as f32)?];
        let diameter_mm = Mm(table.number(row, 3, DIAMETER_MM.start().0..=DIAMETER_MM.end().0)?);
        match photo.fruit_at(point) {
            Some(_) => notes.push(Note::Caliper {
                spot: Spot { photo: photo.digest, point },
                date: photo.time.zoned().date(),
                diameter_mm,
            }),
            None => tracing::warn!(
                "line {}: no fruit was found at {},{} in {}, so this reading is not used",
                row.line,
                point[0],
                point[1],
                photo.name
            ),
        }
    }
    ensure!(!notes.is_empty(), "no reading is on a fruit that was found");
    Ok(notes)
}

fn measure_ball(stored: &Photo, file: &Path, point: Point) -> Result<f32> {
    let photo = vision::Photo::open(file)?;
    ensure!(
        photo.frame() == stored.frame() && photo.frame().contains(point),
        "{} is not the stored photo's size, or {point:?} is outside it",
        file.display()
    );
    let usual = growth::stats::median(stored.sightings.iter().map(|seen| 2.0 * seen.radius)).unwrap_or(stored.fruit_px);
    let ball = vision::outline_at(&vision::Model::load("apple")?, &photo, point, usual)?;
    let round = |ball: &measure::Fruit| {
        ball.visible > 0.75 && ball.outline.width_and_length().1 < 1.2 * ball.outline.width_and_length().0
    };
    Ok(2.0
        * ball
            .filter(round)
            .with_context(|| format!("no unhidden ball is at {},{}", point[0], point[1]))?
            .outline
            .radius())
}

/// Withdrawals for every calibration in `photo`'s season.
fn calibrations_of_season(store: &Store, photo: &Photo) -> Result<Vec<Note>> {
    let season = |photo: &Photo| photo.links.as_ref().map(|links| links.season);
    let mut withdrawals = Vec::new();
    for StoredNote { id, note, .. } in store.notes()? {
        if let Note::Caliper { spot, .. } | Note::Scale { spot, .. } = note
            && store.photo(spot.photo)?.as_ref().and_then(season) == season(photo)
        {
            withdrawals.push(Note::Withdrawn { id });
        }
    }
    Ok(withdrawals)
}

fn show_picture(folder: &Folder, store: &Store, date: Date) -> Result<()> {
    let report = Report::new(store, date, None, "")?;
    let photo = report.photo.as_ref().context("no picture of that season is stored")?;
    let file = folder.path().join("calibrate.html");
    write_whole(
        &file,
        report::html::numbered(photo, std::fs::read(folder.pictures().join(&photo.picture)).ok().as_deref()).as_bytes(),
    )?;
    println!(
        "Open {} and measure {ENOUGH_FRUIT} or more of its numbered fruit, near and far. Then, for each:",
        file.display()
    );
    println!("  orchardcam calibrate --data {} --fruit NUMBER --mm DIAMETER", folder.path().display());
    Ok(())
}
