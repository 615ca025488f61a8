use std::collections::BTreeMap;

/// One possible link, and how much better it is than leaving both ends unlinked.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub sighting: usize,
    pub track: usize,
    pub gain: f32,
}

/// The links with the greatest total gain that use no sighting or track twice. Each group of
/// competing links is solved alone, so the cost grows with the clusters and not the whole tree.
pub(super) fn best_links(links: &[Link], sightings: usize, tracks: usize) -> Vec<Link> {
    let mut parents: Vec<usize> = (0..sightings + tracks).collect();
    fn root(parents: &mut [usize], mut node: usize) -> usize {
        while parents[node] != node {
            parents[node] = parents[parents[node]];
            node = parents[node];
        }
        node
    }
    for link in links {
        let joined = root(&mut parents, link.sighting);
        parents[joined] = root(&mut parents, sightings + link.track);
    }
    let mut groups: BTreeMap<usize, Vec<Link>> = BTreeMap::new();
    links.iter().for_each(|link| groups.entry(root(&mut parents, link.sighting)).or_default().push(*link));
    groups.values().flat_map(|group| solve(group)).collect()
}

fn solve(links: &[Link]) -> Vec<Link> {
    let distinct = |end: fn(&Link) -> usize| {
        let mut ends: Vec<usize> = links.iter().map(end).collect();
        ends.sort_unstable();
        ends.dedup();
        ends
    };
    let (rows, columns) = (distinct(|link| link.sighting), distinct(|link| link.track));
    let mut gains = vec![0.0; rows.len() * columns.len()];
    for link in links {
        gains[rows.partition_point(|&row| row < link.sighting) * columns.len()
            + columns.partition_point(|&column| column < link.track)] = f64::from(link.gain);
    }
    let (chosen_rows, chosen_columns) = lsap::solve(rows.len(), columns.len(), &gains, true).unwrap_or_default();
    let link = |(row, column): (usize, usize)| Link {
        sighting: rows[row],
        track: columns[column],
        gain: gains[row * columns.len() + column] as f32,
    };
    chosen_rows.into_iter().zip(chosen_columns).map(link).filter(|link| link.gain > 0.0).collect()
}
