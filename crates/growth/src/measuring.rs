//! Which fruit a person should measure, and the scale that a ball or a distance gives.

use crate::notes::Note;
use measure::{Day, Fruit, FruitId, Mm, Px};

/// With fewer, one near or far fruit sways the scale of all the rest.
pub const ENOUGH_FRUIT: usize = 5;
/// A few more than enough, as some will be out of reach.
const SUGGESTED_FRUIT: usize = 8;
/// In fewer days, a fruit grows too little for a second reading to tell its pace.
const VISIT_DAYS: i32 = 7;
/// The share of a fruit or ball in view from which its outline is seen rather than guessed.
const CLEAR: f32 = 0.75;
/// A ball's outline is at most this much longer than it is wide.
const ROUND: f32 = 1.2;
/// Two scales this near each other in one photo are of one thing.
const SAME_SPOT: Px = Px(3.0);

/// A fruit that counts, as the latest photo shows it.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub number: FruitId,
    pub diameter: Px,
    pub visible: f32,
    /// From the photo's left edge.
    pub across: Px,
    pub measured_on_another_visit: bool,
}

/// The fruit whose readings would tell most, from left to right.
///
/// Fruit that was measured before comes first, since a second reading corrects the growth. The rest are clear fruit
/// from the smallest-looking to the largest, which is to say far and near.
pub fn worth_measuring(candidates: &[Candidate]) -> Vec<FruitId> {
    let (mut chosen, mut others): (Vec<&Candidate>, Vec<_>) =
        candidates.iter().partition(|fruit| fruit.measured_on_another_visit);
    let wanted = SUGGESTED_FRUIT.saturating_sub(chosen.len()).min(others.len());
    others.sort_by(|a, b| b.visible.total_cmp(&a.visible));
    let clear = others.partition_point(|fruit| fruit.visible >= CLEAR);
    others.truncate(clear.max(wanted));
    others.sort_by(|a, b| a.diameter.0.total_cmp(&b.diameter.0));
    // The middle one of each of `wanted` equal parts.
    chosen.extend((0..wanted).map(|part| others[(2 * part + 1) * others.len() / (2 * wanted)]));
    chosen.sort_by(|a, b| a.across.0.total_cmp(&b.across.0));
    chosen.iter().map(|fruit| fruit.number).collect()
}

/// Whether a fruit that was measured on one of these days need not be measured on the other.
pub fn is_one_visit(day: Day, other: Day) -> bool {
    (day - other).abs() < VISIT_DAYS
}

/// Millimetres a pixel, from the outline of a ball of this diameter. None if it is hidden or not round.
pub fn scale_of_ball(ball: &Fruit, diameter: Mm) -> Option<f32> {
    let (width, length) = ball.outline.width_and_length();
    (ball.visible > CLEAR && length < ROUND * width).then(|| diameter.0 / (2.0 * ball.outline.radius()))
}

/// Millimetres a pixel, at this distance from a lens.
pub fn scale_at_distance(metres: f32, focal_length: Px) -> f32 {
    1000.0 * metres / focal_length.0
}

/// Whether both notes give the scale of one thing, so that only the newer should stand.
pub fn is_same_scale(one: &Note, other: &Note) -> bool {
    let (Note::Scale { spot: one, .. }, Note::Scale { spot: other, .. }) = (one, other) else { return false };
    one.photo == other.photo && Px(measure::distance(one.point, other.point)) < SAME_SPOT
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fruit 1 to `count`, ever larger and further left. Even ones are half hidden.
    fn tree(count: u32) -> Vec<Candidate> {
        let fruit = |number: u32| Candidate {
            number: FruitId(number),
            diameter: Px(50.0 + number as f32),
            visible: if number.is_multiple_of(2) { 0.5 } else { 0.9 },
            across: Px(1000.0 - number as f32),
            measured_on_another_visit: false,
        };
        (1..=count).map(fruit).collect()
    }

    #[test]
    fn clear_fruit_is_suggested_near_and_far_from_left_to_right() {
        assert_eq!(worth_measuring(&tree(48)), [45, 39, 33, 27, 21, 15, 9, 3].map(FruitId));
        assert_eq!(worth_measuring(&tree(3)), [3, 2, 1].map(FruitId));
        assert_eq!(worth_measuring(&[]), []);
    }

    #[test]
    fn fruit_that_was_measured_before_is_measured_again() {
        let mut fruit = tree(48);
        fruit[19].measured_on_another_visit = true;
        let suggested = worth_measuring(&fruit);
        assert!(suggested.contains(&FruitId(20)) && suggested.len() == SUGGESTED_FRUIT);
    }
}
