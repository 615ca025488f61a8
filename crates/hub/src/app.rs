//! What every request shares.

use crate::attempts::Attempts;
use crate::error::Result;
use crate::hub::Hub;
use crate::options::Options;
use anyhow::Context;
use object_store::{ObjectStore, local::LocalFileSystem, path::Path as ObjectPath};
use std::sync::Arc;
use tokio::sync::Semaphore;

/// Bounds the memory that requests take at once: password hashes, reports and unpacked batches.
const WORKERS: usize = 8;

pub(crate) struct Shared {
    pub hub: Hub,
    pub options: Options,
    pub objects: Box<dyn ObjectStore>,
    /// Where in `objects` the pictures lie.
    pub prefix: ObjectPath,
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

fn object_store(hub: &Hub, options: &Options) -> Result<(Box<dyn ObjectStore>, ObjectPath)> {
    let Some(url) = &options.pictures else {
        let files = LocalFileSystem::new_with_prefix(hub.folder.pictures())?.with_fsync(true);
        return Ok((Box::new(files), ObjectPath::default()));
    };
    let variables = std::env::vars().filter(|(name, _)| name.starts_with("AWS_"));
    let credentials = variables.map(|(name, value)| (name.to_lowercase(), value));
    Ok(object_store::parse_url_opts(url, credentials).context("cannot use --pictures")?)
}

impl App {
    pub fn new(hub: Hub, options: Options) -> Result<Self> {
        let (objects, prefix) = object_store(&hub, &options)?;
        let workers = Arc::new(Semaphore::new(WORKERS));
        Ok(Self(Arc::new(Shared { hub, options, objects, prefix, attempts: Attempts::default(), workers })))
    }

    /// Runs database or CPU work off the threads that serve connections.
    pub async fn work<T: Send + 'static>(&self, job: impl FnOnce(&Self) -> Result<T> + Send + 'static) -> Result<T> {
        let permit = self.workers.clone().acquire_owned().await?;
        let app = self.clone();
        let worker = tokio::task::spawn_blocking(move || {
            // Held here, as the job goes on when its caller hangs up.
            let _permit = permit;
            job(&app)
        });
        worker.await?
    }
}
