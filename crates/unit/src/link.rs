//! HTTPS to the hub.

use crate::config::Hub;
use jiff::Timestamp;
use protocol::MAX_BODY_BYTES;
use reqwest::{Method, StatusCode};
use rustls::CertificateError;
use rustls::pki_types::{CertificateDer, UnixTime, pem::PemObject};
use std::sync::Arc;
use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(45);
/// Long enough for the largest page of measurements at 16 kbit/s.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(150);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Settings(String),
    /// Nothing was sent.
    #[error("cannot reach the hub: {0}")]
    Unconnected(String),
    /// Either the unit's time is wrong or the certificate has run out. `bound` is its first or last valid moment.
    #[error("the hub's certificate is not valid at the time that this unit has")]
    CertificateTime { bound: Option<Timestamp> },
    #[error("the call to the hub broke off: {0}")]
    Broken(String),
    /// The hub was reached and said no, so the modem is not to blame.
    #[error("the hub answered {0}: {1}")]
    Refused(StatusCode, String),
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let causes: Vec<_> =
            std::iter::successors(Some(&error as &dyn std::error::Error), |error| cause(*error)).collect();
        if let Some(error) = causes.iter().find_map(|cause| certificate_time(*cause)) {
            return error;
        }
        let root = causes.last().map(ToString::to_string).unwrap_or_default();
        if error.is_connect() { Self::Unconnected(root) } else { Self::Broken(root) }
    }
}

/// An `io::Error`'s own `source` skips the error that it wraps.
fn cause<'a>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a (dyn std::error::Error + 'static)> {
    match error.downcast_ref::<std::io::Error>() {
        Some(error) => Some(error.get_ref()?),
        None => error.source(),
    }
}

fn certificate_time(error: &(dyn std::error::Error + 'static)) -> Option<Error> {
    let rustls::Error::InvalidCertificate(problem) = error.downcast_ref()? else { return None };
    let bound = match problem {
        CertificateError::NotValidYetContext { not_before: bound, .. }
        | CertificateError::ExpiredContext { not_after: bound, .. } => {
            Timestamp::from_second(bound.as_secs().cast_signed()).ok()
        }
        CertificateError::NotValidYet | CertificateError::Expired => None,
        _ => return None,
    };
    Some(Error::CertificateTime { bound })
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but cross-compiles simply and keeps handshakes small on LTE"
)]
pub fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

pub trait Link {
    /// The body of a successful answer.
    fn send(&mut self, method: Method, path: &str, body: Vec<u8>) -> Result<Vec<u8>, Error>;
}

pub struct Https {
    client: reqwest::Client,
    hub: Hub,
    runtime: tokio::runtime::Handle,
}

/// Certificates are checked against the best time that the unit knows, which the system clock may not show.
#[derive(Debug)]
struct KnownTime(Timestamp);

impl rustls::time_provider::TimeProvider for KnownTime {
    fn current_time(&self) -> Option<UnixTime> {
        let seconds = self.0.as_second().try_into().ok()?;
        Some(UnixTime::since_unix_epoch(Duration::from_secs(seconds)))
    }
}

impl Https {
    /// For one contact. `send` blocks, so call it outside `runtime`'s own threads.
    pub fn new(hub: &Hub, now: Timestamp, runtime: tokio::runtime::Handle) -> Result<Self, Error> {
        let tls =
            tls(hub, own_roots(hub)?, now).map_err(|error| Error::Settings(format!("cannot set up TLS: {error}")))?;
        let mut builder = reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(REQUEST_TIMEOUT);
        // Plain HTTP is only ever to this machine, and must not leave it through a proxy.
        if hub.url.scheme() == "http" {
            builder = builder.no_proxy();
        }
        Ok(Self { client: builder.build()?, hub: hub.clone(), runtime })
    }

    async fn call(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Vec<u8>, Error> {
        let address = format!("{}/api/v1/{path}", self.hub.url.as_str().trim_end_matches('/'));
        let mut response = self.client.request(method, address).bearer_auth(&self.hub.token).body(body).send().await?;
        let mut answer = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            answer.extend(chunk);
            if answer.len() > MAX_BODY_BYTES {
                return Err(Error::Broken("the answer is too long to be the hub's".into()));
            }
        }
        if !response.status().is_success() {
            let text = String::from_utf8_lossy(&answer).replace(char::is_control, " ");
            return Err(Error::Refused(response.status(), format!("{text:.200}")));
        }
        Ok(answer)
    }
}

impl Link for Https {
    fn send(&mut self, method: Method, path: &str, body: Vec<u8>) -> Result<Vec<u8>, Error> {
        self.runtime.block_on(self.call(method, path, body))
    }
}

/// The certificates of `hub.ca_file`, if there is one.
fn own_roots(hub: &Hub) -> Result<rustls::RootCertStore, Error> {
    let mut roots = rustls::RootCertStore::empty();
    if let Some(file) = &hub.ca_file {
        let certificates = CertificateDer::pem_file_iter(file)
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
            .map_err(|error| Error::Settings(format!("cannot read hub.ca_file {}: {error}", file.display())))?;
        roots.add_parsable_certificates(certificates);
    }
    Ok(roots)
}

fn tls(hub: &Hub, own_roots: rustls::RootCertStore, now: Timestamp) -> Result<rustls::ClientConfig, rustls::Error> {
    let builder = rustls::ClientConfig::builder_with_details(Arc::new(cryptography()), Arc::new(KnownTime(now)))
        .with_safe_default_protocol_versions()?;
    let builder = if hub.ca_file.is_some() || hub.url.scheme() == "http" {
        builder.with_root_certificates(own_roots)
    } else {
        rustls_platform_verifier::BuilderVerifierExt::with_platform_verifier(builder)?
    };
    Ok(builder.with_no_client_auth())
}
