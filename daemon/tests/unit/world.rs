//! A simulated world for the real unit, database and hub. Its clock jumps to the next event.

use crate::orchard::{self, Loopback, SPRING};
use crate::replication::contents;
use anyhow::{Result, bail, ensure};
use jiff::{SignedDuration, Timestamp};
use measure::Uptime;
use protocol::{Ack, Request};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;
use store::{Checkup, Health, Stamp, Store, Time};
use unit::config::{Analysis, Camera, Config, Hub};
use unit::daemon::{Analysed, Connection, Examined, Recovery, ShotName, SystemTime, Unit, WAKE_VERIFIED, World};
use unit::folder::{Folder, file_name};
use unit::link::{self, Https, Link};
use unit::upload::Progress;

pub const HOUR: i64 = 3600;
pub const DAY: i64 = 24 * HOUR;
const BOOT_SECONDS: i64 = 20;
/// The hub's certificate is renewed every 60 days, and lasts 90.
const RENEWAL: i64 = 60 * DAY;
const VALIDITY: i64 = 90 * DAY;

/// Clocks are off by seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    NoSignal,
    Portal,
    LostAnswers,
    FullDisk,
    Heat,
    CameraHangs,
    /// The first photo of these days cannot be analysed until they are over.
    FailingPhoto,
    Volts(f32),
    /// One at the start of each day.
    PowerCuts,
    /// From the first day. After the last, the hub raises the budget.
    SpentBudget,
    SystemClockOff(i64),
    HubClockOff(i64),
    ModemClockOff(i64),
    RtcOff(i64),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Board {
    pub has_rtc: bool,
    pub modem_gives_time: bool,
    /// How long the link must be up before NTP answers, if it ever does.
    pub ntp_after: Option<i64>,
}

pub struct Simulation {
    pub hub: Loopback,
    pub folder: Folder,
    pub board: Board,
    /// What is found in the photo of this name, stated time and true time.
    pub camera: fn(&str, Time, i64) -> store::Photo,
    /// By days since spring.
    pub calendar: Vec<(Range<i64>, Trouble)>,
    /// The true time.
    pub now: i64,
    /// Each photo's name and true time.
    pub taken: BTreeMap<String, i64>,
    pub camera_recoveries: Vec<Recovery>,
    /// When the modem was asked to connect, and how.
    pub calls: Vec<(i64, Recovery)>,
    /// When each halt began, and its length.
    pub halts: Vec<(i64, i64)>,
    pub seconds_waited_for_ntp: i64,
    config: Config,
    token: String,
    unit: Option<Unit>,
    booted_at: i64,
    asleep_until: Option<i64>,
    connected_at: Option<i64>,
    synchronised_at: Option<i64>,
    requests: Rc<Cell<u32>>,
    _scratch: tempfile::TempDir,
}

fn timestamp(unix: i64) -> Timestamp {
    Timestamp::from_second(unix).unwrap()
}

pub fn day_of(unix: i64) -> i64 {
    (unix - SPRING).div_euclid(DAY)
}

impl Simulation {
    /// At 08:00 on the first day, switched off.
    pub fn new(board: Board, settings: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let hub = Loopback::start(&scratch.path().join("hub"));
        let token = hub.hub().add_unit("farm", "block", "unit").unwrap().1;
        let text = format!("{settings}\n[modem]\napn = 'a'\n[hub]\nurl = '{}'\ntoken = '{token}'", hub.url);
        Self {
            hub,
            folder: Folder::claim(&scratch.path().join("unit")).unwrap().0,
            board,
            camera: |name, time, true_time| orchard::photo(name, time, true_time, 12),
            calendar: Vec::new(),
            now: SPRING + 8 * HOUR,
            taken: BTreeMap::new(),
            camera_recoveries: Vec::new(),
            calls: Vec::new(),
            halts: Vec::new(),
            seconds_waited_for_ntp: 0,
            config: Config::parse(&text, Path::new("")).unwrap(),
            token,
            unit: None,
            booted_at: 0,
            asleep_until: None,
            connected_at: None,
            synchronised_at: None,
            requests: Rc::default(),
            _scratch: scratch,
        }
    }

    pub fn store(&self) -> Store {
        Store::open(&self.folder.database()).unwrap()
    }

    pub fn verify_alarm(&self) {
        self.store().set(WAKE_VERIFIED, &true).unwrap();
    }

    pub fn order_settings(&self, text: &str) {
        self.hub.hub().order(hub::UnitId(1), &Request::Settings(text.into())).unwrap();
    }

    pub fn health_on_hub(&self) -> Health {
        self.replica().health().unwrap().unwrap()
    }

    pub fn replica(&self) -> Store {
        self.hub.hub().whole_replica(hub::UnitId(1)).unwrap()
    }

    /// The next `run` starts the unit again, as a person would.
    pub fn switch_off(&mut self) {
        self.unit = None;
        self.asleep_until = None;
    }

    fn troubles(&self) -> impl Iterator<Item = Trouble> {
        self.calendar.iter().filter(|(days, _)| days.contains(&day_of(self.now))).map(|&(_, trouble)| trouble)
    }

    fn has(&self, trouble: Trouble) -> bool {
        self.troubles().any(|present| present == trouble)
    }

    /// What a clock shows, given the trouble that is its own.
    fn shown_by(&self, clock: fn(i64) -> Trouble) -> i64 {
        use Trouble::{HubClockOff, ModemClockOff, RtcOff, SystemClockOff};
        let error = |trouble| match trouble {
            SystemClockOff(off) | HubClockOff(off) | ModemClockOff(off) | RtcOff(off) if trouble == clock(off) => off,
            _ => 0,
        };
        self.now + self.troubles().map(error).sum::<i64>()
    }

    /// Returns the number of steps taken.
    pub fn run(&mut self, until_day: i64) -> usize {
        let mut steps = 0;
        while day_of(self.now) < until_day {
            let midnight = SPRING + (day_of(self.now) + 1) * DAY;
            while self.now < midnight {
                let wait = self.step();
                self.now = (self.now + wait).min(midnight.max(self.now));
                steps += 1;
            }
            self.begin_day();
        }
        steps
    }

    /// Returns the seconds until the next.
    fn step(&mut self) -> i64 {
        if let Some(alarm) = self.asleep_until.filter(|&alarm| alarm > self.now) {
            return alarm - self.now;
        }
        let mut unit = self.unit.take().unwrap_or_else(|| self.boot_unit());
        let wait = unit.step(self).unwrap().as_secs().max(1);
        if self.asleep_until.is_some() {
            return 0;
        }
        self.unit = Some(unit);
        wait
    }

    fn boot_unit(&mut self) -> Unit {
        self.asleep_until = None;
        self.synchronised_at = None;
        self.booted_at = self.now;
        self.now += BOOT_SECONDS;
        Unit::start(&self.config.clone(), &self.folder.clone(), self).unwrap()
    }

    fn begin_day(&mut self) {
        if self.has(Trouble::PowerCuts) {
            self.switch_off();
        }
        for (days, _) in self.calendar.iter().filter(|(_, trouble)| *trouble == Trouble::SpentBudget) {
            if days.start == day_of(self.now) {
                let mut progress = Progress::read(&self.store()).unwrap();
                progress.month_bytes = 100_000_000;
                progress.save(&self.store()).unwrap();
            } else if days.end == day_of(self.now) {
                self.order_settings("hub.monthly_mb = 200");
            }
        }
    }

    pub fn photos_in(&self, days: Range<i64>) -> usize {
        self.taken.values().filter(|&&time| days.contains(&day_of(time))).count()
    }

    pub fn calls_in(&self, days: Range<i64>) -> usize {
        self.calls.iter().filter(|&&(time, _)| days.contains(&day_of(time))).count()
    }

    /// The stored photos that have no date, or a wrong one.
    pub fn misdated(&self) -> Vec<String> {
        let is_right =
            |photo: &store::Photo| photo.time.dated && (photo.time.unix - self.taken[&photo.name]).abs() < 120;
        contents(&self.store()).into_iter().filter(|photo| !is_right(photo)).map(|photo| photo.name).collect()
    }

    pub fn assert_all_on_the_hub_once(&self) {
        let story = format!("{:?} {:?}", self.board, self.calendar);
        let on_hub = contents(&self.replica());
        assert!(on_hub == contents(&self.store()), "the hub differs from the unit: {story}");
        assert_eq!(on_hub.len(), self.taken.len(), "{story}");
        assert_eq!(self.misdated(), [""; 0], "{story}");
        for photo in on_hub {
            assert_eq!(photo.tracked().count(), photo.sightings.len(), "{story}");
            assert!(photo.tracked().all(|(fruit, _)| fruit.0 <= 12), "{story}");
        }
        let silence = self.now - self.health_on_hub().at.as_second();
        assert!((0..DAY).contains(&silence), "the unit has not been heard from: {story}");
    }
}

struct PoorLink {
    real: Https,
    hub_time: i64,
    portal: bool,
    loses_answers: bool,
    requests: Rc<Cell<u32>>,
}

impl Link for PoorLink {
    fn send(&mut self, method: reqwest::Method, path: &str, body: Vec<u8>) -> Result<Vec<u8>, link::Error> {
        if self.portal {
            return Ok(b"<html>Top up your SIM</html>".to_vec());
        }
        let answer = self.real.send(method, path, body)?;
        self.requests.set(self.requests.get() + 1);
        if self.loses_answers && !self.requests.get().is_multiple_of(3) {
            return Err(link::Error::Broken("the answer was lost".into()));
        }
        if path != "sync" {
            return Ok(answer);
        }
        Ok(protocol::pack(&Ack { unix_time: self.hub_time, ..protocol::unpack(&answer).unwrap() }))
    }
}

impl World for Simulation {
    fn boot(&self) -> String {
        self.booted_at.to_string()
    }

    fn uptime(&self) -> Uptime {
        Uptime::from_seconds(self.now - self.booted_at)
    }

    fn system_time(&self) -> SystemTime {
        let rtc = self.board.has_rtc.then(|| self.shown_by(Trouble::RtcOff));
        let kept = self.synchronised_at.map(|_| self.now).or(rtc).unwrap_or(self.now - self.booted_at);
        SystemTime {
            now: timestamp(kept + self.shown_by(Trouble::SystemClockOff) - self.now),
            synchronised: self.synchronised_at.is_some_and(|at| self.now - at < HOUR),
            rtc: rtc.map(timestamp),
        }
    }

    fn pause(&mut self, duration: SignedDuration) {
        self.now += duration.as_secs();
        self.seconds_waited_for_ntp += duration.as_secs();
        if self.connected_at.zip(self.board.ntp_after).is_some_and(|(at, delay)| self.now >= at + delay) {
            self.synchronised_at = Some(self.now);
        }
    }

    fn battery_volts(&mut self) -> Result<Option<f32>> {
        let low =
            self.troubles().find_map(|trouble| if let Trouble::Volts(volts) = trouble { Some(volts) } else { None });
        Ok(low.or(Some(12.8)))
    }

    fn celsius(&self) -> Option<f32> {
        Some(if self.has(Trouble::Heat) { 82.0 } else { 45.0 })
    }

    fn free_bytes(&self, _: &Folder) -> Result<u64> {
        Ok(if self.has(Trouble::FullDisk) { 0 } else { 1 << 33 })
    }

    fn shoot(&mut self, _: &Camera, recovery: Recovery, jpeg: &Path, _: &Path) -> Result<Vec<String>> {
        if self.has(Trouble::CameraHangs) {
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
        assert!(
            self.battery_volts()? >= Some(12.0) && !self.has(Trouble::Heat),
            "analysis waits for power and cool air"
        );
        let name = file_name(file);
        let true_time = self.taken[&name];
        for (days, _) in self.calendar.iter().filter(|(_, trouble)| *trouble == Trouble::FailingPhoto) {
            let first = self.taken.values().filter(|&&time| days.contains(&day_of(time))).min();
            ensure!(first != Some(&true_time) || !days.contains(&day_of(self.now)), "out of memory");
        }
        let store = Store::open(&folder.database())?;
        let mut photo = (self.camera)(&name, time, true_time);
        store.add_photo(&mut photo)?;
        let ShotName { boot, uptime, .. } = ShotName::parse(&name).unwrap();
        // The camera's own clock was never set, but it runs.
        store.add_stamp(photo.digest, &Stamp { boot, uptime, camera_time: Some(true_time - 5000 * DAY) })?;
        Ok(Analysed::Stored)
    }

    fn check_up(&mut self, _: &Examined) -> Checkup {
        Checkup::default()
    }

    fn connect(&mut self, recovery: Recovery) -> Result<Connection> {
        self.calls.push((self.now, recovery));
        ensure!(!self.has(Trouble::NoSignal), "no signal");
        self.connected_at = Some(self.now);
        let network_time = self.board.modem_gives_time.then(|| timestamp(self.shown_by(Trouble::ModemClockOff)));
        Ok(Connection { signal_percent: Some(60), network_time })
    }

    fn link(&mut self, _: &Hub, now: Timestamp) -> Result<Box<dyn Link>, link::Error> {
        if self.connected_at.is_none() {
            return Err(link::Error::Unconnected("no route".into()));
        }
        let issued = self.now - (self.now - SPRING + 20 * DAY) % RENEWAL;
        let nearest_valid = now.as_second().clamp(issued, issued + VALIDITY);
        if nearest_valid != now.as_second() {
            return Err(link::Error::CertificateTime { bound: Some(timestamp(nearest_valid)) });
        }
        Ok(Box::new(PoorLink {
            real: self.hub.link(&self.token),
            hub_time: self.shown_by(Trouble::HubClockOff),
            portal: self.has(Trouble::Portal),
            loses_answers: self.has(Trouble::LostAnswers),
            requests: self.requests.clone(),
        }))
    }

    fn disconnect(&mut self) -> Result<()> {
        self.connected_at = None;
        Ok(())
    }

    fn halt_for(&mut self, duration: SignedDuration) -> Result<()> {
        self.halts.push((self.now, duration.as_secs()));
        self.asleep_until = Some(self.now + duration.as_secs());
        Ok(())
    }

    fn progress(&mut self) -> bool {
        true
    }
}
