//! A run of photos that show the same finds, and the evidence that those are a growing crop.

use super::flaws::{Flaw, Yardstick};
use super::joint::{self, Match};
use super::paper;
use super::register::Search;
use super::sighting::Observation;
use super::tuning::{Days, season};
use crate::stats::median;
use jiff::Timestamp;
use measure::{FruitId, Similarity};
use serde::{Deserialize, Serialize};

/// What numbers the fruit. Seasons are told apart in the same way with either.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Registers each photo and assigns all fruit together.
    #[default]
    Joint,
    /// The three-layer filter of Hondo et al. 2022, section 2.2.
    Paper,
}

/// A photo in a run's view, with a number from 1 for each sighting.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Placed {
    pub view: Similarity,
    pub fruit: Vec<FruitId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Run {
    tracks: joint::Tracks,
    paper: Option<paper::Tracks>,
    yardstick: Yardstick,
    pub first_seen: Timestamp,
    pub last_seen: Timestamp,
    pub photos: u32,
    /// The most fruit that one photo showed again, and the sure finds of the last.
    peak_fruit: usize,
    sure_fruit: usize,
    /// When the sizes were marked from which growth is counted.
    marked: Timestamp,
}

impl Run {
    pub fn begin(method: Method, photo: &Observation) -> (Self, Placed) {
        let mut run = Self {
            tracks: joint::Tracks::in_view_of(photo),
            paper: (method == Method::Paper).then(|| paper::Tracks::in_view_of(photo)),
            yardstick: Yardstick::default(),
            first_seen: photo.taken,
            last_seen: photo.taken,
            photos: 0,
            peak_fruit: 0,
            sure_fruit: 0,
            marked: photo.taken,
        };
        let placed = run.accept(photo, run.compare(photo));
        (run, placed)
    }

    /// A run of what is left of this one's fruit, if the photo shows mostly that.
    pub fn remnant(&self, photo: &Observation, found: Match) -> Option<(Self, Placed)> {
        let is_mostly_known = 2 * found.found_again >= photo.fruit().count();
        if found.found_again < season::LEAST_SURE_FRUIT || !is_mostly_known || found.agreement < season::CLEAR_AGREEMENT
        {
            return None;
        }
        let mut run = Self { first_seen: photo.taken, photos: 0, peak_fruit: 0, ..self.clone() };
        let placed = run.accept(photo, found);
        run.tracks.give_up_on_missing();
        run.mark_sizes();
        Some((run, placed))
    }

    /// Leaves are not worth searching for: a winter of them would cost more than the season.
    pub fn compare(&self, photo: &Observation) -> Match {
        let may_be_the_crop = photo.looks_like_a_crop() || (self.peak_fruit > 0 && self.is_matched_in_plenty(photo));
        self.tracks.compare(photo, if may_be_the_crop { Search::Everywhere } else { Search::InPlace })
    }

    pub fn recognises(&self, found: &Match) -> bool {
        let of_peak = found.found_again as f32 >= season::FOUND_OF_PEAK_SHARE * self.peak_fruit as f32;
        let is_beyond_chance =
            found.agreement >= season::CLEAR_AGREEMENT || found.found_share * found.mean_gain >= season::CLEAR_GAIN;
        found.fits && is_beyond_chance && found.found_share >= season::FOUND_AGAIN_SHARE && of_peak
    }

    /// Whether the photo has about as much sure fruit as this run's photos have.
    pub fn is_matched_in_plenty(&self, photo: &Observation) -> bool {
        photo.sure_fruit() as f32 > season::OTHER_TREE_SHARE * self.sure_fruit as f32
    }

    /// What is wrong with the photo, if it is one of this run's.
    pub fn judge(&self, photo: &Observation) -> Option<Flaw> {
        self.yardstick.judge(photo)
    }

    pub fn accept(&mut self, photo: &Observation, found: Match) -> Placed {
        self.last_seen = photo.taken;
        self.photos += 1;
        self.peak_fruit = self.peak_fruit.max(found.found_again);
        self.sure_fruit = photo.sure_fruit();
        self.yardstick.learn(photo);
        let view = found.view;
        let fruit = self.tracks.accept(photo, found);
        let (view, fruit) = self.paper.as_mut().map_or((view, fruit), |paper| paper.step(photo));
        Placed { view, fruit }
    }

    pub fn last_number(&self) -> FruitId {
        self.paper.as_ref().map_or(self.tracks.last_number(), paper::Tracks::last_number)
    }

    pub fn length(&self) -> Days {
        Days::between(self.first_seen, self.last_seen)
    }

    pub fn has_lasted(&self) -> bool {
        self.photos >= season::CHANGE_PHOTOS && self.length() >= season::CHANGE_TIME
    }

    /// Whether the fruit has grown, since its sizes were marked, by more than errors could explain.
    pub fn has_grown(&self) -> bool {
        let growth = self.tracks.growth_since_mark();
        let error = season::SHARED_SIZE_ERROR + season::OWN_SIZE_ERROR / (growth.len() as f32).sqrt();
        self.since_marked() >= season::CHANGE_TIME && median(growth).is_some_and(|growth| growth > error)
    }

    /// None until there has been time to tell.
    pub fn has_stalled(&self) -> Option<bool> {
        let growth = median(self.tracks.growth_since_mark())?;
        (self.since_marked() >= season::STALL_TIME).then_some(growth < season::LEAST_GROWTH)
    }

    pub fn mark_sizes(&mut self) {
        self.tracks.mark_sizes();
        self.marked = self.last_seen;
    }

    fn since_marked(&self) -> Days {
        Days::between(self.marked, self.last_seen)
    }
}
