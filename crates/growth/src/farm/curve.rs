//! Values by day, and the mean of several trees' curves.

use crate::stats::mean;
use measure::{Day, Mm};
use std::collections::BTreeSet;

/// Diameters in order of day.
pub type Curve = Vec<(Day, Mm)>;

/// At most `count` items, evenly spread, with the first and last.
pub fn thinned<T>(items: &[T], count: usize) -> impl Iterator<Item = &T> {
    let count = count.min(items.len());
    (0..count).map(move |index| &items[index * (items.len() - 1) / (count - 1).max(1)])
}

/// Linear between two points, and None beyond the ends.
pub(super) fn value_on<T: Copy>(points: &[(Day, T)], day: Day, number: impl Fn(T) -> f32) -> Option<f32> {
    let next = points.partition_point(|point| point.0 < day);
    let (next_day, next_value) = *points.get(next)?;
    if next_day == day {
        return Some(number(next_value));
    }
    let (last_day, last_value) = points[next.checked_sub(1)?];
    let along = (day - last_day) as f32 / (next_day - last_day) as f32;
    Some(number(last_value) + along * (number(next_value) - number(last_value)))
}

pub(super) fn size_on(curve: &[(Day, Mm)], day: Day) -> Option<Mm> {
    value_on(curve, day, |size| size.0).map(Mm)
}

/// Every day on which any of the series has a point.
pub(super) fn days_of<'a, T: 'a>(series: impl IntoIterator<Item = &'a Vec<(Day, T)>>) -> BTreeSet<Day> {
    series.into_iter().flatten().map(|point| point.0).collect()
}

/// The curves' mean, ending at `end`. Each step is the mean growth of the curves that span it, so
/// a large or small tree that joins in mid-season puts no jump in it.
pub(super) fn mean_curve(curves: &[&Curve], end: Mm) -> Curve {
    let mut joined = Curve::new();
    for day in days_of(curves.iter().copied()).into_iter().rev() {
        let size = joined.last().map_or(end, |&(later, later_size)| {
            let ratios = curves.iter().filter_map(|curve| Some(size_on(curve, day)? / size_on(curve, later)?));
            later_size * mean(ratios).unwrap_or(1.0)
        });
        joined.push((day, size));
    }
    joined.reverse();
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    fn growing(days: std::ops::RangeInclusive<i32>, start: f32) -> Curve {
        days.map(|day| (Day::from_number(day), Mm(start * 1.01f32.powi(day)))).collect()
    }

    #[test]
    fn a_large_tree_that_joins_late_puts_no_jump_in_the_mean() {
        let joined = mean_curve(&[&growing(0..=20, 40.0), &growing(10..=20, 60.0)], Mm(61.0));
        assert_eq!(joined[20].1, Mm(61.0));
        assert!(joined.array_windows().all(|[before, after]| (after.1 / before.1 - 1.01).abs() < 1e-4));
    }

    #[test]
    fn a_curve_is_read_between_its_points_and_not_beyond() {
        let curve = [(Day::from_number(0), Mm(40.0)), (Day::from_number(10), Mm(50.0))];
        let sizes = [-1, 0, 3, 10, 11].map(|day| size_on(&curve, Day::from_number(day)));
        assert_eq!(sizes, [None, Some(Mm(40.0)), Some(Mm(43.0)), Some(Mm(50.0)), None]);
    }
}
