//! Enrolling, renaming and revoking units, and their tokens.

use crate::error::{Result, bad};
use crate::hub::Hub;
use crate::ids::{FarmId, UnitId};
use crate::names::checked_name;
use crate::places::Farm;
use crate::units::Unit;
use crate::user::User;
use measure::Digest;
use rusqlite::params;

impl Hub {
    /// Enrols a unit and returns its id and token. The token is shown this once.
    pub fn add_unit(&self, farm: &str, block: &str, name: &str) -> Result<(UnitId, String)> {
        let shell = User::shell();
        let (id, token) =
            self.transaction(|| self.enrol(&shell, &self.farm_named_or_new(&shell, farm)?, block, name))?;
        self.joined(id)?;
        Ok((id, token))
    }

    /// The caller follows this with `joined`, outside any transaction.
    pub(crate) fn enrol(&self, by: &User, farm: &Farm, block: &str, name: &str) -> Result<(UnitId, String)> {
        let name = checked_name("unit's name", name)?;
        self.transaction(|| {
            self.require_free_name(farm.id, name, None)?;
            let block = self.block_named_or_new(by, farm, block)?;
            let token = store::random_id();
            let sql = "INSERT INTO units (farm_id, block_id, name, token) VALUES (?, ?, ?, ?) RETURNING id";
            let id = self.value(sql, params![farm.id, block.id, name, Digest::of(token.as_bytes())])?;
            self.remember_token(id)?;
            self.record(by, Some(farm.id), format!("Enrolled {name} in {} as unit {id}", block.name))?;
            Ok((id, token))
        })
    }

    /// Settles a unit in the block that it was just enrolled in or moved to.
    pub(crate) fn joined(&self, id: UnitId) -> Result<()> {
        let unit = self.unit(id)?;
        self.give_block_entries(&unit)?;
        if unit.has_moved() { self.summarise(&unit) } else { Ok(()) }
    }

    pub(crate) fn unit_named(&self, farm: FarmId, name: &str) -> Result<Option<Unit>> {
        let condition = "units.farm_id = ? AND units.name = ? AND device_id IS NULL";
        Ok(self.units_where(condition, params![farm, name.trim()])?.pop())
    }

    pub(crate) fn require_free_name(&self, farm: FarmId, name: &str, own: Option<UnitId>) -> Result<()> {
        match self.unit_named(farm, name)?.filter(|other| Some(other.id) != own) {
            Some(other) => Err(bad(format!("{} already has a unit named {name}", other.farm))),
            None => Ok(()),
        }
    }

    /// Fails for a past stay, whose unit is no longer its farm's to manage.
    pub(crate) fn require_present(&self, unit: &Unit) -> Result<()> {
        match unit.moved_on {
            Some(date) => Err(bad(format!("{} left {} on {}", unit.name, unit.title(), report::long_date(date)))),
            None => self.require_unmoved(unit),
        }
    }

    pub(crate) fn rename_unit(&self, by: &User, unit: &Unit, name: &str) -> Result<()> {
        let name = checked_name("unit's name", name)?;
        self.transaction(|| {
            self.require_present(unit)?;
            self.require_free_name(unit.farm_id, name, Some(unit.id))?;
            self.execute("UPDATE units SET name = ? WHERE id = ?", params![name, unit.id])?;
            self.record(by, Some(unit.farm_id), format!("Renamed the unit {} to {name}", unit.name))
        })
    }

    /// The old token stops working.
    pub fn renew_token(&self, unit: UnitId) -> Result<String> {
        self.renew_token_as(&User::shell(), &self.unit(unit)?)
    }

    pub(crate) fn renew_token_as(&self, by: &User, unit: &Unit) -> Result<String> {
        let token = store::random_id();
        self.set_token(by, unit, Some(Digest::of(token.as_bytes())), "Gave a new token to")?;
        Ok(token)
    }

    pub fn revoke_token(&self, unit: UnitId) -> Result<()> {
        self.revoke_token_as(&User::shell(), &self.unit(unit)?)
    }

    pub(crate) fn revoke_token_as(&self, by: &User, unit: &Unit) -> Result<()> {
        self.set_token(by, unit, None, "Revoked")
    }

    fn set_token(&self, by: &User, unit: &Unit, digest: Option<Digest>, did: &str) -> Result<()> {
        self.transaction(|| {
            self.require_present(unit)?;
            let sql = "UPDATE units SET token = ?, unconfirmed = 0, full_at = NULL WHERE id = ?";
            self.execute(sql, params![digest, unit.id])?;
            self.remember_token(unit.id)?;
            self.record(by, Some(unit.farm_id), format!("{did} the unit {}", unit.name))
        })
    }

    fn remember_token(&self, unit: UnitId) -> Result<()> {
        self.execute("INSERT INTO unit_tokens SELECT token, id FROM units WHERE id = ? AND token IS NOT NULL", [unit])?;
        Ok(())
    }

    /// Whose token this is or was.
    pub(crate) fn unit_of_token(&self, digest: Digest) -> Result<Option<UnitId>> {
        self.row("SELECT unit_id FROM unit_tokens WHERE digest = ?", [digest], |row| row.get(0))
    }

    /// Lets the units that came back with a backup upload again, and returns how many there were.
    pub fn confirm_units(&self) -> Result<usize> {
        self.confirm_units_as(&User::shell())
    }

    pub(crate) fn confirm_units_as(&self, by: &User) -> Result<usize> {
        self.transaction(|| {
            let count = self.execute("UPDATE units SET unconfirmed = 0 WHERE unconfirmed", [])?;
            self.record(by, None, format!("Confirmed the units that came back with a backup: {count}"))?;
            Ok(count)
        })
    }
}
