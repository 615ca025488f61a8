//! What every part of the page is drawn from.

use crate::error::Result;
use crate::hub::Hub;
use crate::pages::forms::Fields;
use crate::standings::Asked;
use crate::units::Unit;
use crate::user::User;
use growth::Block;
use growth::calendar::Phase;
use jiff::civil::Date;
use measure::Day;
use report::{Report, Ruler};
use store::Store;

/// A person at one unit's page, and what that shows before they enter anything more.
pub(super) struct Desk<'a> {
    pub hub: &'a Hub,
    pub user: &'a User,
    pub unit: &'a Unit,
    pub query: &'a Fields,
    pub store: Store,
    pub report: Report,
    /// Today, unless another day was asked for. Between seasons, the report is of an earlier one.
    pub day: Date,
    /// The plan in force on `day`, and the one for the report's season.
    pub plan: Block,
    pub reported_plan: Block,
}

impl<'a> Desk<'a> {
    pub fn open(hub: &'a Hub, user: &'a User, unit: &'a Unit, query: &'a Fields) -> Result<Self> {
        let store = hub.replica(unit)?;
        let calendar = store.calendar()?;
        let day = query.optional("date")?.unwrap_or(unit.last_day(&store)?);
        // Readings in a notebook can still be entered after harvest.
        let shown = match calendar.phase(Day::of(day)) {
            Phase::Between { last: Some(season) } => season.last.date(),
            _ => day,
        };
        let report = hub.unit_report(unit, Asked { date: Some(shown), units: user.units })?;
        let plan = calendar.plan_on(Day::of(day)).block;
        let reported_plan = calendar.plan_on(Day::of(shown)).block;
        Ok(Self { hub, user, unit, query, store, report, day, plan, reported_plan })
    }

    pub fn ruler(&self) -> Ruler {
        Ruler::of(self.report.summary.units)
    }

    /// This page, on the same day's photo.
    pub fn address(&self, more: &[(&str, String)]) -> String {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        if !self.query.text("date").is_empty() {
            query.append_pair("date", self.query.text("date"));
        }
        let query = query.extend_pairs(more).finish();
        format!("/units/{}/entries{}{query}", self.unit.id, if query.is_empty() { "" } else { "?" })
    }
}
