//! Pictures arrive in pieces, so that a broken link loses little, and go to the object store once whole.

use crate::app::App;
use crate::auth::{Sender, Visit};
use crate::error::{Error, Result, bad};
use crate::hub::Hub;
use crate::ids::UnitId;
use crate::quota::Upload;
use crate::units::Unit;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use measure::Digest;
use object_store::ObjectStoreExt;
use protocol::Received;
use serde::Deserialize;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

#[derive(Deserialize)]
pub(crate) struct Piece {
    offset: u32,
}

impl Hub {
    fn partial_path(&self, unit: UnitId, name: &str) -> PathBuf {
        self.folder.partial().join(format!("{unit}-{name}"))
    }

    pub(crate) fn partial_bytes(&self, unit: UnitId, name: &str) -> u32 {
        self.partial_path(unit, name).metadata().map_or(0, |file| file.len() as u32)
    }
}

impl App {
    fn key(&self, unit: UnitId, name: &str) -> object_store::path::Path {
        self.prefix.parts().chain([unit.to_string().into(), name.into()]).collect()
    }

    /// A picture from this stay of the unit, if it has arrived.
    pub(crate) async fn picture(&self, unit: &Unit, name: &str) -> Result<Option<Vec<u8>>> {
        if unit.has_moved() {
            let stay = unit.clone();
            let name = name.to_owned();
            if self.work(move |app| Ok(app.hub.replica(&stay)?.picture(&name)?)).await?.is_none() {
                return Ok(None);
            }
        }
        match self.objects.get(&self.key(unit.device, name)).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            found => Ok(Some(found?.bytes().await?.into())),
        }
    }

    /// Returns how many of the picture's bytes have arrived.
    fn store_piece(&self, unit: &Unit, name: &str, offset: u32, piece: &[u8]) -> Result<u32> {
        // Only a name that the unit's journal listed reaches the file system.
        let store = self.hub.whole_replica(unit.id)?;
        let picture = store.picture(name)?.ok_or(Error::NotFound)?;
        if u64::from(offset) + piece.len() as u64 > picture.bytes.into() {
            return Err(bad("that is more than the picture's size"));
        }
        let had = self.hub.partial_bytes(unit.id, name);
        self.require_room(unit, Upload::Picture(picture.bytes.saturating_sub(had).into()))?;
        let path = self.hub.partial_path(unit.id, name);
        if offset <= had {
            File::options().create(true).write(true).truncate(false).open(&path)?.write_all_at(piece, offset.into())?;
        }
        let arrived = self.hub.partial_bytes(unit.id, name);
        if arrived == picture.bytes {
            let whole = std::fs::read(&path)?;
            std::fs::remove_file(&path)?;
            if Digest::of(&whole) != picture.digest {
                return Err(bad(format!("{name} arrived damaged")));
            }
            tokio::runtime::Handle::current().block_on(self.objects.put(&self.key(unit.id, name), whole.into()))?;
            store.mark_picture(name, true)?;
        }
        Ok(arrived)
    }
}

pub(crate) async fn receive(
    State(app): State<App>,
    Sender(unit): Sender,
    Path(name): Path<String>,
    Query(piece): Query<Piece>,
    body: Bytes,
) -> Result<Vec<u8>> {
    let received = app.work(move |app| {
        let bytes = app.store_piece(&unit, &name, piece.offset, &body)?;
        Ok(protocol::pack(&Received { name, bytes }))
    });
    received.await
}

/// The unit no longer has this picture.
pub(crate) async fn give_up(State(app): State<App>, Sender(unit): Sender, Path(name): Path<String>) -> Result<()> {
    app.work(move |app| Ok(app.hub.whole_replica(unit.id)?.mark_picture(&name, false)?)).await
}

pub(crate) async fn show(
    State(app): State<App>,
    Visit(_, unit): Visit,
    Path((_, name)): Path<(String, String)>,
) -> Result<Response> {
    let jpeg = app.picture(&unit, &name).await?.ok_or(Error::NotFound)?;
    let headers = [(header::CONTENT_TYPE, "image/jpeg"), (header::CACHE_CONTROL, "private, max-age=86400")];
    Ok((headers, jpeg).into_response())
}
