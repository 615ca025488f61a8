//! Puts a backup back without undoing what has been revoked since.

use crate::backup::{copy_files, flush};
use crate::error::{Result, bad};
use crate::folder::{Folder, database_files};
use crate::hub::Hub;
use crate::user::User;
use anyhow::Context;
use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub struct Restored {
    /// People, tokens, farms and moves are as the replaced hub had them. Otherwise they are the backup's,
    /// and await an administrator's confirmation.
    pub access_carried_over: bool,
    /// Holds the files that were replaced, if any were.
    pub replaced: Option<PathBuf>,
}

/// Restores a stopped hub's folder, which need not exist. The backup is only read, and nothing is deleted.
pub fn restore(backup: &Path, into: &Path) -> Result<Restored> {
    let backup = Folder::at(backup);
    let target = Folder::at(into);
    backup.require_hub()?;
    target.create()?;
    if backup.path().canonicalize()? == into.canonicalize()? {
        return Err(bad("the backup and --data are the same folder"));
    }
    let _lock = target.lock_to_restore()?;

    // All that can fail is done aside first.
    let aside = tempfile::tempdir_in(into)?;
    let staged = Folder::at(aside.path());
    let copy = stage(&backup, &staged).with_context(|| format!("cannot restore {}", backup.path().display()))?;
    let access_carried_over = is_continued_in(&copy, &target)?;
    drop(copy);

    let moment = jiff::Timestamp::now().strftime("%Y-%m-%dT%H%M%S%.3f");
    let replaced = Folder::at(&into.join(format!("replaced-{moment}")));
    if !access_carried_over {
        // The database goes first: should this be cut short, no hub is left to show another's measurements.
        set_aside(&database_files(&target.database()), replaced.path())?;
        for part in [target.replicas(), target.pictures(), target.partial(), target.updates()] {
            // An empty one is not worth keeping.
            if std::fs::remove_dir(&part).is_err() {
                set_aside(&[part], replaced.path())?;
            }
        }
        target.create()?;
    }
    copy_files(&backup, &target)?;
    for unit in staged.replica_ids()? {
        set_aside(&database_files(&target.replica(unit)), &replaced.replicas())?;
        std::fs::rename(staged.replica(unit), target.replica(unit))?;
    }
    flush(&target)?;
    if !access_carried_over {
        std::fs::rename(staged.database(), target.database())?;
    }

    let hub = Hub::open(into)?;
    hub.record(&User::shell(), None, format!("Restored the backup {}", backup.path().display()))?;
    for unit in hub.units()?.iter().filter(|unit| access_carried_over && target.replica(unit.device).exists()) {
        hub.summarise(unit)?;
    }
    let replaced = Some(replaced.path().to_owned()).filter(|path| path.exists());
    Ok(Restored { access_carried_over, replaced })
}

/// Copies the backup's databases, and checks each.
fn stage(backup: &Folder, staged: &Folder) -> Result<Hub> {
    staged.create()?;
    staged.mark_as_backup()?;
    copy_database(&backup.database(), &staged.database())?;
    let hub = Hub::open(staged.path())?;
    if !hub.is_sound() {
        return Err(bad("its hub.db is damaged"));
    }
    for unit in backup.replica_ids()? {
        copy_database(&backup.replica(unit), &staged.replica(unit))?;
        let checked = store::Store::open(&staged.replica(unit)).and_then(|store| store.check());
        checked.with_context(|| format!("cannot use units/{unit}.db"))?;
    }
    Ok(hub)
}

/// With its write-ahead log, which a folder that was copied by hand may have.
fn copy_database(from: &Path, to: &Path) -> Result<()> {
    for (from, to) in database_files(from).iter().zip(database_files(to)).filter(|(from, _)| from.exists()) {
        // Not `fs::copy`, which would keep a read-only backup's mode.
        std::io::copy(&mut std::fs::File::open(from)?, &mut std::fs::File::create(to)?)?;
    }
    Ok(())
}

/// Whether the folder holds a sound and no older state of the hub that the backup was made from.
fn is_continued_in(backup: &Hub, folder: &Folder) -> Result<bool> {
    let Some(present) = Hub::open_existing(folder.path()).ok().filter(Hub::is_sound) else { return Ok(false) };
    // A backup of 0.1.0 has no id, and is known by the digests of its units' tokens.
    let marks = |hub: &Hub| -> Result<HashSet<String>> {
        let sql = "SELECT id FROM hub UNION SELECT digest FROM unit_tokens";
        Ok(hub.rows(sql, [], |row| row.get(0))?.into_iter().collect())
    };
    let last_change = |hub: &Hub| hub.value::<i64>("SELECT coalesce(max(id), 0) FROM changes", []);
    let is_same_hub = !marks(backup)?.is_disjoint(&marks(&present)?);
    Ok(is_same_hub && last_change(&present)? >= last_change(backup)?)
}

fn set_aside(paths: &[PathBuf], folder: &Path) -> Result<()> {
    for path in paths.iter().filter(|path| path.exists()) {
        std::fs::create_dir_all(folder)?;
        let name = path.file_name().ok_or(std::io::Error::from(ErrorKind::InvalidFilename))?;
        std::fs::rename(path, folder.join(name))?;
    }
    Ok(())
}
