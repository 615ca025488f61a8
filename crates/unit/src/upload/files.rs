//! Pictures go up and updates come down in pieces, so that a broken link loses little.

use super::contact::Host;
use super::error::{Error, Result};
use super::line::Line;
use crate::folder::{Folder, cannot};
use crate::keys::WANTED_UPDATE;
use crate::link::Error::Refused;
use protocol::{Received, Update, Wanted};
use reqwest::{Method, StatusCode};
use std::io::Write;
use store::Store;

const PIECE_BYTES: usize = 64 << 10;

#[derive(PartialEq)]
pub(super) enum Transfer {
    Whole,
    OutOfBudget,
    OutOfTime,
}

pub(super) struct Files<'a, 'link> {
    pub store: &'a Store,
    pub folder: &'a Folder,
    pub line: &'a mut Line<'link>,
    pub host: &'a mut dyn Host,
    /// No piece is begun once the line has carried this many bytes.
    pub allowance: u64,
}

impl Files<'_, '_> {
    /// Why the next piece has to wait, if it has.
    fn stop(&mut self) -> Option<Transfer> {
        if self.line.bytes >= self.allowance {
            Some(Transfer::OutOfBudget)
        } else if !self.host.may_go_on() {
            Some(Transfer::OutOfTime)
        } else {
            None
        }
    }

    pub fn send_pictures(&mut self, pictures: &[&Wanted]) -> Result<Transfer> {
        for wanted in pictures {
            let transfer = self.send_picture(wanted)?;
            if transfer != Transfer::Whole {
                return Ok(transfer);
            }
        }
        Ok(Transfer::Whole)
    }

    fn send_picture(&mut self, wanted: &Wanted) -> Result<Transfer> {
        if let Some(stop) = self.stop() {
            return Ok(stop);
        }
        let name: String = url::form_urlencoded::byte_serialize(wanted.name.as_bytes()).collect();
        let contents = match self.store.picture(&wanted.name)? {
            Some(picture) => self.folder.read_picture(self.store, &picture)?,
            None => None,
        };
        let Some(contents) = contents else {
            self.line.send(Method::DELETE, &format!("pictures/{name}"), Vec::new())?;
            return Ok(Transfer::Whole);
        };
        let mut offset = wanted.bytes as usize;
        loop {
            let piece = contents.iter().skip(offset).take(PIECE_BYTES).copied().collect();
            let received: Received =
                match self.line.ask(Method::PUT, &format!("pictures/{name}?offset={offset}"), piece) {
                    // The hub has dropped a damaged copy, and will ask again at the next contact.
                    Err(Error::Link(Refused(StatusCode::BAD_REQUEST, _))) => return Ok(Transfer::Whole),
                    answer => answer?,
                };
            if received.name != wanted.name {
                return Err(Error::NotTheHub);
            }
            offset = received.bytes as usize;
            if offset >= contents.len() {
                return Ok(Transfer::Whole);
            }
            if let Some(stop) = self.stop() {
                return Ok(stop);
            }
        }
    }

    /// Goes on from what is on the card.
    pub fn fetch_update(&mut self) -> Result<Transfer> {
        let Some(Update { digest, bytes }) = self.store.get(WANTED_UPDATE)? else { return Ok(Transfer::Whole) };
        let path = self.folder.updates().join(digest.to_string());
        let mut file =
            std::fs::File::options().create(true).append(true).open(&path).map_err(cannot("write", &path))?;
        let mut offset = file.metadata().map_err(cannot("read", &path))?.len();
        while offset < bytes {
            if let Some(stop) = self.stop() {
                return Ok(stop);
            }
            let piece = match self.line.send(Method::GET, &format!("updates/{digest}/{offset}"), Vec::new()) {
                Err(Error::Link(Refused(StatusCode::NOT_FOUND, _))) => Vec::new(),
                answer => answer?,
            };
            if piece.is_empty() {
                self.store.remove(WANTED_UPDATE)?;
                return Err(Error::UpdateGone);
            }
            file.write_all(&piece).map_err(cannot("write", &path))?;
            offset += piece.len() as u64;
        }
        Ok(Transfer::Whole)
    }
}
