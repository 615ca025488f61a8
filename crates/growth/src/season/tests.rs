use super::*;
use crate::track::Flaw;
use crate::verdict::Verdict;
use crate::{Correction, Crop, Note, Spot};
use jiff::civil::date;
use measure::{Digest, Rect, Similarity};

const PX_A_MM: f32 = 2.0;

/// Days count from 25 June.
fn day(number: i32) -> Day {
    Day::of(date(2026, 6, 25)) + number
}

/// A tree that gains this share of a steady weight on each day.
fn tree_mm(number: i32, gain: impl Fn(i32) -> f32) -> f32 {
    50.0 * (0.72 + 0.048 * (0..number).map(gain).sum::<f32>()).powf(1.0 / 3.241)
}

fn steady_mm(number: i32) -> f32 {
    tree_mm(number, |_| 1.0)
}

fn scaled(size: Size, factor: f32) -> Size {
    Size { radius: size.radius * factor, width: size.width * factor, ..size }
}

fn plain(number: u32, mm: f32) -> Size {
    let width = Px(PX_A_MM * mm);
    let center = [300.0 * number as f32, 500.0];
    Size { center, radius: width / 2.0, width, visible: 0.9, redness: 0.0, blush: None, weight: 1.0 }
}

/// Twelve fruit before a fixed camera, each changed by `alter(fruit, day, size)`.
fn record(days: i32, mm: impl Fn(i32) -> f32, alter: impl Fn(u32, i32, Size) -> Option<Size>) -> Record {
    let mut record = Record::default();
    for number in 0..days {
        let frame = Rect(0.0, 0.0, 5000.0, 3000.0);
        record.days.push(PhotoDay { day: day(number), frame, view: Similarity::default(), focal: Some(Px(4000.0)) });
        for fruit in 1..=12 {
            let outlined = mm(number) * (1.0 + 0.01 * (7.3 * fruit as f32 * (number + 1) as f32).sin());
            if let Some(size) = alter(fruit, number, plain(fruit, outlined)) {
                record.add(FruitId(fruit), day(number), size, "apple");
            }
        }
    }
    record
}

fn whole(days: i32) -> Record {
    record(days, steady_mm, |_, _, size| Some(size))
}

fn measure(record: &mut Record, number: i32, mm: f32) {
    (1..=6).for_each(|fruit| record.add_reading(&format!("{number}-{fruit}"), FruitId(fruit), day(number), Mm(mm)));
}

fn season(record: Record) -> Season {
    planned(record, &Block::default())
}

fn planned(record: Record, block: &Block) -> Season {
    let today = record.days.last().unwrap().day;
    Season::new(record, block, today, None)
}

fn fates(season: &Season) -> Vec<Fate> {
    season.fruit.iter().map(|fruit| fruit.fate).collect()
}

fn mm_today(season: &Season) -> f32 {
    season.today().unwrap().diameter.unwrap().value.0
}

fn correct(record: &mut Record, fruit: u32, number: i32, correction: Correction) {
    let note = Note::Correction { spot: spot(fruit), date: day(number).date(), correction };
    let find = |spot: &Spot| Some(Place { fruit: Some(FruitId(spot.point[0] as u32)), view: Similarity::default() });
    record.enter("", &note, find);
}

fn spot(fruit: u32) -> Spot {
    Spot { photo: Digest::default(), point: [fruit as f32, 0.0] }
}

fn of_every_fate() -> Record {
    let mut record = record(40, steady_mm, |fruit, number, size| match fruit {
        1 => (number < 35).then_some(size),
        2 => (number < 35).then_some(Size { visible: 0.3, ..size }),
        3 => (number < 20).then_some(size),
        4 => Some(plain(4, 50.0)),
        5 => Some(scaled(size, 0.5)),
        6 => (number > 30).then_some(Size { center: [1800.0, 2800.0], ..size }),
        7 => Some(plain(7, steady_mm(number.min(16)))),
        8 => (number > 36).then_some(size),
        _ => Some(size),
    });
    record.removals.push(day(20));
    record
}

#[test]
fn each_fruit_gets_its_fate() {
    use Fate::*;
    let season = planned(of_every_fate(), &Block { region: Some([0.0, 0.0, 0.7, 1.0]), ..Block::default() });
    let expected = [Dropped, Hidden, Picked, NeverGrows, NextRow, OnTheGround, Stalled, New];
    assert_eq!(fates(&season), [&expected[..], &[Growing, Growing, Growing, OutsideRegion]].concat());
    assert_eq!(season.counted().map(|fruit| fruit.number.0).collect::<Vec<_>>(), [7, 9, 10, 11]);
    assert_eq!(season.drop, Some(Drop { fallen: 1, of: 7 }));
}

#[test]
fn a_person_overrules_the_machine_and_their_last_word_stands() {
    use Fate::*;
    let mut record = of_every_fate();
    correct(&mut record, 1, 38, Correction::StillHanging);
    correct(&mut record, 2, 36, Correction::Dropped);
    correct(&mut record, 8, 39, Correction::SameAs(spot(3)));
    correct(&mut record, 9, 39, Correction::NotAFruit);
    correct(&mut record, 10, 39, Correction::NotOnThisTree);
    correct(&mut record, 11, 39, Correction::NotAFruit);
    correct(&mut record, 11, 39, Correction::StillHanging);
    let earlier = Season::new(record.clone(), &Block::default(), day(34), None);
    assert_eq!(fates(&earlier)[1], Growing);

    let season = season(record);
    let fate = |fruit: u32| season.numbered(FruitId(fruit)).unwrap().fate;
    assert_eq!([1, 2, 3, 8, 9, 10, 11].map(fate), [Hidden, Dropped, Growing, Growing, NotAFruit, NextRow, Growing]);
    assert_eq!(season.numbered(FruitId(8)).unwrap().sizes.len(), 23);
}

#[test]
fn a_fruit_that_is_lost_as_the_camera_moves_has_not_dropped() {
    let mut record = record(40, steady_mm, |fruit, number, size| (fruit > 1 || number < 30).then_some(size));
    assert_eq!(fates(&season(record.clone()))[0], Fate::Dropped);
    record.days[30..].iter_mut().for_each(|photo| photo.view.dx = 100.0);
    assert_eq!(fates(&season(record))[0], Fate::Hidden);
}

#[test]
fn another_kind_of_fruit_is_left_out_only_beside_the_blocks_own() {
    for (others, left_out) in [(4, 4), (99, 0)] {
        let mut record = whole(40);
        record.tracks.values_mut().take(others).for_each(|track| track.class = "pear".into());
        assert_eq!(fates(&season(record)).iter().filter(|&&fate| fate == Fate::OtherCrop).count(), left_out);
    }
}

#[test]
fn large_fruit_coming_into_view_is_not_growth() {
    let late_and_large =
        |fruit, number, size| if fruit < 6 { (number >= 20).then(|| scaled(size, 1.3)) } else { Some(size) };
    let season = season(record(40, steady_mm, late_and_large));
    let seen = season.days[25].px / season.days[15].px;
    assert!((seen - steady_mm(25) / steady_mm(15)).abs() < 0.005, "{seen}");
}

#[test]
fn measured_fruit_keep_their_own_scale_and_distance_is_not_size_spread() {
    let nearness = |fruit: u32| [0.85, 1.0, 1.18][fruit as usize % 3];
    let mut record = record(40, steady_mm, |fruit, _, size| Some(scaled(size, nearness(fruit))));
    measure(&mut record, 30, steady_mm(30));
    let season = season(record);
    for fruit in &season.fruit[..6] {
        let diameter = fruit.diameter.unwrap();
        assert!((diameter.value.0 - steady_mm(39)).abs() < 0.5 && diameter.error() < Mm(1.3), "{diameter:?}");
    }
    assert!(season.fruit[8].diameter.unwrap().error() > Mm(2.0));
    // The pixels scatter by 13%, though every fruit is the same size.
    assert!(season.size_spread.unwrap() < 0.07);
    let each = season.counted().map(|fruit| season.diameter_on(fruit, day(39)).unwrap().0);
    assert!((crate::stats::mean(each).unwrap() - mm_today(&season)).abs() < 0.01);
}

#[test]
fn measuring_only_the_near_fruit_does_not_shrink_the_block() {
    let mut record = record(40, steady_mm, |fruit, _, size| Some(scaled(size, if fruit <= 6 { 1.0 } else { 0.8 })));
    measure(&mut record, 39, steady_mm(39));
    assert!((mm_today(&season(record)) - steady_mm(39)).abs() < 1.0);
}

#[test]
fn a_second_visit_corrects_the_growth() {
    // The fruit sags away from the lens, so the photos miss a fifth of the growth.
    let mut record = record(40, |number| steady_mm(number) * (1.0 - 0.002 * number as f32), |_, _, size| Some(size));
    let growth = |record: &Record| season(record.clone()).today().unwrap().growth.unwrap().value.0;
    let truth = (steady_mm(39) - steady_mm(32)) / 7.0;
    measure(&mut record, 10, steady_mm(10));
    let once = growth(&record);
    measure(&mut record, 39, steady_mm(39));
    assert!((growth(&record) - truth).abs() < 0.6 * (once - truth).abs(), "{} and {once} for {truth}", growth(&record));
}

#[test]
fn a_slip_is_named_and_a_second_reading_replaces_it() {
    let mut clean = whole(40);
    measure(&mut clean, 39, steady_mm(39));
    for slip in [6.49, 94.9, 46.9] {
        let mut record = clean.clone();
        record.add_reading("slip", FruitId(2), day(39), Mm(slip));
        let slipped = season(record.clone());
        assert_eq!(slipped.set_aside.iter().map(|reading| &reading.entry).collect::<Vec<_>>(), ["slip"]);
        assert!((mm_today(&slipped) - mm_today(&season(clean.clone()))).abs() < 0.3 && !slipped.fruit[1].measured);

        record.add_reading("mended", FruitId(2), day(39), Mm(steady_mm(39)));
        assert_eq!(mm_today(&season(record)), mm_today(&season(clean.clone())));
    }
    clean.add_reading("misdated", FruitId(2), day(39 + 3650), Mm(60.0));
    assert_eq!(season(clean).set_aside[0].expected, None);
}

#[test]
fn a_later_reading_gives_millimetres_to_earlier_days() {
    let mut record = whole(40);
    measure(&mut record, 39, steady_mm(39));
    let earlier = Season::new(record, &Block::default(), day(25), None);
    assert_eq!(earlier.today().unwrap().day, day(25));
    assert!((mm_today(&earlier) - steady_mm(25)).abs() < 1.0);
}

/// `balls(day)` gives each one's track and diameter.
fn with_balls(class: &str, balls: impl Fn(i32) -> Vec<(u32, f32)>) -> Record {
    let mut record = whole(40);
    for number in 0..40 {
        balls(number)
            .into_iter()
            .for_each(|(track, mm)| record.add(FruitId(track), day(number), plain(track % 16, mm), class));
    }
    record
}

#[test]
fn balls_or_a_distance_give_millimetres_with_wider_ranges() {
    let mut measured = whole(40);
    measure(&mut measured, 39, steady_mm(39));
    let by_caliper = season(measured).today().unwrap().diameter.unwrap();

    let balls = Block { ball_mm: Some(Mm(120.0)), ..Block::default() };
    let hung_anew = |number: i32| vec![(13 + 16 * (number / 10) as u32, 120.0)];
    let two_sizes = |_| vec![(13, 60.0), (14, 60.0), (15, 120.0)];
    for (record, block) in [
        (with_balls("ball", hung_anew), &balls),
        (with_balls("ball", two_sizes), &balls),
        (with_balls("apple", |_| vec![(13, 120.0), (14, 120.0)]), &balls),
        (whole(40), &Block { distance_m: Some(2.0), ..Block::default() }),
    ] {
        let season = planned(record, block);
        let diameter = season.today().unwrap().diameter.unwrap();
        assert!((diameter.value.0 - steady_mm(39)).abs() < 1.5 && diameter.error() > by_caliper.error() * 1.5);
        assert_eq!(season.counted().count(), 12);
    }
    assert!(!planned(whole(40), &balls).is_calibrated());
    assert!(!season(with_balls("ball", hung_anew)).is_calibrated());
}

#[test]
fn growth_is_never_negative() {
    let season = season(record(40, |number| 60.0 - 0.2 * number as f32, |_, _, size| Some(size)));
    assert!(season.days.iter().all(|tree| tree.relative_growth.unwrap().value >= 0.0));
    assert!(season.today().unwrap().relative_growth.unwrap().value < 0.001);
}

#[test]
fn a_slowdown_is_warned_of_while_it_lasts_and_autumn_is_not() {
    let slowing = |days: i32, gain: &dyn Fn(i32) -> f32| {
        let mut record = record(days, |number| tree_mm(number, gain), |_, _, size| Some(size));
        measure(&mut record, 10, tree_mm(10, gain));
        season(record).slowing
    };
    let drought = |number: i32| if (25..65).contains(&number) { 0.4 } else { 1.0 };
    for days in [36, 41, 50, 65] {
        let found = slowing(days, &drought).unwrap_or_else(|| panic!("day {days}"));
        assert!((found.since - day(25)).abs() <= 10 && found.share > 0.25, "{found:?}");
    }
    assert_eq!(slowing(25, &drought), None);
    assert_eq!(slowing(85, &drought), None);
    let cool_autumn = |number: i32| (1.0 - 0.011 * (number - 60) as f32).clamp(0.45, 1.0);
    assert!([70, 85, 100, 115, 130].iter().all(|&days| slowing(days, &cool_autumn).is_none()));
}

#[test]
fn a_verdict_waits_until_it_is_sure() {
    let harvest = day(105);
    let judged = |days: i32, share: f32| {
        let mut record = whole(days);
        measure(&mut record, 10, steady_mm(10));
        measure(&mut record, days - 1, steady_mm(days - 1));
        let target_mm = Some(Mm(share * steady_mm(105)));
        planned(record, &Block { harvest: Some(harvest.date()), target_mm, ..Block::default() }).judgement().unwrap()
    };
    assert_eq!(judged(15, 1.03), Judgement::TooEarly);
    assert_eq!(judged(15, 1.2), Judgement::Sure(Verdict::Under));
    assert_eq!(judged(95, 1.0), Judgement::Sure(Verdict::On));
    assert_eq!(judged(95, 0.94), Judgement::Sure(Verdict::Over));
}

#[test]
fn another_crop_has_sizes_at_once_and_a_forecast_from_its_second_year() {
    let pears =
        |harvest: Day| Block { crop: Crop::from("pear".to_owned()), harvest: Some(harvest.date()), ..Block::default() };
    let pear_mm = |number: i32| 30.0 + 0.4 * number as f32;
    let year = |days: i32| {
        let mut record = record(days, pear_mm, |_, _, size| Some(size));
        measure(&mut record, 20, pear_mm(20));
        record
    };
    let first = planned(year(100), &pears(day(100)));
    assert!((mm_today(&first) - pear_mm(99)).abs() < 1.5);
    assert_eq!(first.harvest.as_ref().err(), Some(&NoForecast::NoCurve("pear".into())));

    let mut next = year(40);
    next.days.iter_mut().for_each(|photo| photo.day = photo.day + 365);
    next.tracks.values_mut().flat_map(|track| &mut track.days).for_each(|seen| seen.0 = seen.0 + 365);
    next.readings.iter_mut().for_each(|reading| reading.day = reading.day + 365);
    let second = Season::new(next, &pears(day(465)), day(404), Some(&first));
    assert!((second.harvest.unwrap().mean.value.0 - pear_mm(100)).abs() < 2.0);
    assert_eq!(second.last_year[0].0, day(365));
}

#[test]
fn the_lens_is_blamed_only_for_a_run_across_days() {
    let fogged = Some(Flaw::Fogged);
    assert_eq!(lens_trouble(&[(day(2), fogged), (day(2), fogged), (day(1), None)]), None);
    assert_eq!(lens_trouble(&[(day(2), Some(Flaw::Dark)), (day(1), Some(Flaw::Dark))]), None);
    assert_eq!(lens_trouble(&[(day(2), fogged), (day(1), fogged), (day(1), None)]), Some((Flaw::Fogged, day(1))));
}
