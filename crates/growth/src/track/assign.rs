//! Chooses all of a photo's links together, by linear assignment.

use std::collections::BTreeMap;

/// One possible link, and how much better it is than leaving both ends unlinked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Link {
    pub sighting: usize,
    pub track: usize,
    pub gain: f32,
}

/// The links with the greatest total gain that use no sighting or track twice. Each group of
/// competing links is solved alone, so the cost grows with the clusters and not the whole tree.
pub(super) fn best_links(links: &[Link], sightings: usize, tracks: usize) -> Vec<Link> {
    let mut rivals = DisjointSets::new(sightings + tracks);
    for link in links {
        rivals.join(link.sighting, sightings + link.track);
    }
    let mut groups: BTreeMap<usize, Vec<Link>> = BTreeMap::new();
    for link in links {
        groups.entry(rivals.root(link.sighting)).or_default().push(*link);
    }
    groups.values().flat_map(|group| solve(group)).collect()
}

struct DisjointSets {
    parents: Vec<usize>,
}

impl DisjointSets {
    fn new(count: usize) -> Self {
        Self { parents: (0..count).collect() }
    }

    fn root(&mut self, mut node: usize) -> usize {
        while self.parents[node] != node {
            self.parents[node] = self.parents[self.parents[node]];
            node = self.parents[node];
        }
        node
    }

    fn join(&mut self, one: usize, other: usize) {
        let joined = self.root(one);
        self.parents[joined] = self.root(other);
    }
}

fn distinct(ends: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut ends: Vec<usize> = ends.collect();
    ends.sort_unstable();
    ends.dedup();
    ends
}

fn solve(links: &[Link]) -> Vec<Link> {
    let sightings = distinct(links.iter().map(|link| link.sighting));
    let tracks = distinct(links.iter().map(|link| link.track));
    let mut gains = vec![0.0; sightings.len() * tracks.len()];
    for link in links {
        let row = sightings.partition_point(|&sighting| sighting < link.sighting);
        let column = tracks.partition_point(|&track| track < link.track);
        gains[row * tracks.len() + column] = f64::from(link.gain);
    }
    let (rows, columns) = lsap::solve(sightings.len(), tracks.len(), &gains, true).unwrap_or_default();
    let link_at = |(row, column): (usize, usize)| Link {
        sighting: sightings[row],
        track: tracks[column],
        gain: gains[row * tracks.len() + column] as f32,
    };
    rows.into_iter().zip(columns).map(link_at).filter(|link| link.gain > 0.0).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_single_link_gives_way_to_two_that_gain_more() {
        let link = |sighting, track, gain| Link { sighting, track, gain };
        let links = [link(0, 0, 5.0), link(0, 1, 4.0), link(1, 0, 3.0), link(2, 2, 1.0)];
        assert_eq!(best_links(&links, 3, 3), links[1..]);
    }
}
