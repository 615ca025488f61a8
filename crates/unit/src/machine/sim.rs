//! Three wrong PINs lock a SIM for good, and not every modem counts them. So the card does.

use crate::folder::write_with_mode;
use anyhow::{Result, ensure};
use measure::Digest;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// Beside the database, so that no restored backup makes the unit forget.
const FILE_NAME: &str = "sim-pin-tries.json";
const TRIES_OF_A_SIM: u32 = 3;
pub(super) const REFUSED: &str = "the SIM has refused a PIN, which is not tried again; mend modem.pin";

#[derive(Serialize, Deserialize)]
struct Try {
    /// The SIM's own number; empty if the modem does not give it.
    sim: String,
    pin: Digest,
    /// False if no clear answer came, as when the power failed.
    refused: bool,
}

/// The tries since a SIM was last seen unlocked.
pub(super) struct PinTries {
    file: PathBuf,
    tries: Vec<Try>,
}

impl PinTries {
    pub fn read(data: &Path) -> Self {
        let file = data.join(FILE_NAME);
        let tries = std::fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok());
        Self { file, tries: tries.unwrap_or_default() }
    }

    /// Records a try before it is made, or refuses it. The SIM's last try is always left for a person.
    pub fn begin(&mut self, sim: &str, pin: &str, tries_left: Option<u32>) -> Result<()> {
        let pin = Digest::of(pin.as_bytes());
        let earlier = || self.tries.iter().filter(|tried| tried.sim == sim || tried.sim.is_empty() || sim.is_empty());
        ensure!(!earlier().any(|tried| tried.refused && tried.pin == pin), REFUSED);
        let by_our_count = TRIES_OF_A_SIM.saturating_sub(earlier().count() as u32);
        ensure!(tries_left.unwrap_or(by_our_count) > 1, "the SIM has had two wrong PINs; turn its PIN off in a phone");
        if tries_left.is_some() {
            self.tries.retain(|tried| tried.refused);
        }
        self.tries.push(Try { sim: sim.to_owned(), pin, refused: false });
        self.save()
    }

    /// For the try that has just been begun.
    pub fn note_refusal(&mut self) -> Result<()> {
        if let Some(last) = self.tries.last_mut() {
            last.refused = true;
        }
        self.save()
    }

    pub fn forget(self) -> Result<()> {
        if !self.tries.is_empty() {
            std::fs::remove_file(self.file)?;
        }
        Ok(())
    }

    fn save(&self) -> Result<()> {
        Ok(write_with_mode(&self.file, &serde_json::to_vec(&self.tries)?, 0o640)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_pin_is_never_tried_again_and_the_last_try_is_never_used() {
        let data = tempfile::tempdir().unwrap();
        let is_tried = |sim, pin, tries_left| {
            let mut tries = PinTries::read(data.path());
            tries.begin(sim, pin, tries_left).and_then(|()| tries.note_refusal()).is_ok()
        };
        assert!(is_tried("89", "1111", None));
        assert!(!is_tried("89", "1111", None) && !is_tried("89", "1111", Some(3)) && !is_tried("", "1111", None));
        assert!(is_tried("89", "2222", None));
        assert!(!is_tried("89", "3333", None));
        assert!(!is_tried("another", "1111", Some(1)) && is_tried("another", "1111", Some(3)));
    }

    #[test]
    fn a_try_without_an_answer_counts_but_does_not_bar_the_pin() {
        let data = tempfile::tempdir().unwrap();
        let begin = || PinTries::read(data.path()).begin("89", "1111", None).is_ok();
        assert_eq!([begin(), begin(), begin()], [true, true, false]);
        PinTries::read(data.path()).forget().unwrap();
        assert!(begin());
    }
}
