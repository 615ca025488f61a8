//! Battery voltage from a Victron VE.Direct port, or from the kernel's hwmon and power_supply files.

use anyhow::{Context, Result, bail};
use rustix::termios::{OptionalActions, QueueSelector, SpecialCodeIndex, tcflush, tcgetattr, tcsetattr};
use std::io::{BufReader, Read};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;

/// Several frames' worth.
const MAX_SERIAL_BYTES: u64 = 4096;

pub fn read_volts(source: &Path) -> Result<f32> {
    if source.metadata()?.file_type().is_char_device() {
        let port =
            std::fs::File::options().read(true).custom_flags(rustix::fs::OFlags::NOCTTY.bits() as i32).open(source)?;
        let mut settings = tcgetattr(&port)?;
        settings.make_raw();
        settings.set_speed(19_200)?;
        // Three seconds of silence end the read; a frame comes every second.
        (settings.special_codes[SpecialCodeIndex::VMIN], settings.special_codes[SpecialCodeIndex::VTIME]) = (0, 30);
        tcsetattr(&port, OptionalActions::Now, &settings)?;
        tcflush(&port, QueueSelector::IFlush)?;
        return ve_direct_volts(BufReader::new(port.take(MAX_SERIAL_BYTES)).bytes().map_while(Result::ok))
            .context("no sound VE.Direct frame came");
    }
    let name = crate::folder::file_name(source);
    let per_volt = match name.as_str() {
        "voltage_now" | "voltage_avg" => 1e6,
        _ if name.starts_with("in") && name.ends_with("_input") => 1e3,
        _ => bail!("it is not a serial port, a voltage_now file or an inN_input file"),
    };
    Ok(std::fs::read_to_string(source)?.trim().parse::<f32>()? / per_volt)
}

/// The battery voltage in the first text frame whose bytes sum to zero. HEX frames, from a colon to
/// the end of its line, may come anywhere and do not count.
pub fn ve_direct_volts(bytes: impl IntoIterator<Item = u8>) -> Option<f32> {
    let (mut frame, mut in_hex) = (Vec::new(), false);
    for byte in bytes {
        if frame.ends_with(b"Checksum\t") {
            let sound = frame.iter().fold(byte, |sum, &byte| sum.wrapping_add(byte)) == 0;
            let millivolts =
                String::from_utf8_lossy(&frame).lines().find_map(|line| line.strip_prefix("V\t")?.parse::<u32>().ok());
            if let Some(millivolts) = millivolts.filter(|_| sound) {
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
