//! How `doctor` asks the running daemon for a check-up, as the daemon holds the camera, the modem and their switches.
//! Connecting is the question, and the check-up as JSON is the answer.

use anyhow::{Context, Result, ensure};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;
use store::Checkup;
use tokio::io::AsyncReadExt;
use tokio::net::{UnixListener, UnixStream};

/// The daemon goes back to work if the asker has stopped reading.
const ANSWER_DEADLINE: Duration = Duration::from_secs(10);

/// An abstract socket, so that nothing is written to the card or left behind by a crash.
fn address(data: &Path) -> io::Result<String> {
    let folder = data.metadata()?;
    Ok(format!("\0orchardcam-doctor-{}-{}", folder.dev(), folder.ino()))
}

/// Such a socket has no permissions, so each end checks who the other is.
fn is_entitled(peer: &UnixStream, data: &Path) -> io::Result<bool> {
    let entitled = [0, data.metadata()?.uid(), rustix::process::geteuid().as_raw()];
    Ok(entitled.contains(&peer.peer_cred()?.uid()))
}

pub struct Question(std::os::unix::net::UnixStream);

impl Question {
    pub fn answer(mut self, checkup: &Checkup) -> io::Result<()> {
        self.0.set_nonblocking(false)?;
        self.0.set_write_timeout(Some(ANSWER_DEADLINE))?;
        self.0.write_all(&serde_json::to_vec(checkup)?)
    }
}

/// Passes each question on, until listening fails.
pub async fn listen(data: &Path, pass_on: impl Fn(Question)) -> io::Result<()> {
    let listener = UnixListener::bind(address(data)?)?;
    loop {
        let (asker, _) = listener.accept().await?;
        if is_entitled(&asker, data)? {
            pass_on(Question(asker.into_std()?));
        }
    }
}

/// None if no daemon is running on this folder.
pub async fn ask(data: &Path) -> Result<Option<Checkup>> {
    let Ok(address) = address(data) else { return Ok(None) };
    let mut daemon = match UnixStream::connect(address).await {
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => return Ok(None),
        connected => connected.context("cannot reach the running daemon")?,
    };
    ensure!(is_entitled(&daemon, data)?, "another user's program is answering in the daemon's place");
    tracing::info!("the running daemon makes the checks, once it has finished its present task");
    let mut answer = Vec::new();
    daemon.read_to_end(&mut answer).await?;
    serde_json::from_slice(&answer).context("the daemon gave no check-up: it has stopped, or this needs root")
}
