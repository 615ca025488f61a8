//! Update files for units. The hub only carries them: each unit checks the signature itself.

use crate::Hub;
use crate::auth::Sender;
use crate::error::{Reply, bad, not_found};
use crate::server::App;
use anyhow::Result;
use axum::extract::{Path, State};
use measure::Digest;
use protocol::{Request, Update};
use std::io::{Read, Seek, SeekFrom, Write};

const PIECE_BYTES: u64 = 128 << 10;

impl Hub {
    pub fn send_update(&self, file: &[u8], units: &[i64]) -> Result<()> {
        let update = Update { digest: Digest::of(file), bytes: file.len() as u64 };
        let known = self.units()?;
        if let Some(unknown) = units.iter().find(|id| known.iter().all(|unit| unit.id != **id)) {
            return Err(bad(format!("there is no unit {unknown}")));
        }
        let mut partial = tempfile::NamedTempFile::new_in(self.folder.join("updates"))?;
        partial.write_all(file)?;
        partial.persist(self.folder.join("updates").join(update.digest.to_string()))?.sync_all()?;
        units.iter().try_for_each(|&unit| self.order(unit, &Request::Update(update.clone())))
    }
}

pub(crate) async fn piece(
    State(app): State<App>,
    _: Sender,
    Path((digest, offset)): Path<(String, u32)>,
) -> Reply<Vec<u8>> {
    let read = app.work(move |app| {
        let digest: Digest = digest.parse().map_err(|_| not_found())?;
        let mut file =
            std::fs::File::open(app.hub.folder.join("updates").join(digest.to_string())).map_err(|_| not_found())?;
        let mut piece = Vec::new();
        file.seek(SeekFrom::Start(offset.into()))?;
        file.take(PIECE_BYTES).read_to_end(&mut piece)?;
        Ok(piece)
    });
    read.await
}
