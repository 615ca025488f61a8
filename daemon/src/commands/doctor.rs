use anyhow::{Context, Result, ensure};
use std::path::PathBuf;
use unit::config::{Config, DEFAULT_PATH};
use unit::daemon::WAKE_TRIAL;
use unit::folder::{Folder, write_whole};
use unit::machine::Machine;
use unit::update::Updates;

const TRIAL_SECONDS: i64 = 150;

/// Check the camera, clock, disk, battery, modem and hub, take a test shot, and say how to mend what fails
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_name = "FILE", default_value = DEFAULT_PATH)]
    config: PathBuf,
    /// Save the test shot with its outlines as a JPEG
    #[arg(long, value_name = "FILE")]
    picture: Option<PathBuf>,
    /// Power off, to prove that the wake alarm starts this board again. Until it has, the unit never halts
    #[arg(long)]
    test_wake: bool,
}

pub fn run(args: Args) -> Result<()> {
    let (config, runtime) = (Config::read(&args.config)?, tokio::runtime::Runtime::new()?);
    let config = Updates::of(&Folder::at(config.data())).applied_to(config)?;
    let (mut machine, store) = (Machine::new(&config, runtime.handle().clone()), Folder::at(config.data()).store());
    if args.test_wake {
        store.context("start the daemon once first")?.set(WAKE_TRIAL, &machine.set_wake_alarm(TRIAL_SECONDS)?)?;
        println!(
            "Powering off. The unit should start by itself within three minutes; wait five before you start it by hand."
        );
        return machine.power_off();
    }
    let found = machine.examine(&config, store.as_ref().ok(), true);
    for finding in &found.checkup.findings {
        println!("{:<4} {:<14} {}", if finding.ok { "ok" } else { "FAIL" }, finding.subject, finding.message);
    }
    args.picture.iter().zip(&found.picture).try_for_each(|(file, jpeg)| write_whole(file, jpeg))?;
    // The daemon takes it to the hub at its next contact.
    store.iter().try_for_each(|store| store.set(store::CHECKUP, &found.checkup))?;
    let failed = found.checkup.findings.iter().filter(|finding| !finding.ok).count();
    ensure!(failed == 0, "{failed} of {} checks failed", found.checkup.findings.len());
    Ok(())
}
