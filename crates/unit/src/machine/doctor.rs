//! Checks each part of a unit, and says how to mend what fails.

use super::Machine;
use crate::config::Config;
use crate::daemon::{Recovery, WAKE_VERIFIED, World};
use crate::folder::Folder;
use crate::pipeline::{Pipeline, preview};
use crate::power::Level;
use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use growth::track::Flaw;
use store::{Checkup, Finding, Store};

const LEAST_FRUIT: usize = 15;
/// Fruit smaller than this gives radii too coarse to show a week's growth.
const LEAST_FRUIT_PX: f32 = 45.0;

#[derive(Default)]
pub struct Examination {
    pub checkup: Checkup,
    /// The test shot with its outlines, as a JPEG.
    pub picture: Option<Vec<u8>>,
}

impl Examination {
    fn note(&mut self, subject: &str, outcome: Result<String>) -> bool {
        let ok = outcome.is_ok();
        self.checkup.findings.push(Finding {
            subject: subject.into(),
            ok,
            message: outcome.unwrap_or_else(|error| format!("{error:#}")),
        });
        ok
    }
}

/// Adds the usual cure to one of libgphoto2's messages.
fn with_cure(error: anyhow::Error) -> anyhow::Error {
    let message = format!("{error:#}");
    let cure = match message.to_lowercase() {
        text if text.contains("claim") => "another program holds it; stop gvfs-gphoto2-volume-monitor",
        text if text.contains("no camera") => {
            "check the cable and power, and turn auto power-off off in the camera's menu"
        }
        text if text.contains("missing") => return error,
        _ => "check that it has a card with room, manual focus and no mirror lock-up; then switch it off and on",
    };
    anyhow!("{message}. To mend: {cure}")
}

impl Machine {
    /// `with_link` also tries the modem and the hub, which a check-up that the hub asked for has no need to.
    pub fn examine(&mut self, config: &Config, store: Option<&Store>, with_link: bool) -> Examination {
        let mut found = Examination::default();
        found.checkup.at = jiff::Timestamp::now();
        self.examine_camera(config, &mut found);

        let time = self.system_time();
        let trusted = time.synchronised
            || time.has_rtc
            || store.and_then(|store| store.health().ok()?).is_some_and(|health| health.clock_trusted);
        found.note(
            "Clock",
            if trusted {
                Ok(format!("{:.0}", found.checkup.at))
            } else {
                Err(anyhow!("not set yet; it will be at the first contact with the network or the hub"))
            },
        );

        let disk = self.free_bytes(&Folder::at(config.data())).and_then(|free| {
            ensure!(
                free / 1_000_000 >= config.storage.keep_free_mb.into(),
                "only {} MB free; use a larger card",
                free / 1_000_000
            );
            store
                .map(Store::check)
                .transpose()
                .context("the database is damaged; restart orchardcam, which restores it")?;
            Ok(format!("{:.1} GB free", free as f64 / 1e9))
        });
        found.note("Disk", disk);

        let battery =
            self.battery_volts().and_then(|volts| match (volts, config.power.level(volts, Level::Normal).saving()) {
                (None, _) => Ok("not measured; set power.battery to let the unit save power in dark weeks".into()),
                (Some(volts), None) => Ok(format!("{volts:.2} V")),
                (Some(volts), Some(saving)) => {
                    bail!("{volts:.2} V, so the unit is {saving}; check the panel and the battery")
                }
            });
        found.note("Battery", battery);
        if let Ok(flags) = std::fs::read_to_string("/sys/devices/platform/soc/soc:firmware/get_throttled") {
            let sagged = u32::from_str_radix(flags.trim(), 16).is_ok_and(|flags| flags & 0x1_0001 != 0);
            found.note(
                "Supply",
                if sagged {
                    Err(anyhow!("the Pi's 5 V has sagged; use a stronger converter and a shorter cable"))
                } else {
                    Ok("steady".into())
                },
            );
        }
        let wake = match store.and_then(|store| store.get(WAKE_VERIFIED).ok()?) {
            Some(true) => Ok("has woken this board".into()),
            _ if config.power.sleep_between_photos => {
                Err(anyhow!("not verified, so the unit will not sleep; run doctor --test-wake"))
            }
            _ => Ok("not verified, so the unit idles instead of halting".into()),
        };
        found.note("Wake alarm", wake);

        if with_link {
            if config.modem.is_some() {
                let signal = self.connect(Recovery::None).map(|(signal, _)| {
                    signal.map_or("connected".into(), |percent| format!("connected, signal {percent}%"))
                });
                found.note(
                    "Modem",
                    signal.map_err(|error| anyhow!("{error:#}. To mend: check the SIM, modem.apn and the aerial")),
                );
            }
            found.note("Hub", self.examine_hub(config));
        }
        found
    }

    fn examine_hub(&mut self, config: &Config) -> Result<String> {
        let Some(hub) = &config.hub else { return Ok("none is set, so measurements stay on this unit".into()) };
        let mut link = self.link(hub, self.system_time().unix)?;
        crate::upload::greet(link.as_mut(), None)
            .map_err(|error| anyhow!("{error:#}. To mend: check hub.url, hub.token, the clock and the SIM's credit"))?;
        Ok(format!("{} knows this unit", hub.url))
    }

    fn examine_camera(&mut self, config: &Config, found: &mut Examination) {
        let camera = &config.camera;
        let info = self
            .wake_camera(camera, Recovery::None)
            .and_then(|()| self.ask_camera(camera, ["info".into()]).map_err(with_cure));
        let printed = info.as_deref().unwrap_or_default().to_owned();
        let value = |name: &str| printed.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        if found.note(
            "Camera",
            info.map(|_| {
                format!(
                    "{}, serial number {}",
                    value("model").unwrap_or("unknown"),
                    value("serialnumber").unwrap_or("unknown")
                )
            }),
        ) {
            found.note(
                "Focus mode",
                match value("focusmode") {
                    Some(mode) if !mode.to_lowercase().contains("manual") && mode != "MF" => {
                        Err(anyhow!("{mode}; switch the lens to MF, or a failed autofocus will stop the shutter"))
                    }
                    mode => Ok(mode.unwrap_or("not reported; make sure that the lens is on MF").into()),
                },
            );
            found.note(
                "Camera's card",
                match value("free_kb").and_then(|free| free.parse::<u64>().ok()) {
                    Some(free) if free > 100_000 => Ok(format!("{} MB free", free / 1000)),
                    _ => Err(anyhow!("missing or nearly full; put in an empty card")),
                },
            );
            let shot = self.test_shot(config, found);
            found.note("Test shot", shot);
        }
        if let Some(second) = &config.nir_camera {
            found.note(
                "NIR camera",
                self.ask_camera(second, ["info".into()]).map(|_| "answers".into()).map_err(with_cure),
            );
        }
        self.rest_camera().ok();
    }

    fn test_shot(&mut self, config: &Config, found: &mut Examination) -> Result<String> {
        let folder = tempfile::tempdir()?;
        let jpeg = folder.path().join("test.jpg");
        for warning in self.take_photo(&config.camera, &jpeg, folder.path()).map_err(with_cure)? {
            found.note("Camera setting", Err(anyhow!(warning)));
        }
        let mut photo = vision::Photo::open(&jpeg)?;
        if let Some(second) = &config.nir_camera {
            let taken = self.take_photo(second, &crate::folder::nir_path(&jpeg), folder.path());
            let registered = taken.and_then(|_| vision::Nir::open(&jpeg, &photo)).map(|nir| {
                let turn = photo.nir.insert(nir).from_colour.turn().to_degrees();
                format!("lines up with the colour photo, turned by {turn:.1}°")
            });
            found.note("NIR shot", registered);
        }
        let (quality, (_, fruit)) = (photo.quality(), Pipeline::new(&config.analysis)?.find_fruit(&photo, None)?);
        vision::draw::outlines(&mut photo.pixels, fruit.iter().map(|fruit| &fruit.outline));
        let picture = found.picture.insert(preview(&photo)?);
        found.checkup.picture = Some(base64::prelude::BASE64_STANDARD.encode(picture));

        let size = growth::stats::median(fruit.iter().map(|fruit| 2.0 * fruit.outline.radius())).unwrap_or(0.0);
        let middle = growth::stats::mean(fruit.iter().map(|fruit| fruit.outline.centroid()[0] / photo.frame().width()))
            .unwrap_or(0.5);
        let seen = format!("{} fruit, typically {size:.0} px across; sharpness {:.2}", fruit.len(), quality.sharpness);
        let advice = match Flaw::evident(quality) {
            Some(flaw) => format!("the photo is {}; check the lens, focus and exposure", flaw.name()),
            None if quality.sharpness < 0.2 => "refocus on the fruit".into(),
            None if fruit.len() < LEAST_FRUIT => {
                format!("zoom out, or aim at more fruit: {LEAST_FRUIT} or more give a steady mean")
            }
            None if size < LEAST_FRUIT_PX => "zoom in or move closer".into(),
            None if (middle - 0.5).abs() > 0.2 => {
                format!("turn the camera to the {}", if middle < 0.5 { "left" } else { "right" })
            }
            None => return Ok(seen),
        };
        bail!("{seen}. To mend: {advice}")
    }
}
