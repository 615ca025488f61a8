//! The three-layer filter exactly as published: fixed gates in pixels, and no registration.

use super::sighting::{Observation, Sighting};
use super::tuning::{Days, paper};
use jiff::Timestamp;
use measure::{FruitId, Grid, Px, Similarity, distance};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Tracks {
    /// Numbered from 1 in this order.
    tracks: Vec<Track>,
    /// Of the first photo. Later ones are scaled to it, so that pixels stay one unit.
    long_side: Px,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Track {
    last: Sighting,
    last_seen: Timestamp,
}

/// A sighting that passes all three of a track's gates.
struct Candidate {
    track: usize,
    sighting: usize,
    apart: Px,
}

impl Tracks {
    pub fn in_view_of(photo: &Observation) -> Self {
        Self { tracks: Vec::new(), long_side: Px(photo.frame.long_side()) }
    }

    pub fn last_number(&self) -> FruitId {
        FruitId(self.tracks.len() as u32)
    }

    /// Returns the photo's view, and a number for each sighting.
    pub fn step(&mut self, photo: &Observation) -> (Similarity, Vec<FruitId>) {
        let view = Similarity::new(self.long_side / Px(photo.frame.long_side()), 0.0, [0.0; 2]);
        let sightings: Vec<Sighting> = photo.sightings.iter().map(|seen| seen.in_view(view)).collect();
        let mut candidates = self.candidates(&sightings, photo.taken);
        // The paper does not say who wins when several pass; here the nearest does.
        candidates.sort_by(|a, b| a.apart.0.total_cmp(&b.apart.0));
        let mut owners = vec![None; sightings.len()];
        let mut is_taken = vec![false; self.tracks.len()];
        for Candidate { track, sighting, .. } in candidates {
            if owners[sighting].is_none() && !is_taken[track] {
                owners[sighting] = Some(track);
                is_taken[track] = true;
            }
        }
        let mut numbers = Vec::new();
        for (last, owner) in sightings.into_iter().zip(owners) {
            let track = Track { last, last_seen: photo.taken };
            numbers.push(FruitId(owner.unwrap_or(self.tracks.len()) as u32).next());
            match owner {
                Some(index) => self.tracks[index] = track,
                None => self.tracks.push(track),
            }
        }
        (view, numbers)
    }

    fn candidates(&self, sightings: &[Sighting], taken: Timestamp) -> Vec<Candidate> {
        let grid = Grid::new(2.0 * paper::REACH.0, sightings.iter().map(|seen| seen.center));
        let mut candidates = Vec::new();
        for (track, Track { last, last_seen }) in self.tracks.iter().enumerate() {
            // The days in between on which the fruit was not seen.
            let unseen = Days((Days::between(*last_seen, taken).0.round() - 1.0).max(0.0));
            let reach = paper::REACH + Px(paper::REACH_GAIN_PX.over(unseen));
            for sighting in grid.near(last.center, reach.0) {
                let seen = &sightings[sighting];
                let apart = Px(distance(seen.center, last.center));
                let size_change_percent = 100.0 * (seen.radius / last.radius - 1.0).abs();
                if apart < reach
                    && size_change_percent <= paper::SIZE_PERCENT + paper::SIZE_GAIN_PERCENT.over(unseen)
                    && seen.shape.hu_distance(&last.shape) <= paper::HU_DISTANCE
                {
                    candidates.push(Candidate { track, sighting, apart });
                }
            }
        }
        candidates
    }
}
