//! A block's report for spreadsheets.

use super::{BlockReport, BlockSummary, Member};
use crate::sheet::{Cell, Sheet};
use crate::{Ruler, sections};
use growth::forecast::Estimate;

/// `part` says what a row is of: the block, a unit or a size class.
const COLUMNS: &[&str] = &[
    "block",
    "part",
    "name",
    "treatment",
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

type Named = Vec<(&'static str, Cell)>;

pub(super) fn all(report: &BlockReport) -> Vec<Sheet> {
    let ruler = report.summary.ruler();
    let mut sheets = vec![
        overview(report),
        sections::season_sheet(ruler, [&report.curve, &report.forecast_curve, &report.last_year]),
    ];
    sheets.extend(
        report.summary.stand.iter().map(|stand| sections::growth_sheet(&stand.growth_curves, &report.works, ruler)),
    );
    sheets.extend(sections::blush_sheet(&report.blush));
    sheets.extend(report.trial.iter().flat_map(crate::Printable::sheets));
    sheets
}

fn overview(report: &BlockReport) -> Sheet {
    let summary = &report.summary;
    let mut sheet = Sheet::new("Block", COLUMNS);
    let mut push = |part: &str, name: &str, cells: Named| {
        let start =
            [("block", Cell::text(&summary.facts.name)), ("part", Cell::text(part)), ("name", Cell::text(name))];
        sheet.push_named(start.into_iter().chain(cells));
    };
    let mut whole = summary.cells();
    whole.extend(report.packout.iter().flat_map(|packout| sections::weight_cells(packout.tonnes, packout.bins)));
    push("block", &summary.facts.name, whole);
    for member in &summary.members {
        push("unit", &member.name, member_cells(member, summary.ruler()));
    }
    for class in report.packout.iter().flat_map(|packout| &packout.classes) {
        push("class", &class.name, sections::class_cells(class));
    }
    sheet
}

fn forecast_cells(forecast: Option<Estimate>, ruler: Ruler) -> impl Iterator<Item = (&'static str, Cell)> {
    ["forecast", "forecast_low", "forecast_high"].into_iter().zip(sections::forecast_cells(forecast, ruler))
}

impl BlockSummary {
    /// Its figures, as a block's sheet and a farm's both have them.
    pub(crate) fn cells(&self) -> Named {
        let ruler = self.ruler();
        let mut cells = vec![
            ("status", Cell::text(self.headline())),
            ("measured_on", Cell::date(self.measured_on)),
            ("unit", Cell::text(ruler.unit)),
            ("diameter", Cell::length(ruler, self.diameter.map(|size| size.0))),
            ("plus_minus", Cell::length(ruler, self.diameter_doubt.map(|doubt| doubt.0))),
            ("growth_per_day", Cell::growth(ruler, self.growth_per_day.map(|growth| growth.0))),
            ("target", Cell::length(ruler, self.target_mm.map(|target| target.0))),
        ];
        cells.extend(forecast_cells(self.forecast, ruler));
        cells
    }
}

fn member_cells(member: &Member, ruler: Ruler) -> Named {
    let own = &member.summary;
    let mut cells = vec![
        ("treatment", Cell::text(&member.treatment)),
        ("status", Cell::text(own.headline())),
        ("measured_on", Cell::date(own.measured_on)),
    ];
    if let Some(tree) = &member.contribution.tree {
        cells.extend([
            ("unit", Cell::text(ruler.unit)),
            ("diameter", Cell::length(ruler, tree.diameter.value.0)),
            ("plus_minus", Cell::length(ruler, tree.diameter.half_range().0)),
            ("growth_per_day", Cell::growth(ruler, own.growth_per_day)),
        ]);
        cells.extend(forecast_cells(own.forecast, ruler));
    }
    cells
}
