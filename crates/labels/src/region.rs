use measure::{Outline, Rect};

/// A set of pixels, in either of COCO's forms.
#[derive(Clone, Debug, PartialEq)]
pub enum Region {
    Polygons(Vec<Outline>),
    /// Alternating counts of pixels outside and inside, down one column after another.
    Runs {
        size: [u32; 2],
        counts: Vec<u32>,
    },
}

/// A region as sorted, disjoint vertical strips: column, first row, end row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Raster(pub Vec<(i32, i32, i32)>);

impl Region {
    /// None for an empty region.
    pub fn bounds(&self) -> Option<Rect> {
        match self {
            Self::Polygons(parts) => parts.iter().map(Outline::bounds).reduce(|a, b| a.union(&b)),
            Self::Runs { .. } => self.raster().bounds(),
        }
    }

    /// The outline of the largest part.
    pub fn outline(&self) -> Option<Outline> {
        if let Self::Polygons(parts) = self {
            return parts.iter().max_by(|a, b| a.area().total_cmp(&b.area())).cloned();
        }
        let raster = self.raster();
        let bounds = raster.bounds()?;
        let width = bounds.width() as usize;
        let mut field = vec![-1.0; width * bounds.height() as usize];
        for (x, top, end) in raster.0 {
            (top..end)
                .for_each(|y| field[(y - bounds.1 as i32) as usize * width + (x - bounds.0 as i32) as usize] = 1.0);
        }
        Some(measure::largest_contour(&field, width)?.map(|[x, y]| [x + bounds.0, y + bounds.1]))
    }

    pub fn raster(&self) -> Raster {
        let mut strips = Vec::new();
        match self {
            Self::Polygons(parts) => {
                for part in parts {
                    let (bounds, transposed) = (part.bounds(), part.map(|[x, y]| [y, x]));
                    for x in bounds.0.floor() as i32..bounds.2.ceil() as i32 {
                        let ys = transposed.crossings(x as f32 + 0.5);
                        strips.extend(
                            ys.as_chunks::<2>()
                                .0
                                .iter()
                                .map(|pair| (x, pair[0].round() as i32, pair[1].round() as i32)),
                        );
                    }
                }
            }
            Self::Runs { size: [height, _], counts } => {
                let (height, mut at) = (i64::from(*height), 0);
                for pair in counts.as_chunks::<2>().0 {
                    at += i64::from(pair[0]);
                    let end = at + i64::from(pair[1]);
                    while at < end {
                        let length = (end - at).min(height - at % height);
                        strips.push(((at / height) as i32, (at % height) as i32, (at % height + length) as i32));
                        at += length;
                    }
                }
            }
        }
        strips.retain(|strip| strip.2 > strip.1);
        strips.sort_unstable();
        strips.dedup_by(|next, kept| {
            let touching = next.0 == kept.0 && next.1 <= kept.2;
            if touching {
                kept.2 = kept.2.max(next.2);
            }
            touching
        });
        Raster(strips)
    }
}

impl Raster {
    pub fn area(&self) -> i64 {
        self.0.iter().map(|strip| i64::from(strip.2 - strip.1)).sum()
    }

    pub fn bounds(&self) -> Option<Rect> {
        let corners = self.0.iter().flat_map(|&(x, top, end)| [[x as f32, top as f32], [x as f32 + 1.0, end as f32]]);
        (!self.0.is_empty()).then(|| Rect::around(corners))
    }

    pub fn iou(&self, other: &Self) -> f64 {
        let shared_with = |&(x, top, end): &(i32, i32, i32)| {
            let column =
                other.0[other.0.partition_point(|strip| strip.0 < x)..].iter().take_while(|strip| strip.0 == x);
            column.map(|strip| i64::from((end.min(strip.2) - top.max(strip.1)).max(0))).sum::<i64>()
        };
        let shared: i64 = self.0.iter().map(shared_with).sum();
        shared as f64 / (self.area() + other.area() - shared).max(1) as f64
    }

    /// The strips must lie inside the picture.
    pub fn to_runs(&self, width: u32, height: u32) -> Region {
        let (mut counts, mut at) = (Vec::new(), 0);
        for &(x, top, end) in &self.0 {
            let start = x as u32 * height + top as u32;
            counts.extend([start - at, (end - top) as u32]);
            at = start + (end - top) as u32;
        }
        counts.push(width * height - at);
        Region::Runs { size: [height, width], counts }
    }
}
