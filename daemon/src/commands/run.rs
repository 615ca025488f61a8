use anyhow::Result;
use sd_notify::NotifyState;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::mpsc;
use std::time::Duration;
use tokio::signal::unix::{SignalKind, signal};
use unit::config::{Config, DEFAULT_PATH};
use unit::daemon::{Unit, World};
use unit::folder::Folder;
use unit::machine::Machine;
use unit::update::Updates;

/// Every write is safe to cut off, so a task that is still busy after this is simply left.
const STOP_GRACE: Duration = Duration::from_secs(8);

/// The daemon: photograph, measure and upload on a schedule
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_name = "FILE", default_value = DEFAULT_PATH)]
    config: PathBuf,
    /// Check the settings and exit
    #[arg(long)]
    check: bool,
}

pub fn run(args: Args) -> Result<()> {
    let config = Config::read(&args.config)?;
    vision::Model::check_name(&config.analysis.model)?;
    if args.check {
        println!("{} is sound", args.config.display());
        return Ok(());
    }
    let (folder, _lock) = Folder::claim(config.data())?;
    let mut updates = Updates::of(&folder);
    // A full disk must not stop the unit from starting: it is what frees space.
    updates.hand_over().unwrap_or_else(|error| tracing::error!("{error:#}"));
    let config = updates.applied_to(config)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let stop = stop_signal()?;
        let (machine, (wake, woken)) = (Machine::new(&config, runtime.handle().clone()), mpsc::channel());
        let stopping = machine.stopping.clone();
        let mut worker = tokio::task::spawn_blocking(move || work(&config, &folder, machine, &woken));
        tokio::select! {
            ended = &mut worker => return ended?,
            () = stop => {}
        }
        sd_notify::notify(&[NotifyState::Stopping]).ok();
        stopping.store(true, Ordering::Relaxed);
        wake.send(()).ok();
        let ended = tokio::time::timeout(STOP_GRACE, worker).await;
        tracing::info!("stopped");
        ended.unwrap_or(Ok(Ok(())))?
    });
    runtime.shutdown_background();
    outcome
}

pub(super) fn stop_signal() -> Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// The watchdog is fed from this thread alone, so it starves when the work hangs.
fn work(config: &Config, folder: &Folder, mut machine: Machine, woken: &mpsc::Receiver<()>) -> Result<()> {
    let longest_nap = sd_notify::watchdog_enabled().map_or(Duration::MAX, |limit| limit / 2);
    let mut unit = Unit::start(config, folder, &mut machine)?;
    sd_notify::notify(&[NotifyState::Ready]).ok();
    tracing::info!("running, with data in {}", folder.path().display());
    while machine.progress() {
        match unit.step(&mut machine) {
            Ok(_) if unit.must_restart => {
                tracing::info!("ending, to be started again for an update");
                break;
            }
            Ok(seconds) => drop(woken.recv_timeout(Duration::from_secs(seconds as u64).min(longest_nap))),
            Err(damage) => {
                tracing::error!("{damage:#}");
                drop(unit);
                unit = Unit::start(config, folder, &mut machine)?;
            }
        }
    }
    Ok(())
}
