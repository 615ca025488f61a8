//! The hub's side of the upload protocol.

use crate::app::App;
use crate::auth::Sender;
use crate::error::{Error, Result, bad};
use crate::hub::now;
use crate::quota::Upload;
use crate::units::Unit;
use axum::body::Bytes;
use axum::extract::{Path, State};
use measure::Digest;
use protocol::{Ack, Batch, Claim, Hello, Owner, Revision, SentOrder, StreamId, Wanted, Welcome};
use serde::{Deserialize, Serialize};
use store::{Key, Store};

const CURSOR: Key<Cursor> = Key::new("cursor");
const WANTED_AT_ONCE: u32 = 8;
const ORDERS_AT_ONCE: usize = 50;
/// No more orders join an answer once it holds this much, so that it stays within a body's limit.
const ORDER_BYTES_AT_ONCE: usize = 100_000;

/// How far a replica has followed its unit.
#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    stream: StreamId,
    revision: Revision,
    /// Streams that another has taken over from.
    retired: Vec<StreamId>,
}

impl Cursor {
    fn has_followed(&self, stream: &StreamId) -> bool {
        stream.is_well_formed() && (self.stream == *stream || self.retired.contains(stream))
    }
}

/// What became of a batch.
#[derive(Default)]
struct Reached {
    /// None if its stream is new, and must read the history first.
    revision: Option<Revision>,
    obstacle: Option<String>,
}

pub(crate) async fn greet(State(app): State<App>, Sender(unit): Sender, body: Bytes) -> Result<Vec<u8>> {
    app.work(move |app| Ok(protocol::pack(&app.welcome(&unit, &body)?))).await
}

pub(crate) async fn receive(State(app): State<App>, Sender(unit): Sender, body: Bytes) -> Result<Vec<u8>> {
    app.work(move |app| Ok(protocol::pack(&app.receive(&unit, &body)?))).await
}

/// Gives a restored or re-flashed unit its own data back.
pub(crate) async fn give_back(State(app): State<App>, Sender(unit): Sender, Path(after): Path<i64>) -> Result<Vec<u8>> {
    app.work(move |app| Ok(protocol::pack(&app.hub.replica(&unit)?.history(Revision(after))?))).await
}

impl App {
    fn welcome(&self, unit: &Unit, body: &[u8]) -> Result<Welcome> {
        let hello: Hello = protocol::unpack(body).map_err(bad)?;
        let cursor = self.hub.whole_replica(unit.id)?.get(CURSOR)?.unwrap_or_default();
        let owners = hello.claims.iter().map(|claim| Ok(self.owner(claim, unit, &cursor)?.into()));
        Ok(Welcome {
            request_digest: Digest::of(body).0.into(),
            owners: owners.collect::<Result<_>>()?,
            has_other_stream: cursor.stream.is_well_formed() && cursor.stream != hello.stream,
            title: format!("{}, {}", unit.title(), unit.name),
        })
    }

    fn owner(&self, claim: &Claim, unit: &Unit, cursor: &Cursor) -> Result<Owner> {
        let holder = match &claim.token {
            Some(digest) => self.hub.unit_of_token(protocol::read_digest(digest).map_err(bad)?)?,
            None => None,
        };
        Ok(match holder {
            Some(id) if id == unit.id => Owner::ThisUnit,
            Some(_) => Owner::AnotherUnit,
            None if claim.stream.as_ref().is_some_and(|stream| cursor.has_followed(stream)) => Owner::ThisUnit,
            None => Owner::Unknown,
        })
    }

    fn receive(&self, unit: &Unit, body: &[u8]) -> Result<Ack> {
        let batch: Batch = protocol::unpack(body).map_err(bad)?;
        if !batch.changes.is_empty() {
            self.require_room(unit, Upload::Measurements)?;
        }
        let store = self.hub.whole_replica(unit.id)?;
        let reached = store.transaction(|| follow(&store, &batch))?;
        self.hub.transaction(|| {
            batch.answers.iter().try_for_each(|answer| self.hub.record_answer(unit.id, answer))?;
            if reached.revision.is_none() {
                self.repeat_settings(unit)?;
            }
            self.hub.execute("UPDATE units SET heard_at = ? WHERE id = ?", (now(), unit.id))
        })?;
        if let Some(reason) = &reached.obstacle {
            tracing::warn!("unit {} sent a record that cannot be stored: {reason:?}", unit.id);
        }
        // A summary reads the whole season, so a backlog gets one only at its end.
        if batch.health.is_some() || (!batch.more && batch.upto > batch.after) {
            self.hub.summarise_upload(unit)?;
        }
        Ok(Ack {
            orders: self.next_orders(unit)?,
            wanted: self.wanted_pictures(unit, &store)?,
            request_digest: Digest::of(body).0.into(),
            revision: reached.revision,
            obstacle: reached.obstacle,
            photo_count: self.hub.replica(unit)?.photo_count()?,
            unix_time: now(),
        })
    }

    /// A new card lacks the settings that the last one took. It gets them ahead of any that still wait.
    fn repeat_settings(&self, unit: &Unit) -> Result<()> {
        let sql = "UPDATE orders SET answered = 0 WHERE rowid = (
                       SELECT max(rowid) FROM orders
                       WHERE unit_id = ? AND answered AND refusal IS NULL AND request -> 'settings' IS NOT NULL)";
        self.hub.execute(sql, [unit.id])?;
        Ok(())
    }

    fn next_orders(&self, unit: &Unit) -> Result<Vec<SentOrder>> {
        let mut orders = Vec::new();
        let mut bytes = 0;
        for order in self.hub.waiting_orders(unit.id)?.iter().take(ORDERS_AT_ONCE) {
            if bytes > ORDER_BYTES_AT_ONCE {
                break;
            }
            let sent = SentOrder::of(order);
            bytes += sent.request.len();
            orders.push(sent);
        }
        Ok(orders)
    }

    fn wanted_pictures(&self, unit: &Unit, store: &Store) -> Result<Vec<Wanted>> {
        let wanted = |name: String| Wanted { bytes: self.hub.partial_bytes(unit.id, &name), name };
        Ok(store.wanted_pictures(WANTED_AT_ONCE)?.iter().map(|picture| wanted(picture.name())).collect())
    }
}

/// Applies as much of the batch as joins on to what the replica has, and can be stored whole.
fn follow(store: &Store, batch: &Batch) -> Result<Reached> {
    if !batch.stream.is_well_formed() {
        return Err(bad("the batch names no stream"));
    }
    let mut cursor = store.get(CURSOR)?.unwrap_or_default();
    if cursor.retired.contains(&batch.stream) {
        return Err(Error::Conflict("another card has taken over this token; enrol this unit on its own".into()));
    }
    if let Some(health) = &batch.health {
        store.follow_health(health)?;
    }
    if cursor.stream != batch.stream {
        if !batch.merged {
            return Ok(Reached::default());
        }
        let earlier = std::mem::replace(&mut cursor.stream, batch.stream.clone());
        cursor.retired.push(earlier);
        cursor.revision = Revision::START;
    }
    let mut obstacle = None;
    // A gap means that the hub was restored from a backup; the answer sends the unit back to fill it.
    if batch.after <= cursor.revision && batch.after <= batch.upto {
        obstacle = store.follow(&batch.changes)?;
        cursor.revision = obstacle.as_ref().map_or(batch.upto, |obstacle| obstacle.revision.previous());
    }
    store.set(CURSOR, &cursor)?;
    Ok(Reached { revision: Some(cursor.revision), obstacle: obstacle.map(|obstacle| obstacle.reason) })
}
