use orchardcam_measure::{Outline, Shape, Similarity, distance, largest_contour};
use proptest::prelude::*;

/// Each case is two polygons and what `cv2.matchShapes(a, b, cv2.CONTOURS_MATCH_I1, 0)` returned.
#[test]
fn the_contour_distance_is_opencvs() {
    let cases: Vec<(Outline, Outline, f64)> = serde_json::from_str(include_str!("match_shapes.json")).unwrap();
    assert!(cases.iter().any(|case| case.2 < 0.05) && cases.iter().any(|case| case.2 > 0.05));
    for (a, b, expected) in cases {
        let found = Shape::of(&a).hu_distance(&Shape::of(&b));
        assert!((found - expected).abs() < 1e-6, "{found} is not {expected}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_contour_gives_back_its_circle(x in 13f32..19.0, y in 13f32..19.0, radius in 4f32..12.0) {
        let field: Vec<f32> = (0..1024).map(|i| radius -
            distance([(i % 32) as f32 + 0.5, (i / 32) as f32 + 0.5], [x, y])).collect();
        let contour = largest_contour(&field, 32).unwrap();
        prop_assert!((contour.radius() / radius - 1.0).abs() < 0.01);
        prop_assert!(distance(contour.centroid(), [x, y]) < 0.05);
    }

    #[test]
    fn any_field_with_an_inside_has_a_contour(field in proptest::collection::vec(-1f32..1.0, 48)) {
        prop_assert_eq!(largest_contour(&field, 8).is_some(), field.iter().any(|&value| value > 0.0));
    }

    #[test]
    fn a_fit_recovers_the_move_and_width_ignores_it(scale in 0.5f32..2.0, turn in -3f32..3.0, shift in -900f32..900.0) {
        let (moved, pear) = (Similarity::new(scale, turn, [shift, 40.0]), Outline::ellipse([500.0, 300.0], 30.0, 50.0));
        let pairs: Vec<_> = pear.0.iter().map(|&point| (point, moved.apply(point), 1.0)).collect();
        let back = Similarity::fit(&pairs).unwrap().inverse();
        prop_assert!(pairs.iter().all(|(from, to, _)| distance(back.apply(*to), *from) < 0.01));
        let (width, length) = pear.map(|point| moved.apply(point)).width_and_length();
        prop_assert!((width / scale - 60.0).abs() < 0.1 && (length / scale - 100.0).abs() < 0.1);
    }
}
