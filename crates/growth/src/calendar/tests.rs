use super::*;
use jiff::civil::{Date, date};
use measure::Mm;

fn day(year: i16, month: i8, day: i8) -> Day {
    Day::of(date(year, month, day))
}

/// Two northern seasons, or the same half a year later.
fn seasons(shift: i32) -> Vec<Span> {
    let span = |id, year| Span { id: SeasonId(id), first: day(year, 6, 10) + shift, last: day(year, 10, 10) + shift };
    vec![span(1, 2026), span(2, 2027)]
}

fn plan(made: Date, target_mm: Option<f32>, harvest: Option<Date>) -> Note {
    Note::Plan { date: made, target_mm: target_mm.map(Mm), bloom: None, harvest, ball_mm: None, distance_m: None }
}

#[test]
fn a_bare_tree_ends_the_season_in_either_hemisphere() {
    for shift in [0, 182] {
        let [first, second] = seasons(shift)[..] else { unreachable!() };
        let bare = (first.last + 1).through(second.first - 1).collect();
        let calendar = Calendar::new(seasons(shift), bare, Block::default(), &[]);
        assert_eq!(calendar.phase(first.first - 1), Phase::Between { last: None });
        assert_eq!(calendar.phase(first.last + 2), Phase::InSeason(first));
        assert_eq!(calendar.phase(first.last + 3), Phase::Between { last: Some(first) });
        assert_eq!(calendar.season_of(second.first), Some(second));
        assert_eq!((calendar.year_before(second), calendar.year_before(first)), (Some(first), None));
    }
}

#[test]
fn without_photos_a_season_ends_after_its_harvest_date_or_else_by_winter() {
    let last_day = |harvest| {
        let calendar = Calendar::new(seasons(0), Vec::new(), Block { harvest, ..Block::default() }, &[]);
        day(2026, 6, 10).through(day(2027, 6, 1)).rfind(|&day| calendar.season_of(day).is_some())
    };
    assert_eq!(last_day(Some(date(2026, 10, 15))), Some(day(2026, 10, 28)));
    assert_eq!(last_day(None), Some(day(2027, 1, 7)));
}

#[test]
fn a_bare_view_in_july_is_no_harvest_unless_a_pick_was_noted() {
    let season = Span { id: SeasonId::FIRST, first: day(2026, 6, 10), last: day(2026, 7, 10) };
    let settings = Block { harvest: Some(date(2026, 10, 12)), ..Block::default() };
    let in_august = |notes: &[Note]| {
        let bare = day(2026, 7, 11).through(day(2026, 8, 1)).collect();
        Calendar::new(vec![season], bare, settings.clone(), notes).season_of(day(2026, 8, 1))
    };
    assert_eq!(in_august(&[]), Some(season));
    assert_eq!(in_august(&[Note::Pick { date: date(2026, 7, 11) }]), None);
}

#[test]
fn last_years_plan_carries_over_as_days_of_the_year() {
    let notes = [plan(date(2026, 7, 1), Some(80.0), Some(date(2026, 10, 12)))];
    let calendar = Calendar::new(seasons(0), Vec::new(), Block::default(), &notes);
    assert_eq!(calendar.plan(seasons(0)[0]).carried, Carried::default());
    for next in [calendar.plan(seasons(0)[1]), calendar.plan_on(day(2027, 2, 1))] {
        assert_eq!((next.block.target_mm, next.block.harvest), (Some(Mm(80.0)), Some(date(2027, 10, 12))));
        assert_eq!(next.carried, Carried { target: true, bloom: false, harvest: true });
    }
    assert_eq!(calendar.plan_on(day(2027, 11, 20)).block.harvest, Some(date(2028, 10, 12)));
}

#[test]
fn a_southern_season_blooms_in_the_year_before_its_harvest() {
    let settings = Block { bloom: Some(date(2026, 10, 20)), harvest: Some(date(2027, 4, 10)), ..Block::default() };
    let block = Calendar::new(seasons(182), Vec::new(), settings, &[]).plan(seasons(182)[1]).block;
    assert_eq!((block.bloom, block.harvest), (Some(date(2027, 10, 20)), Some(date(2028, 4, 10))));
}

#[test]
fn a_plan_for_next_year_leaves_this_years_alone() {
    let settings = Block { target_mm: Some(Mm(75.0)), ..Block::default() };
    let bare = day(2026, 10, 11).through(day(2026, 12, 1)).collect::<Vec<_>>();
    let after_harvest = plan(date(2026, 11, 20), Some(85.0), None);
    let dated_ahead = plan(date(2026, 9, 1), Some(85.0), Some(date(2027, 10, 1)));
    for note in [after_harvest, dated_ahead] {
        let calendar = Calendar::new(seasons(0), bare.clone(), settings.clone(), &[note]);
        let plans = seasons(0).into_iter().map(|season| calendar.plan(season));
        let targets: Vec<_> = plans.map(|plan| (plan.block.target_mm, plan.carried.target)).collect();
        assert_eq!(targets, [(Some(Mm(75.0)), false), (Some(Mm(85.0)), false)]);
    }
}

#[test]
fn settings_for_this_year_beat_last_years_plan() {
    let settings = Block { target_mm: Some(Mm(75.0)), harvest: Some(date(2027, 9, 30)), ..Block::default() };
    let notes = [plan(date(2026, 7, 1), Some(80.0), Some(date(2026, 10, 12)))];
    let calendar = Calendar::new(seasons(0), Vec::new(), settings.clone(), &notes);
    assert_eq!(calendar.plan(seasons(0)[1]), Plan { block: settings, carried: Carried::default() });
}
