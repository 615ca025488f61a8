//! Why a photo is left out of the curves.

use super::sighting::Observation;
use super::tuning::{Days, flaw};
use crate::stats::median;
use jiff::Timestamp;
use measure::{Px, Quality};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Flaw {
    Dark,
    Fogged,
    Blurred,
    Blocked,
    /// It shows plenty of fruit, but not the season's.
    Unrecognised,
    /// It shows no growing crop: a tree between seasons, or a test on a bench.
    Fruitless,
    /// It is a reduced or edited copy of a photo that came later.
    Copy,
}

impl Flaw {
    pub const ALL: [Self; 7] =
        [Self::Dark, Self::Fogged, Self::Blurred, Self::Blocked, Self::Unrecognised, Self::Fruitless, Self::Copy];

    pub fn name(self) -> &'static str {
        match self {
            Self::Dark => "dark",
            Self::Fogged => "fogged",
            Self::Blurred => "blurred",
            Self::Blocked => "blocked",
            Self::Unrecognised => "unrecognised",
            Self::Fruitless => "fruitless",
            Self::Copy => "copy",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|flaw| flaw.name() == name)
    }

    /// Whether somebody should look at the camera if this goes on.
    pub fn blames_lens(self) -> bool {
        !matches!(self, Self::Fruitless | Self::Copy)
    }

    /// What no photo of any orchard should look like.
    pub fn evident(quality: Quality) -> Option<Self> {
        if quality.brightness < flaw::DARK {
            Some(Self::Dark)
        } else if quality.brightness > flaw::FOG_BRIGHTNESS && quality.contrast < flaw::FOG_CONTRAST {
            Some(Self::Fogged)
        } else if quality.blank > flaw::BLOCKED {
            Some(Self::Blocked)
        } else if quality.sharpness < flaw::BLURRED {
            Some(Self::Blurred)
        } else {
            None
        }
    }

    fn against(quality: Quality, usual: Quality) -> Option<Self> {
        let is_bright = quality.brightness > flaw::FOG_BRIGHTNESS.max(flaw::FOG_BRIGHTNESS_SHARE * usual.brightness);
        if quality.brightness < flaw::DARK_SHARE * usual.brightness {
            Some(Self::Dark)
        } else if is_bright && quality.contrast < flaw::FOG_CONTRAST_SHARE * usual.contrast {
            Some(Self::Fogged)
        } else if quality.sharpness < flaw::BLURRED_SHARE * usual.sharpness {
            Some(Self::Blurred)
        } else if quality.blank > usual.blank + flaw::BLOCKED_MORE {
            Some(Self::Blocked)
        } else {
            None
        }
    }
}

/// How the good photos of one view have looked lately.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Yardstick {
    qualities: VecDeque<Quality>,
    last_good: Timestamp,
    long_side: Px,
}

impl Yardstick {
    /// Sharpness changes with the picture's size, so photos of another size are no measure of this one.
    fn has_size_of(&self, photo: &Observation) -> bool {
        Px(photo.frame.long_side()) == self.long_side
    }

    pub fn judge(&self, photo: &Observation) -> Option<Flaw> {
        let is_recent = Days::between(self.last_good, photo.taken) < flaw::PATIENCE;
        self.departure(photo).filter(|_| is_recent && self.has_size_of(photo))
    }

    fn departure(&self, photo: &Observation) -> Option<Flaw> {
        if self.qualities.len() < flaw::LEAST_USUAL_PHOTOS {
            return None;
        }
        let usual = |part: fn(&Quality) -> f32| median(self.qualities.iter().map(part));
        let usual = Quality {
            brightness: usual(|quality| quality.brightness)?,
            contrast: usual(|quality| quality.contrast)?,
            sharpness: usual(|quality| quality.sharpness)?,
            blank: usual(|quality| quality.blank)?,
        };
        Flaw::against(photo.quality, usual)
    }

    pub fn learn(&mut self, good: &Observation) {
        // A gap in the photos is no reason to forget how they look; a new look after it is.
        if !self.has_size_of(good) || self.departure(good).is_some() {
            self.qualities.clear();
        }
        self.qualities.push_front(good.quality);
        self.qualities.truncate(flaw::USUAL_PHOTOS);
        self.last_good = good.taken;
        self.long_side = Px(good.frame.long_side());
    }
}
