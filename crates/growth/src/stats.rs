//! Small robust statistics.

/// The middle value, or the mean of the middle two.
pub fn median(values: impl IntoIterator<Item = f32>) -> Option<f32> {
    quantile(values, 0.5)
}

/// The value that this share of the way from the least to the greatest has; linear between neighbours.
pub fn quantile(values: impl IntoIterator<Item = f32>, share: f32) -> Option<f32> {
    let mut values: Vec<f32> = values.into_iter().collect();
    values.sort_by(f32::total_cmp);
    let place = share * values.len().checked_sub(1)? as f32;
    let below = values[place.floor() as usize];
    let above = values[place.ceil() as usize];
    Some(below + place.fract() * (above - below))
}

pub fn mean(values: impl IntoIterator<Item = f32>) -> Option<f32> {
    weighted_mean(values.into_iter().map(|value| (value, 1.0)))
}

pub fn weighted_mean(values: impl IntoIterator<Item = (f32, f32)>) -> Option<f32> {
    let (sum, total) =
        values.into_iter().fold((0.0, 0.0), |(sum, total), (value, weight)| (sum + value * weight, total + weight));
    (total > 0.0).then(|| sum / total)
}

/// The sample standard deviation.
pub fn deviation(values: &[f32]) -> Option<f32> {
    let mean = mean(values.iter().copied()).filter(|_| values.len() > 1)?;
    Some((values.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / (values.len() - 1) as f32).sqrt())
}

/// A weighted mean about the weighted median, in which values beyond `usual` from it count ever less.
pub fn robust_mean(values: impl IntoIterator<Item = (f32, f32)>, usual: f32) -> Option<f32> {
    let mut values: Vec<(f32, f32)> = values.into_iter().collect();
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = values.iter().map(|value| value.1).sum::<f32>() / 2.0;
    let middle = values.iter().find(|value| {
        left -= value.1;
        left <= 0.0
    })?;
    let step = |center: f32| {
        weighted_mean(
            values.iter().map(|&(value, weight)| (value, weight / (1.0 + ((value - center) / usual).powi(2)))),
        )
    };
    step(step(middle.0)?)
}

/// A weighted least-squares line.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    pub mean_x: f32,
    pub mean_y: f32,
    /// Zero when every x is the same.
    pub slope: f32,
    /// The weighted sum of squares of x about its mean.
    pub spread: f32,
}

impl Line {
    /// Fits (x, y, weight).
    pub fn fit(points: impl Iterator<Item = (f32, f32, f32)> + Clone) -> Option<Self> {
        let mean_x = weighted_mean(points.clone().map(|(x, _, weight)| (x, weight)))?;
        let mean_y = weighted_mean(points.clone().map(|(_, y, weight)| (y, weight)))?;
        let (spread, joint) = points.fold((0.0, 0.0), |(spread, joint), (x, y, weight)| {
            (spread + weight * (x - mean_x).powi(2), joint + weight * (x - mean_x) * (y - mean_y))
        });
        let varies = spread > 1e-9 * (1.0 + mean_x * mean_x);
        Some(Self {
            mean_x,
            mean_y,
            slope: if varies { joint / spread } else { 0.0 },
            spread: if varies { spread } else { 0.0 },
        })
    }

    pub fn at(&self, x: f32) -> f32 {
        self.mean_y + self.slope * (x - self.mean_x)
    }
}

/// Linear between the points, which are sorted by x, and level beyond them.
pub fn interpolate<T: nalgebra::RealField + Copy>(points: &[(T, T)], x: T) -> T {
    match points.partition_point(|point| point.0 < x) {
        0 => points[0].1,
        index if index == points.len() => points[index - 1].1,
        index => {
            let (x0, y0) = points[index - 1];
            let (x1, y1) = points[index];
            y0 + (y1 - y0) * (x - x0) / (x1 - x0)
        }
    }
}

/// Half the width of a 90% interval, in standard deviations.
pub const Z90: f32 = 1.645;

/// The standard normal distribution function, to within 0.0002.
pub fn normal_share_below(z: f32) -> f32 {
    1.0 / (1.0 + (-1.5976 * z - 0.070566 * z.powi(3)).exp())
}
