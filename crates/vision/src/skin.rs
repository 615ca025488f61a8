//! The colour of a fruit's visible skin, judged against the photo's foliage so that the light counts for little.

use crate::Photo;
use crate::look::Spot;
use crate::stats::{mean, percentile};

/// The photo's own colour is read at this many places each way.
const SAMPLES: u32 = 48;
/// Levels outside this are too dark or too burnt out to have a hue.
const USABLE_LEVELS: std::ops::Range<u8> = 20..250;
/// Added to each level, so that noise in the dark has little hue.
const LEVEL_FLOOR: f32 = 4.0;
/// Skin is red when its redness is this far above the foliage's. Yellow skin is about 0.15 above.
const RED_ABOVE_FOLIAGE: f32 = 0.22;
/// Beside very green foliage yellow would pass for red, so red skin always has this much more red than green.
const LEAST_RED: f32 = 0.08;
/// Skin turns from not red to red over this much redness, so that noise cannot flip a whole cheek.
const RED_RAMP: f32 = 0.1;
/// A less sure spot may be partly leaf.
const SURELY_SKIN: f32 = 0.8;
const LEAST_SPOTS: usize = 10;
/// A ball is brighter than foliage by at least this logarithm, unless it is as bright as NEARLY_WHITE anyway.
const BALL_BRIGHTNESS: f32 = 0.35;
const NEARLY_WHITE: f32 = 200.0;
/// Tennis felt has less blue than foliage by a logarithm in this range, and no more red.
const FELT_YELLOWNESS: std::ops::Range<f32> = 0.25..0.5;
/// What a unit of either logarithm is worth in log odds.
const ODDS_A_UNIT: f32 = 12.0;
/// A thing grows white as its lowest level goes through this range, which is worth WHITE_ODDS.
const WHITE_LEVELS: std::ops::Range<f32> = 205.0..230.0;
const WHITE_ODDS: f32 = 2.5;

/// A colour in logarithms. A change of exposure or a colour cast adds the same to all of a photo's.
#[derive(Clone, Copy)]
struct Tone {
    /// Of green.
    brightness: f32,
    /// Of red over green.
    redness: f32,
    /// Of green over blue.
    yellowness: f32,
}

impl Tone {
    fn of(colour: [u8; 3]) -> Self {
        let [red, green, blue] = colour.map(|level| (f32::from(level) + LEVEL_FLOOR).ln());
        Self { brightness: green, redness: red - green, yellowness: green - blue }
    }

    fn if_usable(colour @ [red, green, _]: [u8; 3]) -> Option<Self> {
        (red.max(green) >= USABLE_LEVELS.start && green < USABLE_LEVELS.end).then(|| Self::of(colour))
    }
}

/// The colour of leaves in one photo's light.
#[derive(Clone, Copy)]
pub(crate) struct Foliage(Tone);

impl Foliage {
    /// Most of a photo of a tree is foliage, so its median stands for that.
    pub fn of(photo: &Photo) -> Self {
        let (width, height) = photo.pixels.dimensions();
        let places = (0..SAMPLES).flat_map(|row| (0..SAMPLES).map(move |column| [column, row]));
        let pixels = places.map(|[column, row]| photo.pixels[(column * width / SAMPLES, row * height / SAMPLES)].0);
        let tones: Vec<Tone> = pixels.filter_map(Tone::if_usable).collect();
        let median = |part: fn(&Tone) -> f32| {
            let mut values: Vec<f32> = tones.iter().map(part).collect();
            percentile(&mut values, 0.5).unwrap_or_default()
        };
        Self(Tone {
            brightness: median(|tone| tone.brightness),
            redness: median(|tone| tone.redness),
            yellowness: median(|tone| tone.yellowness),
        })
    }

    /// What a thing's colour adds to the log odds that it is a ball. The mask head's crop is too small to show the light.
    pub fn ball_evidence(self, colour: [u8; 3]) -> f32 {
        let Self(foliage) = self;
        let tone = Tone::of(colour);
        let bright_enough = (foliage.brightness + BALL_BRIGHTNESS).min(NEARLY_WHITE.ln());
        let dimness = (bright_enough - tone.brightness).max(0.0);
        let yellowness = (tone.yellowness - foliage.yellowness).clamp(FELT_YELLOWNESS.start, FELT_YELLOWNESS.end);
        let is_green = tone.redness < foliage.redness;
        let felt = if is_green { yellowness - FELT_YELLOWNESS.start } else { 0.0 };
        let lowest = f32::from(colour.into_iter().fold(u8::MAX, u8::min));
        let whiteness = ((lowest - WHITE_LEVELS.start) / (WHITE_LEVELS.end - WHITE_LEVELS.start)).clamp(0.0, 1.0);
        ODDS_A_UNIT * (felt - dimness) + WHITE_ODDS * whiteness
    }

    /// The share of the skin that is red. None if too little of it shows in usable light.
    pub fn blush(self, spots: &[Spot]) -> Option<f32> {
        let red_line = (self.0.redness + RED_ABOVE_FOLIAGE).max(LEAST_RED);
        let skin =
            spots.iter().filter(|spot| spot.chance > SURELY_SKIN).filter_map(|spot| Tone::if_usable(spot.colour));
        let shares: Vec<f32> = skin.map(|tone| (0.5 + (tone.redness - red_line) / RED_RAMP).clamp(0.0, 1.0)).collect();
        (shares.len() >= LEAST_SPOTS).then(|| mean(&shares))
    }
}

pub(crate) fn mean_colour(spots: &[Spot]) -> [u8; 3] {
    let weight = spots.iter().map(|spot| spot.chance).sum::<f32>().max(f32::EPSILON);
    let sum = |channel: usize| spots.iter().map(|spot| spot.chance * f32::from(spot.colour[channel])).sum::<f32>();
    std::array::from_fn(|channel| (sum(channel) / weight) as u8)
}

#[cfg(test)]
mod tests {
    use super::*;
    use image::RgbImage;

    const LEAF: [u8; 3] = [84, 90, 70];
    const YELLOW: [u8; 3] = [160, 152, 90];
    const PINK: [u8; 3] = [160, 112, 110];

    /// The blush of a fruit that is three tenths pink, among leaves, with each colour times its gain.
    fn blush(leaf: [u8; 3], gains: [f32; 3]) -> Option<f32> {
        let lit = |colour: [u8; 3]| std::array::from_fn(|channel| (f32::from(colour[channel]) * gains[channel]) as u8);
        let photo = Photo::from(RgbImage::from_pixel(60, 40, image::Rgb(lit(leaf))));
        let spot = |index| Spot { center: [0.0; 2], chance: 1.0, colour: lit(if index < 30 { PINK } else { YELLOW }) };
        Foliage::of(&photo).blush(&(0..100).map(spot).collect::<Vec<_>>())
    }

    #[test]
    fn blush_does_not_follow_the_light() {
        for gains in [[1.0; 3], [0.4; 3], [1.5; 3], [1.35, 1.0, 0.7], [0.85, 1.0, 1.3], [1.1, 0.8, 1.1]] {
            assert_eq!(blush(LEAF, gains), Some(0.3), "{gains:?}");
        }
    }

    #[test]
    fn yellow_is_not_red_beside_very_green_leaves() {
        assert!(blush([50, 100, 40], [1.0; 3]).unwrap() < 0.45);
    }

    #[test]
    fn felt_and_white_speak_for_a_ball_and_dimness_against() {
        let foliage = Foliage(Tone::of(LEAF));
        assert!(foliage.ball_evidence([160, 200, 90]) > 2.0);
        assert!(foliage.ball_evidence([70, 85, 70]) < -2.0);
        assert_eq!(foliage.ball_evidence([235, 235, 240]), WHITE_ODDS);
        assert_eq!(foliage.ball_evidence(YELLOW), 0.0);
    }

    #[test]
    fn black_or_burnt_out_skin_has_no_blush() {
        assert_eq!(blush(LEAF, [0.1; 3]), None);
        assert_eq!(blush(LEAF, [2.5; 3]), None);
    }
}
