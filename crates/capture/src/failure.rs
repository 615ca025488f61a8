//! Why a call failed, in the camera's own words, and what usually mends it.

use gphoto2::{Context, error::ErrorKind, task::Task};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// libgphoto2's error codes say little: a failed autofocus is "Unspecified error", and a full card "Out of memory".
/// The cause comes as a message, which the crate passes to `log`.
struct Messages(Mutex<Vec<String>>);

static MESSAGES: Messages = Messages(Mutex::new(Vec::new()));

impl Messages {
    fn lock(&self) -> MutexGuard<'_, Vec<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl log::Log for Messages {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        let message = record.args().to_string();
        let one_line = message.split_whitespace().collect::<Vec<_>>().join(" ");
        self.lock().push(one_line.trim_end_matches('.').to_owned());
    }

    fn flush(&self) {}
}

/// The crate passes messages on only for the first context, and only if a logger is there by then.
pub fn listening_context() -> anyhow::Result<Context> {
    log::set_logger(&MESSAGES).map_err(anyhow::Error::msg)?;
    log::set_max_level(log::LevelFilter::Error);
    Ok(Context::new()?)
}

#[derive(Debug, thiserror::Error)]
#[error("{attempt}: {cause}")]
pub struct Failure {
    attempt: String,
    pub cause: String,
    pub kind: ErrorKind,
}

impl Failure {
    pub fn with_cure(self) -> anyhow::Error {
        let cure = match self.kind {
            ErrorKind::IoUsbClaim => "another program holds it; stop gvfs-gphoto2-volume-monitor",
            ErrorKind::NoMemory | ErrorKind::NoSpace => "put in an empty card that is not locked",
            ErrorKind::Io | ErrorKind::IoRead | ErrorKind::IoWrite | ErrorKind::IoUsbFind | ErrorKind::Timeout => {
                "check the cable and power, then switch it off and on"
            }
            _ => "check that it has a card with room, manual focus and no mirror lock-up; then switch it off and on",
        };
        anyhow::anyhow!("{self}. To mend: {cure}")
    }
}

pub trait Explain<T> {
    /// Waits for the call. A failure starts with `attempt`, and gives what the camera said meanwhile.
    fn explained(self, attempt: &str) -> Result<T, Failure>;
}

impl<T: Send + 'static> Explain<T> for Task<gphoto2::Result<T>> {
    fn explained(self, attempt: &str) -> Result<T, Failure> {
        // A task starts only when it is waited for.
        MESSAGES.lock().clear();
        self.wait().map_err(|error| {
            let mut said = MESSAGES.lock();
            said.dedup();
            let cause = if said.is_empty() { error.to_string() } else { said.join("; ") };
            Failure { attempt: attempt.into(), cause, kind: error.kind() }
        })
    }
}
