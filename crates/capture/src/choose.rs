//! Finds the camera that is meant.

use crate::failure::{Explain, Failure};
use crate::settings;
use anyhow::{Result, bail, ensure};
use gphoto2::{Camera, Context, error::ErrorKind, list::CameraDescriptor, widget::Widget};

/// The camera with this serial number, or else the first that opens.
pub fn open(context: &Context, serial: Option<&str>) -> Result<Camera> {
    let mut matching = Vec::new();
    let mut others = Vec::new();
    for found in context.list_cameras().explained("cannot look for cameras")? {
        let camera = match connect(context, &found) {
            Ok(camera) => camera,
            Err(failure) => {
                others.push(failure.with_cure().to_string());
                continue;
            }
        };
        let Some(wanted) = serial else { return Ok(camera) };
        let serials = settings::read_all(&camera, "serialnumber");
        if serials.iter().any(|serial| is_same_serial(serial, wanted)) {
            matching.push(camera);
        } else {
            others.push(format!("found the {}, serial number {}", found.model, serials.join(" or ")));
        }
    }
    let wanted = serial.map(|serial| format!(" with serial number {serial}")).unwrap_or_default();
    ensure!(matching.len() <= 1, "{} cameras{wanted} are connected, and nothing tells them apart", matching.len());
    match matching.pop() {
        Some(camera) => Ok(camera),
        None if serial.is_none() && !others.is_empty() => bail!("{}", others.join("; ")),
        None => bail!(
            "no camera{wanted} is connected and awake{}. \
             To mend: check the cable and power, and turn auto power-off off in the camera's menu",
            others.iter().map(|other| format!("; {other}")).collect::<String>()
        ),
    }
}

fn connect(context: &Context, found: &CameraDescriptor) -> Result<Camera, Failure> {
    let attempt = format!("cannot open the {}", found.model);
    let camera = context.get_camera(found).explained(&attempt)?;
    // libgphoto2 opens the port only at the first question, and the answer may well be "no such setting".
    match camera.config_key::<Widget>("serialnumber").explained(&attempt) {
        Err(failure) if !matches!(failure.kind, ErrorKind::BadParameters | ErrorKind::NotSupported) => Err(failure),
        _ => Ok(camera),
    }
}

/// Nikon and Sony pad the number on the label with zeros, to 32 digits.
fn is_same_serial(reported: &str, wanted: &str) -> bool {
    let [reported, wanted] = [reported, wanted].map(|serial| serial.trim().trim_start_matches('0'));
    reported.eq_ignore_ascii_case(wanted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_does_not_count_and_every_other_digit_does() {
        assert!(is_same_serial("00000000000000000000000006012340", "6012340"));
        assert!(is_same_serial("063070012345", "63070012345"));
        assert!(!is_same_serial("00000000000000000000000006012340", "601234"));
    }
}
