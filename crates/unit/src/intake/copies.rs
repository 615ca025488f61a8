//! Whether two files hold one photo, and which of them is the original.
//!
//! A fixed camera's photos all look alike, so a likeness alone proves nothing. Nor do equal pixels: with two times
//! from the camera, they are two photos.

use super::names::{is_named_after, suggests_copy};
use std::cmp::Reverse;
use store::Time;
use vision::Fingerprint;

/// Correlations of looks. A change of light or colour leaves more than the first, and reducing more than the second.
const EDITED_LIKENESS: f32 = 0.8;
const REDUCED_LIKENESS: f32 = 0.98;

/// A picture in a file, or in the database.
pub(super) struct Picture {
    pub name: String,
    pub size: [u32; 2],
    pub time: Option<Time>,
    /// Whether that is the camera's time of the exposure, to the second.
    pub is_timed_by_camera: bool,
    /// Whether its EXIF shows that a program has saved it again.
    pub is_edited: bool,
    pub look: Fingerprint,
}

impl Picture {
    fn pixels(&self) -> u64 {
        u64::from(self.size[0]) * u64::from(self.size[1])
    }

    /// Of two files that hold one photo, the original has the greater.
    pub fn originality(&self) -> impl Ord + use<> {
        let is_untouched = !self.is_edited && !suggests_copy(&self.name);
        (self.time.is_some(), self.pixels(), self.is_timed_by_camera, is_untouched, Reverse(self.name.len()))
    }

    pub fn is_same_photo(&self, other: &Self) -> bool {
        let (copy, original) = if self.pixels() < other.pixels() { (self, other) } else { (other, self) };
        let is_reduced = copy.pixels() < original.pixels();
        let is_identical = copy.look.is_same(&original.look);
        let is_alike = |least: f32| copy.look.likeness(&original.look) >= least;
        let is_marked = || [copy, original].iter().any(|one| one.is_edited || suggests_copy(&one.name));
        let shares_name = || is_named_after(&copy.name, &original.name) || is_named_after(&original.name, &copy.name);
        match (copy.time, original.time) {
            (Some(one), Some(another)) if copy.is_timed_by_camera && original.is_timed_by_camera => {
                one.unix == another.unix && (copy.size != original.size || is_alike(EDITED_LIKENESS) || is_marked())
            }
            // A name may give the day alone, and one day has many photos.
            (Some(one), Some(another)) if one.day() == another.day() => {
                let is_same_time = one.unix == another.unix;
                let is_changed = is_reduced || is_marked();
                let is_vouched_for = shares_name() && (is_marked() || is_alike(EDITED_LIKENESS));
                (is_identical && (is_reduced || is_same_time))
                    || (is_changed && (is_vouched_for || (is_same_time && is_alike(EDITED_LIKENESS))))
            }
            // A copy may bear the day on which it was made or sent.
            (Some(_), Some(_)) => {
                let is_edit = |edit: &Self| !edit.is_timed_by_camera && edit.is_edited;
                (is_reduced && !copy.is_timed_by_camera && is_identical)
                    || ((is_edit(copy) || is_edit(original)) && shares_name() && is_alike(EDITED_LIKENESS))
            }
            _ => {
                is_identical
                    || (is_reduced && is_alike(REDUCED_LIKENESS))
                    || ((is_reduced || is_marked()) && shares_name())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOON: i64 = 43_200;
    const FULL: [u32; 2] = [3000, 2000];
    const SMALL: [u32; 2] = [300, 200];

    /// One tree, with its leaves moved by `wind` and its light times `gain`.
    fn picture(name: &str, size: [u32; 2], unix: Option<i64>, wind: usize, gain: f32) -> Picture {
        let level = |cell: usize| (gain * (cell * 37 % 120 + cell * wind % 23) as f32) as u8;
        Picture {
            name: name.into(),
            size,
            time: unix.map(|unix| Time { unix, utc_offset: 0, dated: true }),
            is_timed_by_camera: unix.is_some() && name.contains("IMG"),
            is_edited: false,
            look: Fingerprint(std::array::from_fn(level)),
        }
    }

    #[test]
    fn copies_give_way_to_their_original() {
        let by_camera = picture("IMG_0001.JPG", FULL, Some(NOON + 7), 1, 1.0);
        let by_name = picture("1970-01-01.jpg", FULL, Some(NOON), 1, 1.0);
        for (copy, original) in [
            (picture("IMG_a.jpg", SMALL, Some(NOON + 7), 1, 1.0), &by_camera),
            (picture("IMG_0001-2.JPG", FULL, Some(NOON + 7), 1, 1.4), &by_camera),
            (picture("5f3a.jpg", SMALL, None, 1, 1.2), &by_camera),
            (picture("img_0001 edited.jpg", FULL, None, 5, 1.4), &by_camera),
            (picture("sent 1970-02-01.jpg", SMALL, Some(NOON + 31 * 86_400), 1, 1.0), &by_camera),
            (picture("1970-01-01-edited.jpg", FULL, Some(NOON), 1, 1.4), &by_name),
            (picture("a/1970-01-01.jpg", SMALL, Some(NOON), 1, 1.1), &by_name),
        ] {
            assert!(copy.is_same_photo(original) && original.is_same_photo(&copy), "{}", copy.name);
            assert!(copy.originality() < original.originality(), "{}", copy.name);
        }
    }

    #[test]
    fn a_fixed_cameras_other_photos_are_no_copies() {
        let by_camera = picture("IMG_0001.JPG", FULL, Some(NOON), 1, 1.0);
        let by_name = picture("am/1970-01-01.jpg", FULL, Some(NOON), 1, 1.0);
        for (other, first) in [
            (picture("b/IMG_0001.JPG", SMALL, Some(NOON + 60), 1, 1.0), &by_camera),
            (picture("1971-01-01.jpg", FULL, Some(NOON + 365 * 86_400), 1, 1.0), &by_camera),
            (picture("pm/1970-01-01.jpg", FULL, Some(NOON), 2, 1.0), &by_name),
            (picture("1970-01-02.jpg", SMALL, Some(NOON + 86_400), 2, 1.0), &by_name),
            (picture("undated.jpg", FULL, None, 2, 1.0), &by_name),
        ] {
            assert!(!other.is_same_photo(first), "{}", other.name);
        }
    }
}
