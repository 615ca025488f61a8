use anyhow::Result;
use sd_notify::NotifyState;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::mpsc;
use std::time::Duration;
use tokio::signal::unix::{SignalKind, signal};
use unit::config::{Config, DEFAULT_PATH};
use unit::daemon::{Unit, World};
use unit::doctor_line::{self, Question};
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

/// What ends a wait between steps early.
enum Interruption {
    Stop,
    Doctor(Question),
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
    if let Err(error) = updates.hand_over() {
        tracing::error!("{error:#}");
    }
    let config = updates.applied_to(config)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(supervise(config, folder));
    runtime.shutdown_background();
    outcome
}

/// Leaves the work to a thread of its own, and listens for what should interrupt it.
async fn supervise(config: Config, folder: Folder) -> Result<()> {
    let stop = stop_signal()?;
    let machine = Machine::new(&config, tokio::runtime::Handle::current());
    let stopping = machine.stopping.clone();
    let (interrupt, interruptions) = mpsc::channel();
    tokio::spawn(pass_questions_on(folder.clone(), interrupt.clone()));
    let mut worker = tokio::task::spawn_blocking(move || work(&config, &folder, machine, &interruptions));
    tokio::select! {
        ended = &mut worker => return ended?,
        () = stop => {}
    }
    sd_notify::notify(&[NotifyState::Stopping]).ok();
    stopping.store(true, Ordering::Relaxed);
    interrupt.send(Interruption::Stop).ok();
    let ended = tokio::time::timeout(STOP_GRACE, worker).await;
    tracing::info!("stopped");
    match ended {
        Ok(outcome) => outcome?,
        Err(_still_busy) => Ok(()),
    }
}

async fn pass_questions_on(folder: Folder, interrupt: mpsc::Sender<Interruption>) {
    let pass_on = move |question| {
        interrupt.send(Interruption::Doctor(question)).ok();
    };
    if let Err(error) = doctor_line::listen(folder.path(), pass_on).await {
        tracing::warn!("doctor cannot reach this daemon: {error}");
    }
}

pub(super) fn stop_signal() -> Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// The watchdog is fed from this thread alone, so it starves when the work hangs.
fn work(
    config: &Config,
    folder: &Folder,
    mut machine: Machine,
    interruptions: &mpsc::Receiver<Interruption>,
) -> Result<()> {
    let longest_wait = sd_notify::watchdog_enabled().map_or(Duration::MAX, |limit| limit / 2);
    let mut unit = Unit::start(config, folder, &mut machine)?;
    sd_notify::notify(&[NotifyState::Ready]).ok();
    tracing::info!("running, with data in {}", folder.path().display());
    while machine.progress() {
        let wait = match unit.step(&mut machine) {
            Ok(wait) => wait.unsigned_abs().min(longest_wait),
            Err(damage) => {
                tracing::error!("{damage}");
                drop(unit);
                unit = Unit::start(config, folder, &mut machine)?;
                continue;
            }
        };
        if unit.must_restart {
            tracing::info!("ending, to be started again for an update");
            break;
        }
        if let Ok(Interruption::Doctor(question)) = interruptions.recv_timeout(wait)
            && let Err(error) = question.answer(&unit.check_up(&mut machine))
        {
            tracing::warn!("doctor did not wait for its check-up: {error}");
        }
    }
    Ok(())
}
