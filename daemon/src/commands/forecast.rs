use anyhow::{Context, Result, ensure};
use growth::DIAMETER_MM;
use growth::forecast::{Estimate, Logistic, Question, Readings, forecast, mean_curve, usual_bloom};
use jiff::civil::Date;
use measure::Day;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use tables::Table;

/// Readings from longer before the harvest belong to an earlier season.
const SEASON_DAYS: i32 = 300;

/// Forecast each fruit's harvest diameter, with a 90% interval, from caliper readings
#[derive(clap::Args)]
pub struct Args {
    /// With the columns fruit,date,diameter_mm
    #[arg(value_name = "READINGS.csv")]
    readings: PathBuf,
    /// Use no reading later than this
    #[arg(long, value_name = "DATE", value_parser = super::date)]
    as_of: Date,
    #[arg(long, value_name = "DATE", value_parser = super::date)]
    harvest: Date,
    /// Full bloom [default: 30 April, or 30 October for a harvest in the first half of the year]
    #[arg(long, value_name = "DATE", value_parser = super::date)]
    bloom: Option<Date>,
    /// A finished season in the same form
    #[arg(long, value_name = "PAST.csv")]
    reference: Option<PathBuf>,
    /// Any crop but apple needs --reference
    #[arg(long, default_value = "apple")]
    crop: String,
    /// "paper" fits the logistic curve of Hondo et al. to each fruit alone
    #[arg(long, default_value = "shared", value_parser = ["shared", "paper"])]
    method: String,
}

/// Each fruit's name and readings, in the order of first mention. A row without a diameter is a fruit not measured that day.
fn read(file: &Path) -> Result<(Vec<String>, Vec<Readings>)> {
    let read = || {
        let mut table = Table::read(file, ["fruit", "date", "diameter_mm"])?;
        table.rows.retain(|row| !["", "na", "n/a", "-"].contains(&row.fields[2].to_lowercase().as_str()));
        let (mut names, mut fruit, mut positions) = (Vec::new(), Vec::<Readings>::new(), HashMap::new());
        for (row, date) in table.rows.iter().zip(table.dates(1)?) {
            ensure!(!row.fields[0].is_empty(), "line {} names no fruit", row.line);
            let position = *positions.entry(row.fields[0].to_lowercase()).or_insert(names.len());
            if position == names.len() {
                names.push(row.fields[0].clone());
                fruit.push(Vec::new());
            }
            fruit[position].push((Day::of(date), table.number(row, 2, DIAMETER_MM.start().0..=DIAMETER_MM.end().0)?));
        }
        for readings in &mut fruit {
            readings.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            readings.dedup();
        }
        Ok((names, fruit))
    };
    read().with_context(|| format!("cannot use the readings in {}", file.display()))
}

pub fn run(args: Args) -> Result<()> {
    ensure!(args.as_of <= args.harvest, "--harvest {} is before --as-of {}", args.harvest, args.as_of);
    let ((names, mut fruit), harvest, bloom) = (read(&args.readings)?, Day::of(args.harvest), args.bloom.map(Day::of));
    fruit.iter_mut().for_each(|readings| {
        readings.retain(|reading| (harvest - SEASON_DAYS..=Day::of(args.as_of)).contains(&reading.0))
    });
    let estimates: Vec<Option<Estimate>> = if args.method == "paper" {
        // The paper counts days from 1 April, a month before bloom.
        let origin = bloom.unwrap_or_else(|| usual_bloom(harvest)) - 29;
        let fit = |readings: &Readings| {
            Logistic::fit(
                &readings.iter().map(|&(day, mm)| (f64::from(day - origin), f64::from(mm))).collect::<Vec<_>>(),
            )
        };
        fruit.iter().map(|readings| Some(fit(readings)?.at(f64::from(harvest - origin)))).collect()
    } else {
        let reference = args.reference.as_deref().map(read).transpose()?.map(|(_, fruit)| mean_curve(&fruit));
        let question = Question { crop: &args.crop.into(), bloom, harvest, reference: reference.as_deref() };
        let found =
            forecast(&fruit, &question).with_context(|| format!("no forecast from {}", args.readings.display()))?;
        tracing::info!(
            "the mean is {:.1} mm, from {:.1} to {:.1}",
            found.block.diameter_mm,
            found.block.low_mm,
            found.block.high_mm
        );
        found.fruit
    };
    ensure!(
        estimates.iter().any(Option::is_some),
        "no forecast from {}: too little data; the paper's curve needs four readings of a fruit",
        args.readings.display()
    );

    let mut writer = csv::Writer::from_writer(std::io::stdout().lock());
    writer.write_record(["fruit", "diameter_mm", "low_mm", "high_mm"])?;
    for (name, estimate) in names.iter().zip(estimates) {
        let Some(Estimate { diameter_mm, low_mm, high_mm }) = estimate else {
            tracing::warn!("fruit {name:?} has too few readings up to {} for a forecast", args.as_of);
            continue;
        };
        writer.write_field(report::spreadsheet_text(name).as_bytes())?;
        writer.write_record([diameter_mm, low_mm, high_mm].map(|mm| format!("{mm:.2}")))?;
    }
    Ok(writer.flush()?)
}
