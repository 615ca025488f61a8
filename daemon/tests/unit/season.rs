//! Seasons of trouble in a simulated world: the unit is always heard from again, and loses nothing.

use crate::world::Trouble::*;
use crate::world::{Board, DAY, HOUR, Simulation, Trouble};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use std::ops::Range;
use unit::daemon::{Recovery, WAKE_TRIAL};
use unit::folder::{Folder, file_name};

const THRICE_DAILY: &str = "[schedule]\nevery = '4h'\nfrom = '09:00'\nuntil = '17:00'";
const SLEEPING: &str = "[power]\nsleep_between_photos = true";
const BARE: Board = Board { has_rtc: false, modem_gives_time: false, ntp_after: None };
const WITH_RTC: Board = Board { has_rtc: true, ..BARE };
const WITH_MODEM_TIME: Board = Board { modem_gives_time: true, ..BARE };
const WITH_BOTH: Board = Board { has_rtc: true, ..WITH_MODEM_TIME };

fn awake(board: Board, calendar: &[(Range<i64>, Trouble)]) -> Simulation {
    let mut world = Simulation::new(board, THRICE_DAILY);
    world.calendar = calendar.to_vec();
    world
}

fn sleeping(board: Board, schedule: &str, calendar: &[(Range<i64>, Trouble)]) -> Simulation {
    let mut world = Simulation::new(board, &format!("{schedule}\n{SLEEPING}"));
    world.calendar = calendar.to_vec();
    world.verify_alarm();
    world
}

/// What this process has allocated and not freed would show here, beside other tests' noise.
fn resident_mb() -> f32 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB"));
    kilobytes.unwrap().parse::<f32>().unwrap() / 1000.0
}

fn faults(health: &store::Health) -> String {
    format!("{:?}", health.faults)
}

#[test]
fn two_hundred_days_of_trouble_lose_nothing() {
    let mut world = awake(
        BARE,
        &[
            (30..33, SystemClockOff(400 * DAY)),
            (36..39, SystemClockOff(-9 * DAY)),
            (45..46, HubClockOff(400 * DAY)),
            (60..90, NoSignal),
            // While offline, on a board with no clock.
            (70..71, PowerCuts),
            (80..81, PowerCuts),
            (110..112, Heat),
            (120..123, FullDisk),
            (130..133, CameraHangs),
            (140..144, Portal),
            (150..160, LostAnswers),
            (170..174, SpentBudget),
        ],
    );
    let dark_week = [12.1, 11.9, 11.7, 11.7, 11.4, 11.7, 12.1];
    world.calendar.extend((20..).zip(dark_week).map(|(day, volts)| (day..day + 1, Volts(volts))));
    world.run(10);
    assert!(world.run(11) < 25, "an ordinary day must not poll");
    world.run(100);
    let midway = resident_mb();
    world.run(200);
    println!("resident on day 100: {midway:.1} MB; on day 200: {:.1} MB", resident_mb());
    assert!(resident_mb() < midway + 10.0);

    world.assert_all_on_the_hub_once();
    let photos = |days: [Range<i64>; 3]| days.map(|days| world.photos_in(days));
    assert_eq!(photos([23..24, 24..25, 27..28]), [2, 0, 3], "the dark week, with no burst after");
    assert_eq!(photos([30..39, 120..123, 130..133]), [27, 0, 9]);
    assert_eq!(world.camera_recoveries[..4], [Recovery::None, Recovery::None, Recovery::Reset, Recovery::PowerCycle]);
    assert!([Recovery::Reset, Recovery::PowerCycle].iter().all(|&cure| world.calls.iter().any(|call| call.1 == cure)));
    assert!(world.halts.is_empty(), "no wake source was verified");
    let faults = faults(&world.health_on_hub());
    assert!(["no signal", "disk is full", "captive portal"].iter().all(|fault| faults.contains(fault)), "{faults}");
}

#[test]
fn over_budget_a_daily_call_brings_the_order_that_raises_it() {
    let calendar = [(1..5, SpentBudget)];
    for mut world in [awake(BARE, &calendar), sleeping(WITH_RTC, THRICE_DAILY, &calendar)] {
        world.run(5);
        assert_eq!(world.calls_in(2..5), 3);
        assert!(faults(&world.health_on_hub()).contains("budget is spent"));
        assert_eq!(world.replica().photo_count().unwrap() as usize, world.photos_in(0..1));
        world.run(7);
        world.assert_all_on_the_hub_once();
        assert!(world.calls.iter().all(|call| call.1 == Recovery::None), "the modem is healthy");
    }
}

#[test]
fn one_wrong_clock_moves_no_photo_of_a_unit_with_an_rtc() {
    for trouble in [HubClockOff(400 * DAY), HubClockOff(-3 * DAY), ModemClockOff(2 * HOUR)] {
        let board = Board { modem_gives_time: matches!(trouble, ModemClockOff(_)), ..WITH_RTC };
        let mut world = awake(board, &[(0..3, trouble)]);
        world.run(3);
        world.assert_all_on_the_hub_once();
        assert_eq!(faults(&world.health_on_hub()).contains("hub's clock"), matches!(trouble, HubClockOff(_)));
    }
}

#[test]
fn a_wrong_first_time_that_fails_the_certificate_is_mended() {
    for (board, calendar) in [
        (WITH_MODEM_TIME, vec![(0..9, ModemClockOff(3650 * DAY))]),
        (WITH_MODEM_TIME, vec![(0..9, ModemClockOff(-60 * DAY))]),
        (BARE, vec![(0..1, HubClockOff(400 * DAY))]),
        (Board { ntp_after: Some(40), ..WITH_RTC }, vec![(0..9, RtcOff(400 * DAY))]),
        // The wrong dates outlive the boot that gave them.
        (BARE, vec![(0..1, HubClockOff(400 * DAY)), (1..2, PowerCuts)]),
    ] {
        let mut world = awake(board, &calendar);
        world.run(3);
        world.assert_all_on_the_hub_once();
        assert!(world.calls.iter().all(|call| call.1 == Recovery::None), "the modem is healthy");
    }
}

#[test]
fn photos_of_many_sleeps_under_a_wrong_rtc_are_mended_and_it_is_not_believed_again() {
    for (board, error) in [(WITH_BOTH, 10 * DAY + 5 * HOUR), (WITH_RTC, 400 * DAY)] {
        let mut world = sleeping(board, THRICE_DAILY, &[(1..3, NoSignal), (2..9, RtcOff(error))]);
        world.run(3);
        assert!(!world.misdated().is_empty());
        world.run(5);
        world.assert_all_on_the_hub_once();
    }
}

#[test]
fn a_unit_without_a_clock_gets_through_after_the_certificate_was_renewed() {
    let mut world = awake(BARE, &[]);
    world.run(1);
    world.switch_off();
    world.now += 50 * DAY;
    world.run(52);
    assert!(world.misdated().is_empty() && world.replica().photo_count().unwrap() as usize == world.taken.len());
}

#[test]
fn the_link_is_held_for_ntp_only_while_the_time_is_unknown() {
    let mut world = awake(Board { ntp_after: Some(62), ..BARE }, &[(0..2, Portal)]);
    world.run(2);
    assert!(world.misdated().is_empty() && !world.taken.is_empty());
    assert_eq!(world.seconds_waited_for_ntp, 62);

    let mut blocked = awake(BARE, &[(0..1, Portal)]);
    blocked.run(1);
    assert_eq!(blocked.seconds_waited_for_ntp, 90 * blocked.calls.len() as i64);
}

/// The share of these days that the unit spent halted.
fn share_asleep(world: &Simulation, days: Range<i64>) -> f64 {
    let [start, end] = [days.start, days.end].map(|day| crate::orchard::SPRING + day * DAY);
    let overlap = |&(began, length): &(i64, i64)| ((began + length).min(end) - began.max(start)).max(0);
    world.halts.iter().map(overlap).sum::<i64>() as f64 / (end - start) as f64
}

#[test]
fn a_sleeping_unit_keeps_its_schedule_and_calls_no_more_than_one_awake() {
    let mut world = sleeping(WITH_RTC, "", &[(2..4, NoSignal)]);
    world.run(5);
    assert_eq!([world.photos_in(1..2), world.photos_in(3..4)], [12, 12]);
    assert!(world.calls_in(1..2) <= 7, "every four hours, and after the last photo");
    assert!(world.calls_in(3..4) <= 12, "the back-off outlasts a sleep");
    assert!(share_asleep(&world, 1..2) > 0.9);
    world.assert_all_on_the_hub_once();

    let calls = world.calls.len();
    world.now += 7 * 60;
    world.switch_off();
    world.run(6);
    assert!(world.calls[calls].0 - crate::orchard::SPRING - 5 * DAY < 8 * 60, "started by hand, it calls at once");
}

#[test]
fn a_low_battery_lengthens_the_sleep_and_a_failing_photo_does_not_prevent_it() {
    let calendar =
        [(2..3, FailingPhoto), (3..5, Volts(12.1)), (5..7, Volts(11.7)), (7..8, Volts(11.4)), (8..9, Volts(11.6))];
    let mut world = sleeping(WITH_RTC, "", &calendar);
    world.run(11);
    let [normal, failing, low, lower] = [1..2, 2..3, 4..5, 6..7].map(|days| share_asleep(&world, days));
    assert!(failing > 0.9 && normal < low && low < lower, "{normal} {failing} {low} {lower}");
    assert_eq!([world.calls_in(4..5), world.calls_in(6..7)], [1, 1]);
    assert!((2..=3).contains(&world.photos_in(6..7)));
    assert_eq!(world.photos_in(8..9), 0, "the margin for leaving a level outlasts a sleep");
    world.assert_all_on_the_hub_once();
}

/// COMBINATIONS=500 is the long run.
#[test]
fn seeded_combinations_of_trouble_lose_nothing() {
    let plain = [NoSignal, Portal, LostAnswers, PowerCuts, SpentBudget, FailingPhoto, Volts(11.9), Volts(11.4), Heat];
    let count = std::env::var("COMBINATIONS").map_or(8, |count| count.parse().unwrap());
    for seed in 0..count {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        let board = Board {
            has_rtc: rng.random(),
            modem_gives_time: rng.random(),
            ntp_after: rng.random_bool(0.3).then_some(40),
        };
        let error = *[400 * DAY, 3 * DAY, 2 * HOUR, -2 * HOUR, -40 * DAY].choose(&mut rng).unwrap();
        let wrong_clock = *[HubClockOff(error), ModemClockOff(error)].choose(&mut rng).unwrap();
        let troubles: Vec<Trouble> = plain.sample(&mut rng, 3).copied().chain([wrong_clock]).collect();
        let mut some_days = |trouble| {
            let first = rng.random_range(1..3);
            (first..first + rng.random_range(1..3), trouble)
        };
        let calendar: Vec<_> = troubles.into_iter().map(&mut some_days).collect();
        let sleeps = board.has_rtc && rng.random();
        let mut world = if sleeps { sleeping(board, THRICE_DAILY, &calendar) } else { awake(board, &calendar) };
        world.run(7);
        world.assert_all_on_the_hub_once();
        assert_eq!(world.photos_in(6..7), 3, "{board:?} {calendar:?}");
    }
}

#[test]
fn a_damaged_database_comes_back_from_backup_hub_and_originals() {
    let damage = |world: &mut Simulation| {
        world.switch_off();
        let mut bytes = std::fs::read(world.folder.database()).unwrap();
        bytes[4096..40_000].fill(0x55);
        std::fs::write(world.folder.database(), &bytes).unwrap();
    };
    let mut world = awake(BARE, &[(6..7, NoSignal)]);
    world.run(6);
    damage(&mut world);
    vision::files_under(&world.folder.originals()).take(1).for_each(|file| std::fs::remove_file(file).unwrap());
    world.run(7);
    assert_eq!(world.store().photo_count().unwrap() as usize, world.taken.len(), "from the backup and the originals");
    world.run(8);
    world.assert_all_on_the_hub_once();

    // With neither backups nor originals, only the hub has it.
    damage(&mut world);
    for file in vision::files_under(&world.folder.backups()).chain(vision::files_under(&world.folder.originals())) {
        std::fs::remove_file(file).unwrap();
    }
    world.run(10);
    world.assert_all_on_the_hub_once();
    let is_kept =
        |file: &std::path::PathBuf| file.to_string_lossy().contains("damaged-") && file.ends_with("orchard.db");
    assert_eq!(vision::files_under(world.folder.path()).filter(is_kept).count(), 2);
}

#[test]
fn a_unit_halts_only_once_its_alarm_has_woken_it() {
    for (late_by, halts) in [(600, false), (5, true)] {
        let mut world = awake(WITH_RTC, &[(0..1, Volts(11.0))]);
        world.store().set(WAKE_TRIAL, &(world.now - late_by)).unwrap();
        world.run(1);
        assert_eq!((!world.halts.is_empty(), world.taken.len()), (halts, 0));
    }
}

#[test]
fn sound_settings_from_the_hub_apply_and_survive_a_restart() {
    let mut world = awake(BARE, &[(2..3, PowerCuts)]);
    world.order_settings("schedule.at = ['12:00']");
    world.order_settings("schedule.every = '0s'");
    world.run(4);
    assert_eq!([world.photos_in(1..2), world.photos_in(3..4)], [1, 1]);
}

#[test]
fn originals_go_oldest_first_and_waiting_photos_never() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = Folder::claim(scratch.path()).unwrap().0;
    for file in ["originals/1.jpg", "originals/2.jpg", "originals/3.jpg", "inbox/0.jpg", "pictures/p.jpg"] {
        std::fs::write(scratch.path().join(file), [0; 100]).unwrap();
    }
    let left = || vision::files_under(scratch.path()).map(|file| file_name(&file)).collect::<Vec<_>>();
    assert!(folder.make_room(200, 0).unwrap());
    assert_eq!(left(), ["0.jpg", "2.jpg", "3.jpg", "p.jpg"]);
    assert!(!folder.make_room(200, 1000).unwrap());
    assert_eq!(left(), ["0.jpg"]);
}
