use measure::Rect;

/// A strip of photo narrower than this share of a tile is not worth another one.
const SPARED_SHARE: f32 = 0.005;

#[derive(Clone, Copy)]
pub(crate) struct Tile {
    pub window: Rect,
    /// The part nearer to this tile than to its neighbours. The cores divide the photo, and a
    /// fruit no larger than the overlap lies whole in the tile whose core holds its centre.
    pub core: Rect,
}

pub(crate) fn tiles(frame: Rect, side: f32, overlap: f32) -> Vec<Tile> {
    let spans = |length: f32| -> Vec<[f32; 3]> {
        let count = ((length - overlap) / (side - overlap) - SPARED_SHARE).ceil().max(1.0) as usize;
        let step = (length - side).max(0.0) / (count - 1).max(1) as f32;
        let border = |i: usize| match i {
            0 => f32::MIN,
            _ if i == count => f32::MAX,
            _ => i as f32 * step + (side - step) / 2.0,
        };
        (0..count).map(|i| [i as f32 * step, border(i), border(i + 1)]).collect()
    };
    let columns = spans(frame.width());
    let rows = spans(frame.height());
    let tile = |[x, left, right]: [f32; 3], [y, top, bottom]: [f32; 3]| Tile {
        window: Rect(x, y, x + side, y + side),
        core: Rect(left, top, right, bottom),
    };
    rows.iter().flat_map(|&row| columns.iter().map(move |&column| tile(column, row))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_dslr_frame_takes_24_tiles() {
        assert_eq!(tiles(Rect(0.0, 0.0, 5184.0, 3456.0), 1088.0, 220.0).len(), 24);
    }

    proptest! {
            #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
            #[test]
            fn every_fruit_is_whole_in_the_tile_that_owns_it(width in 1f32..12e3, height in 1f32..9e3, x in 0f32..1.0, y in
                0f32..1.0) {
                let frame = Rect(0.0, 0.0, width, height);
    let center = [x * width, y * height];
                let owners: Vec<_> = tiles(frame, 1088.0, 220.0).into_iter().filter(|tile|
                    tile.core.contains(center)).collect();
                let fruit = Rect::centered(center, 220.0, 220.0).intersection(&frame);
                prop_assert_eq!(owners.len(), 1);
                prop_assert_eq!(fruit.intersection(&owners[0].window.padded(5.0)), fruit);
            }
        }
}
