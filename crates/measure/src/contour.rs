use crate::{Outline, Point};

/// The largest closed zero line of a row-major field that is positive inside, by marching squares.
/// Sample (0, 0) sits at (0.5, 0.5); beyond the field's edge everything is outside.
pub fn largest_contour(field: &[f32], width: usize) -> Option<Outline> {
    let (columns, rows) = (width as i32, (field.len() / width) as i32);
    let sample = |[x, y]: [i32; 2]| {
        ((0..columns).contains(&x) && (0..rows).contains(&y)).then(|| field[(y * columns + x) as usize])
    };
    let inside = |at| sample(at).is_some_and(|value| value > 0.0);
    let step = |at: [i32; 2], by: [i32; 2]| [at[0] + by[0], at[1] + by[1]];
    let crossing = |at: [i32; 2], out: [i32; 2]| -> Point {
        let share = sample(at).zip(sample(step(at, out))).map_or(0.5, |(a, b)| a / (a - b));
        [0, 1].map(|axis| at[axis] as f32 + 0.5 + share * out[axis] as f32)
    };

    const WEST: [i32; 2] = [-1, 0];
    let mut walked = vec![false; field.len()];
    let mut largest: Option<(f32, Outline)> = None;
    for start in (0..rows).flat_map(|y| (0..columns).map(move |x| [x, y])) {
        if !inside(start) || inside(step(start, WEST)) || walked[(start[1] * columns + start[0]) as usize] {
            continue;
        }
        // Walk the border as pairs of an inside sample and the direction of its outside neighbour.
        let (mut at, mut out, mut outline) = (start, WEST, Outline::default());
        loop {
            walked[(at[1] * columns + at[0]) as usize] |= out == WEST;
            outline.0.push(crossing(at, out));
            let ahead = [-out[1], out[0]];
            let next = step(at, ahead);
            (at, out) = match (inside(next), inside(step(next, out))) {
                (false, _) => (at, ahead),
                (true, false) => (next, out),
                (true, true) => (step(next, out), [-ahead[0], -ahead[1]]),
            };
            if (at, out) == (start, WEST) {
                break;
            }
        }
        let area = outline.area();
        if largest.as_ref().is_none_or(|(most, _)| area > *most) {
            largest = Some((area, outline));
        }
    }
    largest.map(|(_, outline)| outline)
}
