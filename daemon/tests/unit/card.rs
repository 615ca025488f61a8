//! A unit's folder and database that can be given any token, and that remembers what it sent.

use crate::orchard::{self, Loopback};
use jiff::Timestamp;
use protocol::records::Record;
use protocol::{Batch, Order, Request};
use reqwest::Method;
use store::{Photo, Store};
use unit::folder::Folder;
use unit::link::{self, Https, Link};
use unit::upload::{self, Contact, Host, Outcome};

/// Changes the body of a request to `sync`, or of its answer.
pub type Tamper = fn(Vec<u8>) -> Vec<u8>;

pub struct Card {
    pub folder: Folder,
    pub store: Store,
    pub token: String,
    pub now: Timestamp,
    pub host: Obedient,
    /// The last contact's.
    pub batches: Vec<Batch>,
    pub tamper_with_requests: Tamper,
    pub tamper_with_answers: Tamper,
    /// The link fails once it has carried this many.
    pub requests_left: usize,
    _scratch: tempfile::TempDir,
}

/// Agrees to everything. Settings that are a number are the month's budget.
pub struct Obedient {
    pub obeyed: Vec<Request>,
    pub notices: Vec<String>,
    pub monthly_mb: f64,
}

impl Host for Obedient {
    fn obey(&mut self, order: &Order) -> store::Result<Option<String>> {
        if let Request::Settings(text) = &order.request {
            if text == "nonsense" {
                return Ok(Some("that is nonsense".into()));
            }
            self.monthly_mb = text.parse().unwrap_or(self.monthly_mb);
        }
        self.obeyed.push(order.request.clone());
        Ok(None)
    }

    fn monthly_mb(&self) -> Option<f64> {
        Some(self.monthly_mb)
    }

    fn is_card(&self) -> bool {
        true
    }

    fn start_afresh(&mut self, notice: &str) -> store::Result<()> {
        self.notices.push(notice.into());
        Ok(())
    }
}

struct Tapped<'a> {
    real: Https,
    batches: &'a mut Vec<Batch>,
    requests_left: &'a mut usize,
    requests: Tamper,
    answers: Tamper,
}

impl Link for Tapped<'_> {
    fn send(&mut self, method: Method, path: &str, body: Vec<u8>) -> Result<Vec<u8>, link::Error> {
        *self.requests_left = self.requests_left.checked_sub(1).ok_or(link::Error::Unconnected("no signal".into()))?;
        if path != "sync" {
            return self.real.send(method, path, body);
        }
        self.batches.push(protocol::unpack(&body).unwrap());
        let request_digest = measure::Digest::of(&body).0.into();
        let answer = self.real.send(method, path, (self.requests)(body))?;
        let ack = protocol::Ack { request_digest, ..protocol::unpack(&answer).unwrap() };
        Ok((self.answers)(protocol::pack(&ack)))
    }
}

impl Card {
    pub fn new(hub: &Loopback, token: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, _) = Folder::claim(scratch.path()).unwrap();
        let mut card = Self {
            store: Store::open(&folder.database()).unwrap(),
            folder,
            token: String::new(),
            now: Timestamp::from_second(orchard::SPRING).unwrap(),
            host: Obedient { obeyed: Vec::new(), notices: Vec::new(), monthly_mb: 100.0 },
            batches: Vec::new(),
            tamper_with_requests: |body| body,
            tamper_with_answers: |body| body,
            requests_left: usize::MAX,
            _scratch: scratch,
        };
        card.start_with(hub, token);
        card
    }

    /// As the daemon does at each start.
    pub fn start_with(&mut self, hub: &Loopback, token: &str) {
        self.token = token.into();
        unit::custody::note_token(&self.store, &self.folder, &hub.settings(token)).unwrap();
    }

    /// One photo at noon on each of these days since spring, with its original.
    pub fn take(&self, days: impl IntoIterator<Item = i64>) {
        for day in days {
            orchard::add(&self.store, 24 * day + 12, 12);
            std::fs::write(self.folder.original(&photo_name(day)), "a photo").unwrap();
        }
        self.store.catch_up().unwrap();
    }

    pub fn call(&mut self, hub: &Loopback) -> Result<Outcome, upload::Error> {
        self.batches.clear();
        let mut link = Tapped {
            real: hub.link(&self.token),
            batches: &mut self.batches,
            requests_left: &mut self.requests_left,
            requests: self.tamper_with_requests,
            answers: self.tamper_with_answers,
        };
        let contact = Contact {
            store: &self.store,
            folder: &self.folder,
            link: &mut link,
            hub: &hub.settings(&self.token),
            now: self.now,
            with_pictures: true,
        };
        contact.run(&mut self.host)
    }

    /// What the last contact sent.
    pub fn records(&self) -> Vec<&Record> {
        self.batches.iter().flat_map(|batch| &batch.changes).filter_map(|change| change.record.as_ref()).collect()
    }
}

pub fn photo_name(day: i64) -> String {
    format!("{}.jpg", 24 * day + 12)
}

/// The days since spring of a database's photos.
pub fn days(store: &Store) -> Vec<i64> {
    let day = |photo: Photo| (photo.time.unix - orchard::SPRING) / 86_400;
    store.photos().unwrap().map(|photo| day(photo.unwrap())).collect()
}
