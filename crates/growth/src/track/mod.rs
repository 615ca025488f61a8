//! Follows each fruit from photo to photo. A tracker is a pure function of the photos in time
//! order, so a season can always be tracked again from its stored outlines.

mod assign;
mod flaws;
mod joint;
mod paper;
mod register;

pub use flaws::Flaw;

use measure::{FruitId, Point, Quality, SeasonId, Shape, Similarity};
use serde::{Deserialize, Serialize};

/// This long without a tree full of fruit ends a season, wherever winter falls in the calendar.
const WINTER_DAYS: f64 = 90.0;
/// A view that cannot be matched for this long is taken as a new tree.
const LOST_DAYS: f64 = 3.0;
const LOST_PHOTOS: u32 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Registers each photo and assigns all fruit together.
    #[default]
    Joint,
    /// The three-layer filter of Hondo et al. 2022, section 2.2.
    Paper,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sighting {
    pub center: Point,
    pub radius: f32,
    pub visible: f32,
    pub score: f32,
    pub shape: Shape,
}

/// How much a radius counts, given the share of the fruit that shows.
pub fn size_weight(visible: f32) -> f32 {
    (0.025 / (0.025 + 0.12 * (1.0 - visible).powi(2))).powi(2)
}

/// What tracking made of one photo.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Links {
    pub season: SeasonId,
    pub flaw: Option<Flaw>,
    /// From the photo's pixels to the season's view: the pixels of its first photo.
    pub view: Similarity,
    /// A fruit number for each sighting; empty for a flawed photo.
    pub fruit: Vec<FruitId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Tracks {
    Joint(joint::Tracks),
    Paper(paper::Tracks),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tracker {
    method: Method,
    season: SeasonId,
    next_fruit: FruitId,
    tracks: Tracks,
    usual: flaws::Usual,
    first_day: Option<f64>,
    most_fruit: usize,
    last_fruitful_day: f64,
    /// When the view was first not matched, and in how many photos since.
    lost: Option<(f64, u32)>,
}

impl Tracker {
    pub fn new(method: Method, season: SeasonId, first_fruit: FruitId) -> Self {
        let tracks = match method {
            Method::Joint => Tracks::Joint(joint::Tracks::default()),
            Method::Paper => Tracks::Paper(paper::Tracks::default()),
        };
        Self {
            method,
            season,
            next_fruit: first_fruit,
            tracks,
            usual: flaws::Usual::default(),
            first_day: None,
            most_fruit: 0,
            last_fruitful_day: 0.0,
            lost: None,
        }
    }

    pub fn next_fruit(&self) -> FruitId {
        self.next_fruit
    }

    /// Links the photo taken at `day`, in days since 1970. `moved_on` is when the unit was last moved.
    pub fn step(&mut self, day: f64, quality: Quality, sightings: &[Sighting], moved_on: Option<f64>) -> Links {
        if let Some(first) = self.first_day {
            let wintered = self.most_fruit > 0 && day - self.last_fruitful_day > WINTER_DAYS;
            let elsewhere = self.lost.is_some_and(|(since, photos)| day - since >= LOST_DAYS && photos >= LOST_PHOTOS);
            if wintered || elsewhere || day - first > 365.0 || moved_on.is_some_and(|moved| moved > first) {
                *self = Self::new(self.method, self.season.next(), self.next_fruit);
            }
        }
        self.first_day.get_or_insert(day);
        let flawed = |season, flaw| Links { season, flaw: Some(flaw), ..Links::default() };
        if let Some(flaw) = self.usual.judge(quality, day) {
            return flawed(self.season, flaw);
        }
        let linked = match &mut self.tracks {
            Tracks::Joint(tracks) => tracks.step(day, sightings, &mut self.next_fruit),
            Tracks::Paper(tracks) => Some((Similarity::default(), tracks.step(day, sightings, &mut self.next_fruit))),
        };
        let Some((view, fruit)) = linked else {
            self.lost.get_or_insert((day, 0)).1 += 1;
            return flawed(self.season, Flaw::Unrecognised);
        };
        self.lost = None;
        self.most_fruit = self.most_fruit.max(fruit.len());
        if 4 * fruit.len() > self.most_fruit {
            self.last_fruitful_day = day;
        }
        Links { season: self.season, flaw: None, view, fruit }
    }
}

fn new_number(next: &mut FruitId) -> FruitId {
    std::mem::replace(next, next.next())
}
