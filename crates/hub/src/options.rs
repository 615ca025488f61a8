//! How a hub is served.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;
use url::Url;

#[derive(Clone)]
pub struct Options {
    pub listen: SocketAddr,
    /// The PEM files of the certificate chain and its key.
    pub tls: Option<(PathBuf, PathBuf)>,
    /// A proxy in front does TLS, and names each caller in X-Forwarded-For.
    pub behind_proxy: bool,
    /// How people reach the hub, for links.
    pub public_url: Option<Url>,
    /// Such as s3://bucket/prefix.
    pub pictures: Option<Url>,
    pub smtp: Option<String>,
    pub mail_from: Option<String>,
    pub alert_every: Duration,
    /// The most that one unit may store, measurements and pictures together.
    pub unit_quota_mb: u64,
    /// A connection that makes no headway for this long is closed.
    pub idle_timeout: Duration,
}

impl Options {
    /// Eight years of all that a unit's default data budget lets through.
    pub const UNIT_QUOTA_MB: u64 = 10_000;
    /// Longer than the gaps in a poor LTE link, and under a minute.
    pub const IDLE_SECONDS: u64 = 50;

    /// Plain HTTP on a free port of this machine.
    pub fn loopback() -> Self {
        Self {
            listen: SocketAddr::from(([127, 0, 0, 1], 0)),
            tls: None,
            behind_proxy: false,
            public_url: None,
            pictures: None,
            smtp: None,
            mail_from: None,
            alert_every: Duration::from_secs(60),
            unit_quota_mb: Self::UNIT_QUOTA_MB,
            idle_timeout: Duration::from_secs(Self::IDLE_SECONDS),
        }
    }

    pub fn link(&self, path: &str) -> String {
        match &self.public_url {
            Some(url) => format!("{}{path}", url.origin().ascii_serialization()),
            None if self.tls.is_some() => format!("https://{}{path}", self.listen),
            None => format!("http://{}{path}", self.listen),
        }
    }

    pub(crate) fn is_secure(&self) -> bool {
        self.behind_proxy || self.link("").starts_with("https")
    }
}
