//! Update files for units. The hub only carries them: each unit checks the signature itself.

use crate::app::App;
use crate::auth::Sender;
use crate::error::{Error, Result};
use crate::hub::Hub;
use crate::ids::UnitId;
use crate::user::User;
use axum::extract::{Path, State};
use measure::Digest;
use protocol::{Request, Update};
use std::io::{Read, Seek, SeekFrom, Write};

const PIECE_BYTES: u64 = 128 << 10;

impl Hub {
    /// Orders all of the units to fetch it, or none.
    pub fn send_update(&self, file: &[u8], units: &[UnitId]) -> Result<()> {
        let digest = Digest::of(file);
        let mut partial = tempfile::NamedTempFile::new_in(self.folder.partial())?;
        partial.write_all(file)?;
        partial.as_file().sync_all()?;
        let request = Request::Update(Update { digest, bytes: file.len() as u64 });
        self.transaction(|| {
            for &unit in units {
                self.require_present(&self.unit(unit)?)?;
                self.order(unit, &request)?;
            }
            partial.persist(self.folder.updates().join(digest.to_string())).map_err(|failure| failure.error)?;
            self.record(&User::shell(), None, format!("Sent the update {digest} to units: {}", units.len()))
        })
    }
}

pub(crate) async fn piece(
    State(app): State<App>,
    _: Sender,
    Path((digest, offset)): Path<(String, u32)>,
) -> Result<Vec<u8>> {
    let digest: Digest = digest.parse().map_err(|_| Error::NotFound)?;
    let read = app.work(move |app| {
        let path = app.hub.folder.updates().join(digest.to_string());
        let mut file = std::fs::File::open(path).map_err(|_| Error::NotFound)?;
        let mut piece = Vec::new();
        file.seek(SeekFrom::Start(offset.into()))?;
        file.take(PIECE_BYTES).read_to_end(&mut piece)?;
        Ok(piece)
    });
    read.await
}
