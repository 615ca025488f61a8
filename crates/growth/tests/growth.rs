use measure::{Day, FruitId, Mm, Rect, Similarity};
use orchardcam_growth::forecast::{Logistic, NoForecast, Question, forecast, normal_apple_mm};
use orchardcam_growth::season::{Calibration, Fate, PhotoDay, Record, Season, Size};
use orchardcam_growth::{Block, Crop, classes};
use proptest::prelude::*;

fn nth(day: i32) -> Day {
    Day::from_number(day)
}

/// Twelve fruit growing 1% a day for 40 days, each changed by `alter(fruit, day, size)`.
fn season(alter: impl Fn(u32, i32, Size) -> Option<Size>, finish: impl FnOnce(&mut Record)) -> Season {
    let days = (0..40)
        .map(|day| PhotoDay { day: nth(day), frame: Rect(0.0, 0.0, 5000.0, 3000.0), view: Similarity::default() })
        .collect();
    let size = |fruit: u32, day: i32| {
        let radius = 40.0 * 1.01f32.powi(day);
        Size {
            center: [300.0 * fruit as f32, 500.0],
            radius,
            width: 1.6 * radius,
            visible: 0.9,
            redness: 0.0,
            weight: 1.0,
        }
    };
    let sizes = (1..=12)
        .map(|fruit| {
            (FruitId(fruit), (0..40).filter_map(|day| Some((nth(day), alter(fruit, day, size(fruit, day))?))).collect())
        })
        .collect();
    let mut record = Record { days, sizes, ..Record::default() };
    finish(&mut record);
    Season::new(&record, &Block { region: Some([0.0, 0.0, 0.7, 1.0]), ..Block::default() })
}

#[test]
fn each_fruit_gets_its_fate() {
    let alter = |fruit, day, size: Size| match fruit {
        1 => (day < 35).then_some(size),
        2 => (day < 35).then_some(Size { visible: 0.3, ..size }),
        3 => (day < 20).then_some(size),
        4 => Some(Size { radius: 45.0, ..size }),
        5 => Some(Size { radius: size.radius / 2.0, ..size }),
        6 => (day > 30).then_some(Size { center: [1800.0, 2800.0], ..size }),
        7 => Some(Size { radius: size.radius.min(47.0), ..size }),
        8 => (day > 36).then_some(size),
        _ => Some(size),
    };
    let fates: Vec<Fate> =
        season(alter, |record| record.removals.push(nth(20))).fruit.iter().map(|fruit| fruit.fate).collect();
    use Fate::*;
    assert_eq!(
        fates,
        [
            Dropped,
            Hidden,
            Picked,
            NeverGrows,
            NextRow,
            OnTheGround,
            Stalled,
            New,
            Growing,
            Growing,
            Growing,
            OutsideRegion
        ]
    );
}

#[test]
fn another_kind_of_fruit_is_left_out_only_beside_the_blocks_own() {
    for (others, left_out) in [(4, 4), (99, 0)] {
        let name = |record: &mut Record| {
            let class = |fruit: u32| if fruit < others { "pear" } else { "apple" };
            record.classes =
                record.sizes.keys().zip(0..).map(|(&fruit, nth)| (fruit, (class(nth).into(), 1))).collect();
        };
        let season = season(|_, _, size| Some(size), name);
        assert_eq!(season.fruit.iter().filter(|fruit| fruit.fate == Fate::OtherCrop).count(), left_out);
    }
}

#[test]
fn large_fruit_coming_into_view_is_not_growth() {
    let late_and_large = |fruit, day, size: Size| {
        if fruit < 6 { (day >= 20).then_some(Size { radius: 1.3 * size.radius, ..size }) } else { Some(size) }
    };
    let curve = season(late_and_large, |_| ()).block_curve();
    assert!(curve.windows(2).all(|pair| (pair[1].1 / pair[0].1 - 1.01).abs() < 0.001), "{curve:?}");
}

#[test]
fn measured_fruit_keep_their_own_scale_and_distance_is_not_size_spread() {
    let nearness = |fruit: u32| [0.85, 1.0, 1.18][fruit as usize % 3];
    let calipers = |record: &mut Record| {
        record.calibrations = (1..=3)
            .map(|fruit| Calibration::Caliper { fruit: FruitId(fruit), day: nth(0), diameter_mm: Mm(50.0) })
            .collect()
    };
    let season = season(|fruit, _, size| Some(Size { radius: size.radius * nearness(fruit), ..size }), calipers);
    for fruit in &season.fruit[..3] {
        assert!((season.readings(fruit)[39].1 - 50.0 * 1.01f32.powi(39)).abs() < 0.3);
    }
    let scale = season.scale.as_ref().unwrap();
    assert!(scale.doubt(FruitId(1)) < 0.03 && scale.doubt(FruitId(5)) > 0.1);
    // The pixels scatter by 13%, though every fruit is the same size.
    assert!(scale.size_spread.unwrap() < 0.07);
}

#[test]
fn measuring_only_the_near_fruit_does_not_shrink_the_block() {
    let calipers = |record: &mut Record| {
        record.calibrations = (1..=5)
            .map(|fruit| Calibration::Caliper { fruit: FruitId(fruit), day: nth(0), diameter_mm: Mm(50.0) })
            .collect()
    };
    let nearness = |fruit: u32| if fruit <= 5 { 1.0 } else { 0.75 };
    let season = season(|fruit, _, size| Some(Size { radius: size.radius * nearness(fruit), ..size }), calipers);
    assert!((season.block_curve()[0].1 - 50.0).abs() < 1.0);
}

#[test]
fn the_papers_four_curves_are_recovered() {
    for (a, b, c) in
        [(99.71, 7.848, -0.024), (112.24, 6.428, -0.021), (76.61, 8.595, -0.027), (84.93, 7.001, -0.024f64)]
    {
        let points: Vec<_> = (91..228).step_by(4).map(f64::from).map(|x| (x, a / (1.0 + b * (c * x).exp()))).collect();
        let fitted = Logistic::fit(&points).unwrap();
        assert!(
            (fitted.a - a).abs() < 1e-4 && (fitted.b - b).abs() < 1e-4 && (fitted.c - c).abs() < 1e-7,
            "{fitted:?}"
        );
    }
}

#[test]
fn no_number_is_given_without_data_or_a_curve() {
    let (pear, readings) = (Crop::from("Pear".to_owned()), vec![(nth(60), 40.0), (nth(75), 48.0), (nth(90), 55.0)]);
    let question = |crop| Question { crop, bloom: Some(nth(0)), harvest: nth(160), reference: None };
    assert_eq!(forecast(&[readings[..1].to_vec()], &question(&Crop::Apple)).err(), Some(NoForecast::TooLittleData));
    assert_eq!(
        forecast(std::slice::from_ref(&readings), &question(&pear)).err(),
        Some(NoForecast::NoCurve("pear".into()))
    );
    let last_year = [(-305, 40.0), (-290, 48.0), (-275, 55.0), (-205, 70.0)].map(|(day, mm)| (nth(day), mm));
    let found = forecast(&[readings], &Question { reference: Some(&last_year), ..question(&pear) }).unwrap();
    assert!((found.block.diameter_mm - 70.0).abs() < 0.1);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default()
    })]

    #[test]
    fn a_normal_season_of_any_size_and_date_is_forecast(
        size in 0.7f32..1.2, bloom in 19_000i32..21_000, today in 70i32..140
    ) {
        let readings = (35..=today).step_by(7).map(|day| (nth(bloom + day), size * normal_apple_mm(day as f32))).collect();
        let found = forecast(&[readings], &Question {
            crop: &Crop::Apple, bloom: Some(nth(bloom)), harvest: nth(bloom + 165), reference: None
        }).unwrap().block;
        prop_assert!((found.low_mm..found.high_mm).contains(&(size * normal_apple_mm(165.0))), "{:?}", found);
        let classes = classes::size_classes(&Block::default(), found.diameter_mm, 5.0);
        prop_assert!((classes.iter().map(|class| class.share).sum::<f32>() - 1.0).abs() < 0.02);
    }
}
