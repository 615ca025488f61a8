//! One contact's requests, and the bytes that they cost.

use super::error::{Error, Result};
use crate::link::{self, Link};
use measure::Digest;
use protocol::{Ack, Batch, Body, Claim, Hello, Owner, StreamId, Welcome};
use reqwest::{Method, StatusCode};

/// TLS and TCP, as counted against the budget.
const BYTES_A_CONTACT: u64 = 6000;
const BYTES_A_REQUEST: u64 = 700;
const FRAMING_SHARE: f64 = 1.06;

pub(super) struct Line<'a> {
    link: &'a mut dyn Link,
    pub bytes: u64,
}

impl<'a> Line<'a> {
    pub fn new(link: &'a mut dyn Link) -> Self {
        Self { link, bytes: 0 }
    }

    /// Counts the request, unless it never left: a month without signal must not spend the budget.
    pub fn send(&mut self, method: Method, path: &str, body: Vec<u8>) -> Result<Vec<u8>> {
        let sent = body.len();
        let answer = self.link.send(method, path, body);
        if !matches!(answer, Err(link::Error::Unconnected(_))) {
            let handshake = if self.bytes == 0 { BYTES_A_CONTACT } else { 0 };
            let payload = sent + answer.as_ref().map_or(0, Vec::len);
            self.bytes += handshake + BYTES_A_REQUEST + (payload as f64 * FRAMING_SHARE) as u64;
        }
        Ok(answer?)
    }

    pub fn ask<T: Body>(&mut self, method: Method, path: &str, body: Vec<u8>) -> Result<T> {
        protocol::unpack(&self.send(method, path, body)?).map_err(|_| Error::NotTheHub)
    }

    /// Takes only an answer that quotes the request's digest.
    fn post<T: Body>(&mut self, path: &str, request: &impl Body, quoted: fn(&T) -> &[u8]) -> Result<T> {
        let body = protocol::pack(request);
        let digest = Digest::of(&body);
        match self.ask(Method::POST, path, body) {
            Ok(answer) if quoted(&answer) == digest.0 => Ok(answer),
            Ok(_) => Err(Error::NotTheHub),
            Err(Error::Link(link::Error::Refused(StatusCode::NOT_FOUND, _))) => Err(Error::NoSuchHub),
            Err(error) => Err(error),
        }
    }

    pub fn sync(&mut self, batch: &Batch) -> Result<Ack> {
        self.post("sync", batch, |ack: &Ack| &ack.request_digest)
    }

    pub fn hello(&mut self, hello: &Hello) -> Result<Welcome> {
        self.post("hello", hello, |welcome: &Welcome| &welcome.request_digest)
    }

    /// One owner for each claim.
    pub fn owners(&mut self, claims: &[Claim]) -> Result<Vec<Owner>> {
        let mut owners = Vec::new();
        for claims in claims.chunks(protocol::MAX_LIST) {
            let welcome = self.hello(&Hello { claims: claims.to_vec(), stream: StreamId::default() })?;
            if welcome.owners.len() != claims.len() {
                return Err(Error::NotTheHub);
            }
            owners.extend(welcome.owners.iter().map(|&owner| Owner::try_from(owner).unwrap_or(Owner::AnotherUnit)));
        }
        Ok(owners)
    }
}
