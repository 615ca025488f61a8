//! Treatments side by side.

use crate::chart::{DayChart, Line, Stroke};
use crate::document::{Document, Entry, Section, Table};
use crate::sheet::{Cell, Sheet};
use crate::{BlockSummary, Printable, Ruler, long_date, sections};
use growth::farm::{Plot, Treatment, Trial};
use growth::forecast::Estimate;
use growth::{Figure, Units};
use jiff::civil::Date;
use measure::{Day, Mm};
use serde::Serialize;

/// Okabe and Ito's, which most colour-blind readers can tell apart.
const COLOURS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#333333"];
const COLUMNS: &[&str] = &[
    "treatment",
    "trees",
    "unit",
    "forecast",
    "forecast_low",
    "forecast_high",
    "difference",
    "difference_low",
    "difference_high",
];

/// Lengths are in mm.
#[derive(Debug, Serialize)]
pub struct TreatmentRow {
    pub name: String,
    pub trees: usize,
    pub forecast: Option<Estimate>,
    /// At harvest, less the first treatment.
    pub difference: Option<Estimate>,
    pub surely_differs: bool,
    pub curve: Vec<(Date, Estimate)>,
}

/// Unlike a size, a difference may reach below zero.
fn signed(difference: Figure<Mm>) -> Estimate {
    let value = difference.value;
    let half_range = difference.half_range();
    Estimate { diameter_mm: value.0, low_mm: (value - half_range).0, high_mm: (value + half_range).0 }
}

impl From<Treatment> for TreatmentRow {
    fn from(treatment: Treatment) -> Self {
        Self {
            trees: treatment.trees,
            forecast: treatment.harvest.map(Estimate::from),
            difference: treatment.difference.map(signed),
            surely_differs: treatment.surely_differs(),
            curve: treatment.curve.iter().map(|&(day, size)| (day.date(), size.into())).collect(),
            name: treatment.name,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct TrialReport {
    pub name: String,
    pub date: Option<Date>,
    pub simulated: bool,
    pub units: Units,
    pub treatments: Vec<TreatmentRow>,
    /// The names of units that carry a treatment, but have no figures to compare.
    pub left_out: Vec<String>,
}

impl TrialReport {
    /// Of those units in these blocks that carry a treatment.
    pub fn new(name: &str, blocks: &[BlockSummary]) -> Self {
        let mut plots = Vec::new();
        let mut left_out = Vec::new();
        for (block, summary) in blocks.iter().enumerate() {
            for member in summary.members.iter().filter(|member| !member.treatment.is_empty()) {
                match member.contribution.tree.as_ref().filter(|_| member.pooled) {
                    Some(tree) => plots.push(Plot { treatment: &member.treatment, block, tree }),
                    None => left_out.push(member.name.clone()),
                }
            }
        }
        Self {
            name: name.to_owned(),
            date: blocks.iter().map(|block| block.date).max(),
            simulated: blocks.iter().any(|block| block.simulated),
            units: blocks.first().map(|block| block.units).unwrap_or_default(),
            treatments: Trial::of(&plots).treatments.into_iter().map(TreatmentRow::from).collect(),
            left_out,
        }
    }

    pub(crate) fn sections(&self) -> Vec<Section> {
        let curves = self.chart().draw().map(|chart| Section::drawn("Treatments through the season", chart, []));
        let at_harvest =
            Section { wide: false, ..Section::listed("Treatments at harvest", self.table(), self.findings()) };
        curves.into_iter().chain([at_harvest]).collect()
    }

    fn chart(&self) -> DayChart {
        let ruler = Ruler::of(self.units);
        let shown = |size: f32| size / ruler.per_unit;
        let mut lines = Vec::new();
        for (treatment, colour) in self.treatments.iter().zip(COLOURS.into_iter().cycle()) {
            let mut line = Line::new(&treatment.name, colour, Stroke::Measured, Vec::new());
            for &(date, size) in &treatment.curve {
                let day = Day::of(date);
                line.points.push((day, shown(size.diameter_mm)));
                line.range.push((day, shown(size.low_mm), shown(size.high_mm)));
            }
            lines.push(line);
        }
        DayChart { label: "Each treatment's mean diameter", unit: ruler.unit.into(), lines, ..DayChart::default() }
    }

    fn table(&self) -> Table {
        let ruler = Ruler::of(self.units);
        let row = |treatment: &TreatmentRow| {
            vec![
                Entry::new(&treatment.name, sections::counted(treatment.trees, "tree")),
                sections::forecast_entry(treatment.forecast, ruler),
                sections::forecast_entry(treatment.difference, ruler),
            ]
        };
        let header = ["Treatment".into(), format!("Size, {}", ruler.unit), "Difference".into()];
        Table { header: header.into(), rows: self.treatments.iter().map(row).collect() }
    }

    fn findings(&self) -> Vec<String> {
        let ruler = Ruler::of(self.units);
        let mut findings = Vec::new();
        if let [control, others @ ..] = &self.treatments[..] {
            for (other, difference) in others.iter().filter_map(|other| Some((other, other.difference?))) {
                let by = ruler.length(difference.diameter_mm.abs());
                let way = if difference.diameter_mm > 0.0 { "larger" } else { "smaller" };
                findings.push(match other.surely_differs {
                    true => format!("“{}” is heading for fruit {by} {way} than “{}”.", other.name, control.name),
                    false => format!("“{}” cannot be told from “{}”.", other.name, control.name),
                });
            }
        }
        if self.treatments.iter().any(|treatment| treatment.trees == 1) {
            findings.push("With one tree for a treatment, its range rests on how much trees usually differ.".into());
        }
        if !self.left_out.is_empty() {
            findings.push(format!("Left out, with no current size in millimetres: {}.", self.left_out.join(", ")));
        }
        findings.push(
            "Ranges are 90%. Each tree counts once, and trees are compared within blocks where they can be.".into(),
        );
        findings
    }
}

impl Printable for TrialReport {
    fn document(&self) -> Document {
        let mut document = Document {
            title: format!("Trial at {}", self.name),
            subtitle: self.date.map(long_date).unwrap_or_default(),
            simulated: self.simulated,
            ..Document::default()
        };
        if self.treatments.is_empty() && self.left_out.is_empty() {
            let remarks = vec!["No unit carries a treatment. Give each its treatment under its block's Plan.".into()];
            document.sections = vec![Section { title: "No trial".into(), remarks, wide: true, ..Section::default() }];
        } else {
            document.sections = self.sections();
        }
        document
    }

    fn sheets(&self) -> Vec<Sheet> {
        let ruler = Ruler::of(self.units);
        let mut at_harvest = Sheet::new("Treatments", COLUMNS);
        let mut curves = Sheet::new("Treatment curves", &["treatment", "date", "unit", "diameter", "low", "high"]);
        for treatment in &self.treatments {
            let start = [Cell::text(&treatment.name), Cell::count(treatment.trees), Cell::text(ruler.unit)];
            let figures = [treatment.forecast, treatment.difference].map(|it| sections::forecast_cells(it, ruler));
            at_harvest.push(start.into_iter().chain(figures.into_iter().flatten()));
            for &(date, size) in &treatment.curve {
                let start = [Cell::text(&treatment.name), Cell::Date(date), Cell::text(ruler.unit)];
                curves.push(start.into_iter().chain(sections::forecast_cells(Some(size), ruler)));
            }
        }
        vec![at_harvest, curves]
    }
}
