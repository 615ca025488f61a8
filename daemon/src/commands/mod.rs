//! The command line. Results go to standard output; logs and progress to standard error.

mod analyse;
mod bench;
mod calibrate;
mod convert;
mod demo;
mod detect;
mod doctor;
mod eval;
mod export;
mod forecast;
mod hub;
mod note;
mod package;
mod provision;
mod register;
mod release;
mod replay;
mod report;
mod run;
mod send;
mod setup;
mod simulate;
mod status;
mod synth;

use anyhow::{Result, ensure};
use clap::Parser;
use std::io::IsTerminal;
use std::process::ExitCode;
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

/// Measures fruit on the tree through a season, and forecasts its size at harvest
#[derive(Parser)]
#[command(name = "orchardcam", version)]
enum Command {
    Demo(demo::Args),
    Detect(detect::Args),
    Replay(replay::Args),
    Calibrate(calibrate::Args),
    Note(note::Args),
    Export(export::Args),
    Report(report::Args),
    Send(send::Args),
    Forecast(forecast::Args),
    Run(run::Args),
    Status(status::Args),
    Doctor(doctor::Args),
    Bench(bench::Args),
    Provision(provision::Args),
    Release(release::Args),
    Hub(hub::Args),
    Synth(synth::Args),
    Eval(eval::Args),
    Labels(convert::Args),
    Register(register::Args),
    Simulate(simulate::Args),
    #[command(hide = true)]
    Analyse(analyse::Args),
    #[command(hide = true)]
    Setup(setup::Args),
    #[command(hide = true)]
    Package(package::Args),
}

pub fn main() -> ExitCode {
    let command = Command::parse();
    start_log(matches!(command, Command::Run(_) | Command::Hub(_)));
    unit::link::cryptography().install_default().ok();
    let outcome = match command {
        Command::Demo(args) => demo::run(args),
        Command::Detect(args) => detect::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Calibrate(args) => calibrate::run(args),
        Command::Note(args) => note::run(args),
        Command::Export(args) => export::run(args),
        Command::Report(args) => report::run(args),
        Command::Send(args) => send::run(args),
        Command::Forecast(args) => forecast::run(args),
        Command::Run(args) => run::run(args),
        Command::Status(args) => status::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Provision(args) => provision::run(args),
        Command::Release(args) => release::run(args),
        Command::Register(args) => register::run(args),
        Command::Setup(args) => setup::run(args),
        Command::Package(args) => package::run(args),
        Command::Hub(args) => hub::run(args),
        Command::Synth(args) => synth::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Labels(args) => convert::run(args),
        Command::Simulate(args) => simulate::run(args),
        Command::Analyse(args) => analyse::run(args),
    };
    match outcome {
        Err(error) if !is_closed_pipe(&error) => {
            eprintln!("orchardcam: {error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Only a server's lines need the time, and under systemd the journal adds it.
fn start_log(is_server: bool) {
    let ours = Targets::new().with_default(Level::WARN).with_target("orchardcam", Level::INFO);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .with_target(false);
    let timed = is_server && std::env::var_os("JOURNAL_STREAM").is_none();
    tracing_subscriber::registry()
        .with(if timed { lines.boxed() } else { lines.without_time().boxed() })
        .with(ours)
        .init();
}

/// As when the output goes to `head`.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let of_csv = error
        .downcast_ref::<csv::Error>()
        .and_then(|error| if let csv::ErrorKind::Io(error) = error.kind() { Some(error) } else { None });
    of_csv.or(error.downcast_ref()).is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
}

/// How to run the detector.
#[derive(clap::Args)]
struct DetectorArgs {
    /// A built-in model's name, or a model folder [default: apple]
    #[arg(long, value_name = "NAME|DIR")]
    model: Option<String>,
    /// [default: one for each core]
    #[arg(long, value_name = "N", value_parser = within::<usize, 1, 256>)]
    threads: Option<usize>,
    /// The least score that counts as fruit, from 0 to 1 [default: the model's]
    #[arg(long, value_name = "S", value_parser = within::<f32, 0, 1>)]
    min_score: Option<f32>,
    /// The typical fruit's diameter in the photos [default: 120]
    #[arg(long, value_name = "D", value_parser = within::<f32, 10, 2000>)]
    fruit_px: Option<f32>,
}

impl DetectorArgs {
    /// Lays the options over `analysis`, and starts that many threads.
    fn apply(self, analysis: unit::config::Analysis) -> Result<unit::config::Analysis> {
        let analysis = unit::config::Analysis {
            model: self.model.unwrap_or(analysis.model),
            threads: self.threads.or(analysis.threads),
            min_score: self.min_score.or(analysis.min_score),
            fruit_px: self.fruit_px.unwrap_or(analysis.fruit_px),
            ..analysis
        };
        start_threads(analysis.threads)?;
        Ok(analysis)
    }
}

/// The calling thread is one of them, so that one thread really is one.
fn start_threads(count: Option<usize>) -> Result<()> {
    Ok(rayon::ThreadPoolBuilder::new().num_threads(count.unwrap_or(0)).use_current_thread().build_global()?)
}

fn within<T: std::str::FromStr + PartialOrd + From<u16>, const LOW: u16, const HIGH: u16>(
    text: &str,
) -> Result<T, String> {
    text.parse()
        .ok()
        .filter(|value| (T::from(LOW)..=T::from(HIGH)).contains(value))
        .ok_or(format!("give a number from {LOW} to {HIGH}"))
}

fn date(text: &str) -> Result<jiff::civil::Date, String> {
    match tables::read_date(text) {
        [Some(a), Some(b)] if a != b => Err("the day or the month could be first; write it as 2026-08-01".into()),
        [a, b] => a.or(b).ok_or("write a date as 2026-08-01".into()),
    }
}

/// Counts the photos that were reported and skipped, for the exit status.
#[derive(Default)]
struct Skipped(usize);

impl Skipped {
    fn unless_ok<T>(&mut self, outcome: Result<T, impl Into<anyhow::Error>>) -> Option<T> {
        self.0 += usize::from(outcome.is_err());
        outcome.map_err(Into::into).inspect_err(|error| tracing::error!("{error:#}")).ok()
    }

    fn finish(self) -> Result<()> {
        ensure!(
            self.0 == 0,
            "{} skipped",
            if self.0 == 1 { "1 photo was".into() } else { format!("{} photos were", self.0) }
        );
        Ok(())
    }
}

fn progress(total: usize, what: &'static str) -> indicatif::ProgressBar {
    let style =
        indicatif::ProgressStyle::with_template("{bar:30} {pos}/{len} {msg}, {eta} left").expect("a valid template");
    indicatif::ProgressBar::new(total as u64)
        .with_style(style)
        .with_message(what)
        .with_finish(indicatif::ProgressFinish::AndClear)
}
