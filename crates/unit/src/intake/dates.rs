//! When each photo of a folder was taken, given that a camera's clock can fall back to its default, or jump.

use super::listing::is_card_folder;
use super::names::{file_name, folder_and_file};
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

const fn days(count: i64) -> SignedDuration {
    SignedDuration::from_hours(24 * count)
}

/// A name and a camera may keep different time zones.
pub(super) const ZONE_SLACK: SignedDuration = SignedDuration::from_hours(14);
/// Clocks start in 1970, 1980 or 2000. No digital season is as old as the year after.
const FIRST_TRUE_YEAR: i16 = 2002;
/// Photos with no longer gap between them can be one season's, or one winter apart.
const LONGEST_WINTER: SignedDuration = days(330);
/// A later default is 1 January of the camera's own year. A run of photos from that month is taken for one if it
/// lies this far before the rest.
const DEFAULT_AGE: SignedDuration = days(700);
/// Photos whose counters are this close were taken one after the other, with some deleted between.
const COUNTER_GAP: u64 = 50;
/// With fewer photos before a gap, those were a test, and the gap is no jump.
const LEAST_PHOTOS_BEFORE_JUMP: usize = 3;
/// A clock that is set to a wrong year leaves a gap this close to whole years; one that is years out, any gap.
const YEAR: SignedDuration = days(365);
const SAME_SEASON: SignedDuration = days(35);
const LONGEST_PAUSE: SignedDuration = days(5 * 365);
/// A step is a jump forward only if it is this many usual steps.
const JUMP_STEPS: i32 = 3;
/// If the time falls in more than one step of this many, the files are not numbered in the order taken.
const STEPS_TO_A_FALL: usize = 4;

/// What is known of a file's time.
pub(super) struct Clues<'a> {
    /// Its path in the folder.
    pub name: &'a str,
    pub camera: Option<DateTime>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dating {
    Camera(DateTime),
    /// `against` is what the camera said, if that was otherwise.
    Name {
        time: DateTime,
        against: Option<DateTime>,
    },
    /// The camera said this, and was wrong.
    WrongClock(DateTime),
    Unknown,
}

/// A dating for each file. `stored` are the times of photos that came before.
pub(super) fn date_all(files: &[Clues], stored: &[DateTime]) -> Vec<Dating> {
    let named: Vec<Option<NamedTime>> = files.iter().map(|file| NamedTime::of(file_name(file.name))).collect();
    let exports = export_days(files, &named);
    let date_alone = |(file, named): (&Clues, &Option<NamedTime>)| match (file.camera, named) {
        (Some(camera), Some(named)) if named.contradicts(camera) && !exports.contains(&named.time.date()) => {
            Dating::Name { time: named.time, against: Some(camera) }
        }
        (Some(camera), None) if camera.year() < FIRST_TRUE_YEAR => Dating::WrongClock(camera),
        (Some(camera), _) => Dating::Camera(camera),
        (None, Some(named)) => Dating::Name { time: named.time, against: None },
        (None, None) => Dating::Unknown,
    };
    let mut datings: Vec<Dating> = files.iter().zip(&named).map(date_alone).collect();
    // Only a time that no name bears out can be doubted.
    let is_unconfirmed: Vec<bool> = named.iter().map(Option::is_none).collect();
    let defaults = from_default(&datings, stored);
    distrust(&mut datings, defaults.into_iter().filter(|&index| is_unconfirmed[index]));
    for series in numbered_series(files, &datings, &is_unconfirmed) {
        let times: Vec<DateTime> = series.iter().filter_map(|&index| datings[index].time()).collect();
        distrust(&mut datings, after_jumps(&times).into_iter().map(|place| series[place]));
    }
    datings
}

impl Dating {
    pub(super) fn time(self) -> Option<DateTime> {
        match self {
            Self::Camera(time) | Self::Name { time, .. } => Some(time),
            Self::WrongClock(_) | Self::Unknown => None,
        }
    }
}

fn distrust(datings: &mut [Dating], indices: impl Iterator<Item = usize>) {
    for index in indices {
        if let Dating::Camera(time) = datings[index] {
            datings[index] = Dating::WrongClock(time);
        }
    }
}

struct NamedTime {
    /// Noon, if the name has a date alone.
    time: DateTime,
    has_hour: bool,
}

impl NamedTime {
    /// Year first, with or without separators.
    fn of(name: &str) -> Option<Self> {
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
            let date = r"(?:^|[^0-9])(20[0-9]{2})[-_. ]?([01][0-9])[-_. ]?([0-3][0-9])";
            let time = r"(?:[-_T ]| at )?([012][0-9])[-_.:h]?([0-5][0-9])(?:[-_.:]?([0-5][0-9]))?";
            Regex::new(&format!("{date}(?:{time}|[^0-9]|$)")).expect("a valid pattern")
        });
        PATTERN.captures_iter(name).find_map(|found| {
            let part = |index: usize| found.get(index).and_then(|part| part.as_str().parse::<i8>().ok());
            let date = Date::new(found[1].parse().ok()?, part(2)?, part(3)?).ok()?;
            let time = jiff::civil::Time::new(part(4).unwrap_or(12), part(5).unwrap_or(0), part(6).unwrap_or(0), 0);
            Some(Self { time: date.to_datetime(time.ok()?), has_hour: part(4).is_some() })
        })
    }

    fn contradicts(&self, camera: DateTime) -> bool {
        let is_same_day = self.time.date() == camera.date();
        let slack = if self.has_hour { ZONE_SLACK } else { days(1) - SignedDuration::from_secs(1) };
        !is_same_day && self.time.duration_since(camera).abs() > slack
    }
}

/// Dates that name photos of many earlier days: when those were exported, not when they were taken.
fn export_days(files: &[Clues], named: &[Option<NamedTime>]) -> Vec<Date> {
    let mut by_day: HashMap<Date, Vec<DateTime>> = HashMap::new();
    for (file, named) in files.iter().zip(named) {
        if let Some((camera, named)) = file.camera.zip(named.as_ref())
            && camera.year() >= FIRST_TRUE_YEAR
            && camera.date() < named.time.date()
        {
            by_day.entry(named.time.date()).or_default().push(camera);
        }
    }
    let spans_days = |times: &[DateTime]| times.iter().any(|time| time.duration_since(times[0]).abs() > days(1));
    by_day.into_iter().filter(|(_, times)| spans_days(times)).map(|(day, _)| day).collect()
}

/// The files whose times have run on from a camera's default, or lie years in the future.
fn from_default(datings: &[Dating], stored: &[DateTime]) -> Vec<usize> {
    let own = datings.iter().enumerate().filter_map(|(index, dating)| Some((dating.time()?, Some(index))));
    let stored = stored.iter().filter(|time| time.year() >= FIRST_TRUE_YEAR).map(|&time| (time, None));
    let mut times: Vec<(DateTime, Option<usize>)> = own.chain(stored).collect();
    times.sort();
    let mut runs: Vec<_> = times.chunk_by(|(a, _), (b, _)| b.duration_since(*a) <= LONGEST_WINTER).collect();
    let start = |run: &[(DateTime, _)]| run[0].0;
    let gap = |run: &[(DateTime, _)], next| start(next).duration_since(run[run.len() - 1].0);

    let now = TimeZone::UTC.to_datetime(Timestamp::now());
    let is_far_ahead = |&[run, next]: &[_; 2]| start(next) > now && gap(run, next) > LONGEST_PAUSE;
    let first_ahead = runs.array_windows().position(is_far_ahead).map_or(runs.len(), |place| place + 1);
    let mut wrong = runs.split_off(first_ahead);
    for (place, &run) in runs.iter().enumerate() {
        let first = start(run);
        let is_new_year = first.day_of_year() == 1;
        let is_default = match runs.get(place + 1).map(|next| gap(run, next)) {
            Some(gap) => is_new_year || gap > LONGEST_PAUSE || (gap > DEFAULT_AGE && first.month() == 1),
            None => is_new_year && first.hour() == 0,
        };
        if is_default {
            wrong.push(run);
        }
    }
    wrong.concat().into_iter().filter_map(|(_, index)| index).collect()
}

/// A file's folder, the camera's counter in its name, and its index.
type Numbered<'a> = (&'a str, u64, usize);

/// Runs of files that one camera numbered one after the other.
fn numbered_series(files: &[Clues], datings: &[Dating], is_unconfirmed: &[bool]) -> Vec<Vec<usize>> {
    static COUNTED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^([^0-9]*)([0-9]{1,9})\.[^.]+$").expect("a valid pattern"));
    let mut by_camera: BTreeMap<(&str, String), Vec<Numbered>> = BTreeMap::new();
    for (index, file) in files.iter().enumerate() {
        let (folder, name) = folder_and_file(file.name);
        let (above, own_folder) = folder_and_file(folder);
        // A card's folders follow each other.
        let place = if is_card_folder(own_folder) { above } else { folder };
        if is_unconfirmed[index]
            && datings[index].time().is_some()
            && let Some(found) = COUNTED.captures(name)
            && let Ok(counter) = found[2].parse()
        {
            by_camera.entry((place, found[1].to_lowercase())).or_default().push((folder, counter, index));
        }
    }
    let mut series = Vec::new();
    for mut numbered in by_camera.into_values() {
        numbered.sort_unstable();
        let runs = numbered.chunk_by(|a, b| a.0 != b.0 || b.1 - a.1 <= COUNTER_GAP);
        series.extend(runs.map(|run| run.iter().map(|&(.., index)| index).collect()));
    }
    series
}

/// Of times in the order taken, the places of those that a jump of the clock has made wrong.
fn after_jumps(times: &[DateTime]) -> Vec<usize> {
    let steps: Vec<SignedDuration> = times.array_windows().map(|[a, b]| b.duration_since(*a)).collect();
    let falls = steps.iter().filter(|&&step| step < -ZONE_SLACK).count();
    if steps.is_empty() || falls > (steps.len() / STEPS_TO_A_FALL).max(1) || 2 * falls >= steps.len() {
        return Vec::new();
    }
    let mut sorted = steps.clone();
    sorted.sort_unstable();
    let least_jump = (sorted[sorted.len() / 2] * JUMP_STEPS).max(days(1));

    let mut trusted = vec![0];
    let mut wrong = Vec::new();
    // While the clock is wrong: about how far ahead it is.
    let mut error: Option<SignedDuration> = None;
    for (place, step) in (1..).zip(steps.iter().copied()) {
        let is_in_order = |trusted: &[usize]| trusted.last().is_none_or(|&last| times[last] <= times[place]);
        if let Some(ahead) = error {
            let is_set_right = (ahead + step).abs() < ahead.abs() / 2 || (ahead.is_negative() && step > least_jump);
            error = error.filter(|_| !(is_set_right && is_in_order(&trusted)));
        } else if step < -ZONE_SLACK {
            // Either it has fallen behind now, or it jumped ahead before and is right again.
            let ahead = trusted.partition_point(|&earlier| times[earlier] <= times[place]);
            if ahead > 0 && ahead < trusted.len() && steps[trusted[ahead] - 1] > least_jump.max(-step) {
                wrong.extend(trusted.drain(ahead..));
            } else {
                error = Some(step);
            }
        } else if trusted.len() >= LEAST_PHOTOS_BEFORE_JUMP && is_jump_ahead(step, times[place]) {
            error = Some(step);
        }
        if error.is_some() { wrong.push(place) } else { trusted.push(place) }
    }
    wrong
}

/// A long pause is no jump, unless it ends on a default date, or where the season left off in another year.
fn is_jump_ahead(step: SignedDuration, to: DateTime) -> bool {
    let is_default = to.day_of_year() == 1 && step > SAME_SEASON;
    let past_whole_years = SignedDuration::from_secs((step + SAME_SEASON).as_secs() % YEAR.as_secs()) - SAME_SEASON;
    is_default || step > LONGEST_PAUSE || (step > LONGEST_WINTER && past_whole_years <= SAME_SEASON)
}

#[cfg(test)]
mod tests {
    use super::*;
    use jiff::civil::date;

    fn june(day: i64) -> DateTime {
        date(2022, 6, 1).at(10, 0, 0, 0) + days(day)
    }

    /// Which of these photos are held back, if they are named in this way.
    fn held_back(times: &[DateTime], name: fn(usize) -> String) -> Vec<usize> {
        let names: Vec<String> = (0..times.len()).map(name).collect();
        let files: Vec<Clues> =
            names.iter().zip(times).map(|(name, &time)| Clues { name, camera: Some(time) }).collect();
        let datings = date_all(&files, &[]);
        (0..times.len()).filter(|&index| datings[index].time().is_none()).collect()
    }

    fn counted(index: usize) -> String {
        format!("{}CANON/IMG_{:04}.JPG", 100 + index / 5, index % 5 + 1)
    }

    fn uncounted(index: usize) -> String {
        format!("tree {}.jpg", char::from(b'a' + index as u8))
    }

    /// Ten photos five days apart, of which these are off by `error`.
    fn with_error(wrong: std::ops::Range<usize>, error: SignedDuration) -> Vec<DateTime> {
        let time = |index: usize| june(5 * index as i64) + if wrong.contains(&index) { error } else { days(0) };
        (0..10).map(time).collect()
    }

    #[test]
    fn photos_from_a_default_date_are_held_back_whatever_their_names() {
        for year in [1970, 2000, 2012, 2019, 2099] {
            for wrong in [0..3, 2..10, 4..7] {
                let default = date(year, 1, 2).at(9, 0, 0, 0);
                let times = with_error(wrong.clone(), default.duration_since(june(5 * wrong.start as i64)));
                for name in [counted, uncounted] {
                    assert_eq!(held_back(&times, name), Vec::from_iter(wrong.clone()), "{year}");
                }
            }
        }
    }

    #[test]
    fn the_counter_shows_a_jump_either_way() {
        for (wrong, error) in [(6..10, -20), (3..10, -150), (4..7, -365), (4..7, 60), (5..10, 365), (3..6, 730)] {
            assert_eq!(held_back(&with_error(wrong.clone(), days(error)), counted), Vec::from_iter(wrong), "{error}");
        }
    }

    #[test]
    fn winters_summer_time_shelf_photos_and_other_orders_are_no_jumps() {
        let southern = with_error(0..10, days(214));
        for times in
            [with_error(5..10, days(250)), with_error(5..10, days(610)), with_error(0..1, days(-365)), southern]
        {
            assert_eq!(held_back(&times, counted), [0; 0]);
        }
        let minutes = [0, 20, 40, 0, 20, 40].map(|minute| june(0) + SignedDuration::from_mins(minute));
        assert_eq!(held_back(&minutes, counted), [0; 0]);
        let times = with_error(0..0, days(0));
        assert_eq!(held_back(&times, |index| format!("{}.jpg", 10 - index)), [0; 0]);
        assert_eq!(held_back(&times, |index| format!("IMG_{:04}.JPG", (9995 + index) % 10_000)), [0; 0]);
    }

    #[test]
    fn a_date_in_the_name_beats_the_camera_unless_it_is_an_exports() {
        let dated = |names: [&str; 2], times: [DateTime; 2]| {
            let files = [0, 1].map(|index| Clues { name: names[index], camera: Some(times[index]) });
            date_all(&files, &[])
        };
        let reset = date(2000, 1, 1).at(0, 5, 0, 0);
        let by_name = Dating::Name { time: date(2022, 6, 9).at(14, 30, 0, 0), against: Some(reset) };
        assert_eq!(
            dated(["2022-06-01_0800.jpg", "a/20220609T1430.jpg"], [june(0), reset]),
            [Dating::Camera(june(0)), by_name]
        );
        let times = [june(0), june(9)];
        assert_eq!(dated(["2022-12-01 a.jpg", "2022-12-01 b.jpg"], times), times.map(Dating::Camera));
    }
}
