//! The report's wording, shared by every format.

use crate::{Report, Summary, Verdict};
use growth::Units;
use growth::season::Fate;
use jiff::civil::Date;
use measure::Day;

pub const MM_PER_INCH: f32 = 25.4;
pub(crate) const SIMULATED: &str = "Simulated scene: these photos were drawn by the program, not taken in an orchard.";

pub fn long_date(date: Date) -> String {
    date.strftime("%-d %B %Y").to_string()
}

pub(crate) fn short_date(date: Date) -> String {
    date.strftime("%-d %b").to_string()
}

pub fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}

/// Shows lengths in the grower's unit.
#[derive(Clone, Copy)]
pub struct Ruler {
    pub unit: &'static str,
    /// What one of the unit is in the report's own figures.
    pub per_unit: f32,
    pub decimals: usize,
}

impl Ruler {
    pub fn of(units: Units) -> Self {
        match units {
            Units::Mm => Self { unit: "mm", per_unit: 1.0, decimals: 1 },
            Units::Inches => Self { unit: "in", per_unit: MM_PER_INCH, decimals: 2 },
        }
    }

    pub fn number(&self, length: f32) -> String {
        format!("{:.*}", self.decimals, length / self.per_unit)
    }

    pub fn length(&self, length: f32) -> String {
        format!("{} {}", self.number(length), self.unit)
    }
}

impl Summary {
    pub fn ruler(&self) -> Ruler {
        if self.calibrated { Ruler::of(self.units) } else { Ruler { unit: "px", per_unit: 1.0, decimals: 1 } }
    }

    pub fn headline(&self) -> &'static str {
        match self.verdict {
            Some(Verdict::Under) => "Under target",
            Some(Verdict::On) => "On target",
            Some(Verdict::Over) => "Over target",
            None if self.diameter.is_none() => "No fruit measured yet",
            None if !self.calibrated => "Not calibrated: sizes are in pixels",
            None if self.forecast.is_none() => "No forecast yet",
            None => "No target set",
        }
    }

    /// A colour for the headline, as a class name and as RGB.
    pub fn tone(&self) -> (&'static str, &'static str) {
        match self.verdict {
            Some(Verdict::On) => ("good", "#1f6b3a"),
            Some(_) => ("off", "#9a4a00"),
            None => ("plain", "#44524a"),
        }
    }
}

/// One of the three figures at the top.
pub(crate) struct Figure {
    pub label: String,
    pub value: String,
    pub detail: String,
}

impl Report {
    pub(crate) fn subtitle(&self) -> String {
        if self.variety.is_empty() {
            long_date(self.date)
        } else {
            format!("{} · {}", self.variety, long_date(self.date))
        }
    }

    pub(crate) fn is_stale(&self) -> bool {
        self.summary.measured_on.is_some_and(|day| Day::of(self.date) - Day::of(day) >= crate::warnings::STALE_DAYS)
    }

    pub(crate) fn headline(&self) -> String {
        match self.summary.measured_on.filter(|_| self.is_stale()) {
            Some(day) => format!("{} (as of {})", self.summary.headline(), long_date(day)),
            None => self.summary.headline().to_owned(),
        }
    }

    /// The line under the headline.
    pub(crate) fn outlook(&self) -> String {
        let ruler = self.summary.ruler();
        match (self.summary.forecast, self.summary.target_mm) {
            (Some(forecast), Some(target)) => format!(
                "Heading for {} against a target of {}.",
                ruler.length(forecast.diameter_mm),
                ruler.length(target)
            ),
            (Some(forecast), None) => format!(
                "Heading for {}. Set a target size to see whether that is on course.",
                ruler.length(forecast.diameter_mm)
            ),
            (None, _) => self.no_forecast.clone().unwrap_or_default(),
        }
    }

    pub(crate) fn figures(&self) -> [Figure; 3] {
        let (summary, ruler, none) = (&self.summary, self.summary.ruler(), || "–".to_owned());
        let when = summary
            .measured_on
            .filter(|&day| day != self.date)
            .map_or("today".into(), |day| format!("on {}", short_date(day)));
        let doubt = self.diameter_doubt.map(|doubt| format!("± {}, ", ruler.number(doubt))).unwrap_or_default();
        let growth = match summary.calibrated {
            true => summary.growth_per_day.map(|growth| {
                format!("{} {}", Ruler { decimals: ruler.decimals + 1, ..ruler }.number(growth), ruler.unit)
            }),
            false => self.growth_percent_per_day.map(|percent| format!("{percent:.2}%")),
        };
        [
            Figure {
                label: format!("Diameter {when}"),
                value: summary.diameter.map_or_else(none, |size| ruler.length(size)),
                detail: format!("{doubt}mean of {} fruit", summary.fruit_count),
            },
            Figure {
                label: "Growth a day".into(),
                value: growth.unwrap_or_else(none),
                detail: if self.is_stale() { "in its last week of photos" } else { "over the last week" }.into(),
            },
            Figure {
                label: match self.harvest {
                    Some(harvest) if Some(harvest) >= summary.measured_on => format!(
                        "Harvest, {}{}",
                        short_date(harvest),
                        if self.harvest_assumed { " (assumed)" } else { "" }
                    ),
                    _ => "At harvest".into(),
                },
                value: summary.forecast.map_or_else(none, |forecast| ruler.length(forecast.diameter_mm)),
                detail: summary.forecast.map_or("no forecast".into(), |forecast| {
                    format!("90% range {} to {}", ruler.number(forecast.low_mm), ruler.number(forecast.high_mm))
                }),
            },
        ]
    }

    /// Sentences on what the figures rest on, what became of the fruit, and its colour.
    pub(crate) fn remarks(&self) -> Vec<String> {
        let listed = |fates: &[Fate]| {
            let counted = fates.iter().map(|&fate| (self.count(fate), status(fate))).filter(|(count, _)| *count > 0);
            counted.map(|(count, word)| format!("{count} {word}")).collect::<Vec<_>>().join(", ")
        };
        let mut remarks = vec![format!(
            "The figures rest on {} fruit; {} measured with a caliper.",
            self.summary.fruit_count, self.measured_fruit
        )];
        remarks.push(format!("{} dropped and {} stalled.", self.count(Fate::Dropped), self.count(Fate::Stalled)));
        let (others, left_out) = (
            listed(&[Fate::New, Fate::Hidden, Fate::Picked]),
            listed(&[Fate::NeverGrows, Fate::NextRow, Fate::OnTheGround, Fate::OutsideRegion, Fate::OtherCrop]),
        );
        remarks.extend((!others.is_empty()).then(|| format!("Also: {others}.")));
        remarks.extend((!left_out.is_empty()).then(|| format!("Left out of the figures: {left_out}.")));
        if let Some(&(last, now)) = self.redness.last() {
            let earlier = self.redness.iter().rfind(|(date, _)| Day::of(last) - Day::of(*date) >= 14);
            let change = earlier
                .map(|&(date, then)| format!(", against {:.0} on {}", 100.0 * then, short_date(date)))
                .unwrap_or_default();
            remarks.push(format!("Skin colour is {:.0} on a scale from green (0) to red (100){change}.", 100.0 * now));
        }
        remarks
    }

    pub(crate) fn weight(&self) -> Option<String> {
        let grams = self.harvest_grams?;
        Some(match self.summary.units {
            Units::Mm => format!("About {grams:.0} g a fruit."),
            Units::Inches => format!("About {:.1} oz a fruit.", grams / 28.35),
        })
    }
}

pub(crate) fn status(fate: Fate) -> &'static str {
    match fate {
        Fate::Growing => "growing",
        Fate::New => "newly in view",
        Fate::Stalled => "stalled",
        Fate::Hidden => "hidden for now",
        Fate::Dropped => "dropped",
        Fate::Picked => "picked or thinned",
        Fate::Glimpsed => "only glimpsed",
        Fate::OutsideRegion => "outside the region",
        Fate::OtherCrop => "of another crop",
        Fate::NeverGrows => "not growing",
        Fate::OnTheGround => "on the ground",
        Fate::NextRow => "in the next row",
    }
}

/// The colour of a fruit's outline.
pub(crate) fn ink(fate: Option<Fate>) -> &'static str {
    match fate {
        Some(Fate::Stalled) => "#ff6a3d",
        Some(fate) if fate.counts() => "#ffe600",
        _ => "#cfd8dc",
    }
}
