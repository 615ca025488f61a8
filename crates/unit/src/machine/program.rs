//! Runs other programs, each under a deadline.

use crate::folder::file_name;
use rustix::process::{Pid, Signal, kill_process_group};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

/// Of what a program prints, the end is kept: a user's own camera program may print without end.
const KEPT_BYTES: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("cannot start {program}: {cause}")]
    NotStarted { program: String, cause: std::io::Error },
    #[error("{program} did not finish within {} s", deadline.as_secs())]
    Overdue { program: String, deadline: Duration },
    /// In its own words: its last line of standard error.
    #[error("{0}")]
    Failed(String),
}

/// Its methods block, so call them outside the runtime's own threads.
#[derive(Clone)]
pub(super) struct Runner(pub tokio::runtime::Handle);

impl Runner {
    /// Returns what the program printed.
    pub fn run(&self, command: &mut Command, deadline: Duration) -> Result<String, Error> {
        self.0.block_on(supervise(command.stdout(Stdio::piped()), deadline))
    }

    /// For a program of the user's, which may be a script: at the deadline, all that it started ends with it.
    pub fn run_with_children(&self, command: &mut Command, deadline: Duration) -> Result<String, Error> {
        self.0.block_on(supervise(command.process_group(0), deadline))
    }
}

async fn supervise(command: &mut Command, deadline: Duration) -> Result<String, Error> {
    let program = file_name(command.as_std().get_program().as_ref());
    command.stdin(Stdio::null()).stderr(Stdio::piped()).env_remove("NOTIFY_SOCKET").kill_on_drop(true);
    let mut child = command.spawn().map_err(|cause| Error::NotStarted { program: program.clone(), cause })?;
    let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
    let output = tail(child.stdout.take());
    let complaints = tail(child.stderr.take());
    let ended = tokio::time::timeout(deadline, async { tokio::join!(child.wait(), output, complaints) }).await;
    let Ok((status, output, complaints)) = ended else {
        if let Some(pid) = pid {
            // There is no such group unless it was given one of its own.
            kill_process_group(pid, Signal::KILL).ok();
        }
        return Err(Error::Overdue { program, deadline });
    };
    let status: ExitStatus = status.map_err(|cause| Error::Failed(format!("{program} was lost: {cause}")))?;
    if status.success() {
        return Ok(output);
    }
    let last_line = complaints.lines().rfind(|line| !line.trim().is_empty());
    Err(Error::Failed(last_line.map_or(format!("{program} ended with {status}"), |line| format!("{line:.1000}"))))
}

async fn tail(pipe: Option<impl AsyncRead + Unpin>) -> String {
    let Some(mut pipe) = pipe else { return String::new() };
    let mut bytes = Vec::new();
    while pipe.read_buf(&mut bytes).await.is_ok_and(|count| count > 0) {
        if bytes.len() > 2 * KEPT_BYTES {
            bytes.drain(..bytes.len() - KEPT_BYTES);
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
