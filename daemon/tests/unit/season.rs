//! The real unit, database and hub in a simulated world, whose clock jumps to the next event.

use crate::orchard::{self, Loopback, SPRING};
use crate::replication::contents;
use anyhow::{Result, bail, ensure};
use measure::{FruitId, Uptime};
use protocol::{Ack, Request};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use store::{Checkup, Stamp, Store, Time};
use unit::config::{Analysis, Camera, Config, Hub};
use unit::daemon::{Analysed, Recovery, ShotName, SystemTime, Unit, WAKE_TRIAL, World};
use unit::folder::{Folder, file_name};
use unit::link::{Https, Link};

const DAY: i64 = 86_400;

struct Simulation {
    hub: Loopback,
    token: String,
    folder: Folder,
    /// The true time.
    now: i64,
    booted_at: i64,
    /// Whether the calendar of faults applies.
    eventful: bool,
    has_rtc: bool,
    volts: f32,
    requests: Rc<Cell<u32>>,
    /// Each photo's name and true time.
    taken: BTreeMap<String, i64>,
    camera_recoveries: Vec<Recovery>,
    modem_recoveries: Vec<Recovery>,
    halts: Vec<i64>,
    _scratch: tempfile::TempDir,
}

impl Simulation {
    fn new(eventful: bool, settings: &str) -> (Self, Config) {
        let scratch = tempfile::tempdir().unwrap();
        let (hub, folder) =
            (Loopback::start(&scratch.path().join("hub")), Folder::claim(&scratch.path().join("unit")).unwrap().0);
        let token = hub.hub().add_unit("farm", "block", "unit").unwrap().1;
        let config =
            Config::parse(&format!("{settings}\n[hub]\nurl = '{}'\ntoken = '{token}'", hub.url), Path::new(""))
                .unwrap();
        let (now, requests, taken) = (SPRING + 8 * 3600, Rc::default(), BTreeMap::new());
        let (camera_recoveries, modem_recoveries, halts) = Default::default();
        (
            Self {
                hub,
                token,
                folder,
                now,
                booted_at: now - 20,
                eventful,
                has_rtc: false,
                volts: 12.8,
                requests,
                taken,
                camera_recoveries,
                modem_recoveries,
                halts,
                _scratch: scratch,
            },
            config,
        )
    }

    fn during(&self, days: std::ops::Range<i64>) -> bool {
        self.eventful && days.contains(&((self.now - SPRING) / DAY))
    }

    fn boot_unit(&mut self, config: &Config) -> Unit {
        self.booted_at = self.now;
        self.now += 20;
        Unit::start(config, &self.folder.clone(), self).unwrap()
    }

    /// Returns the number of steps taken.
    fn run(&mut self, unit: &mut Unit, until_day: i64) -> usize {
        let mut steps = 0;
        while self.now < SPRING + until_day * DAY {
            self.now = (self.now + unit.step(self).unwrap().max(1)).min(SPRING + until_day * DAY);
            steps += 1;
        }
        steps
    }

    fn photos_in(&self, days: std::ops::Range<i64>) -> usize {
        self.taken.values().filter(|time| days.contains(&((**time - SPRING) / DAY))).count()
    }

    fn assert_all_on_the_hub_once(&self, unit: &Unit) {
        let on_hub = contents(&self.hub.hub().whole_replica(hub::UnitId(1)).unwrap());
        assert!(on_hub == contents(unit.store()), "the hub differs from the unit");
        assert_eq!(on_hub.len(), self.taken.len());
        for photo in on_hub {
            assert!(
                photo.time.dated && (photo.time.unix - self.taken[&photo.name]).abs() < 120,
                "{} has the wrong time",
                photo.name
            );
            assert!(
                photo.tracked().count() == photo.sightings.len()
                    && photo.tracked().all(|(fruit, _)| fruit <= FruitId(12))
            );
        }
    }
}

struct PoorLink {
    real: Https,
    now: i64,
    portal: bool,
    loses_answers: bool,
    requests: Rc<Cell<u32>>,
}

impl Link for PoorLink {
    fn send(&mut self, method: reqwest::Method, path: &str, body: Vec<u8>) -> Result<Vec<u8>, unit::link::Error> {
        if self.portal {
            return Ok(b"<html>Top up your SIM</html>".to_vec());
        }
        let answer = self.real.send(method, path, body)?;
        self.requests.set(self.requests.get() + 1);
        if self.loses_answers && !self.requests.get().is_multiple_of(3) {
            return Err(unit::link::Error::Broken("the answer was lost".into()));
        }
        if path == "sync" {
            Ok(protocol::pack(&Ack { unix_time: self.now, ..protocol::unpack(&answer).unwrap() }))
        } else {
            Ok(answer)
        }
    }
}

impl World for Simulation {
    fn boot(&self) -> String {
        self.booted_at.to_string()
    }

    fn uptime(&self) -> i64 {
        self.now - self.booted_at
    }

    fn system_time(&self) -> SystemTime {
        let jump = if self.during(30..33) {
            400 * DAY
        } else if self.during(36..39) {
            -9 * DAY
        } else {
            0
        };
        SystemTime {
            unix: if self.has_rtc { self.now } else { self.uptime() } + jump,
            synchronised: false,
            has_rtc: self.has_rtc,
        }
    }

    fn battery_volts(&mut self) -> Result<Option<f32>> {
        let dark_week = [12.1, 11.9, 11.7, 11.7, 11.4, 11.7, 12.1];
        Ok(Some(if self.during(20..27) { dark_week[((self.now - SPRING) / DAY - 20) as usize] } else { self.volts }))
    }

    fn celsius(&self) -> Option<f32> {
        Some(if self.during(110..112) { 82.0 } else { 45.0 })
    }

    fn free_bytes(&self, _: &Folder) -> Result<u64> {
        Ok(if self.during(120..123) { 0 } else { 1 << 33 })
    }

    fn shoot(&mut self, _: &Camera, recovery: Recovery, jpeg: &Path, _: &Path) -> Result<Vec<String>> {
        if self.during(130..133) {
            self.camera_recoveries.push(recovery);
            if recovery != Recovery::PowerCycle {
                self.now += 90;
                bail!("PTP Device Busy");
            }
        }
        std::fs::write(jpeg, self.now.to_string())?;
        self.taken.insert(file_name(jpeg), self.now);
        Ok(Vec::new())
    }

    fn rest_camera(&mut self) -> Result<()> {
        Ok(())
    }

    fn analyse(&mut self, folder: &Folder, _: &Analysis, file: &Path, time: Time) -> Result<Analysed> {
        assert!(!self.during(21..26) && !self.during(110..112), "analysis must wait for power and cool air");
        let (store, name, true_time) =
            (Store::open(&folder.database())?, file_name(file), std::fs::read_to_string(file)?.parse()?);
        let (mut photo, shot) = (orchard::photo(&name, time, true_time, 12), ShotName::parse(&name).unwrap());
        store.add_photo(&mut photo)?;
        // The camera's own clock was never set, but it runs.
        store.add_stamp(
            photo.digest,
            &Stamp {
                boot: shot.boot,
                uptime: Uptime::from_seconds(shot.uptime),
                camera_time: Some(true_time - 5000 * DAY),
            },
        )?;
        Ok(Analysed::Stored)
    }

    fn check_up(&mut self, _: &Config, _: &Store) -> Checkup {
        Checkup::default()
    }

    fn connect(&mut self, recovery: Recovery) -> Result<(Option<u8>, Option<i64>)> {
        self.modem_recoveries.push(recovery);
        ensure!(!self.during(60..90), "no signal");
        Ok((Some(60), None))
    }

    fn link(&mut self, _: &Hub, _: i64) -> Result<Box<dyn Link>> {
        let (portal, loses_answers) = (self.during(140..144), self.during(150..160));
        Ok(Box::new(PoorLink {
            real: self.hub.link(&self.token),
            now: self.now,
            portal,
            loses_answers,
            requests: self.requests.clone(),
        }))
    }

    fn disconnect(&mut self) -> Result<()> {
        Ok(())
    }

    fn halt_for(&mut self, seconds: i64) -> Result<()> {
        self.halts.push(seconds);
        Ok(())
    }

    fn progress(&mut self) -> bool {
        true
    }
}

/// What this process has allocated and not freed would show here, beside other tests' noise.
fn resident_mb() -> f32 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB")?.parse::<f32>().ok())
        .unwrap()
        / 1000.0
}

const THRICE_DAILY: &str = "[schedule]\nevery = '4h'\nfrom = '09:00'\nuntil = '17:00'";

#[test]
fn two_hundred_days_of_trouble_lose_nothing() {
    let (mut world, config) = Simulation::new(true, THRICE_DAILY);
    let mut unit = world.boot_unit(&config);
    world.run(&mut unit, 10);
    assert!(world.run(&mut unit, 11) < 25, "an ordinary day must not poll");
    // Two power cuts while offline, on a board with no clock.
    for day in [70, 80] {
        world.run(&mut unit, day);
        drop(unit);
        unit = world.boot_unit(&config);
    }
    world.run(&mut unit, 100);
    let midway = resident_mb();
    world.run(&mut unit, 200);
    println!("resident on day 100: {midway:.1} MB; on day 200: {:.1} MB", resident_mb());
    assert!(resident_mb() < midway + 10.0);

    world.assert_all_on_the_hub_once(&unit);
    assert_eq!(
        [world.photos_in(23..24), world.photos_in(24..25), world.photos_in(27..28)],
        [2, 0, 3],
        "the dark week, with no burst after"
    );
    assert_eq!([world.photos_in(30..39), world.photos_in(120..123), world.photos_in(130..133)], [27, 0, 9]);
    assert_eq!(world.camera_recoveries[..4], [Recovery::None, Recovery::None, Recovery::Reset, Recovery::PowerCycle]);
    assert!([Recovery::Reset, Recovery::PowerCycle].iter().all(|step| world.modem_recoveries.contains(step)));
    assert!(world.halts.is_empty(), "no wake source was verified");
    let faults = format!("{:?}", unit.store().health().unwrap().unwrap().faults);
    assert!(["no signal", "disk is full", "captive portal"].iter().all(|fault| faults.contains(fault)), "{faults}");
}

#[test]
fn a_damaged_database_comes_back_from_backup_hub_and_originals() {
    let (mut world, config) = Simulation::new(false, THRICE_DAILY);
    let mut unit = world.boot_unit(&config);
    world.run(&mut unit, 6);
    drop(unit);
    let damage = |world: &Simulation| {
        let mut bytes = std::fs::read(world.folder.database()).unwrap();
        bytes[4096..40_000].fill(0x55);
        std::fs::write(world.folder.database(), &bytes).unwrap();
    };
    damage(&world);
    unit = world.boot_unit(&config);
    assert!(unit.store().photo_count().unwrap() > 0, "the backup is in place");
    world.run(&mut unit, 8);
    world.assert_all_on_the_hub_once(&unit);

    // With neither backups nor originals, only the hub has it.
    drop(unit);
    damage(&world);
    vision::files_under(&world.folder.backups())
        .chain(vision::files_under(&world.folder.originals()))
        .for_each(|file| std::fs::remove_file(file).unwrap());
    unit = world.boot_unit(&config);
    world.run(&mut unit, 10);
    world.assert_all_on_the_hub_once(&unit);
    assert_eq!(
        vision::files_under(world.folder.path())
            .filter(|file| file.to_string_lossy().contains("damaged-") && file.ends_with("orchard.db"))
            .count(),
        2
    );
}

#[test]
fn a_unit_halts_only_once_its_alarm_has_woken_it() {
    for (late_by, halts) in [(600, false), (5, true)] {
        let (mut world, config) = Simulation::new(false, THRICE_DAILY);
        (world.has_rtc, world.volts) = (true, 11.0);
        Store::open(&world.folder.database()).unwrap().set(WAKE_TRIAL, &(world.now - late_by)).unwrap();
        let mut unit = world.boot_unit(&config);
        world.run(&mut unit, 1);
        assert_eq!((!world.halts.is_empty(), world.taken.len()), (halts, 0));
    }
}

#[test]
fn sound_settings_from_the_hub_apply_and_survive_a_restart() {
    let (mut world, config) = Simulation::new(false, THRICE_DAILY);
    for text in ["schedule.at = ['12:00']", "schedule.every = '0s'"] {
        world.hub.hub().order(hub::UnitId(1), &Request::Settings(text.into())).unwrap();
    }
    for day in [2, 4] {
        let mut unit = world.boot_unit(&config);
        world.run(&mut unit, day);
        assert_eq!(world.photos_in(day - 1..day), 1);
    }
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
