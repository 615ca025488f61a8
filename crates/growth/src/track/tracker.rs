//! Decides which photos make a season.
//!
//! A photo that shows the season's fruit belongs to it. Any other goes to a trial: a run of photos that counts
//! for nothing until it proves to be a crop, and then counts from its start. So a verdict can change with later
//! photos, and each step says which earlier ones it has revised.

use super::flaws::Flaw;
use super::joint::Match;
use super::run::{Method, Placed, Run};
use super::sighting::Observation;
use super::tuning::{Days, season};
use jiff::Timestamp;
use measure::{Day, Digest, FruitId, SeasonId, Similarity};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

/// What tracking made of one photo.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Links {
    /// For a flawed photo, the season that was under way or to come.
    pub season: SeasonId,
    /// None if, and only if, the photo counts in its season.
    pub flaw: Option<Flaw>,
    /// From the photo's pixels to the season's view: the pixels of its first photo.
    pub view: Similarity,
    /// A fruit number for each sighting; empty for a flawed photo.
    pub fruit: Vec<FruitId>,
}

impl Links {
    pub fn left_out(season: SeasonId, flaw: Flaw) -> Self {
        Self { season, flaw: Some(flaw), ..Self::default() }
    }
}

pub struct Step {
    pub links: Links,
    /// New verdicts on earlier photos, to be applied in this order.
    pub revised: Vec<(Digest, Links)>,
}

/// What a trial must show to become a season, easiest first. Growth is always enough.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Proof {
    /// One photo that looks like a crop, so that a unit gives figures on the day it is mounted.
    Sight,
    /// The same crop in more photos than this.
    MorePhotos(u32),
    /// The same crop over several days.
    Lasting,
    /// Once a tree has been picked, what looks like fruit is mummies, windfalls or leaves until it grows.
    Growth,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Season {
    run: Run,
    /// Its photos, until its fruit has been seen to grow. Up to then it may turn out to be no season.
    unproven: Option<Vec<Digest>>,
    /// The photos since its last that showed no crop.
    bare_photos: u32,
}

impl Season {
    fn is_a_test(&self) -> bool {
        self.unproven.is_some() && self.run.length() < season::TEST_TIME
    }

    fn is_picked(&self, now: Timestamp) -> bool {
        self.bare_photos >= season::CHANGE_PHOTOS && Days::between(self.run.last_seen, now) >= season::CHANGE_TIME
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Trial {
    run: Run,
    photos: Vec<(Digest, Placed)>,
    /// It follows what is left of the season's fruit, which goes on growing after a thinning but not after harvest.
    is_remnant: bool,
}

impl Trial {
    fn is_too_old(&self, now: Timestamp) -> bool {
        let has_failed = self.run.has_lasted() && self.run.length() > season::TRIAL_TIME;
        has_failed || Days::between(self.run.last_seen, now) > season::WINTER
    }

    fn shows(&self, proof: Proof, photo: &Observation) -> bool {
        let is_seen_enough = match proof {
            Proof::Sight => true,
            Proof::MorePhotos(photos) => self.run.photos > photos || self.run.has_lasted(),
            Proof::Lasting => self.run.has_lasted(),
            Proof::Growth => false,
        };
        self.run.has_grown() || (is_seen_enough && photo.looks_like_a_crop() && !self.is_remnant)
    }

    /// Leaves out the first photos if they showed only the false finds that the crop then appeared among.
    fn drop_photos_before_the_crop(&mut self) {
        let Some((_, last)) = self.photos.last() else { return };
        let crop: HashSet<&FruitId> = last.fruit.iter().collect();
        let shows_crop = |placed: &Placed| {
            let shown = placed.fruit.iter().filter(|fruit| crop.contains(fruit)).count();
            shown as f32 >= season::FIRST_PHOTO_SHARE * crop.len() as f32
        };
        let first = self.photos.iter().position(|(_, placed)| shows_crop(placed)).unwrap_or(0);
        self.photos.drain(..first);
    }
}

/// Whether a young run knows too little of the photo's fruit to claim it: a few of anything line up by chance.
fn is_mostly_new(photo: &Observation, found: &Match) -> bool {
    let is_few = found.found_again <= season::CHANCE_FRUIT;
    let least_share = if is_few { season::FEW_KNOWN_SHARE } else { season::KNOWN_SHARE };
    (found.found_again as f32) < least_share * photo.sure_fruit() as f32
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tracker {
    method: Method,
    /// Of the season under way, or else of the next.
    number: SeasonId,
    /// How many fruit numbers the seasons before it have used.
    earlier_fruit: u32,
    season: Option<Season>,
    trials: Vec<Trial>,
    /// What is asked of a trial while no season is under way.
    proof: Proof,
    last_photo: Option<(Timestamp, Day)>,
    #[serde(skip)]
    revised: Vec<(Digest, Links)>,
}

impl Tracker {
    pub fn new(method: Method) -> Self {
        Self {
            method,
            number: SeasonId::FIRST,
            earlier_fruit: 0,
            season: None,
            trials: Vec::new(),
            proof: Proof::Sight,
            last_photo: None,
            revised: Vec::new(),
        }
    }

    /// Whether all of its photos were taken before `time`, and no later photo can revise them.
    pub fn is_settled_before(&self, time: Timestamp) -> bool {
        let is_proven = self.season.as_ref().is_none_or(|season| season.unproven.is_none());
        is_proven && self.trials.is_empty() && self.last_photo.is_some_and(|(taken, _)| taken < time)
    }

    /// Links the next photo. `moves` are the days from which the unit watched another tree.
    pub fn step(&mut self, photo: &Observation, moves: &[Day]) -> Step {
        self.let_time_pass(photo, moves);
        let links = match Flaw::evident(photo.quality) {
            Some(flaw) => Links::left_out(self.number, flaw),
            None => self.place(photo),
        };
        Step { links, revised: std::mem::take(&mut self.revised) }
    }

    fn let_time_pass(&mut self, photo: &Observation, moves: &[Day]) {
        let Some((last_taken, last_day)) = self.last_photo.replace((photo.taken, photo.day)) else { return };
        let since = |time| Days::between(time, photo.taken);
        self.trials.retain(|trial| !trial.is_too_old(photo.taken));
        if moves.iter().any(|&day| last_day < day && day <= photo.day) {
            // Whoever noted the move takes the tree before it for real.
            self.keep_season();
            self.trials.clear();
            self.proof = Proof::Sight;
        } else if since(last_taken) > season::WINTER {
            self.end_season();
            self.proof = Proof::Sight;
        } else if let Some(current) = &self.season {
            if since(current.run.last_seen) > season::WINTER {
                self.proof = if current.is_a_test() { Proof::Lasting } else { Proof::Growth };
                self.end_season();
            } else if since(current.run.first_seen) > season::LONGEST {
                self.proof = Proof::Sight;
                self.end_season();
            }
        }
    }

    fn place(&mut self, photo: &Observation) -> Links {
        let Some(season) = &mut self.season else {
            return self.try_out(photo, None, self.proof).unwrap_or(Links::left_out(self.number, Flaw::Fruitless));
        };
        let found = season.run.compare(photo);
        let is_recognised = season.run.recognises(&found) && !(season.is_a_test() && is_mostly_new(photo, &found));
        // A spoiled photo may hide the fruit. But neither a bench nor a picked tree is a measure of other photos,
        // nor is this view a measure of another that plainly shows a crop.
        let is_standing = !season.is_a_test() && !season.is_picked(photo.taken);
        let spoiled = season.run.judge(photo).filter(|_| is_recognised || is_standing);
        if let Some(flaw) = spoiled.filter(|_| is_recognised || !photo.looks_like_a_crop()) {
            return Links::left_out(self.number, flaw);
        }
        if is_recognised {
            let placed = season.run.accept(photo, found);
            return self.extend_season(photo, placed);
        }
        let is_other_tree = is_standing && photo.looks_like_a_crop() && season.run.is_matched_in_plenty(photo);
        let (flaw, proof) = if is_other_tree {
            (Flaw::Unrecognised, Proof::Lasting)
        } else if season.is_a_test() {
            (Flaw::Fruitless, Proof::MorePhotos(season.run.photos))
        } else {
            season.bare_photos += u32::from(spoiled.is_none());
            (Flaw::Fruitless, Proof::Growth)
        };
        self.try_out(photo, Some(found), proof).unwrap_or(Links::left_out(self.number, spoiled.unwrap_or(flaw)))
    }

    /// The season's run has just taken this photo.
    fn extend_season(&mut self, photo: &Observation, placed: Placed) -> Links {
        self.trials.clear();
        let links = self.links(placed);
        let Some(season) = &mut self.season else { return links };
        season.bare_photos = 0;
        let has_stalled = season.run.has_stalled();
        if season.run.has_grown() || has_stalled == Some(false) {
            season.unproven = None;
            season.run.mark_sizes();
        } else if has_stalled == Some(true) {
            self.proof = Proof::Growth;
            if season.unproven.is_some() {
                self.withdraw_season();
            } else {
                self.keep_season();
            }
            return Links::left_out(self.number, Flaw::Fruitless);
        } else if let Some(photos) = &mut season.unproven {
            photos.push(photo.photo);
        }
        links
    }

    /// Adds the photo to a trial. Returns its links if the trial then shows `proof`, and so becomes the season.
    fn try_out(&mut self, photo: &Observation, in_season: Option<Match>, proof: Proof) -> Option<Links> {
        photo.fruit().next()?;
        let mut trial = self.extend_trial(photo).unwrap_or_else(|| self.begin_trial(photo, in_season));
        if !trial.shows(proof, photo) {
            if self.trials.len() >= season::TRIALS {
                self.trials.sort_by_key(|trial| (trial.run.photos, trial.run.last_seen));
                self.trials.remove(0);
            }
            self.trials.push(trial);
            return None;
        }
        if !trial.is_remnant {
            self.end_season();
            trial.drop_photos_before_the_crop();
        }
        self.begin_season(trial)
    }

    /// Takes out the latest trial that recognises the photo, with the photo added.
    fn extend_trial(&mut self, photo: &Observation) -> Option<Trial> {
        let (index, found) = self.trials.iter().enumerate().rev().find_map(|(index, trial)| {
            let found = trial.run.compare(photo);
            (trial.run.recognises(&found) && !is_mostly_new(photo, &found)).then_some((index, found))
        })?;
        let mut trial = self.trials.remove(index);
        let placed = trial.run.accept(photo, found);
        trial.photos.push((photo.photo, placed));
        Some(trial)
    }

    fn begin_trial(&self, photo: &Observation, in_season: Option<Match>) -> Trial {
        let season = self.season.as_ref().filter(|season| !season.is_a_test());
        let remnant = season.zip(in_season).and_then(|(season, found)| season.run.remnant(photo, found));
        let is_remnant = remnant.is_some();
        let (run, placed) = remnant.unwrap_or_else(|| Run::begin(self.method, photo));
        Trial { run, photos: vec![(photo.photo, placed)], is_remnant }
    }

    /// Returns the links of the trial's last photo.
    fn begin_season(&mut self, Trial { run, photos, .. }: Trial) -> Option<Links> {
        let unproven = (!run.has_grown()).then(|| photos.iter().map(|&(photo, _)| photo).collect());
        self.season = Some(Season { run, unproven, bare_photos: 0 });
        self.trials.clear();
        for (photo, placed) in photos {
            self.revised.push((photo, self.links(placed)));
        }
        self.revised.pop().map(|(_, links)| links)
    }

    fn end_season(&mut self) {
        if self.season.as_ref().is_some_and(Season::is_a_test) { self.withdraw_season() } else { self.keep_season() }
    }

    /// Ends the season. Its number and its fruit's are used up.
    fn keep_season(&mut self) {
        self.trials.retain(|trial| !trial.is_remnant);
        if let Some(season) = self.season.take() {
            self.number = self.number.next();
            self.earlier_fruit += season.run.last_number().0;
        }
    }

    /// Ends the season as if it had never been.
    fn withdraw_season(&mut self) {
        for photo in self.season.take().and_then(|season| season.unproven).unwrap_or_default() {
            self.revised.push((photo, Links::left_out(self.number, Flaw::Fruitless)));
        }
    }

    fn links(&self, Placed { view, fruit }: Placed) -> Links {
        let fruit = fruit.into_iter().map(|number| FruitId(self.earlier_fruit + number.0)).collect();
        Links { season: self.number, flaw: None, view, fruit }
    }
}
