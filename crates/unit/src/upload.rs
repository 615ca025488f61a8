//! The unit's side of the upload protocol: measurements first, then pictures.

use crate::folder::Folder;
use crate::link::{Link, Refused};
use anyhow::{Context, Result, bail, ensure};
use measure::Digest;
use protocol::{Ack, Answer, Batch, Order, Received, Update};
use reqwest::{Method, StatusCode};
use serde::{Deserialize, Serialize};
use std::io::Write;
use store::{Origin, Page, Store};

const PROGRESS: &str = "upload";
/// The state key of the update that is being fetched.
pub const WANTED_UPDATE: &str = "wanted_update";
const PIECE_BYTES: usize = 64 << 10;
/// TLS and TCP, as counted against the budget.
const BYTES_A_CONTACT: u64 = 6000;
const BYTES_A_REQUEST: u64 = 700;
const FRAMING_SHARE: f64 = 1.06;
/// Pictures stop at this share of the month's budget, which keeps the rest for measurements.
const PICTURE_SHARE: f64 = 0.7;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    stream: String,
    /// The revision that the hub has acknowledged.
    pub sent: i64,
    /// While taking the hub's data back: the revision of its journal that has been read.
    merged: i64,
    month: String,
    pub month_bytes: u64,
}

impl Progress {
    pub fn read(store: &Store) -> Result<Self> {
        Ok(store.get(PROGRESS)?.unwrap_or_default())
    }
}

/// For a database that may lack what the hub has had from it.
pub fn start_new_stream(store: &Store) -> Result<()> {
    Ok(store.set(PROGRESS, &Progress { stream: store::random_id(), sent: 0, merged: 0, ..Progress::read(store)? })?)
}

/// What the caller decides during a contact.
pub trait Host {
    /// Told the hub's Unix time with each acknowledgement.
    fn hub_time(&mut self, _unix: i64) -> Result<()> {
        Ok(())
    }

    /// Carries out an order, or says why not.
    fn obey(&mut self, order: &Order) -> Result<Option<String>>;

    /// Called between requests; false ends the contact early.
    fn may_go_on(&mut self) -> bool {
        true
    }
}

pub struct Contact<'a> {
    pub store: &'a Store,
    pub folder: &'a Folder,
    pub link: &'a mut dyn Link,
    /// Any text that changes when the budget starts afresh.
    pub month: String,
    pub monthly_bytes: f64,
    pub with_pictures: bool,
}

impl Contact<'_> {
    /// Returns whether nothing is left to send.
    pub fn run(mut self, host: &mut dyn Host) -> Result<bool> {
        if Progress::read(self.store)?.stream.is_empty() {
            start_new_stream(self.store)?;
        }
        let mut progress = Progress::read(self.store)?;
        if progress.month != self.month {
            (progress.month, progress.month_bytes) = (self.month.clone(), 0);
        }
        let outcome = self.exchange(&mut progress, host);
        // Saved once a contact, to spare the card. If this is lost, rows are sent again and change nothing.
        self.store.set(PROGRESS, &progress)?;
        outcome
    }

    fn exchange(&mut self, progress: &mut Progress, host: &mut dyn Host) -> Result<bool> {
        ensure!(
            (progress.month_bytes as f64) < self.monthly_bytes,
            "this month's data budget is spent; raise hub.monthly_mb"
        );
        let (mut answers, mut merged, mut tried, mut first) = (Vec::new(), false, Vec::new(), true);
        loop {
            let page = self.store.page(progress.sent)?;
            let batch = Batch {
                stream: progress.stream.clone(),
                merged,
                more: self.store.changes_after(page.upto)? > 0,
                page,
                answers: std::mem::take(&mut answers),
            };
            let body = protocol::pack(&batch)?;
            let digest = Digest::of(&body);
            let answer = self.send(progress, Method::POST, "sync", body)?;
            progress.month_bytes += if std::mem::take(&mut first) { BYTES_A_CONTACT } else { 0 };
            let ack = protocol::unpack(&answer).ok().filter(|ack: &Ack| ack.batch_digest == digest);
            let ack =
                ack.context("something other than the hub answered, such as a captive portal; check the SIM's credit")?;
            host.hub_time(ack.unix_time)?;
            match ack.revision {
                Some(revision) => (progress.sent, merged) = (revision.min(batch.page.upto), false),
                None if self.merge(progress, host)? => merged = true,
                None => return Ok(false),
            }
            for order in &ack.orders {
                answers.push(Answer { order: order.id.clone(), refusal: host.obey(order)? });
            }
            self.store.catch_up()?;

            if !merged && answers.is_empty() && self.store.changes_after(progress.sent)? == 0 {
                // The hub knows of more photos than there are here: this database is an old copy.
                if ack.photo_count > self.store.photo_count()? {
                    *progress = Progress { stream: store::random_id(), sent: 0, merged: 0, ..progress.clone() };
                    self.store.set(PROGRESS, progress)?;
                    continue;
                }
                let wanted: Vec<_> = ack.wanted.iter().filter(|wanted| !tried.contains(&wanted.0)).collect();
                for (name, have) in &wanted {
                    if !self.send_picture(progress, host, name, *have as usize)? {
                        return Ok(!self.has_room_for_pictures(progress));
                    }
                    tried.push(name.clone());
                }
                if wanted.is_empty() {
                    return self.fetch_update(progress, host);
                }
            }
            if !merged && (!host.may_go_on() || progress.month_bytes as f64 >= self.monthly_bytes) {
                return Ok(false);
            }
        }
    }

    /// Counts the request against the budget, unless it never left: a month without signal must not spend it.
    fn send(&mut self, progress: &mut Progress, method: Method, path: &str, body: Vec<u8>) -> Result<Vec<u8>> {
        let sent = body.len();
        let answer = self.link.send(method, path, body);
        let unconnected =
            |error: &anyhow::Error| error.downcast_ref::<reqwest::Error>().is_some_and(reqwest::Error::is_connect);
        if !answer.as_ref().is_err_and(unconnected) {
            progress.month_bytes +=
                BYTES_A_REQUEST + ((sent + answer.as_ref().map_or(0, Vec::len)) as f64 * FRAMING_SHARE) as u64;
        }
        answer
    }

    /// Takes back what the hub has from this unit's earlier database. Returns whether it has all come.
    fn merge(&mut self, progress: &mut Progress, host: &mut dyn Host) -> Result<bool> {
        while host.may_go_on() {
            let page: Page = protocol::unpack(&self.send(
                progress,
                Method::GET,
                &format!("journal/{}", progress.merged),
                Vec::new(),
            )?)?;
            if page.upto <= progress.merged {
                return Ok(true);
            }
            self.store.apply(&page.records, Origin::Hub)?;
            progress.merged = page.upto;
        }
        Ok(false)
    }

    fn has_room_for_pictures(&self, progress: &Progress) -> bool {
        self.with_pictures && (progress.month_bytes as f64) < PICTURE_SHARE * self.monthly_bytes
    }

    /// Goes on from what is on the card, within the pictures' budget. Returns whether no more can be done now.
    fn fetch_update(&mut self, progress: &mut Progress, host: &mut dyn Host) -> Result<bool> {
        let Some(Update { digest, bytes }) = self.store.get(WANTED_UPDATE)? else { return Ok(true) };
        let mut file = std::fs::File::options().create(true).append(true).open(self.folder.updates().join(&digest))?;
        while file.metadata()?.len() < bytes && self.has_room_for_pictures(progress) {
            if !host.may_go_on() {
                return Ok(false);
            }
            match self.send(progress, Method::GET, &format!("updates/{digest}/{}", file.metadata()?.len()), Vec::new())
            {
                Ok(piece) if !piece.is_empty() => file.write_all(&piece)?,
                Err(error) if !matches!(error.downcast_ref(), Some(Refused(StatusCode::NOT_FOUND, ..))) => {
                    return Err(error);
                }
                _ => {
                    self.store.remove(WANTED_UPDATE)?;
                    bail!("the hub no longer has the update that it announced");
                }
            }
        }
        Ok(true)
    }

    /// Returns false if it had to stop partway.
    fn send_picture(
        &mut self,
        progress: &mut Progress,
        host: &mut dyn Host,
        name: &str,
        mut offset: usize,
    ) -> Result<bool> {
        if !self.has_room_for_pictures(progress) {
            return Ok(false);
        }
        let path = format!("pictures/{}", url::form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>());
        let Some(bytes) = self
            .store
            .picture(name)?
            .map(|picture| self.folder.read_picture(self.store, &picture))
            .transpose()?
            .flatten()
        else {
            return self.send(progress, Method::DELETE, &path, Vec::new()).map(|_| true);
        };
        loop {
            let piece = bytes.iter().copied().skip(offset).take(PIECE_BYTES).collect();
            let received: Received = match self.send(progress, Method::PUT, &format!("{path}?offset={offset}"), piece) {
                // The hub has dropped a damaged copy, and will ask again at the next contact.
                Err(error) if matches!(error.downcast_ref(), Some(Refused(StatusCode::BAD_REQUEST, ..))) => {
                    return Ok(true);
                }
                answer => protocol::unpack(&answer?)?,
            };
            ensure!(received.name == name, "the hub answered for another picture");
            offset = received.bytes as usize;
            if offset >= bytes.len() {
                return Ok(true);
            } else if !self.has_room_for_pictures(progress) || !host.may_go_on() {
                return Ok(false);
            }
        }
    }
}
