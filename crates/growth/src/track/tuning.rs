//! Every number that tunes tracking, with its unit and reason.
//!
//! A "log size" is the natural logarithm of a ratio of lengths, so 0.04 is about 4%. A "cost" is a negative
//! log likelihood. A "share" runs from 0 to 1. A plain integer is a count of what its name says.

use jiff::Timestamp;
use measure::{Px, SECONDS_A_DAY};

/// A stretch of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Days(pub f32);

impl Days {
    pub fn between(earlier: Timestamp, later: Timestamp) -> Self {
        let seconds = later.as_second() - earlier.as_second();
        Self((seconds as f64 / SECONDS_A_DAY as f64) as f32)
    }

    pub fn at_most(self, most: Self) -> Self {
        Self(self.0.min(most.0))
    }
}

/// How much of something builds up in a day.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct PerDay(pub f32);

impl PerDay {
    pub fn over(self, time: Days) -> f32 {
        self.0 * time.0
    }
}

/// A distance in the fruit's own radii, which holds for any lens and picture size.
#[derive(Clone, Copy, Debug)]
pub struct Radii(pub f32);

impl Radii {
    pub fn of(self, radius: Px) -> Px {
        radius * self.0
    }
}

/// How far one outline's radius can be trusted.
pub mod outline {
    /// The error of an unhidden fruit's radius, as a share of it.
    pub const CLEAR_ERROR: f32 = 0.025;
    /// What hiding adds to that, times the square of the hidden share.
    pub const HIDDEN_ERROR: f32 = 0.12;
}

/// The cost of linking a sighting to a track.
pub mod link {
    use super::{Days, PerDay, Radii};

    /// No fruit moves farther than this against its neighbours between two photos.
    pub const REACH: Radii = Radii(3.0);
    /// The cost at which a sighting is rather a fruit not seen before.
    pub const NEW_FRUIT_COST: f32 = 6.0;
    /// Errors follow Student's t with these degrees of freedom, so one bad outline breaks no link on its own.
    pub const DEGREES_OF_FREEDOM: f32 = 4.0;
    /// The first pass allows this much scatter, and measures what the second should allow.
    pub const LOOSE_SCATTER: Radii = Radii(0.6);
    /// An outline's centre is no surer than this, even in still air.
    pub const LEAST_SCATTER: Radii = Radii(0.15);
    /// An unseen fruit wanders this far in a day, and farther by the root of the time.
    pub const DAILY_SAG: Radii = Radii(0.05);
    /// Its branch keeps it from wandering further after this long.
    pub const LONGEST_SAG: Days = Days(60.0);
    /// The error of the centre of a fruit that is all but hidden.
    pub const HIDDEN_SCATTER: Radii = Radii(0.25);
    /// Between two unhidden outlines of a fruit: the error in log size, and in elongation.
    pub const SIZE_ERROR: f32 = 0.04;
    pub const ELONGATION_ERROR: f32 = 0.08;
    /// Beside its place, a fruit's size and contour count by these shares: one leaf spoils both at once.
    pub const SIZE_WEIGHT: f32 = 0.8;
    pub const CONTOUR_WEIGHT: f32 = 0.5;
    /// The share of its cost that a seldom seen track is charged. It favours the steadier of two rivals.
    pub const PRESENCE_WEIGHT: f32 = 0.7;
    /// A long hidden fruit keeps this share of presence, so that it can still be found again.
    pub const LEAST_PRESENCE: f32 = 0.03;
    /// The standard error of the photo's growth in log size before it is measured: a start, and more with time.
    pub const GUESSED_GROWTH_ERROR: f32 = 0.05;
    pub const GUESSED_GROWTH_DRIFT: PerDay = PerDay(0.005);
    /// And once it is measured from the first pass's links.
    pub const MEASURED_GROWTH_ERROR: f32 = 0.015;
    /// With fewer links, one wrong link would decide the view or the scatter.
    pub const LINKS_TO_MEASURE: usize = 4;
}

/// How a track's estimate follows its sightings.
pub mod memory {
    use super::PerDay;

    /// Size and contour rest on this many unhidden sightings at most, since each fruit grows and turns its own way.
    pub const MOST_EVIDENCE: f32 = 4.0;
    /// Unseen, that evidence halves in ten days.
    pub const EVIDENCE_FADE: PerDay = PerDay(0.1);
    /// The share of the way that a centre moves to a sighting: little within a day, when it is only wind,
    /// and more with time, when it is sag.
    pub const LEAST_FOLLOW: f32 = 0.3;
    pub const FOLLOW_GAIN: PerDay = PerDay(0.08);
    pub const MOST_FOLLOW: f32 = 0.8;
    /// The latest photo's share in a track's presence, which thus reflects about four photos.
    pub const PRESENCE_STEP: f32 = 0.25;
    /// A new track's presence, as a share of its score: it may well be a false find.
    pub const FIRST_PRESENCE: f32 = 0.5;
    /// A track with fewer sightings may be a false find.
    pub const ESTABLISHED_SIGHTINGS: u32 = 3;
    /// A track is forgotten after this many misses, for each sighting once it is established. So false ones
    /// cannot pile up over a season.
    pub const MISSES_ALLOWED: u32 = 12;
}

/// Fruit on one branch sways and sags together.
pub mod branch {
    use super::{PerDay, Radii};

    /// About the length of a spur: a neighbour this far off counts a third.
    pub const REACH: Radii = Radii(5.0);
    /// Staying put counts as this many neighbours, so that one link moves little.
    pub const STAYING_WEIGHT: f32 = 0.7;
    /// The share of a branch's movement that is lasting sag and not wind, and its upper limit.
    pub const LASTING: PerDay = PerDay(0.06);
    pub const MOST_LASTING: f32 = 0.6;
}

/// The growth that all fruit in a photo share, in log size.
pub mod growth {
    use super::{Days, PerDay};

    /// Fewer links give no growth that a median could defend.
    pub const LEAST_LINKS: usize = 3;
    /// A fruit's change that differs by more than this from the rest counts ever less.
    pub const USUAL_SPREAD: f32 = 0.05;
    /// The rate is a mean over about this long.
    pub const RATE_MEMORY: Days = Days(10.0);
    /// A young fruitlet's rate.
    pub const FASTEST: PerDay = PerDay(0.03);
    /// Less growth than this is within what registration allows a fruit's size.
    pub const MISTAKEN_FOR_ZOOM: f32 = 0.25;
    /// Growth slows, so a rate is carried no further across a gap.
    pub const LONGEST_CARRIED: Days = Days(20.0);
}

/// Registering a photo to the season's view.
pub mod view {
    use super::Radii;
    use std::ops::{Range, RangeInclusive};

    /// With this share of the pattern in line, the camera has not moved and no search is needed.
    pub const STEADY_AGREEMENT: f32 = 0.6;
    /// With less, and plenty of fruit on both sides, the photo shows another view altogether.
    pub const LEAST_AGREEMENT: f32 = 0.2;
    pub const PLENTY_OF_FRUIT: usize = 10;
    /// Only tracks with this share of presence count toward plenty.
    pub const STEADY_PRESENCE: f32 = 0.6;
    /// A track with less than this share of the surest one's presence is no landmark.
    pub const LANDMARK_PRESENCE: f32 = 0.1;
    /// Any two fruit fit any other two.
    pub const LEAST_LANDMARKS: usize = 3;
    /// The search takes only the surest landmarks, since its time grows with both counts.
    pub const SEEN_LANDMARKS: usize = 40;
    pub const KNOWN_LANDMARKS: RangeInclusive<usize> = 60..=200;
    pub const KNOWN_SHARE: f32 = 0.25;
    /// How far a camera that is mounted anew may turn, in radians, and zoom, in log size.
    pub const MOST_TURN: f32 = 0.35;
    pub const MOST_ZOOM: f32 = 0.5;
    /// The search's step in both, chosen so that the pattern's edge moves by about one cell.
    pub const STEP: RangeInclusive<f32> = 0.03..=0.08;
    /// Shifts are counted in cells that hold a fruit's sway, but in no more cells across than this.
    pub const CELL: Radii = Radii(1.5);
    pub const MOST_CELLS: f32 = 60.0;
    /// Only fruit with radii in these ratios can be the same.
    pub const SIZE_RATIOS: Range<f32> = 0.7..1.45;
    /// Only cells with this share of the most votes are looked at closely.
    pub const FULL_CELL: f32 = 0.6;
    /// The best guesses that are refined. The right one is seldom far down.
    pub const GUESSES: usize = 30;
    /// Any pattern fits somewhere by chance, so a wilder move loses these shares of its support for each unit
    /// of log size and each radian: mildly as a guess, and in earnest once refined.
    pub const GUESS_ZOOM_PENALTY: f32 = 0.4;
    pub const GUESS_TURN_PENALTY: f32 = 0.6;
    pub const ZOOM_PENALTY: f32 = 0.6;
    pub const TURN_PENALTY: f32 = 1.0;
    /// To be believed, a move must beat staying put by this factor, and by this many fruit.
    pub const MOVE_FACTOR: f32 = 1.1;
    pub const MOVE_MARGIN: f32 = 0.5;
    /// Each round of refining pairs fruit more strictly, and the result is scored with the last value.
    pub const TOLERANCES: [Radii; 4] = [Radii(1.2), Radii(1.0), Radii(0.8), Radii(0.6)];
    pub const SCORING_TOLERANCE: Radii = Radii(0.7);
    /// Beyond this many tolerances, or under this share, a pair's agreement is as good as none.
    pub const PAIR_REACH: f32 = 2.5;
    pub const LEAST_PAIR_AGREEMENT: f32 = 0.01;
    /// The error between a sighting and its landmark, in log size, with hiding and growth in it.
    pub const SIZE_ERROR: f32 = 0.25;
    /// A round that zooms by more, in log size, has collapsed onto wrong pairs.
    pub const MOST_REFINED_ZOOM: f32 = 0.15;
    /// Turn and scale change only by more than this many standard errors, and this share. Otherwise wind
    /// and sag would add up to false growth under a fixed camera.
    pub const CLEAR_CHANGE: f32 = 3.0;
    pub const LEAST_CHANGE: f32 = 0.006;
}

/// What spoils a photo. Brightness and contrast are grey levels from 0 to 255.
pub mod flaw {
    use super::Days;

    /// Night: only sensor noise is left.
    pub const DARK: f32 = 15.0;
    /// Fog is bright and flat. A dull day is flat too, but darker.
    pub const FOG_BRIGHTNESS: f32 = 90.0;
    pub const FOG_CONTRAST: f32 = 35.0;
    /// Half of what the softest photo in focus measures.
    pub const BLURRED: f32 = 0.1;
    /// No tree leaves this share of a photo without texture.
    pub const BLOCKED: f32 = 0.95;
    /// The same against the camera's usual photo, as shares of it that weather alone does not reach.
    pub const DARK_SHARE: f32 = 0.3;
    pub const FOG_BRIGHTNESS_SHARE: f32 = 0.9;
    pub const FOG_CONTRAST_SHARE: f32 = 0.55;
    pub const BLURRED_SHARE: f32 = 0.5;
    pub const BLOCKED_MORE: f32 = 0.3;
    /// The usual photo is the median of this many good ones, and of the fewest that outvote one odd photo.
    pub const USUAL_PHOTOS: usize = 11;
    pub const LEAST_USUAL_PHOTOS: usize = 3;
    /// After this long without a good photo the camera's new look is accepted: a changed lens or setting
    /// must not end the season's measurements.
    pub const PATIENCE: Days = Days(21.0);
}

/// When photos make a season.
pub mod season {
    use super::Days;

    /// A find with this score is seldom a leaf.
    pub const SURE_SCORE: f32 = 0.65;
    /// A photo looks like a crop with this many sure finds, if they are this share of all its finds.
    pub const LEAST_SURE_FRUIT: usize = 3;
    pub const LEAST_SURE_SHARE: f32 = 0.15;
    /// A photo shows a run's crop if it shows this share of the fruit that was lately seen, and this share
    /// of the most that ever was. What pickers miss, or what lines up by chance, is less.
    pub const FOUND_AGAIN_SHARE: f32 = 0.3;
    pub const FOUND_OF_PEAK_SHARE: f32 = 0.1;
    /// Chance lines up a smaller share of a pattern than this, and gives a smaller gain for each expected fruit:
    /// mirrored photos reach 0.22 and 2.05. A camera that was mounted anew passes one of the two.
    pub const CLEAR_AGREEMENT: f32 = 0.25;
    pub const CLEAR_GAIN: f32 = 2.2;
    /// With this share of the season's usual sure finds, a photo that is not recognised shows another tree.
    pub const OTHER_TREE_SHARE: f32 = 0.4;
    /// Another view, or a bare tree, is believed after this long and this many photos.
    pub const CHANGE_TIME: Days = Days(3.0);
    pub const CHANGE_PHOTOS: u32 = 3;
    /// Fruit that was seen for less time, and did not grow, was a test on a bench.
    pub const TEST_TIME: Days = Days(5.0);
    /// Growth in log size that proves fruit real: more than light and leaves do to all outlines at once,
    /// and to one fruit's, of which less is left in the median of many.
    pub const SHARED_SIZE_ERROR: f32 = 0.03;
    pub const OWN_SIZE_ERROR: f32 = 0.1;
    /// Fruit that gains less in log size in this time is mummified, or was never alive.
    pub const LEAST_GROWTH: f32 = 0.015;
    pub const STALL_TIME: Days = Days(60.0);
    /// Fruit that has not been seen for this long is gone, wherever winter falls in the calendar.
    pub const WINTER: Days = Days(90.0);
    /// A crop that never ends, such as lemons, gets a new season each year.
    pub const LONGEST: Days = Days(365.0);
    /// Young fruit proves its growth well within this time. An older trial starts afresh, so that a season
    /// does not begin with a winter of false finds.
    pub const TRIAL_TIME: Days = Days(30.0);
    /// A young run that knows a smaller share of a photo's sure finds has been following what the crop appears among.
    pub const KNOWN_SHARE: f32 = 0.25;
    /// A shift, turn and scale can line up this many fruit by chance, so they must be this share.
    pub const CHANCE_FRUIT: usize = 3;
    pub const FEW_KNOWN_SHARE: f32 = 0.6;
    /// Room for false finds, the real crop and one stray photo.
    pub const TRIALS: usize = 3;
    /// A season begins with the first photo that shows this share of the fruit that proved it.
    pub const FIRST_PHOTO_SHARE: f32 = 0.1;
}

/// The gates of Hondo et al. 2022, section 2.2, as published.
pub mod paper {
    use super::{PerDay, Px};

    pub const REACH: Px = Px(40.0);
    pub const REACH_GAIN_PX: PerDay = PerDay(2.0);
    pub const SIZE_PERCENT: f32 = 10.0;
    pub const SIZE_GAIN_PERCENT: PerDay = PerDay(0.1);
    pub const HU_DISTANCE: f64 = 0.05;
}
