//! What a grower says of a block and of how the farm packs: all that tonnes and bins need.

use crate::error::{Result, bad};
use crate::hub::Hub;
use crate::ids::{BlockId, FarmId};
use crate::names::checked_name;
use crate::units::Unit;
use growth::DIAMETER_MM;
use growth::classes::ClassTable;
use growth::farm::CropLoad;
use measure::{Day, Mm};
use report::{BlockFacts, Grading};
use rusqlite::params;
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

// Each is far beyond any orchard's, and only catches slips.
const HECTARES: RangeInclusive<f32> = 0.001..=10_000.0;
const TREES: RangeInclusive<u32> = 1..=10_000_000;
const FRUIT_A_TREE: RangeInclusive<f32> = 1.0..=10_000.0;
const BIN_KG: RangeInclusive<f32> = 5.0..=2_000.0;
pub(crate) const MOST_CLASSES: usize = 40;

/// A block's variety and size.
#[derive(Default)]
pub struct Planting<'a> {
    pub variety: &'a str,
    pub hectares: Option<f32>,
    pub trees: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Classes {
    Bands,
    BoxCounts,
    /// Each one's name and least diameter.
    Own(Vec<(String, Mm)>),
}

#[derive(Default)]
pub(crate) struct Packing {
    /// None leaves them to the units' settings.
    pub classes: Option<Classes>,
    pub bin_kg: Option<f32>,
}

impl Packing {
    pub fn grading(&self) -> Grading {
        let classes = self.classes.as_ref().map(|classes| match classes {
            Classes::Bands => ClassTable::bands(),
            Classes::BoxCounts => ClassTable::box_counts(),
            Classes::Own(rows) => ClassTable::new(rows.clone()),
        });
        Grading { classes, bin_kg: self.bin_kg }
    }
}

fn within<T: PartialOrd + std::fmt::Display>(
    what: &str,
    value: Option<T>,
    range: RangeInclusive<T>,
    unit: &str,
) -> Result<()> {
    match value.filter(|value| !range.contains(value)) {
        Some(_) => Err(bad(format!("{what} must be from {} to {}{unit}", range.start(), range.end()))),
        None => Ok(()),
    }
}

fn name_or_none<'a>(what: &str, name: &'a str) -> Result<&'a str> {
    if name.trim().is_empty() { Ok("") } else { checked_name(what, name) }
}

fn check_classes(rows: &[(String, Mm)]) -> Result<()> {
    within("the count of classes", Some(rows.len()), 1..=MOST_CLASSES, "")?;
    let mut sizes = HashSet::new();
    for (name, least) in rows {
        checked_name("name of each class", name)?;
        within(&format!("the least size of {name}"), Some(*least), DIAMETER_MM, " mm")?;
        if !sizes.insert(least.0.to_bits()) {
            return Err(bad(format!("{name} starts at the same size as another class")));
        }
    }
    Ok(())
}

impl Hub {
    /// `condition` is on the table `blocks`. In order of farm and name.
    pub(crate) fn facts_where(&self, condition: &str) -> Result<Vec<BlockFacts>> {
        let mut loads: HashMap<i64, Vec<CropLoad>> = HashMap::new();
        let sql = format!(
            "SELECT block_id, counted_on, fruit_a_tree FROM crop_loads JOIN blocks ON blocks.id = block_id
             WHERE {condition} ORDER BY counted_on"
        );
        for (block, counted_on, fruit_a_tree) in self.rows(&sql, [], |row| row.try_into())? {
            loads.entry(block).or_default().push(CropLoad { counted_on, fruit_a_tree });
        }
        let sql = format!(
            "SELECT blocks.id, farm_id, farms.name, blocks.name, variety, hectares, trees
             FROM blocks JOIN farms ON farms.id = farm_id WHERE {condition} ORDER BY farms.name, blocks.name"
        );
        self.rows(&sql, [], |row| {
            let id = row.get(0)?;
            Ok(BlockFacts {
                id,
                farm_id: row.get(1)?,
                farm: row.get(2)?,
                name: row.get(3)?,
                variety: row.get(4)?,
                hectares: row.get(5)?,
                trees: row.get(6)?,
                crop_loads: loads.remove(&id).unwrap_or_default(),
            })
        })
    }

    pub(crate) fn facts(&self, block: BlockId) -> Result<BlockFacts> {
        self.facts_where(&format!("blocks.id = {block}"))?.pop().ok_or(crate::error::Error::NotFound)
    }

    pub fn set_planting(&self, block: BlockId, planting: &Planting) -> Result<()> {
        let variety = name_or_none("variety", planting.variety)?;
        within("the area", planting.hectares, HECTARES, " hectares")?;
        within("the count of trees", planting.trees, TREES, "")?;
        let sql = "UPDATE blocks SET variety = ?, hectares = ?, trees = ? WHERE id = ?";
        self.execute(sql, params![variety, planting.hectares, planting.trees, block])?;
        Ok(())
    }

    /// Replaces any count of the same day.
    pub fn add_crop_load(&self, block: BlockId, load: CropLoad) -> Result<()> {
        within("fruit a tree", Some(load.fruit_a_tree), FRUIT_A_TREE, "")?;
        within("the year", Some(load.counted_on.date().year()), 2000..=2199, "")?;
        let values = params![block, load.counted_on, load.fruit_a_tree];
        self.execute("INSERT OR REPLACE INTO crop_loads VALUES (?, ?, ?)", values)?;
        Ok(())
    }

    pub(crate) fn remove_crop_load(&self, block: BlockId, counted_on: Day) -> Result<()> {
        self.execute("DELETE FROM crop_loads WHERE block_id = ? AND counted_on = ?", params![block, counted_on])?;
        Ok(())
    }

    /// An empty name takes the unit out of the trial.
    pub fn set_treatment(&self, unit: &Unit, treatment: &str) -> Result<()> {
        let treatment = name_or_none("treatment", treatment)?;
        self.transaction(|| {
            self.require_unmoved(unit)?;
            self.execute("UPDATE units SET treatment = ? WHERE id = ?", params![treatment, unit.id])?;
            Ok(())
        })
    }

    pub(crate) fn packing(&self, farm: FarmId) -> Result<Packing> {
        let sql = "SELECT size_classes, bin_kg FROM farms WHERE id = ?";
        let (classes, bin_kg): (Option<String>, _) = self.row(sql, [farm], |row| row.try_into())?.unwrap_or_default();
        Ok(Packing { classes: classes.as_deref().map(serde_json::from_str).transpose()?, bin_kg })
    }

    pub(crate) fn set_packing(&self, farm: FarmId, packing: &Packing) -> Result<()> {
        within("a bin's weight", packing.bin_kg, BIN_KG, " kg")?;
        if let Some(Classes::Own(rows)) = &packing.classes {
            check_classes(rows)?;
        }
        let classes = packing.classes.as_ref().map(serde_json::to_string).transpose()?;
        self.execute(
            "UPDATE farms SET size_classes = ?, bin_kg = ? WHERE id = ?",
            params![classes, packing.bin_kg, farm],
        )?;
        Ok(())
    }
}
