//! Battery voltage from a Victron VE.Direct port, or from the kernel's IIO, hwmon and power_supply files.

use super::board::device_named;
use crate::config::Battery;
use crate::folder::file_name;
use anyhow::{Context, Result, bail};
use rustix::termios::{OptionalActions, QueueSelector, SpecialCodeIndex, tcflush, tcgetattr, tcsetattr};
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

const VE_DIRECT_BAUD: u32 = 19_200;
/// Several frames' worth.
const MAX_SERIAL_BYTES: u64 = 4096;
/// This much silence ends the read; a frame comes every second.
const SILENCE_DECISECONDS: u8 = 30;

pub(super) fn read_volts(battery: &Battery, sys: &Path) -> Result<f32> {
    match battery {
        Battery::Sensor(name) => read_file(&sensor_file(name, sys).context("the kernel has found no such chip")?),
        Battery::File(port) if port.metadata()?.file_type().is_char_device() => read_port(port),
        Battery::File(file) => read_file(file),
    }
}

/// Debian's kernel has only the IIO driver, and Raspberry Pi's the hwmon one. In both, channel 0 is the shunt.
fn sensor_file(name: &str, sys: &Path) -> Option<PathBuf> {
    match device_named(&sys.join("bus/iio/devices"), name) {
        Some(device) => Some(device.join("in_voltage1_raw")),
        None => Some(device_named(&sys.join("class/hwmon"), name)?.join("in1_input")),
    }
}

fn read_number(file: &Path) -> Result<f32> {
    Ok(fs::read_to_string(file)?.trim().parse()?)
}

fn read_file(file: &Path) -> Result<f32> {
    let name = file_name(file);
    let millivolts_a_count = if name == "voltage_now" || name == "voltage_avg" {
        0.001
    } else if name.starts_with("in") && name.ends_with("_input") {
        1.0
    } else if let Some(channel) = name.strip_suffix("_raw").filter(|_| name.starts_with("in_voltage")) {
        let own = read_number(&file.with_file_name(format!("{channel}_scale")));
        own.or_else(|_| read_number(&file.with_file_name("in_voltage_scale"))).context("its scale cannot be read")?
    } else {
        bail!("it is not a serial port, nor a voltage_now, inN_input or in_voltageN_raw file");
    };
    Ok(read_number(file)? * millivolts_a_count / 1000.0)
}

fn read_port(path: &Path) -> Result<f32> {
    let port = File::options().read(true).custom_flags(rustix::fs::OFlags::NOCTTY.bits().cast_signed()).open(path)?;
    let mut settings = tcgetattr(&port)?;
    settings.make_raw();
    settings.set_speed(VE_DIRECT_BAUD)?;
    settings.special_codes[SpecialCodeIndex::VMIN] = 0;
    settings.special_codes[SpecialCodeIndex::VTIME] = SILENCE_DECISECONDS;
    tcsetattr(&port, OptionalActions::Now, &settings)?;
    tcflush(&port, QueueSelector::IFlush)?;
    let bytes = BufReader::new(port.take(MAX_SERIAL_BYTES)).bytes().map_while(Result::ok);
    ve_direct_volts(bytes).context("no sound VE.Direct frame came")
}

/// The battery voltage in the first text frame whose bytes sum to zero. HEX frames, from a colon to
/// the end of its line, may come anywhere and do not count.
pub fn ve_direct_volts(bytes: impl IntoIterator<Item = u8>) -> Option<f32> {
    let mut frame = Vec::new();
    let mut in_hex = false;
    for byte in bytes {
        if frame.ends_with(b"Checksum\t") {
            let is_sound = frame.iter().fold(byte, |sum, &byte| sum.wrapping_add(byte)) == 0;
            let millivolts =
                String::from_utf8_lossy(&frame).lines().find_map(|line| line.strip_prefix("V\t")?.parse::<u32>().ok());
            if let Some(millivolts) = millivolts.filter(|_| is_sound) {
                return Some(millivolts as f32 / 1000.0);
            }
            frame.clear();
        } else if in_hex || byte == b':' {
            in_hex = byte != b'\n';
        } else {
            frame.push(byte);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::super::board::tests::sys_with;
    use super::*;

    fn frame(millivolts: u32) -> Vec<u8> {
        let mut bytes = format!("\r\nPID\t0xA053\r\nV\t{millivolts}\r\nVPV\t18000\r\nChecksum\t").into_bytes();
        bytes.push(bytes.iter().fold(0u8, |sum, &byte| sum.wrapping_sub(byte)));
        bytes
    }

    #[test]
    fn only_a_whole_sound_frame_counts() {
        let mut damaged = frame(11_000);
        damaged[17] ^= 1;
        let sound = frame(12_840);
        let stream = [&frame(9000)[5..], &damaged, &sound[..9], b":A0102000543\n", &sound[9..]].concat();
        assert_eq!(ve_direct_volts(stream), Some(12.84));
    }

    #[test]
    fn each_of_the_kernels_files_gives_volts() {
        let sys = sys_with(&[
            ("voltage_now", "12500000"),
            ("in1_input", "12500"),
            ("bus/iio/devices/iio:device0/name", "ads1015"),
            ("bus/iio/devices/iio:device1/name", "ina226"),
            ("bus/iio/devices/iio:device1/in_voltage1_raw", "10000"),
            ("bus/iio/devices/iio:device1/in_voltage1_scale", "1.250000000"),
            ("class/hwmon/hwmon2/name", "ina219"),
            ("class/hwmon/hwmon2/in1_input", "12500"),
        ]);
        let files = ["voltage_now", "in1_input", "bus/iio/devices/iio:device1/in_voltage1_raw"];
        let files = files.map(|name| Battery::File(sys.path().join(name)));
        for battery in files.into_iter().chain(["ina226", "ina219"].map(|name| Battery::Sensor(name.into()))) {
            assert!((read_volts(&battery, sys.path()).unwrap() - 12.5).abs() < 1e-4, "{battery}");
        }
        assert!(read_volts(&Battery::Sensor("ina219".into()), sys_with(&[]).path()).is_err());
    }
}
