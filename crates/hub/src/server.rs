use crate::auth::Attempts;
use crate::error::{Failure, Reply, refusal};
use crate::{Hub, enrol, error, pages, pictures, sync, updates};
use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post, put};
use axum_server::tls_rustls::RustlsConfig;
use base64::Engine;
use object_store::{ObjectStore, local::LocalFileSystem};
use sha2::{Digest, Sha256};
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use tokio::sync::Semaphore;
use url::Url;

const MAX_FORM_BYTES: usize = 64 << 10;
const MAX_ENROLMENT_BYTES: usize = 2 << 20;
/// Bounds the memory that requests take at once: password hashes, reports and unpacked batches.
const WORKERS: usize = 8;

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
}

impl Options {
    /// Plain HTTP on a free port of this machine.
    pub fn loopback() -> Self {
        let listen = SocketAddr::from(([127, 0, 0, 1], 0));
        Self {
            listen,
            tls: None,
            behind_proxy: false,
            public_url: None,
            pictures: None,
            smtp: None,
            mail_from: None,
            alert_every: Duration::from_secs(60),
        }
    }

    pub fn link(&self, path: &str) -> String {
        match &self.public_url {
            Some(url) => format!("{}{path}", url.origin().ascii_serialization()),
            None => format!("http{}://{}{path}", if self.tls.is_some() { "s" } else { "" }, self.listen),
        }
    }

    pub(crate) fn is_secure(&self) -> bool {
        self.behind_proxy || self.link("").starts_with("https")
    }
}

pub(crate) struct Shared {
    pub hub: Hub,
    pub options: Options,
    pub objects: Box<dyn ObjectStore>,
    pub prefix: object_store::path::Path,
    pub attempts: Attempts,
    workers: Arc<Semaphore>,
}

#[derive(Clone)]
pub(crate) struct App(Arc<Shared>);

impl std::ops::Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl App {
    /// Runs database or CPU work off the threads that serve connections.
    pub async fn work<T: Send + 'static>(&self, job: impl FnOnce(&Self) -> Result<T> + Send + 'static) -> Reply<T> {
        let (app, permit) = (self.clone(), self.workers.clone().acquire_owned().await?);
        Ok(tokio::task::spawn_blocking(move || (job(&app), permit).0).await??)
    }
}

pub struct Server {
    app: App,
    listener: TcpListener,
}

impl Server {
    pub fn bind(hub: Hub, mut options: Options) -> Result<Self> {
        let private = options.tls.is_some() || options.behind_proxy || options.listen.ip().is_loopback();
        ensure!(
            private,
            "passwords and tokens would cross {} unencrypted: give --tls-cert and --tls-key, or --behind-proxy",
            options.listen
        );
        let (objects, prefix): (Box<dyn ObjectStore>, _) = match &options.pictures {
            Some(url) => {
                let credentials = std::env::vars()
                    .filter(|(name, _)| name.starts_with("AWS_"))
                    .map(|(name, value)| (name.to_lowercase(), value));
                object_store::parse_url_opts(url, credentials).context("cannot use --pictures")?
            }
            None => (
                Box::new(LocalFileSystem::new_with_prefix(hub.folder.join("pictures"))?.with_fsync(true)),
                Default::default(),
            ),
        };
        let listener =
            TcpListener::bind(options.listen).with_context(|| format!("cannot listen on {}", options.listen))?;
        listener.set_nonblocking(true)?;
        options.listen = listener.local_addr()?;
        let shared = Shared {
            hub,
            options,
            objects,
            prefix,
            attempts: Attempts::default(),
            workers: Arc::new(Semaphore::new(WORKERS)),
        };
        Ok(Self { app: App(Arc::new(shared)), listener })
    }

    pub fn link(&self, path: &str) -> String {
        self.app.options.link(path)
    }

    /// Serves until the future is dropped.
    pub async fn serve(self) -> Result<()> {
        let Self { app, listener } = self;
        let (service, server) =
            (router(app.clone()).into_make_service_with_connect_info::<SocketAddr>(), axum_server::from_tcp(listener)?);
        let plain = axum_server::accept::NoDelayAcceptor::new();
        let tls = match &app.options.tls {
            Some((chain, key)) => Some(
                RustlsConfig::from_pem_file(chain, key)
                    .await
                    .with_context(|| format!("cannot use {} and {}", chain.display(), key.display()))?,
            ),
            None => None,
        };
        let serving = async {
            match tls.clone() {
                Some(tls) => {
                    server
                        .acceptor(axum_server::tls_rustls::RustlsAcceptor::new(tls).acceptor(plain))
                        .serve(service)
                        .await
                }
                None => server.acceptor(plain).serve(service).await,
            }
        };
        tokio::select! {
            ended = serving => Ok(ended?),
            ended = chores(&app, tls.as_ref()) => ended,
        }
    }
}

/// Sends warnings, and picks up a renewed certificate.
async fn chores(app: &App, tls: Option<&RustlsConfig>) -> Result<()> {
    loop {
        tokio::time::sleep(app.options.alert_every).await;
        let own = app.clone();
        if let Err(error) = tokio::task::spawn_blocking(move || own.hub.send_alerts(&own.options)).await? {
            tracing::error!("cannot send warnings: {error:#}");
        }
        if let Some((tls, (chain, key))) = tls.zip(app.options.tls.as_ref())
            && let Err(error) = tls.reload_from_pem_file(chain, key).await
        {
            tracing::warn!("cannot reload {}: {error}", chain.display());
        }
    }
}

fn router(app: App) -> Router {
    let for_units = Router::new()
        .route("/api/v1/hello", post(sync::greet))
        .route("/api/v1/sync", post(sync::receive))
        .route("/api/v1/enrol", post(enrol::submit).layer(DefaultBodyLimit::max(MAX_ENROLMENT_BYTES)))
        .route("/api/v1/updates/{digest}/{offset}", get(updates::piece))
        .route("/api/v1/journal/{after}", get(sync::give_back))
        .route("/api/v1/pictures/{name}", put(pictures::receive).delete(pictures::give_up))
        .layer(DefaultBodyLimit::max(protocol::MAX_BODY_BYTES));
    let for_people = pages::routes()
        .route("/units/{unit}/pictures/{name}", get(pictures::show))
        .fallback(async || Failure::from(error::not_found()))
        .layer(middleware::map_response(error::as_page))
        .merge(pages::api())
        .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
        .layer(middleware::from_fn(guard))
        .layer(tower_http::compression::CompressionLayer::new());
    for_people.merge(for_units).with_state(app)
}

static POLICY: LazyLock<String> = LazyLock::new(|| {
    let script = base64::prelude::BASE64_STANDARD.encode(Sha256::digest(report::html::SCRIPT));
    format!(
        "default-src 'none'; img-src 'self' data:; style-src 'unsafe-inline'; script-src 'sha256-{script}'; \
         form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    )
});

fn is_from_another_site(request: &Request) -> bool {
    let text = |name: &str| request.headers().get(name).and_then(|value| value.to_str().ok());
    let host = text("host").or(request.uri().authority().map(|authority| authority.as_str()));
    match text("sec-fetch-site") {
        Some(site) => !matches!(site, "same-origin" | "none"),
        None => text("origin").is_some_and(|origin| origin.split_once("://").map(|(_, host)| host) != host),
    }
}

/// Refuses forms sent from other sites, and tells browsers to trust nothing but our own page.
async fn guard(request: Request, next: Next) -> Response {
    if is_from_another_site(&request) && !request.method().is_safe() {
        return Failure::from(refusal(StatusCode::FORBIDDEN, "this form was sent from another site")).into_response();
    }
    let mut response = next.run(request).await;
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY.as_str()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in headers {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
