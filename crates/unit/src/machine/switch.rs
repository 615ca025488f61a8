use anyhow::{Context, Result};
use gpiocdev::{Chip, Request, line::Value};
use std::path::PathBuf;
use std::time::Duration;

/// The chip behind a Pi's header: up to the Pi 3, on the Pi 4 and on the Pi 5. Its number depends on the kernel.
const HEADER_LABELS: [&str; 3] = ["pinctrl-bcm2835", "pinctrl-bcm2711", "pinctrl-rp1"];
/// On a board that is no Pi.
const FIRST_CHIP: &str = "/dev/gpiochip0";
/// Long enough for a device's capacitors to drain, and for it to come up on USB.
const OFF_TIME: Duration = Duration::from_secs(5);
const START_TIME: Duration = Duration::from_secs(8);

/// A GPIO line that powers a device while it is high. With no line, it does nothing.
pub(super) struct Switch {
    line: Option<u32>,
    /// Held, since a released line may float.
    request: Option<Request>,
    is_on: bool,
}

fn labelled_chips() -> impl Iterator<Item = (PathBuf, String)> {
    let with_label = |path: PathBuf| Some((path.clone(), Chip::from_path(path).ok()?.info().ok()?.label));
    gpiocdev::chip::chips().unwrap_or_default().into_iter().filter_map(with_label)
}

fn header_chip(mut chips: impl Iterator<Item = (PathBuf, String)>) -> PathBuf {
    chips.find(|(_, label)| HEADER_LABELS.contains(&label.as_str())).map_or(FIRST_CHIP.into(), |(path, _)| path)
}

impl Switch {
    pub fn new(line: Option<u32>) -> Self {
        Self { line, request: None, is_on: false }
    }

    /// Returns whether that changed anything.
    fn set(&mut self, on: bool) -> Result<bool> {
        let Some(line) = self.line.filter(|_| self.request.is_none() || on != self.is_on) else { return Ok(false) };
        let value = if on { Value::Active } else { Value::Inactive };
        if let Some(request) = &self.request {
            request.set_value(line, value).with_context(|| format!("cannot switch GPIO {line}"))?;
        } else {
            let chip = header_chip(labelled_chips());
            let request = Request::builder()
                .on_chip(&chip)
                .with_consumer("orchardcam")
                .with_line(line)
                .as_output(value)
                .request();
            self.request = Some(request.with_context(|| format!("cannot switch GPIO {line} of {}", chip.display()))?);
        }
        self.is_on = on;
        Ok(true)
    }

    pub fn on(&mut self) -> Result<()> {
        if self.set(true)? {
            std::thread::sleep(START_TIME);
        }
        Ok(())
    }

    pub fn off(&mut self) -> Result<()> {
        self.set(false)?;
        Ok(())
    }

    pub fn cycle(&mut self) -> Result<()> {
        if self.set(false)? {
            std::thread::sleep(OFF_TIME);
        }
        self.on()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_header_is_found_by_its_label_whatever_its_number() {
        let found = |labels: &[&str]| {
            header_chip(labels.iter().zip(0..).map(|(&label, n)| (format!("/dev/gpiochip{n}").into(), label.into())))
        };
        assert!(found(&["raspberrypi-exp-gpio", "pinctrl-bcm2711"]).ends_with("gpiochip1"));
        assert!(found(&["gpio-brcmstb@107d508500", "gpio-brcmstb@107d517c00", "pinctrl-rp1"]).ends_with("gpiochip2"));
        assert!(found(&["another board's"]).ends_with("gpiochip0"));
    }
}
