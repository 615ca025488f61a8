//! How far the upload has come, and what it has cost this month.

use jiff::Timestamp;
use protocol::{Revision, StreamId};
use serde::{Deserialize, Serialize};
use store::{Key, Result, Store};

const PROGRESS: Key<Progress> = Key::new("upload");

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub(crate) stream: StreamId,
    /// The last stream before this one that the hub acknowledged.
    former_stream: Option<StreamId>,
    /// The revision that the hub has acknowledged.
    pub sent: Revision,
    /// While taking the hub's history back: the revision of its journal that has been read.
    pub(crate) merged: Revision,
    /// Photos on the hub that only a later program can take back.
    pub(crate) photos_passed_over: u32,
    month: String,
    pub month_bytes: u64,
    /// When the hub was last called while over budget.
    pub(crate) brief_call: Option<Timestamp>,
}

impl Progress {
    pub fn read(store: &Store) -> Result<Self> {
        Ok(store.get(PROGRESS)?.unwrap_or_default())
    }

    pub fn save(&self, store: &Store) -> Result<()> {
        store.set(PROGRESS, self)
    }

    /// The budget starts afresh with each month of UTC.
    pub(crate) fn in_month_of(self, now: Timestamp) -> Self {
        let month = now.strftime("%Y-%m").to_string();
        if month == self.month { self } else { Self { month, month_bytes: 0, ..self } }
    }

    /// The latest stream that a hub has acknowledged.
    pub(crate) fn acknowledged_stream(&self) -> Option<StreamId> {
        if self.sent > Revision::START { Some(self.stream.clone()) } else { self.former_stream.clone() }
    }

    pub(crate) fn begin_stream(&mut self) {
        self.former_stream = self.acknowledged_stream();
        self.stream = StreamId::random();
        self.sent = Revision::START;
        self.merged = Revision::START;
        self.photos_passed_over = 0;
    }
}

/// For a database that may lack what the hub has had from it.
pub fn start_new_stream(store: &Store) -> Result<()> {
    let mut progress = Progress::read(store)?;
    progress.begin_stream();
    progress.save(store)
}
