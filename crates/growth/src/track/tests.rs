//! Made-up trees through the whole tracker.

use super::*;
use jiff::Timestamp;
use measure::{Day, Digest, FruitId, Outline, Point, Px, Quality, Rect, SeasonId, Shape, Similarity};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use std::f32::consts::{FRAC_PI_2, PI};
use std::ops::Range;

const CLEAR: Quality = Quality { brightness: 100.0, contrast: 150.0, sharpness: 0.5, blank: 0.1 };
const FRAME: Rect = Rect(0.0, 0.0, 3000.0, 2000.0);

fn seen(center: Point, radius: f32) -> Sighting {
    let shape = Shape::of(&Outline::ellipse(center, radius, radius));
    Sighting { center, radius: Px(radius), visible: 0.9, score: 0.9, shape, ball: false }
}

/// 24 fruit, this many days after they first show.
fn tree(seed: u64, age: i32) -> Vec<Sighting> {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    let fruit = |index: u32| {
        let center = [index % 6, index / 6].map(|cell| 500.0 * cell as f32 + rng.random_range(50.0..450.0));
        seen(center, rng.random_range(10.0..14.0) * (12.0 + 0.8 * age as f32).cbrt())
    };
    (0..24).map(fruit).collect()
}

/// A few knots that are found in every photo, and leaves that never are twice.
fn false_finds(day: i32) -> Vec<Sighting> {
    let knots = tree(999, 0).into_iter().take(4);
    let leaves = tree(1000 + day as u64, 0).into_iter().skip(18).map(|leaf| Sighting { score: 0.4, ..leaf });
    knots.chain(leaves).collect()
}

fn photo(day: i32, sightings: Vec<Sighting>) -> Observation {
    let taken = Timestamp::from_second(86_400 * i64::from(day)).unwrap();
    Observation { photo: Digest::default(), taken, day: Day::from_number(day), frame: FRAME, quality: CLEAR, sightings }
}

fn photos(days: Range<i32>, every: usize, finds: impl Fn(i32) -> Vec<Sighting>) -> Vec<Observation> {
    days.step_by(every).map(|day| photo(day, finds(day))).collect()
}

/// Each photo's links once all have been seen.
fn track_with(method: Method, moves: &[Day], photos: &[Observation]) -> Vec<Links> {
    let mut tracker = Tracker::new(method);
    let mut all: Vec<Links> = Vec::new();
    for (index, photo) in photos.iter().enumerate() {
        let photo = Observation { photo: Digest((index as u128).to_le_bytes()), ..photo.clone() };
        let step = tracker.step(&photo, moves);
        for (earlier, links) in step.revised {
            all[u128::from_le_bytes(earlier.0) as usize] = links;
        }
        all.push(step.links);
    }
    all
}

fn track(parts: &[&[Observation]]) -> Vec<Links> {
    track_with(Method::Joint, &[], &parts.concat())
}

/// Each season's first and last day.
fn seasons(parts: &[&[Observation]]) -> Vec<(i32, i32)> {
    let counted = parts.concat().into_iter().zip(track(parts)).filter(|(_, links)| links.flaw.is_none());
    let days: Vec<(SeasonId, i32)> = counted.map(|(photo, links)| (links.season, photo.day.number())).collect();
    days.chunk_by(|a, b| a.0 == b.0).map(|season| (season[0].1, season[season.len() - 1].1)).collect()
}

fn summer(seed: u64, first: i32) -> Vec<Observation> {
    photos(first..first + 121, 4, |day| tree(seed, day - first))
}

#[test]
fn the_papers_filter_has_the_papers_gates() {
    let is_linked = |days: i32, next: Sighting| {
        let with_others = |first: Sighting| [vec![first], tree(1, 50)].concat();
        let photos = [photo(0, with_others(seen([0.0, 0.0], 100.0))), photo(days, with_others(next))];
        track_with(Method::Paper, &[], &photos)[1].fruit[0] == FruitId::FIRST
    };
    assert!(is_linked(1, seen([39.0, 0.0], 109.9)));
    assert!(!is_linked(1, seen([40.0, 0.0], 100.0)) && !is_linked(1, seen([0.0, 0.0], 110.5)));
    // Ten days unseen: 60 px and 11%.
    assert!(is_linked(11, seen([59.0, 0.0], 110.9)) && !is_linked(11, seen([61.0, 0.0], 100.0)));
    let oval = Shape::of(&Outline::ellipse([0.0; 2], 130.0, 77.0));
    assert!(!is_linked(1, Sighting { shape: oval, ..seen([0.0; 2], 100.0) }));
}

#[test]
fn flawed_photos_are_named_and_leave_the_tracks_alone() {
    for (quality, flaw) in [
        (Quality { brightness: 20.0, ..CLEAR }, Flaw::Dark),
        (Quality { brightness: 170.0, contrast: 60.0, ..CLEAR }, Flaw::Fogged),
        (Quality { sharpness: 0.2, ..CLEAR }, Flaw::Blurred),
        (Quality { blank: 0.6, ..CLEAR }, Flaw::Blocked),
        (CLEAR, Flaw::Unrecognised),
    ] {
        let mut all = photos(0..9, 1, |day| tree(1, day));
        all[7] = Observation { quality, ..photo(7, tree(2, 7)) };
        let links = track(&[&all]);
        assert_eq!(links[7].flaw, Some(flaw));
        assert_eq!(links[8].fruit, links[0].fruit);
    }
}

#[test]
fn a_winter_of_false_finds_mummies_and_balls_is_no_season() {
    let leftovers = |day| {
        let mummies = tree(1, 120).into_iter().skip(20);
        let balls = tree(7, 100).into_iter().take(3).map(|ball| Sighting { ball: true, ..ball });
        mummies.chain(balls).chain(false_finds(day)).collect()
    };
    let winter = photos(122..365, 3, leftovers);
    assert_eq!(seasons(&[&summer(1, 0), &winter]), [(0, 120)]);
    let next_summer = photos(365..486, 4, |day| [tree(2, day - 365), false_finds(day)].concat());
    assert_eq!(seasons(&[&summer(1, 0), &winter, &next_summer]), [(0, 120), (365, 485)]);
}

#[test]
fn a_test_on_a_bench_or_a_shelf_changes_nothing() {
    let alone = track(&[&summer(1, 400)]);
    for (days, finds) in
        [(398..399, tree(5, 90)), (395..399, tree(5, 90)), (90..91, tree(5, 90)), (398..399, Vec::new())]
    {
        let sharp = |photo| Observation { quality: Quality { sharpness: 1.5, ..CLEAR }, ..photo };
        let test: Vec<_> = photos(days, 1, |_| finds.clone()).into_iter().map(sharp).collect();
        let links = track(&[&test, &summer(1, 400)]);
        assert!(links[..test.len()].iter().all(|links| links.flaw == Some(Flaw::Fruitless)));
        assert_eq!(links[test.len()..], alone);
    }
}

#[test]
fn a_few_apples_on_a_bench_are_not_taken_for_some_of_the_trees() {
    for seed in 2..8 {
        let bench = [photo(398, tree(seed, 10).into_iter().step_by(5).collect())];
        assert_eq!(seasons(&[&bench, &summer(1, 400)[..3]]), [(400, 408)]);
    }
}

#[test]
fn a_fortnight_on_the_bench_blurs_no_later_photo() {
    let mut bench = photos(385..399, 1, |_| tree(5, 90));
    for photo in &mut bench {
        photo.quality.sharpness = 1.5;
    }
    assert_eq!(seasons(&[&bench, &summer(1, 400)]).last(), Some(&(400, 520)));
}

#[test]
fn one_sharp_photo_of_the_tree_is_no_yardstick() {
    let mut all = summer(1, 0);
    all[0].quality.sharpness = 1.5;
    assert!(track(&[&all]).iter().all(|links| links.flaw.is_none()));
}

#[test]
fn what_never_grows_was_never_a_season_and_balls_begin_none() {
    let bowl = photos(0..100, 5, |_| tree(1, 100));
    assert_eq!(seasons(&[&bowl[..1]]), [(0, 0)]);
    assert_eq!(seasons(&[&bowl]), []);
    let balls = photos(0..20, 2, |day| tree(1, day).into_iter().map(|ball| Sighting { ball: true, ..ball }).collect());
    assert_eq!(seasons(&[&balls]), []);
}

#[test]
fn balls_are_tracked_and_hanging_them_anew_moves_no_fruit() {
    let with_balls = |day| {
        let balls = tree(7 + u64::from(day > 60), 100).into_iter().step_by(6);
        tree(1, day).into_iter().chain(balls.map(|ball| Sighting { ball: true, ..ball })).collect()
    };
    let links = track(&[&photos(0..121, 4, with_balls)]);
    assert_eq!(links[15].fruit, links[0].fruit);
    assert!(links.iter().all(|later| later.fruit[..24] == links[0].fruit[..24] && later.view.scale() == 1.0));
}

#[test]
fn hard_thinning_and_a_covered_lens_end_no_season() {
    let thinned = photos(0..121, 2, |day| tree(1, day).into_iter().step_by(if day < 20 { 1 } else { 6 }).collect());
    let covered = photos(0..121, 2, |day| if (40..60).contains(&day) { Vec::new() } else { tree(1, day) });
    for all in [&thinned, &covered] {
        assert_eq!(seasons(&[all]), [(0, 120)]);
        assert_eq!(track(&[all])[60].fruit[0], FruitId::FIRST);
    }
    assert!(track(&[&thinned]).iter().all(|links| links.flaw.is_none()));
}

#[test]
fn another_tree_or_a_noted_move_begins_a_season_with_new_numbers() {
    let other_tree = photos(121..130, 1, |day| tree(2, day));
    assert_eq!(seasons(&[&summer(1, 0), &other_tree[..2]]), [(0, 120)]);
    assert_eq!(seasons(&[&summer(1, 0), &other_tree]), [(0, 120), (121, 129)]);
    let links = track_with(Method::Joint, &[Day::from_number(58)], &summer(1, 0));
    let firsts = [14, 15].map(|index| (links[index].season, links[index].fruit[0]));
    assert_eq!(firsts, [(SeasonId(1), FruitId(1)), (SeasonId(2), FruitId(25))]);
}

#[test]
fn another_picture_size_aspect_or_orientation_keeps_tracks_and_sizes() {
    let wide = |width, height| Rect(0.0, 0.0, width, height);
    for (frame, scale, turn) in [
        (wide(1500.0, 1000.0), 0.5, 0.0),
        (wide(750.0, 500.0), 0.25, 0.0),
        (wide(9000.0, 6000.0), 3.0, 0.0),
        (wide(1500.0, 844.0), 0.5, 0.0),
        (wide(1000.0, 1000.0), 0.5, 0.0),
        (wide(2000.0, 3000.0), 1.0, 0.0),
        (wide(2000.0, 3000.0), 1.0, FRAC_PI_2),
        (wide(1000.0, 1500.0), 0.5, -FRAC_PI_2),
        (FRAME, 1.0, PI),
    ] {
        // The camera is bumped as its setting is changed.
        let camera = Similarity::new(scale, turn, [0.0; 2]).pinned([1420.0, 1060.0], frame.center());
        let mut all = summer(1, 0);
        for photo in &mut all[10..20] {
            photo.frame = frame;
            photo.quality.sharpness = if frame.long_side() == FRAME.long_side() { 0.5 } else { 0.2 };
            photo.sightings = photo.sightings.iter().map(|one| one.in_view(camera)).collect();
            photo.sightings.retain(|one| frame.contains(one.center));
        }
        let links = track(&[&all]);
        assert!(links.iter().all(|links| links.flaw.is_none() && links.fruit.iter().all(|fruit| fruit.0 <= 24)));
        assert_eq!(links[30].fruit, links[0].fruit, "{frame:?}");
        assert!((links[15].view.scale() * scale - 1.0).abs() < 1e-3 && (links[30].view.scale() - 1.0).abs() < 1e-3);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default()
    })]

    #[test]
    fn a_remounted_camera_keeps_tracks_and_sizes(
        seed in 0u64..999, scale in 0.75f32..1.3, turn in -0.25f32..0.25, shift in -500f32..500.0
    ) {
        let camera = Similarity::new(scale, turn, [shift, -shift]);
        let mut all = photos(0..4, 1, |_| tree(seed, 100));
        all[3].sightings = all[3].sightings[4..].iter().map(|one| one.in_view(camera)).collect();
        let links = track(&[&all]);
        prop_assert_eq!(&links[3].fruit[..], &links[2].fruit[4..]);
        prop_assert!((links[3].view.scale() * scale - 1.0).abs() < 0.007);
    }
}
