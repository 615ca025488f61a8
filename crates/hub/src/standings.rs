//! Gathers the units of blocks for their reports: from stored summaries for many, and from replicas for one day.

use crate::error::Result;
use crate::hub::Hub;
use crate::ids::{BlockId, FarmId};
use crate::places::Farm;
use crate::summaries::today;
use crate::units::Unit;
use crate::user::User;
use growth::{Units, Work};
use jiff::{civil::Date, tz::TimeZone};
use measure::Day;
use report::{
    BlockFacts, BlockReport, BlockSummary, Concern, Contribution, FarmReport, Member, Report, Summary, TrialReport,
};
use std::collections::{BTreeSet, HashMap};
use store::Store;

/// The day and the units that a report is asked for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Asked {
    pub date: Option<Date>,
    pub units: Option<Units>,
}

fn member(unit: &Unit, summary: Summary, contribution: Contribution) -> Member {
    Member {
        id: unit.id.0,
        name: unit.name.clone(),
        treatment: unit.treatment.clone(),
        pooled: false,
        summary,
        contribution,
    }
}

/// A unit that has been revoked or moved still counts on the days before that.
fn stood_on(unit: &Unit, date: Date) -> bool {
    let was_heard_later = unit.heard_at.is_some_and(|at| TimeZone::UTC.to_datetime(at).date() > date);
    unit.days().contains(&Day::of(date)) && (!unit.revoked || was_heard_later)
}

impl Hub {
    /// As of each unit's last upload, in order of farm and name. No replica is opened.
    pub(crate) fn standings_for(&self, user: &User, units: Option<Units>) -> Result<Vec<BlockSummary>> {
        self.standings_where(&user.sees("blocks.farm_id"), units)
    }

    fn standings_where(&self, condition: &str, units: Option<Units>) -> Result<Vec<BlockSummary>> {
        let mut contributions = self.contributions_where(condition)?;
        let mut members: HashMap<i64, Vec<Member>> = HashMap::new();
        for mut unit in self.units_where(condition, [])?.into_iter().filter(Unit::is_active) {
            let contribution = contributions.remove(&(unit.block_id, unit.id)).unwrap_or_default();
            let summary = std::mem::take(&mut unit.summary);
            members.entry(unit.block_id.0).or_default().push(member(&unit, summary, contribution));
        }
        let today = today();
        let summarised = |facts: BlockFacts| {
            let members = members.remove(&facts.id).unwrap_or_default();
            BlockSummary::new(facts, members, today, units)
        };
        Ok(self.facts_where(condition)?.into_iter().map(summarised).collect())
    }

    /// One unit's own report, with the pictures that have arrived and its farm's classes.
    pub(crate) fn unit_report(&self, unit: &Unit, asked: Asked) -> Result<Report> {
        let store = self.replica(unit)?;
        let mut report = self.report_from(unit, &store, asked)?;
        report.await_pictures(&store)?;
        if let Some(classes) = self.packing(unit.farm_id)?.grading().classes {
            report.grade(&classes);
        }
        Ok(report)
    }

    fn report_from(&self, unit: &Unit, store: &Store, asked: Asked) -> Result<Report> {
        let date = asked.date.map_or_else(|| unit.last_day(store), Ok)?;
        let mut report = Report::new(store, date, asked.units, &unit.title())?;
        if !unit.is_active() {
            report.summary.warnings.clear();
        }
        Ok(report)
    }

    /// Today where the block's active units stand; without any, the last day on which one measured.
    pub(crate) fn block_day(&self, units: &[Unit]) -> Result<Date> {
        let speaking =
            units.iter().find(|unit| unit.is_active() && unit.heard_at.is_some()).map_or(units, std::slice::from_ref);
        let mut days = Vec::new();
        for unit in speaking {
            days.push(unit.last_day(&self.replica(unit)?)?);
        }
        Ok(days.into_iter().max().unwrap_or_else(today))
    }

    /// With the work done in the block that season. Only units that are `wanted` are read.
    fn standing_on(
        &self,
        facts: BlockFacts,
        asked: Asked,
        wanted: fn(&Unit) -> bool,
    ) -> Result<(BlockSummary, Vec<(Day, Work)>)> {
        let units = self.units_in(BlockId(facts.id))?;
        let date = asked.date.map_or_else(|| self.block_day(&units), Ok)?;
        let is_abandoned = !units.iter().any(Unit::is_active);
        let is_today = asked.date.is_none_or(|date| date >= today());
        let counts = |unit: &&Unit| {
            if is_today && !is_abandoned { unit.is_active() } else { is_abandoned || stood_on(unit, date) }
        };
        let mut members = Vec::new();
        let mut works = BTreeSet::new();
        for unit in units.iter().filter(counts).filter(|unit| wanted(unit)) {
            let store = self.replica(unit)?;
            let mut report = self.report_from(unit, &store, Asked { date: Some(date), ..asked })?;
            let contribution = Contribution::of(&report, &store.profile()?.block);
            if is_today && !report.summary.warnings.iter().any(|warning| warning.kind == Concern::Silent) {
                let silence = unit.summary.warnings.iter().find(|warning| warning.kind == Concern::Silent);
                report.summary.warnings.splice(0..0, silence.cloned());
            }
            works.extend(report.works);
            members.push(member(unit, report.summary, contribution));
        }
        Ok((BlockSummary::new(facts, members, date, asked.units), works.into_iter().collect()))
    }

    pub(crate) fn block_report(&self, block: BlockId, asked: Asked) -> Result<BlockReport> {
        let facts = self.facts(block)?;
        let grading = self.packing(FarmId(facts.farm_id))?.grading();
        let (summary, works) = self.standing_on(facts, asked, |_| true)?;
        Ok(BlockReport::new(summary, &grading, works))
    }

    fn farm_standings_on(&self, farm: &Farm, asked: Asked, wanted: fn(&Unit) -> bool) -> Result<Vec<BlockSummary>> {
        let blocks = self.facts_where(&format!("blocks.farm_id = {}", farm.id))?;
        blocks.into_iter().map(|facts| Ok(self.standing_on(facts, asked, wanted)?.0)).collect()
    }

    /// Another day than today has to be read from every unit's replica.
    pub(crate) fn farm_report(&self, farm: &Farm, asked: Asked) -> Result<FarmReport> {
        let blocks = match asked.date.filter(|&date| date != today()) {
            Some(_) => self.farm_standings_on(farm, asked, |_| true)?,
            None => self.standings_where(&format!("blocks.farm_id = {}", farm.id), asked.units)?,
        };
        let date = asked.date.unwrap_or_else(today);
        Ok(FarmReport::new(&farm.name, date, blocks, &self.packing(farm.id)?.grading()))
    }

    pub(crate) fn trial_report(&self, farm: &Farm, asked: Asked) -> Result<TrialReport> {
        let asked = Asked { date: Some(asked.date.unwrap_or_else(today)), ..asked };
        let mut blocks = self.farm_standings_on(farm, asked, |unit| !unit.treatment.is_empty())?;
        blocks.sort_by_key(|block| block.members.is_empty());
        Ok(TrialReport::new(&farm.name, &blocks))
    }
}
