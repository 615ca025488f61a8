use crate::{Point, Rect};
use std::collections::HashMap;

/// Finds nearby points without comparing all pairs.
pub struct Grid {
    cell: f32,
    cells: HashMap<[i32; 2], Vec<usize>>,
}

impl Grid {
    /// Indexes `points` by their position in the sequence. `cell` should be about the usual reach.
    pub fn new(cell: f32, points: impl IntoIterator<Item = Point>) -> Self {
        let mut grid = Self { cell: cell.max(1.0), cells: HashMap::new() };
        points.into_iter().enumerate().for_each(|(index, point)| grid.insert(index, point));
        grid
    }

    pub fn insert(&mut self, index: usize, point: Point) {
        self.cells.entry(self.key(point)).or_default().push(index);
    }

    /// Every point within `reach`, and some beyond it.
    pub fn near(&self, point: Point, reach: f32) -> impl Iterator<Item = usize> + '_ {
        let area = Rect::centered(point, 2.0 * reach, 2.0 * reach);
        let (low, high) = (self.key([area.0, area.1]), self.key([area.2, area.3]));
        let keys = (low[1]..=high[1]).flat_map(move |y| (low[0]..=high[0]).map(move |x| [x, y]));
        keys.filter_map(|key| self.cells.get(&key)).flatten().copied()
    }

    fn key(&self, point: Point) -> [i32; 2] {
        point.map(|v| (v / self.cell).floor() as i32)
    }
}
