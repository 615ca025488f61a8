//! The hub's side of the upload protocol.

use crate::auth::Sender;
use crate::error::{Reply, refusal, rejected};
use crate::server::App;
use crate::{Hub, Unit, now};
use anyhow::Result;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use measure::Digest;
use protocol::{Ack, Batch};
use serde::{Deserialize, Serialize};
use store::{Origin, Store};

const CURSOR: &str = "cursor";
const WANTED_AT_ONCE: u32 = 8;
const ORDERS_AT_ONCE: usize = 50;

/// How far a replica has followed its unit.
#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    stream: String,
    revision: i64,
    /// Streams that another has taken over from.
    retired: Vec<String>,
}

pub(crate) async fn receive(State(app): State<App>, Sender(unit): Sender, body: Bytes) -> Reply<Vec<u8>> {
    app.work(move |app| protocol::pack(&app.hub.receive(&unit, &body)?)).await
}

/// Gives a restored or re-flashed unit its own data back.
pub(crate) async fn give_back(State(app): State<App>, Sender(unit): Sender, Path(after): Path<i64>) -> Reply<Vec<u8>> {
    app.work(move |app| protocol::pack(&app.hub.replica(unit.id)?.page(after)?)).await
}

impl Hub {
    fn receive(&self, unit: &Unit, body: &[u8]) -> Result<Ack> {
        let (batch, store): (Batch, _) = (protocol::unpack(body).map_err(crate::error::bad)?, self.replica(unit.id)?);
        let revision = store.transaction(|| follow(&store, &batch))?;
        batch.answers.iter().take(ORDERS_AT_ONCE).try_for_each(|answer| self.record_answer(unit.id, answer))?;
        self.execute("UPDATE units SET heard_at = ? WHERE id = ?", [now(), unit.id])?;
        // A summary reads the whole season, so a backlog gets one only at its end.
        if !batch.more && batch.page.upto > batch.page.after {
            self.summarise(unit, &store)?;
        }
        let wanted = store
            .wanted_pictures(WANTED_AT_ONCE)?
            .into_iter()
            .map(|picture| (picture.name(), self.partial_bytes(unit.id, &picture.name())));
        Ok(Ack {
            batch_digest: Digest::of(body),
            revision,
            photo_count: store.photo_count()?,
            unix_time: now(),
            orders: self.orders(unit.id, false)?.into_iter().take(ORDERS_AT_ONCE).map(|state| state.order).collect(),
            wanted: wanted.collect(),
        })
    }
}

/// Applies the batch if it joins on to what the replica has, and returns the revision reached.
fn follow(store: &Store, batch: &Batch) -> Result<Option<i64>> {
    let mut cursor: Cursor = store.get(CURSOR)?.unwrap_or_default();
    if cursor.stream != batch.stream {
        if cursor.retired.contains(&batch.stream) {
            return Err(refusal(
                StatusCode::CONFLICT,
                "another card has taken over this token; enrol this unit on its own",
            ));
        } else if !batch.merged && store.photo_count()? > 0 {
            return Ok(None);
        }
        cursor.retired.push(std::mem::replace(&mut cursor.stream, batch.stream.clone()));
        cursor.revision = 0;
    }
    // A gap means that the hub was restored from a backup; the answer sends the unit back to fill it.
    if batch.page.after <= cursor.revision && batch.page.upto >= batch.page.after {
        store.apply(&batch.page.records, Origin::Unit).map_err(rejected)?;
        cursor.revision = batch.page.upto;
    }
    store.set(CURSOR, &cursor)?;
    Ok(Some(cursor.revision))
}
