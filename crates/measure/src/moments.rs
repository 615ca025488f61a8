use crate::{Outline, Point};

/// A polygon's area, centroid and central moments, by Green's theorem.
pub(crate) struct Moments {
    pub area: f64,
    pub centroid: Point,
    /// mu20, mu11, mu02
    second: [f64; 3],
    /// mu30, mu21, mu12, mu03
    third: [f64; 4],
}

impl Moments {
    pub fn of(outline: &Outline) -> Self {
        // Measuring from a point of the outline keeps precision far from the photo's corner.
        let origin = outline.0.first().copied().unwrap_or_default().map(f64::from);
        let mut sums = [0.0; 10];
        for (a, b) in outline.edges() {
            let [x, y, u, v] = [(a, 0), (a, 1), (b, 0), (b, 1)].map(|(p, axis)| f64::from(p[axis]) - origin[axis]);
            let terms = [
                0.5,
                (x + u) / 6.0,
                (y + v) / 6.0,
                (x * x + x * u + u * u) / 12.0,
                (x * (2.0 * y + v) + u * (y + 2.0 * v)) / 24.0,
                (y * y + y * v + v * v) / 12.0,
                (x + u) * (x * x + u * u) / 20.0,
                (x * x * (3.0 * y + v) + 2.0 * x * u * (y + v) + u * u * (y + 3.0 * v)) / 60.0,
                (y * y * (3.0 * x + u) + 2.0 * y * v * (x + u) + v * v * (x + 3.0 * u)) / 60.0,
                (y + v) * (y * y + v * v) / 20.0,
            ];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += (x * v - u * y) * term);
        }
        let [area, m10, m01, m20, m11, m02, m30, m21, m12, m03] = sums.map(|sum| sum * sums[0].signum());
        let (x, y) = if area > 0.0 { (m10 / area, m01 / area) } else { (0.0, 0.0) };
        let [mu20, mu11, mu02] = [m20 - x * m10, m11 - x * m01, m02 - y * m01];
        Self {
            area,
            centroid: [(origin[0] + x) as f32, (origin[1] + y) as f32],
            second: [mu20, mu11, mu02],
            third: [
                m30 - x * (3.0 * mu20 + x * m10),
                m21 - x * (2.0 * mu11 + x * m01) - y * mu20,
                m12 - y * (2.0 * mu11 + y * m10) - x * mu02,
                m03 - y * (3.0 * mu02 + y * m01),
            ],
        }
    }

    pub fn long_axis(&self) -> f32 {
        let [mu20, mu11, mu02] = self.second;
        ((2.0 * mu11).atan2(mu20 - mu02) / 2.0) as f32
    }
}

/// What an outline looks like, whatever its place and size.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Shape {
    hu: [f64; 7],
    /// How far, and in which direction, the outline is stretched: (0, 0) for a circle, about
    /// 0.1 long when one axis is 10% longer. Unlike Hu's invariants it is linear near a circle.
    pub stretch: Point,
}

impl Shape {
    pub fn of(outline: &Outline) -> Self {
        let moments = Moments::of(outline);
        let area = moments.area.max(1e-12);
        let [n20, n11, n02] = moments.second.map(|mu| mu / area.powi(2));
        let [n30, n21, n12, n03] = moments.third.map(|mu| mu / area.powf(2.5));
        let (p, q, r, s) = (n30 + n12, n21 + n03, n30 - 3.0 * n12, 3.0 * n21 - n03);
        let (pp, qq) = (p * (p * p - 3.0 * q * q), q * (3.0 * p * p - q * q));
        Self {
            hu: [
                n20 + n02,
                (n20 - n02).powi(2) + 4.0 * n11 * n11,
                r * r + s * s,
                p * p + q * q,
                r * pp + s * qq,
                (n20 - n02) * (p * p - q * q) + 4.0 * n11 * p * q,
                s * pp - r * qq,
            ],
            stretch: [n20 - n02, 2.0 * n11].map(|part| (part / (n20 + n02).max(1e-12)) as f32),
        }
    }

    /// OpenCV's `matchShapes` with `CONTOURS_MATCH_I1`.
    pub fn hu_distance(&self, other: &Self) -> f64 {
        let inverse_log = |h: f64| h.signum() / h.abs().log10();
        let comparable = self.hu.iter().zip(other.hu).filter(|(a, b)| a.abs() > 1e-5 && b.abs() > 1e-5);
        comparable.map(|(&a, b)| (inverse_log(a) - inverse_log(b)).abs()).sum()
    }
}
