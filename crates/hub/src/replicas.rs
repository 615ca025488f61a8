//! The copy of each unit's database, and the part of it that belongs to each of the unit's stays.

use crate::error::{Result, bad};
use crate::hub::{Hub, timestamp};
use crate::ids::UnitId;
use crate::units::Unit;
use growth::{Note, NoteId};
use jiff::{Timestamp, tz::TimeZone};
use measure::Day;
use protocol::Request;
use rusqlite::params;
use serde_json::{Map, Value};
use std::collections::HashMap;
use store::{Profile, Store, StoredNote, Window};

/// These `[block]` settings say how the unit measures. The others describe one block.
const SETTINGS_OF_THE_UNIT: [&str; 2] = ["crop", "units"];

/// `[block]` settings by name.
pub(crate) type BlockSettings = Map<String, Value>;

pub(crate) fn block_settings(profile: &Profile) -> Result<BlockSettings> {
    let mut settings: BlockSettings = serde_json::from_value(serde_json::to_value(&profile.block)?)?;
    settings.retain(|key, _| !SETTINGS_OF_THE_UNIT.contains(&key.as_str()));
    Ok(settings)
}

/// The profile without those settings that the card still carries from the block before.
fn without_inherited(profile: Profile, inherited: &BlockSettings) -> Result<Profile> {
    let mut settings: BlockSettings = serde_json::from_value(serde_json::to_value(&profile.block)?)?;
    settings.retain(|key, value| inherited.get(key) != Some(value));
    Ok(Profile { block: serde_json::from_value(settings.into())?, ..profile })
}

fn day_of(at: Timestamp, zone: &TimeZone) -> Day {
    Day::of(zone.to_datetime(at).date())
}

impl Hub {
    /// What the unit measured and was told during this stay, and nothing else. It is read-only.
    pub fn replica(&self, unit: &Unit) -> Result<Store> {
        let whole = self.whole_replica(unit.device)?;
        if !unit.has_moved() {
            return Ok(whole.read_only()?);
        }
        let window = self.window(unit, &whole)?;
        Ok(whole.narrowed(&window)?)
    }

    /// All that a unit has sent, from every farm that it has served. For uploads; never for what a person sees.
    pub fn whole_replica(&self, unit: UnitId) -> Result<Store> {
        let path = self.folder.replica(unit);
        if !path.exists() {
            // Made aside, as SQLite fails at once when two connections set the same new file up.
            let aside = tempfile::tempdir_in(self.folder.partial())?;
            let made = aside.path().join("new.db");
            Store::open(&made)?;
            // If this fails, another has made it meanwhile, or the next step does.
            std::fs::hard_link(made, &path).ok();
        }
        let store = Store::open(&path)?;
        store.catch_up_with_new_rules()?;
        Ok(store)
    }

    pub(crate) fn window(&self, unit: &Unit, whole: &Store) -> Result<Window> {
        let profile = self.profile_of(unit, whole)?;
        let zone = profile.zone();
        let days = unit.days();
        let is_present = unit.moved_on.is_none();
        let is_own = |at| is_present && days.contains(&day_of(at, &zone));
        let mut health = whole.health()?.filter(|health| is_own(health.at));
        if let Some(health) = &mut health {
            health.faults.retain(|fault| is_own(fault.at));
        }
        let checkup = whole.get(store::CHECKUP)?.filter(|checkup| is_own(checkup.at));
        let notes = self.notes_of(unit, whole, &zone)?;
        Ok(Window { days, notes, profile, health, checkup })
    }

    fn profile_of(&self, unit: &Unit, whole: &Store) -> Result<Profile> {
        match self.value::<Option<String>>("SELECT profile FROM units WHERE id = ?", [unit.id])? {
            Some(frozen) => Ok(serde_json::from_str(&frozen)?),
            None => without_inherited(whole.profile()?, &self.inherited_settings(unit.id)?),
        }
    }

    pub(crate) fn inherited_settings(&self, unit: UnitId) -> Result<BlockSettings> {
        let json: String = self.value("SELECT coalesce(inherited, '{}') FROM units WHERE id = ?", [unit])?;
        Ok(serde_json::from_str(&json)?)
    }

    pub(crate) fn set_inherited_settings(&self, unit: UnitId, settings: &BlockSettings) -> Result<()> {
        self.execute("UPDATE units SET inherited = ? WHERE id = ?", params![serde_json::to_string(settings)?, unit])?;
        Ok(())
    }

    /// The ids of a stay's entries. One that was made on the card itself goes by its photo, or else by when it was made.
    fn notes_of(&self, unit: &Unit, whole: &Store, zone: &TimeZone) -> Result<Vec<NoteId>> {
        // Read first: an entry is assigned before the replica shows it.
        let origins = whole.note_origins()?;
        let sql = "SELECT note_id, max(stay_id IS ?) FROM stay_notes WHERE device_id = ? GROUP BY note_id";
        let assigned = self.rows(sql, [unit.id, unit.device], |row| <(String, bool)>::try_from(row))?;
        let mut is_own: HashMap<NoteId, bool> = assigned.into_iter().map(|(id, is_own)| (id.into(), is_own)).collect();
        for origin in origins {
            let day = origin.photo_day.unwrap_or_else(|| day_of(timestamp(origin.noted_at), zone));
            let withdraws_own = origin.withdraws.and_then(|id| is_own.get(&id).copied());
            is_own.entry(origin.id).or_insert(withdraws_own.unwrap_or_else(|| unit.days().contains(&day)));
        }
        Ok(is_own.into_iter().filter(|(_, own)| *own).map(|(id, _)| id).collect())
    }

    pub(crate) fn assign_note(&self, device: UnitId, note: &NoteId, stay: Option<UnitId>) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO stay_notes VALUES (?, ?, ?)", params![device, note.as_str(), stay])?;
        Ok(())
    }

    /// Adds an entry. It counts in the hub's report at once, and in the unit's own from its next contact.
    pub(crate) fn note(&self, unit: &Unit, stored: StoredNote) -> Result<()> {
        self.store_note(unit, stored)?;
        self.summarise(unit)
    }

    /// The same, for a caller that summarises the unit afterwards.
    pub(crate) fn store_note(&self, unit: &Unit, stored: StoredNote) -> Result<()> {
        // The unit tracks all of its stays, and this entry would start a new season in another's.
        if let Note::Moved { date } = stored.note
            && (unit.moved_on.is_some() || !unit.days().contains(&Day::of(date)))
        {
            return Err(bad("the unit has been moved between blocks, and that day is not in its present stay"));
        }
        let whole = self.whole_replica(unit.device)?;
        whole.transaction(|| {
            whole.add_note(&stored)?;
            self.transaction(|| {
                self.require_unmoved(unit)?;
                if unit.has_moved() {
                    self.assign_note(unit.device, &stored.id, Some(unit.id))?;
                }
                // A card that now serves another block has no use for it.
                if unit.moved_on.is_none() {
                    self.order(unit.id, &Request::Note(stored.clone().into()))
                } else {
                    Ok(())
                }
            })
        })
    }
}
