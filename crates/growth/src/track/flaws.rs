use measure::Quality;
use serde::{Deserialize, Serialize};

/// Why a photo is left out of the curves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Flaw {
    Dark,
    Fogged,
    Blurred,
    Blocked,
    /// Its fruit matches nothing in the season's view.
    Unrecognised,
}

impl Flaw {
    pub const ALL: [Self; 5] = [Self::Dark, Self::Fogged, Self::Blurred, Self::Blocked, Self::Unrecognised];

    pub fn name(self) -> &'static str {
        ["dark", "fogged", "blurred", "blocked", "unrecognised"][self as usize]
    }

    /// What no photo of any orchard should look like.
    pub fn evident(quality: Quality) -> Option<Self> {
        Self::against(quality, Quality { brightness: 0.0, contrast: 0.0, sharpness: 0.0, blank: 1.0 })
    }

    fn against(quality: Quality, usual: Quality) -> Option<Self> {
        let washed_out = quality.contrast < 0.55 * usual.contrast && quality.brightness > 0.9 * usual.brightness;
        if quality.brightness < 15.0 || quality.brightness < 0.3 * usual.brightness {
            Some(Self::Dark)
        } else if quality.brightness > 90.0 && (quality.contrast < 35.0 || washed_out) {
            Some(Self::Fogged)
        } else if quality.blank > 0.95 {
            Some(Self::Blocked)
        } else if quality.sharpness < 0.1 || quality.sharpness < 0.5 * usual.sharpness {
            Some(Self::Blurred)
        } else if quality.blank > usual.blank + 0.3 {
            Some(Self::Blocked)
        } else {
            None
        }
    }
}

/// How this camera's good photos have looked lately, and when the last was taken.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Usual(Option<(Quality, f64)>);

/// After this long without a good photo, the camera's new look is accepted: a changed lens or
/// setting must not end the season's measurements.
const PATIENCE_DAYS: f64 = 21.0;

impl Usual {
    pub fn judge(&mut self, quality: Quality, day: f64) -> Option<Flaw> {
        let usual = self.0.filter(|(_, last_good)| day - last_good < PATIENCE_DAYS).map(|(usual, _)| usual);
        let flaw = usual.map_or_else(|| Flaw::evident(quality), |usual| Flaw::against(quality, usual));
        if flaw.is_none() {
            let (usual, blend) = (usual.unwrap_or(quality), |old: f32, new: f32| old + 0.15 * (new - old));
            let blended = Quality {
                brightness: blend(usual.brightness, quality.brightness),
                contrast: blend(usual.contrast, quality.contrast),
                sharpness: blend(usual.sharpness, quality.sharpness),
                blank: blend(usual.blank, quality.blank),
            };
            self.0 = Some((blended, day));
        }
        flaw
    }
}
