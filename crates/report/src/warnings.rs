//! Puts what is wrong with the crop, the photos or the unit into words.

use crate::Result;
use crate::{Concern, Report, Warning, long_date};
use growth::season::{Drop, STALE_DAYS, Season, Slowing, lens_trouble};
use growth::track::Flaw;
use jiff::civil::Date;
use measure::Day;
use store::{Health, Store};

/// The lens is judged by this many of the latest photos.
const PHOTOS_JUDGED: u32 = 200;

impl Warning {
    /// For a unit last heard from on `last`, if by `today` that is too long ago.
    pub fn silence(last: Date, today: Date) -> Option<Self> {
        let message = format!("No word from the unit since {}.", long_date(last));
        (Day::of(today) - Day::of(last) >= STALE_DAYS).then_some(Self { kind: Concern::Silent, message })
    }
}

pub(crate) fn all(report: &Report, store: &Store) -> Result<Vec<Warning>> {
    let zone = store.profile()?.zone();
    let health = store.health()?;
    let heard_on = health.as_ref().map(|health| zone.to_datetime(health.at).date());
    let silence = heard_on.and_then(|heard_on| Warning::silence(heard_on, report.date));
    let lens = lens_trouble(&store.recent_flaws(Day::of(report.date), PHOTOS_JUDGED)?).map(of_lens);

    // Either of those already says why the figures are old.
    let mut warnings: Vec<Warning> = silence.into_iter().chain(lens).collect();
    if let Some(measured_on) = report.summary.measured_on.filter(|_| warnings.is_empty() && report.is_stale()) {
        let message = format!("No fruit has been measured since {}.", long_date(measured_on));
        warnings.push(Warning { kind: Concern::Stale, message });
    }
    warnings.extend(report.season.iter().flat_map(of_crop));
    warnings.extend(health.filter(|_| heard_on <= Some(report.date)).iter().flat_map(of_unit));
    warnings.sort_by_key(|warning| warning.kind);
    Ok(warnings)
}

fn of_lens((flaw, since): (Flaw, Day)) -> Warning {
    let advice = match flaw {
        Flaw::Blocked => "The lens is blocked: clear any leaves or dirt from it.",
        Flaw::Fogged => "The lens is fogged: wipe it and check the housing for damp.",
        Flaw::Blurred => "Photos are blurred: check the focus.",
        Flaw::Dark => "Photos are too dark: check the exposure, and that nothing covers the lens.",
        _ => "The camera no longer shows the same tree: check its aim.",
    };
    let message = format!("{advice} Photos have been unusable since {}.", long_date(since.date()));
    Warning { kind: Concern::Lens, message }
}

fn of_crop(season: &Season) -> impl Iterator<Item = Warning> {
    let drop = season.drop.map(|Drop { fallen, of }| Warning {
        kind: Concern::Drop,
        message: format!("Drop has begun: {fallen} of the {of} fruit in view fell in the last two weeks."),
    });
    let slowing = season.slowing.map(|Slowing { since, share }| Warning {
        kind: Concern::SlowGrowth,
        message: format!(
            "Growth has slowed to {:.0}% of what the weeks before {} promised.",
            100.0 * share,
            long_date(since.date())
        ),
    });
    drop.into_iter().chain(slowing)
}

fn of_unit(health: &Health) -> impl Iterator<Item = Warning> {
    let battery = health.saving_power.as_ref().map(|saving| {
        let volts = health.battery_volts.map(|volts| format!(" ({volts:.1} V)")).unwrap_or_default();
        Warning { kind: Concern::Battery, message: format!("The battery is low{volts}: the unit is {saving}.") }
    });
    let clock = (!health.clock_trusted).then(|| Warning {
        kind: Concern::Clock,
        message: "The unit does not know the time: new photos will count once it does.".into(),
    });
    battery.into_iter().chain(clock)
}
