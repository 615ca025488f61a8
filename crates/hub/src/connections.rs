//! Closes connections that make no headway, and bounds their number.
//!
//! Each byte that moves earns a connection a little more time, up to the idle timeout. A slow upload therefore
//! lasts as long as it needs, while a silent or barely trickling one runs out.

use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};
use std::collections::HashMap;
use std::future::{Ready, ready};
use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio::time::{Instant, Sleep};

/// Four bytes a second keep a connection open: a thousandth of the slowest LTE link.
const EARNED_BY_A_BYTE: Duration = Duration::from_millis(250);
/// A contact takes seconds every few hours, so this serves a fleet of 100,000.
const MAX_CONNECTIONS: u64 = 4096;
/// A connection that has moved this much has got past its handshake and headers.
const UNDER_WAY_BYTES: usize = 8 << 10;

/// How much a connection would lose by being closed; the least goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Standing {
    under_way: bool,
    deadline: Instant,
}

struct Entry {
    standing: Standing,
    /// Dropping this closes the connection.
    _keep_open: oneshot::Sender<()>,
}

#[derive(Default)]
struct Register {
    open: HashMap<u64, Entry>,
    accepted: u64,
}

#[derive(Clone)]
pub(crate) struct Connections {
    register: Arc<Mutex<Register>>,
    most: usize,
    patience: Duration,
}

impl Connections {
    pub fn new(patience: Duration) -> Self {
        // The other half of the process's files is for databases and pictures.
        let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        Self { register: Arc::default(), most: MAX_CONNECTIONS.min(files / 2) as usize, patience }
    }

    /// At the bound, the idlest connection makes room, so that idle ones cannot keep a unit out.
    fn admit(&self, stream: TcpStream) -> Watched {
        let mut register = self.register.lock();
        if register.open.len() >= self.most
            && let Some((&idlest, _)) = register.open.iter().min_by_key(|(_, entry)| entry.standing)
        {
            register.open.remove(&idlest);
        }
        register.accepted += 1;
        let id = register.accepted;
        let deadline = Instant::now() + self.patience;
        let (keep_open, evicted) = oneshot::channel();
        register.open.insert(id, Entry { standing: Standing { under_way: false, deadline }, _keep_open: keep_open });
        let timer = Box::pin(tokio::time::sleep_until(deadline));
        Watched { stream, id, connections: self.clone(), moved_bytes: 0, timer, evicted }
    }
}

impl<Service> axum_server::accept::Accept<TcpStream, Service> for Connections {
    type Stream = Watched;
    type Service = Service;
    type Future = Ready<io::Result<(Watched, Service)>>;

    fn accept(&self, stream: TcpStream, service: Service) -> Self::Future {
        ready(stream.set_nodelay(true).map(|()| (self.admit(stream), service)))
    }
}

pub(crate) struct Watched {
    stream: TcpStream,
    id: u64,
    connections: Connections,
    moved_bytes: usize,
    timer: Pin<Box<Sleep>>,
    evicted: oneshot::Receiver<()>,
}

impl Watched {
    /// Fails once the connection should close; until then, arranges to wake its task at that moment.
    fn check(&mut self, context: &mut Context) -> io::Result<()> {
        let is_evicted = self.evicted.is_terminated() || Pin::new(&mut self.evicted).poll(context).is_ready();
        if is_evicted || self.timer.as_mut().poll(context).is_ready() {
            return Err(ErrorKind::TimedOut.into());
        }
        Ok(())
    }

    fn moved(&mut self, bytes: usize) {
        let earned = EARNED_BY_A_BYTE.saturating_mul(bytes.try_into().unwrap_or(u32::MAX));
        let deadline = (self.timer.deadline() + earned).min(Instant::now() + self.connections.patience);
        self.timer.as_mut().reset(deadline);
        self.moved_bytes = self.moved_bytes.saturating_add(bytes);
        if let Some(entry) = self.connections.register.lock().open.get_mut(&self.id) {
            entry.standing = Standing { under_way: self.moved_bytes >= UNDER_WAY_BYTES, deadline };
        }
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.connections.register.lock().open.remove(&self.id);
    }
}

impl AsyncRead for Watched {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        self.check(context)?;
        let before = buffer.filled().len();
        std::task::ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        self.moved(buffer.filled().len() - before);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Watched {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.check(context)?;
        let written = std::task::ready!(Pin::new(&mut self.stream).poll_write(context, bytes))?;
        self.moved(written);
        Poll::Ready(Ok(written))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
