//! One report for a block, from its units' reports. The summary and the report are also the JSON API.

mod document;
mod sheets;

use crate::build::dated_mm;
use crate::{Concern, Report, Summary, TrialReport, Warning};
use growth::classes::{ClassTable, SizeClass, mean_grams};
use growth::farm::{Call, CropLoad, Disagreement, Lot, Packout, Signs, Stand, Tree, USUAL_BIN_KG, Urgency};
use growth::forecast::Estimate;
use growth::stats::Z90;
use growth::verdict::Verdict;
use growth::{Crop, Units, Work};
use jiff::civil::Date;
use measure::{Day, Mm};
use serde::{Deserialize, Serialize};

/// What a unit brings to its block, besides its summary. A hub stores the brief form of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Contribution {
    pub tree: Option<Tree>,
    pub simulated: bool,
    pub crop: Crop,
    pub variety: String,
    pub size_classes: Vec<(String, f32)>,
}

impl Contribution {
    pub fn of(report: &Report, settings: &growth::Block) -> Self {
        Self {
            tree: report.tree(),
            simulated: report.simulated,
            crop: settings.crop.clone(),
            variety: settings.variety.clone(),
            size_classes: settings.size_classes.clone(),
        }
    }

    pub fn brief(self) -> Self {
        Self { tree: self.tree.map(Tree::brief), ..self }
    }
}

/// A unit in a block.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Member {
    pub id: i64,
    pub name: String,
    pub treatment: String,
    /// Whether the block's figures rest on it.
    pub pooled: bool,
    #[serde(flatten)]
    pub summary: Summary,
    #[serde(skip)]
    pub contribution: Contribution,
}

/// What the hub knows of a block by itself.
#[derive(Clone, Debug, Default, Serialize)]
pub struct BlockFacts {
    pub id: i64,
    pub farm_id: i64,
    pub farm: String,
    pub name: String,
    pub variety: String,
    pub hectares: Option<f32>,
    pub trees: Option<u32>,
    #[serde(skip)]
    pub crop_loads: Vec<CropLoad>,
}

/// How a farm's fruit is packed.
#[derive(Clone, Debug, Default)]
pub struct Grading {
    pub classes: Option<ClassTable>,
    pub bin_kg: Option<f32>,
}

impl Grading {
    pub fn bin_kg(&self) -> f32 {
        self.bin_kg.unwrap_or(USUAL_BIN_KG)
    }

    /// The farm's classes, or else those that a unit's own report would use.
    pub(crate) fn table_for(&self, block: &BlockSummary) -> ClassTable {
        self.classes.clone().unwrap_or_else(|| {
            let mut tables = block.members.iter().map(|member| &member.contribution.size_classes);
            let size_classes = tables.find(|table| !table.is_empty()).cloned().unwrap_or_default();
            ClassTable::of(&growth::Block {
                crop: block.crop(),
                units: block.units,
                size_classes,
                ..Default::default()
            })
        })
    }
}

/// A warning, with the unit that gave it.
#[derive(Clone, Debug, Serialize)]
pub struct UnitWarning {
    pub unit_id: i64,
    pub unit: String,
    #[serde(flatten)]
    pub warning: Warning,
}

impl UnitWarning {
    /// Any other is of the unit itself.
    pub fn is_of_crop(&self) -> bool {
        matches!(self.warning.kind, Concern::Drop | Concern::SlowGrowth)
    }
}

/// The answer for a block. Lengths are in mm.
#[derive(Clone, Debug, Serialize)]
pub struct BlockSummary {
    #[serde(flatten)]
    pub facts: BlockFacts,
    pub date: Date,
    pub simulated: bool,
    /// How the reader likes to read lengths.
    pub units: Units,
    pub call: Call,
    pub measured_on: Option<Date>,
    pub diameter: Option<Mm>,
    /// Half the 90% interval, as is the other.
    pub diameter_doubt: Option<Mm>,
    pub growth_per_day: Option<Mm>,
    pub growth_per_day_doubt: Option<Mm>,
    pub harvest: Option<Date>,
    pub harvest_assumed: bool,
    pub forecast: Option<Estimate>,
    pub target_mm: Option<Mm>,
    pub verdict: Option<Verdict>,
    pub fruit_count: usize,
    pub fruit_a_tree: Option<f32>,
    /// Worst first.
    pub warnings: Vec<UnitWarning>,
    pub members: Vec<Member>,
    #[serde(skip)]
    pub(crate) stand: Option<Stand>,
    #[serde(skip)]
    urgency: Urgency,
}

impl BlockSummary {
    /// `units` is the reader's choice, without which the first unit's setting holds.
    pub fn new(mut facts: BlockFacts, mut members: Vec<Member>, date: Date, units: Option<Units>) -> Self {
        let stand = Stand::of(&members.iter().map(|member| member.contribution.tree.as_ref()).collect::<Vec<_>>());
        for &place in stand.iter().flat_map(|stand| &stand.pooled) {
            members[place].pooled = true;
        }
        if facts.variety.is_empty() {
            let mut varieties = members.iter().map(|member| &member.contribution.variety);
            facts.variety = varieties.find(|variety| !variety.is_empty()).cloned().unwrap_or_default();
        }
        let warnings = warnings_of(&members);
        let is_warned = |kind| warnings.iter().any(|one| one.warning.kind == kind);
        let signs = Signs { dropping: is_warned(Concern::Drop), slowing: is_warned(Concern::SlowGrowth) };
        let urgency = Urgency::of(stand.as_ref(), signs);
        let figures = stand.as_ref();
        let growth = figures.and_then(|stand| stand.growth);
        let harvest = figures.and_then(|stand| stand.harvest.as_ref());
        let crop_load = harvest.and_then(|harvest| CropLoad::of_harvest(&facts.crop_loads, harvest.day));
        Self {
            facts,
            date,
            simulated: members.iter().any(|member| member.contribution.simulated),
            units: units.or(members.first().map(|member| member.summary.units)).unwrap_or_default(),
            call: urgency.call,
            measured_on: figures.map(|stand| stand.day.date()),
            diameter: figures.map(|stand| stand.diameter.value),
            diameter_doubt: figures.map(|stand| stand.diameter.half_range()),
            growth_per_day: growth.map(|growth| growth.value),
            growth_per_day_doubt: growth.map(|growth| growth.half_range()),
            harvest: harvest.map(|harvest| harvest.day.date()),
            harvest_assumed: harvest.is_some_and(|harvest| harvest.assumed),
            forecast: harvest.map(|harvest| harvest.mean.into()),
            target_mm: figures
                .and_then(|stand| stand.target)
                .or(members.iter().find_map(|it| it.summary.target_mm).map(Mm)),
            verdict: figures.and_then(|stand| stand.judgement()?.verdict()),
            fruit_count: figures.map_or(0, |stand| stand.counted),
            fruit_a_tree: crop_load.map(|load| load.fruit_a_tree),
            warnings,
            members,
            stand,
            urgency,
        }
    }

    /// Puts the block to walk first at the top. Those that tie keep their order.
    pub fn rank(blocks: &mut [Self]) {
        blocks.sort_by(|a, b| a.urgency.before(&b.urgency));
    }

    pub(crate) fn crop(&self) -> Crop {
        let pooled = self.members.iter().find(|member| member.pooled);
        pooled.map(|member| member.contribution.crop.clone()).unwrap_or_default()
    }

    pub(crate) fn lot(&self) -> Option<Lot> {
        let load = self.facts.trees.zip(self.fruit_a_tree);
        Some(self.stand.as_ref()?.harvest.as_ref()?.lot(&self.crop(), load))
    }

    pub(crate) fn packout(&self, grading: &Grading) -> Option<Packout> {
        Some(Packout::of_block(self.lot()?, &grading.table_for(self), grading.bin_kg()))
    }
}

fn warnings_of(members: &[Member]) -> Vec<UnitWarning> {
    let mut warnings = Vec::new();
    for member in members {
        let named =
            |warning: &Warning| UnitWarning { unit_id: member.id, unit: member.name.clone(), warning: warning.clone() };
        warnings.extend(member.summary.warnings.iter().map(named));
    }
    warnings.sort_by_key(|one| one.warning.kind);
    warnings
}

#[derive(Debug, Serialize)]
pub struct BlockReport {
    #[serde(flatten)]
    pub summary: BlockSummary,
    /// The standard deviation between trees' means at harvest.
    pub between_trees_mm: Option<Mm>,
    /// What half the forecast's 90% interval would be with one more unit, and after a caliper visit to each tree.
    pub doubt_with_another_unit: Option<Mm>,
    pub doubt_after_calipers: Option<Mm>,
    /// The ids of the unit that disagrees with the rest, or of the two that disagree with each other.
    pub disagreeing: Vec<i64>,
    pub harvest_grams: Option<f32>,
    pub size_classes: Vec<SizeClass>,
    pub packout: Option<Packout>,
    pub curve: Vec<(Date, f32)>,
    pub forecast_curve: Vec<(Date, f32)>,
    pub last_year: Vec<(Date, f32)>,
    pub growth_curve: Vec<(Date, f32)>,
    pub needed_growth: Vec<(Date, f32)>,
    pub blush: Vec<(Date, f32)>,
    /// If its units carry two treatments or more.
    pub trial: Option<TrialReport>,
    #[serde(skip)]
    works: Vec<(Day, Work)>,
}

impl BlockReport {
    pub fn new(summary: BlockSummary, grading: &Grading, works: Vec<(Day, Work)>) -> Self {
        let stand = summary.stand.as_ref();
        let harvest = stand.and_then(|stand| stand.harvest.as_ref());
        let curve = |read: fn(&Stand) -> &[(Day, Mm)]| stand.map(read).map(dated_mm).unwrap_or_default();
        let disagreeing = match stand.and_then(|stand| stand.disagreement) {
            Some(Disagreement::Tree { tree, .. }) => vec![tree],
            Some(Disagreement::Pair { larger, smaller, .. }) => vec![larger, smaller],
            None => Vec::new(),
        };
        let classes = harvest.map(|harvest| grading.table_for(&summary).filled(harvest.mean.value, harvest.spread));
        let growth = stand.iter().flat_map(|stand| &stand.growth_curves.measured);
        let trial = TrialReport::new(&summary.facts.name, std::slice::from_ref(&summary));
        Self {
            between_trees_mm: harvest.map(|harvest| harvest.between_trees),
            doubt_with_another_unit: harvest.map(|harvest| harvest.error_with_another_unit * Z90),
            doubt_after_calipers: harvest.map(|harvest| harvest.error_after_calipers * Z90),
            disagreeing: disagreeing.into_iter().map(|place| summary.members[place].id).collect(),
            harvest_grams: harvest.and_then(|harvest| mean_grams(&summary.crop(), harvest.mean.value, harvest.spread)),
            size_classes: classes.unwrap_or_default(),
            packout: summary.packout(grading),
            curve: curve(|stand| &stand.curve),
            forecast_curve: harvest.map(|harvest| dated_mm(&harvest.path)).unwrap_or_default(),
            last_year: curve(|stand| &stand.last_year),
            growth_curve: growth.map(|(day, growth)| (day.date(), growth.value.0)).collect(),
            needed_growth: curve(|stand| &stand.growth_curves.needed),
            blush: stand.iter().flat_map(|stand| &stand.blush).map(|&(day, share)| (day.date(), share)).collect(),
            trial: (trial.treatments.len() > 1).then_some(trial),
            works,
            summary,
        }
    }
}
