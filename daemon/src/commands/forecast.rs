use anyhow::{Context, Result, ensure};
use growth::forecast::{Estimate, Logistic, Question, Readings, SEASON_DAYS, Slip, forecast, usual_bloom};
use jiff::civil::Date;
use measure::Day;
use std::path::{Path, PathBuf};
use tables::{FruitReadings, FruitTable, Reading};

/// Forecast each fruit's harvest diameter, with a 90% interval, from caliper readings
#[derive(clap::Args)]
pub struct Args {
    /// CSV or XLSX with the columns fruit,date,diameter_mm, or with a column for each date
    #[arg(value_name = "READINGS")]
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
    #[arg(long, value_name = "PAST")]
    reference: Option<PathBuf>,
    /// Any crop but apple needs --reference
    #[arg(long, default_value = "apple")]
    crop: String,
    /// "paper" fits the logistic curve of Hondo et al. to each fruit alone
    #[arg(long, default_value = "shared", value_parser = ["shared", "paper"])]
    method: String,
}

pub fn run(args: Args) -> Result<()> {
    ensure!(args.as_of <= args.harvest, "--harvest {} is before --as-of {}", args.harvest, args.as_of);
    let mut table = read(&args.readings)?;
    keep_this_season(&mut table, &args);
    let estimates = if args.method == "paper" { by_the_paper(&table, &args) } else { by_the_model(&table, &args)? };
    ensure!(
        estimates.iter().any(Option::is_some),
        "no forecast from {}: too little data; the paper's curve needs four readings of a fruit",
        args.readings.display()
    );
    print(&table, &estimates, args.as_of)
}

fn read(file: &Path) -> Result<FruitTable> {
    let table = FruitTable::read(file).with_context(|| format!("cannot use the readings in {}", file.display()))?;
    table.remarks.iter().for_each(|remark| tracing::warn!("{}, {remark}", file.display()));
    Ok(table)
}

fn keep_this_season(table: &mut FruitTable, args: &Args) {
    let first_day = Day::of(args.harvest) - SEASON_DAYS;
    let readings = table.fruit.iter().flat_map(|fruit| &fruit.readings);
    let earlier: Vec<u64> = readings.filter(|reading| reading.day < first_day).map(|reading| reading.line).collect();
    if let Some(line) = earlier.iter().min() {
        tracing::warn!("readings of an earlier season are not used: {}, from line {line}", earlier.len());
    }
    for fruit in &mut table.fruit {
        fruit.readings.retain(|reading| (first_day..=Day::of(args.as_of)).contains(&reading.day));
    }
}

fn readings_of(table: &FruitTable) -> Vec<Readings> {
    let pairs = |fruit: &FruitReadings| fruit.readings.iter().map(|reading| (reading.day, reading.diameter)).collect();
    table.fruit.iter().map(pairs).collect()
}

fn by_the_paper(table: &FruitTable, args: &Args) -> Vec<Option<Estimate>> {
    let harvest = Day::of(args.harvest);
    let bloom = args.bloom.map_or_else(|| usual_bloom(harvest), Day::of);
    readings_of(table).iter().map(|readings| Logistic::forecast(readings, bloom, harvest)).collect()
}

fn by_the_model(table: &FruitTable, args: &Args) -> Result<Vec<Option<Estimate>>> {
    let reference = args.reference.as_deref().map(read).transpose()?;
    let reference_readings = reference.as_ref().map(readings_of);
    let question = Question {
        crop: &args.crop.clone().into(),
        bloom: args.bloom.map(Day::of),
        harvest: Day::of(args.harvest),
        reference: reference_readings.as_deref(),
    };
    let found = forecast(&readings_of(table), &question);
    let found = found.with_context(|| format!("no forecast from {}", args.readings.display()))?;
    name_slips(&args.readings, table, &found.set_aside);
    if let Some((file, reference)) = args.reference.as_ref().zip(reference) {
        name_slips(file, &reference, &found.set_aside_in_reference);
    }
    let Estimate { diameter_mm, low_mm, high_mm } = found.block;
    tracing::info!("the mean is {diameter_mm:.1} mm, from {low_mm:.1} to {high_mm:.1}");
    Ok(found.fruit)
}

fn name_slips(file: &Path, table: &FruitTable, slips: &[Slip]) {
    for &Slip { fruit, reading, expected } in slips {
        let Reading { line, day, diameter } = table.fruit[fruit].readings[reading];
        tracing::warn!(
            "{}, line {line}: {diameter:.2} mm on {day} is set aside, as the other readings give about {expected:.0} mm",
            file.display()
        );
    }
}

fn print(table: &FruitTable, estimates: &[Option<Estimate>], as_of: Date) -> Result<()> {
    let mut writer = csv::Writer::from_writer(std::io::stdout().lock());
    let as_text = |cell: &String| report::spreadsheet_text(cell).to_string();
    writer.write_record(
        table.columns.iter().map(as_text).chain(["diameter_mm", "low_mm", "high_mm"].map(String::from)),
    )?;
    for (fruit, estimate) in table.fruit.iter().zip(estimates) {
        let Some(Estimate { diameter_mm, low_mm, high_mm }) = estimate else {
            tracing::warn!("fruit {:?} has too few readings up to {as_of} for a forecast", fruit.name.join(", "));
            continue;
        };
        let figures = [diameter_mm, low_mm, high_mm].map(|mm| format!("{mm:.2}"));
        writer.write_record(fruit.name.iter().map(as_text).chain(figures))?;
    }
    Ok(writer.flush()?)
}
