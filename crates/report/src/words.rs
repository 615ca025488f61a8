//! The report's wording, shared by every format.

use crate::document::KeyFigure;
use crate::{Assumed, Report, SetAsideRow, Summary, Verdict};
use growth::Units;
use growth::season::{Fate, STALE_DAYS};
use growth::verdict::{Judgement, calipers_would_help};
use jiff::civil::Date;
use measure::Day;

pub const MM_PER_INCH: f32 = 25.4;
/// Skin colour is set beside that of this many days before.
const COLOUR_CHANGE_DAYS: i32 = 14;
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

pub(crate) fn between_seasons(last_fruit: Date) -> String {
    format!("The last crop was seen on {}. Figures return when there is growing fruit.", long_date(last_fruit))
}

pub fn headline(judgement: Judgement) -> &'static str {
    match judgement {
        Judgement::Sure(Verdict::Under) => "Under target",
        Judgement::Sure(Verdict::On) => "On target",
        Judgement::Sure(Verdict::Over) => "Over target",
        Judgement::TooEarly => "Too early to tell",
        Judgement::TooClose => "Too close to tell",
    }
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
        match self.judgement.or(self.verdict.map(Judgement::Sure)) {
            Some(judgement) => headline(judgement),
            None if self.between_seasons => "Between seasons",
            None if self.diameter.is_none() => "No fruit measured yet",
            None if !self.calibrated => "Not calibrated: sizes are in pixels",
            None if self.forecast.is_none() => "No forecast yet",
            None => "No target set",
        }
    }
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
        self.summary.measured_on.is_some_and(|day| Day::of(self.date) - Day::of(day) >= STALE_DAYS)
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
                "Heading for {} against a target of {}.{}",
                ruler.length(forecast.diameter_mm),
                ruler.length(target),
                self.what_would_tell()
            ),
            (Some(forecast), None) => format!(
                "Heading for {}. Set a target size to see whether that is on course.",
                ruler.length(forecast.diameter_mm)
            ),
            (None, _) => self.no_forecast.clone().unwrap_or_default(),
        }
    }

    fn what_would_tell(&self) -> &'static str {
        let harvest = self.season.as_ref().and_then(|season| season.harvest.as_ref().ok());
        match harvest.filter(|_| self.summary.verdict.is_none()) {
            None => "",
            Some(harvest) if !calipers_would_help(harvest) => " The range will narrow as harvest nears.",
            Some(_) if self.measured_fruit == 0 => " Measuring a few fruit with a caliper would narrow the range.",
            Some(_) => " Another caliper visit would narrow the range.",
        }
    }

    pub(crate) fn figures(&self) -> [KeyFigure; 3] {
        let summary = &self.summary;
        let ruler = summary.ruler();
        let fine_ruler = Ruler { decimals: ruler.decimals + 1, ..ruler };
        let none = || "–".to_owned();
        let when = summary
            .measured_on
            .filter(|&day| day != self.date)
            .map_or("today".into(), |day| format!("on {}", short_date(day)));
        let give_or_take = |ruler: Ruler, half_range: Option<f32>| {
            let half_range = half_range.filter(|_| summary.calibrated);
            half_range.map(|half_range| format!("± {}, ", ruler.number(half_range))).unwrap_or_default()
        };
        let week = if self.is_stale() { "in its last week of photos" } else { "over the last week" };
        let growth = match summary.calibrated {
            true => summary.growth_per_day.map(|growth| fine_ruler.length(growth)),
            false => self.growth_percent_per_day.map(|percent| format!("{percent:.2}%")),
        };
        [
            KeyFigure {
                label: format!("Diameter {when}"),
                value: summary.diameter.map_or_else(none, |size| ruler.length(size)),
                detail: format!("{}mean of {} fruit", give_or_take(ruler, self.diameter_doubt), summary.fruit_count),
            },
            KeyFigure {
                label: "Growth a day".into(),
                value: growth.unwrap_or_else(none),
                detail: give_or_take(fine_ruler, self.growth_per_day_doubt) + week,
            },
            KeyFigure {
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
        if self.summary.diameter.is_none() {
            return Vec::new();
        }
        let mut remarks = vec![self.basis()];
        remarks.extend(self.assumptions());
        remarks.extend(self.set_aside.iter().map(|reading| self.query(reading)));
        remarks.push(format!("{} dropped and {} stalled.", self.count(Fate::Dropped), self.count(Fate::Stalled)));
        remarks.extend(self.listed("Also", &[Fate::New, Fate::Hidden, Fate::Picked]));
        let strangers =
            [Fate::NeverGrows, Fate::NotAFruit, Fate::NextRow, Fate::OnTheGround, Fate::OutsideRegion, Fate::OtherCrop];
        remarks.extend(self.listed("Left out of the figures", &strangers));
        remarks.extend(self.colour().filter(|_| self.blush.is_empty()));
        remarks
    }

    fn basis(&self) -> String {
        let hanging = self.fruit.iter().filter(|fruit| fruit.status.hangs()).count();
        let counted = self.summary.fruit_count;
        let fruit = match hanging > counted {
            true => format!("the {counted} best seen of {hanging} fruit"),
            false => format!("{counted} fruit"),
        };
        let balls = if self.balls > 0 { " The balls among them give a scale." } else { "" };
        format!("The figures rest on {fruit}; {} measured with a caliper.{balls}", self.measured_fruit)
    }

    fn assumptions(&self) -> Option<String> {
        let name = |assumed: &Assumed| match assumed {
            Assumed::Target => "the target",
            Assumed::Bloom => "the day of bloom",
            Assumed::Harvest => "the day of harvest",
        };
        let names: Vec<&str> = self.carried_over.iter().map(name).collect();
        (!names.is_empty()).then(|| format!("Assumed to be as in another year's plan: {}.", names.join(", ")))
    }

    /// Says that a reading is set aside, and why.
    pub fn query(&self, reading: &SetAsideRow) -> String {
        let ruler = Ruler::of(self.summary.units);
        let reason = match reading.expected_mm {
            Some(expected) => format!("the rest suggests {}", ruler.length(expected.0)),
            None => "that is far from this season's photos".into(),
        };
        let read = ruler.length(reading.diameter_mm.0);
        format!(
            "The reading of {read} for fruit {} on {} is set aside: {reason}.",
            reading.fruit,
            long_date(reading.date)
        )
    }

    fn listed(&self, lead: &str, fates: &[Fate]) -> Option<String> {
        let counts = fates.iter().map(|&fate| (self.count(fate), status(fate))).filter(|(count, _)| *count > 0);
        let parts: Vec<String> = counts.map(|(count, word)| format!("{count} {word}")).collect();
        (!parts.is_empty()).then(|| format!("{lead}: {}.", parts.join(", ")))
    }

    fn colour(&self) -> Option<String> {
        let &(last, now) = self.redness.last()?;
        let earlier = self.redness.iter().rfind(|(date, _)| Day::of(last) - Day::of(*date) >= COLOUR_CHANGE_DAYS);
        let change = earlier.map(|&(date, then)| format!(", against {:.0} on {}", 100.0 * then, short_date(date)));
        let change = change.unwrap_or_default();
        Some(format!("Skin colour is {:.0} on a scale from green (0) to red (100){change}.", 100.0 * now))
    }
}

pub fn status(fate: Fate) -> &'static str {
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
        Fate::NotAFruit => "not a fruit",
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
