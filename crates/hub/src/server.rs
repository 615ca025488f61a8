//! Listens, and does the chores between requests.

use crate::alerts::Dispatcher;
use crate::app::App;
use crate::channels;
use crate::connections::Connections;
use crate::error::{Result, bad};
use crate::hub::Hub;
use crate::options::Options;
use crate::routes::router;
use anyhow::Context;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use std::net::{SocketAddr, TcpListener};

pub struct Server {
    app: App,
    listener: TcpListener,
    /// Keeps the folder from being restored under the server.
    lock: std::fs::File,
}

impl Server {
    pub fn bind(hub: Hub, mut options: Options) -> Result<Self> {
        let address = options.listen;
        if options.tls.is_none() && !options.behind_proxy && !address.ip().is_loopback() {
            return Err(bad(format!(
                "passwords and tokens would cross {address} unencrypted: give --tls-cert and --tls-key, or --behind-proxy"
            )));
        }
        channels::check_mail_options(&options)?;
        let lock = hub.folder.lock_to_serve()?;
        let listener = TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
        options.listen = listener.local_addr()?;
        Ok(Self { app: App::new(hub, options)?, listener, lock })
    }

    pub fn link(&self, path: &str) -> String {
        self.app.options.link(path)
    }

    /// Serves until the future is dropped.
    pub async fn serve(self) -> Result<()> {
        let Self { app, listener, lock: _lock } = self;
        let tls = certificate(&app.options).await?;
        tokio::select! {
            ended = accept(&app, listener, tls.clone()) => ended,
            never = chores(&app, tls.as_ref()) => never,
            never = refresh_summaries(&app) => never,
        }
    }
}

async fn certificate(options: &Options) -> Result<Option<RustlsConfig>> {
    let Some((chain, key)) = &options.tls else { return Ok(None) };
    let read = RustlsConfig::from_pem_file(chain, key).await;
    Ok(Some(read.with_context(|| format!("cannot use {} and {}", chain.display(), key.display()))?))
}

async fn accept(app: &App, listener: TcpListener, tls: Option<RustlsConfig>) -> Result<()> {
    let patience = app.options.idle_timeout;
    let service = router(app.clone()).into_make_service_with_connect_info::<SocketAddr>();
    let connections = Connections::new(patience);
    let mut server = axum_server::from_tcp(listener)?.first_request_timeout(patience);
    server.http_builder().http1().header_read_timeout(patience);
    match tls {
        Some(tls) => {
            let acceptor = RustlsAcceptor::new(tls).handshake_timeout(patience).acceptor(connections);
            server.acceptor(acceptor).serve(service).await?;
        }
        None => server.acceptor(connections).serve(service).await?,
    }
    Ok(())
}

/// At the start, for summaries that an earlier release made, and then every hour.
async fn refresh_summaries(app: &App) -> Result<()> {
    loop {
        if let Err(error) = app.work(|app| app.hub.refresh_summaries()).await {
            tracing::error!("cannot refresh the units' summaries: {error:#}");
        }
        tokio::time::sleep(std::time::Duration::from_hours(1)).await;
    }
}

/// Sends warnings, and picks up a renewed certificate.
async fn chores(app: &App, tls: Option<&RustlsConfig>) -> Result<()> {
    let dispatcher = Dispatcher::default();
    loop {
        tokio::time::sleep(app.options.alert_every).await;
        let dispatcher = dispatcher.clone();
        if let Err(error) = app.work(move |app| dispatcher.dispatch(app)).await {
            tracing::error!("cannot send warnings: {error:#}");
        }
        if let Some(tls) = tls
            && let Some((chain, key)) = &app.options.tls
            && let Err(error) = tls.reload_from_pem_file(chain, key).await
        {
            tracing::warn!("cannot reload {}: {error}", chain.display());
        }
    }
}
