use super::{replay, simulate};
use anyhow::{Context, Result, ensure};
use growth::{Block, Note, Spot};
use measure::Mm;
use scene::season::{Orchard, Truth};
use std::path::{Path, PathBuf};
use store::{Profile, Store, StoredNote};
use unit::config::{self, Analysis};
use unit::folder::{Folder, file_name};
use unit::link::Https;
use unit::pipeline::Pipeline;
use unit::upload::{Contact, Host};

const MARKER: &str = "demo.txt";
const WIDTH_PX: u32 = 2160;
const FRUIT: usize = 48;
/// The demo stops a few weeks before harvest, so that there is something to forecast.
const LAST_DAY: u32 = 104;
const CALIPER_FRUIT: usize = 8;

/// The whole product with no hardware: a simulated season, or your own photos, to DIR/report.html
#[derive(clap::Args)]
pub struct Args {
    /// A new folder, or an earlier demo's, which is replaced
    #[arg(long, value_name = "DIR", default_value = "demo")]
    data: PathBuf,
    /// One camera's photos, instead of the simulated ones
    #[arg(long, value_name = "DIR")]
    photos: Option<PathBuf>,
    #[command(flatten)]
    detector: super::DetectorArgs,
}

struct NoOrders;

impl Host for NoOrders {
    fn obey(&mut self, _: &protocol::Order) -> store::Result<Option<String>> {
        Ok(Some("this is a demo".into()))
    }
}

pub fn run(args: Args) -> Result<()> {
    let own_photos = args.photos.as_deref().map(|photos| replay::photos_in(photos, &args.data)).transpose()?;
    let orchard = own_photos.is_none().then(|| Orchard::new(7, WIDTH_PX, FRUIT));
    let fruit_px = orchard.as_ref().map_or(vision::DEFAULT_FRUIT_PX, Orchard::fruit_px);
    let pipeline = Pipeline::new(&args.detector.apply(Analysis { fruit_px, ..Analysis::default() })?)?;
    clear_earlier_demo(&args.data)?;
    let (folder, _lock) = Folder::claim(&args.data)?;
    std::fs::write(
        args.data.join(MARKER),
        "orchardcam demo made this folder, and replaces its database the next time.\n",
    )?;
    let store = Store::open(&folder.database())?;

    let mut drawn = Vec::new();
    if let Some(orchard) = &orchard {
        eprintln!("1/4 Drawing a simulated season; nothing in it is a real photo");
        let block = Block {
            name: "Demo block".into(),
            target_mm: Some(Mm(82.0)),
            harvest: Some(simulate::date_of(Orchard::DAYS)),
            ..Block::default()
        };
        store.set(store::PROFILE, &Profile { block, simulated: true, ..Profile::default() })?;
        drawn = simulate::draw(
            orchard,
            (0..=LAST_DAY).filter(|day| day % 5 == 0 || *day > LAST_DAY - 5),
            &args.data.join("simulated"),
        )?;
    } else {
        eprintln!("1/4 Using your photos; any without a date count as taken now");
    }
    eprintln!("2/4 Finding, outlining and tracking the fruit");
    let files = own_photos.map_or_else(|| replay::photos_in(&args.data.join("simulated"), &args.data), Ok)?;
    let (_, skipped) = replay::add_all(&pipeline, &folder, &store, files, Some(jiff::Timestamp::now()))?;
    drawn.get(drawn.len() / 2).into_iter().try_for_each(|(file, truth)| calibrate(&store, file, truth))?;

    eprintln!("3/4 Uploading to a hub on this machine");
    let replica = upload(&folder, &store)?;
    eprintln!("4/4 Writing the report from the hub's copy of {} photos", replica.photo_count()?);
    let (last, page) = (replica.last_photo()?.context("no photo could be used")?, args.data.join("report.html"));
    super::report::write(&folder, &replica, last.time.zoned().date(), None, &page)?;
    println!("{}", page.display());
    skipped.finish()
}

/// Removes only what a demo makes, and only where one has been.
fn clear_earlier_demo(data: &Path) -> Result<()> {
    let made = ["orchard.db", "orchard.db-wal", "orchard.db-shm", "report.html", "hub", "pictures", "simulated"]
        .map(|name| data.join(name));
    let existing: Vec<_> = made.iter().filter(|path| path.exists()).collect();
    ensure!(
        existing.is_empty() || data.join(MARKER).exists(),
        "{} holds data that no demo made; give a new folder",
        data.display()
    );
    for path in existing {
        if path.is_dir() { std::fs::remove_dir_all(path)? } else { std::fs::remove_file(path)? }
    }
    Ok(())
}

/// Stands in for the grower, who measures a few fruit in plain view.
fn calibrate(store: &Store, file: &Path, truth: &[Truth]) -> Result<()> {
    let photo = store.photos_named(&file_name(file))?.pop().context("a simulated photo is missing")?;
    Ok(truth.iter().filter(|fruit| fruit.visible > 0.8).take(CALIPER_FRUIT).try_for_each(|fruit| {
        let spot = Spot { photo: photo.digest, point: fruit.bounds.center() };
        store.add_note(&StoredNote::new(Note::Caliper {
            spot,
            date: photo.time.zoned().date(),
            diameter_mm: Mm(fruit.diameter_mm),
        }))
    })?)
}

/// Returns the hub's replica.
fn upload(folder: &Folder, store: &Store) -> Result<Store> {
    let (hub_folder, runtime) = (folder.path().join("hub"), tokio::runtime::Runtime::new()?);
    let hub = hub::Hub::open(&hub_folder)?;
    let (unit, token) = hub.add_unit("Demo farm", "Demo block", "demo")?;
    let server = hub::Server::bind(hub, hub::Options::loopback())?;
    let settings = config::Hub::new(server.link("").parse()?, token);
    let now = jiff::Timestamp::now();
    let mut link = Https::new(&settings, now, runtime.handle().clone())?;
    runtime.spawn(server.serve());
    Contact { store, folder, link: &mut link, hub: &settings, now, with_pictures: true }.run(&mut NoOrders)?;
    Ok(hub::Hub::open(&hub_folder)?.whole_replica(unit)?)
}
