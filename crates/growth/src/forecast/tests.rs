use super::*;
use crate::stats::interpolate;
use jiff::civil::date;
use proptest::prelude::*;

/// The Nagano fruit experiment station's mean Fuji, by days after bloom.
const NAGANO: [(f32, f32); 11] = [
    (32.0, 23.0),
    (46.0, 35.2),
    (62.0, 47.2),
    (76.0, 57.0),
    (93.0, 66.4),
    (107.0, 72.8),
    (124.0, 79.5),
    (138.0, 83.2),
    (154.0, 86.2),
    (168.0, 88.3),
    (185.0, 90.5),
];

fn bloom() -> Day {
    Day::of(date(2026, 4, 30))
}

/// Six fruit of a normal season, read on these days after bloom.
fn table(ages: &[i32]) -> Vec<Readings> {
    let reading = |size: f32, age: i32| {
        let misread = 0.3 * (40.0 * size + age as f32).sin();
        (bloom() + age, Mm(size * interpolate(&NAGANO, age as f32) + misread))
    };
    [0.97, 1.04, 0.93, 1.0, 0.96, 1.02].map(|size| ages.iter().map(|&age| reading(size, age)).collect()).to_vec()
}

fn question(crop: &Crop) -> Question<'_> {
    Question { crop, bloom: Some(bloom()), harvest: bloom() + 165, reference: None }
}

fn mean_of(fruit: &[Readings], question: &Question) -> f32 {
    forecast(fruit, question).unwrap().block.diameter_mm
}

const JULY: [i32; 5] = [61, 69, 76, 83, 93];

#[test]
fn any_one_slip_is_named_and_moves_nothing() {
    let question = question(&Crop::Apple);
    for ages in [&JULY[..], &[69, 93]] {
        let clean = table(ages);
        assert_eq!(forecast(&clean, &question).unwrap().set_aside, []);
        for reading in 0..ages.len() {
            let true_mm = clean[0][reading].1;
            for slip in [true_mm / 10.0, true_mm * 10.0, true_mm / 25.4, true_mm + Mm(30.0), true_mm - Mm(18.0)] {
                let mut fruit = clean.clone();
                fruit[0][reading].1 = slip;
                let found = forecast(&fruit, &question).unwrap();
                let [named] = found.set_aside[..] else { panic!("{slip} for {true_mm}: {:?}", found.set_aside) };
                assert_eq!((named.fruit, named.reading), (0, reading), "{slip} for {true_mm}");
                assert!((named.expected - true_mm).abs() < Mm(2.0));
                assert!((found.block.diameter_mm - mean_of(&clean, &question)).abs() < 0.5);
            }
        }
    }
}

#[test]
fn a_wrong_fruit_and_a_whole_visit_in_inches_are_slips_too() {
    let question = question(&Crop::Apple);
    let mut fruit = table(&JULY);
    fruit[2][3] = fruit[1][3];
    fruit.iter_mut().for_each(|readings| readings[1].1.0 /= Mm::INCH.0);
    let found = forecast(&fruit, &question).unwrap();
    let named: Vec<_> = found.set_aside.iter().map(|slip| (slip.fruit, slip.reading)).collect();
    assert_eq!(named, [(0, 1), (1, 1), (2, 1), (2, 3), (3, 1), (4, 1), (5, 1)]);
    assert!((found.block.diameter_mm - mean_of(&table(&JULY), &question)).abs() < 1.0);
}

#[test]
fn a_second_reading_on_one_day_replaces_the_first() {
    let question = question(&Crop::Apple);
    let mut fruit = table(&JULY);
    fruit[0].insert(0, (bloom() + 93, Mm(66.0)));
    assert_eq!(mean_of(&fruit, &question), mean_of(&table(&JULY), &question));
}

#[test]
fn the_bloom_date_is_only_a_hint() {
    let fruit = table(&[61, 69, 76]);
    let with = |days: i32| mean_of(&fruit, &Question { bloom: Some(bloom() + days), ..question(&Crop::Apple) });
    assert!((with(-20) - with(0)).abs() < 5.0 && (with(20) - with(0)).abs() < 5.0);
}

#[test]
fn no_number_is_given_without_data_or_a_curve() {
    let pear = Crop::from("Pear".to_owned());
    let readings = |first: i32, sizes: &[(i32, f32)]| -> [Readings; 1] {
        [sizes.iter().map(|&(age, mm)| (bloom() + first + age, Mm(mm))).collect()]
    };
    let sizes = [(60, 40.0), (75, 48.0), (90, 55.0), (165, 70.0)];
    let this_year = readings(0, &sizes[..3]);
    assert_eq!(forecast(&readings(0, &sizes[..1]), &question(&Crop::Apple)).err(), Some(NoForecast::TooLittleData));
    assert_eq!(forecast(&this_year, &question(&pear)).err(), Some(NoForecast::NoCurve("pear".into())));

    let after =
        |last_year: &[Readings]| forecast(&this_year, &Question { reference: Some(last_year), ..question(&pear) });
    assert_eq!(after(&readings(-365, &sizes[..3])).err(), Some(NoForecast::ShortReference));
    let found = after(&readings(-365, &sizes)).unwrap().block;
    assert!((found.diameter_mm - 70.0).abs() < 1.0, "{found:?}");
}

#[test]
fn last_season_bends_this_ones_curve_and_narrows_its_range() {
    let mut last_year = table(&[50, 70, 90, 110, 130, 150, 165]);
    for (day, mm) in last_year.iter_mut().flatten() {
        mm.0 += 0.1 * (*day - (bloom() + 110)).max(0) as f32;
        *day = *day - 365;
    }
    let alone = forecast(&table(&JULY), &question(&Crop::Apple)).unwrap().block;
    let informed = Question { reference: Some(&last_year), ..question(&Crop::Apple) };
    let informed = forecast(&table(&JULY), &informed).unwrap().block;
    assert!(informed.diameter_mm > alone.diameter_mm + 1.0, "{informed:?} and {alone:?}");
    assert!(informed.high_mm - informed.low_mm < alone.high_mm - alone.low_mm);
}

#[test]
fn the_papers_four_curves_are_recovered() {
    for (a, b, c) in
        [(99.71, 7.848, -0.024), (112.24, 6.428, -0.021), (76.61, 8.595, -0.027), (84.93, 7.001, -0.024f64)]
    {
        let points: Vec<_> = (91..228).step_by(4).map(f64::from).map(|x| (x, a / (1.0 + b * (c * x).exp()))).collect();
        let fitted = Logistic::fit(&points).unwrap();
        let is_recovered = (fitted.a - a).abs() < 1e-4 && (fitted.b - b).abs() < 1e-4 && (fitted.c - c).abs() < 1e-7;
        assert!(is_recovered, "{fitted:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_normal_season_of_any_size_and_date_is_forecast(
        size in 0.7f32..1.2, bloom in 19_000i32..21_000, today in 70i32..140
    ) {
        let bloom = Day::from_number(bloom);
        let normal = |age: i32| size * interpolate(&NAGANO, age as f32);
        let readings = (35..=today).step_by(7).map(|age| (bloom + age, Mm(normal(age)))).collect();
        let question = Question { crop: &Crop::Apple, bloom: Some(bloom), harvest: bloom + 165, reference: None };
        let found = forecast(&[readings], &question).unwrap().fruit[0].unwrap();
        prop_assert!((found.low_mm..found.high_mm).contains(&normal(165)), "{:?} for {}", found, normal(165));
    }

    #[test]
    fn any_readings_give_a_finite_range_or_a_reason(
        table in prop::collection::vec(prop::collection::vec((-50i32..165, 0.5f32..900.0), 0..6), 0..5)
    ) {
        let dated = |readings: &Vec<(i32, f32)>| readings.iter().map(|&(age, mm)| (bloom() + age, Mm(mm))).collect();
        let fruit: Vec<Readings> = table.iter().map(dated).collect();
        if let Ok(Forecast { block, .. }) = forecast(&fruit, &question(&Crop::Apple)) {
            prop_assert!(block.low_mm < block.diameter_mm && block.high_mm.is_finite(), "{:?}", block);
        }
    }
}
