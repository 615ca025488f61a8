use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::SignedDuration;
use std::path::PathBuf;
use store::{CHECKUP, Checkup};
use unit::config::{Config, DEFAULT_PATH};
use unit::daemon::{Examined, WAKE_TRIAL, World};
use unit::folder::{Folder, write_whole};
use unit::machine::Machine;
use unit::update::Updates;

/// Long enough to power off, and for a hat to cut the power after that.
const WAKE_TRIAL_TIME: SignedDuration = SignedDuration::from_secs(150);
/// An RTC that differs from the system clock by more than this did not set it.
const RTC_SLACK: SignedDuration = SignedDuration::from_mins(1);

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
    let config = Config::read(&args.config)?;
    let folder = Folder::at(config.data());
    let config = Updates::of(&folder).applied_to(config)?;
    let runtime = tokio::runtime::Runtime::new()?;
    let mut machine = Machine::new(&config, runtime.handle().clone());
    if args.test_wake {
        return test_wake(&machine, &folder);
    }
    let checkup = match runtime.block_on(unit::doctor_line::ask(folder.path()))? {
        Some(checkup) => checkup,
        None => examine_alone(&mut machine, &config, &folder)?,
    };
    for finding in &checkup.findings {
        println!("{:<4} {:<14} {}", if finding.ok { "ok" } else { "FAIL" }, finding.subject, finding.message);
    }
    if let Some((file, picture)) = args.picture.zip(checkup.picture) {
        write_whole(&file, &BASE64_STANDARD.decode(picture)?)?;
    }
    let failed = checkup.findings.iter().filter(|finding| !finding.ok).count();
    ensure!(failed == 0, "{failed} of {} checks failed", checkup.findings.len());
    Ok(())
}

fn test_wake(machine: &Machine, folder: &Folder) -> Result<()> {
    let store = folder.store().context("start the daemon once first")?;
    store.set(WAKE_TRIAL, &machine.set_wake_alarm(WAKE_TRIAL_TIME)?.as_second())?;
    println!(
        "Powering off. The unit should start by itself within three minutes; wait five before you start it by hand."
    );
    machine.power_off()
}

/// For when no daemon is running.
fn examine_alone(machine: &mut Machine, config: &Config, folder: &Folder) -> Result<Checkup> {
    // A daemon that did not answer may still hold the switches, and then the check-up would be false.
    let lock = std::fs::File::open(folder.path()).ok();
    let is_free = lock.as_ref().is_none_or(|lock| lock.try_lock().is_ok());
    ensure!(is_free, unit::folder::Error::InUse(folder.path().to_owned()));

    let store = folder.store().ok();
    let time = machine.system_time();
    let is_from_rtc = time.rtc.is_some_and(|rtc| rtc.duration_since(time.now).abs() < RTC_SLACK);
    let checkup = machine.check_up(&Examined {
        config,
        store: store.as_ref(),
        now: time.now,
        clock_is_trusted: time.synchronised || is_from_rtc,
        with_link: true,
    });
    if let Some(store) = store {
        // The daemon takes it to the hub at its next contact.
        store.set(CHECKUP, &checkup)?;
    }
    Ok(checkup)
}
