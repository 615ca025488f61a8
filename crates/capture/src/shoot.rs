//! Takes one photo and brings it safely off the camera.

use crate::failure::{Explain, Failure};
use anyhow::{Context as _, Result, ensure};
use gphoto2::{Camera, Context, camera::CameraEvent, error::ErrorKind, file::CameraFilePath};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

/// How long the other half of a RAW+JPEG pair may take to appear.
const JPEG_WAIT: Duration = Duration::from_secs(10);
const RAW_WAIT: Duration = Duration::from_millis(500);
/// A Canon sends an event for each of its settings, so a quiet moment may be long in coming.
const MAX_EVENTS: usize = 200;
const JPEG_START: [u8; 2] = [0xff, 0xd8];

pub fn shoot(context: &Context, camera: &Camera, jpeg: &Path, raw_folder: &Path) -> Result<()> {
    let first = camera.capture_image().explained("the camera did not fire").map_err(|failure| {
        let abilities = camera.abilities();
        match abilities.camera_operations().capture_image() {
            true => failure.with_cure(),
            false => anyhow::anyhow!("{failure}. To mend: {}", how_to_allow_capture(&abilities.model())),
        }
    })?;
    let download = Download { context, camera, jpeg, raw_folder };
    let mut has_jpeg = download.fetch(&first)?;
    for _ in 0..MAX_EVENTS {
        match camera.wait_event(if has_jpeg { RAW_WAIT } else { JPEG_WAIT }).wait() {
            Ok(CameraEvent::NewFile(file)) => match download.fetch(&file) {
                Ok(is_jpeg) => has_jpeg |= is_jpeg,
                // Some cameras announce the file that has just been fetched and deleted.
                Err(_) if has_jpeg => {}
                Err(error) => return Err(error),
            },
            Ok(CameraEvent::Timeout) | Err(_) => break,
            Ok(_) => {}
        }
    }
    ensure!(has_jpeg, "the camera sent no JPEG: set its image quality to JPEG or RAW+JPEG");
    Ok(())
}

/// A Sony has another USB identity in each mode, and libgphoto2 lists capture for only one of them.
fn how_to_allow_capture(model: &str) -> String {
    match model.starts_with("Sony") {
        true => "a Sony fires only in PC Control mode; in its menu, set USB Connection to PC Remote".into(),
        false => format!("libgphoto2 cannot fire the {model} in this USB mode; look for a PC or remote mode"),
    }
}

struct Download<'a> {
    context: &'a Context,
    camera: &'a Camera,
    jpeg: &'a Path,
    raw_folder: &'a Path,
}

impl Download<'_> {
    /// Returns whether the file was the JPEG.
    fn fetch(&self, file: &CameraFilePath) -> Result<bool> {
        let folder = file.folder();
        let name = file.name();
        let attempt = format!("cannot download {name}");
        let download = self.camera.fs().download(&folder, &name).explained(&attempt).map_err(Failure::with_cure)?;
        let bytes = download.get_data(self.context).explained(&attempt)?;
        let is_jpeg = bytes.starts_with(&JPEG_START);
        if is_jpeg {
            save(&bytes, self.jpeg)?;
        } else {
            let extension = Path::new(&*name).extension().unwrap_or("raw".as_ref());
            save(&bytes, &self.raw_folder.join(self.jpeg.file_name().unwrap_or_default()).with_extension(extension))?;
        }
        let attempt = format!("cannot delete {name} from the camera's card");
        match self.camera.fs().delete_file(&folder, &name).explained(&attempt) {
            Err(failure) if failure.kind != ErrorKind::NotSupported => println!("{failure}"),
            _ => {}
        }
        Ok(is_jpeg)
    }
}

/// Once this returns, the file is whole and survives a power cut; only then may the card's copy go.
fn save(bytes: &[u8], path: &Path) -> Result<()> {
    let folder = std::path::absolute(path)?.with_file_name("");
    let mut file =
        tempfile::NamedTempFile::new_in(&folder).with_context(|| format!("cannot write to {}", folder.display()))?;
    let written = file.write_all(bytes).and_then(|()| file.as_file().sync_all());
    written.with_context(|| format!("cannot write {}", path.display()))?;
    file.persist(path)?;
    Ok(std::fs::File::open(folder)?.sync_all()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sony_that_cannot_fire_is_told_its_mode() {
        assert!(how_to_allow_capture("Sony Alpha-A6000 (MTP)").contains("PC Control"));
        assert!(!how_to_allow_capture("Canon PowerShot A2200").contains("Sony"));
    }
}
