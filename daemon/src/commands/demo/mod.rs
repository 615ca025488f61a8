mod farm;

use super::{Skipped, replay};
use anyhow::{Context, Result, ensure};
use hub::Hub;
use jiff::Timestamp;
use measure::Day;
use scene::season::Orchard;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use store::{Profile, Store};
use tokio::runtime::Runtime;
use unit::config::Analysis;
use unit::folder::Folder;
use unit::intake::Listing;
use unit::link::Https;
use unit::pipeline::Pipeline;
use unit::upload::Contact;

const MARKER: &str = "demo.txt";
/// All that a demo makes in its folder.
const MADE: [&str; 8] =
    ["orchard.db", "orchard.db-wal", "orchard.db-shm", "report.html", "hub", "pictures", "simulated", "units"];

/// The whole product with no hardware: a simulated farm, or your own photos, to a hub and to DIR/report.html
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

/// A hub on this machine, and the folder of the first unit, in which all else lies.
struct Demo {
    folder: Folder,
    pipeline: Pipeline,
    hub: Hub,
    url: url::Url,
    serving: Runtime,
}

pub fn run(args: Args) -> Result<()> {
    let own_photos = args.photos.as_deref().map(|photos| replay::photos_in(photos, &args.data)).transpose()?;
    let fruit_px = if own_photos.is_some() { vision::DEFAULT_FRUIT_PX } else { farm::fruit_px() };
    let pipeline = Pipeline::new(&args.detector.apply(Analysis { fruit_px, ..Analysis::default() })?)?;
    let earlier = earlier_demo(&args.data)?;
    let (folder, _lock) = Folder::claim(&args.data)?;
    for path in earlier {
        if path.is_dir() { std::fs::remove_dir_all(path)? } else { std::fs::remove_file(path)? }
    }
    std::fs::create_dir_all(folder.pictures())?;
    std::fs::write(args.data.join(MARKER), "orchardcam demo made this folder, and replaces its data the next time.\n")?;

    let demo = Demo::start(folder, pipeline)?;
    let skipped = match own_photos {
        Some(files) => demo.with_own_photos(files)?,
        None => demo.with_simulated_farm()?,
    };
    println!("{}", demo.write_report()?.display());
    let program = std::env::args().next().unwrap_or("orchardcam".into());
    let hub_folder = args.data.join("hub");
    println!("That is one tree's report. For the farm, start its hub:\n");
    println!("    {program} hub --data {}\n", hub_folder.display());
    println!("Then open the link in {} and choose a password.", hub_folder.join(super::hub::FIRST_LINK_FILE).display());
    skipped.finish()
}

/// What an earlier demo left. Fails if the same names are somebody's real data.
fn earlier_demo(data: &Path) -> Result<Vec<PathBuf>> {
    let existing: Vec<_> = MADE.iter().map(|name| data.join(name)).filter(|path| path.exists()).collect();
    let is_demos = existing.is_empty() || data.join(MARKER).exists();
    ensure!(is_demos, "{} holds data that no demo made; give a new folder", data.display());
    Ok(existing)
}

impl Demo {
    fn start(folder: Folder, pipeline: Pipeline) -> Result<Self> {
        let hub_folder = folder.path().join("hub");
        let server = hub::Server::bind(Hub::open(&hub_folder)?, hub::Options::loopback())?;
        let url = server.link("").parse()?;
        let serving = Runtime::new()?;
        serving.spawn(server.serve());
        Ok(Self { folder, pipeline, hub: Hub::open(&hub_folder)?, url, serving })
    }

    fn with_own_photos(&self, files: Listing) -> Result<Skipped> {
        eprintln!("Measuring and uploading your photos; any without a date count as taken now");
        let store = Store::open(&self.folder.database())?;
        let (_, skipped) = replay::add_all(&self.pipeline, &self.folder, &store, files, Some(Timestamp::now()))?;
        let (_, token) = self.hub.add_unit(farm::FARM, "Demo block", "demo")?;
        self.upload(&self.folder, &store, token)?;
        Ok(skipped)
    }

    /// Its season ends today, so that its hub has today's news.
    fn with_simulated_farm(&self) -> Result<Skipped> {
        eprintln!("Drawing a simulated farm, and measuring and uploading each tree; nothing in it is a real photo");
        let first_day = Day::of(Profile::default().today()) - farm::TODAY as i32;
        let mut truth = String::from("block,unit,diameter_mm,harvest_mm\n");
        for block in &farm::BLOCKS {
            for (place, unit) in block.units.iter().enumerate() {
                eprintln!("  {}, {}", block.name, unit.name);
                let (id, token) = self.hub.add_unit(farm::FARM, block.name, unit.name)?;
                let enrolled = self.hub.unit(id)?;
                self.hub.set_treatment(&enrolled, unit.treatment)?;
                if place == 0 {
                    block.enter(&self.hub, enrolled.block_id, first_day)?;
                }
                let orchard = block.orchard(unit);
                self.simulate_unit(unit.name, &orchard, first_day, token)?;
                let [today, harvest] = [farm::TODAY, Orchard::DAYS].map(|day| orchard.mean_mm(day));
                writeln!(truth, "{},{},{today:.1},{harvest:.1}", block.name, unit.name)?;
            }
        }
        std::fs::write(self.folder.path().join("simulated/truth.csv"), truth)?;
        Ok(Skipped::default())
    }

    fn simulate_unit(&self, name: &str, orchard: &Orchard, first_day: Day, token: String) -> Result<()> {
        let is_first = !self.folder.database().exists();
        let other = (!is_first).then(|| Folder::claim(&self.folder.path().join("units").join(name))).transpose()?;
        let folder = other.as_ref().map_or(&self.folder, |(folder, _lock)| folder);
        let store = Store::open(&folder.database())?;
        store.set(store::PROFILE, &Profile { simulated: true, ..Profile::default() })?;
        let photos = self.folder.path().join("simulated").join(name);
        let drawn = farm::draw(orchard, first_day, &photos)?;
        let files = replay::photos_in(&photos, folder.path())?;
        let (_, skipped) = replay::add_all(&self.pipeline, folder, &store, files, None)?;
        skipped.finish()?;
        farm::measure(&store, &drawn)?;
        self.upload(folder, &store, token)
    }

    fn upload(&self, folder: &Folder, store: &Store, token: String) -> Result<()> {
        let settings = unit::config::Hub::new(self.url.clone(), token);
        let now = Timestamp::now();
        let mut link = Https::new(&settings, now, self.serving.handle().clone())?;
        let contact = Contact { store, folder, link: &mut link, hub: &settings, now, with_pictures: true };
        contact.run(&mut super::send::Laptop(store))?;
        Ok(())
    }

    /// Of the first unit, from the hub's copy.
    fn write_report(&self) -> Result<PathBuf> {
        let first = self.hub.units()?.into_iter().min_by_key(|unit| unit.id).context("the hub has no unit")?;
        let replica = self.hub.replica(&first)?;
        let last = replica.last_photo()?.context("no photo could be used")?;
        let report =
            report::Report::new(&replica, last.time.day().date(), None, &format!("{}, {}", first.farm, first.block))?;
        let page = self.folder.path().join("report.html");
        super::report::write(&self.folder, &report, &page)?;
        Ok(page)
    }
}
