//! What each track is.

use super::record::Ruling;
use super::survey::{Survey, Track};
use crate::stats::median;
use crate::{Block, Crop};
use measure::{Day, Rect};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Growing,
    /// First seen in the last few days, after the season began.
    New,
    /// Growing at under half the block's rate, which often comes before a drop.
    Stalled,
    Hidden,
    Dropped,
    Picked,
    /// Seen too seldom to be believed.
    Glimpsed,
    OutsideRegion,
    /// A model with several classes takes it for another kind than the block's crop.
    OtherCrop,
    /// A ball, a tag, or anything else that never grows.
    NeverGrows,
    /// A person said so.
    NotAFruit,
    OnTheGround,
    NextRow,
}

impl Fate {
    /// Whether it is, or was, a fruit of this tree.
    pub fn counts(self) -> bool {
        self.hangs() || matches!(self, Self::Dropped | Self::Picked)
    }

    pub fn hangs(self) -> bool {
        matches!(self, Self::Growing | Self::New | Self::Stalled | Self::Hidden)
    }
}

/// A track is believed once it is seen on this many days, or on half of them in a season's first days.
const BELIEVED_DAYS: usize = 3;
/// It is new for this many days with photos.
const NEW_DAYS: usize = 5;
/// Fruit that looks this much smaller than the typical one is farther away than this tree.
const NEXT_ROW_SIZE: f32 = 0.6;
/// The block must have grown this much, in log size, before a fruit can be said not to.
const TELLING_GROWTH: f32 = 0.1;
/// What never grows has under this share of the tree's pace, and is two standard errors under the second.
const NO_PACE: f32 = 0.3;
const SURELY_UNDER_PACE: f32 = 0.8;
/// The fruit of the season's first days shows how low the tree hangs. The ground starts this many radii below.
const FIRST_DAYS: i32 = 14;
const GROUND_RADII: f32 = 4.0;

/// Tells the tree's fruit from everything else. What a person ruled is not doubted.
pub(super) fn sort(survey: &mut Survey, block: &Block) {
    let is_crop = |track: &Track| Crop::from(track.class.clone()) == block.crop;
    let names_the_crop = survey.tracks.iter().any(is_crop);
    let fates: Vec<Fate> = survey
        .tracks
        .iter()
        .map(|track| match track.ruling {
            Some(Ruling::NotAFruit) => Fate::NotAFruit,
            Some(Ruling::NotOnThisTree) => Fate::NextRow,
            Some(Ruling::Hanging(_) | Ruling::Dropped(_)) => Fate::Growing,
            None if track.is_ball() => Fate::NeverGrows,
            None => match at_first_sight(survey, track, block) {
                fate if fate.counts() && names_the_crop && !is_crop(track) => Fate::OtherCrop,
                fate => fate,
            },
        })
        .collect();
    survey.tracks.iter_mut().zip(fates).for_each(|(track, fate)| track.fate = fate);

    // What is not fruit only shows against the tree's growth, and then no longer counts toward it.
    survey.fit_index();
    let strangers = strangers(survey);
    for &(index, fate) in &strangers {
        survey.tracks[index].fate = fate;
    }
    if !strangers.is_empty() {
        survey.fit_index();
    }
}

fn at_first_sight(survey: &Survey, track: &Track, block: &Block) -> Fate {
    let Rect(_, _, width, height) = survey.days[0].frame;
    let in_pixels =
        |[left, top, right, bottom]: [f32; 4]| Rect(left * width, top * height, right * width, bottom * height);
    let days = survey.days.len();
    let chances = days - survey.days_before(track.first_seen());
    if block.region.map(in_pixels).is_some_and(|region| !region.contains(track.sizes[0].1.center)) {
        Fate::OutsideRegion
    } else if track.sizes.len() < days.div_ceil(2).min(BELIEVED_DAYS) && track.readings.is_empty() {
        Fate::Glimpsed
    } else if chances <= NEW_DAYS && chances < days / 2 {
        Fate::New
    } else {
        Fate::Growing
    }
}

/// The index and fate of each track that was taken for the tree's fruit and is not.
fn strangers(survey: &Survey) -> Vec<(usize, Fate)> {
    let Some(typical) = median(survey.fruit().filter_map(|track| survey.level(track))) else { return Vec::new() };
    let start = survey.fruit().map(Track::first_seen).min().unwrap_or_default();
    let early = survey.fruit().filter(|track| track.first_seen() <= start + FIRST_DAYS);
    let ground =
        early.map(|track| track.last().center[1] + GROUND_RADII * track.last().radius.0).fold(f32::MIN, f32::max);
    let stranger = |track: &Track| {
        let pace = survey.pace(track, Day::MIN, TELLING_GROWTH);
        let is_measured = !track.readings.is_empty();
        if track.sizes[0].1.center[1] > ground && !is_measured {
            Some(Fate::OnTheGround)
        } else if pace.is_some_and(|pace| pace.share < NO_PACE && pace.share + 2.0 * pace.error < SURELY_UNDER_PACE) {
            Some(Fate::NeverGrows)
        } else if is_measured {
            None
        } else {
            survey.level(track).filter(|level| (level - typical).exp() < NEXT_ROW_SIZE).map(|_| Fate::NextRow)
        }
    };
    let doubted = survey.tracks.iter().enumerate().filter(|(_, track)| track.fate.counts() && track.ruling.is_none());
    doubted.filter_map(|(index, track)| Some((index, stranger(track)?))).collect()
}
