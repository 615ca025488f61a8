use crate::{Concern, Report, Warning, long_date};
use anyhow::Result;
use growth::season::{Fate, Season};
use growth::track::Flaw;
use jiff::civil::Date;
use measure::Day;
use store::Store;

/// Figures this many days old are no longer today's.
pub(crate) const STALE_DAYS: i32 = 2;
const DROP_DAYS: i32 = 14;
/// Growth has slowed if the last week's is under this share of the fortnight before.
const SLOWED: f32 = 0.5;

impl Warning {
    /// For a unit last heard from on `last`, if by `today` that is too long ago.
    pub fn silence(last: Date, today: Date) -> Option<Self> {
        let message = format!("No word from the unit since {}.", long_date(last));
        (Day::of(today) - Day::of(last) >= STALE_DAYS).then_some(Self { kind: Concern::Silent, message })
    }
}

pub(crate) fn all(report: &Report, season: Option<&Season>, store: &Store) -> Result<Vec<Warning>> {
    let (today, zone, health) = (Day::of(report.date), store.profile()?.zone(), store.health()?);
    let flaws = store.recent_flaws(today, 200)?;
    let heard_on = health.as_ref().map(|health| zone.to_datetime(health.at).date());
    let mut warnings = Vec::from_iter(heard_on.and_then(|heard_on| Warning::silence(heard_on, report.date)));
    let silent = !warnings.is_empty();
    let mut warn = |kind, message: String| warnings.push(Warning { kind, message });

    // Night and morning mist pass, so the lens is blamed only for a run of photos across days.
    let spoiled: Vec<(Day, Flaw)> =
        flaws.iter().map_while(|&(day, flaw)| Some((day, flaw.filter(|flaw| flaw.blames_lens())?))).collect();
    let commonest = Flaw::ALL.into_iter().max_by_key(|&flaw| spoiled.iter().filter(|photo| photo.1 == flaw).count());
    match (spoiled.first().zip(spoiled.last()), commonest, report.summary.measured_on) {
        (Some((latest, earliest)), Some(flaw), _)
            if latest.0 > earliest.0 && (flaw != Flaw::Dark || spoiled.len() > 2) =>
        {
            let advice = match flaw {
                Flaw::Blocked => "The lens is blocked: clear any leaves or dirt from it.",
                Flaw::Fogged => "The lens is fogged: wipe it and check the housing for damp.",
                Flaw::Blurred => "Photos are blurred: check the focus.",
                Flaw::Dark => "Photos are too dark: check the exposure, and that nothing covers the lens.",
                Flaw::Unrecognised | Flaw::Fruitless | Flaw::Copy => {
                    "The camera no longer shows the same tree: check its aim."
                }
            };
            warn(Concern::Lens, format!("{advice} Photos have been unusable since {}.", long_date(earliest.0.date())));
        }
        (_, _, Some(measured_on)) if !silent && today - Day::of(measured_on) >= STALE_DAYS => {
            warn(Concern::Stale, format!("No fruit has been measured since {}.", long_date(measured_on)));
        }
        _ => {}
    }

    let lately = report
        .fruit
        .iter()
        .filter(|fruit| fruit.status == Fate::Dropped && today - Day::of(fruit.last_seen) <= DROP_DAYS)
        .count();
    if lately > 0 {
        warn(
            Concern::Drop,
            format!(
                "Drop has begun: {lately} of the {} fruit in view fell in the last two weeks.",
                lately + report.summary.fruit_count
            ),
        );
    }
    if let Some((season, last)) = season.and_then(|season| Some((season, season.days().next_back()?)))
        && let (Some(now), Some(before)) = (season.growth_rate(last, 7), season.growth_rate(last - 7, 14))
        // Late in the season, growth is too slow for a week's change to be told from noise.
        && before > 0.004 && now < SLOWED * before && season.days().filter(|&day| day >= last - 7).count() >= 4
    {
        warn(
            Concern::SlowGrowth,
            format!("Growth has slowed to {:.0}% of its rate in the two weeks before.", 100.0 * now.max(0.0) / before),
        );
    }
    if let Some(health) = health.filter(|_| heard_on <= Some(report.date)) {
        if let Some(saving) = health.saving_power {
            let volts = health.battery_volts.map(|volts| format!(" ({volts:.1} V)")).unwrap_or_default();
            warn(Concern::Battery, format!("The battery is low{volts}: the unit is {saving}."));
        }
        if !health.clock_trusted {
            warn(Concern::Clock, "The unit does not know the time: new photos will count once it does.".into());
        }
    }
    warnings.sort_by_key(|warning| warning.kind);
    Ok(warnings)
}
