//! A farm's table of blocks, and its packout.

use crate::document::{Document, Entry, KeyFigure, Section, Table};
use crate::sheet::{Cell, Sheet, json_word};
use crate::{BlockSummary, Grading, Printable, Ruler, UnitWarning, chart, long_date, sections};
use growth::Units;
use growth::farm::{Interval, Packout};
use jiff::civil::Date;
use serde::Serialize;

const BLOCK_COLUMNS: &[&str] = &[
    "farm",
    "block",
    "variety",
    "call",
    "status",
    "measured_on",
    "unit",
    "diameter",
    "plus_minus",
    "growth_per_day",
    "forecast",
    "forecast_low",
    "forecast_high",
    "target",
    "harvest",
    "hectares",
    "trees",
    "fruit_a_tree",
    "tonnes",
    "tonnes_low",
    "tonnes_high",
    "bins",
    "bins_low",
    "bins_high",
    "crop_warnings",
    "unit_warnings",
];
const CLASS_COLUMNS: &[&str] = &[
    "part",
    "name",
    "class",
    "least_mm",
    "share",
    "share_low",
    "share_high",
    "tonnes",
    "tonnes_low",
    "tonnes_high",
    "bins",
    "bins_low",
    "bins_high",
];

#[derive(Debug, Serialize)]
pub struct FarmBlock {
    #[serde(flatten)]
    pub summary: BlockSummary,
    pub packout: Option<Packout>,
}

impl FarmBlock {
    fn tonnes(&self) -> Option<Interval> {
        self.packout.as_ref()?.tonnes
    }
}

#[derive(Debug, Serialize)]
pub struct FarmReport {
    pub name: String,
    pub date: Date,
    pub units: Units,
    /// Of the blocks that have tonnes.
    pub packout: Option<Packout>,
    /// The one to walk first is first.
    pub blocks: Vec<FarmBlock>,
}

impl FarmReport {
    /// Every block is given in the first one's units.
    pub fn new(name: &str, date: Date, mut blocks: Vec<BlockSummary>, grading: &Grading) -> Self {
        let units = blocks.first().map(|block| block.units).unwrap_or_default();
        blocks.iter_mut().for_each(|block| block.units = units);
        let lots: Vec<_> = blocks.iter().filter_map(BlockSummary::lot).collect();
        let first_weighed = blocks.iter().find(|block| block.lot().is_some_and(|lot| lot.fruit.is_some()));
        let packout =
            first_weighed.and_then(|block| Packout::of_farm(&lots, &grading.table_for(block), grading.bin_kg()));
        BlockSummary::rank(&mut blocks);
        let blocks = blocks.into_iter().map(|summary| FarmBlock { packout: summary.packout(grading), summary });
        Self { name: name.to_owned(), date, units, packout, blocks: blocks.collect() }
    }

    fn key_figures(&self) -> Vec<KeyFigure> {
        let Some(packout) = &self.packout else { return Vec::new() };
        let amount = |label: &str, amount| {
            let entry = sections::amount_entry(amount);
            KeyFigure { label: label.into(), value: entry.text, detail: format!("90% range {}", entry.detail) }
        };
        let weighed = self.blocks.iter().filter_map(FarmBlock::tonnes).count();
        let blocks = KeyFigure {
            label: "Blocks".into(),
            value: format!("{weighed} of {}", self.blocks.len()),
            detail: "in these totals".into(),
        };
        vec![amount("Tonnes", packout.tonnes), amount("Bins", packout.bins), blocks]
    }

    fn blocks_table(&self) -> Table {
        let ruler = Ruler::of(self.units);
        let row = |block: &FarmBlock| {
            let summary = &block.summary;
            let growth =
                summary.growth_per_day.map(|growth| format!("+{} a day", sections::finer(ruler).number(growth.0)));
            let size = summary.diameter.map(|size| Entry::new(ruler.number(size.0), growth.unwrap_or_default()));
            vec![
                Entry::new(&summary.facts.name, summary.headline()).linked(summary.link()),
                size.unwrap_or_else(Entry::unknown),
                sections::forecast_entry(summary.forecast, ruler),
                summary.target_mm.map_or_else(Entry::unknown, |target| Entry::new(ruler.number(target.0), "")),
                sections::amount_entry(block.tonnes()),
            ]
        };
        let header = ["Block", &format!("Size, {}", ruler.unit), "At harvest", "Target", "Tonnes"].map(String::from);
        Table { header: header.into(), rows: self.blocks.iter().map(row).collect() }
    }

    fn blocks_sheet(&self) -> Sheet {
        let mut sheet = Sheet::new("Blocks", BLOCK_COLUMNS);
        for FarmBlock { summary, packout } in &self.blocks {
            let facts = &summary.facts;
            let unit_warnings: Vec<_> = summary.unit_warnings().map(UnitWarning::sentence).collect();
            let mut cells = vec![
                ("farm", Cell::text(&self.name)),
                ("block", Cell::text(&facts.name)),
                ("variety", Cell::text(&facts.variety)),
                ("call", Cell::Text(json_word(summary.call))),
                ("harvest", Cell::date(summary.harvest)),
                ("hectares", Cell::number(facts.hectares)),
                ("trees", Cell::number(facts.trees.map(|trees| trees as f32))),
                ("fruit_a_tree", Cell::number(summary.fruit_a_tree)),
                ("crop_warnings", Cell::text(summary.crop_warnings().join(" "))),
                ("unit_warnings", Cell::text(unit_warnings.join(" "))),
            ];
            cells.extend(summary.cells());
            cells.extend(packout.iter().flat_map(|packout| sections::weight_cells(packout.tonnes, packout.bins)));
            sheet.push_named(cells);
        }
        sheet
    }

    fn packout_sheet(&self) -> Sheet {
        let mut sheet = Sheet::new("Packout", CLASS_COLUMNS);
        let blocks = self.blocks.iter().map(|block| ("block", &block.summary.facts.name, &block.packout));
        for (part, name, packout) in [("farm", &self.name, &self.packout)].into_iter().chain(blocks) {
            for class in packout.iter().flat_map(|packout| &packout.classes) {
                let start = [
                    ("part", Cell::text(part)),
                    ("name", Cell::text(name)),
                    ("class", Cell::text(&class.name)),
                    ("least_mm", Cell::number(class.least_mm.0)),
                ];
                sheet.push_named(start.into_iter().chain(sections::class_cells(class)));
            }
        }
        sheet
    }
}

impl Printable for FarmReport {
    fn document(&self) -> Document {
        let is_partial = self.blocks.iter().any(|block| block.tonnes().is_none());
        let why =
            "A block has tonnes once it has a forecast, and its trees and fruit a tree are entered under its Plan.";
        let mut all = vec![Section::listed("The blocks", self.blocks_table(), is_partial.then(|| why.to_owned()))];
        if let Some(packout) = &self.packout {
            let basis = vec!["The ranges take the crop loads that were entered as right.".to_owned()];
            all.extend(
                chart::bars(&sections::bars(packout)).map(|bars| Section::drawn("Expected at harvest", bars, [])),
            );
            all.extend(sections::packout(packout, self.units, basis).map(|section| Section { wide: false, ..section }));
        }
        Document {
            title: self.name.clone(),
            subtitle: long_date(self.date),
            simulated: self.blocks.iter().any(|block| block.summary.simulated),
            figures: self.key_figures(),
            sections: all,
            ..Document::default()
        }
    }

    fn sheets(&self) -> Vec<Sheet> {
        vec![self.blocks_sheet(), self.packout_sheet()]
    }
}
