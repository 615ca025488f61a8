//! Moves a unit to another block or farm from a date.
//!
//! No measurement is copied. The stay that ends gets a row of its own, with all that was said of the unit there,
//! and each of the two rows sees only its own days of the one replica.

use crate::error::{Result, bad};
use crate::hub::Hub;
use crate::ids::UnitId;
use crate::names::checked_name;
use crate::orders::settings_in_force;
use crate::places::Farm;
use crate::replicas::block_settings;
use crate::units::Unit;
use crate::user::User;
use growth::Note;
use jiff::civil::Date;
use measure::Day;
use protocol::Request;
use report::long_date;
use rusqlite::params;
use std::collections::HashSet;
use store::{Store, StoredNote};

/// A move takes the unit off its old block's ranking at once, so it cannot be entered long before.
const MAX_DAYS_AHEAD: i32 = 14;

pub(crate) struct Move<'a> {
    pub farm: &'a Farm,
    pub block: &'a str,
    /// The unit's name there.
    pub name: &'a str,
    /// The first day that belongs to the new block.
    pub from: Date,
}

impl Hub {
    /// Says why a move cannot be made, without making it.
    pub(crate) fn check_move(&self, unit: &Unit, to: &Move, today: Date) -> Result<()> {
        self.require_present(unit)?;
        self.require_free_name(to.farm.id, checked_name("unit's name", to.name)?, Some(unit.id))?;
        if self.find_block(to.farm.id, to.block)?.is_some_and(|block| block.id == unit.block_id) {
            return Err(bad(format!("{} already stands in {}", unit.name, unit.title())));
        }
        if let Some(since) = unit.since.filter(|&since| to.from < since) {
            return Err(bad(format!("the unit came to this block on {}; give that day or a later", long_date(since))));
        }
        if Day::of(to.from) - Day::of(today) > MAX_DAYS_AHEAD {
            return Err(bad(format!("a move can be entered at most {MAX_DAYS_AHEAD} days ahead")));
        }
        Ok(())
    }

    pub(crate) fn move_unit(&self, by: &User, unit: &Unit, to: &Move) -> Result<()> {
        let whole = self.whole_replica(unit.device)?;
        // The unit starts a new season on that day, so that no fruit is followed from one tree to the other.
        let marker = StoredNote::new(Note::Moved { date: to.from });
        whole.transaction(|| {
            self.transaction(|| {
                self.check_move(unit, to, whole.profile()?.today())?;
                let settings = settings_in_force(&self.orders(unit)?).map(str::to_owned);
                let past = self.leave_stay_behind(unit, to, &whole)?;
                whole.add_note(&marker)?;
                self.assign_note(unit.id, &marker.id, None)?;
                self.order(unit.id, &Request::Note(marker.clone().into()))?;
                self.execute(
                    "UPDATE orders SET past_stay_id = ? WHERE unit_id = ? AND past_stay_id IS NULL",
                    [past, unit.id],
                )?;
                self.begin_stay(by, unit, to, &whole)?;
                match settings {
                    Some(text) => self.order(unit.id, &Request::Settings(portable(&text, to.farm.id == unit.farm_id))),
                    None => Ok(()),
                }
            })
        })?;
        let stays = self.stays_for(&User::shell(), unit.id)?;
        if let Some(past) = stays.iter().find(|stay| stay.moved_on == Some(to.from)) {
            self.summarise(past)?;
        }
        self.joined(unit.id)
    }

    /// Returns the id of the past stay.
    fn leave_stay_behind(&self, unit: &Unit, to: &Move, whole: &Store) -> Result<UnitId> {
        let window = self.window(unit, whole)?;
        let sql =
            "INSERT INTO units (farm_id, block_id, name, treatment, heard_at, since, moved_on, device_id, profile)
                   SELECT farm_id, block_id, name, treatment, heard_at, since, ?, id, ? FROM units WHERE id = ?
                   RETURNING id";
        let past = self.value(sql, params![Day::of(to.from), serde_json::to_string(&window.profile)?, unit.id])?;
        self.execute("DELETE FROM stay_notes WHERE device_id = ?1 AND stay_id = ?1", [unit.id])?;

        // Within a farm, readings go with their photos. Nothing that one farm entered goes to another.
        let same_farm = to.farm.id == unit.farm_id;
        let own: HashSet<_> = window.notes.into_iter().collect();
        let mut taken_along = HashSet::new();
        for origin in whole.note_origins()?.into_iter().filter(|origin| own.contains(&origin.id)) {
            let follows_photo = same_farm && origin.photo_day.is_some_and(|day| day >= Day::of(to.from));
            let follows_entry = origin.withdraws.is_some_and(|id| taken_along.contains(&id));
            if follows_photo || follows_entry {
                self.assign_note(unit.id, &origin.id, Some(unit.id))?;
                taken_along.insert(origin.id);
            } else {
                self.assign_note(unit.id, &origin.id, Some(past))?;
            }
        }
        Ok(past)
    }

    fn begin_stay(&self, by: &User, unit: &Unit, to: &Move, whole: &Store) -> Result<()> {
        let block = self.block_named_or_new(by, to.farm, to.block)?;
        let sql = "UPDATE units SET farm_id = ?, block_id = ?, name = ?, since = ?, treatment = '', summary = NULL
                   WHERE id = ?";
        self.execute(sql, params![block.farm_id, block.id, to.name.trim(), Day::of(to.from), unit.id])?;
        self.set_inherited_settings(unit.id, &block_settings(&whole.profile()?)?)?;
        self.execute("DELETE FROM alerts WHERE unit_id = ?", [unit.id])?;
        let what =
            format!("Moved {} from {} to {} from {}", unit.name, unit.title(), block.title(), long_date(to.from));
        self.record(by, Some(block.farm_id), what)
    }
}

/// Settings without what describes the old block and, for another farm, where the old one lies.
fn portable(settings: &str, same_farm: bool) -> String {
    let mut table = unit::config::parse_table(settings).unwrap_or_default();
    if let Some(toml::Value::Table(block)) = table.get_mut("block") {
        block.retain(|key, _| key == "crop");
    }
    if !same_farm && let Some(toml::Value::Table(place)) = table.get_mut("place") {
        place.retain(|key, _| key == "time_zone");
    }
    table.retain(|_, section| section.as_table().is_none_or(|section| !section.is_empty()));
    table.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whatever else is kept by a unit's id would pass to the next farm. Teach `move_unit` about it, then list it here.
    #[test]
    fn a_move_knows_of_all_that_is_kept_about_a_unit() {
        let (hub, _folder) = Hub::for_test();
        let names = |sql: &str| hub.rows(sql, [], |row| row.get::<_, String>(0)).unwrap().join(" ");
        let tables = "SELECT DISTINCT tables.name FROM sqlite_schema AS tables, pragma_foreign_key_list(tables.name)
                      WHERE \"table\" = 'units' ORDER BY 1";
        assert_eq!(names(tables), "alerts orders stay_notes unit_tokens units");
        assert_eq!(
            names("SELECT name FROM pragma_table_info('units')"),
            "id farm_id block_id name treatment token heard_at summary since moved_on device_id profile inherited \
             unconfirmed full_at by_hand"
        );
    }

    #[test]
    fn settings_travel_without_the_old_block_or_the_old_farms_position() {
        let settings = "[block]\nvariety = 'Gala'\n[place]\nlatitude = 44.5\nlongitude = 11.4\n[hub]\nevery = '2h'";
        assert_eq!(portable(settings, false), "[hub]\nevery = \"2h\"\n");
        assert!(portable(settings, true).contains("latitude"));
    }
}
