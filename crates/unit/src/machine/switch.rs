use anyhow::{Context, Result};
use gpiocdev::{Request, line::Value};
use std::time::Duration;

const CHIP: &str = "/dev/gpiochip0";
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

impl Switch {
    pub fn new(line: Option<u32>) -> Self {
        Self { line, request: None, is_on: false }
    }

    /// Returns whether that changed anything.
    fn set(&mut self, on: bool) -> Result<bool> {
        let Some(line) = self.line.filter(|_| self.request.is_none() || on != self.is_on) else { return Ok(false) };
        let value = if on { Value::Active } else { Value::Inactive };
        let outcome = match &self.request {
            Some(request) => request.set_value(line, value),
            None => Request::builder()
                .on_chip(CHIP)
                .with_consumer("orchardcam")
                .with_line(line)
                .as_output(value)
                .request()
                .map(|request| self.request = Some(request)),
        };
        outcome.with_context(|| format!("cannot switch GPIO {line} of {CHIP}"))?;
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
        self.set(false).map(drop)
    }

    pub fn cycle(&mut self) -> Result<()> {
        if self.set(false)? {
            std::thread::sleep(OFF_TIME);
        }
        self.on()
    }
}
