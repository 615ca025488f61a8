use super::{Recovery, Unit, World};
use crate::power::Level;
use anyhow::{Result, anyhow, ensure};
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use std::path::Path;

const ATTEMPTS: [Recovery; 4] = [Recovery::None, Recovery::None, Recovery::Reset, Recovery::PowerCycle];
const LOW_BATTERY_INTERVAL: i64 = 5 * 3600;
const STAMP: &str = "%Y%m%dT%H%M%SZ";

/// A photo's file name holds all that is known of its time, so no second file can get out of step with it.
pub struct ShotName {
    pub at: Timestamp,
    pub boot: String,
    pub uptime: i64,
    /// Whether the clock was trusted.
    pub dated: bool,
}

impl ShotName {
    fn file_name(&self) -> String {
        format!(
            "{}_{}_{}{}.jpg",
            self.at.strftime(STAMP),
            self.boot,
            self.uptime,
            if self.dated { "" } else { "_undated" }
        )
    }

    pub fn parse(name: &str) -> Option<Self> {
        let mut parts = name.strip_suffix(".jpg")?.split('_');
        let at = TimeZone::UTC.to_timestamp(DateTime::strptime(STAMP, parts.next()?).ok()?).ok()?;
        Some(Self {
            at,
            boot: parts.next()?.to_owned(),
            uptime: parts.next()?.parse::<u32>().ok()?.into(),
            dated: match parts.collect::<Vec<_>>()[..] {
                [] => true,
                ["undated"] => false,
                _ => return None,
            },
        })
    }
}

impl Unit {
    pub(super) fn plan_shot(&mut self, world: &mut dyn World) {
        let (schedule, now) = (&self.config.schedule, world.uptime());
        self.next_shot = match self.clock.is_trusted() {
            true => schedule
                .next_after(self.now(world), &self.config.zone(), &self.config.place)
                .map(|at| self.clock.uptime_at(at)),
            // Without the time of day, shoot round the clock; the dark ones are marked and cost little.
            false => Some(self.last_shot.map_or(now + schedule.interval().min(300), |_| now + schedule.interval())),
        };
    }

    /// Returns whether there is room for another photo.
    pub(super) fn make_room(&mut self, world: &mut dyn World) -> Result<bool> {
        let (storage, free) = (&self.config.storage, world.free_bytes(&self.folder)?);
        Ok(self.folder.make_room(
            (storage.originals_gb * 1e9) as u64,
            (u64::from(storage.keep_free_mb) * 1_000_000).saturating_sub(free),
        )?)
    }

    /// Returns its warnings. Leaves move, so one quick retry is all that is worth making.
    fn shoot_nir(&self, world: &mut dyn World, colour: &Path) -> Vec<String> {
        let Some(camera) = &self.config.nir_camera else { return Vec::new() };
        let jpeg = crate::folder::nir_path(colour);
        let mut attempt = |recovery| world.shoot(camera, recovery, &jpeg, &self.folder.originals());
        let outcome =
            attempt(Recovery::None).or_else(|error| if jpeg.exists() { Err(error) } else { attempt(Recovery::Reset) });
        outcome.unwrap_or_else(|error| vec![format!("near-infrared camera: {error:#}; going on in colour")])
    }

    pub(super) fn shoot(&mut self, world: &mut dyn World) -> Result<()> {
        let now = world.uptime();
        let too_soon = self.last_shot.is_some_and(|last| now - last < LOW_BATTERY_INTERVAL);
        if self.level == Level::Halt || (self.level == Level::FewPhotos && too_soon) {
            return Ok(());
        }
        self.last_shot = Some(now);
        ensure!(self.make_room(world)?, "the disk is full and nothing more can be deleted, so no photo was taken");
        let mut outcome = Err(anyhow!("stopped before the photo"));
        for recovery in ATTEMPTS {
            if !world.progress() {
                break;
            }
            let jpeg = self.folder.inbox().join(self.clock.name_shot(world.uptime()).file_name());
            outcome = world.shoot(&self.config.camera, recovery, &jpeg, &self.folder.originals());
            // The helper may hang or fail after the photo is safe.
            match &outcome {
                Err(error) if !jpeg.exists() => tracing::warn!("camera: {error:#}"),
                _ => {
                    tracing::info!("took {}", crate::folder::file_name(&jpeg));
                    let warnings = outcome.unwrap_or_else(|error| vec![format!("{error:#}")]);
                    outcome = Ok([warnings, self.shoot_nir(world, &jpeg)].concat());
                    break;
                }
            }
        }
        let rested = world.rest_camera();
        outcome.map_err(|error| error.context("no photo"))?.into_iter().for_each(|warning| self.fault(world, warning));
        rested
    }
}
