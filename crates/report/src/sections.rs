//! The sections, sheets and phrases that the reports on a tree, a block and a farm share.

use crate::Ruler;
use crate::chart::{self, Bar, Sizes};
use crate::document::{Entry, Section, Table};
use crate::sheet::{Cell, Sheet};
use crate::words::short_date;
use growth::farm::{GrowthCurves, Interval, PackedClass, Packout};
use growth::forecast::Estimate;
use growth::{Units, Work};
use jiff::civil::Date;
use measure::Day;
use std::collections::BTreeMap;

pub const HECTARES_AN_ACRE: f32 = 0.404_686;
pub const KG_A_POUND: f32 = 0.453_592;
const OUNCES_A_POUND: f32 = 16.0;
/// Blush is compared with what it was this many days before.
const BLUSH_CHANGE_DAYS: i32 = 14;
/// A total under this is given to a tenth, and so are its parts.
const SMALL_AMOUNT: f32 = 50.0;

/// For growth a day, which needs one more decimal than a size.
pub(crate) fn finer(ruler: Ruler) -> Ruler {
    Ruler { decimals: ruler.decimals + 1, ..ruler }
}

pub(crate) fn range(forecast: Estimate, ruler: Ruler) -> String {
    format!("{} to {}", ruler.number(forecast.low_mm), ruler.number(forecast.high_mm))
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// An area in the reader's unit, and that unit's name.
pub(crate) fn area_in(hectares: f32, units: Units) -> (f32, &'static str) {
    match units {
        Units::Mm => (hectares, "ha"),
        Units::Inches => (hectares / HECTARES_AN_ACRE, "acre"),
    }
}

pub(crate) fn area(hectares: f32, units: Units) -> String {
    let (area, name) = area_in(hectares, units);
    format!("{area:.1} {name}{}", if units == Units::Inches { "s" } else { "" })
}

pub(crate) fn weight(grams: f32, units: Units) -> String {
    match units {
        Units::Mm => format!("About {grams:.0} g a fruit."),
        Units::Inches => format!("About {:.1} oz a fruit.", grams / 1000.0 / KG_A_POUND * OUNCES_A_POUND),
    }
}

pub(crate) fn forecast_entry(forecast: Option<Estimate>, ruler: Ruler) -> Entry {
    forecast.map_or_else(Entry::unknown, |it| Entry::new(ruler.number(it.diameter_mm), range(it, ruler)))
}

pub(crate) fn amount_entry(amount: Option<Interval>) -> Entry {
    part_entry(amount, amount)
}

fn part_entry(amount: Option<Interval>, total: Option<Interval>) -> Entry {
    let Some(Interval { value, low, high }) = amount else { return Entry::unknown() };
    let decimals = usize::from(total.is_some_and(|total| total.value < SMALL_AMOUNT));
    Entry::new(format!("{value:.decimals$}"), format!("{low:.decimals$} to {high:.decimals$}"))
}

pub(crate) fn season(sizes: &Sizes) -> Option<Section> {
    Some(Section::drawn("The season", sizes.chart()?.draw()?, []))
}

pub(crate) fn growth(curves: &GrowthCurves, works: &[(Day, Work)], ruler: Ruler) -> Option<Section> {
    let fine = finer(ruler);
    let (_, now) = curves.measured.last()?;
    let against_target = curves.needed_today().map(|needed| {
        format!(
            "The target needs {} a day now; the fruit is making {}.",
            fine.length(needed.0),
            fine.number(now.value.0)
        )
    });
    Some(Section::drawn("Growth a day", chart::growth(curves, works, ruler)?, against_target))
}

pub(crate) fn blush(shares: &[(Date, f32)]) -> Option<Section> {
    let &(last, now) = shares.last()?;
    let earlier = shares.iter().rfind(|(date, _)| Day::of(last) - Day::of(*date) >= BLUSH_CHANGE_DAYS);
    let change = earlier.map(|&(date, then)| format!(", against {:.0}% on {}", 100.0 * then, short_date(date)));
    let remark = format!("Red covers {:.0}% of the skin in view{}.", 100.0 * now, change.unwrap_or_default());
    Some(Section::drawn("Blush", chart::blush(shares)?, [remark]))
}

pub(crate) fn bars(packout: &Packout) -> Vec<Bar<'_>> {
    let classes = packout.classes.iter();
    classes
        .map(|it| Bar { name: &it.name, share: it.share.value, range: Some([it.share.low, it.share.high]) })
        .collect()
}

/// None without tonnes. `basis` says where they come from.
pub(crate) fn packout(packout: &Packout, units: Units, basis: Vec<String>) -> Option<Section> {
    let row = |name: &str, tonnes, bins| {
        vec![Entry::new(name, ""), part_entry(tonnes, packout.tonnes), part_entry(bins, packout.bins)]
    };
    let mut rows: Vec<_> = packout.classes.iter().map(|class| row(&class.name, class.tonnes, class.bins)).collect();
    rows.push(row("All sizes", Some(packout.tonnes?), packout.bins));
    let bins = match units {
        Units::Mm => format!("Bins of {:.0} kg", packout.bin_kg),
        Units::Inches => format!("Bins of {:.0} lb", packout.bin_kg / KG_A_POUND),
    };
    let table = Table { header: vec!["Size class".into(), "Tonnes".into(), bins], rows };
    let ranges = "Each range should hold nine times in ten. Culls are not taken off.".to_owned();
    Some(Section::listed("Packout", table, basis.into_iter().chain([ranges])))
}

pub(crate) fn forecast_cells(forecast: Option<Estimate>, ruler: Ruler) -> [Cell; 3] {
    let sizes = forecast.map(|it| [it.diameter_mm, it.low_mm, it.high_mm]);
    sizes.map(|sizes| sizes.map(|size| Cell::length(ruler, size))).unwrap_or_default()
}

pub(crate) fn weight_cells(tonnes: Option<Interval>, bins: Option<Interval>) -> Vec<(&'static str, Cell)> {
    let tonnes = ["tonnes", "tonnes_low", "tonnes_high"].into_iter().zip(Cell::interval(tonnes));
    tonnes.chain(["bins", "bins_low", "bins_high"].into_iter().zip(Cell::interval(bins))).collect()
}

pub(crate) fn class_cells(class: &PackedClass) -> Vec<(&'static str, Cell)> {
    let share = ["share", "share_low", "share_high"].into_iter().zip(Cell::interval(Some(class.share)));
    share.chain(weight_cells(class.tonnes, class.bins)).collect()
}

/// From what was measured, the forecast and last year.
pub(crate) fn season_sheet(ruler: Ruler, curves: [&[(Date, f32)]; 3]) -> Sheet {
    let mut sheet = Sheet::new("Season", &["curve", "date", "diameter", "unit"]);
    for (name, curve) in ["measured", "forecast", "last year"].into_iter().zip(curves) {
        for &(date, size) in curve {
            sheet.push([Cell::text(name), Cell::Date(date), Cell::length(ruler, size), Cell::text(ruler.unit)]);
        }
    }
    sheet
}

pub(crate) fn growth_sheet(curves: &GrowthCurves, works: &[(Day, Work)], ruler: Ruler) -> Sheet {
    let mut days: BTreeMap<Day, Vec<(&'static str, Cell)>> = BTreeMap::new();
    let mut add = |day: Day, column, cell| days.entry(day).or_default().push((column, cell));
    for &(day, growth) in &curves.measured {
        add(day, "growth_per_day", Cell::growth(ruler, growth.value.0));
        add(day, "plus_minus", Cell::growth(ruler, growth.half_range().0));
    }
    for &(day, growth) in &curves.needed {
        add(day, "needed", Cell::growth(ruler, growth.0));
    }
    for same_day in works.chunk_by(|a, b| a.0 == b.0) {
        let names: Vec<_> = same_day.iter().map(|&(_, work)| chart::work_name(work)).collect();
        add(same_day[0].0, "work", Cell::text(names.join(", ")));
    }
    let mut sheet = Sheet::new("Growth", &["date", "growth_per_day", "plus_minus", "needed", "unit", "work"]);
    for (day, cells) in days {
        sheet.push_named(cells.into_iter().chain([("date", Cell::Date(day.date())), ("unit", Cell::text(ruler.unit))]));
    }
    sheet
}

pub(crate) fn blush_sheet(shares: &[(Date, f32)]) -> Option<Sheet> {
    let mut sheet = Sheet::new("Blush", &["date", "share_red"]);
    for &(date, share) in shares {
        sheet.push([Cell::Date(date), Cell::number(share)]);
    }
    (!shares.is_empty()).then_some(sheet)
}
