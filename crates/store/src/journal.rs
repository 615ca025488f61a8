//! What has changed, in order, and the pages in which it is sent.

use crate::{Error, Result, Store, records};
use measure::Digest;
use protocol::records::{Change, Record, State, fill_a_page};
use protocol::{History, Revision};

/// What an entry of the journal is about.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// Logged once, when it is added.
    Photo(Digest),
    /// A photo's time or tracks.
    Links(Digest),
    Note(growth::NoteId),
    /// By name.
    Picture(String),
    /// By key.
    State(String),
}

impl Subject {
    /// The journal's `kind` and `key`.
    fn columns(&self) -> (&'static str, String) {
        match self {
            Self::Photo(digest) => ("photo", digest.to_string()),
            Self::Links(digest) => ("links", digest.to_string()),
            Self::Note(id) => ("note", id.as_str().into()),
            Self::Picture(name) => ("picture", name.clone()),
            Self::State(key) => ("state", key.clone()),
        }
    }

    fn from_columns(kind: &str, key: String) -> Option<Self> {
        match kind {
            "photo" => key.parse().ok().map(Self::Photo),
            "links" => key.parse().ok().map(Self::Links),
            "note" => Some(Self::Note(key.into())),
            "picture" => Some(Self::Picture(key)),
            "state" => Some(Self::State(key)),
            _ => None,
        }
    }
}

/// The changes after one revision, up to and including `upto`.
pub struct Page {
    pub changes: Vec<Change>,
    pub upto: Revision,
}

/// Conditions on entries. Facts are what is measured or entered; the rest can be made again.
const UNSENT: &str = "NOT on_hub";
const FACTS: &str = "kind IN ('photo', 'note')";

impl Store {
    pub(crate) fn log(&self, subject: Subject) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO journal (kind, key) VALUES (?, ?)", subject.columns())?;
        Ok(())
    }

    pub(crate) fn unlog(&self, subject: Subject) -> Result<()> {
        self.execute("DELETE FROM journal WHERE kind = ? AND key = ?", subject.columns())?;
        Ok(())
    }

    /// It will not be sent, unless it changes again.
    pub(crate) fn mark_on_hub(&self, subject: Subject) -> Result<()> {
        self.execute("UPDATE journal SET on_hub = 1 WHERE kind = ? AND key = ?", subject.columns())?;
        Ok(())
    }

    /// Forgets what the hub was seen to hold, since it may have lost some.
    pub fn unmark_on_hub(&self) -> Result<()> {
        self.execute("UPDATE journal SET on_hub = 0 WHERE on_hub", [])?;
        Ok(())
    }

    pub fn latest_revision(&self) -> Result<Revision> {
        Ok(Revision(self.value("SELECT max(revision) FROM journal", [])?.unwrap_or(0)))
    }

    /// How many changes after `revision` the hub lacks.
    pub fn changes_after(&self, revision: Revision) -> Result<u32> {
        self.count_entries(UNSENT, revision)
    }

    /// How many photos and notes after `revision` the hub lacks.
    pub fn facts_after(&self, revision: Revision) -> Result<u32> {
        self.count_entries(&format!("{UNSENT} AND {FACTS}"), revision)
    }

    fn count_entries(&self, condition: &str, after: Revision) -> Result<u32> {
        let sql = format!("SELECT count(*) FROM journal WHERE revision > ? AND {condition}");
        Ok(self.value(&sql, [after.0])?.unwrap_or(0))
    }

    /// Every photo and note, with the revision at which it was added.
    pub fn facts(&self) -> Result<Vec<(Revision, Subject)>> {
        self.logged(FACTS, Revision::START, u32::MAX)
    }

    /// On a unit: the next page to send.
    pub fn page(&self, after: Revision) -> Result<Page> {
        self.snapshot(|| self.page_of(UNSENT, after))
    }

    /// On a hub: the next page to give back to a new card.
    pub fn history(&self, after: Revision) -> Result<History> {
        self.snapshot(|| {
            let Page { changes, upto } = self.page_of(FACTS, after)?;
            let latest = self.value(&format!("SELECT max(revision) FROM journal WHERE {FACTS}"), [])?;
            Ok(History { changes, upto, latest: Revision(latest.unwrap_or(0)) })
        })
    }

    fn page_of(&self, condition: &str, after: Revision) -> Result<Page> {
        let mut page = Page { changes: Vec::new(), upto: after };
        for (revision, subject) in self.logged(condition, after, protocol::MAX_LIST as u32)? {
            if let Some(record) = self.record(subject)? {
                page.changes.push(Change::new(revision, record));
            }
            page.upto = revision;
            if fill_a_page(&page.changes) {
                break;
            }
        }
        Ok(page)
    }

    fn logged(&self, condition: &str, after: Revision, count: u32) -> Result<Vec<(Revision, Subject)>> {
        let sql = format!(
            "SELECT revision, kind, key FROM journal WHERE revision > ? AND {condition} ORDER BY revision LIMIT ?"
        );
        let rows = self.rows(&sql, (after.0, count), |row| <(i64, String, String)>::try_from(row))?;
        let read = |(revision, kind, key): (i64, String, String)| match Subject::from_columns(&kind, key) {
            Some(subject) => Ok((Revision(revision), subject)),
            None => Err(Error::Unreadable(format!("entry {revision} of the journal"))),
        };
        rows.into_iter().map(read).collect()
    }

    /// None if the row has gone.
    fn record(&self, subject: Subject) -> Result<Option<Record>> {
        Ok(match subject {
            Subject::Photo(digest) => self.photo(digest)?.map(|photo| Record::Photo(records::photo(&photo).into())),
            Subject::Links(digest) => self.photo(digest)?.map(|photo| Record::Placing(records::placing(&photo))),
            Subject::Note(id) => self.note(&id)?.map(records::note).transpose()?.map(Record::Note),
            Subject::Picture(name) => self.picture(&name)?.map(|picture| Record::Picture(records::picture(&picture))),
            Subject::State(key) => self.get_json(&key)?.map(|json| Record::State(State { key, json })),
        })
    }
}
