//! Made-up detections and a hub on loopback, for tests and the fleet benchmark.

use measure::{Digest, Fruit, Outline, Quality, Rect};
use rand::{RngExt, SeedableRng};
use std::path::{Path, PathBuf};
use store::{Photo, Sighting, Store, Time};
use unit::folder::Folder;
use unit::link::Https;
use unit::upload::{self, Contact, Host, Outcome};

/// 1 May 2026.
pub const SPRING: i64 = 1_777_593_600;

/// What a fixed camera would find at `true_time`: growing fruit, with noise and some hidden.
pub fn photo(name: &str, time: Time, true_time: i64, fruit: u32) -> Photo {
    let (mut rng, days) =
        (rand_chacha::ChaCha8Rng::seed_from_u64(true_time as u64), (true_time - SPRING) as f32 / 86_400.0 % 365.0);
    let columns = (1.5 * fruit as f32).sqrt().ceil() as u32;
    let spacing = 4800.0 / columns as f32;
    let sighting = |index: u32| {
        let mut own = rand_chacha::ChaCha8Rng::seed_from_u64(index.into());
        let center = [index % columns, index / columns]
            .map(|cell| 150.0 + spacing * (cell as f32 + own.random_range(0.0..0.6)) + rng.random_range(-3.0..3.0));
        let radius = spacing.min(320.0) / 320.0
            * (12.0 + 0.8 * days).cbrt()
            * 12.0
            * own.random_range(0.9..1.1)
            * rng.random_range(0.98..1.02);
        let lumps: [f32; 4] = rng.random();
        let outline = Outline::around(center, 32, |angle| {
            let radius = radius
                * (1.0
                    + (2..6)
                        .map(|wave| 0.05 / wave as f32 * (wave as f32 * angle + 6.0 * lumps[wave - 2]).sin())
                        .sum::<f32>());
            [radius * angle.cos(), radius * angle.sin()]
        });
        let found = Fruit {
            score: rng.random_range(0.5..1.0),
            class: 0,
            visible_box: Rect::default(),
            outline,
            visible: rng.random_range(0.5..1.0),
            colour: rng.random(),
            ball: false,
            radius_error: None,
            blush: None,
        };
        rng.random_bool(0.97).then(|| Sighting::new(&found, "apple"))
    };
    Photo {
        digest: Digest::of(name.as_bytes()),
        name: name.into(),
        time,
        width: 5184,
        height: 3456,
        fruit_px: 120.0,
        focal_px: None,
        quality: Quality { brightness: 100.0, contrast: 150.0, sharpness: 0.5, blank: 0.1 },
        sightings: (0..fruit).filter_map(sighting).collect(),
        links: None,
    }
}

/// Adds the photo of this hour since spring.
pub fn add(store: &Store, hour: i64, fruit: u32) {
    let unix = SPRING + 3600 * hour;
    store
        .add_photo(&mut photo(&format!("{hour}.jpg"), Time { unix, utc_offset: 0, dated: true }, unix, fruit))
        .unwrap();
}

pub struct Loopback {
    pub folder: PathBuf,
    pub url: url::Url,
    pub runtime: tokio::runtime::Runtime,
}

struct Deaf;

impl Host for Deaf {
    fn obey(&mut self, _: &protocol::Order) -> store::Result<Option<String>> {
        Ok(None)
    }
}

impl Loopback {
    pub fn start(folder: &Path) -> Self {
        let (server, runtime) = (
            hub::Server::bind(hub::Hub::open(folder).unwrap(), hub::Options::loopback()).unwrap(),
            tokio::runtime::Runtime::new().unwrap(),
        );
        let url = server.link("").parse().unwrap();
        runtime.spawn(server.serve());
        Self { folder: folder.into(), url, runtime }
    }

    pub fn hub(&self) -> hub::Hub {
        hub::Hub::open(&self.folder).unwrap()
    }

    pub fn settings(&self, token: &str) -> unit::config::Hub {
        unit::config::Hub::new(self.url.clone(), token.into())
    }

    pub fn link(&self, token: &str) -> Https {
        Https::new(&self.settings(token), jiff::Timestamp::now(), self.runtime.handle().clone()).unwrap()
    }

    /// Returns whether nothing is left to send.
    pub fn upload(&self, store: &Store, token: &str) -> Result<bool, upload::Error> {
        let contact = Contact {
            store,
            folder: &Folder::at(Path::new("/nonexistent")),
            link: &mut self.link(token),
            hub: &unit::config::Hub { monthly_mb: f64::MAX, ..self.settings(token) },
            now: jiff::Timestamp::now(),
            with_pictures: true,
        };
        Ok(contact.run(&mut Deaf)? == Outcome::Done)
    }
}
