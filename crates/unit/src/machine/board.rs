//! What the kernel tells of the board: its clocks, heat and supply.

use crate::daemon::SystemTime;
use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use measure::Uptime;
use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

pub(super) const SYS: &str = "/sys";
const RTC: &str = "class/rtc/rtc0";
/// timesyncd touches this file at each exchange, at least every 35 minutes.
const NTP_MARK: &str = "/run/systemd/timesync/synchronized";
const NTP_LASTS: Duration = Duration::from_hours(1);
/// In the firmware's flags: under-voltage now, and since the boot.
const UNDERVOLTAGE_BITS: u32 = 0x1_0001;

fn read<T: FromStr>(file: &Path) -> Option<T> {
    fs::read_to_string(file).ok()?.trim().parse().ok()
}

/// The device with this name among a class's, whose numbers change from boot to boot.
pub(super) fn device_named(class: &Path, name: &str) -> Option<PathBuf> {
    let mut devices = fs::read_dir(class).ok()?.flatten().map(|entry| entry.path());
    devices.find(|device| read::<String>(&device.join("name")).as_deref() == Some(name))
}

pub(super) fn boot_name() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().chars().take(8).collect()
}

pub(super) fn uptime() -> Uptime {
    Uptime::from_seconds(rustix::time::clock_gettime(rustix::time::ClockId::Boottime).tv_sec)
}

pub(super) fn system_time() -> SystemTime {
    let now = Timestamp::now();
    let marked = Path::new(NTP_MARK).metadata().and_then(|file| file.modified());
    let synchronised = marked.is_ok_and(|at| at.elapsed().is_ok_and(|age| age < NTP_LASTS));
    // A machine with no device tree is a PC or a virtual one, whose firmware keeps the time.
    let rtc = if Path::new("/proc/device-tree").exists() { rtc_time(Path::new(SYS)) } else { Some(now) };
    SystemTime { now, synchronised, rtc }
}

/// From the chip itself: where that has lost its time, systemd gives the system clock a likely but wrong one.
fn rtc_time(sys: &Path) -> Option<Timestamp> {
    let rtc = sys.join(RTC);
    let time = read(&rtc.join("since_epoch")).and_then(|unix| Timestamp::from_second(unix).ok());
    rtc.exists().then(|| time.unwrap_or(Timestamp::UNIX_EPOCH))
}

pub(super) fn has_wake_alarm(sys: &Path) -> bool {
    sys.join(RTC).join("wakealarm").exists()
}

pub(super) fn set_wake_alarm(sys: &Path, after: SignedDuration) -> Result<()> {
    ensure!(has_wake_alarm(sys), "this board has no RTC with a wake alarm");
    let alarm = sys.join(RTC).join("wakealarm");
    // The kernel refuses a new alarm while an old one is set.
    let written = fs::write(&alarm, "0").and_then(|()| fs::write(&alarm, format!("+{}", after.as_secs())));
    written.with_context(|| format!("cannot set {}; a new RTC needs the time from NTP first", alarm.display()))?;
    ensure!(read::<i64>(&alarm).is_some(), "{} did not keep the time", alarm.display());
    Ok(())
}

pub(super) fn celsius(sys: &Path) -> Option<f32> {
    Some(read::<f32>(&sys.join("class/thermal/thermal_zone0/temp"))? / 1000.0)
}

/// Whether the Pi's 5 V has sagged. None on a kernel with neither source, such as Debian's.
pub(super) fn supply_has_sagged(sys: &Path) -> Option<bool> {
    if let Some(flags) = read::<String>(&sys.join("devices/platform/soc/soc:firmware/get_throttled")) {
        return Some(u32::from_str_radix(&flags, 16).ok()? & UNDERVOLTAGE_BITS != 0);
    }
    let sensor = device_named(&sys.join("class/hwmon"), "rpi_volt")?;
    Some(read::<u8>(&sensor.join("in0_lcrit_alarm"))? != 0)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn sys_with(files: &[(&str, &str)]) -> tempfile::TempDir {
        let sys = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let file = sys.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, format!("{text}\n")).unwrap();
        }
        sys
    }

    #[test]
    fn the_supply_is_read_from_whichever_source_the_kernel_has() {
        let sagged = |files| supply_has_sagged(sys_with(files).path());
        assert_eq!(sagged(&[("class/hwmon/hwmon0/name", "cpu_thermal")]), None);
        assert_eq!(sagged(&[("devices/platform/soc/soc:firmware/get_throttled", "50000")]), Some(true));
        assert_eq!(sagged(&[("devices/platform/soc/soc:firmware/get_throttled", "20000")]), Some(false));
        assert_eq!(sagged(&[("class/hwmon/h1/name", "rpi_volt"), ("class/hwmon/h1/in0_lcrit_alarm", "1")]), Some(true));
    }

    #[test]
    fn an_rtc_that_has_lost_its_time_gives_no_likely_one() {
        let time = |files| rtc_time(sys_with(files).path()).map(|time| time.as_second());
        assert_eq!(time(&[]), None);
        assert_eq!(time(&[("class/rtc/rtc0/name", "rtc-ds1307 1-0068")]), Some(0));
        assert_eq!(time(&[("class/rtc/rtc0/since_epoch", "1780000000")]), Some(1_780_000_000));
    }

    #[test]
    fn an_alarm_is_set_only_where_there_is_one() {
        let hour = SignedDuration::from_hours(1);
        assert!(set_wake_alarm(sys_with(&[("class/rtc/rtc0/name", "rtc")]).path(), hour).is_err());
        let sys = sys_with(&[("class/rtc/rtc0/wakealarm", "")]);
        set_wake_alarm(sys.path(), hour).unwrap();
        assert_eq!(fs::read_to_string(sys.path().join("class/rtc/rtc0/wakealarm")).unwrap(), "+3600");
    }
}
