//! Updates of the program and the model. They live in the data folder, since the root may be read-only.
//!
//! The packaged program always starts first and hands over to the newest release. A new release is on
//! trial until it has measured a photo and reached the hub; one that does not is dropped by the packaged
//! program, which no update can break.

pub mod release;

use crate::config::Config;
use crate::folder::{Folder, file_name, write_whole};
use anyhow::{Context, Result, ensure};
use measure::Digest;
use release::{MODEL, PROGRAMS, Release};
use serde::{Deserialize, Serialize};
use std::fs;
use std::os::unix::{fs::PermissionsExt, process::CommandExt};
use std::path::PathBuf;

const STARTS_ON_TRIAL: u32 = 3;
const HANDED_OVER: &str = "ORCHARDCAM_RELEASE";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const STATE: &str = "state.json";

/// Programs of different ages share this, so fields may be added but never changed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct State {
    /// The packaged program's version. A newly installed package replaces every update.
    package: String,
    current: Option<i64>,
    trial: Option<i64>,
    starts: u32,
    newest_serial: i64,
    rolled_back: Option<i64>,
}

pub struct Updates {
    folder: PathBuf,
    state: State,
}

/// An update is known by when it was signed.
fn name(serial: i64) -> String {
    format!("update of {}", jiff::Timestamp::from_millisecond(serial).unwrap_or_default().strftime("%Y-%m-%d %H:%M:%S"))
}

impl Updates {
    pub fn of(folder: &Folder) -> Self {
        let state = fs::read(folder.updates().join(STATE)).ok().and_then(|json| serde_json::from_slice(&json).ok());
        Self { folder: folder.updates(), state: state.unwrap_or_default() }
    }

    fn change(&mut self, change: impl FnOnce(&mut State)) -> Result<()> {
        let mut state = self.state.clone();
        change(&mut state);
        if state != self.state {
            write_whole(&self.folder.join(STATE), &serde_json::to_vec(&state)?)?;
            self.state = state;
        }
        Ok(())
    }

    fn running(&self) -> Option<i64> {
        self.state.trial.or(self.state.current)
    }

    fn file(&self, name: &str) -> Option<PathBuf> {
        std::path::absolute(self.folder.join(self.running()?.to_string()).join(name)).ok().filter(|path| path.exists())
    }

    /// Becomes the release that should run, and returns only if that is this program.
    pub fn hand_over(&mut self) -> Result<()> {
        while std::env::var_os(HANDED_OVER).is_none() && self.running().is_some() {
            self.change(|state| {
                if state.package != VERSION {
                    state.current = None;
                    state.trial = None;
                } else if state.trial.is_some() && state.starts >= STARTS_ON_TRIAL {
                    state.rolled_back = state.trial.take();
                }
                state.starts += u32::from(state.trial.is_some());
            })?;
            let Some(program) = self.file(PROGRAMS[0]) else { break };
            let error =
                std::process::Command::new(&program).args(std::env::args_os().skip(1)).env(HANDED_OVER, "1").exec();
            tracing::error!("cannot start {}: {error}", program.display());
            self.change(|state| state.rolled_back = state.trial.take().or_else(|| state.current.take()))?;
        }
        Ok(())
    }

    /// The settings, with the running release's model if it has one.
    pub fn applied_to(&self, config: Config) -> Result<Config> {
        match self.file(MODEL) {
            Some(model) => Ok(config.with_model(&model)?),
            None => Ok(config),
        }
    }

    pub fn version(&self) -> String {
        let on_trial = if self.is_on_trial() { ", on trial" } else { "" };
        self.running().map_or(VERSION.into(), |serial| format!("{VERSION}, {}{on_trial}", name(serial)))
    }

    pub fn is_on_trial(&self) -> bool {
        self.state.trial.is_some()
    }

    /// What to tell the hub, until `forget_rollback`.
    pub fn rollback(&self) -> Option<String> {
        self.state.rolled_back.map(|serial| format!("the {} did not become healthy, and was rolled back", name(serial)))
    }

    pub fn forget_rollback(&mut self) -> Result<()> {
        self.change(|state| state.rolled_back = None)
    }

    /// After a failed trial the program must restart.
    pub fn end_trial(&mut self, healthy: bool) -> Result<()> {
        self.change(|state| match state.trial.take() {
            trial if healthy => state.current = trial,
            trial => state.rolled_back = trial,
        })
    }

    /// Deletes everything but the release in use and the download named `wanted`.
    pub fn tidy(&self, wanted: Option<Digest>) -> Result<()> {
        let releases = [self.state.current, self.state.trial].into_iter().flatten();
        let mut kept: Vec<String> = releases.map(|serial| serial.to_string()).collect();
        kept.push(STATE.into());
        kept.extend(wanted.map(|digest| digest.to_string()));
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            if !kept.contains(&file_name(&path)) {
                if path.is_dir() { fs::remove_dir_all(path)? } else { fs::remove_file(path)? }
            }
        }
        Ok(())
    }

    /// Unpacks a downloaded update, which goes on trial at the next start. What it lacks is carried over.
    pub fn install(&mut self, file: &[u8], key: &str) -> Result<()> {
        let Release { serial, mut files } = Release::verified(file, key)?;
        ensure!(
            serial > self.state.newest_serial,
            "this unit has had it, or a later one; sign it again to go back to it"
        );
        for part in PROGRAMS.into_iter().chain([MODEL]) {
            let is_new = files.iter().any(|(name, _)| name.split('/').next() == Some(part));
            for old in self.file(part).filter(|_| !is_new).iter().flat_map(|path| vision::files_under(path)) {
                let name = if part == MODEL { format!("{MODEL}/{}", file_name(&old)) } else { part.into() };
                files.push((name, fs::read(old)?));
            }
        }
        for (name, bytes) in files {
            let path = self.folder.join(serial.to_string()).join(&name);
            fs::create_dir_all(path.parent().context("a file has no name")?)?;
            write_whole(&path, &bytes)?;
            if PROGRAMS.contains(&name.as_str()) {
                fs::set_permissions(&path, fs::Permissions::from_mode(0o750))?;
            }
        }
        rustix::fs::syncfs(fs::File::open(&self.folder)?)?;
        let is_packaged = std::env::var_os(HANDED_OVER).is_none();
        self.change(|state| {
            state.trial = Some(serial);
            state.starts = 0;
            state.newest_serial = serial;
            if is_packaged {
                state.package = VERSION.into();
            }
        })
    }
}
