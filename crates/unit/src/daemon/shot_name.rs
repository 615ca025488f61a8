use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use measure::Uptime;

const STAMP: &str = "%Y%m%dT%H%M%SZ";

/// A photo's file name holds all that is known of its time, so no second file can get out of step with it.
#[derive(Debug, PartialEq)]
pub struct ShotName {
    pub at: Timestamp,
    pub boot: String,
    pub uptime: Uptime,
    /// Whether the clock was trusted.
    pub dated: bool,
}

impl ShotName {
    pub(super) fn file_name(&self) -> String {
        let ending = if self.dated { "" } else { "_undated" };
        format!("{}_{}_{}{ending}.jpg", self.at.strftime(STAMP), self.boot, self.uptime.seconds())
    }

    pub fn parse(name: &str) -> Option<Self> {
        let stem = name.strip_suffix(".jpg")?;
        let undated = stem.strip_suffix("_undated");
        let [at, boot, seconds] = undated.unwrap_or(stem).split('_').collect::<Vec<_>>()[..] else { return None };
        Some(Self {
            at: TimeZone::UTC.to_timestamp(DateTime::strptime(STAMP, at).ok()?).ok()?,
            boot: boot.to_owned(),
            uptime: Uptime::from_seconds(seconds.parse::<u32>().ok()?.into()),
            dated: undated.is_none(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_reads_back_and_other_files_are_not_shots() {
        for name in ["20260501T090000Z_ab12cd34_77.jpg", "20260501T090000Z_ab12cd34_77_undated.jpg"] {
            assert_eq!(ShotName::parse(name).unwrap().file_name(), name);
        }
        assert_eq!(ShotName::parse("20260501T090000Z_ab12cd34_77_nir.jpg"), None);
        assert_eq!(ShotName::parse("IMG_0001.jpg"), None);
    }
}
