//! Farms and blocks: their names, and who may see them.

use crate::error::{Error, Result, bad};
use crate::hub::Hub;
use crate::ids::{BlockId, FarmId};
use crate::names::{Spelling, checked_name};
use crate::user::User;
use rusqlite::{Params, params};

#[derive(Clone)]
pub(crate) struct Farm {
    pub id: FarmId,
    pub name: String,
}

#[derive(Clone)]
pub(crate) struct Block {
    pub id: BlockId,
    pub farm_id: FarmId,
    pub farm: String,
    pub name: String,
}

impl Block {
    pub fn title(&self) -> String {
        format!("{}, {}", self.farm, self.name)
    }
}

impl Hub {
    fn farms_where(&self, user: &User, condition: &str, parameters: impl Params) -> Result<Vec<Farm>> {
        let sql = format!("SELECT id, name FROM farms WHERE {} AND {condition} ORDER BY name", user.sees("id"));
        self.rows(&sql, parameters, |row| Ok(Farm { id: row.get(0)?, name: row.get(1)? }))
    }

    pub(crate) fn farms_for(&self, user: &User) -> Result<Vec<Farm>> {
        self.farms_where(user, "TRUE", [])
    }

    pub(crate) fn farm_for(&self, user: &User, id: FarmId) -> Result<Farm> {
        self.farms_where(user, "id = ?", [id])?.pop().ok_or(Error::NotFound)
    }

    fn find_farm(&self, user: &User, name: &str) -> Result<Option<Farm>> {
        Ok(self.farms_where(user, "name = ?", [checked_name("farm", name)?])?.pop())
    }

    pub fn has_farm(&self, name: &str) -> Result<bool> {
        Ok(self.find_farm(&User::shell(), name)?.is_some())
    }

    fn farm_resembling(&self, user: &User, name: &str) -> Result<Option<Farm>> {
        let typed = Spelling::of(name.trim());
        Ok(self.farms_for(user)?.into_iter().find(|farm| typed.resembles(&Spelling::of(&farm.name))))
    }

    /// A farm that exists.
    pub(crate) fn farm_named(&self, user: &User, name: &str) -> Result<Farm> {
        if let Some(farm) = self.find_farm(user, name)? {
            return Ok(farm);
        }
        let guess = self.farm_resembling(user, name)?.map(|farm| format!(" Did you mean {:?}?", farm.name));
        Err(bad(format!(
            "there is no farm named {:?}.{} An administrator adds a new one on the Farms page, \
             or with `orchardcam hub add-farm`",
            name.trim(),
            guess.unwrap_or_default()
        )))
    }

    /// For commands: an administrator's new name makes a farm, unless it looks like a slip for one that exists.
    pub(crate) fn farm_named_or_new(&self, user: &User, name: &str) -> Result<Farm> {
        let is_new = self.find_farm(user, name)?.is_none() && self.farm_resembling(user, name)?.is_none();
        if is_new && user.is_administrator() { self.add_farm_as(user, name) } else { self.farm_named(user, name) }
    }

    pub fn add_farm(&self, name: &str) -> Result<FarmId> {
        Ok(self.add_farm_as(&User::shell(), name)?.id)
    }

    pub(crate) fn add_farm_as(&self, user: &User, name: &str) -> Result<Farm> {
        let name = checked_name("farm", name)?;
        self.transaction(|| {
            if self.has_farm(name)? {
                return Err(bad(format!("there is already a farm named {name}")));
            }
            let id = self.value("INSERT INTO farms (name) VALUES (?) RETURNING id", [name])?;
            self.record(user, Some(id), format!("Added the farm {name}"))?;
            Ok(Farm { id, name: name.to_owned() })
        })
    }

    pub(crate) fn rename_farm(&self, user: &User, farm: &Farm, name: &str) -> Result<()> {
        let name = checked_name("farm", name)?;
        self.transaction(|| {
            if self.execute("UPDATE OR IGNORE farms SET name = ? WHERE id = ?", params![name, farm.id])? == 0 {
                return Err(bad(format!("there is already a farm named {name}")));
            }
            self.record(user, Some(farm.id), format!("Renamed the farm {} to {name}", farm.name))
        })
    }

    fn blocks_where(&self, condition: &str, parameters: impl Params) -> Result<Vec<Block>> {
        let sql = format!(
            "SELECT blocks.id, farm_id, farms.name, blocks.name FROM blocks JOIN farms ON farms.id = farm_id
             WHERE {condition} ORDER BY farms.name, blocks.name"
        );
        self.rows(&sql, parameters, |row| {
            Ok(Block { id: row.get(0)?, farm_id: row.get(1)?, farm: row.get(2)?, name: row.get(3)? })
        })
    }

    pub(crate) fn block_for(&self, user: &User, id: BlockId) -> Result<Block> {
        let condition = format!("{} AND blocks.id = ?", user.sees("farm_id"));
        self.blocks_where(&condition, [id])?.pop().ok_or(Error::NotFound)
    }

    pub(crate) fn blocks_of(&self, farm: FarmId) -> Result<Vec<Block>> {
        self.blocks_where("farm_id = ?", [farm])
    }

    /// In any letter case, though the exact name comes first.
    pub(crate) fn find_block(&self, farm: FarmId, name: &str) -> Result<Option<Block>> {
        let name = checked_name("block", name)?;
        let alike = self.blocks_where("farm_id = ? AND blocks.name = ? COLLATE NOCASE", params![farm, name])?;
        Ok(alike.into_iter().max_by_key(|block| block.name == name))
    }

    pub(crate) fn block_named_or_new(&self, user: &User, farm: &Farm, name: &str) -> Result<Block> {
        self.transaction(|| {
            if let Some(block) = self.find_block(farm.id, name)? {
                return Ok(block);
            }
            let name = name.trim();
            let id =
                self.value("INSERT INTO blocks (farm_id, name) VALUES (?, ?) RETURNING id", params![farm.id, name])?;
            self.record(user, Some(farm.id), format!("Added the block {name}"))?;
            Ok(Block { id, farm_id: farm.id, farm: farm.name.clone(), name: name.to_owned() })
        })
    }

    pub(crate) fn rename_block(&self, user: &User, block: &Block, name: &str) -> Result<()> {
        let name = checked_name("block", name)?;
        self.transaction(|| {
            if self.find_block(block.farm_id, name)?.is_some_and(|other| other.id != block.id) {
                return Err(bad(format!("{} already has a block named {name}", block.farm)));
            }
            self.execute("UPDATE blocks SET name = ? WHERE id = ?", params![name, block.id])?;
            self.record(user, Some(block.farm_id), format!("Renamed the block {} to {name}", block.name))
        })
    }
}
