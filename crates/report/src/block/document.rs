//! A block's report in words and charts.

use super::{BlockReport, BlockSummary, Member, UnitWarning};
use crate::build::dated_mm;
use crate::chart::{self, Drawing, Sizes};
use crate::document::{Answer, Document, Entry, KeyFigure, Section, Table, Tone, UNKNOWN};
use crate::sheet::Sheet;
use crate::words::{headline, short_date};
use crate::{Printable, Ruler, long_date, sections};
use growth::Crop;
use growth::farm::Disagreement;
use growth::season::STALE_DAYS;
use growth::verdict::Judgement;
use measure::{Day, Mm};

/// A range that would narrow by less than this share is not worth the trouble.
const WORTHWHILE: f32 = 0.03;

impl BlockSummary {
    pub(crate) fn ruler(&self) -> Ruler {
        Ruler::of(self.units)
    }

    pub(crate) fn link(&self) -> String {
        format!("/blocks/{}", self.facts.id)
    }

    fn judgement(&self) -> Option<Judgement> {
        self.stand.as_ref()?.judgement()
    }

    fn is_stale(&self) -> bool {
        self.measured_on.is_some_and(|day| Day::of(self.date) - Day::of(day) >= STALE_DAYS)
    }

    /// In a few words.
    pub(crate) fn status(&self) -> &'static str {
        match self.judgement() {
            Some(judgement) => headline(judgement),
            None if self.forecast.is_some() => "No target set",
            None if self.stand.is_some() => "No forecast yet",
            None if self.needs_calipers() => "Not calibrated",
            None => self.members.first().map_or("No unit", |member| member.summary.headline()),
        }
    }

    fn needs_calipers(&self) -> bool {
        self.members.iter().any(|member| member.summary.diameter.is_some() && !member.summary.calibrated)
    }

    pub(crate) fn headline(&self) -> String {
        match self.measured_on.filter(|_| self.is_stale()) {
            Some(day) => format!("{} (as of {})", self.status(), long_date(day)),
            None => self.status().to_owned(),
        }
    }

    pub(crate) fn tone(&self) -> Tone {
        Tone::of(self.verdict.filter(|_| !self.is_stale()))
    }

    fn outlook(&self) -> String {
        let length = |size: f32| self.ruler().length(size);
        match (self.forecast, self.target_mm) {
            (Some(forecast), Some(target)) => {
                format!("Heading for {} against a target of {}.", length(forecast.diameter_mm), length(target.0))
            }
            (Some(forecast), None) => {
                format!(
                    "Heading for {}. Set a target under Plan to see whether that is on course.",
                    length(forecast.diameter_mm)
                )
            }
            _ if self.stand.is_some() => "No unit has a forecast. Each one's report says why.".into(),
            _ if self.needs_calipers() => "Trees are compared in millimetres: measure a few fruit at each unit.".into(),
            _ if self.members.is_empty() => "No unit was measuring in this block on this day.".into(),
            _ => "No unit has fruit to report on this day.".into(),
        }
    }

    /// Size, growth and forecast.
    pub(crate) fn key_figures(&self) -> Vec<KeyFigure> {
        let ruler = self.ruler();
        let figure = |label: String, value: Option<String>, detail: Option<String>| KeyFigure {
            label,
            value: value.unwrap_or(UNKNOWN.into()),
            detail: detail.unwrap_or_default(),
        };
        let measured = match self.measured_on.filter(|&day| day != self.date) {
            Some(day) => format!("Diameter on {}", short_date(day)),
            None => "Diameter today".into(),
        };
        let assumed = if self.harvest_assumed { " (assumed)" } else { "" };
        let harvest = match self.harvest.filter(|&day| Some(day) >= self.measured_on) {
            Some(day) => format!("Harvest, {}{assumed}", short_date(day)),
            None => "At harvest".into(),
        };
        let fine = sections::finer(ruler);
        vec![
            figure(
                measured,
                self.diameter.map(|size| ruler.length(size.0)),
                self.diameter_doubt.map(|doubt| format!("± {} for the block", ruler.number(doubt.0))),
            ),
            figure(
                "Growth a day".into(),
                self.growth_per_day.map(|growth| fine.length(growth.0)),
                self.growth_per_day_doubt.map(|doubt| format!("± {}, over a week", fine.number(doubt.0))),
            ),
            figure(
                harvest,
                self.forecast.map(|forecast| ruler.length(forecast.diameter_mm)),
                self.forecast.map(|forecast| format!("90% range {}", sections::range(forecast, ruler))),
            ),
        ]
    }

    /// What the units warn of the crop. When the block as a whole has slowed, that is said once.
    pub(crate) fn crop_warnings(&self) -> Vec<String> {
        let slowed_to = self.stand.as_ref().and_then(|stand| stand.slowed_to);
        let is_said = |one: &UnitWarning| slowed_to.is_some() && one.warning.kind == crate::Concern::SlowGrowth;
        let of_units = self.warnings.iter().filter(|one| one.is_of_crop() && !is_said(one)).map(UnitWarning::sentence);
        let percent = slowed_to.map(|share| 100.0 * share);
        let slowed = percent.map(|percent| format!("Growth has slowed to {percent:.0}% of what was expected."));
        slowed.into_iter().chain(of_units).collect()
    }

    pub(crate) fn unit_warnings(&self) -> impl Iterator<Item = &UnitWarning> {
        self.warnings.iter().filter(|one| !one.is_of_crop())
    }

    pub(crate) fn thumbnail(&self) -> Option<Drawing> {
        let stand = self.stand.as_ref()?;
        let sizes = Sizes {
            ruler: self.ruler(),
            curve: &dated_mm(&stand.curve),
            forecast_curve: &stand.harvest.as_ref().map(|harvest| dated_mm(&harvest.path)).unwrap_or_default(),
            last_year: &[],
            forecast: self.forecast,
            target: self.target_mm.map(|target| target.0),
        };
        sizes.chart()?.thumbnail()
    }
}

impl UnitWarning {
    pub(crate) fn sentence(&self) -> String {
        format!("{}: {}", self.unit, self.warning.message)
    }
}

impl Printable for BlockReport {
    fn document(&self) -> Document {
        let summary = &self.summary;
        let facts = &summary.facts;
        let area = facts.hectares.map(|hectares| sections::area(hectares, summary.units));
        let parts = [facts.farm.clone(), facts.variety.clone(), area.unwrap_or_default(), long_date(summary.date)];
        let mut warnings = summary.crop_warnings();
        warnings.extend(self.disagreement());
        Document {
            title: facts.name.clone(),
            subtitle: parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · "),
            simulated: summary.simulated,
            answer: Some(Answer { tone: summary.tone(), headline: summary.headline(), outlook: summary.outlook() }),
            figures: summary.key_figures(),
            warnings,
            sections: self.sections(),
        }
    }

    fn sheets(&self) -> Vec<Sheet> {
        super::sheets::all(self)
    }
}

impl BlockReport {
    fn sections(&self) -> Vec<Section> {
        let summary = &self.summary;
        let ruler = summary.ruler();
        let mut all = Vec::from_iter(sections::season(&Sizes {
            ruler,
            curve: &self.curve,
            forecast_curve: &self.forecast_curve,
            last_year: &self.last_year,
            forecast: summary.forecast,
            target: summary.target_mm.map(|target| target.0),
        }));
        all.extend(summary.stand.as_ref().and_then(|stand| sections::growth(&stand.growth_curves, &self.works, ruler)));
        if let Some(packout) = &self.packout {
            let weight = self.harvest_grams.map(|grams| sections::weight(grams, summary.units));
            let remarks = weight.into_iter().chain(self.why_no_tonnes());
            all.extend(
                chart::bars(&sections::bars(packout)).map(|bars| Section::drawn("Expected at harvest", bars, remarks)),
            );
        }
        all.extend(sections::blush(&self.blush));
        all.extend(
            self.packout.as_ref().and_then(|packout| sections::packout(packout, summary.units, self.crop_load())),
        );
        all.extend(self.trial.iter().flat_map(|trial| trial.sections()));
        if !summary.members.is_empty() {
            all.push(Section::listed("The units", self.members_table(), self.how_sure()));
        }
        all
    }

    fn why_no_tonnes(&self) -> Option<String> {
        let summary = &self.summary;
        let reason = if summary.crop() != Crop::Apple {
            "Tonnes are known only for apples."
        } else if summary.lot()?.fruit.is_none() {
            "For tonnes and bins, enter the block's trees and this season's fruit a tree under Plan."
        } else {
            return None;
        };
        Some(reason.into())
    }

    fn crop_load(&self) -> Vec<String> {
        let summary = &self.summary;
        let load = summary.facts.trees.zip(summary.fruit_a_tree);
        let basis = load.map(|(trees, fruit)| {
            format!("From {trees} trees of {fruit:.0} fruit; the ranges take that count as right.")
        });
        let tonnes = self.packout.as_ref().and_then(|packout| packout.tonnes);
        let by_area = tonnes.zip(summary.facts.hectares).map(|(tonnes, hectares)| {
            let (area, name) = sections::area_in(hectares, summary.units);
            format!("That is {:.1} t/{name}.", tonnes.value / area)
        });
        basis.into_iter().chain(by_area).collect()
    }

    fn disagreement(&self) -> Option<String> {
        let name = |place: usize| &self.summary.members[place].name;
        let length = |size: Mm| self.summary.ruler().length(size.abs().0);
        let finding = match self.summary.stand.as_ref()?.disagreement? {
            Disagreement::Tree { tree, by } => {
                let way = if by > Mm(0.0) { "larger" } else { "smaller" };
                format!("{} disagrees with the other units: its fruit is {} {way}.", name(tree), length(by))
            }
            Disagreement::Pair { larger, smaller, by } => {
                format!(
                    "The units disagree: fruit at {} is {} larger than at {}.",
                    name(larger),
                    length(by),
                    name(smaller)
                )
            }
        };
        Some(format!("{finding} Check the caliper readings and the tree."))
    }

    fn members_table(&self) -> Table {
        let ruler = self.summary.ruler();
        let row = |member: &Member| {
            let own = &member.summary;
            let note = if member.pooled { &member.treatment } else { "not in the figures" };
            let mut row = vec![Entry::new(&member.name, note).linked(format!("/units/{}", member.id))];
            match own.diameter.zip(own.measured_on).filter(|_| own.calibrated) {
                Some((size, day)) => row.push(Entry::new(ruler.number(size), short_date(day))),
                None => row.push(Entry::new(UNKNOWN, own.headline())),
            }
            let growth = own.growth_per_day.filter(|_| own.calibrated);
            row.push(
                growth.map_or_else(Entry::unknown, |growth| Entry::new(sections::finer(ruler).number(growth), "")),
            );
            row.push(sections::forecast_entry(own.forecast, ruler));
            row
        };
        let header = ["Unit".into(), format!("Size, {}", ruler.unit), "A day".into(), "At harvest".into()];
        Table { header: header.into(), rows: self.summary.members.iter().map(row).collect() }
    }

    /// What the figures rest on, what would make them surer, and any trouble with the units.
    fn how_sure(&self) -> Vec<String> {
        let summary = &self.summary;
        let ruler = summary.ruler();
        let trees = summary.members.iter().filter(|member| member.pooled).count();
        let mut remarks = Vec::new();
        if trees > 0 {
            remarks.push(format!(
                "The figures rest on {} fruit on {}.",
                summary.fruit_count,
                sections::counted(trees, "tree")
            ));
        }
        if let Some(harvest) = summary.stand.as_ref().and_then(|stand| stand.harvest.as_ref()) {
            let between = ruler.length(harvest.between_trees.0);
            remarks.push(format!("The block's range allows for trees that differ by about {between}."));
            let now = harvest.mean.half_range();
            for (what, then) in [
                ("A unit on another tree", self.doubt_with_another_unit),
                ("A caliper visit to each unit", self.doubt_after_calipers),
            ] {
                remarks.extend(then.map(|then| gain(what, now, then, ruler)));
            }
        }
        remarks.extend(summary.unit_warnings().map(UnitWarning::sentence));
        remarks
    }
}

fn gain(what: &str, now: Mm, then: Mm, ruler: Ruler) -> String {
    if then / now > 1.0 - WORTHWHILE || ruler.number(now.0) == ruler.number(then.0) {
        format!("{what} would hardly narrow it.")
    } else {
        format!("{what} would narrow it from ±\u{a0}{} to ±\u{a0}{}.", ruler.number(now.0), ruler.length(then.0))
    }
}
