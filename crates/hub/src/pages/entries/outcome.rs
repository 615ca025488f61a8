//! What an entry changed, in words.

use report::Report;

pub(super) const SET_ASIDE: &str = "It disagrees with the rest, so it is set aside.";

/// The figures that differ between two reports of one day.
pub(super) fn change(before: &Report, after: &Report) -> String {
    let mut changes = Vec::new();
    for ((name, old), (_, new)) in figures(before).into_iter().zip(figures(after)) {
        match (old, new) {
            (old, new) if old == new => {}
            (Some(old), Some(new)) => changes.push(format!("{name} {new} (was {old})")),
            (None, Some(new)) => changes.push(format!("{name} {new}")),
            (_, None) => changes.push(format!("no {name}")),
        }
    }
    if before.summary.headline() != after.summary.headline() {
        changes.push(after.summary.headline().to_lowercase());
    }
    if changes.is_empty() {
        "The figures are as they were.".to_owned()
    } else {
        format!("Now: {}.", changes.join("; "))
    }
}

fn figures(report: &Report) -> [(&'static str, Option<String>); 3] {
    let summary = &report.summary;
    let ruler = summary.ruler();
    let with_range = |size: f32, half_range: f32| format!("{} ± {}", ruler.number(size), ruler.length(half_range));
    let mean = summary.diameter.zip(report.diameter_doubt).map(|(size, half_range)| with_range(size, half_range));
    let harvest = summary.forecast.map(|it| with_range(it.diameter_mm, it.high_mm - it.diameter_mm));
    [("mean size", mean), ("harvest forecast", harvest), ("fruit counted", Some(summary.fruit_count.to_string()))]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(diameter: Option<f32>, fruit_count: usize) -> Report {
        let summary = report::Summary { calibrated: true, diameter, fruit_count, ..Default::default() };
        Report { summary, diameter_doubt: Some(2.0), ..Default::default() }
    }

    #[test]
    fn only_what_differs_as_printed_is_told() {
        assert_eq!(change(&report(Some(60.01), 9), &report(Some(60.02), 9)), "The figures are as they were.");
        assert_eq!(
            change(&report(Some(60.0), 9), &report(Some(61.5), 8)),
            "Now: mean size 61.5 ± 2.0 mm (was 60.0 ± 2.0 mm); fruit counted 8 (was 9)."
        );
    }
}
