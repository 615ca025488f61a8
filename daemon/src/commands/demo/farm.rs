//! The simulated farm: its blocks, what its grower enters, and the photos of its trees.

use anyhow::{Context, Result};
use growth::farm::CropLoad;
use growth::{Note, Spot};
use hub::{BlockId, Hub, Planting};
use measure::{Day, Mm};
use rayon::prelude::*;
use scene::season::{Orchard, Tree, Truth};
use std::path::{Path, PathBuf};
use store::{Store, StoredNote};

pub const FARM: &str = "Demo farm";
/// Each camera sees part of its tree, which takes a quarter of the time that a whole one would.
const VIEW_WIDTH_MM: f32 = 1400.0;
const WIDTH_PX: u32 = 1400;
const FRUIT: usize = 24;
/// Days count from the first photo. The season stops short of harvest, so that there is something to forecast.
pub const TODAY: u32 = 90;
const PHOTO_DAYS: [u32; 15] = [0, 12, 24, 36, 46, 54, 60, 66, 70, 74, 78, 81, 84, 87, TODAY];
const CALIPER_DAYS: [u32; 2] = [46, 84];
const CALIPER_FRUIT: usize = 8;
/// Fruit with this share in view can be told from its neighbours, and so measured.
const PLAIN_VIEW: f32 = 0.8;
const BLOOM_DAYS_BEFORE: i32 = 45;
const IRRIGATE_EVERY_DAYS: usize = 7;
const THINNED_ON: u32 = 3;
const SPRAYED_ON: [u32; 2] = [20, 58];

pub struct DemoBlock {
    pub name: &'static str,
    variety: &'static str,
    hectares: f32,
    trees: u32,
    fruit_a_tree: f32,
    target: Mm,
    /// The day from which its irrigation has failed.
    dry_from: Option<u32>,
    pub units: &'static [DemoUnit],
}

pub struct DemoUnit {
    pub name: &'static str,
    pub treatment: &'static str,
    seed: u64,
    harvest_mm: f32,
}

pub const BLOCKS: [DemoBlock; 3] = [
    DemoBlock {
        name: "North",
        variety: "Fuji",
        hectares: 3.2,
        trees: 7200,
        fruit_a_tree: 95.0,
        target: Mm(82.0),
        dry_from: None,
        units: &[
            DemoUnit { name: "north-1", treatment: "", seed: 1, harvest_mm: 82.0 },
            DemoUnit { name: "north-2", treatment: "", seed: 2, harvest_mm: 83.0 },
            DemoUnit { name: "north-3", treatment: "", seed: 3, harvest_mm: 81.5 },
        ],
    },
    DemoBlock {
        name: "Gravel bank",
        variety: "Gala",
        hectares: 1.8,
        trees: 4300,
        fruit_a_tree: 110.0,
        target: Mm(80.0),
        dry_from: Some(64),
        units: &[
            DemoUnit { name: "gravel-1", treatment: "", seed: 4, harvest_mm: 78.0 },
            DemoUnit { name: "gravel-2", treatment: "", seed: 5, harvest_mm: 79.0 },
        ],
    },
    DemoBlock {
        name: "Hilltop",
        variety: "Braeburn",
        hectares: 2.4,
        trees: 5100,
        fruit_a_tree: 105.0,
        target: Mm(76.0),
        dry_from: None,
        units: &[
            DemoUnit { name: "hilltop-1", treatment: "Control", seed: 6, harvest_mm: 77.0 },
            DemoUnit { name: "hilltop-2", treatment: "Thinned hard", seed: 7, harvest_mm: 83.0 },
        ],
    },
];

impl DemoBlock {
    /// Stands in for the grower at a desk. `first_day` is that of the first photo.
    pub fn enter(&self, hub: &Hub, block: BlockId, first_day: Day) -> Result<()> {
        let date = |day: u32| (first_day + day as i32).date();
        let planting = Planting { variety: self.variety, hectares: Some(self.hectares), trees: Some(self.trees) };
        hub.set_planting(block, &planting)?;
        hub.add_crop_load(block, CropLoad { counted_on: Day::of(date(THINNED_ON)), fruit_a_tree: self.fruit_a_tree })?;
        let plan = Note::Plan {
            date: date(0),
            target_mm: Some(self.target),
            bloom: Some((first_day - BLOOM_DAYS_BEFORE).date()),
            harvest: Some(date(Orchard::DAYS)),
            ball_mm: None,
            distance_m: None,
        };
        let mut notes = vec![plan, Note::Thinning { date: date(THINNED_ON) }];
        notes.extend(SPRAYED_ON.map(|day| Note::Spray { date: date(day), remark: "Calcium".into() }));
        let watered = (1..self.dry_from.unwrap_or(TODAY)).step_by(IRRIGATE_EVERY_DAYS);
        notes.extend(watered.map(|day| Note::Irrigation { date: date(day), remark: String::new() }));
        for note in notes {
            hub.note_for_block(block, &StoredNote::new(note))?;
        }
        Ok(())
    }

    pub fn orchard(&self, unit: &DemoUnit) -> Orchard {
        let tree = Tree {
            view_width_mm: VIEW_WIDTH_MM,
            harvest_mm: unit.harvest_mm,
            dry_from: self.dry_from,
            has_mishaps: false,
        };
        Orchard::of(tree, unit.seed, WIDTH_PX, FRUIT)
    }
}

/// The diameter of a typical fruit in every unit's photos.
pub fn fruit_px() -> f32 {
    BLOCKS[0].orchard(&BLOCKS[0].units[0]).fruit_px()
}

pub struct Drawn {
    day: u32,
    file: PathBuf,
    truth: Vec<Truth>,
}

pub fn draw(orchard: &Orchard, first_day: Day, folder: &Path) -> Result<Vec<Drawn>> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let write = |day: u32| {
        let (canvas, truth) = orchard.photo(day);
        let file = folder.join(format!("simulated_{}_0000.jpg", first_day + day as i32));
        std::fs::write(&file, canvas.to_jpeg()?).with_context(|| format!("cannot write {}", file.display()))?;
        Ok(Drawn { day, file, truth })
    };
    PHOTO_DAYS.into_par_iter().map(write).collect()
}

/// Stands in for the grower under the tree, who measures a few fruit in plain view.
pub fn measure(store: &Store, photos: &[Drawn]) -> Result<()> {
    for drawn in photos.iter().filter(|drawn| CALIPER_DAYS.contains(&drawn.day)) {
        let name = unit::folder::file_name(&drawn.file);
        let photo = store.photos_named(&name)?.pop().with_context(|| format!("{name} is missing"))?;
        let is_numbered =
            |fruit: &&Truth| fruit.visible > PLAIN_VIEW && photo.fruit_at(fruit.bounds.center()).is_some();
        for fruit in drawn.truth.iter().filter(is_numbered).take(CALIPER_FRUIT) {
            let spot = Spot { photo: photo.digest, point: fruit.bounds.center() };
            let date = photo.time.day().date();
            store.add_note(&StoredNote::new(Note::Caliper { spot, date, diameter_mm: Mm(fruit.diameter_mm) }))?;
        }
    }
    Ok(())
}
