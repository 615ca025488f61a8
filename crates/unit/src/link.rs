//! HTTPS to the hub.

use crate::config::Hub;
use anyhow::{Context, Result, bail, ensure};
use protocol::MAX_BODY_BYTES;
use reqwest::Method;
use rustls::pki_types::{CertificateDer, UnixTime, pem::PemObject};
use std::sync::Arc;
use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(45);
/// Long enough for the largest page of measurements at 16 kbit/s.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(150);

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but cross-compiles simply and keeps handshakes small on LTE"
)]
pub fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Tokens and passwords never cross a network in the clear.
pub fn check_address(url: &url::Url) -> Result<()> {
    let loopback = match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    ensure!(
        url.scheme() == "https" || (url.scheme() == "http" && loopback),
        "it must start with https://; plain HTTP is only for this machine"
    );
    Ok(())
}

pub trait Link {
    /// The body of a successful answer.
    fn send(&mut self, method: Method, path: &str, body: Vec<u8>) -> Result<Vec<u8>>;
}

/// The hub was reached and said no, so the modem is not to blame.
#[derive(Debug, thiserror::Error)]
#[error("the hub answered {0}: {1}")]
pub struct Refused(pub reqwest::StatusCode, pub String);

pub struct Https {
    client: reqwest::Client,
    hub: Hub,
    runtime: tokio::runtime::Handle,
}

/// Certificates are checked against the best time that the unit knows, which the system clock may not show.
#[derive(Debug)]
struct KnownTime(i64);

impl rustls::time_provider::TimeProvider for KnownTime {
    fn current_time(&self) -> Option<UnixTime> {
        Some(UnixTime::since_unix_epoch(Duration::from_secs(self.0.try_into().ok()?)))
    }
}

impl Https {
    /// For one contact, at the Unix time `now`. `send` blocks, so call it outside `runtime`'s own threads.
    pub fn new(hub: &Hub, now: i64, runtime: tokio::runtime::Handle) -> Result<Self> {
        let provider = Arc::new(cryptography());
        let tls = rustls::ClientConfig::builder_with_details(provider.clone(), Arc::new(KnownTime(now)))
            .with_safe_default_protocol_versions()?;
        let mut roots = rustls::RootCertStore::empty();
        if let Some(file) = &hub.ca_file {
            let certificates = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
            roots.add_parsable_certificates(
                certificates.with_context(|| format!("cannot read hub.ca_file {}", file.display()))?,
            );
        }
        let client = reqwest::Client::builder();
        let (tls, client) = match hub.url.scheme() {
            // Plain HTTP is only ever to this machine, and must not leave it through a proxy.
            "http" => (tls.with_root_certificates(roots), client.no_proxy()),
            _ if hub.ca_file.is_some() => (tls.with_root_certificates(roots), client),
            _ => (rustls_platform_verifier::BuilderVerifierExt::with_platform_verifier(tls)?, client),
        };
        let client =
            client.tls_backend_preconfigured(tls.with_no_client_auth()).redirect(reqwest::redirect::Policy::none());
        Ok(Self {
            client: client.connect_timeout(CONNECT_TIMEOUT).timeout(REQUEST_TIMEOUT).build()?,
            hub: hub.clone(),
            runtime,
        })
    }
}

impl Link for Https {
    fn send(&mut self, method: Method, path: &str, body: Vec<u8>) -> Result<Vec<u8>> {
        self.runtime.block_on(async {
            let request =
                self.client.request(method, format!("{}/api/v1/{path}", self.hub.url.as_str().trim_end_matches('/')));
            let mut response =
                request.bearer_auth(&self.hub.token).body(body).send().await.context("cannot reach the hub")?;
            let mut answer = Vec::new();
            while let Some(chunk) = response.chunk().await.context("the hub's answer broke off")? {
                answer.extend(chunk);
                ensure!(answer.len() <= MAX_BODY_BYTES, "the answer is too long to be the hub's");
            }
            if !response.status().is_success() {
                bail!(Refused(
                    response.status(),
                    format!("{:.200}", String::from_utf8_lossy(&answer).replace(char::is_control, " "))
                ));
            }
            Ok(answer)
        })
    }
}
