//! Pictures arrive in pieces, so that a broken link loses little, and go to the object store once whole.

use crate::Hub;
use crate::auth::{Sender, Visit};
use crate::error::{Reply, bad, not_found};
use crate::server::App;
use anyhow::Result;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::IntoResponse;
use measure::Digest;
use object_store::ObjectStoreExt;
use protocol::Received;
use serde::Deserialize;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

#[derive(Deserialize)]
pub(crate) struct Piece {
    offset: u32,
}

impl Hub {
    fn partial_path(&self, unit: i64, name: &str) -> PathBuf {
        self.folder.join(format!("partial/{unit}-{name}"))
    }

    pub(crate) fn partial_bytes(&self, unit: i64, name: &str) -> u32 {
        self.partial_path(unit, name).metadata().map_or(0, |file| file.len() as u32)
    }
}

impl App {
    fn key(&self, unit: i64, name: &str) -> object_store::path::Path {
        self.prefix.parts().chain([unit.to_string().into(), name.into()]).collect()
    }

    pub(crate) async fn picture(&self, unit: i64, name: &str) -> Result<Option<Vec<u8>>> {
        match self.objects.get(&self.key(unit, name)).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            found => Ok(Some(found?.bytes().await?.into())),
        }
    }
}

pub(crate) async fn receive(
    State(app): State<App>,
    Sender(unit): Sender,
    Path(name): Path<String>,
    Query(piece): Query<Piece>,
    body: Bytes,
) -> Reply<Vec<u8>> {
    let received = app.work(move |app| {
        // Only a name that the unit's journal listed reaches the file system.
        let store = app.hub.replica(unit.id)?;
        let picture = store.picture(&name)?.ok_or_else(not_found)?;
        let path = app.hub.partial_path(unit.id, &name);
        if u64::from(piece.offset) + body.len() as u64 > picture.bytes.into() {
            return Err(bad("that is more than the picture's size"));
        } else if piece.offset <= app.hub.partial_bytes(unit.id, &name) {
            std::fs::File::options()
                .create(true)
                .write(true)
                .truncate(false)
                .open(&path)?
                .write_all_at(&body, piece.offset.into())?;
        }
        let bytes = app.hub.partial_bytes(unit.id, &name);
        if bytes == picture.bytes {
            let whole = std::fs::read(&path)?;
            std::fs::remove_file(&path)?;
            if Digest::of(&whole) != picture.digest {
                return Err(bad(format!("{name} arrived damaged")));
            }
            tokio::runtime::Handle::current().block_on(app.objects.put(&app.key(unit.id, &name), whole.into()))?;
            store.mark_picture(&name, true)?;
        }
        Ok(protocol::pack(&Received { name, bytes }))
    });
    received.await
}

/// The unit no longer has this picture.
pub(crate) async fn give_up(State(app): State<App>, Sender(unit): Sender, Path(name): Path<String>) -> Reply<()> {
    app.work(move |app| Ok(app.hub.replica(unit.id)?.mark_picture(&name, false)?)).await
}

pub(crate) async fn show(
    State(app): State<App>,
    Visit(_, unit): Visit,
    Path((_, name)): Path<(String, String)>,
) -> Reply {
    let jpeg = app.picture(unit.id, &name).await?.ok_or_else(not_found)?;
    Ok(([(header::CONTENT_TYPE, "image/jpeg"), (header::CACHE_CONTROL, "private, max-age=86400")], jpeg)
        .into_response())
}
