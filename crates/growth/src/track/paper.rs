//! The three-layer filter exactly as published, in raw pixels.

use super::{Sighting, new_number};
use measure::{FruitId, Grid, distance};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tracks(Vec<Track>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Track {
    number: FruitId,
    last: Sighting,
    last_day: f64,
}

impl Tracks {
    pub fn step(&mut self, day: f64, sightings: &[Sighting], next_fruit: &mut FruitId) -> Vec<FruitId> {
        let grid = Grid::new(100.0, sightings.iter().map(|sighting| sighting.center));
        let mut passed = Vec::new();
        for (index, Track { last, last_day, .. }) in self.0.iter().enumerate() {
            // The days in between on which the fruit was not seen.
            let unseen = ((day - last_day).round() - 1.0).max(0.0) as f32;
            let reach = 40.0 + 2.0 * unseen;
            for candidate in grid.near(last.center, reach) {
                let seen = &sightings[candidate];
                let apart = distance(seen.center, last.center);
                let size_change_percent = 100.0 * (seen.radius / last.radius - 1.0).abs();
                if apart < reach
                    && size_change_percent <= 10.0 + 0.1 * unseen
                    && seen.shape.hu_distance(&last.shape) <= 0.05
                {
                    passed.push((apart, index, candidate));
                }
            }
        }
        // The paper does not say who wins when several pass; here the nearest does.
        passed.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut owners, mut taken) = (vec![None; sightings.len()], vec![false; self.0.len()]);
        for (_, track, sighting) in passed {
            if owners[sighting].is_none() && !std::mem::replace(&mut taken[track], true) {
                owners[sighting] = Some(track);
            }
        }
        let link = |(&last, owner): (&Sighting, Option<usize>)| {
            let number = owner.map_or_else(|| new_number(next_fruit), |track| self.0[track].number);
            let track = Track { number, last, last_day: day };
            match owner {
                Some(index) => self.0[index] = track,
                None => self.0.push(track),
            }
            number
        };
        sightings.iter().zip(owners).map(link).collect()
    }
}
